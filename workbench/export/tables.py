"""Tables, and a figure's plotted numbers, as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

import numpy as np

from workbench.core.files import readable
from workbench.export.drawing import Drawn
from workbench.plots.plot import Cell, HeatMap, Image, Labelled, Mark, Points, Table

_NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*(e-[0-9]+)?( ± [-0-9.e]+| \[[-0-9.,e ]+\])?")


def as_csv(table: Table) -> bytes:
    """Return a table as CSV, with its numbers in full and not as the table rounds them."""
    return _csv([[column.title for column in table.columns], *table.rows])


def as_markdown(table: Table) -> bytes:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(for_markdown, cells))} |"

    rule = f"|{'|'.join('---:' if column.numeric else '---' for column in table.columns)}|"
    lines = [row(column.title for column in table.columns), rule, *map(row, table.texts())]
    if table.note:
        lines += ["", for_markdown(table.note)]
    return "\n".join([*lines, ""]).encode()


def plotted_numbers(drawn: Sequence[Drawn]) -> bytes:
    """Return a figure's numbers as CSV, with a row for each point.

    A picture's points are its pixels' centres, with their value or colour. A matrix gives the
    names of its columns and rows as x and y.
    """
    if isinstance(drawn[0].content, Table):
        return as_csv(drawn[0].exact or drawn[0].content)
    parts = [_csv([("panel", "mark", "kind", "series", "x", "y", "value")])]
    for letter, panel in zip(ascii_lowercase, drawn, strict=False):
        for name, marks in _marks_by_step(letter, panel):
            matrix = next((own for own in marks if isinstance(own, HeatMap) and own.rows), None)
            for index, mark in enumerate(marks):
                if isinstance(mark, Labelled | Image | HeatMap):
                    names = _csv([(name, index, type(mark).__name__.lower(), _name_of(mark), "")])
                    start = names.decode("utf-8-sig").removesuffix("\r\n")
                    # What is left needs no more quoting, and a curve may have millions of points.
                    points = (
                        _cells_under(mark, matrix)
                        if matrix and isinstance(mark, Points)
                        else _points(mark)
                    )
                    parts.append("".join([start + point for point in points]).encode())
        if panel.plot.left_out:
            row = _csv([(letter, "", "left out", panel.plot.left_out, "", "", "")])
            parts.append(row.decode("utf-8-sig").encode())
    return b"".join(parts)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _marks_by_step(letter: str, panel: Drawn) -> list[tuple[str, Sequence[Mark]]]:
    """Return a panel's marks in groups, each with its name in the numbers file.

    A filmstrip's fixed marks go under its letter, and a step's under "a, step 5".
    """
    if not panel.strip:
        return [(letter, panel.plot.marks_at(panel.step))]
    frames = [(f"{letter}, step {step}", panel.plot.frame(step)) for step in panel.strip]
    return [(letter, panel.plot.marks), *frames]


def _name_of(mark: Labelled | Image | HeatMap) -> str:
    if isinstance(mark, HeatMap):
        return mark.scale.label
    return getattr(mark, "label", "") or getattr(mark, "name", "")


def _points(mark: Labelled | Image | HeatMap) -> list[str]:
    """The end of each point's row: x, y, the value and the line's end. NaN is an empty cell."""
    if isinstance(mark, Labelled):
        exact_x = mark.exact_x if isinstance(mark, Points) and mark.exact_x is not None else mark.x
        exact_y = mark.exact_y if isinstance(mark, Points) and mark.exact_y is not None else mark.y
        points = zip(np.asarray(exact_x).tolist(), np.asarray(exact_y).tolist(), strict=True)
        return [f"{x},{y},\r\n".replace("nan", "") for x, y in points]
    values = (
        mark.values
        if isinstance(mark, HeatMap)
        else np.char.mod("#%06x", mark.pixels[::-1] @ [65536, 256, 1])
    )
    y, x = (
        np.linspace(*ends, 2 * count + 1)[1::2].round(9).tolist()
        for ends, count in zip((mark.y, mark.x), values.shape, strict=True)
    )
    if isinstance(mark, HeatMap):
        x, y = (list(map(_as_cell, own)) or at for own, at in ((mark.columns, x), (mark.rows, y)))
    return [
        f"{across},{up},{'' if value != value else value}\r\n"
        for up, row in zip(y, values.tolist(), strict=True)
        for across, value in zip(x, row, strict=True)
    ]


def _cells_under(points: Points, matrix: HeatMap) -> list[str]:
    """The end of each point's row, with the names of the matrix's cell that it marks."""
    return [
        f"{_as_cell(matrix.columns[round(x)])},{_as_cell(matrix.rows[round(y)])},\r\n"
        for x, y in zip(points.x, points.y, strict=True)
    ]


def _as_cell(text: str) -> str:
    return _csv([(text,)]).decode("utf-8-sig").removesuffix("\r\n")


def _csv(rows: Iterable[Sequence[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_for_csv, row) for row in rows)
    return readable(text.getvalue()).encode("utf-8-sig")  # Excel needs the mark to read Japanese


def _for_csv(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return as_spreadsheet_text(cell)
    return "" if cell != cell else cell  # NaN stands for no value


def for_markdown(text: str) -> str:
    if _NUMBER.fullmatch(text):  # an interval's brackets make no link
        return text
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", text).replace("\n", " ")
