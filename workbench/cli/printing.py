"""Printing a command's results on standard output."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from workbench.core.files import as_json_values
from workbench.core.progress_bar import console
from workbench.plots.plot import Table

_GAP = 2  # letters between two columns
_LEAST_TEXT, _MOST_WORD = 14, 36  # letters that a column of text is sure to get


def quote_path(path: Path) -> str:
    """Return a path as the user would type it into this system's shell."""
    text = str(path)
    if text.startswith("-"):  # or it would be taken for an option
        text = os.path.join(os.curdir, text)
    if sys.platform != "win32":
        return shlex.quote(text)
    # cmd and PowerShell both take double quotes, which no Windows path can contain.
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def print_json(value: Any) -> None:
    print(json.dumps(as_json_values(value), indent=2, allow_nan=False))


def print_table(table: Table) -> None:
    """Print a table without breaking a word. One that is too wide is printed in several parts."""
    import rich.box
    import rich.table
    from rich.cells import cell_len

    output, rows = console(), table.texts()
    texts = [[column.title, *(row[at] for row in rows)] for at, column in enumerate(table.columns)]
    words = [max(map(cell_len, " ".join(own).split()), default=0) for own in texts]
    cells = [max(map(cell_len, own[1:]), default=0) for own in texts]
    widths = [
        max(word, cell) if column.numeric else min(max(word, min(cell, _LEAST_TEXT)), _MOST_WORD)
        for column, word, cell in zip(table.columns, words, cells, strict=True)
    ]
    titles = [cell_len(column.title) for column in table.columns]
    naming = 2 if len(widths) > 2 and not any(own.numeric for own in table.columns[:2]) else 1
    for number, part in enumerate(_parts_that_fit(widths, naming, output.width)):
        spare = output.width - sum(widths[at] + _GAP for at in part) + _GAP
        shown = {at: widths[at] for at in part}
        for wanted in (cells, titles):
            while spare > 0 and (cramped := [at for at in part if shown[at] < wanted[at]]):
                shown[min(cramped, key=shown.__getitem__)] += 1
                spare -= 1
        printed = rich.table.Table(
            box=rich.box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
            leading=len(texts) == 1,
        )
        for at, width in shown.items():
            side: Any = "right" if table.columns[at].numeric else "left"
            printed.add_column(texts[at][0], justify=side, overflow="fold", width=width)
        for row in rows:
            printed.add_row(*(row[at] for at in part))
        if number:
            output.print()
        output.print(printed)
    if table.note:
        output.print(table.note)


def _parts_that_fit(widths: list[int], naming: int, room: int) -> list[list[int]]:
    """Split the columns' indices into parts that fit. Each repeats the first `naming` columns."""
    parts = [list(range(naming))] if widths else []
    for at in range(naming, len(widths)):
        is_full = sum(widths[own] + _GAP for own in parts[-1]) + widths[at] > room
        if is_full and len(parts[-1]) > naming:
            parts.append(list(range(naming)))
        parts[-1].append(at)
    return parts
