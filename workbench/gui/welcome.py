"""The strip that offers the example sessions on the first launch."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget

from workbench.gui.widgets import new_action, plain_label


class WelcomeBar(QToolBar):
    def __init__(self, examples: Sequence[QAction]) -> None:
        super().__init__("Welcome", movable=False)
        self.setObjectName("welcome")
        self.toggleViewAction().setVisible(False)
        self.setStyleSheet("QToolButton { color: palette(link); font-weight: bold }")
        self.addWidget(plain_label(" New here? Try an example: "))
        self.addActions(examples)
        room = QWidget()
        room.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(room)
        self.addAction(new_action(self, "Not now (they are in Help)", lambda: None))
