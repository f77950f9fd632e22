"""The list of runs, with the selected one's progress and the buttons that train."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QItemSelectionModel, QPoint, QSignalBlocker, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QMenu,
    QProgressBar,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from workbench.core.files import readable
from workbench.core.progress import duration
from workbench.gui import dialogs
from workbench.gui.runs.catalogue import OPENED, Catalogue, Entry
from workbench.gui.runs.new_run import NewRunDialog
from workbench.gui.runs.trainers import Trainers, TrainingThread
from workbench.gui.theme import Theme
from workbench.gui.widgets import as_plain_list, new_action, plain_tip, tight_column, tool_button
from workbench.studies.importing import source_path

_TICK_HELP = "Tick it to set it beside the run on show, in the learning curve and under Compare."


class RunBrowser(QWidget):
    chosen = Signal(Path)
    ticked = Signal()
    open_requested = Signal()
    created = Signal(Path)
    update_requested = Signal(Path)  # from this source of an imported log
    choice_requested = Signal(Path)

    def __init__(self, catalogue: Catalogue, trainers: Trainers) -> None:
        super().__init__()
        self._catalogue = catalogue
        self._trainers = trainers
        self._items: dict[Path, QTreeWidgetItem] = {}
        self.current: Path | None = None
        self.overlaid: set[Path] = set()

        self.new = new_action(self, "&New run…", self.ask_for_new_run, "Ctrl+N")
        self.open = new_action(self, "&Open…", self.open_requested.emit, "Ctrl+O")
        self.stop = new_action(self, "&Stop", self._stop, "Ctrl+.")
        self.resume = new_action(self, "&Resume", self._resume, "Ctrl+R")
        buttons = QHBoxLayout()
        buttons.setContentsMargins(2, 2, 2, 2)
        for action in (self.new, self.open, self.stop, self.resume):
            buttons.addWidget(tool_button(action, with_text=True))
        buttons.insertStretch(2)

        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(12)
        as_plain_list(self.tree)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self.tree.currentItemChanged.connect(self._item_chosen)
        self.tree.pressed.connect(self._highlight_current)
        self.tree.itemChanged.connect(self._item_changed)
        self.setFocusProxy(self.tree)
        self.bar = QProgressBar()
        tight_column(self, self.tree, self.bar).addLayout(buttons)

        catalogue.changed.connect(self._update)
        trainers.changed.connect(catalogue.poll)
        trainers.changed.connect(self._update)
        self._update()

    def choose(self, path: Path) -> None:
        self.tree.setCurrentItem(self._items[path])
        self.tree.scrollToItem(self._items[path])  # which also opens its experiment

    def tick(self, paths: Iterable[Path]) -> None:
        wanted = {entry.path for entry in map(self._catalogue.entry_for, paths) if entry}
        for path, item in self._items.items():
            item.setCheckState(
                0, Qt.CheckState.Checked if path in wanted else Qt.CheckState.Unchecked
            )

    def ask_for_new_run(self) -> NewRunDialog:
        dialog = NewRunDialog(self._trainers, self)
        dialog.started.connect(self.created)
        dialog.open()
        return dialog

    def restyle(self, theme: Theme) -> None:
        for action, icon in (
            (self.new, "new"),
            (self.open, "open"),
            (self.stop, "stop"),
            (self.resume, "play"),
        ):
            action.setIcon(theme.icon(icon))

    def _item_chosen(self, item: QTreeWidgetItem | None) -> None:
        for path, listed in self._items.items():
            if listed is item:
                self.current = path
                self._update_controls()
                self.chosen.emit(path)

    def _highlight_current(self) -> None:
        """A click that turns the page also moves the rows, and Qt then highlights another."""
        item = self.tree.currentItem()
        if item is not None and not item.isSelected():
            self.tree.setCurrentItem(
                item,
                0,
                QItemSelectionModel.SelectionFlag.ClearAndSelect
                | QItemSelectionModel.SelectionFlag.Rows,
            )

    def _item_changed(self) -> None:
        ticked = {
            path
            for path, item in self._items.items()
            if item.checkState(0) == Qt.CheckState.Checked
        }
        if ticked != self.overlaid:
            self.overlaid = ticked
            self.ticked.emit()

    def _update(self) -> None:
        entries = self._catalogue.entries
        if list(entries) != list(self._items):
            self._rebuild(list(entries.values()))
        for path, entry in entries.items():
            item = self._items[path]
            thread = self._thread_of(path)
            status = "queued" if thread and thread.queued else entry.status
            unfinished = entry.progress is not None and entry.status != "finished"
            item.setText(
                1,
                f"{status} {entry.progress.percent}%" if unfinished and entry.progress else status,
            )
            for column in (0, 1):
                item.setToolTip(
                    column, plain_tip(readable(f"{path}\n{entry.problem or _TICK_HELP}"))
                )
        self._update_controls()

    def _rebuild(self, entries: list[Entry]) -> None:
        expanded = {path for path, item in self._items.items() if item.isExpanded()}
        with QSignalBlocker(self.tree):
            self.tree.clear()
            self._items = {}
            groups: dict[str, QTreeWidgetItem] = {}
            bold = self.tree.font()
            bold.setBold(True)
            names = [entry.path.name for entry in entries]
            for entry in entries:
                if entry.group not in groups:
                    groups[entry.group] = QTreeWidgetItem(self.tree, [entry.group])
                    groups[entry.group].setFlags(Qt.ItemFlag.ItemIsEnabled)
                    groups[entry.group].setFont(0, bold)
                ambiguous = entry.group == OPENED and names.count(entry.path.name) > 1
                name = (
                    f"{entry.path.parent.name}/{entry.path.name}" if ambiguous else entry.path.name
                )
                parent = groups[entry.group]
                if entry.collection and not entry.is_collection:
                    parent = self._items[entry.collection]
                    name = entry.path.relative_to(entry.collection).as_posix()
                self._items[entry.path] = QTreeWidgetItem(parent, [readable(name)])
                tick = (
                    Qt.CheckState.Checked
                    if entry.path in self.overlaid
                    else Qt.CheckState.Unchecked
                )
                self._items[entry.path].setCheckState(0, tick)
            for item in (
                *groups.values(),
                *(listed for path, listed in self._items.items() if path in expanded),
            ):
                item.setExpanded(True)
            if self.current in self._items:
                self.choose(self.current)

    @property
    def _entry(self) -> Entry | None:
        return self._catalogue.entries.get(self.current) if self.current else None

    def _thread_of(self, path: Path) -> TrainingThread | None:
        return self._trainers.threads.get(path.resolve()) if self._trainers.threads else None

    def _update_controls(self) -> None:
        entry = self._entry
        thread = self._thread_of(entry.trained_as) if entry else None
        self.stop.setEnabled(thread is not None and not thread.stop.is_set())
        self.resume.setEnabled(entry is not None and entry.resumable and thread is None)
        if entry is None or entry.progress is None:
            self.bar.setValue(0)
            self.bar.setFormat("")
            return
        progress = entry.progress
        if thread and thread.stop.is_set():
            detail = "saving"
        elif entry.status == "training":
            detail = progress.time_left if thread else f"{progress.time_left}, elsewhere"
        elif entry.status == "finished":
            detail = duration(progress.seconds) if progress.seconds else ""
        else:
            detail = entry.status
        self.bar.setValue(progress.percent)
        self.bar.setFormat(", ".join(filter(None, (progress.count, detail))))

    def _stop(self) -> None:
        if entry := self._entry:
            self._trainers.stop(entry.trained_as.resolve())

    def _resume(self) -> None:
        if entry := self._entry:
            with dialogs.reporting(self):
                self._trainers.resume(entry.trained_as)

    def _show_menu(self, position: QPoint) -> None:
        path = self.current
        if path not in self._items or self._items[path] is not self.tree.itemAt(position):
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.stop, self.resume])
        menu.addAction("Show folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)))
        entry = self._catalogue.entries[path]
        if entry.run and (source := source_path(entry.run)):
            menu.addAction("Update from its source", lambda: self.update_requested.emit(source))
            menu.addAction(
                "Choose the reward and seeds…", lambda: self.choice_requested.emit(source)
            )
        if entry.group == OPENED and entry.collection in (None, path) and not self._thread_of(path):
            menu.addAction("Remove from list", lambda: self._catalogue.forget(path))
        menu.popup(self.tree.viewport().mapToGlobal(position))
