"""Work that would freeze the window, such as painting a page, done in a worker process."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QProgressDialog, QWidget

from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.widgets import plain_label

_POLL_MS = 20

Outcome = Callable[[Any], object]


class Errands(QObject):
    """One at a time, in the order given."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._workers: Workers | None = None
        self._pending: list[tuple[Future[Any], Outcome, Outcome]] = []
        self.claimed: set[Path] = set()  # folders that errands were asked to make
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def start(self, work: Callable[[], Any], done: Outcome, failed: Outcome) -> None:
        self._workers = self._workers or Workers(1)
        self._pending.append((self._workers.submit(work), done, failed))
        self._timer.start()

    def wait_for(self, title: str, work: Callable[[], Any], done: Outcome, owner: QWidget) -> None:
        """Behind a dialog that can cancel it."""
        waiting = QProgressDialog(f"{title}…", "Cancel", 0, 0, owner, minimumDuration=0)
        waiting.setLabel(plain_label(f"{title}…"))
        waiting.setWindowTitle("workbench")
        waiting.setWindowModality(Qt.WindowModality.WindowModal)
        waiting.canceled.connect(self.cancel)

        def ending(then: Outcome) -> Outcome:
            def end(outcome: Any) -> None:
                waiting.hide()
                waiting.deleteLater()
                if not isinstance(outcome, Cancelled):
                    then(outcome)

            return end

        waiting.show()
        self.start(work, ending(done), ending(lambda error: dialogs.show_error(owner, error)))

    def cancel(self) -> None:
        workers, pending, self._workers, self._pending = self._workers, self._pending, None, []
        self._timer.stop()
        if workers:
            workers.shutdown()
        for _, _, failed in pending:
            failed(Cancelled("Cancelled."))

    def _poll(self) -> None:
        if not self._pending:
            self._timer.stop()
        elif self._pending[0][0].done():
            future, done, failed = self._pending.pop(0)
            if error := future.exception():
                failed(
                    WorkbenchError("The worker process died")
                    if isinstance(error, BrokenExecutor)
                    else error
                )
            else:
                done(future.result())


class Cancelled(WorkbenchError):
    pass
