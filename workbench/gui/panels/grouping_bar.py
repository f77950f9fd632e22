"""The bar in which the condition and the event are chosen, once for all panels."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QToolBar

from workbench.analysis.alignment import ALIGN
from workbench.analysis.grouping import CONDITION
from workbench.analysis.grouping_controls import alignment_control, condition_controls
from workbench.gui.panels.controls import ControlStrip
from workbench.gui.turns import Task
from workbench.gui.veil import Veil
from workbench.gui.workspace import Workspace
from workbench.plots.controls import Control
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.studies import Run


class GroupingBar(QToolBar):
    """Shows the controls that the page's views obey, and hides if there are none."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Conditions", movable=False)
        self.setObjectName("conditions")
        self.toggleViewAction().setVisible(False)
        self._workspace = workspace
        self._obeyed: set[str] = set()
        self.controls = ControlStrip()
        self.controls.selected.connect(workspace.select)
        self.addWidget(self.controls)
        self._veil = Veil(self, workspace)
        self.hide()
        workspace.changed.connect(self._redraw)
        workspace.analyst.finished.connect(self._redraw)

    def follow(self, views: Sequence[View]) -> None:
        """Take the views of the page on show."""
        self._obeyed = {choice for view in views for choice in view.choices} & {CONDITION, ALIGN}
        self.setVisible(bool(self._obeyed and self._workspace.checkpoints))
        self._redraw()

    def _redraw(self) -> None:
        self._workspace.turns.do(self._draw_now)

    def _draw_now(self) -> Task[None]:
        workspace, obeyed = self._workspace, self._obeyed
        controls: list[Control] = []
        if workspace.run and workspace.checkpoints and obeyed:
            making = partial(_controls_for, obeyed, workspace.run, workspace.pinned)
            controls = yield from workspace.compute(making)
        if obeyed is self._obeyed:
            if controls:
                self.controls.show_controls([controls])
                self._veil.lift()
            self.setVisible(bool(controls))


def _controls_for(choices: set[str], run: Run, selection: Selection) -> list[Control]:
    controls: list[Control] = []
    with suppress(Exception):  # the panels that need these episodes say what is wrong
        if CONDITION in choices:
            controls += condition_controls(run, selection)
        if ALIGN in choices:
            controls.append(alignment_control(run, selection))
    return controls
