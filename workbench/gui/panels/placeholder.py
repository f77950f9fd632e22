"""What a panel shows in place of its view: why not, or what it is waiting for."""

import traceback

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.gui.analyst import Analyst, Waiting
from workbench.gui.widgets import plain_label


class Placeholder(QWidget):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self._analyst = analyst
        self._error: Exception | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.message = plain_label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._busy = QProgressBar(maximum=0)
        self._busy.setFixedSize(140, 6)
        self.button = QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._act)
        column = QVBoxLayout(self)
        column.addStretch()
        column.addWidget(self.message)
        for widget in (self._busy, self.button):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addStretch()

    def explain(self, error: Exception) -> None:
        self._error, expected = error, isinstance(error, WorkbenchError)
        halted = error.halted if isinstance(error, Waiting) else None
        self.message.setText(
            str(error) if expected else f"This panel met an unexpected error: {error!r}"
        )
        self._busy.setVisible(halted is False)
        self.button.setVisible(halted is not None or not expected)
        self.button.setText(
            "Copy the details" if not expected else "Start again" if halted else "Cancel"
        )

    def _act(self) -> None:
        if isinstance(error := self._error, Waiting):
            (self._analyst.retry if error.halted else self._analyst.cancel)(error.job)
        else:
            QApplication.clipboard().setText("".join(traceback.format_exception(error)))
