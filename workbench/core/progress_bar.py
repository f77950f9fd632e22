"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from workbench.core.progress import Progress

if TYPE_CHECKING:  # otherwise rich loads on first use, since the window has none
    from rich.console import Console

_LOG_EVERY = 10  # seconds, where standard error is not a terminal
_DRAW_EVERY = 0.05


def console(stderr: bool = False) -> "Console":
    """Make a rich console that prints users' names as they are, with no markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Yield a function that shows progress: as a bar on a terminal, and otherwise as lines."""
    import rich.progress

    errors = console(stderr=True)
    logged = time.monotonic()
    drawn = -_DRAW_EVERY
    columns = (
        rich.progress.BarColumn(20),
        rich.progress.TextColumn("{task.description}", markup=False),
    )
    bar = rich.progress.Progress(
        *columns, console=errors, transient=True, auto_refresh=False, disable=not errors.is_terminal
    )
    task = bar.add_task("preparing")

    def show(progress: Progress) -> None:
        nonlocal logged, drawn
        if time.monotonic() - drawn < _DRAW_EVERY:
            return
        drawn = time.monotonic()
        line = f"{progress.count}, {progress.time_left}"
        bar.update(task, completed=progress.percent, description=line, refresh=True)
        if not errors.is_terminal and time.monotonic() - logged > _LOG_EVERY:
            print(line, file=sys.stderr)
            logged = time.monotonic()

    with bar:
        yield show
