"""What a panel shows in place of its view: why not, or what it is waiting for."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from workbench.gui.analyst import Analyst, Waiting
from workbench.gui.widgets import plain_label


class Placeholder(QWidget):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self._analyst = analyst
        self._waiting: Waiting | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.message = plain_label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._busy = QProgressBar(maximum=0)
        self._busy.setFixedSize(140, 6)
        self.button = QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._cancel_or_start)
        column = QVBoxLayout(self)
        column.addStretch()
        column.addWidget(self.message)
        for widget in (self._busy, self.button):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addStretch()

    def explain(self, error: Exception) -> None:
        self._waiting = waiting = error if isinstance(error, Waiting) else None
        self.message.setText(str(error))
        self._busy.setVisible(waiting is not None and not waiting.halted)
        self.button.setVisible(waiting is not None)
        self.button.setText("Start again" if waiting and waiting.halted else "Cancel")

    def _cancel_or_start(self) -> None:
        if waiting := self._waiting:
            (self._analyst.retry if waiting.halted else self._analyst.cancel)(waiting.job)
