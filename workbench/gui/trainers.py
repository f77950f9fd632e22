"""Training in the background."""

from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, QThread, Signal

from workbench import store, studies
from workbench.workers import Workers


class TrainingThread(QThread):
    """Takes the run's lock at once, so that a refusal reaches the caller and not the thread."""

    def __init__(self, opening: AbstractContextManager[store.RunWriter], parent: QObject) -> None:
        self._held = ExitStack()
        self.writer = self._held.enter_context(opening)
        self.stop = Event()
        self.error: Exception | None = None
        super().__init__(parent)

    def run(self) -> None:
        try:
            with self._held, Workers() as executor:
                studies.train(self.writer, self.stop, executor)
        except Exception as error:
            self.error = error


class Trainers(QObject):
    changed = Signal()
    failed = Signal(Exception)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.threads: dict[Path, TrainingThread] = {}

    def start(self, preset: studies.Preset, folder: Path, seed: int) -> Path:
        return self._train(studies.new_run(preset, folder, seed))

    def resume(self, folder: Path) -> None:
        self._train(store.reopening(studies.Run(folder)))

    def stop(self, folder: Path) -> None:
        self.threads[folder].stop.set()
        self.changed.emit()

    def stop_all_and_wait(self) -> None:
        for thread in self.threads.values():
            thread.stop.set()
        for thread in self.threads.values():
            thread.wait()

    def _train(self, opening: AbstractContextManager[store.RunWriter]) -> Path:
        thread = TrainingThread(opening, self)
        folder = thread.writer.path.resolve()
        self.threads[folder] = thread
        thread.finished.connect(self._ended)
        thread.start()
        self.changed.emit()
        return folder

    def _ended(self) -> None:
        thread = self.sender()
        assert isinstance(thread, TrainingThread)
        thread.wait()
        self.threads = {folder: each for folder, each in self.threads.items() if each is not thread}
        thread.deleteLater()
        self.changed.emit()
        if thread.error:
            self.failed.emit(thread.error)
