"""A page of exactly the style's width, with one plot or several lettered ones."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import ascii_lowercase
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from workbench.core.errors import WorkbenchError
from workbench.export.lettering import lettered
from workbench.export.recipe import LARGEST_MM, Drawn, Recipe
from workbench.export.styles import MM_PER_INCH
from workbench.export.subplot import Cell
from workbench.plots.plot import Plot

DPI = 300
_NO_DATES: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@contextmanager
def laid_out(recipe: Recipe, drawn: Sequence[Drawn]) -> Iterator[tuple[Figure, list[Cell]]]:
    style = recipe.page
    edge, gap, width = 0.3 * style.text, 1.2 * style.text, 72 * style.width
    narrowest = (
        max(each.content.narrowest for each in drawn if isinstance(each.content, Plot))
        * style.text
        * (0.6 if style.height else 1)
    )  # it cannot grow downwards
    suitable = max(int(width / narrowest), 1)
    columns = min(recipe.columns or -(-len(drawn) // -(-len(drawn) // suitable)), len(drawn))
    with lettered(style):
        figure = Figure((style.width, style.width), dpi=72)
        FigureCanvasAgg(figure)
        rows, letters = [], iter(ascii_lowercase)
        for first in range(0, len(drawn), columns):
            row = drawn[
                first : first + columns
            ]  # the last may be shorter, and then its panels are wider
            across = (width - 2 * edge + gap) / len(row) - gap
            rows.append(
                (
                    across,
                    [
                        Cell(figure, each, f"({next(letters)})" * (len(drawn) > 1), style, across)
                        for each in row
                    ],
                )
            )

        for _, cells in rows:
            for cell in cells:
                cell.header = max(each.header for each in cells)
        heights = [max(cell.fit() for cell in cells) for _, cells in rows]
        fixed = 2 * edge + gap * (len(rows) - 1)
        if style.height:
            heights = [height * (72 * style.height - fixed) / sum(heights) for height in heights]
        if (fixed + sum(heights)) / 72 * MM_PER_INCH > 2 * LARGEST_MM:
            raise WorkbenchError(
                f"This figure would be over {2 * LARGEST_MM} mm high; "
                "use more columns or fewer panels"
            )
        figure.set_figheight((fixed + sum(heights)) / 72)
        top = edge
        for (across, cells), height in zip(rows, heights, strict=True):
            for column, cell in enumerate(cells):
                if style.height or len(cells) > 1:
                    cell.fit(height)
                cell.place(edge + column * (across + gap), top)
            top += height + gap
        yield figure, [cell for _, cells in rows for cell in cells]


def render(recipe: Recipe, drawn: Sequence[Drawn], *formats: str, dpi: float = DPI) -> list[bytes]:
    pages = [io.BytesIO() for _ in formats]
    with laid_out(recipe, drawn) as (figure, _):
        for page, each in zip(pages, formats, strict=True):
            figure.savefig(page, format=each, dpi=dpi, metadata=_NO_DATES[each])
    return [page.getvalue() for page in pages]
