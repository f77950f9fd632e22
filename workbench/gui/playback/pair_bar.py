"""The line that says which two episodes are on show."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from workbench.gui.veil import Veil
from workbench.gui.widgets import ElidedLabel, new_action, tool_button
from workbench.gui.workspace import Workspace

_PINNED = "Pinned as B. Now choose another checkpoint, run or intervention, which will be A."


class PairBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.label = ElidedLabel()
        self.unpin = new_action(self, "Unpin", workspace.unpin, "Shift+P")
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 0, 0, 0)
        row.addWidget(self.label, stretch=1)
        row.addWidget(tool_button(self.unpin, with_text=True))
        self._veil = Veil(self.label, workspace)
        self.hide()
        workspace.changed.connect(self._redraw)

    def _redraw(self) -> None:
        self.label.setText(self._workspace.episode.pair_words or _PINNED)
        self._veil.lift()
        self.setVisible(self._workspace.second is not None)
