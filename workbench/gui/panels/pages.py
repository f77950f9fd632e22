"""The pages of the study on show. Each is a set of panels, and remembers how they were arranged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QSizePolicy,
    QTabBar,
    QToolBar,
    QToolButton,
    QWidget,
)

from workbench.gui.menus import MenuEntry, refill
from workbench.gui.notice import PROBLEM_STYLE
from workbench.gui.panels import layout
from workbench.gui.panels.docks import Dock, TablePanel, ViewPanel
from workbench.gui.panels.finding import FindingBar
from workbench.gui.panels.grouping_bar import GroupingBar
from workbench.gui.panels.page_list import PageList
from workbench.gui.panels.panel_menu import panel_menu
from workbench.gui.panels.supply import PanelSupply
from workbench.gui.widgets import ElidedLabel, new_action, plain_label, tight_column, tool_button
from workbench.gui.workspace import Workspace
from workbench.plots.selection import Draft
from workbench.plots.tabs import COMPARE, FINDINGS, FIRST_QUESTION, QUESTIONS, pages_by_tab
from workbench.plots.view import Page
from workbench.runs.study import Study


class Pages(QToolBar):
    opened = Signal()  # a page

    def __init__(self, window: QMainWindow, browser: Dock, workspace: Workspace) -> None:
        super().__init__("Pages", movable=False)
        self.setObjectName("pages")
        self.toggleViewAction().setVisible(False)
        self._window = window
        self._browser = browser
        self._workspace = workspace
        self.supply = PanelSupply(window, workspace)
        self.supply.created.connect(self._adopt)
        self._unfitted: set[ViewPanel] = set()  # tables that still have their default height
        self._layouts: dict[str, bytes] = {}
        self.added: dict[str, tuple[str, ...]] = {}  # views that the user added, by study and page
        self._proportions = layout.Proportions(window, browser)
        self._visited: dict[str, list[Page]] = {}  # by study, with the latest first
        self.by_tab: dict[str, list[Page]] = {}
        self.is_of_sweep = False  # whether the user has chosen a sweep, and not one of its runs
        self._showing: tuple[Study[Any], Page] | None = None
        self.offered: Sequence[Page] = ()  # those that the run on show has something for
        self.panels: dict[str, ViewPanel] = {}
        self.finding = FindingBar(workspace)
        self.grouping = GroupingBar(workspace)
        self.side = PageList(workspace)
        self.side.chosen.connect(self.open)
        self.tabs = QTabBar(drawBase=False, documentMode=True, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(self._change_tab)
        self.addWidget(self.tabs)
        self.add = tool_button(QAction("Add a panel to this page", self))
        self.add.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.add.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(lambda: refill(menu, self.addable))
        self.addWidget(self.add)
        self.seed_name = plain_label(muted=True)
        self.seed_name.setIndent(10)
        self.addWidget(self.seed_name)
        self.alteration = ElidedLabel()
        self.alteration.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.alteration.setStyleSheet(f"{PROBLEM_STYLE}; padding-right: 6px")
        room = QWidget()
        room.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        tight_column(room, self.alteration)
        self.addWidget(room)
        self.restore = new_action(self, "Back to what was saved", self._restore, "Esc")
        self.addAction(self.restore)
        self.setFixedHeight(self.sizeHint().height())  # whether or not that button shows
        workspace.changed.connect(self._show_alteration)
        for signal in (workspace.changed, self.opened):
            signal.connect(self._name_seed)
        workspace.restyled.connect(self._restyle)

    @property
    def study(self) -> Study[Any] | None:
        return self._showing[0] if self._showing else None

    def leave(self) -> None:
        """Take the panels away. Another study's run must never reach them."""
        self._workspace.turns.begin()
        layout.end_drags(self._window)
        self._remember_layout()
        self._proportions.follow("", [])
        for panel in self.panels.values():
            panel.on_page = False
            panel.hide()  # a removed one would be saved in the layout as shown
            panel.blank()
        self._showing = None
        self.panels = {}
        self.finding.follow([])
        self.grouping.follow([])
        self._workspace.analyst.forget_required()

    def enter(self, study: Study[Any], offered: Sequence[Page]) -> None:
        self.offered = offered
        self.by_tab = pages_by_tab(offered)
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for index, tab in enumerate(self.by_tab):
                question = QUESTIONS.get(tab, "" if index else FIRST_QUESTION)
                self.tabs.setTabToolTip(self.tabs.addTab(tab), f"{question} Ctrl+{index + 1}")
        last = self._visited.get(study.name, offered)[0]
        same = [page for page in offered if page.title == last.title]
        self._open(study, (same or self.by_tab.get(last.tab or last.title) or offered)[0])
        self.supply.make_ahead(study, offered)

    @property
    def page(self) -> Page | None:
        return self._showing[1] if self._showing else None

    @property
    def title(self) -> str:
        return self._showing[1].title if self._showing else ""

    def open(self, page: Page) -> None:
        """Show one of the pages that are offered."""
        if (study := self.study) and page != self.page:
            self.leave()
            self._open(study, page)

    def turn_to(self, wanted: Callable[[Page], bool]) -> None:
        """Show the first page for which `wanted` is true, once the run's pages are known."""

        def turn() -> None:
            if page := next(filter(wanted, self.offered), None):
                self.open(page)

        self._workspace.turns.do(turn)

    def remembered_layouts(self) -> dict[str, bytes]:
        self._remember_layout()
        return dict(self._layouts)

    def use_layouts(
        self, layouts: Mapping[str, bytes], added: Mapping[str, tuple[str, ...]]
    ) -> None:
        study = self.study
        self.leave()
        self._proportions.forget()
        self.added |= added
        self._layouts |= layouts
        if study:
            self.enter(study, self.offered)

    def addable(self) -> list[MenuEntry]:
        """Return a menu of the views that are not on show, to add one or bring it back."""
        if self.study is None:
            return []
        shown = {name for name, panel in self.panels.items() if not panel.isHidden()}
        absent = [view for view in self.study.views if view.name not in shown and not view.cards]
        return panel_menu(absent, self.study.pages, lambda view: self.add_panel(view.name))

    def add_panel(self, name: str) -> None:
        """Add a view's panel below the last one. It stays on this page until it is closed."""
        assert self._showing
        study, page = self._showing
        if name not in self.panels:
            others = [self._browser, *self.panels.values()]
            panel = self.panels[name] = self._panel(study, name, page)
            panel.on_page = True
            layout.insert(self._window, panel, others)
            self._follow_sizes()
            self._offer_grouping()
        self.panels[name].show()

    def reset_layout(self) -> None:
        if self._showing:
            page = self._showing[1]
            extra = [name for name in self.panels if name not in page.views]
            share = max(page.right.values(), default=1)
            with_extra = replace(page, right={**page.right, **dict.fromkeys(extra, share)})
            side = 0 if self.side.isHidden() else self.side.sizeHint().width()
            layout.arrange(self._window, self._browser, with_extra, self.panels, side)

    def restore_layout(self) -> None:
        # A hidden window would keep the state for later, and crash if its docks changed first.
        if self._showing and self._window.isVisible():
            children = self._window.children()
            bars = {
                bar: bar.isVisibleTo(self._window) for bar in children if isinstance(bar, QToolBar)
            }
            if (key := self._key(*self._showing)) in self._layouts:
                self._window.restoreState(self._layouts[key])
                self._place_newer_panels(self._layouts[key])
            self._put_bars_below()
            for bar, visible in bars.items():  # which of them show is no part of a layout
                bar.setVisible(visible)
            for panel in {*self.supply.made.values()} - {*self.panels.values()}:
                panel.hide()
            self._follow_sizes()

    def _place_newer_panels(self, state: bytes) -> None:
        """Put each panel that a saved layout lacks into the column that it has by default.

        Qt would give such a panel a whole column of its own, and squeeze the others.
        """
        assert self._showing
        page = self._showing[1]
        newer = [name for name, dock in self.panels.items() if not layout.has_dock(state, dock)]
        if not newer:
            return
        for name in newer:
            self._window.removeDockWidget(self.panels[name])
        self._window.restoreState(state)  # again, so that the others have their saved sizes
        for name in newer:
            columns = (list(column) for column in (page.left, page.centre, page.right))
            column = next((column for column in columns if name in column), [name])
            place = column.index(name)
            nearest = [*reversed(column[:place]), *column[place + 1 :]]
            neighbours: list[Dock] = [self.panels[other] for other in nearest]
            if name in page.left:
                neighbours.append(self._browser)
            docks = [self._browser, *self.panels.values()]
            layout.insert(self._window, self.panels[name], docks, neighbours)

    def _adopt(self, panel: ViewPanel) -> None:
        if isinstance(panel, TablePanel):
            panel.filled.connect(partial(self._fit, panel))

    def _fit(self, panel: ViewPanel, height: int) -> None:
        """Give the room that a short table leaves empty to the others in its column, once."""
        if panel in self._unfitted:
            self._unfitted.remove(panel)
            layout.shorten(self._window, panel, height, [self._browser, *self.panels.values()])

    def _follow_sizes(self) -> None:
        assert self._showing
        self._proportions.follow(self._key(*self._showing), [self._browser, *self.panels.values()])

    def _restyle(self) -> None:
        self.add.defaultAction().setIcon(self._workspace.theme.icon("new"))

    def _put_bars_below(self) -> None:
        """Give each bar its place, even in a layout that was saved without it."""
        if self._window.toolBarArea(self.side) != Qt.ToolBarArea.LeftToolBarArea:
            self._window.addToolBar(Qt.ToolBarArea.LeftToolBarArea, self.side)
        bars = self.grouping, self.finding
        if not all(map(self._window.toolBarBreak, bars)):
            for bar in bars:
                self._window.removeToolBarBreak(bar)
                self._window.removeToolBar(bar)
            for bar in bars:
                self._window.addToolBarBreak()
                self._window.addToolBar(bar)

    def _offer_grouping(self) -> None:
        self.grouping.follow([panel.view for panel in self.panels.values()])

    def _remember_layout(self) -> None:
        if self._showing and self._window.isVisible():
            self._layouts[self._key(*self._showing)] = bytes(self._window.saveState().data())
            study, page = self._showing
            shown = (name for name, panel in self.panels.items() if not panel.isHidden())
            self.added[self._added_key(study, page)] = tuple(
                name for name in shown if name not in page.views
            )

    def _show_alteration(self) -> None:
        """Say on every page what was changed, so that it never passes for a saved episode."""
        self.alteration.setText(self._workspace.episode.alteration)
        self.restore.setVisible(bool(self.alteration.text()))

    def _name_seed(self) -> None:
        """Say which of a sweep's runs the page shows, unless it shows them all."""
        run, page = self._workspace.run, self.page
        is_of_one = page and page.tab != COMPARE and not (page.compares or page.needs_seeds)
        is_named = is_of_one and self._workspace.experiment_runs[1:]
        name = f"Showing {run.full_name}" if run and is_named else ""
        self.seed_name.setText(
            self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 220)
        )

    def _restore(self) -> None:
        now = self._workspace.selection
        if now.scenario or now.intervention:
            self._workspace.select(replace(now, scenario=(), intervention=None, draft=Draft()))
        elif now.task_changes:
            self._workspace.select_episode(now.episode)
        else:
            self._workspace.select(replace(now, knobs=()))

    def _change_tab(self, index: int) -> None:
        """Open a tab on the page that suits the chosen runs, or else on the one last seen."""
        if self.study is None:
            return
        pages = [page for page in list(self.by_tab.values())[index] if page.is_listed]
        if pages[0].tab == FINDINGS:
            pages = [page for page in pages if page.needs_seeds == self.is_of_sweep] or pages
        by_title = {page.title: page for page in pages}
        visited = [page.title for page in self._visited[self.study.name]]
        self.open(next((by_title[title] for title in visited if title in by_title), pages[0]))

    def _mark_page(self, study: Study[Any], page: Page) -> None:
        """Select the page in the tabs and in the list at the side."""
        earlier = self._visited.get(study.name, ())
        self._visited[study.name] = [page, *(own for own in earlier if own.title != page.title)]
        index, pages = next(pair for pair in enumerate(self.by_tab.values()) if page in pair[1])
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(index)
        self.side.follow([own for own in pages if own.is_listed or own == page], page)

    def _open(self, study: Study[Any], page: Page) -> None:
        had_focus = self._browser.isAncestorOf(self._window.focusWidget() or self._window)
        self._showing = (study, page)
        self._mark_page(study, page)
        known = {view.name for view in study.views}
        added = [name for name in self.added.get(self._added_key(study, page), ()) if name in known]
        self.panels = {name: self._panel(study, name, page) for name in (*page.views, *added)}
        # Until there is an intervention whose effect to give, a page opens with the memory test.
        leads = [page.lead, "memory"] if page.lead == "effects" else [page.lead]
        self.finding.follow([study.view(name) for name in leads if name])
        self._offer_grouping()
        self.reset_layout()
        self.restore_layout()
        is_arranged = self._key(study, page) in self._layouts
        self._unfitted = set() if is_arranged else set(self.panels.values())
        for name in sorted(self.panels, key=lambda name: name != page.main):
            self.panels[name].on_page = True  # only now, since each step of the layout shows it
            self.panels[name].redraw()
        if had_focus:
            self._browser.widget().setFocus()
        elif isinstance(first := self.panels[page.views[0]], TablePanel):
            first.table.setFocus()
        self.opened.emit()

    def _panel(self, study: Study[Any], name: str, page: Page) -> ViewPanel:
        panel = self.supply.panel(study, name)
        panel.leads = name == page.lead
        panel.set_main(name == page.main)
        return panel

    @staticmethod
    def _added_key(study: Study[Any], page: Page) -> str:
        return f"{study.name}/{page.title}"

    @staticmethod
    def _key(study: Study[Any], page: Page) -> str:
        """Return the key of a page's layout. A page that lacks some panels has its own."""
        key = f"{study.name}/{page.title}"
        return key if page in study.pages else f"{key}/{','.join(page.views)}"
