"""The fields of the export dialog. An empty one shows the view's own choice in grey."""

import math
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export.preview import Defaults
from workbench.export.recipe import LARGEST_MM, SMALLEST_MM, Recipe
from workbench.export.styles import MM_PER_INCH, styles
from workbench.export.translation import LANGUAGES
from workbench.gui.widgets import plain_label

_TEXTS = {"title": "Title", "x_label": "x label", "y_label": "y label"}


class RecipeForm(QWidget):
    edited = Signal()

    def __init__(self, recipe: Recipe, is_table: bool) -> None:
        super().__init__()
        self._recipe = recipe
        self._defaults = list[Defaults]()
        self._shown = 0
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 6, 0)
        self.fields: dict[str, Any] = {}
        self.entries: dict[str, QLineEdit] = {}
        self.style_name = QComboBox()
        self.language = QComboBox()
        self.panel = QComboBox()
        self.style_name.addItems(list(styles()))
        self.style_name.setCurrentText(recipe.style)
        self.language.addItems(list(LANGUAGES.values()))
        self.language.setCurrentIndex(list(LANGUAGES).index(recipe.language))
        self.panel.addItems(
            [f"({chr(ord('a') + index)}) {panel.view}" for index, panel in enumerate(recipe.panels)]
        )
        self.columns = QSpinBox(maximum=len(recipe.panels), value=recipe.columns or 0)
        self.columns.setSpecialValueText("automatic")
        self.legend = QCheckBox("Legend")
        self.note = QCheckBox("Note under it")

        self._form.addRow("Style", self.style_name)
        self._form.addRow("Language", self.language)
        self._add_pair("Size, mm", "width_mm", "×", "height_mm")
        self._form.addRow("Columns", self.columns)
        self._form.addRow("Panel", self.panel)
        for name, label in _TEXTS.items():
            self._form.addRow(label, self._line(name))
        for axis in "xy":
            self._add_pair(f"{axis} range", f"{axis}_low", "to", f"{axis}_high")
        self._form.addRow("", self.note)
        self._form.addRow("", self.legend)
        for row in range(self._form.rowCount()):
            self._form.setRowVisible(row, not is_table)
        for chooser in (self.columns, self.panel):
            self._form.setRowVisible(chooser, not is_table and len(recipe.panels) > 1)
        for widget in (self.language, self.note):
            self._form.setRowVisible(widget, True)

        for name in ("width_mm", "height_mm"):
            self.fields[name].setText(_number_text(getattr(recipe, name)))
        self._show_panel()
        for signal in (
            self.style_name.currentIndexChanged,
            self.language.currentIndexChanged,
            self.columns.valueChanged,
            self.legend.clicked,
            self.note.clicked,
        ):
            signal.connect(self.edited)
        self.panel.currentIndexChanged.connect(self._change_panel)

    def recipe(self) -> Recipe:
        """The recipe as edited. Raises if a field holds something that cannot be used."""
        sizes = {name: self._number(name) for name in ("width_mm", "height_mm")}
        if not all(size is None or SMALLEST_MM <= size <= LARGEST_MM for size in sizes.values()):
            raise WorkbenchError(
                f"A width or a height must be from {SMALLEST_MM} to {LARGEST_MM} mm"
            )
        own = self._recipe.panels[self._shown]
        changes: dict[str, Any] = {name: self.fields[name].text() or None for name in _TEXTS}
        changes |= {
            "title": changes["title"] or "",
            "legend": self.legend.isChecked(),
            "note": self.note.isChecked(),
        }
        changes |= {f"{axis}_range": self._range(axis) for axis in "xy"}
        if self.entries:
            changes["renamed"] = {
                label: field.text().strip() for label, field in self.entries.items() if field.text()
            }
        panels = [
            own.model_copy(update=changes) if index == self._shown else panel
            for index, panel in enumerate(self._recipe.panels)
        ]
        page = {
            "style": self.style_name.currentText(),
            "language": list(LANGUAGES)[self.language.currentIndex()],
            "columns": self.columns.value() or None,
        }
        return self._recipe.model_copy(update=page | sizes | {"panels": tuple(panels)})

    def show_defaults(self, defaults: list[Defaults]) -> None:
        self._defaults = defaults
        self.fields["width_mm"].setPlaceholderText(
            f"{styles()[self.style_name.currentText()].width * MM_PER_INCH:.1f}"
        )
        self.fields["height_mm"].setPlaceholderText("automatic")
        if not defaults:
            return
        shown = defaults[self._shown]
        for name, axis in (("x", shown.x), ("y", shown.y)):
            for end, text in zip(
                ("label", "low", "high"),
                (axis.label, *(f"{limit:.4g}" for limit in axis.limits)),
                strict=True,
            ):
                self.fields[f"{name}_{end}"].setPlaceholderText(text)
        if list(self.entries) != list(shown.legend):
            self._clear_entries()
            for label in shown.legend:
                self.entries[label] = field = QLineEdit(
                    self._recipe.panels[self._shown].renamed.get(label, ""), maxLength=500
                )
                field.setToolTip("Type a new name for this entry, or a space to remove it")
                field.textEdited.connect(self.edited)
                self._form.addRow("", field)
        for label, field in self.entries.items():
            field.setPlaceholderText(shown.legend[label])

    def _line(self, name: str) -> QLineEdit:
        self.fields[name] = field = QLineEdit(maxLength=500)
        field.setAccessibleName(name)
        field.textEdited.connect(self.edited)
        return field

    def _add_pair(self, label: str, first: str, between: str, second: str) -> None:
        row = QHBoxLayout()
        for widget in (self._line(first), plain_label(between), self._line(second)):
            row.addWidget(widget)
        self._form.addRow(label, row)

    def _number(self, name: str) -> float | None:
        if not (text := self.fields[name].text().strip()):
            return None
        with suppress(ValueError):
            if math.isfinite(value := float(text.replace("−", "-"))):
                return value
        raise WorkbenchError(f"{text!r} is not a number; use a decimal point, and no commas")

    def _range(self, axis: str) -> tuple[float, float] | None:
        typed = [self._number(f"{axis}_{end}") for end in ("low", "high")]
        if typed == [None, None] or (None in typed and not self._defaults):
            return None
        own: Any = getattr(self._defaults[self._shown], axis).limits if self._defaults else typed
        low, high = (
            default if value is None else value for value, default in zip(typed, own, strict=True)
        )
        if not low < high:
            raise WorkbenchError(f"The {axis} range must go from a lower number to a higher one")
        return float(low), float(high)

    def _change_panel(self, index: int) -> None:
        try:
            self._recipe = self.recipe()
        except WorkbenchError:  # which the dialog is showing
            with QSignalBlocker(self.panel):
                self.panel.setCurrentIndex(self._shown)
            return
        self._shown = index
        self._show_panel()

    def _show_panel(self) -> None:
        panel = self._recipe.panels[self._shown]
        for name in _TEXTS:
            self.fields[name].setText(getattr(panel, name) or "")
        for axis in "xy":
            for end, value in zip(
                ("low", "high"), getattr(panel, f"{axis}_range") or (None, None), strict=True
            ):
                self.fields[f"{axis}_{end}"].setText(_number_text(value))
        self.legend.setChecked(panel.legend)
        self.note.setChecked(panel.note)
        self._clear_entries()
        self.show_defaults(self._defaults)

    def _clear_entries(self) -> None:
        for field in self.entries.values():
            self._form.removeRow(field)
        self.entries = {}


def _number_text(value: float | None) -> str:
    return "" if value is None else f"{value:.12g}"
