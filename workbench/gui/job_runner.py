"""Work that would freeze the window, done in a worker process."""

import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.widgets import plain_label

_POLL_MS = 8
_EAGER_POLL_MS = 2  # just after an idle time, since a replay takes only tens of milliseconds
_EAGER_SECONDS = 0.3
_PROGRESS_MS = 100

Callback = Callable[[Any], object]


class Cancelled(WorkbenchError):
    """The error given to work that was ended before it finished."""


class JobRunner(QObject):
    """Runs one piece of work at a time in its own worker process. Cancelling ends that process.

    The window has one runner for exports and imports, and its `Analyst` for analyses, so that
    neither kind waits for the other or is cancelled with it.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._workers: Workers | None = None
        self._pending: list[tuple[Future[Any], Callback, Callback]] = []
        self._eager_until = 0.0
        self._closed = False
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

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
        if self._workers:
            self._end(self._workers)
            self._workers = None
        for _, _, failed in pending:
            failed(Cancelled("Cancelled."))

    def close(self) -> None:
        """Cancel all work, and any that comes later, such as that of a redraw that is queued."""
        self._closed = True
        self.cancel()

    def _end(self, workers: Workers) -> None:
        workers.shutdown()

    def _poll_eagerly(self) -> None:
        if not self._timer.isActive():
            self._eager_until = time.monotonic() + _EAGER_SECONDS
            self._timer.start(_EAGER_POLL_MS)

    def _poll(self) -> None:
        if self._timer.interval() != _POLL_MS and time.monotonic() > self._eager_until:
            self._timer.setInterval(_POLL_MS)
        if not self._pending:
            self._timer.stop()
        elif self._pending[0][0].done():
            self._deliver(*self._pending.pop(0))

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
