"""Training in the background. A run starts at once; experiments wait their turn."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from threading import Event
from typing import Any

from PySide6.QtCore import QDeadlineTimer, QObject, QThread, Signal

from workbench import store, studies
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.runs.trust import Untrusted, remember
from workbench.store.experiment import Plan, holds_experiment
from workbench.studies import sweeps

Work = Callable[[Any, Event, Executor], None]


class TrainingThread(QThread):
    """The thread that trains a run or a sweep.

    Takes the folder's lock at once, so that a refusal reaches the caller and not the thread.
    """

    def __init__(self, opening: AbstractContextManager[Any], work: Work, parent: QObject) -> None:
        self._exit_stack = ExitStack()
        self.work = work
        self.target = self._exit_stack.enter_context(opening)
        self.stop = Event()
        self.workers = Workers()
        self.queued = True
        self.error: Exception | None = None
        super().__init__(parent)

    def begin(self) -> None:
        self.queued = False
        self.start()

    def run(self) -> None:
        try:
            with self._exit_stack, self.workers:
                self.work(self.target, self.stop, self.workers)
        except Exception as error:
            self.error = error


class Trainers(QObject):
    changed = Signal()
    failed = Signal(Exception, Path)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.threads: dict[Path, TrainingThread] = {}

    def start(self, preset: studies.Preset, folder: Path, seed: int) -> Path:
        """Start training a new run in `folder`.

        The user has typed the settings, so the code that they name is trusted from now on.
        """
        started = self._train(studies.new_run(preset, folder, seed), studies.train)
        remember(started, preset.study.training_plan.code(preset.config))
        return started

    def start_experiment(self, plan: Plan, folder: Path) -> Path:
        started = self._train(sweeps.open_experiment(folder, plan), _sweep)
        remember(started, self.threads[started].target.training_code())
        return started

    def resume(self, folder: Path) -> None:
        try:
            if holds_experiment(folder):
                self._train(sweeps.open_experiment(folder), _sweep)
            else:
                self._train(store.reopen_run(studies.Run(folder)), studies.train)
        except Untrusted as error:
            self.failed.emit(error, folder)

    def stop(self, folder: Path) -> None:
        self.threads[folder].stop.set()
        self._start_queued()

    def stop_all(self) -> None:
        for thread in self.threads.values():
            thread.stop.set()
        self._start_queued()

    def abandon_all(self) -> None:
        """End the workers of every run. Each stops, and resumes from what it last saved."""
        for thread in self.threads.values():
            thread.workers.abandon()

    def wait(self, milliseconds: int) -> bool:
        """Wait at most this long for all training to end, and return whether it has."""
        deadline = QDeadlineTimer(milliseconds)
        return all(thread.wait(deadline) for thread in self.threads.values())

    def _train(self, opening: AbstractContextManager[Any], work: Work) -> Path:
        thread = TrainingThread(opening, work, self)
        folder: Path = thread.target.path.resolve()
        self.threads[folder] = thread
        thread.finished.connect(self._finish_thread)
        self._start_queued()
        return folder

    def _start_queued(self) -> None:
        experiments = [other for other in self.threads.values() if other.work is _sweep]
        for thread in self.threads.values():
            if thread.queued and (thread not in experiments[1:] or thread.stop.is_set()):
                thread.begin()  # one that was stopped ends at once, and so frees its lock
        self.changed.emit()

    def _finish_thread(self) -> None:
        thread = self.sender()
        assert isinstance(thread, TrainingThread)
        thread.wait()  # for an instant, as its work has returned
        self.threads = {
            folder: other for folder, other in self.threads.items() if other is not thread
        }
        thread.deleteLater()
        self._start_queued()
        if thread.error:
            self.failed.emit(thread.error, thread.target.path)


def _sweep(experiment: sweeps.Experiment, stop: Event, executor: Executor) -> None:
    if failures := sweeps.sweep(experiment, stop, executor):
        raise WorkbenchError(sweeps.failure_summary(experiment, failures))
