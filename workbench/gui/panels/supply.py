"""Every panel that the window has made. None is made at the start, which must be quick."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from workbench.gui.findings.panel import CardsPanel
from workbench.gui.panels.docks import PlotPanel, TablePanel, ViewPanel
from workbench.gui.workspace import Workspace
from workbench.plots.view import Page
from workbench.runs.study import Study
from workbench.studies import all_studies

AHEAD_AFTER_MS = 1000
_BETWEEN_PANELS_MS = 30


class PanelSupply(QObject):
    created = Signal(ViewPanel)

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self.made: dict[str, ViewPanel] = {}
        self._shelf = QWidget()  # is never shown, and has no style sheet
        window.destroyed.connect(self._shelf.deleteLater)
        self._to_make: list[tuple[Study[Any], str]] = []
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._make_next)

    def panel(self, study: Study[Any], name: str) -> ViewPanel:
        """The one panel of a study's view. A new one is hidden."""
        if (key := f"{study.name}/{name}") not in self.made:
            view = study.view(name)
            panel_type = PlotPanel if view.kind == "plot" else TablePanel
            new = self.made[key] = (CardsPanel if view.cards else panel_type)(view, self._workspace)
            new.setObjectName(key)
            new.setParent(self._window)
            new.hide()
            self.created.emit(new)
        if (panel := self.made[key]).parent() is self._shelf:
            panel.setParent(self._window)
            panel.hide()
        return panel

    def shelve_hidden(self) -> None:
        """Take the other pages' panels out of the window, one by one, until they are asked for.

        A new style sheet holds the window for as long as Qt takes to restyle every widget in it.
        """

        def shelve(panel: ViewPanel) -> None:
            if not panel.on_page:
                panel.setParent(self._shelf)

        for panel in self.made.values():
            self._workspace.turns.do(partial(shelve, panel))

    def make_ahead(self, study: Study[Any], pages: Sequence[Page]) -> None:
        """While the user only looks, make the panels of these pages and of each study's first."""
        likely = [(study, page) for page in pages if page.is_listed]
        likely += [(other, other.pages[0]) for other in all_studies()]
        self._to_make = [(owner, name) for owner, page in likely for name in page.views]
        self._timer.start(AHEAD_AFTER_MS)

    def _make_next(self) -> None:
        count = len(self.made)
        is_idle = QApplication.mouseButtons() == Qt.MouseButton.NoButton
        while is_idle and self._to_make and len(self.made) == count:
            self.panel(*self._to_make.pop(0))
        if self._to_make and self._window.isVisible():
            self._timer.start(_BETWEEN_PANELS_MS)
