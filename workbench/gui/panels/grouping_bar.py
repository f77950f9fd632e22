"""The bar in which the condition and the event are chosen, once for all panels."""

from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtWidgets import QToolBar

from workbench.analysis.alignment import ALIGN
from workbench.analysis.grouping import CONDITION
from workbench.analysis.grouping_controls import alignment_control, condition_controls
from workbench.gui.panels.controls import ControlStrip
from workbench.gui.workspace import Workspace
from workbench.plots.controls import Control
from workbench.plots.view import View


class GroupingBar(QToolBar):
    """Shows the controls that the page's views obey, and hides if there are none."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Conditions", movable=False)
        self.setObjectName("conditions")
        self.toggleViewAction().setVisible(False)
        self._workspace = workspace
        self._views: Sequence[View] = ()
        self.controls = ControlStrip()
        self.controls.selected.connect(workspace.select)
        self.addWidget(self.controls)
        self.hide()
        workspace.changed.connect(self._redraw)

    def follow(self, views: Sequence[View]) -> None:
        """Take the views of the page on show."""
        self._views = views
        self._redraw()

    def _redraw(self) -> None:
        run, selection = self._workspace.run, self._workspace.pinned
        obeyed = {choice for view in self._views for choice in view.choices}
        controls: list[Control] = []
        if run and self._workspace.checkpoints:
            with suppress(Exception):  # the panels that need these episodes say what is wrong
                if CONDITION in obeyed:
                    controls += condition_controls(run, selection)
                if ALIGN in obeyed:
                    controls.append(alignment_control(run, selection))
        if controls:
            self.controls.show_controls([controls])
        self.setVisible(bool(controls))
