"""Drawing a view for the window, which never waits for an analysis.

All of this runs on the drawing thread, and so is given values and no part of the window.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workbench.comparison.side_by_side import Pair, Side
from workbench.compute.jobs import Job, NotReady, Unfinished, showing_incomplete, without_waiting
from workbench.core.errors import WorkbenchError
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.studies import Run, study_of


class Waiting(WorkbenchError):
    """Raised while a view's analysis is under way, or was `halted` by the user or a fault.

    Attributes:
        job: The analysis that it waits for now.
        later: Those that it needs after that one.
        progress: How far it has come, once that is known.
        counts_runs: Whether `progress` counts finished runs, and not the parts of `job`.
        so_far: What the view has drawn of the incomplete result, if anything.
        is_urgent: Whether its analysis goes before the others.
    """

    def __init__(
        self, job: Job[Any], why_halted: Exception | None = None, progress: Unfinished | None = None
    ) -> None:
        super().__init__(str(why_halted) or repr(why_halted) if why_halted else f"{job.title}…")
        self.job = job
        self.later: list[Job[Any]] = []
        self.progress = None if why_halted else progress
        self.counts_runs = False
        self.so_far: Plot | Table | None = None
        self.is_urgent = False
        self.halted = why_halted is not None
        self.details = getattr(why_halted, "details", "")


@dataclass(frozen=True)
class Analyses:
    """The unfinished analyses at one moment: how far each has come, and why any was halted."""

    progress: Mapping[Job[Any], Unfinished]
    why_halted: Mapping[Job[Any], Exception]

    def require(self, job: Job[Any]) -> None:
        """Raise `Waiting` unless the job has its result."""
        if not job.ready:
            raise Waiting(job, self.why_halted.get(job), self.progress.get(job))


def draw_or_wait(
    analyses: Analyses, view: View, runs: list[Run], selection: Selection, pair: Pair | None
) -> Plot | Table:
    """Draw a view, or raise `Waiting` until its analyses and its episodes are ready.

    Args:
        analyses: Those that are under way.
        view: What to draw.
        runs: The runs that the view takes.
        selection: With its checkpoint named.
        pair: The two episodes that are side by side, if there are any.
    """
    while True:
        try:
            with without_waiting():
                if pair and view.beside:
                    return _of_pair(analyses, view, pair)
                return _of_runs(analyses, view, runs, selection)
        except NotReady as missing:
            try:
                analyses.require(missing.job)
            except Waiting as waiting:
                waiting.is_urgent = True
                if view.shows_incomplete and waiting.progress and waiting.progress.so_far:
                    so_far = {missing.job: waiting.progress.so_far}
                    with without_waiting(), showing_incomplete(so_far), suppress(NotReady):
                        waiting.so_far = view.draw(runs, selection)
                raise


def _of_pair(analyses: Analyses, view: View, pair: Pair) -> Plot:
    for side in (pair.a, pair.b):
        if view.needs and (job := view.needs(side.run, side.selection)):
            analyses.require(job)
    return pair.draw(view)


def _of_runs(analyses: Analyses, view: View, runs: list[Run], selection: Selection) -> Plot | Table:
    leading = {shared.name: shared for shared in study_of(runs).views}.get(view.name, view)
    if view.takes == "experiment":
        _require_of_each(analyses, leading, runs, selection)
    elif view.waits_for_training and runs[0].status == "training":
        raise WorkbenchError("This is measured once training has ended, so as not to slow it.")
    elif view.needs and (job := view.needs(runs[0], selection)):
        try:
            analyses.require(job)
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


def _require_of_each(analyses: Analyses, view: View, runs: list[Run], selection: Selection) -> None:
    """Require a view's analysis of each run in turn. Meanwhile it shows the runs that are ready."""
    if not view.needs:
        return
    finished = [run for run in runs if not run.is_left_out and run.status == "finished"]
    jobs = {run: job for run in finished if (job := view.needs(run, selection))}
    ready = [run for run, job in jobs.items() if job.ready]
    missing = [job for run, job in jobs.items() if run not in ready]
    if not missing:
        return
    waiting = Waiting(missing[0], analyses.why_halted.get(missing[0]))
    if not waiting.halted:
        waiting.later = missing[1:]
        waiting.progress = Unfinished(len(ready), len(jobs), None)
        waiting.counts_runs = True
        with suppress(WorkbenchError):  # such as a difference that has one arm yet
            shown = [run for run in runs if run in ready or run.is_left_out]
            waiting.so_far = view.draw(shown, selection) if ready else None
    raise waiting
