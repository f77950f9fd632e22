"""The main window, which puts the parts together."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import cast

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow

from workbench import studies
from workbench.compare.arms import ENOUGH_SEEDS
from workbench.compare.views import COMPARE_PAGE
from workbench.core.documents import is_document
from workbench.core.files import readable
from workbench.core.paths import user_runs
from workbench.export.session import Moment
from workbench.gui import dialogs
from workbench.gui.errands import Errands
from workbench.gui.figures.exporting import export_view
from workbench.gui.figures.tray import Tray
from workbench.gui.menus import build_menus
from workbench.gui.notes import NoteBar
from workbench.gui.notice import Notice
from workbench.gui.panels.docks import Dock, Panel, PlotPanel
from workbench.gui.panels.pages import Pages
from workbench.gui.preferences import preferences
from workbench.gui.runs.browser import RunBrowser
from workbench.gui.runs.catalogue import Catalogue, Entry
from workbench.gui.runs.importing import Importer
from workbench.gui.runs.trainers import Trainers
from workbench.gui.sessions import Sessions
from workbench.gui.theme import Theme, apply_theme, theme_named
from workbench.gui.transport import TransportBar
from workbench.gui.welcome import WelcomeBar
from workbench.gui.workspace import Workspace
from workbench.plots.view import View
from workbench.store import runs_and_sweeps
from workbench.store.experiment import PLAN
from workbench.store.manifest import MANIFEST
from workbench.store.staging import remove_abandoned
from workbench.studies.importing import Imported
from workbench.studies.references import Reference

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QSize(0, 30)
_PRELOAD_MS = 500  # after the first paint


def _preload_statistics() -> None:
    """scipy.stats takes most of a second to import, for which Compare would freeze the window."""
    Thread(target=import_module, args=("scipy.stats",)).start()


class MainWindow(QMainWindow):
    def __init__(self, paths: Sequence[str] = ()) -> None:
        super().__init__(dockNestingEnabled=True, animated=False)
        self.setAcceptDrops(True)
        self._shown: Entry | None = None
        self._related: list[Entry] = []
        self._leaving = False
        self.workspace = Workspace(theme_named(preferences().value("theme")), self)
        apply_theme(self.workspace.theme)
        self.catalogue, self.trainers, self.errands = Catalogue(self), Trainers(self), Errands(self)
        self.notice, self.tray = Notice(self), Tray(self.errands, self)
        self.browser = RunBrowser(self.catalogue, self.trainers)
        self.importer = Importer(self.catalogue, self.errands, self.workspace, self)
        self._runs_dock = Dock("runs", "Runs", self.browser)
        self.pages = Pages(self, self._runs_dock, self.workspace)
        self.notes = NoteBar(
            partial(self.moment, pinned=True),
            lambda: max(self.workspace.checkpoints, default=None),
        )
        self.transport = TransportBar(self.workspace)
        self.sessions = Sessions(self)
        self.welcome = WelcomeBar(build_menus(self))
        top, bottom = Qt.ToolBarArea.TopToolBarArea, Qt.ToolBarArea.BottomToolBarArea
        for area, bar in (
            (top, self.welcome),
            (top, self.pages),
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
            self.open_path(studies.bundled()[0])
        if self.pages.study is None:
            self.pages.enter(studies.study_named("capture"))

    @property
    def panels(self) -> dict[str, Panel]:
        """Those of the page on show, by their views' names."""
        return self.pages.panels

    @property
    def docks(self) -> list[Dock]:
        return [self._runs_dock, *self.panels.values()]

    def open_path(self, name: str | Path) -> None:
        """A session's file; or a run, an experiment or a folder of them."""
        path = Path(name).expanduser()
        if path.is_file() and path.name not in (MANIFEST, PLAN):
            self.sessions.open(path)
            return
        with dialogs.reporting(self):
            self.browser.choose(self.catalogue.open(path.parent if path.is_file() else name))

    def moment(self, pinned: bool = False) -> Moment | None:
        """What is on show. Unless `pinned`, it follows the latest checkpoint as the window does."""
        workspace = self.workspace
        if workspace.run is None or self._shown is None:
            return None
        run = Reference(path=workspace.run.path, identity=self._shown.identity)
        selection = workspace.pinned if pinned else workspace.selection
        return Moment(run=run, page=self.pages.title, selection=selection, step=workspace.step)

    def go_to(self, moment: Moment) -> None:
        self.transport.pause()
        with dialogs.reporting(self):
            run = moment.run.find()
            self.browser.choose(self.catalogue.open(run.path))
            if moment.selection.checkpoint is not None:
                run.resolve(moment.selection.checkpoint)  # never show another network in its place
            self.pages.turn_to(lambda page: page.title.lower() == moment.page.strip().lower())
            self.workspace.restore(moment.selection, moment.step)

    def choose_theme(self, theme: Theme) -> None:
        preferences().setValue("theme", theme.name)
        apply_theme(theme)
        self.workspace.theme = theme
        self._restyle()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():  # as it is when the window comes back from being minimised
            self.pages.restore_layout()
            QTimer.singleShot(_PRELOAD_MS, self, _preload_statistics)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the source delete it
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        for url in event.mimeData().urls():
            path = Path(url.toLocalFile())
            with dialogs.reporting(self):
                if path.name in (MANIFEST, PLAN) or runs_and_sweeps(path) or is_document(path):
                    self.open_path(path)
                else:
                    self.importer.start(path)

    def closeEvent(self, event: QCloseEvent) -> None:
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
        self.errands.cancel()
        remove_abandoned(user_runs())  # what cancelled imports left
        self.workspace.analyst.close()
        self.trainers.stop_all_and_wait()
        event.accept()

    def _leave(self) -> None:
        self._leaving = True
        self.close()

    def _connect(self) -> None:
        for signal in (self.browser.chosen, self.browser.ticked, self.catalogue.changed):
            signal.connect(self._follow_run)
        self.browser.created.connect(self._open_new_run)
        self.browser.open_requested.connect(self._ask_to_open)
        self.browser.update_requested.connect(self.importer.start)
        self.browser.choice_requested.connect(self.importer.choose_again)
        self.importer.finished.connect(self._open_imported)
        self.pages.created.connect(self._adopt)
        self.trainers.failed.connect(self._report_failure)
        self.workspace.changed.connect(self._show_title)
        for signal in (self.workspace.changed, self.workspace.stepped):
            signal.connect(self.notes.follow)
        self.notes.visited.connect(self.go_to)
        self.tray.reported.connect(self.notice.announce)
        self.welcome.actionTriggered.connect(self.welcome.hide)

    def _adopt(self, panel: Panel) -> None:
        panel.restyle(self.workspace.theme)
        panel.reported.connect(self.notice.announce)
        panel.exporting.connect(self._export)
        if isinstance(panel, PlotPanel):
            panel.scrubbed.connect(self.transport.pause)
            panel.controls.launched.connect(self._offer_experiment)

    def _export(self, view: View, straight_to_tray: bool) -> None:
        export_view(self, view, straight_to_tray)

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
        if self._shown and not self._shown.is_collection:
            self.pages.turn_to(lambda page: page.follows_training)

    def _open_imported(self, imported: Imported) -> None:
        self.open_path(imported.folder)
        if self.workspace.steps:
            self.pages.tabs.setCurrentIndex(0)
        self.notice.announce(imported.report[0])

    def _follow_run(self) -> None:
        """Keep the workspace on the browser's runs, as they are on disk now."""
        path, entries = self.browser.current, self.catalogue.entries
        before, entry = self._shown, entries.get(path) if path else None
        ticked = [each for each in entries.values() if each.path in self.browser.overlaid]
        related = [
            *ticked,
            *(each for each in entries.values() if entry and each.path == entry.collection),
        ]
        if (entry, related) == (before, self._related):
            return
        self._shown, self._related, workspace = entry, related, self.workspace
        workspace.kin = self.catalogue.members(entry) if entry else []
        workspace.ticked = [
            run
            for each in ticked
            for run in (self.catalogue.members(each) if each.is_collection else each.runs)
        ]
        if entry is None:
            gone = f"{path} has been moved or deleted. " * bool(path and not path.exists())
            workspace.show_run(None, f"{gone}Choose a run from the list.")
        elif entry.run is None:
            workspace.show_run(None, entry.problem)
        elif before and before.shows == entry.shows:
            workspace.run = entry.run
            workspace.refresh()
        else:
            self._show_run(entry.run, entry.is_collection, before)

    def _show_run(self, run: studies.Run, is_collection: bool, before: Entry | None) -> None:
        if run.study is not self.pages.study:
            self.pages.leave()
        self.workspace.show_run(run)
        if self.pages.study is None:
            self.pages.enter(run.study)
        if is_collection:
            self.pages.turn_to(lambda page: page.compares)
        elif before and before.is_collection and self.pages.title == COMPARE_PAGE.title:
            self.pages.tabs.setCurrentIndex(0)
        with dialogs.reporting(self):
            run.verify_latest()

    def _shown_name(self) -> str:
        """With its arm and its experiment, if it has them."""
        run, collection = self.workspace.run, self._shown and self._shown.collection
        if run and isinstance(collection, Path) and run.path.is_relative_to(collection):
            return run.path.relative_to(collection.parent).as_posix()
        return run.name if run else ""

    def _show_title(self) -> None:
        run, episode = self.workspace.run, self.workspace.selection.episode
        # Qt reads a lone [*] as its own placeholder.
        name = readable(self._shown_name()).replace("[*]", "[*][*]")
        self.setWindowTitle(
            f"{name}{f', episode {episode}' * bool(self.workspace.steps)} – workbench"
            if run
            else "workbench"
        )

    def _ask_to_open(self) -> None:
        start = user_runs() if user_runs().is_dir() else Path.cwd()
        dialog = QFileDialog(self, "Open a run, or a folder of runs", str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.open_path)
        dialog.open()

    def _report_failure(self, error: Exception) -> None:
        dialogs.show_error(self, error)
