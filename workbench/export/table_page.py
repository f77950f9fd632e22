"""A table as a page, for `workbench.figure`. Lengths are in points."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from workbench.export.formats import TABLES, format_of, table_file
from workbench.export.lettering import dress, size_of, wrap_text
from workbench.export.markup import markup_of
from workbench.export.page import PaintedPage
from workbench.export.paper_table import PaperTables
from workbench.export.styles import POINTS_PER_INCH, Style
from workbench.plots.plot import Column
from workbench.store.atomic import write_together
from workbench.store.destinations import destination

_MOST_ROWS = 40


class TablePage(PaintedPage):
    """A painted table. `savefig` also writes all of its rows as `.tex`, `.md` or `.csv`."""

    tables: PaperTables

    def savefig(self, *arguments: Any, **options: Any) -> None:
        file = arguments[0] if arguments else None
        if isinstance(file, str | os.PathLike) and format_of(path := Path(file)) in TABLES:
            write_together({destination(path): table_file(self.tables, format_of(path))})
        else:
            super().savefig(*arguments, **options)


def paint_table(tables: PaperTables, style: Style) -> PaintedPage:
    """Paint a table with rules as booktabs has them. A long one is cut short, and says so."""
    page = TablePage(style, 1)
    page.tables, table = tables, tables.printed
    page_width = POINTS_PER_INCH * style.width
    margin, em = style.gap, style.small
    rows = [[column.title for column in table.columns]]
    rows += [list(map(Column.text, table.columns, row)) for row in table.rows[:_MOST_ROWS]]
    note = table.note
    if len(table.rows) > _MOST_ROWS:
        page.notices.append(f"Only the first {_MOST_ROWS} of {len(table.rows):,} rows are shown.")
        note = f"{page.notices[0]} {note}"

    with page.styled():
        cells = [list(map(markup_of, row)) for row in rows]
        needed = np.max([[size_of(cell, style, em).width for cell in row] for row in cells], axis=0)
        widths = _column_widths(needed, page_width - 2 * margin - em * (len(needed) - 1))
        cells = [
            [wrap_text(cell, style, em, width) for cell, width in zip(row, widths, strict=True)]
            for row in cells
        ]
        heights = [
            max(em, *(size_of(cell, style, em).height for cell in row)) + style.gap for row in cells
        ]
        tops = margin + np.cumsum([0, *heights])
        note = wrap_text(markup_of(note), style, em, page_width - 2 * margin)
        page_height = tops[-1] + size_of(note, style, em).height + 2 * margin
        page.set_figheight(page_height / POINTS_PER_INCH)

        def write(markup: str, x: float, top: float, align: str = "left") -> None:
            place = x / page_width, 1 - (top + style.gap / 2) / page_height
            dress(page.text(*place, markup, size=em, ha=align, va="top"), style)

        lefts = margin + np.cumsum([0, *(widths + em)])
        for row, top in zip(cells, tops, strict=False):
            for cell, column, left, width in zip(row, table.columns, lefts, widths, strict=False):
                write(
                    cell, left + width * column.numeric, top, "right" if column.numeric else "left"
                )
        write(note, margin, tops[-1])
        for top, weight in ((tops[0], 1.2), (tops[1], 0.7), (tops[-1], 1.2)):
            across = np.array([margin, lefts[-1] - em]) / page_width
            rule = Line2D(
                across,
                [1 - top / page_height] * 2,
                color="black",
                linewidth=style.line_width(weight),
            )
            page.add_artist(rule)
    return page


def _column_widths(needed: np.ndarray, room: float) -> np.ndarray:
    """Return each column's width. If they need too much, the widest share what is left."""
    for count, width in enumerate(np.sort(needed)):
        if width * (len(needed) - count) > room:
            return needed.clip(max=room / (len(needed) - count))
        room -= width
    return needed
