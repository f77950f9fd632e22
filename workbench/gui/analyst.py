"""Running the analyses that the panels wait for, and telling the panels when to draw again."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Thread
from typing import Any

from PySide6.QtCore import QObject, Signal

from workbench.compute.jobs import Job, Unfinished
from workbench.compute.shared_jobs import work_a_moment_ahead
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.gui.drawing import Analyses, Waiting
from workbench.gui.job_runner import Cancelled, JobRunner
from workbench.gui.turns import Task, Turns

_GRACE_SECONDS = 3.0  # for an analysis that is no longer needed, as ending it costs a new process
_CPU_SHARE = 0.05  # of a core: above this, the window shows incomplete results less often
_LONGEST_PAUSE_SECONDS = 5.0  # between two of them

Redraw = Callable[[], object]


class Analyst(JobRunner):
    """Runs each analysis for as long as a panel waits for it, a moment of each at a time.

    A panel draws again at once when it has its first progress or all its results. In between, it
    does so only as often as keeps the window nearly idle.

    Attributes:
        finished: Emitted when an analysis has its result.
        interrupted: Emitted when one was halted, ended or started again. All panels then draw
            again, and so say what they require.
        analysis: The one that is running, if any.
    """

    finished = Signal()
    interrupted = Signal()

    def __init__(self, turns: Turns, parent: QObject) -> None:
        super().__init__(parent)
        self._turns = turns
        self.analysis: Job[Any] | None = None
        self._analysis_started = 0.0
        self._required: dict[Redraw, Waiting] = {}
        self._behind: dict[Redraw, None] = {}  # those that have more to show than they do
        self._last_redraw = 0.0, 0.0  # by the clock, and in this process's CPU time
        self._why_halted: dict[Job[Any], Exception] = {}
        self._begun: dict[Job[Any], Unfinished] = {}  # the one that waited longest is first

    @property
    def busy(self) -> bool:
        return super().busy or bool(self._required) or self._turns.busy

    @property
    def analyses(self) -> Analyses:
        """A copy of how the analyses stand, for the drawing thread."""
        return Analyses(dict(self._begun), dict(self._why_halted))

    def require(self, waiting: Waiting, redraw: Redraw) -> None:
        """Run what a view waits for, and call `redraw` once when there is more to show.

        Every analysis gets a first turn. After that, an urgent one goes before the others.
        """
        if not (waiting.halted or self._closed):
            self._required[redraw] = waiting
            self._poll_eagerly()

    def forget_required(self) -> None:
        self._required = {}
        self._behind = {}

    def halt(self, job: Job[Any]) -> None:
        """Cancel one analysis, which does not run again until `retry`."""
        self._why_halted[job] = Cancelled(f"{job.title}: cancelled.")
        if job == self.analysis:
            self.cancel()
        self._interrupt()

    def retry(self, job: Job[Any]) -> None:
        self._why_halted.pop(job, None)
        self._interrupt()

    def cancel(self) -> None:
        self.forget_required()
        self._begun = {}  # the worker had what they go on from
        super().cancel()

    def _end(self, workers: Workers) -> None:
        if self._closed:
            workers.shutdown()
        else:  # a worker that holds much memory is slow to die, and nothing depends on its death
            Thread(target=workers.shutdown).start()

    def _interrupt(self) -> None:
        self.forget_required()
        self.interrupted.emit()

    def _poll(self) -> None:
        if self._turns.busy:  # some panels have yet to say what they require
            return
        if self._behind and self._has_rested():
            self._redraw(list(self._behind))
        elif self._pending or not self._required:
            super()._poll()
            self._end_if_abandoned()
        else:
            self._start_next()

    def _end_if_abandoned(self) -> None:
        is_old = self.analysis and time.monotonic() - self._analysis_started > _GRACE_SECONDS
        if is_old and not self._turns.busy and not self._waiting_for(self.analysis):
            self.cancel()
            self._interrupt()

    def _start_next(self) -> None:
        required = [waiting.job for waiting in self._required.values()]
        begun = [job for job in self._begun if job in required]
        pressing = [waiting.job for waiting in self._required.values() if waiting.is_urgent]
        urgent = [job for job in begun if job in pressing]
        # A page's tables ask first, and take longest.
        new = [job for job in reversed(required) if job not in self._begun]
        job = self.analysis = (new or urgent or begun)[0]
        self._analysis_started = time.monotonic()
        later = max((waiting.later for waiting in self._waiting_for(job).values()), key=len)
        work = partial(work_a_moment_ahead, job, tuple(later)) if later else job.work_a_moment
        self.start(work, partial(self._take, job), partial(self._fail, job))

    def _waiting_for(self, job: Job[Any] | None) -> dict[Redraw, Waiting]:
        return {redraw: own for redraw, own in self._required.items() if own.job == job}

    def _has_rested(self) -> bool:
        clock, cpu = self._last_redraw
        seconds = time.monotonic() - clock
        return time.process_time() - cpu < _CPU_SHARE * seconds or seconds > _LONGEST_PAUSE_SECONDS

    def _redraw(self, redraws: list[Redraw]) -> None:
        for redraw in redraws:
            self._last_redraw = time.monotonic(), time.process_time()
            self._required.pop(redraw, None)
            self._behind.pop(redraw, None)
            redraw()

    def _take(self, job: Job[Any], outcome: Any) -> None:
        self.analysis = None
        self._begun.pop(job, None)
        if isinstance(outcome, Unfinished):
            self._begun[job] = outcome
            showing = {r: own for r, own in self._waiting_for(job).items() if not own.counts_runs}
            self._behind |= dict.fromkeys(showing)
            self._redraw([redraw for redraw, own in showing.items() if own.progress is None])
        elif job.warms_up:
            thread = ThreadPoolExecutor(1)
            future = thread.submit(job.function, job.run, job.checkpoint, *job.arguments)
            thread.shutdown(wait=False)
            self._pending.append((future, partial(self._finish, job), partial(self._fail, job)))
        else:
            self._finish(job, outcome)

    def _finish(self, job: Job[Any], result: Any) -> None:
        def keep() -> Task[None]:
            yield partial(job.keep, result)  # only the drawing thread uses the cache of results
            self.finished.emit()
            at_once = []
            for redraw, waiting in self._waiting_for(job).items():
                if waiting.later and waiting.so_far and waiting.later[0] not in self._why_halted:
                    waiting.job = waiting.later.pop(0)
                    self._behind[redraw] = None
                else:
                    at_once.append(redraw)
            self._redraw(at_once)

        self._turns.do(keep)

    def _fail(self, job: Job[Any], error: Exception) -> None:
        self.analysis = None
        if not isinstance(error, Cancelled):
            self._why_halted[job] = error
            self._interrupt()
        if not isinstance(error, WorkbenchError):
            raise error
