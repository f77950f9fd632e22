"""The main window, which puts the parts together."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow

from workbench import studies
from workbench.gui import dialogs
from workbench.gui.catalogue import Catalogue, Entry
from workbench.gui.menus import build_menus
from workbench.gui.notice import Notice
from workbench.gui.pages import Pages
from workbench.gui.panels import Dock, Panel, PlotPanel
from workbench.gui.preferences import preferences
from workbench.gui.run_browser import RunBrowser
from workbench.gui.theme import Theme, apply_theme, theme_named
from workbench.gui.trainers import Trainers
from workbench.gui.transport import TransportBar
from workbench.gui.workspace import Workspace
from workbench.paths import user_runs
from workbench.store.manifest import MANIFEST

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QSize(0, 30)


class MainWindow(QMainWindow):
    def __init__(self, runs: Sequence[str] = ()) -> None:
        super().__init__(dockNestingEnabled=True, animated=False)
        self.setAcceptDrops(True)
        saved = preferences()
        self._shown: Entry | None = None
        self._overlaid: list[Entry] = []
        self.workspace = Workspace(theme_named(saved.value("theme")), self)
        apply_theme(self.workspace.theme)
        self.catalogue = Catalogue(
            [Path(each) for each in json.loads(str(saved.value("opened", "[]")))], self
        )
        self.trainers = Trainers(self)
        self.notice = Notice(self)
        self.browser = RunBrowser(self.catalogue, self.trainers)
        self.transport = TransportBar(self.workspace)
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.transport)
        self._runs_dock = Dock("runs", "Runs", self.browser)
        self.pages = Pages(self, self._runs_dock, self.workspace)
        self.addToolBar(Qt.ToolBarArea.TopToolBarArea, self.pages)
        build_menus(self)
        self._restyle()

        self.browser.chosen.connect(self._follow_run)
        self.browser.ticked.connect(self._follow_run)
        self.browser.created.connect(self._open_new_run)
        self.pages.created.connect(self._adopt)
        self.browser.open_requested.connect(self._ask_to_open)
        self.catalogue.changed.connect(self._follow_run)
        self.trainers.failed.connect(self._report_failure)
        self.workspace.changed.connect(self._show_title)

        if not self.restoreGeometry(cast(QByteArray, saved.value("geometry", QByteArray()))):
            room = self.screen().availableSize() - _FRAME
            self.resize(_FIRST_SIZE.boundedTo(room))
            if self.size() != _FIRST_SIZE:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        for name in reversed(runs or [str(path) for path in studies.bundled_runs()[:1]]):
            self.open_run(name)
        if self.pages.study is None:
            self.pages.enter(next(iter(studies.STUDIES.values())))

    @property
    def panels(self) -> dict[str, Panel]:
        """Those of the page on show, by their views' names."""
        return self.pages.panels

    @property
    def docks(self) -> list[Dock]:
        return [self._runs_dock, *self.panels.values()]

    def open_run(self, name: str | Path) -> None:
        with dialogs.reporting(self):
            self.browser.choose(self.catalogue.open(name))

    def choose_theme(self, theme: Theme) -> None:
        preferences().setValue("theme", theme.name)
        apply_theme(theme)
        self.workspace.theme = theme
        self._restyle()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the source delete it
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        for url in event.mimeData().urls():
            path = Path(url.toLocalFile())
            self.open_run(path.parent if path.name == MANIFEST else path)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.transport.pause()
        self.catalogue.timer.stop()
        saved = preferences()
        saved.setValue("geometry", self.saveGeometry())
        self.pages.remember_layout()
        saved.setValue("opened", json.dumps([str(folder) for folder in self.catalogue.opened]))
        self.workspace.analyst.close()
        self.trainers.stop_all_and_wait()
        event.accept()

    def _adopt(self, panel: Panel) -> None:
        panel.restyle(self.workspace.theme)
        panel.reported.connect(self.notice.announce)
        if isinstance(panel, PlotPanel):
            panel.scrubbed.connect(self.transport.pause)

    def _restyle(self) -> None:
        self.browser.restyle(self.workspace.theme)
        self._runs_dock.restyle(self.workspace.theme)
        self.workspace.restyled.emit()

    def _open_new_run(self, folder: Path) -> None:
        self.open_run(folder)
        self.pages.follow_training()

    def _follow_run(self) -> None:
        """Keep the workspace on the browser's runs, as they are on disk now."""
        path, entries = self.browser.current, self.catalogue.entries
        before, entry = self._shown, entries.get(path) if path else None
        overlaid = [each for each in entries.values() if each.path in self.browser.overlaid]
        if (entry, overlaid) == (before, self._overlaid):
            return
        self._shown, self._overlaid = entry, overlaid
        self.workspace.overlaid = [each.run for each in overlaid if each.run]
        if entry is None:
            self.workspace.show_run(None, "Choose a run from the list.")
        elif entry.run is None:
            self.workspace.show_run(None, entry.problem)
        elif before and (before.path, before.identity) == (entry.path, entry.identity):
            self.workspace.refresh()
        else:
            self._show_run(entry.run)

    def _show_run(self, run: studies.Run) -> None:
        if run.study is not self.pages.study:
            self.pages.leave()
        self.workspace.show_run(run)
        if self.pages.study is None:
            self.pages.enter(run.study)
        with dialogs.reporting(self):
            run.verify_latest()

    def _show_title(self) -> None:
        run, episode = self.workspace.run, self.workspace.selection.episode
        # Qt reads a lone [*] as its own placeholder.
        name = run.name.replace("[*]", "[*][*]") if run else ""
        self.setWindowTitle(f"{name}, episode {episode} – workbench" if run else "workbench")

    def _ask_to_open(self) -> None:
        start = user_runs() if user_runs().is_dir() else Path.cwd()
        dialog = QFileDialog(self, "Open a run, or a folder of runs", str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.open_run)
        dialog.open()

    def _report_failure(self, error: Exception) -> None:
        dialogs.show_error(self, error)
