"""The figure tray: recipes collected while exploring, to combine and export together."""

import re
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap, QShowEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.paths import is_reserved_on_windows
from workbench.export import figures
from workbench.export.formats import design_hash
from workbench.export.preview import Preview, preview
from workbench.export.recipe import MOST_PANELS, Recipe
from workbench.export.session import TrayFigure
from workbench.gui import dialogs
from workbench.gui.figures.consent import export_with_consent
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.figures.page_view import image_of
from workbench.gui.job_runner import Cancelled, JobRunner
from workbench.gui.widgets import plain_label

_THUMBNAIL = QSize(150, 90)
_PAINTED_AT = (600, 360)  # pixels
_LONGEST_NAME_BYTES = 180  # a file's name has 255 at most, with its suffixes


class Tray(QDialog):
    changed = Signal()
    reported = Signal(str)

    def __init__(self, jobs: JobRunner, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Figure tray")
        self.resize(600, 490)
        self._jobs = jobs
        self.kept: list[TrayFigure] = []
        self._thumbnails: dict[str, QIcon] = {}  # by the recipe's design
        self._is_painting = False
        self.opener = QWidgetAction(self)  # for the window's bar
        self.open_button = QPushButton(default=True)
        self.open_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.open_button.setToolTip("Combine the plots that you have collected into one figure")
        self.open_button.clicked.connect(self._open)
        self.opener.setDefaultWidget(self.open_button)
        self.list = QListWidget()
        self.list.setIconSize(_THUMBNAIL)
        self.list.setSpacing(2)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.edit, self.combine, self.remove, self.export, close = (
            QPushButton(text, autoDefault=False)
            for text in ("&Edit…", "C&ombine", "&Remove", "Export &all…", "Close")
        )
        buttons = QHBoxLayout()
        column = QVBoxLayout(self)
        for button, slot in (
            (self.edit, self._edit),
            (self.combine, self._combine),
            (self.remove, self._remove),
            (self.export, self._ask_where),
            (close, self.close),
        ):
            buttons.addWidget(button)
            button.clicked.connect(slot)
        hint = (
            "The Collect button above a plot adds it here. Drag plots into order, Ctrl-click to "
            "combine only some, and double-click a name to change it."
        )
        column.addWidget(self.list)
        column.addWidget(plain_label(hint, wrap=True, muted=True))
        column.addLayout(buttons)
        self.combine.setDefault(True)
        self.list.itemSelectionChanged.connect(self._enable)
        self.list.itemChanged.connect(self._rename)
        self.list.model().rowsMoved.connect(self._reorder)
        self._enable()

    def add(self, name: str, recipe: Recipe) -> None:
        self.hold([*self.kept, TrayFigure(name=self._unused_name(name, self.kept), recipe=recipe)])
        self.reported.emit(f"The figure tray, at the top right, now holds {len(self.kept)}")

    def _open(self) -> None:
        self.show()
        self.raise_()

    def hold(self, kept: list[TrayFigure]) -> None:
        self.kept = []
        with QSignalBlocker(self.list):
            self.list.clear()
            for figure in kept:  # a name from someone's session must not lead out of the folder
                self.kept.append(
                    figure.model_copy(update={"name": self._unused_name(figure.name, self.kept)})
                )
                item = QListWidgetItem(self.kept[-1].name, self.list)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self._enable()
        self._show_thumbnails()
        self.changed.emit()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show_thumbnails()

    def _show_thumbnails(self) -> None:
        """Show the thumbnails. Missing ones are painted singly, so an export never waits long."""
        for row, figure in enumerate(self.kept if self.isVisible() else ()):
            design = design_hash(figure.recipe)
            if design not in self._thumbnails and figure.recipe.is_table:
                self._thumbnails[design] = _thumbnail(QImage(), "table")
            if design not in self._thumbnails and not self._is_painting:
                self._is_painting = True
                painted = partial(self._keep_thumbnail, design)
                self._jobs.start(partial(preview, figure.recipe, _PAINTED_AT), painted, painted)
            with QSignalBlocker(self.list):
                self.list.item(row).setIcon(
                    self._thumbnails.get(design) or _thumbnail(QImage(), "…")
                )

    def _keep_thumbnail(self, design: str, outcome: Preview | Exception) -> None:
        self._is_painting = False
        if isinstance(outcome, Preview):
            self._thumbnails[design] = _thumbnail(image_of(outcome))
        elif isinstance(outcome, Cancelled):
            return
        else:
            self._thumbnails[design] = _thumbnail(QImage(), "Edit says why it cannot be drawn")
        self._show_thumbnails()

    @staticmethod
    def _unused_name(wanted: str, others: list[TrayFigure]) -> str:
        """Return a name that no other figure has, and that files can have on every system."""
        name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "-", readable(wanted))
        name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(" .") or "figure"
        if is_reserved_on_windows(name):
            name = f"figure-{name}"
        taken = {kept.name.casefold() for kept in others}
        candidates = (name if copy == 1 else f"{name}-{copy}" for copy in count(1))
        return next(candidate for candidate in candidates if candidate.casefold() not in taken)

    def _selected_rows(self) -> list[int]:
        return [self.list.row(item) for item in self.list.selectedItems()]

    def _enable(self) -> None:
        rows = self._selected_rows()
        self.edit.setEnabled(len(rows) == 1)
        count = len(self._rows_to_combine())
        self.combine.setEnabled(count > 1)
        self.combine.setText(f"C&ombine {count} into one figure…" if count > 1 else "C&ombine…")
        self.open_button.setText(f"Figure tray ({len(self.kept)})")
        self.opener.setVisible(bool(self.kept))
        self.remove.setEnabled(bool(rows))
        self.export.setEnabled(bool(self.kept))

    def _rename(self, item: QListWidgetItem) -> None:
        row = self.list.row(item)
        name = self._unused_name(item.text(), self.kept[:row] + self.kept[row + 1 :])
        self.kept[row] = self.kept[row].model_copy(update={"name": name})
        with QSignalBlocker(self.list):
            item.setText(name)
        self.changed.emit()

    def _reorder(self) -> None:
        by_name = {figure.name: figure for figure in self.kept}
        self.kept = [by_name[self.list.item(row).text()] for row in range(self.list.count())]
        self._enable()
        self.changed.emit()

    def _edit(self) -> None:
        old = self.kept[self._selected_rows()[0]]
        dialog = ExportDialog(old.recipe, old.name, self._jobs, self, keep="Keep in tray")

        def keep(recipe: Recipe) -> None:
            new = TrayFigure(name=old.name, recipe=recipe)
            self.hold([new if figure == old else figure for figure in self.kept])

        dialog.kept.connect(keep)
        dialog.saved.connect(keep)
        dialog.reported.connect(self.reported)
        dialog.open()

    def _rows_to_combine(self) -> list[int]:
        """Return the selected plots, or else the single ones since the last combined figure."""
        rows = self._selected_rows()
        if len(rows) < 2:
            counts = [len(figure.recipe.panels) for figure in self.kept]
            rows = [row for row, count in enumerate(counts) if count == 1]
            combined = max((row for row, count in enumerate(counts) if count > 1), default=-1)
            latest = [row for row in rows if row > combined]
            rows = latest if len(self._plots_among(latest)) > 1 else rows
        return self._plots_among(rows)

    def _plots_among(self, rows: list[int]) -> list[int]:
        return [row for row in rows if not self.kept[row].recipe.is_table]

    def _combine(self) -> None:
        recipes = [self.kept[row].recipe for row in self._rows_to_combine()]
        panels = tuple(panel for recipe in recipes for panel in recipe.panels)
        with dialogs.report_errors(self):
            if len(panels) > MOST_PANELS:
                raise WorkbenchError(
                    f"A figure has at most {MOST_PANELS} panels, not {len(panels)}"
                )
            series = {key: edit for recipe in recipes[::-1] for key, edit in recipe.series.items()}
            style, language = recipes[0].style, recipes[0].language
            recipe = Recipe(
                panels=panels, series=series, style=style, language=language, notes=False
            )
            name = self._unused_name("combined", self.kept)
            dialog = ExportDialog(recipe, name, self._jobs, self, keep="Keep in tray")
            for signal in (dialog.kept, dialog.saved):
                signal.connect(partial(self.add, name))
            dialog.reported.connect(self.reported)
            dialog.open()

    def _remove(self) -> None:
        chosen = [self.kept[row] for row in self._selected_rows()]

        def remove() -> None:
            self.hold([figure for figure in self.kept if figure not in chosen])

        if edited := [figure.name for figure in chosen if _has_edits(figure.recipe)]:
            question = f"Remove {', '.join(edited)} from the tray, with your edits?"
            dialogs.ask(self, question, {"Remove": remove})
        else:
            remove()

    def _ask_where(self) -> None:
        dialogs.ask_for_folder(self, "Export all into", "export_folder", self._export)

    def _export(self, folder: Path) -> None:
        recipes = {
            folder / f"{figure.name}.{'tex' if figure.recipe.is_table else 'pdf'}": figure.recipe
            for figure in self.kept
        }
        work = partial(figures.export_all, recipes)
        report = partial(self.reported.emit, f"Exported {len(recipes)} into {folder}")
        export_with_consent(self._jobs, self, "Exporting", work, report)


def _has_edits(recipe: Recipe) -> bool:
    """Whether a recipe holds more than a panel's Export button would give again."""
    from_window = {"view", "runs", "selection", "step", "beside", "span", "tidy", "selection_marks"}
    panels = (panel.model_dump(exclude_defaults=True).keys() for panel in recipe.panels)
    page = recipe.model_dump(exclude_defaults=True).keys() - {"panels", "style", "language"}
    return bool(page) or any(fields - from_window for fields in panels)


def _thumbnail(page: QImage, words: str = "") -> QIcon:
    """Make a figure's thumbnail. All have one size, so that the names line up."""
    pixmap = QPixmap(_THUMBNAIL * 2)
    pixmap.fill(Qt.GlobalColor.white)
    pixmap.setDevicePixelRatio(2)
    room = QRect(QPoint(), _THUMBNAIL)
    with QPainter(pixmap) as painter:
        painter.setPen(Qt.GlobalColor.darkGray)
        painter.drawText(room, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, words)
        if not page.isNull():
            small = page.scaled(
                pixmap.size(),
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            place = QRect(QPoint(), small.size() / 2)
            place.moveCenter(room.center())
            painter.drawImage(place, small)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
