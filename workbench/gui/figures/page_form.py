"""The export dialog's fields for the figure as a whole."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox, QWidget

from workbench.core.errors import WorkbenchError
from workbench.export.recipe import LARGEST_MM, SMALLEST_MM
from workbench.export.styles import MM_PER_INCH, styles
from workbench.export.translation import LANGUAGES
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.fields import in_a_row, number_field, number_in, number_text

_OF_SEVERAL_PANELS = {
    "shared_legend": "One legend for all panels",
    "share_x": "Share x axes of the same quantity",
    "share_y": "Share y axes of the same quantity",
}


class PageForm(QWidget):
    def __init__(self, draft: RecipeDraft) -> None:
        super().__init__()
        self._draft = draft
        recipe = draft.recipe
        self.style_name = QComboBox()
        self.style_name.addItems(list(styles()))
        self.style_name.setCurrentText(recipe.style)
        self.language = QComboBox()
        self.language.addItems(list(LANGUAGES.values()))
        self.language.setCurrentIndex(list(LANGUAGES).index(recipe.language))
        self.sizes = {name: number_field(name) for name in ("width_mm", "height_mm")}
        self.columns = QSpinBox(maximum=len(recipe.panels), value=recipe.columns or 0)
        self.columns.setSpecialValueText("automatic")
        self.notes = QCheckBox(
            "Note under the table" if recipe.is_table else "Notes under the panels"
        )
        self.notes.setChecked(recipe.notes and any(panel.note for panel in recipe.panels))
        self.notes.setToolTip("Without them, a draft of the caption is saved beside the figure")
        self.switches = {name: QCheckBox(text) for name, text in _OF_SEVERAL_PANELS.items()}
        self.screen_video = QCheckBox("A video takes the screen style")
        self.screen_video.setChecked(recipe.screen_video)

        self._form = form = QFormLayout(self)
        form.addRow("Style", self.style_name)
        form.addRow("Language", self.language)
        form.addRow("Size (mm)", in_a_row(self.sizes["width_mm"], "×", self.sizes["height_mm"]))
        form.addRow("Columns", self.columns)
        for switch in (self.notes, *self.switches.values(), self.screen_video):
            form.addRow(switch)
        for row in (0, 2):
            form.setRowVisible(row, not recipe.is_table)
        for widget in (self.columns, *self.switches.values()):
            form.setRowVisible(widget, len(recipe.panels) > 1)

        self.style_name.currentTextChanged.connect(lambda name: draft.change(style=name))
        self.language.currentIndexChanged.connect(
            lambda index: draft.change(language=list(LANGUAGES)[index])
        )
        self.columns.valueChanged.connect(lambda count: draft.change(columns=count or None))
        self.notes.clicked.connect(self._switch_notes)
        for name, field in self.sizes.items():
            field.setText(number_text(getattr(recipe, name)))
            field.textEdited.connect(
                lambda _, name=name: draft.attempt(name, partial(self._resize, name))
            )
        for name, switch in (self.switches | {"screen_video": self.screen_video}).items():
            switch.setChecked(getattr(recipe, name))
            switch.clicked.connect(lambda is_on, name=name: draft.change(**{name: is_on}))
        draft.previewed.connect(self._show_defaults)
        self._show_defaults()

    def _show_defaults(self) -> None:
        style = styles()[self.style_name.currentText()]
        self.sizes["width_mm"].setPlaceholderText(f"{style.width * MM_PER_INCH:.1f}")
        self.sizes["height_mm"].setPlaceholderText("automatic")
        self._form.setRowVisible(self.screen_video, self._draft.preview.moves)

    def _switch_notes(self, is_on: bool) -> None:
        panels = tuple(
            panel.model_copy(update={"note": True}) for panel in self._draft.recipe.panels
        )
        self._draft.change(notes=is_on, panels=panels)

    def _resize(self, name: str) -> None:
        size = number_in(self.sizes[name].text())
        if size is not None and not SMALLEST_MM <= size <= LARGEST_MM:
            raise WorkbenchError(
                f"A width or a height must be from {SMALLEST_MM} to {LARGEST_MM} mm"
            )
        self._draft.change(**{name: size})
