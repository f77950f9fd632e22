"""Keeping a user's code out of the command's own process, so that its crash gets a message."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import TypeVar

from workbench.compute.sharing import WORKERS_VARIABLE, usual_workers, with_workers
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.runs.study import AnyRun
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


def workers_for(run: AnyRun, checkpoint: int | None) -> int:
    """Return how many processes probe a run, if the command does not say."""
    usual = usual_workers()
    if usual == 1 or os.environ.get(WORKERS_VARIABLE):
        return usual
    if not run.lab_setup.needs_much_memory(run.resolve(checkpoint)):
        return usual
    print(
        f"{run.full_name} has very many images, so one process probes it, to save memory. "
        f"--workers {usual} is quicker.",
        file=sys.stderr,
    )
    return 1


def apart_if_trusting(
    work: Callable[[], Result], workers: int | None = None, dask: str | None = None
) -> Result:
    """Call picklable `work`: in a worker after `--trust`, and otherwise here, which is quicker.

    Its analyses are shared among this many `workers`, or the Dask cluster at `dask`.
    """
    work = partial(_with_workers, work, workers, dask)
    if not is_trusting():
        with _printing_to_stderr():  # code that the window has trusted runs here
            return work()
    with reporting_death(), Workers(1) as worker:
        return worker.submit(work).result()


def _with_workers(work: Callable[[], Result], workers: int | None, dask: str | None) -> Result:
    with with_workers(workers, dask):
        return work()


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep what a user's code prints, in Python or in C, out of the command's result."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
