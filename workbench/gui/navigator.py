"""Keeps the run list, the pages and the workspace on the same run."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from workbench import studies
from workbench.export.session import Moment
from workbench.gui import dialogs
from workbench.gui.panels.pages import Pages
from workbench.gui.runs.browser import RunBrowser
from workbench.gui.runs.catalogue import Catalogue, Entry
from workbench.gui.shown_episode import Second
from workbench.gui.turns import Task
from workbench.gui.workspace import Workspace
from workbench.plots.selection import Networks, Selection
from workbench.plots.tabs import FINDINGS
from workbench.plots.view import Page
from workbench.studies.references import Reference


class Navigator(QObject):
    """Shows the run that is chosen in the list, and goes to a saved `Moment`.

    Attributes:
        jumping: Emitted before it goes to a moment.
        shown: The row of the list that is on show.
    """

    jumping = Signal()

    def __init__(
        self,
        catalogue: Catalogue,
        browser: RunBrowser,
        pages: Pages,
        workspace: Workspace,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.catalogue = catalogue
        self.browser = browser
        self.pages = pages
        self.workspace = workspace
        self._owner = parent
        self.shown: Entry | None = None
        self._related: list[Entry] = []
        for signal in (browser.chosen, browser.ticked, catalogue.changed):
            signal.connect(self._follow_run)
        for signal in (browser.chosen, pages.opened):
            signal.connect(self._tick_compared, Qt.ConnectionType.QueuedConnection)
        workspace.pages_found.connect(self._offer_pages)
        workspace.run_wanted.connect(self._open_run_of, Qt.ConnectionType.QueuedConnection)

    def moment(self, pinned: bool = False) -> Moment | None:
        """Return what is on show as a `Moment`. Unless `pinned`, it follows new checkpoints."""
        workspace = self.workspace
        if workspace.run is None or self.shown is None:
            return None
        run = Reference(path=workspace.run.path, identity=self.shown.identity)
        selection = workspace.pinned if pinned else workspace.selection
        return Moment(
            run=run,
            page=self.pages.title,
            selection=selection,
            step=workspace.step,
            beside=workspace.second.saved if workspace.second else None,
            span=workspace.span,
        )

    def go_to(self, moment: Moment) -> None:
        self.jumping.emit()
        with dialogs.report_errors(self._owner):
            run = moment.run.find()
            self.browser.choose(self.catalogue.open(run.path))
            if moment.selection.checkpoint is not None:
                run.resolve(moment.selection.checkpoint)  # never show another network in its place
            self.pages.turn_to(lambda page: page.title.lower() == moment.page.strip().lower())
            second = None
            try:
                second = Second.found(moment.beside) if moment.beside else None
            finally:  # without its second run, the rest still opens
                self.workspace.restore(moment.selection, moment.step, second, moment.span)

    def show_example(self, view: str, example: Selection) -> None:
        """Turn to the page that is about a view, at a card's example."""
        self.jumping.emit()
        self.workspace.show_example(example)
        self.pages.turn_to(lambda page: page.is_listed and page.lead == view)

    def _open_run_of(self, selection: Selection) -> None:
        """Show the run that a click names, at its latest checkpoint as views over seeds have it."""
        with dialogs.report_errors(self._owner):
            self.browser.choose(self.catalogue.open(Path(selection.opens_run)))
            if isinstance(selection, Networks):
                self._show_networks(selection)
            else:
                self.workspace.restore(selection, 0, self.workspace.second, None)

    def _show_networks(self, wanted: Networks) -> None:
        """Turn to an episode of the run that has just been opened, beside any second network."""
        workspace = self.workspace
        if workspace.run is None:
            return
        (_, checkpoint), *others = wanted.networks
        seconds = [Second.of(studies.open_run(path), number, None) for path, number in others]
        episode = workspace.run.browser.first_episode()
        selection = Selection(checkpoint, episode, knobs=wanted.knobs, choices=wanted.choices)
        if wanted.intervention:
            seconds = [Second.of(workspace.run, checkpoint, wanted.intervention)]
            start = {name: getattr(wanted, name) for name in ("episode", "seed", "scenario")}
            selection = replace(selection, **start)
        paired = {view.name for view in workspace.run.study.views if view.beside}
        self.pages.turn_to(lambda page: page.main in paired)
        workspace.restore(selection, 0, next(iter(seconds), None), None)

    def _tick_compared(self) -> None:
        compares = any(panel.view.takes == "experiment" for panel in self.pages.panels.values())
        self.browser.show_compared(self.shown.collection if self.shown and compares else None)

    def _follow_run(self) -> None:
        """Keep the workspace on the browser's runs, as they are on disk now."""
        path = self.browser.current
        entries = self.catalogue.entries
        before = self.shown
        entry = entries.get(path) if path else None
        ticked = [row for row in entries.values() if row.path in self.browser.overlaid]
        related = [
            *ticked,
            *(row for row in entries.values() if entry and row.path == entry.collection),
        ]
        left_out = frozenset(self.browser.ticks.left_out)
        if (entry, related, left_out) == (before, self._related, self.workspace.left_out):
            return
        self.shown = entry
        self._related = related
        workspace = self.workspace
        workspace.left_out = left_out
        workspace.experiment_runs = self.catalogue.members(entry) if entry else []
        workspace.ticked = [
            run
            for row in ticked
            for run in (self.catalogue.members(row) if row.is_collection else row.runs)
        ]
        if entry is None:
            gone = f"{path} has been moved or deleted. " if path and not path.exists() else ""
            workspace.show_run(None, f"{gone}Choose a run from the list.")
        elif entry.run is None:
            workspace.show_run(None, entry.problem)
        elif before and before.shows == entry.shows:
            workspace.follow_run(entry.run)
        else:
            self._show_run(entry.run, entry.is_collection, before)

    def _show_run(self, run: studies.Run, is_collection: bool, before: Entry | None) -> None:
        shown = self.pages.page
        self.pages.is_of_sweep = is_collection
        self.workspace.show_run(run)
        if shown and shown.tab == FINDINGS:
            self.pages.turn_to(lambda page: is_collection and page.compares)  # if it has no cards
            self.pages.turn_to(
                lambda page: page.tab == FINDINGS and page.needs_seeds == is_collection
            )
        elif is_collection and not (shown and shown.needs_seeds):
            self.pages.turn_to(lambda page: page.compares)
        elif before and before.is_collection and not is_collection:
            self.pages.turn_to(
                lambda page: bool(shown and (shown.compares or shown.needs_seeds))
            )  # the first
        self.workspace.turns.do(partial(self._verify, run))

    def _verify(self, run: studies.Run) -> Task[None]:
        if self.workspace.run and self.workspace.run.path == run.path:
            with dialogs.report_errors(self._owner):
                yield run.verify_latest

    def _offer_pages(self, offered: list[Page]) -> None:
        """Change to the pages of the run on show, if they differ from those of the run before."""
        run = self.workspace.run
        assert run
        if not self.workspace.experiment_runs[1:] and not self.workspace.ticked:
            offered = [
                page.for_one_run(run.study.views) for page in offered if not page.needs_seeds
            ]
        if (run.study, offered) != (self.pages.study, self.pages.offered):
            self.pages.leave()
            self.pages.enter(run.study, offered)

    def run_name(self) -> str:
        """The name of the run on show, with its arm and its experiment if it has them."""
        run = self.workspace.run
        collection = self.shown and self.shown.collection
        if run and isinstance(collection, Path) and run.path.is_relative_to(collection):
            return run.path.relative_to(collection.parent).as_posix()
        return run.name if run else ""
