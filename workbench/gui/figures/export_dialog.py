"""Previewing a figure's real page, editing it, and saving, copying or keeping it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from string import ascii_lowercase

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QScrollArea,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.export import figures
from workbench.export.formats import PAGES, TABLES, VIDEOS, files_of, format_of
from workbench.export.preview import Preview, preview, table_text
from workbench.export.recipe import Recipe
from workbench.gui import dialogs
from workbench.gui.figures.annotation_form import AnnotationForm, Place
from workbench.gui.figures.consent import export_with_consent
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.page_form import PageForm
from workbench.gui.figures.page_view import PageView, image_of
from workbench.gui.figures.panel_form import PanelForm
from workbench.gui.figures.series_form import SeriesForm
from workbench.gui.figures.table_form import TableForm
from workbench.gui.figures.table_sheet import TableSheet
from workbench.gui.job_runner import JobRunner
from workbench.gui.notice import PROBLEM_STYLE
from workbench.gui.preferences import preferences
from workbench.gui.widgets import plain_label, tight_column

_PAGE, _VIDEO, _CAPTION = range(3)
_USUAL_SIZE = QSize(1180, 680)


class ExportDialog(QDialog):
    """The dialog that previews, edits and exports one figure.

    Holds the selection as it was when asked for, whatever plays or trains behind it.

    Args:
        recipe: The figure to begin from.
        name: The one to offer for its file.
        jobs: Paints and exports in a worker.
        parent: The window.
        keep: The text of the button that emits `kept`.
        notices: Sentences to show for as long as the dialog is open.

    Attributes:
        shown: The recipe whose preview is up to date. Only that can be saved.
    """

    reported = Signal(str)
    kept = Signal(Recipe)
    saved = Signal(Recipe)

    def __init__(
        self,
        recipe: Recipe,
        name: str,
        jobs: JobRunner,
        parent: QWidget,
        keep: str = "Add to tray",
        notices: Sequence[str] = (),
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.resize(_USUAL_SIZE.boundedTo(self.screen().availableSize() * 0.95))
        self._first = recipe
        self._name = name
        self._jobs = jobs
        self._notices = notices
        self._is_table = recipe.is_table
        self._is_painting = False
        self._is_outdated = False
        self._soon = QTimer(self, interval=0, singleShot=True)
        self.shown: Recipe | None = None
        self.draft = RecipeDraft(recipe, self)
        self.status = plain_label(wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.copy, self.keep, self.save = (
            buttons.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
            for text in ("&Copy as LaTeX" if self._is_table else "&Copy", keep, "&Save…")
        )
        self.keep.setToolTip("The figure tray combines plots into one figure with lettered panels")
        top = QHBoxLayout()
        top.addLayout(self._make_preview(), stretch=1)
        top.addLayout(self._make_forms())
        bottom = QHBoxLayout()
        bottom.addWidget(self.status, stretch=1)
        bottom.addWidget(buttons)
        self.status.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        column = QVBoxLayout(self)
        column.addLayout(top, stretch=1)
        column.addLayout(bottom)
        self.save.setDefault(True)

        self.draft.edited.connect(self._outdate)
        self.draft.turned.connect(self._follow_forms)
        self.page.resized.connect(self._outdate)
        self._soon.timeout.connect(self._paint)
        self.copy.clicked.connect(self._copy)
        self.keep.clicked.connect(self._keep)
        self.save.clicked.connect(self._ask_where)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._dispose)
        self._follow_forms()
        self._outdate()

    @property
    def is_edited(self) -> bool:
        """Whether the figure has been changed in more than its style and language."""
        choices = {"style": self._first.style, "language": self._first.language}
        return self.draft.recipe.model_copy(update=choices) != self._first

    def reject(self) -> None:
        """Close the dialog, after asking if that would throw away the figure's edits."""
        if not self.is_edited:
            super().reject()
        else:
            dialogs.ask(
                self,
                "Discard your edits to this figure?",
                {"Discard": super().reject},
                "Go on editing",
            )

    def _make_preview(self) -> QVBoxLayout:
        self.page = PageView()
        self.sheet = TableSheet()
        self.text = QPlainTextEdit(readOnly=True)
        self.views = QTabBar(expanding=False)
        for title in ("Page", "Video", "Caption"):
            self.views.addTab(title)
        self.views.setTabVisible(_VIDEO, False)
        self._stack = QStackedWidget()
        for widget in (self.page, self.sheet, self.text):
            self._stack.addWidget(widget)
        if self._is_table:
            self._stack.setCurrentWidget(self.sheet)
            self.views.hide()
        self.views.currentChanged.connect(self._show_view)
        self.page.pressed.connect(self._choose_panel)
        self.page.dragged.connect(self._place_annotation)
        column = QVBoxLayout()
        column.setSpacing(0)
        column.addWidget(self.views)
        column.addWidget(self._stack)
        return column

    def _make_forms(self) -> QVBoxLayout:
        draft = self.draft
        self.page_form = PageForm(draft)
        self.series_form = SeriesForm(draft)
        self.panel_form = PanelForm(draft)
        self.annotation_form = AnnotationForm(draft)
        self.forms = QTabWidget(tabBarAutoHide=True)
        self.forms.setFixedWidth(max(390, 27 * self.fontMetrics().height()))
        first: QWidget = self.page_form
        if self._is_table:
            self.table_form = TableForm(draft)
            tight_column(first := QWidget(), self.table_form, self.page_form).setStretch(0, 1)
        for title, form in (
            ("Table" if self._is_table else "Figure", first),
            ("Series", self.series_form),
            ("Panel", self.panel_form),
            ("Annotations", self.annotation_form),
        ):
            area = QScrollArea(widgetResizable=True)
            area.setFrameShape(QFrame.Shape.NoFrame)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(form)
            index = self.forms.addTab(area, title)
            self.forms.setTabVisible(index, form is first or not self._is_table)
        self.panel = QComboBox()
        letters_and_panels = zip(ascii_lowercase, draft.recipe.panels, strict=False)
        self.panel.addItems(
            [f"Panel {letter}: {panel.view}" for letter, panel in letters_and_panels]
        )
        self.panel.currentIndexChanged.connect(draft.turn_to)
        self.forms.currentChanged.connect(self._follow_forms)
        self.annotation_form.selected.connect(self._follow_forms)
        column = QVBoxLayout()
        column.addWidget(self.forms)
        column.addWidget(self.panel)
        return column

    @property
    def _is_placing(self) -> bool:
        return self.annotation_form.isVisible() and self.annotation_form.current is not None

    def _follow_forms(self) -> None:
        """Outline the chosen panel, and let it be changed, while a panel's form is on show."""
        is_of_panel = self.forms.currentIndex() >= 2
        with QSignalBlocker(self.panel):
            self.panel.setCurrentIndex(self.draft.index)
        self.panel.setVisible(is_of_panel and self.panel.count() > 1)
        self.page.chosen = self.draft.index if is_of_panel else None
        self.page.setCursor(
            Qt.CursorShape.CrossCursor if self._is_placing else Qt.CursorShape.ArrowCursor
        )
        self.page.update()

    def _choose_panel(self, index: int) -> None:
        if index != self.draft.index:
            self.draft.turn_to(index)
        if self.forms.currentIndex() == 0:
            self.forms.setCurrentIndex(2)

    def _place_annotation(self, index: int, start: Place, end: Place) -> None:
        if self._is_placing and index == self.draft.index:
            self.annotation_form.place(start, end)

    def _show_view(self, view: int) -> None:
        self._stack.setCurrentWidget(self.text if view == _CAPTION else self.page)
        if view != _CAPTION:
            self._outdate()

    def _say(self, text: str, ready: bool = False, problem: bool = False) -> None:
        """Show a status line. The figure can be saved only if its preview is `ready`."""
        self.status.setText(text)
        if problem != bool(self.status.styleSheet()):
            self.status.setStyleSheet(PROBLEM_STYLE if problem else "")
        for button in (self.copy, self.keep, self.save):
            button.setEnabled(ready)

    def _outdate(self) -> None:
        self._is_outdated = True
        self._say("Drawing…")
        self._soon.start()

    def _paint(self) -> None:
        """Start painting the preview. Edits that come meanwhile go into the next one."""
        if self._is_painting or not self._is_outdated:
            return
        self._is_outdated = False
        if self.draft.problems:
            self._say(next(iter(self.draft.problems.values())), problem=True)
            return
        self._is_painting = True
        recipe = self.draft.recipe
        painted = partial(self._show_preview, recipe)
        self._jobs.start(
            partial(preview, self._as_viewed(recipe), self.page.room), painted, painted
        )

    def _as_viewed(self, recipe: Recipe) -> Recipe:
        return recipe.for_video if self.views.currentIndex() == _VIDEO else recipe

    def _show_preview(self, recipe: Recipe, outcome: Preview | Exception) -> None:
        self._is_painting = False
        if not self.isVisible():
            self.deleteLater()
            return
        is_latest = not self._is_outdated
        self._paint()
        if isinstance(outcome, Exception):
            if is_latest:
                self._say(str(outcome), problem=True)
            return
        self.draft.show(outcome)
        if outcome.table:
            self.sheet.show_table(outcome.table)
            words = f"{outcome.row_count:,} row" + "s" * (outcome.row_count != 1)
            if len(outcome.table.rows) < outcome.row_count:
                words += f", of which the first {len(outcome.table.rows)} are shown"
            words += ". Saves as LaTeX or Markdown, and as CSV with every digit"
        else:
            words = "{:.1f} × {:.1f} mm".format(*outcome.millimetres)
            self.text.setPlainText(outcome.text)
            self.page.show_page(outcome)
            self.views.setTabVisible(_VIDEO, outcome.moves)
        if is_latest:
            self.shown = recipe
            notices = [*self._notices, *outcome.notices]
            if not (recipe.notes or self._is_table or notices):
                words += ". The notes are under Caption, and are saved beside the figure"
            self._say(
                ". ".join([words, " ".join(notices)]) if notices else words,
                ready=True,
                problem=bool(notices),
            )

    def _dispose(self) -> None:
        self._soon.stop()
        self._is_outdated = False
        if self.shown:
            preferences().setValue("style", self.shown.style)
            preferences().setValue("language", self.shown.language)
        if not self._is_painting:  # otherwise once the page has come back
            self.deleteLater()

    def _copy(self) -> None:
        """Copy what is on show: a table's LaTeX, the caption, or the page as a PNG file has it."""
        assert self.shown

        def copied(outcome: Preview | str) -> None:
            if isinstance(outcome, str):
                QApplication.clipboard().setText(outcome)
            else:
                QApplication.clipboard().setImage(image_of(outcome))
            self._say("Copied.", ready=True)

        if self._is_table:
            self._jobs.wait_for("Copying", partial(table_text, self.shown, "tex"), copied, self)
        elif self._stack.currentWidget() is self.text:
            copied(self.text.toPlainText())
        else:
            self._jobs.wait_for(
                "Copying", partial(preview, self._as_viewed(self.shown)), copied, self
            )

    def _keep(self) -> None:
        self.kept.emit(self.shown)
        self.accept()

    def _ask_where(self) -> None:
        formats = [*TABLES][::-1] if self._is_table else [*PAGES]
        if self.draft.preview.moves:
            formats = (
                [*VIDEOS, *PAGES] if self.views.currentIndex() == _VIDEO else [*PAGES, *VIDEOS]
            )
        filters = {f"{name.upper()} (*.{name})": name for name in formats}
        dialog = dialogs.file_dialog(self, "Save as", "export_folder")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # we ask, about all its files
        dialog.setNameFilters(list(filters))
        dialog.selectFile(self._name)

        def chosen(file: str) -> None:
            known = format_of(Path(file)) in formats
            self._save(Path(file if known else f"{file}.{filters[dialog.selectedNameFilter()]}"))

        dialog.fileSelected.connect(chosen)
        dialog.open()

    def _save(self, path: Path) -> None:
        recipe = self.shown
        assert recipe

        def saved() -> None:
            self.saved.emit(recipe)
            caption = ". Its caption is there too" if files_of(path).caption.is_file() else ""
            self.reported.emit(f"Exported {path}, with its numbers and its recipe{caption}")
            self.accept()

        export_with_consent(
            self._jobs, self, "Exporting", partial(figures.export, recipe, path), saved
        )
