"""Waiting for the runs in training to save themselves when the window closes."""

from PySide6.QtCore import QDeadlineTimer, Qt
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from workbench.core.files import readable
from workbench.gui.runs.trainers import Trainers
from workbench.gui.widgets import plain_label

_SILENT_MS = 500  # most runs have saved by then
_SAVING_MS = 30_000
_ENDING_MS = 5_000
_POLL_MS = 20


class SavingDialog(QDialog):
    """Says why the window is still open. Only its button closes it, so Esc loses no training."""

    def __init__(self, names: list[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Quitting")
        self.setWindowModality(Qt.WindowModality.ApplicationModal)
        self.setMinimumWidth(440)
        self.message = plain_label(
            f"Saving {', '.join(names)}. If an environment hangs, this takes up to "
            f"{_SAVING_MS // 1000} s.\n\n"
            "If you quit now, training resumes from the last checkpoint.",
            wrap=True,
        )
        buttons = QDialogButtonBox()
        self.quit = buttons.addButton("Quit now", QDialogButtonBox.ButtonRole.AcceptRole)
        self.quit.setAutoDefault(False)
        buttons.accepted.connect(self.accept)
        column = QVBoxLayout(self)
        column.addWidget(self.message)
        column.addWidget(buttons)

    def reject(self) -> None:
        """Ignore Esc and the title bar's button."""


def stop_training(trainers: Trainers, window: QWidget) -> None:
    """Stop every run, and return once each has saved or been abandoned. The window stays alive."""
    trainers.stop_all()
    if trainers.wait(_SILENT_MS):
        return
    saving = [folder for folder, thread in trainers.threads.items() if thread.isRunning()]
    dialog = SavingDialog([readable(folder.name) for folder in saving], window)
    dialog.show()
    deadline = QDeadlineTimer(_SAVING_MS)
    while dialog.isVisible() and not deadline.hasExpired() and not trainers.wait(_POLL_MS):
        QApplication.processEvents()
    dialog.hide()
    trainers.abandon_all()
    trainers.wait(_ENDING_MS)
