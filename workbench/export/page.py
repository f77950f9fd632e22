"""A painted page: a matplotlib Figure that keeps its style wherever it is shown or saved."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from workbench.export.arranging import arrange_page
from workbench.export.drawing import Drawn, notices_of
from workbench.export.fonts import SHIPPED_SANS, use_style
from workbench.export.lettering import font_notice
from workbench.export.quick_renderer import QuickRenderer
from workbench.export.recipe import Recipe
from workbench.export.styles import DPI, POINTS_PER_INCH, Style
from workbench.export.subplot import Subplot

_SCREEN_DPI = 150
_NO_DATES: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


class PaintedPage(Figure):
    """A figure of exactly a style's width. It needs no pyplot, and changes no setting of yours.

    Attributes:
        panels: What has been painted. The axes of the first are `panels[0].axes`.
        notices: Sentences on anything that is not as the recipe or the journal asks.
        caption: A draft of the caption.
    """

    def __init__(self, style: Style, inches_high: float) -> None:
        self._style = style
        self._is_styled = False
        with self.styled():
            super().__init__((style.width, inches_high), dpi=_SCREEN_DPI)
        FigureCanvasAgg(self)
        self.panels: list[Subplot] = []
        self.notices: list[str] = []
        self.caption = ""

    @contextmanager
    def styled(self) -> Iterator[None]:
        """Give the journal's fonts and sizes to whatever is added inside this `with` block."""
        if self._is_styled:
            yield
            return
        self._is_styled = True
        try:
            with use_style(self._style):
                yield
        finally:
            self._is_styled = False

    def draw(self, renderer: RendererBase) -> None:
        with self.styled():
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Bbox:
        with self.styled():
            return super().get_tightbbox(*arguments, **options)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with self.styled():
            super().savefig(*arguments, **options)

    def as_bytes(self, file_format: str, dpi: float = DPI) -> bytes:
        """The contents of a "pdf", "svg" or "png" file. The same page gives the same bytes."""
        file = io.BytesIO()
        with _without_glyph_warnings():
            self.savefig(file, format=file_format, dpi=dpi, metadata=_NO_DATES[file_format])
        if file_format != "svg":
            return file.getvalue()
        # An SVG only names its fonts, and its reader is more likely to have one of these.
        ours = rf"(<[^<>]* style=\"[^\"]*?)'{SHIPPED_SANS}'".encode()
        return re.sub(ours, rf"\1Arial, Helvetica, '{SHIPPED_SANS}'".encode(), file.getvalue())

    def render_pixels(self, dpi: float, is_exact: bool = True) -> RendererAgg:
        """Paint the page in memory. Unless `is_exact`, text may move by half a pixel, for speed.

        The page keeps this resolution.
        """
        self.set_dpi(dpi)
        width, height = self.canvas.get_width_height(physical=True)
        renderer = (RendererAgg if is_exact else QuickRenderer)(width, height, dpi)
        with _without_glyph_warnings():
            self.draw(renderer)
        return renderer

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", _SCREEN_DPI)


def paint_page(recipe: Recipe, drawn: Sequence[Drawn]) -> PaintedPage:
    """Lay out and paint the plots that `draw(recipe)` gave."""
    style = recipe.page
    page = PaintedPage(style, 1)
    with page.styled():
        arrangement = arrange_page(recipe, drawn)
        page.set_figheight(arrangement.height / POINTS_PER_INCH)
        arrangement.legend.paint(page, (0.5, 1 - 0.3 * style.text / arrangement.height))
        for subplot, left, top in arrangement.panels:
            subplot.paint(page, left, top, centred=bool(style.height))
            page.panels.append(subplot)
        of_fonts = [font_notice(text.get_text(), style) for text in _texts_of(page)]
    notices = (*notices_of(drawn), *arrangement.notices, *of_fonts)
    page.notices = list(dict.fromkeys(filter(None, notices)))
    return page


@contextmanager
def _without_glyph_warnings() -> Iterator[None]:
    """Hide matplotlib's warnings of missing characters, which our notices already name."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _texts_of(page: PaintedPage) -> Iterator[Text]:
    yield from page.texts
    for legend in page.legends:
        yield from legend.get_texts()
    for axes in page.axes:
        yield from axes.texts
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            yield from (axis.label, *(tick.label1 for tick in axis.majorTicks))
