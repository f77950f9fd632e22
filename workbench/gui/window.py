"""The main window, which puts the parts together."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu, QMessageBox

from workbench import studies
from workbench.comparison.arms import ENOUGH_SEEDS
from workbench.core.documents import is_document
from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.paths import user_runs
from workbench.export import recipe, session
from workbench.export.session import Session
from workbench.gui import dialogs
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.figures.exporting import Exporter
from workbench.gui.figures.tray import Tray
from workbench.gui.findings.panel import CardsPanel
from workbench.gui.help_texts import ABOUT, KEYS
from workbench.gui.job_runner import JobRunner
from workbench.gui.menus import SEPARATOR, Command, Menu, MenuEntry, fill_menu
from workbench.gui.navigator import Navigator
from workbench.gui.notes import NoteBar
from workbench.gui.notice import Banner, Notice
from workbench.gui.panels.docks import Dock, PlotPanel, ViewPanel
from workbench.gui.panels.pages import Pages
from workbench.gui.panels.panel_menu import panel_menu
from workbench.gui.playback.transport import TransportBar
from workbench.gui.preferences import preferences
from workbench.gui.runs.browser import RunBrowser
from workbench.gui.runs.catalogue import Catalogue
from workbench.gui.runs.importing import Importer
from workbench.gui.runs.recording import PolicyRecorder
from workbench.gui.runs.stopping import stop_training
from workbench.gui.runs.trainers import Trainers
from workbench.gui.sessions import Sessions
from workbench.gui.theme import DARK, LIGHT, Theme, apply_theme, theme_named
from workbench.gui.welcome import WelcomeBar
from workbench.gui.widgets import new_action
from workbench.gui.workspace import Workspace
from workbench.runs.trust import NeedsUser, Untrusted
from workbench.store import runs_and_sweeps
from workbench.store.experiment import PLAN
from workbench.store.manifest import MANIFEST
from workbench.store.staging import remove_abandoned
from workbench.studies.importing import Imported

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QSize(0, 30)


class MainWindow(QMainWindow):
    """Makes the parts and connects their signals. It opens `paths`, or else the last session."""

    def __init__(self, paths: Sequence[str] = ()) -> None:
        super().__init__(dockNestingEnabled=True, animated=False)
        self.setAcceptDrops(True)
        self._leaving = False
        self.workspace = Workspace(theme_named(preferences().value("theme")), self)
        apply_theme(self.workspace.theme, self)
        self.catalogue = Catalogue(self)
        self.trainers = Trainers(self)
        self.file_jobs = JobRunner(self)  # exports and imports; the workspace runs the analyses
        self.notice = Notice(self)
        self.tray = Tray(self.file_jobs, self)
        self.exporter = Exporter(self.workspace, self.tray, self.file_jobs, self)
        self.browser = RunBrowser(self.catalogue, self.trainers, self.workspace.colours)
        self.importer = Importer(self.catalogue, self.file_jobs, self.workspace, self)
        self.recorder = PolicyRecorder(self.file_jobs, self)
        self._runs_dock = Dock("runs", "Runs", self.browser)
        self.pages = Pages(self, self._runs_dock, self.workspace)
        self.pages.addAction(self.tray.opener)
        self.navigator = Navigator(self.catalogue, self.browser, self.pages, self.workspace, self)
        self.notes = NoteBar(
            partial(self.navigator.moment, pinned=True),
            lambda: max(self.workspace.checkpoints, default=None),
        )
        self.transport = TransportBar(self.workspace, self.notes.marks)
        self.sessions = Sessions(self.navigator, self.notes, self.tray, Banner(self), self)
        examples = [
            new_action(self, Session.read(path).title, partial(self.sessions.open, path))
            for path in session.examples()
        ]
        self.welcome = WelcomeBar(examples)
        fill_menu(self.menuBar(), self._menu_table(examples))
        for index in range(9):
            turn = partial(self.pages.tabs.setCurrentIndex, index)
            self.addAction(new_action(self, "Page", turn, f"Ctrl+{index + 1}"))
        self.addActions([self.browser.stop, self.browser.resume])  # their menu fills as it opens
        top, bottom = Qt.ToolBarArea.TopToolBarArea, Qt.ToolBarArea.BottomToolBarArea
        for area, bar in (
            (top, self.welcome),
            (top, self.pages),
            (top, self.pages.grouping),
            (top, self.pages.finding),
            (Qt.ToolBarArea.LeftToolBarArea, self.pages.side),
            (bottom, self.transport),
            (bottom, self.notes),
        ):
            self.addToolBarBreak(area)
            self.addToolBar(area, bar)
        self.notes.show_note()
        self._restyle()
        self._connect()

        if not self.restoreGeometry(
            cast(QByteArray, preferences().value("geometry", QByteArray()))
        ):
            room = self.screen().availableSize() - _FRAME
            self.resize(_FIRST_SIZE.boundedTo(room))
            if self.size() != _FIRST_SIZE:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        returning = self.sessions.resume(showing=not paths)
        self.welcome.setVisible(not returning and not paths)
        for path in reversed(paths):
            self.open_path(path)
        if self.browser.current is None:
            self.open_path(studies.bundled_folders()[0])
        self.workspace.turns.finish()
        if self.pages.study is None:
            self.pages.enter(study := studies.all_studies()[0], study.pages)

    @property
    def panels(self) -> dict[str, ViewPanel]:
        """The panels of the page on show, by their views' names."""
        return self.pages.panels

    @property
    def docks(self) -> list[Dock]:
        return [self._runs_dock, *self.panels.values()]

    def open_path(self, name: str | Path) -> None:
        """Open a recipe or a session, or else a run, an experiment or a folder of them."""
        path = Path(name).expanduser()
        if path.is_file() and path.name.lower().endswith(recipe.SUFFIX):
            self.exporter.open_recipe(path)
            return
        if path.is_file() and path.name not in (MANIFEST, PLAN):
            self.sessions.open(path)
            return
        with dialogs.report_errors(self):
            self.browser.choose(self.catalogue.open(path.parent if path.is_file() else name))

    def choose_theme(self, theme: Theme) -> None:
        preferences().setValue("theme", theme.name)

        def apply() -> None:
            apply_theme(theme, self)
            self.workspace.theme = theme
            self._restyle()

        self.pages.supply.shelve_hidden()
        self.workspace.turns.do(apply)

    def createPopupMenu(self) -> QMenu:
        """Make the menu for a right click on a title bar. Qt's would list every study's panels."""
        menu = QMenu(self)
        menu.addActions([dock.toggleViewAction() for dock in self.docks])
        return menu

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():  # as it is when the window comes back from being minimised
            self.pages.restore_layout()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the source delete it
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        for url in event.mimeData().urls():
            path = Path(url.toLocalFile())
            with dialogs.report_errors(self):
                if path.name in (MANIFEST, PLAN) or runs_and_sweeps(path) or is_document(path):
                    self.open_path(path)
                else:
                    self.importer.start(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._keep_open_edits()
        self.sessions.autosave()  # so that a save that fails at the last moment still asks
        if self.sessions.unsaved and not self.sessions.autosaves and not self._leaving:
            event.ignore()
            self.sessions.after_saving(self._leave)
            return
        self.transport.pause()
        self.catalogue.timer.stop()
        preferences().setValue("geometry", self.saveGeometry())
        self.sessions.close()
        self.tray.close()
        self.file_jobs.close()
        remove_abandoned(user_runs())  # what cancelled imports left
        self.workspace.turns.close()
        self.workspace.analyst.close()
        stop_training(self.trainers, self)
        event.accept()

    def _keep_open_edits(self) -> None:
        """Keep a note or a figure whose dialog is open, as when a logout closes the window."""
        self.notes.keep_typed()
        for dialog in self.findChildren(ExportDialog):
            if dialog.isVisible() and dialog.is_edited:
                with suppress(ValueError):  # an invalid one would make the session unreadable
                    draft = recipe.Recipe.model_validate(dialog.draft.recipe.model_dump())
                    self.tray.add("unfinished", draft)
                dialog.accept()

    def _leave(self) -> None:
        self._leaving = True
        self.close()

    def _menu_table(self, examples: Sequence[QAction]) -> list[Menu]:
        browser = self.browser
        transport = self.transport
        notes = self.notes
        themes = self._theme_actions()
        show_help = partial(dialogs.show_message, self, icon=QMessageBox.Icon.NoIcon)
        papers = [
            Command(
                f"The {study.name} paper…",
                partial(self.exporter.reproduce_paper, study.name, []),
            )
            for study in studies.all_studies()
            if study.paper
        ]
        from_shown = Command("From the run on show…", self.exporter.reproduce_from_shown)
        span = [*transport.range_actions, transport.export_span, transport.clear_span]
        return [
            Menu(
                "&File",
                [
                    browser.new,
                    browser.open,
                    SEPARATOR,
                    Command("&Record a policy…", self.recorder.ask_to_record),
                    Command("Import a &file…", self.importer.ask_for_file),
                    Command("Import a fol&der…", self.importer.ask_for_folder),
                    SEPARATOR,
                    Command("Open &session…", self.sessions.ask_to_open, ("Ctrl+Shift+O",)),
                    Command("Sa&ve session…", self.sessions.ask_to_save, ("Ctrl+S",)),
                    SEPARATOR,
                    Command("&Quit", self.close, ("Ctrl+Q",)),
                ],
            ),
            Menu(
                "Fi&gures",
                [
                    Menu("&Export a panel", self._export_entries),
                    Command("&Open a figure's recipe…", self.exporter.ask_for_recipe),
                    Command("Figure &tray", self.tray.show, ("Ctrl+E",)),
                    SEPARATOR,
                    Command(
                        "&Report and methods for this run…",
                        partial(self.exporter.write_report, False),
                    ),
                    Command(
                        "Report and methods for its &sweep…",
                        partial(self.exporter.write_report, True),
                    ),
                    SEPARATOR,
                    Menu("Re&produce a paper", [*papers, SEPARATOR, from_shown]),
                ],
            ),
            Menu("&Run", browser.menu_entries),
            Menu(
                "&Playback",
                [
                    *transport.step_actions,
                    SEPARATOR,
                    Menu("&Timeline", transport.mark_actions),
                    Menu("&Range of steps", span),
                    SEPARATOR,
                    transport.earlier,
                    transport.later,
                    SEPARATOR,
                    transport.pin,
                    transport.pair.unpin,
                    transport.branch,
                    SEPARATOR,
                    notes.write,
                    notes.earlier,
                    notes.later,
                ],
            ),
            Menu(
                "&View",
                lambda: [
                    *(dock.toggleViewAction() for dock in self.docks),
                    Menu("&Add a panel", self.pages.addable),
                    Command("&Reset layout", self.pages.reset_layout),
                    SEPARATOR,
                    *themes,
                ],
            ),
            Menu(
                "&Help",
                [
                    Menu("&Guided tours", examples),
                    Command("Keys and mouse", partial(show_help, "Keys and mouse", KEYS), ("F1",)),
                    Command("About", partial(show_help, "About", ABOUT)),
                ],
            ),
        ]

    def _export_entries(self) -> list[MenuEntry]:
        """Return the Export menu's entries: the page's panels, and then all others by tab."""
        study, export = self.pages.study, self.exporter.export_view
        if study is None:
            return []
        shown = [panel.view for panel in self.panels.values()]
        return [
            *(Command(f"{view.title}…", partial(export, view)) for view in shown),
            SEPARATOR,
            *panel_menu([view for view in study.views if view not in shown], study.pages, export),
        ]

    def _theme_actions(self) -> list[QAction]:
        group = QActionGroup(self)
        for theme in (LIGHT, DARK):
            action = new_action(
                self, f"&{theme.name.capitalize()} theme", partial(self.choose_theme, theme)
            )
            action.setCheckable(True)
            action.setChecked(theme == self.workspace.theme)
            group.addAction(action)
        return group.actions()

    def _connect(self) -> None:
        self.browser.created.connect(self._open_new_run)
        self.browser.open_requested.connect(self._ask_to_open)
        self.browser.update_requested.connect(self.importer.start)
        self.browser.choice_requested.connect(self.importer.choose_again)
        self.browser.renamed.connect(self._follow_rename)
        self.browser.recoloured.connect(self.workspace.changed)
        self.browser.pointed.connect(self.workspace.point_at)
        self.workspace.pointed.connect(lambda: self.browser.mark(self.workspace.pointed_run))
        self.notes.changed.connect(self.transport.show_marks)
        self.transport.needs_user.connect(self._ask_about)
        self.transport.span_exporting.connect(self._export_span)
        self.importer.finished.connect(self._open_imported)
        self.pages.supply.created.connect(self._adopt)
        self.recorder.finished.connect(self._open_recorded)
        self.trainers.failed.connect(self._training_failed)
        self.workspace.changed.connect(self._show_title)
        for signal in (self.workspace.changed, self.workspace.stepped):
            signal.connect(self.notes.follow)
        self.notes.visited.connect(self.navigator.go_to)
        self.navigator.jumping.connect(self.transport.pause)
        for part in (self.tray, self.exporter, self.sessions):
            part.reported.connect(self.notice.announce)
        self.welcome.actionTriggered.connect(self.welcome.hide)

    def _adopt(self, panel: ViewPanel) -> None:
        panel.restyle(self.workspace.theme)
        panel.reported.connect(self.notice.announce)
        panel.placeholder.needs_user.connect(self._ask_about)
        panel.exporting.connect(self.exporter.export_view)
        if isinstance(panel, PlotPanel):
            panel.scrubbed.connect(self.transport.pause)
            panel.controls.launched.connect(self._offer_experiment)
        elif isinstance(panel, CardsPanel):
            panel.opening.connect(self.navigator.show_example)
            panel.reporting.connect(self.exporter.write_report)

    def _follow_rename(self, old: Path, new: Path) -> None:
        was_collection = bool(self.navigator.shown and self.navigator.shown.is_collection)
        self.sessions.follow_rename(old, new)
        if was_collection or self.browser.current == old:
            self.open_path(new)

    def _export_span(self) -> None:
        """Export the selected span of the largest panel that follows the step."""
        moving = [
            panel
            for panel in self.panels.values()
            if isinstance(panel, PlotPanel)
            and panel.isVisible()
            and panel.has_content
            and panel.canvas.plot
            and panel.canvas.plot.steps
        ]
        if moving:
            self.exporter.export_view(
                max(moving, key=lambda panel: panel.width() * panel.height()).view
            )
        else:
            dialogs.show_error(self, WorkbenchError("No panel on this page follows the step."))

    def _ask_about(self, need: NeedsUser) -> None:
        self.recorder.ask_about(need, self.workspace.checkpoint, self.workspace.refresh)

    def _training_failed(self, error: Exception, folder: Path) -> None:
        if isinstance(error, Untrusted):
            self.recorder.ask_about(error, None, partial(self.trainers.resume, folder))
        else:
            dialogs.show_error(self, error)

    def _offer_experiment(self, arms: Mapping[str, Mapping[str, object]]) -> None:
        if run := self.workspace.run:
            base = studies.Preset(run.manifest.preset, "", run.study, run.config)
            self.browser.ask_for_new_run().start_from(base, arms, ENOUGH_SEEDS, run.manifest.seed)

    def _restyle(self) -> None:
        self.browser.restyle(self.workspace.theme)
        self._runs_dock.restyle(self.workspace.theme)
        self.notes.restyle(self.workspace.theme)
        self.workspace.restyled.emit()

    def _open_new_run(self, folder: Path) -> None:
        self.open_path(folder)
        if self.navigator.shown and not self.navigator.shown.is_collection:
            self.pages.turn_to(lambda page: page.follows_training)

    def _open_recorded(self, folder: Path) -> None:
        self.open_path(folder)
        self.pages.turn_to(lambda page: True)

    def _open_imported(self, imported: Imported) -> None:
        self.open_path(imported.folder)
        self.pages.turn_to(lambda page: self.workspace.steps > 0)  # the first, if it has episodes
        self.notice.announce(imported.report[0])

    def _show_title(self) -> None:
        # Qt reads a lone [*] as its own placeholder.
        name = readable(self.navigator.run_name()).replace("[*]", "[*][*]")
        run, selection = self.workspace.run, self.workspace.selection
        if run and selection.seed is not None:
            name += f", {run.wording.seed_name} {selection.seed}"
        elif self.workspace.steps:
            name += f", episode {selection.episode}"
        self.setWindowTitle(f"{name} – workbench" if name else "workbench")

    def _ask_to_open(self) -> None:
        start = user_runs() if user_runs().is_dir() else Path.cwd()
        dialog = QFileDialog(self, "Open a run, or a folder of runs", str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.open_path)
        dialog.open()
