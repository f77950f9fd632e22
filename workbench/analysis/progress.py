"""Waiting for an analysis in a command or in Python, with its progress on standard error."""

import time
from dataclasses import replace
from typing import TypeVar

from workbench.compute.jobs import Advance, Job, is_within_job
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.runs.study import AnyRun

Result = TypeVar("Result")


def with_progress(job: Job[Result], run: AnyRun | None) -> Result:
    """Return a job's result, and show its progress while it is computed.

    Args:
        run: The run to name, or None for a job that concerns several.
    """
    if job.ready or is_within_job():
        return job.result()
    stage = f"{run.name}, {job.title.lower()}" if run else job.title
    started = time.monotonic()
    with progress_bar() as show:

        def show_advance(advance: Advance) -> None:
            seconds = time.monotonic() - started
            progress = Progress.steady(100 * advance.done // advance.total, 100, "parts", seconds)
            show(replace(progress, stage=stage))

        return job.result(show_advance)
