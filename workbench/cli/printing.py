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
    import rich.box
    import rich.table

    printed = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        printed.add_column(
            column.title, justify="right" if column.numeric else "left", overflow="fold"
        )
    for row in table.texts():
        printed.add_row(*row)
    console().print(printed)
    if table.note:
        console().print(table.note)
