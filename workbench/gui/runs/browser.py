"""The list of runs, with the selected one's progress and the buttons that train."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QProgressBar,
    QTreeWidgetItem,
    QWidget,
)

from workbench.core.files import readable
from workbench.core.progress import duration
from workbench.gui import dialogs
from workbench.gui.desktop import open_on_desktop
from workbench.gui.menus import SEPARATOR, Command, Menu, MenuEntry, fill_menu
from workbench.gui.runs.catalogue import BUNDLED, OPENED, Catalogue, Entry
from workbench.gui.runs.colours import RunColours, colour_name
from workbench.gui.runs.managing import SettingsDialog, ask_to_rename, ask_to_trash, may_move
from workbench.gui.runs.new_run import NewRunDialog
from workbench.gui.runs.run_tree import RunTree, chip
from workbench.gui.runs.ticks import RunTicks
from workbench.gui.runs.trainers import Trainers, TrainingThread
from workbench.gui.theme import LIGHT, Theme
from workbench.gui.widgets import (
    ElidedLabel,
    new_action,
    plain_tip,
    tight_column,
    tool_button,
)
from workbench.plots.colours import SERIES_COLOURS, Colour
from workbench.store.experiment import seed_in_name
from workbench.studies import Preset, Run
from workbench.studies.importing import source_path


def _length(entry: Entry) -> str:
    progress = entry.progress
    if progress is None:
        return ""
    return (
        f"{progress.count}, {duration(progress.seconds)}\n"
        if progress.seconds
        else f"{progress.count}\n"
    )


def _arms_by_collection(runs: Iterable[Entry]) -> dict[Path, dict[Path, list[str]]]:
    """The identities of the seeds in each arm's folder."""
    found: dict[Path, dict[Path, list[str]]] = {}
    for entry in runs:
        if entry.collection and seed_in_name(entry.path) is not None:
            arms = found.setdefault(entry.collection, {})
            arms.setdefault(entry.path.parent, []).append(entry.identity)
    return found


def _row(first: QWidget, *others: QWidget) -> QWidget:
    holder = QWidget()
    row = QHBoxLayout(holder)
    row.setContentsMargins(6, 1, 2, 1)
    row.setSpacing(2)
    row.addWidget(first, stretch=1)
    for widget in others:
        row.addWidget(widget)
    return holder


class RunBrowser(QWidget):
    chosen = Signal(Path)
    ticked = Signal()
    open_requested = Signal()
    created = Signal(Path)
    update_requested = Signal(Path)  # from this source of an imported log
    choice_requested = Signal(Path)
    renamed = Signal(Path, Path)
    recoloured = Signal()
    pointed = Signal(object, str)  # at no neuron, and at the run in this folder or ""

    def __init__(self, catalogue: Catalogue, trainers: Trainers, colours: RunColours) -> None:
        super().__init__(autoFillBackground=True)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self._colours = colours
        self._theme = LIGHT
        self._marked: QTreeWidgetItem | None = None
        self._catalogue = catalogue
        self._trainers = trainers
        self._items: dict[Path, QTreeWidgetItem] = {}
        self._groups: dict[str, QTreeWidgetItem] = {}
        self.current: Path | None = None
        self.ticks = RunTicks()

        self.new = new_action(self, "&New run…", self.ask_for_new_run, "Ctrl+N")
        self.open = new_action(self, "&Open run…", self.open_requested.emit, "Ctrl+O")
        self.stop = new_action(self, "&Stop training", self._stop, "Ctrl+.")
        self.resume = new_action(self, "&Resume training", self._resume, "Ctrl+R")
        for action in (self.open, self.stop, self.resume):  # on their buttons
            action.setIconText(action.iconText().split()[0])
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the runs")
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.tree = RunTree()
        self.search.textChanged.connect(self.tree.search)
        self.search.returnPressed.connect(self.tree.setFocus)
        self.tree.hovered.connect(self._hover)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self.tree.currentItemChanged.connect(self._item_chosen)
        self.tree.itemClicked.connect(self._fold_heading)
        self.tree.itemChanged.connect(self._item_changed)
        self.setFocusProxy(self.tree)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(3)
        self.detail = ElidedLabel()
        self.detail.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self._training_buttons = [
            tool_button(self.stop, with_text=True),
            tool_button(self.resume, with_text=True),
        ]
        starting = [tool_button(self.new, with_text=True), tool_button(self.open, with_text=True)]
        self._footer = _row(self.detail, *self._training_buttons)
        tight_column(self, _row(self.search, *starting), self.tree, self.bar, self._footer)

        catalogue.changed.connect(self._update)
        trainers.changed.connect(catalogue.poll)
        trainers.changed.connect(self._update)
        self._update()

    @property
    def overlaid(self) -> set[Path]:
        """The rows that the user has ticked."""
        return self.ticks.overlaid

    def choose(self, path: Path) -> None:
        """Select a row. Turning from a bundled run to one of the user's folds the bundled ones."""
        if self._entry and self._entry.group == BUNDLED != self._catalogue.entries[path].group:
            self._groups[BUNDLED].setExpanded(False)
        self.tree.setCurrentItem(self._items[path])
        self.tree.search(self.search.text())  # which also scrolls to it, and opens its experiment

    def use_colours(self, chosen: Mapping[str, Colour]) -> None:
        self._colours.chosen |= chosen
        self._show_colours()
        self.recoloured.emit()

    def mark(self, folder: str) -> None:
        """Set in bold the run that the mouse is over, here or in a plot."""
        item = self._items.get(Path(folder)) if folder else None
        with QSignalBlocker(self.tree):
            for row, is_bold in ((self._marked, False), (item, True)):
                if row:
                    font = self.tree.font()
                    font.setBold(is_bold)
                    row.setFont(0, font)
        self._marked = item

    def tick(self, paths: Iterable[Path], left_out: Iterable[Path] = ()) -> None:
        """Tick only these rows, and leave out only those seeds."""
        self.ticks.overlaid, self.ticks.left_out = (
            {entry.path for entry in map(self._catalogue.entry_for, named) if entry}
            for named in (paths, left_out)
        )
        self._update()
        self.ticked.emit()

    def show_compared(self, collection: Path | None) -> None:
        """Tick the seeds of the sweep or folder that the page on show compares, if any."""
        if collection != self.ticks.compared:
            self.ticks.compared = collection
            self._update()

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
        self._theme = theme
        self._show_colours()

    def _show_colours(self) -> None:
        entries = self._catalogue.entries
        listed = {path: entries[path] for path in self._items if path in entries}
        runs = [entry for entry in listed.values() if entry.run and not entry.is_collection]
        for arms in _arms_by_collection(runs).values():
            self._colours.add_sweep(arms.values())
        for entry in runs:  # so that they are dealt in the list's order
            self._colours.of(entry.identity)
        picked = [entry.identity for entry in runs if entry.path in self.overlaid]
        picked += [  # the seeds of a sweep that is ticked as a whole keep their arms' colours
            self._colours.arms.get(entry.identity, entry.identity)
            for entry in runs
            if entry.collection in self.overlaid and entry.path not in self.overlaid
        ]
        shown = [
            entry.identity
            for entry in runs
            if entry.path == self.current and entry.collection not in self.overlaid
        ]
        self._colours.show_together([*picked, *shown])
        chips = {colour: chip(self._theme.colour(colour)) for colour in self._theme.marks}
        with QSignalBlocker(self.tree):
            for entry in runs:
                self._items[entry.path].setIcon(0, chips[self._colours.of(entry.identity)])

    def _hover(self, item: QTreeWidgetItem | None) -> None:
        folder = next((str(path) for path, listed in self._items.items() if listed is item), "")
        self.pointed.emit(None, folder)

    def _fold_heading(self, item: QTreeWidgetItem) -> None:
        if item.parent() is None:
            item.setExpanded(not item.isExpanded())

    def _item_chosen(self, item: QTreeWidgetItem | None) -> None:
        for path, listed in self._items.items():
            if listed is item:
                self.current = path
                self._update_controls()
                if self.overlaid:
                    self._show_colours()
                self.chosen.emit(path)

    def _item_changed(self, item: QTreeWidgetItem) -> None:
        is_ticked = item.checkState(0) == Qt.CheckState.Checked
        for path, entry in self._catalogue.entries.items():
            if self._items.get(path) is item and is_ticked != self.ticks.is_ticked(entry):
                self.ticks.toggle(entry)
                self._update()
                self.ticked.emit()

    def _update(self) -> None:
        entries = self._catalogue.entries
        if list(entries) != list(self._items):
            self._rebuild(list(entries.values()))
        with QSignalBlocker(self.tree):
            self._fill_rows()
        self._show_colours()
        self._update_controls()

    def _fill_rows(self) -> None:
        for path, entry in self._catalogue.entries.items():
            item = self._items[path]
            thread = self._thread_of(path)
            status = "queued" if thread and thread.queued else entry.status
            unfinished = entry.progress is not None and entry.status != "finished"
            if unfinished and entry.progress:
                status = f"{status} {entry.progress.percent}%"
            item.setText(1, "left out" if path in self.ticks.left_out else status)
            is_ticked = self.ticks.is_ticked(entry)
            item.setCheckState(0, Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
            tip = f"{path}\n{_length(entry)}{entry.problem or self.ticks.help_for(entry)}"
            for column in (0, 1):
                item.setToolTip(column, plain_tip(readable(tip)))

    def _rebuild(self, entries: list[Entry]) -> None:
        expanded = {path for path, item in self._items.items() if item.isExpanded()}
        was_unfolded = len(self._groups) > 1 and self._groups[BUNDLED].isExpanded()
        with QSignalBlocker(self.tree):
            self.tree.clear()
            self._items = {}
            self._marked = None
            bold = self.tree.font()
            bold.setBold(True)
            names = [entry.path.name for entry in entries]
            listed_groups = dict.fromkeys(entry.group for entry in entries)
            self._groups = groups = {
                name: QTreeWidgetItem(self.tree, [name])
                for name in sorted(listed_groups, key=lambda name: name == BUNDLED)
            }
            for heading in groups.values():
                heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
                heading.setFont(0, bold)
            for entry in entries:
                ambiguous = entry.group == OPENED and names.count(entry.path.name) > 1
                name = (
                    f"{entry.path.parent.name}/{entry.path.name}" if ambiguous else entry.path.name
                )
                parent = groups[entry.group]
                if entry.collection and not entry.is_collection:
                    parent = self._items[entry.collection]
                    name = entry.path.relative_to(entry.collection).as_posix()
                self._items[entry.path] = QTreeWidgetItem(parent, [readable(name)])
            for item in (
                *groups.values(),
                *(listed for path, listed in self._items.items() if path in expanded),
            ):
                item.setExpanded(True)
            if len(groups) > 1:  # `choose` unfolds the bundled runs if one of them is on show
                groups[BUNDLED].setExpanded(was_unfolded)
            if self.current in self._items:
                self.choose(self.current)
            else:
                self.tree.search(self.search.text())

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
        for button in self._training_buttons:
            button.setVisible(button.defaultAction().isEnabled())
        is_under_way = (
            entry is not None and entry.progress is not None and entry.status != "finished"
        )
        self.bar.setVisible(is_under_way)
        self._footer.setVisible(entry is not None and entry.status != "finished")
        if entry is None or entry.progress is None:
            self.detail.setText(entry.status if entry else "")
            return
        progress = entry.progress
        if thread and thread.stop.is_set():
            detail = "saving"
        elif entry.status == "training":
            detail = progress.time_left if thread else f"{progress.time_left}, elsewhere"
        else:
            detail = entry.status
        self.bar.setValue(progress.percent)
        self.detail.setText(", ".join(filter(None, (progress.count, detail))))

    def _stop(self) -> None:
        if entry := self._entry:
            self._trainers.stop(entry.trained_as.resolve())

    def _resume(self) -> None:
        if entry := self._entry:
            with dialogs.report_errors(self):
                self._trainers.resume(entry.trained_as)

    def _show_menu(self, position: QPoint) -> None:
        path = self.current
        if path not in self._items or self._items[path] is not self.tree.itemAt(position):
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fill_menu(menu, self.menu_entries())
        menu.popup(self.tree.viewport().mapToGlobal(position))

    def menu_entries(self) -> list[MenuEntry]:
        """Return the menu's entries for the run on show."""
        if (entry := self._entry) is None:
            return []
        path, run = entry.path, entry.run
        entries: list[MenuEntry] = [self.stop, self.resume, SEPARATOR]
        if run and not entry.is_collection:
            entries.append(Command("Show settings", lambda: SettingsDialog(run, self).open()))
            if run.study.has("train") and run.scoring.has_real_seed():
                entries.append(
                    Command("New run from these settings…", partial(self._train_like, run))
                )
            entries.append(Menu("Colour", self._colour_choices(entry.identity)))
            if arm := self._colours.arms.get(entry.identity):
                entries.append(Menu("Colour of its arm", self._colour_choices(arm)))
        entries.append(Command("Show in the file manager", partial(open_on_desktop, self, path)))
        if run and (source := source_path(run)):
            entries += [
                Command("Import it again", partial(self.update_requested.emit, source)),
                Command(
                    "Choose the reward and seeds…", partial(self.choice_requested.emit, source)
                ),
            ]
        entries.append(SEPARATOR)
        if not self._thread_of(entry.trained_as):
            if entry.group == OPENED and entry.collection in (None, path):
                entries.append(Command("Remove from list", partial(self._catalogue.forget, path)))
            if may_move(entry):
                entries += [
                    Command("Rename…", partial(ask_to_rename, self, path, self.renamed.emit)),
                    Command(
                        "Move to the trash…",
                        partial(ask_to_trash, self, path, self._catalogue.poll),
                    ),
                ]
        return entries

    def _colour_choices(self, key: str) -> list[MenuEntry]:
        return [
            Command(colour_name(colour), partial(self.use_colours, {key: colour}))
            for colour in (*SERIES_COLOURS, "ink")
        ]

    def _train_like(self, run: Run) -> None:
        base = Preset(run.manifest.preset, "", run.study, run.config)
        self.ask_for_new_run().start_from(base, {}, 1, run.manifest.seed + 1)
