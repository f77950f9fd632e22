"""Lines of news: one that floats above the transport bar for a moment, and one that stays."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel, QMainWindow, QStatusBar, QWidget

from workbench.gui.widgets import plain_label

PROBLEM_STYLE = "color: #d55e00; font-weight: bold"
_SHOWN_MS = 5000


class Notice(QLabel):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window, margin=8, textFormat=Qt.TextFormat.PlainText)
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Highlight)
        self.setForegroundRole(QPalette.ColorRole.HighlightedText)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._timer = QTimer(self, interval=_SHOWN_MS, singleShot=True)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def announce(self, text: str) -> None:
        window = self.window()
        self.setText(
            self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, window.width() - 80)
        )
        self.adjustSize()
        self.move((window.width() - self.width()) // 2, window.height() - self.height() - 56)
        self.raise_()
        self.show()
        self._timer.start()


class Banner(QStatusBar):
    """A line at the foot of the window, for as long as something is wrong."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window, sizeGripEnabled=False)
        self.label = plain_label(wrap=True)
        self.label.setIndent(6)
        self.addPermanentWidget(self.label, stretch=1)
        window.setStatusBar(self)
        self.hide()

    def say(self, text: str, problem: bool = False) -> None:
        """Show this text, or hide the line if it is empty."""
        if text != self.label.text():
            self.label.setText(text)
            self.label.setStyleSheet(PROBLEM_STYLE if problem else "")
            self.setVisible(bool(text))
