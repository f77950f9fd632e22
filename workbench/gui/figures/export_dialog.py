"""Previewing a figure's real page, editing it, and saving, copying or keeping it."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export import figures
from workbench.export.formats import PAGES, TABLES, VIDEOS, format_of
from workbench.export.preview import Preview, preview
from workbench.export.recipe import Recipe
from workbench.export.styles import MM_PER_INCH
from workbench.gui import dialogs
from workbench.gui.figures.consent import export_with_consent
from workbench.gui.figures.recipe_form import RecipeForm
from workbench.gui.job_runner import JobRunner
from workbench.gui.notice import PROBLEM_STYLE
from workbench.gui.preferences import preferences
from workbench.gui.widgets import plain_label

_SETTLE_MS = 150


class _Page(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Mid)
        self.setMinimumSize(420, 300)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.image.isNull():
            room = self.rect().adjusted(14, 14, -14, -14)
            place = QRect(
                room.topLeft(),
                self.image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio),
            )
            place.moveCenter(room.center())
            size = place.size() * self.devicePixelRatioF()
            with QPainter(self) as painter:
                painter.drawImage(
                    place, self.image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
                )


class ExportDialog(QDialog):
    """Holds the selection as it was when asked for, whatever plays or trains behind it."""

    reported = Signal(str)
    kept = Signal(Recipe)

    def __init__(
        self,
        recipe: Recipe,
        is_table: bool,
        name: str,
        jobs: JobRunner,
        parent: QWidget,
        keep: str = "Add to tray",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.resize(1000, 600)
        self._name = name
        self._jobs = jobs
        self._is_table = is_table
        self._painting = False
        self.shown: tuple[Recipe, Preview] | None = None
        self.form = RecipeForm(recipe, is_table)
        self.page = _Page()
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.status = plain_label(wrap=True)
        self._settle = QTimer(self, interval=_SETTLE_MS, singleShot=True)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.copy, self.keep, self.save = (
            buttons.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
            for text in ("&Copy", keep, "&Save…")
        )
        fields = QScrollArea(widgetResizable=True)
        fields.setFrameShape(QFrame.Shape.NoFrame)
        fields.setFixedWidth(320)
        fields.setWidget(self.form)
        top = QHBoxLayout()
        bottom = QHBoxLayout()
        column = QVBoxLayout(self)
        top.addWidget(self.text if is_table else self.page, stretch=1)
        top.addWidget(fields)
        bottom.addWidget(self.status, stretch=1)
        bottom.addWidget(buttons)
        column.addLayout(top, stretch=1)
        column.addLayout(bottom)
        self.save.setDefault(True)

        self.form.edited.connect(self._outdate)
        self._settle.timeout.connect(self._paint)
        self.copy.clicked.connect(self._copy)
        self.keep.clicked.connect(self._keep)
        self.save.clicked.connect(self._ask_where)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._dispose)
        self._outdate()

    def _say(self, text: str, ready: bool = False, problem: bool = False) -> None:
        """Only what has been seen can be saved."""
        self.status.setText(text)
        self.status.setStyleSheet(PROBLEM_STYLE if problem else "")
        for button in (self.copy, self.keep, self.save):
            button.setEnabled(ready)

    def _outdate(self) -> None:
        self._say("Drawing…")
        self._settle.start()

    def _paint(self) -> None:
        if self._painting:
            self._settle.start()
            return
        try:
            recipe = self.form.recipe()
        except WorkbenchError as error:
            self._say(str(error), problem=True)
        else:
            self._painting = True
            self._jobs.start(
                partial(preview, recipe),
                partial(self._painted, recipe),
                partial(self._painted, recipe),
            )

    def _painted(self, recipe: Recipe, outcome: Preview | Exception) -> None:
        self._painting = False
        if not self.isVisible():
            self.deleteLater()
        elif isinstance(outcome, Exception):
            self._say(str(outcome), problem=True)
        else:
            self.shown = (recipe, outcome)
            self.form.show_defaults(outcome.panels)
            if self._is_table:
                self.text.setPlainText(outcome.content.decode())
            else:
                self.page.image = QImage.fromData(outcome.content)
                self.page.update()
            if not self._settle.isActive():
                self._say(self._described(recipe), ready=True)

    def _described(self, recipe: Recipe) -> str:
        if self._is_table:
            return "As Markdown. It also saves as CSV and LaTeX."
        width = recipe.page.width * MM_PER_INCH
        return f"{width:.1f} × {width * self.page.image.height() / self.page.image.width():.1f} mm"

    def _dispose(self) -> None:
        self._settle.stop()
        if self.shown:
            preferences().setValue("style", self.shown[0].style)
            preferences().setValue("language", self.shown[0].language)
        if not self._painting:  # otherwise once the page has come back
            self.deleteLater()

    def _copy(self) -> None:
        if self._is_table:
            QApplication.clipboard().setText(self.text.toPlainText())
        else:
            QApplication.clipboard().setImage(self.page.image)
        self._say("Copied.", ready=True)

    def _keep(self) -> None:
        assert self.shown
        self.kept.emit(self.shown[0])
        self.accept()

    def _ask_where(self) -> None:
        assert self.shown
        formats = [*TABLES] if self._is_table else [*PAGES]
        if self.shown[1].moves:
            formats += VIDEOS
        filters = {f"{name.upper()} (*.{name})": name for name in formats}
        dialog = dialogs.file_dialog(self, "Save as", "export_folder")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # we ask, about all three files
        dialog.setNameFilters(list(filters))
        dialog.selectFile(self._name)

        def chosen(file: str) -> None:
            known = format_of(Path(file)) in formats
            self._save(Path(file if known else f"{file}.{filters[dialog.selectedNameFilter()]}"))

        dialog.fileSelected.connect(chosen)
        dialog.open()

    def _save(self, path: Path) -> None:
        assert self.shown

        def saved() -> None:
            self.reported.emit(f"Exported {path}, with its numbers and its recipe")
            self.accept()

        work = partial(figures.export, self.shown[0], path)
        export_with_consent(self._jobs, self, "Exporting", work, saved)
