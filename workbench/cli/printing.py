"""Results on standard output, and progress on standard error."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.files import as_json_values
from workbench.core.progress import Progress
from workbench.plots.plot import Table

if TYPE_CHECKING:  # otherwise rich loads on first use, since the window has none
    from rich.console import Console

_LOG_EVERY = 10  # seconds, where standard error is not a terminal


def console(stderr: bool = False) -> "Console":
    """Prints users' names as they are, with no markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def quoted(path: Path) -> str:
    """A path as the user would type it into this system's shell."""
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


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Yield a function that shows progress: as a bar on a terminal, and otherwise as lines."""
    import rich.progress

    errors = console(stderr=True)
    logged = time.monotonic()
    columns = (
        rich.progress.BarColumn(20),
        rich.progress.TextColumn("{task.description}", markup=False),
    )
    bar = rich.progress.Progress(
        *columns, console=errors, transient=True, auto_refresh=False, disable=not errors.is_terminal
    )
    task = bar.add_task("preparing")

    def show(progress: Progress) -> None:
        nonlocal logged
        line = f"{progress.count}, {progress.time_left}"
        bar.update(task, completed=progress.percent, description=line, refresh=True)
        if not errors.is_terminal and time.monotonic() - logged > _LOG_EVERY:
            print(line, file=sys.stderr)
            logged = time.monotonic()

    with bar:
        yield show
