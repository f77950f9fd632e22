"""The sentence with which a page of the lab opens."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolBar

from workbench.gui.drawing import Waiting
from workbench.gui.turns import Task
from workbench.gui.widgets import plain_label
from workbench.gui.workspace import Workspace
from workbench.plots.view import View

_LINES = 2  # at least, so that a finding seldom moves the panels under the mouse
_MARGINS = 24  # pixels


class FindingBar(QToolBar):
    """Shows the finding of the first of its views that has one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Finding", movable=False)
        self.setObjectName("finding")
        self.toggleViewAction().setVisible(False)
        self._workspace = workspace
        self._views: list[View] = []
        self.label = plain_label(wrap=True)
        self.label.setIndent(6)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.label.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.label.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.addWidget(self.label)
        self.hide()
        workspace.outdated.connect(self.label.clear)
        workspace.changed.connect(self._redraw)

    def follow(self, views: list[View]) -> None:
        self._views = views
        self.label.clear()
        self._make_room(may_shrink=True)
        self.setVisible(bool(views))
        self._redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._make_room(may_shrink=True)

    def _make_room(self, may_shrink: bool = False) -> None:
        """Grow until the whole finding is in sight."""
        least = _LINES * self.fontMetrics().lineSpacing() + 2
        room = QRect(0, 0, self.width() - _MARGINS, 0)
        text = self.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, self.label.text())
        kept = 0 if may_shrink else self.label.height()
        self.label.setFixedHeight(max(least, text.height() + 2, kept))

    def _redraw(self) -> None:
        self._workspace.turns.do(self._draw_now)

    def _draw_now(self) -> Task[None]:
        views = self._views
        finding = yield from self._finding(views)
        if views is self._views:
            self.label.setText(finding)
            self.setVisible(bool(finding))
            self._make_room()

    def _finding(self, views: list[View]) -> Task[str]:
        for view in views:
            try:
                drawn = yield from self._workspace.draw(view, self._redraw, urgently=True)
            except Waiting as waiting:
                return "" if waiting.halted else str(waiting)
            except Exception:  # the view's panel says what is wrong
                return ""
            if drawn.finding:
                return drawn.finding
        return ""
