"""A page of exactly the style's width, with one plot or several lettered ones."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import ascii_lowercase
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from workbench.core.errors import WorkbenchError
from workbench.export.lettering import lettered
from workbench.export.recipe import LARGEST_MM, Drawn, Recipe
from workbench.export.styles import MM_PER_INCH, POINTS_PER_INCH
from workbench.export.subplot import Subplot
from workbench.plots.plot import Plot

DPI = 300
_NO_DATES: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@contextmanager
def laid_out(recipe: Recipe, drawn: Sequence[Drawn]) -> Iterator[tuple[Figure, list[Subplot]]]:
    """Yield the page and its subplots. The style's fonts apply only inside the `with` block.

    Args:
        recipe: Gives the style, the size and the number of columns.
        drawn: What `draw(recipe)` gave.
    """
    style = recipe.page
    margin = 0.3 * style.text  # all lengths are in points
    gap = 1.2 * style.text
    columns = _column_count(recipe, drawn)
    letters = [f"({letter})" for letter in ascii_lowercase] if len(drawn) > 1 else [""]
    with lettered(style):
        figure = Figure((style.width, style.width), dpi=POINTS_PER_INCH)
        FigureCanvasAgg(figure)
        rows = []
        for first in range(0, len(drawn), columns):
            indices = range(first, min(first + columns, len(drawn)))
            # The last row may have fewer panels, which are then wider.
            width = (POINTS_PER_INCH * style.width - 2 * margin + gap) / len(indices) - gap
            rows.append([Subplot(figure, drawn[i], letters[i], style, width) for i in indices])

        for row in rows:
            header = max(subplot.header for subplot in row)
            for subplot in row:
                subplot.header = header
        heights = [max(subplot.fit() for subplot in row) for row in rows]
        spacing = 2 * margin + gap * (len(rows) - 1)
        if style.height:
            room = POINTS_PER_INCH * style.height - spacing
            heights = [height * room / sum(heights) for height in heights]
        inches_high = (spacing + sum(heights)) / POINTS_PER_INCH
        if inches_high * MM_PER_INCH > 2 * LARGEST_MM:
            raise WorkbenchError(
                f"This figure would be over {2 * LARGEST_MM} mm high; "
                "use more columns or fewer panels"
            )
        figure.set_figheight(inches_high)
        top = margin
        for row, height in zip(rows, heights, strict=True):
            for column, subplot in enumerate(row):
                if style.height or len(row) > 1:
                    subplot.fit(height)
                subplot.place(margin + column * (subplot.width + gap), top)
            top += height + gap
        yield figure, [subplot for row in rows for subplot in row]


def render(recipe: Recipe, drawn: Sequence[Drawn], *formats: str, dpi: float = DPI) -> list[bytes]:
    """Paint the page, and return its file's contents in each of "pdf", "svg" or "png"."""
    pages = [io.BytesIO() for _ in formats]
    with laid_out(recipe, drawn) as (figure, _):
        for page, file_format in zip(pages, formats, strict=True):
            figure.savefig(page, format=file_format, dpi=dpi, metadata=_NO_DATES[file_format])
    return [page.getvalue() for page in pages]


def _column_count(recipe: Recipe, drawn: Sequence[Drawn]) -> int:
    """The recipe's, or else the number that fills the fewest rows most evenly."""
    if recipe.columns:
        return min(recipe.columns, len(drawn))
    style = recipe.page
    ems = max(panel.content.narrowest for panel in drawn if isinstance(panel.content, Plot))
    narrowest = ems * style.text
    if style.height:  # the page cannot grow downwards
        narrowest *= 0.6
    max_columns = max(int(POINTS_PER_INCH * style.width / narrowest), 1)
    rows = math.ceil(len(drawn) / max_columns)
    return math.ceil(len(drawn) / rows)
