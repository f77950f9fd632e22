"""A renderer for previews and videos, which paint the same words again and again."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties

_MOST_TEXTS = 4000


class QuickRenderer(RendererAgg):
    """An Agg renderer that caches a picture of each text, and places it on whole pixels."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _extent(s, prop.copy(), ismath, self.dpi)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        picture, left, bottom = _picture(
            s, prop.copy(), angle, ismath, self.dpi, tuple(gc.get_rgb())
        )
        if picture.size:
            self.draw_image(gc, round(x) + left, round(self.height - y) + bottom, picture)


@lru_cache(_MOST_TEXTS)
def _extent(text: str, font: FontProperties, ismath: Any, dpi: float) -> tuple[float, float, float]:
    width, height, descent = RendererAgg(1, 1, dpi).get_text_width_height_descent(
        text, font, ismath
    )
    return width, height, descent


@lru_cache(_MOST_TEXTS)
def _picture(
    text: str, font: FontProperties, angle: float, ismath: Any, dpi: float, colour: Any
) -> tuple[np.ndarray, int, int]:
    """Return a text's picture [row from the bottom, column, RGBA], and its corner's offset."""
    width, height, _ = _extent(text, font, ismath, dpi)
    margin = round(height) + 4
    across, up = margin + round(width), margin + (round(width) if angle else 0)
    if angle == 90:
        across = margin
    scrap = RendererAgg(2 * across, 2 * up, dpi)
    context = scrap.new_gc()
    context.set_foreground(colour)
    scrap.draw_text(context, across, up, text, font, angle, ismath)
    pixels = np.asarray(scrap.buffer_rgba())[::-1]
    rows, columns = (np.flatnonzero(pixels[..., 3].any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return pixels[:0].copy(), 0, 0
    picture = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    return picture, int(columns[0]) - across, int(rows[0]) - up
