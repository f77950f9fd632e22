"""Keeping a user's code out of the command's own process, so that its crash gets a message."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import TypeVar

from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.runs.trust import is_trusting

Result = TypeVar("Result")


@contextmanager
def reporting_death() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise WorkbenchError(
            "A worker process died. The code that it ran has crashed, or run out of memory"
        ) from error


def apart_if_trusting(work: Callable[[], Result]) -> Result:
    """Call picklable `work`: in a worker after `--trust`, and otherwise here, which is quicker."""
    if not is_trusting():
        return work()
    with reporting_death(), Workers(1) as worker:
        return worker.submit(work).result()
