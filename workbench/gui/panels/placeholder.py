"""What a panel shows in place of its view: why not, or what it is waiting for."""

import traceback

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from workbench.compute.jobs import Unfinished
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.analyst import Analyst
from workbench.gui.drawing import Waiting
from workbench.gui.widgets import ElidedLabel, plain_label
from workbench.runs.trust import NeedsUser, Untrusted


def _show_progress(bar: QProgressBar, progress: Unfinished | None) -> None:
    bar.setMaximum(progress.total if progress else 0)
    bar.setValue(progress.done if progress else 0)


class ProgressStrip(QWidget):
    """The strip that shows progress under a result that is not complete yet."""

    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self._analyst = analyst
        self._waiting: Waiting | None = None
        self.label = ElidedLabel()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(80, 6)
        self.cancel = QPushButton("Cancel")
        self.cancel.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cancel.clicked.connect(self._halt_or_retry)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 2, 6, 2)
        row.addWidget(self.label, stretch=1)
        row.addWidget(self.bar)
        row.addWidget(self.cancel)
        self.hide()

    def follow(self, waiting: Waiting) -> None:
        self._waiting = waiting
        self.label.setText(f"Incomplete. {waiting}")
        _show_progress(self.bar, waiting.progress)
        self.bar.setVisible(not waiting.halted)
        self.cancel.setText("Start again" if waiting.halted else "Cancel")
        self.show()

    def _halt_or_retry(self) -> None:
        if waiting := self._waiting:
            (self._analyst.retry if waiting.halted else self._analyst.halt)(waiting.job)


class Placeholder(QWidget):
    needs_user = Signal(NeedsUser)

    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self._analyst = analyst
        self._error: Exception | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.message = plain_label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._busy = QProgressBar(maximum=0, textVisible=False)
        self._busy.setFixedSize(140, 6)
        self.button = QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._act)
        self.traceback = QPushButton("Show the traceback")
        self.traceback.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.traceback.clicked.connect(self._show_traceback)
        self.undo = QPushButton("Back to the usual choice")
        self.undo.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        column = QVBoxLayout(self)
        column.addStretch()
        column.addWidget(self.message)
        for widget in (self._busy, self.button, self.traceback, self.undo):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addStretch()

    def explain(self, error: Exception, may_undo: bool = False, lead: str = "") -> None:
        """Show why a view cannot be drawn, after the sentence `lead`.

        `may_undo` offers to take back the panel's choices.
        """
        self._error = error
        self.undo.setVisible(may_undo)
        _show_progress(self._busy, error.progress if isinstance(error, Waiting) else None)
        self._busy.setVisible(isinstance(error, Waiting) and not error.halted)
        if isinstance(error, Waiting):
            message, action = str(error), "Start again" if error.halted else "Cancel"
        elif isinstance(error, Untrusted):
            message = "To play the task again, this run must run code that is not workbench's."
            action = "Show the code…"
        elif isinstance(error, NeedsUser):
            message, action = str(error).partition(" Say ")[0], "Give its source…"
        elif isinstance(error, WorkbenchError):
            message, action = str(error), ""
        else:
            message, action = f"This panel met an unexpected error: {error!r}", "Copy the details"
        self.message.setText(f"{lead} {message}".lstrip())
        self.traceback.setVisible(bool(getattr(error, "details", "")))
        self.button.setText(action)
        self.button.setVisible(bool(action))

    def clear(self) -> None:
        self._error = None
        self.message.clear()
        for widget in (self._busy, self.button, self.traceback, self.undo):
            widget.hide()

    def _show_traceback(self) -> None:
        if self._error:
            dialogs.show_error(self, self._error)

    def _act(self) -> None:
        error = self._error
        if isinstance(error, Waiting) and error.halted:
            self._analyst.retry(error.job)
        elif isinstance(error, Waiting):
            self._analyst.halt(error.job)
        elif isinstance(error, NeedsUser):
            self.needs_user.emit(error)
        else:
            QApplication.clipboard().setText("".join(traceback.format_exception(error)))
