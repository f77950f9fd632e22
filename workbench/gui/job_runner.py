"""Work that would freeze the window, done in a worker process."""

import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from workbench.compute.jobs import Job, Unfinished
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.widgets import plain_label
from workbench.plots.plot import Plot, Table

_POLL_MS = 8
_EAGER_POLL_MS = 2  # just after an idle time, since a replay takes only tens of milliseconds
_EAGER_SECONDS = 0.3
_PROGRESS_MS = 100
_GRACE_SECONDS = 3.0  # for an analysis that is no longer needed, as ending it costs a new process

Callback = Callable[[Any], object]


class Cancelled(WorkbenchError):
    """The error given to work that was ended before it finished."""


class Waiting(WorkbenchError):
    """Raised while a view's analysis is under way, or was `halted` by the user or a fault.

    Attributes:
        progress: How far it has come, once that is known.
        so_far: What the view has drawn of the incomplete result, if anything.
    """

    def __init__(
        self, job: Job[Any], why_halted: Exception | None, progress: Unfinished | None = None
    ) -> None:
        super().__init__(str(why_halted) or repr(why_halted) if why_halted else f"{job.title}…")
        self.job = job
        self.progress = None if why_halted else progress
        self.so_far: Plot | Table | None = None
        self.halted = why_halted is not None
        self.details = getattr(why_halted, "details", "")


class JobRunner(QObject):
    """Runs one piece of work at a time in its own worker process. Cancelling ends that process.

    `start` and `wait_for` run work once. `require` runs an analysis for as long as a panel needs
    it. The window has one runner for analyses and another for exports and imports, so that
    neither kind waits for the other or is cancelled with it.

    Attributes:
        analysis_ended: Emitted when the panels should draw again, and so say what they require.
        analysis: The one that is running, if any.
    """

    analysis_ended = Signal()

    def __init__(self, parent: QObject, is_asking: Callable[[], bool] = lambda: False) -> None:
        """Make a runner. `is_asking` tells whether some panels have yet to ask for their jobs."""
        super().__init__(parent)
        self._is_asking = is_asking
        self.analysis: Job[Any] | None = None
        self._analysis_started = 0.0
        self._workers: Workers | None = None
        self._pending: list[tuple[Future[Any], Callback, Callback]] = []
        self._required: list[Job[Any]] = []
        self._why_halted: dict[Job[Any], Exception] = {}
        self._urgent: list[Job[Any]] = []
        self._begun: dict[Job[Any], Unfinished] = {}  # the one that waited longest is first
        self._eager_until = 0.0
        self._closed = False
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._pending or self._unfinished_jobs()) or self._is_asking()

    def start(self, work: Callable[[], Any], done: Callback, failed: Callback) -> None:
        """Queue picklable `work`. `done` then gets its result, or `failed` its exception."""
        if self._closed:
            failed(Cancelled("Cancelled."))
            return
        self._workers = self._workers or Workers(1)
        self._pending.append((self._workers.submit(work), done, failed))
        self._timer.start()

    def wait_for(
        self,
        title: str,
        work: Callable[[], Any],
        done: Callback,
        owner: QWidget,
        progress: Callable[[], tuple[int, int] | None] = lambda: None,
        clean_up: Callable[[], object] = lambda: None,
    ) -> None:
        """Run `work` behind a progress dialog that can cancel it, and report any error.

        Args:
            title: What the dialog says.
            work: What to run, which must be picklable.
            done: Gets its result.
            owner: Of the dialog and of any message.
            progress: Gives how many parts are done and how many there are, once that is known.
            clean_up: Is called however the work ends.
        """
        dialog = QProgressDialog(f"{title}…", "Cancel", 0, 0, owner, minimumDuration=0)
        dialog.setLabel(plain_label(f"{title}…"))
        dialog.setWindowTitle("workbench")
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.canceled.connect(self.cancel)
        bar = QProgressBar(maximum=0, format="%v of %m")
        dialog.setBar(bar)  # the dialog's own setValue would run the event loop

        def show_progress() -> None:
            if counts := progress():
                bar.setMaximum(counts[1])
                bar.setValue(counts[0])

        timer = QTimer(dialog, interval=_PROGRESS_MS)
        timer.timeout.connect(show_progress)
        timer.start()

        def end(then: Callback, outcome: Any) -> None:
            clean_up()
            dialog.hide()
            dialog.deleteLater()
            if not isinstance(outcome, Cancelled):
                then(outcome)

        dialog.show()
        self.start(work, partial(end, done), partial(end, partial(dialogs.show_error, owner)))

    def renew_worker(self) -> None:
        """Give the next work a new process, unless this one is in use."""
        if self._workers and not self.busy:
            self.cancel()

    def cancel(self) -> None:
        """End the worker and drop all the work, whose `failed` callbacks get `Cancelled`."""
        pending, self._pending = self._pending, []
        self.forget_required()
        self._begun = {}  # the worker had what they go on from
        if self._workers:
            self._workers.shutdown()
            self._workers = None
        for _, _, failed in pending:
            failed(Cancelled("Cancelled."))

    def close(self) -> None:
        """Cancel all work, and any that comes later, such as that of a redraw that is queued."""
        self._closed = True
        self.cancel()

    def require(self, job: Job[Any], urgently: bool = False) -> None:
        """Return if the analysis has its result. Otherwise queue it and raise `Waiting`.

        Every analysis gets a first turn. After that, an urgent one goes before the others.
        """
        if not job.ready:
            self._required.append(job)
            if urgently:
                self._urgent.append(job)
            if not self._timer.isActive():
                self._poll_eagerly()
            raise Waiting(job, self._why_halted.get(job), self._begun.get(job))

    def forget_required(self) -> None:
        self._required = []
        self._urgent = []

    def halt(self, job: Job[Any]) -> None:
        """Cancel one analysis, which does not run again until `retry`."""
        self._why_halted[job] = Cancelled(f"{job.title}: cancelled.")
        if job == self.analysis:
            self.cancel()
        self.analysis_ended.emit()

    def retry(self, job: Job[Any]) -> None:
        del self._why_halted[job]
        self.analysis_ended.emit()

    def _unfinished_jobs(self) -> list[Job[Any]]:
        return [job for job in self._required if not job.ready and job not in self._why_halted]

    def _poll_eagerly(self) -> None:
        self._eager_until = time.monotonic() + _EAGER_SECONDS
        self._timer.start(_EAGER_POLL_MS)

    def _poll(self) -> None:
        if self._timer.interval() != _POLL_MS and time.monotonic() > self._eager_until:
            self._timer.setInterval(_POLL_MS)
        if self._is_asking():
            return
        if self._pending and self._pending[0][0].done():
            self._deliver(*self._pending.pop(0))
        elif self._pending:
            is_abandoned = self.analysis and self.analysis not in self._required
            if is_abandoned and time.monotonic() - self._analysis_started > _GRACE_SECONDS:
                self.cancel()
                self.analysis_ended.emit()
        elif not self._closed and (unfinished := self._unfinished_jobs()):
            waiting = [job for job in self._begun if job in unfinished]
            urgent = [job for job in waiting if job in self._urgent]
            # A page's tables ask first, and take longest.
            new = [job for job in reversed(unfinished) if job not in self._begun]
            job = self.analysis = (new or urgent or waiting)[0]
            self._analysis_started = time.monotonic()
            self.start(job.work_a_moment, partial(self._keep, job), partial(self._fail, job))
        else:
            self._timer.stop()

    @staticmethod
    def _deliver(future: Future[Any], done: Callback, failed: Callback) -> None:
        error = future.exception()
        if isinstance(error, BrokenExecutor):
            failed(
                WorkbenchError("The worker process died. Its code crashed, or ran out of memory")
            )
        elif error:
            failed(error)
        else:
            done(future.result())

    def _keep(self, job: Job[Any], outcome: Any) -> None:
        self.analysis = None
        self._begun.pop(job, None)
        if isinstance(outcome, Unfinished):
            self._begun[job] = outcome
        elif job.warms_up:
            self._warm_up(job)
        else:
            job.keep(outcome)
        self.analysis_ended.emit()

    def _warm_up(self, job: Job[Any]) -> None:
        def done(result: object) -> None:
            job.keep(result)
            self.analysis_ended.emit()

        thread = ThreadPoolExecutor(1)
        future = thread.submit(job.function, job.run, job.checkpoint, *job.arguments)
        thread.shutdown(wait=False)
        self._pending.append((future, done, partial(self._fail, job)))

    def _fail(self, job: Job[Any], error: Exception) -> None:
        self.analysis = None
        if not isinstance(error, Cancelled):
            self._why_halted[job] = error
            self.analysis_ended.emit()
        if not isinstance(error, WorkbenchError):
            raise error
