"""Runs the panels' analyses in a worker process, one at a time. Cancelling ends the process."""

import time
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.compute.jobs import Job
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError

_POLL_MS = 15
_WORTH_FINISHING = 3.0  # seconds; ending a job that nobody wants costs a new process


class Waiting(WorkbenchError):
    """A view's analysis is under way, or else was `halted` by the user or by a fault."""

    def __init__(self, job: Job[Any], halted: str = "") -> None:
        super().__init__(halted or f"{job.title}…")
        self.job, self.halted = job, bool(halted)


class Analyst(QObject):
    changed = Signal()  # the panels draw again, and so say what they still require

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._workers: Workers | None = None
        self._running: tuple[Job[Any], Future[Any], float] | None = None
        self._wanted: list[Job[Any]] = []
        self._halted: dict[Job[Any], str] = {}
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    @property
    def running(self) -> str:
        return self._running[0].title if self._running else ""

    def require(self, job: Job[Any]) -> None:
        if job.ready:
            return
        if job not in self._halted:
            self._wanted.append(job)
            if not self.busy:
                self._timer.start()
        raise Waiting(job, self._halted.get(job, ""))

    def forget_wishes(self) -> None:
        self._wanted = []

    def cancel(self, job: Job[Any]) -> None:
        self._halted[job] = f"{job.title}: cancelled."
        if self._running and self._running[0] == job:
            self._end_worker()
        self.changed.emit()

    def retry(self, job: Job[Any]) -> None:
        del self._halted[job]
        self.changed.emit()

    def close(self) -> None:
        self._timer.stop()
        self._end_worker()

    def _end_worker(self) -> None:
        workers, self._workers, self._running = self._workers, None, None
        if workers:
            workers.shutdown()

    def _poll(self) -> None:
        if self._running:
            job, future, started = self._running
            if future.done():
                self._collect(job, future)
            elif job not in self._wanted and time.monotonic() - started > _WORTH_FINISHING:
                self._end_worker()
        elif waiting := [job for job in self._wanted if not job.ready and job not in self._halted]:
            self._workers = self._workers or Workers(1)
            job = waiting[-1]  # a page's tables come first, and take longest
            self._running = (job, self._workers.submit(job.result), time.monotonic())
        else:
            self._timer.stop()

    def _collect(self, job: Job[Any], future: Future[Any]) -> None:
        self._running = None
        try:
            job.keep(future.result())
        except BrokenExecutor:
            self._halted[job] = f"{job.title}: the worker process died."
        except Exception as error:
            self._halted[job] = str(error) or repr(error)
            if not isinstance(error, WorkbenchError):
                raise
        finally:
            self.changed.emit()
