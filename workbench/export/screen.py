"""The pictures of a video: a page that is painted once, and what moves painted over it."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from workbench.export.page import PaintedPage
from workbench.export.painter import artist_of, paint
from workbench.export.styles import Style
from workbench.export.subplot import Subplot
from workbench.plots.plot import Caption, HeatMap, Image, Labelled, Line, Mark, Polygon

_LOOK = ("colour", "opacity", "dash", "width", "symbol", "size", "filled", "has_rim")


class Screen:
    """Paints the steps of a page. Use it inside `page.styled()`.

    Matplotlib takes about 10 ms to enlarge a picture, so that is done here with arrays.

    Attributes:
        pixels: [row, column, RGBA]: the page as it is now.
    """

    def __init__(self, page: PaintedPage, pixels_wide: int, style: Style) -> None:
        self._page = page
        self._style = style
        self._live = [subplot for subplot in page.panels if subplot.plot.steps]
        for subplot in self._live:
            for artist in (*subplot.cells[0].moving, subplot.caption):
                artist.set_visible(False)
        self._renderer = page.render_pixels(
            pixels_wide / page.get_figwidth() + 1e-4, is_exact=False
        )
        self.pixels = np.asarray(self._renderer.buffer_rgba())
        self._lines: dict[object, Line2D] = {}
        self._still = self.pixels.copy()

    def show_step(self, step: int) -> None:
        """Paint one step. A panel whose episode is over stays on its last step."""
        np.copyto(self.pixels, self._still)
        for subplot in self._live:
            plot = subplot.plot
            own_step = min(step, plot.steps - 1)
            marks = plot.frame(own_step)
            self._paint_marks(subplot, marks)
            if plot.cursor and plot.cursor.sets == "step":
                at = plot.cursor.positions[own_step]
                self._draw(subplot, Line([at, at], plot.y.limits, "ink", width=1, opacity=0.8))
            if Image in map(type, marks):  # it has covered the user's annotations
                for artist in subplot.cells[0].annotated:
                    artist.draw(self._renderer)
            captions = (mark for mark in (*plot.marks, *marks) if isinstance(mark, Caption))
            self._write(subplot, "".join(caption.text for caption in captions))

    def _paint_marks(self, subplot: Subplot, marks: Sequence[Mark]) -> None:
        for mark in marks:
            if isinstance(mark, Image | HeatMap):
                self._paste(subplot, mark)
            elif isinstance(mark, Labelled):
                if len(mark.x) > 2 * isinstance(mark, Polygon):
                    self._draw(subplot, mark)
            elif not isinstance(mark, Caption):
                text = paint(subplot.axes, mark, 0, self._style)
                text.draw(self._renderer)
                text.remove()

    def _draw(self, subplot: Subplot, mark: Labelled) -> None:
        """Paint a line or a marker. Its artist is made once for each look, and then only moved."""
        look = subplot, type(mark), *(getattr(mark, name, None) for name in _LOOK)
        if artist := self._lines.get(look):
            artist.set_data(mark.x, mark.y)
            artist.draw(self._renderer)
            return
        new = artist_of(mark, self._style)
        new.set(figure=self._page, transform=subplot.axes.transData, clip_box=subplot.axes.bbox)
        new.draw(self._renderer)
        if isinstance(new, Line2D):
            self._lines[look] = new

    def _paste(self, subplot: Subplot, mark: Image | HeatMap) -> None:
        """Paint a picture, giving each screen pixel the colour that lies under its centre."""
        source = mark.pixels
        opaque = np.dstack([source, np.full(source.shape[:2], 255, np.uint8)]).view(np.uint32)[
            ..., 0
        ]
        (left, bottom), (right, top) = subplot.axes.transData.transform(
            np.transpose([mark.x, mark.y])
        )
        box, height = subplot.axes.bbox, len(self.pixels)
        columns, from_columns = _covered_pixels(left, right, box.x0, box.x1, source.shape[1])
        rows, from_rows = _covered_pixels(
            height - top, height - bottom, height - box.y1, height - box.y0, len(source)
        )
        self.pixels.view(np.uint32)[rows, columns, 0] = opaque.take(from_columns, 1).take(
            from_rows, 0
        )

    def _write(self, subplot: Subplot, text: str) -> None:
        """Set the caption word by word, since most of its words come again at every step."""
        renderer, font = self._renderer, FontProperties(size=self._style.small)
        centre, top = subplot.caption.get_transform().transform(subplot.caption.get_position())
        em = float(renderer.points_to_pixels(self._style.small))
        space = 0.28 * em
        lines: list[list[tuple[str, float]]] = []  # of words, each with its width and a space
        for line in text.splitlines():
            used = math.inf
            for word in line.split():
                width = renderer.get_text_width_height_descent(word, font, ismath=False)[0] + space
                used += width
                if used > renderer.points_to_pixels(subplot.width):
                    lines.append([])
                    used = width
                lines[-1].append((word, width))
        context = renderer.new_gc()
        for number, words in enumerate(lines):
            x = centre - (sum(width for _, width in words) - space) / 2
            baseline = len(self.pixels) - top + (0.8 + 1.15 * number) * em
            for word, width in words:
                renderer.draw_text(context, x, baseline, word, font, 0)
                x += width


def _covered_pixels(
    start: float, end: float, low: float, high: float, count: int
) -> tuple[slice, np.ndarray]:
    """Return the screen's pixels that a picture covers along one axis, and its own for each.

    The picture has `count` pixels from `start` to `end`, and is cut at `low` and `high`.
    """
    first = round(max(min(start, end), low))
    last = max(round(min(max(start, end), high)), first)
    shares = (np.arange(first, last) + 0.5 - start) / (end - start)
    return slice(first, last), np.clip((shares * count).astype(int), 0, count - 1)
