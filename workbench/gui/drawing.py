"""Drawing a view for the window, which never waits for an analysis."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from workbench.comparison.side_by_side import Pair, Side
from workbench.compute.jobs import Job, NotReady, Unfinished, showing_incomplete, without_waiting
from workbench.core.errors import WorkbenchError
from workbench.gui.job_runner import JobRunner, Waiting
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.studies import Run, study_of

Require = Callable[[Job[Any]], None]


def draw_or_wait(
    analyst: JobRunner,
    view: View,
    runs: list[Run],
    selection: Selection,
    pair: Pair | None,
    urgently: bool,
) -> Plot | Table:
    """Draw a view, or raise `Waiting` until its analyses and its episodes are ready.

    Args:
        analyst: Is given what is missing.
        view: What to draw.
        runs: The runs that the view takes.
        selection: With its checkpoint named.
        pair: The two episodes that are side by side, if there are any.
        urgently: Whether its analyses go before the others.
    """
    require = partial(analyst.require, urgently=urgently)
    while True:
        try:
            with without_waiting():
                if pair and view.beside:
                    return _of_pair(require, view, pair)
                return _of_runs(require, view, runs, selection)
        except NotReady as missing:
            try:
                analyst.require(missing.job, urgently=True)
            except Waiting as waiting:
                if view.shows_incomplete and waiting.progress and waiting.progress.so_far:
                    so_far = {missing.job: waiting.progress.so_far}
                    with without_waiting(), showing_incomplete(so_far), suppress(NotReady):
                        waiting.so_far = view.draw(runs, selection)
                raise


def _of_pair(require: Require, view: View, pair: Pair) -> Plot:
    for side in (pair.a, pair.b):
        if view.needs and (job := view.needs(side.run, side.selection)):
            require(job)
    return pair.draw(view)


def _of_runs(require: Require, view: View, runs: list[Run], selection: Selection) -> Plot | Table:
    leading = {shared.name: shared for shared in study_of(runs).views}.get(view.name, view)
    if view.takes == "experiment":
        _require_of_each(require, leading, runs, selection)
    elif view.waits_for_training and runs[0].status == "training":
        raise WorkbenchError("This is measured once training has ended, so as not to slow it.")
    elif view.needs and (job := view.needs(runs[0], selection)):
        try:
            require(job)
        except Waiting as waiting:
            if view.shows_incomplete and waiting.progress and waiting.progress.so_far:
                with showing_incomplete({job: waiting.progress.so_far}):
                    waiting.so_far = leading.draw(runs, selection)
            elif view.meanwhile:
                waiting.so_far = view.meanwhile(runs[0], selection)
            raise
    if view.takes == "run":
        return Side(runs[0], selection).draw(leading)
    return leading.draw(runs, selection)


def _require_of_each(require: Require, view: View, runs: list[Run], selection: Selection) -> None:
    """Require a view's analysis of each run in turn. Meanwhile it shows the runs that are ready."""
    if not view.needs:
        return
    finished = [run for run in runs if not run.is_left_out and run.status == "finished"]
    jobs = {run: job for run in finished if (job := view.needs(run, selection))}
    ready = [run for run, job in jobs.items() if job.ready]
    try:
        for job in jobs.values():
            require(job)
    except Waiting as waiting:
        if not waiting.halted:
            waiting.progress = Unfinished(len(ready), len(jobs), None)
            with suppress(WorkbenchError):  # such as a difference that has one arm yet
                shown = [run for run in runs if run in ready or run.is_left_out]
                waiting.so_far = view.draw(shown, selection) if ready else None
        raise
