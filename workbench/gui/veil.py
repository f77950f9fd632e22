"""Hiding what a widget shows of an earlier selection, while the present one is being drawn."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from workbench.gui.workspace import Workspace

GRACE_MS = 200  # most panels are drawn sooner, and would only flicker


class Veil(QLabel):
    """Covers its parent once the selection has changed, until the parent calls `lift`.

    It covers at once if another run is on show, and otherwise after a moment. The parent stays
    visible under it, and so keeps the keyboard.
    """

    def __init__(self, parent: QWidget, workspace: Workspace, words: str = "") -> None:
        super().__init__(parent)
        self.setAutoFillBackground(True)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setBackgroundRole(parent.backgroundRole())
        self.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self._covered = parent
        self._words = words
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._cover_with_words)
        self.hide()
        workspace.outdated.connect(self.lower_soon)

    def lower_soon(self, at_once: bool = False) -> None:
        is_in_sight = self._covered.isVisible()
        if self.isHidden() and (at_once or not is_in_sight):
            self._cover()
        if is_in_sight and not self._timer.isActive():
            self._timer.start(GRACE_MS)

    def lift(self) -> None:
        self._timer.stop()
        if not self.isHidden():
            self._covered.removeEventFilter(self)
            self.hide()
            self.clear()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self._covered.size())
        return False

    def _cover_with_words(self) -> None:
        is_pressed = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if is_pressed and self._covered.underMouse():  # the user must see what they are dragging
            self._timer.start(GRACE_MS)
        else:
            self.setText(self._words)
            self._cover()

    def _cover(self) -> None:
        self._covered.installEventFilter(self)
        self.resize(self._covered.size())
        self.raise_()
        self.show()
