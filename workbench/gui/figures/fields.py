"""The kinds of field in the export dialog. An empty one shows the view's own choice in grey."""

import math
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QToolButton,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export.edits import LONGEST_WORDS, Label, Maths
from workbench.gui.runs.colours import colour_name
from workbench.gui.runs.run_tree import chip
from workbench.gui.widgets import plain_label
from workbench.plots.colours import ON_LIGHT, SERIES_COLOURS

_FORMULAS = {
    "Mean return": r"$\bar{R}_t$",
    "Action value": "$Q(s, a)$",
    "Hidden state": "$h_t$",
    "R squared": "$R^2$",
    "Difference": r"$\Delta R$",
    "Estimate": r"$\hat{v}$",
    "Discount": r"$\gamma$",
    "Fraction": r"$\frac{a}{b}$",
}


class LabelField(QWidget):
    """A line of text, with a switch that makes it mathematics and a menu of formulas."""

    edited = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.line = QLineEdit(maxLength=LONGEST_WORDS)
        self.line.setAccessibleName(name)
        self.maths = small_button("$x$", "Read what stands between dollar signs as mathematics")
        self.maths.setCheckable(True)
        self.maths.setAccessibleName(f"{name} is mathematics")
        self.formulas = QMenu(self)
        for meaning, formula in _FORMULAS.items():
            self.formulas.addAction(f"{meaning}\t{formula}", partial(self._insert, formula))
        self.insert = small_button("▾", "Insert a formula")
        self.insert.setAccessibleName(f"Insert a formula into {name}")
        row = in_a_row(self.line, self.maths, self.insert)
        row.setSpacing(1)
        self.setLayout(row)
        self.setFocusProxy(self.line)
        self.line.textEdited.connect(self.edited)
        self.maths.clicked.connect(self.edited)
        self.insert.clicked.connect(
            lambda: self.formulas.popup(self.insert.mapToGlobal(self.insert.rect().bottomLeft()))
        )

    def label(self) -> Label | None:
        """The label that has been typed, or None if the field is empty."""
        text = self.line.text().expandtabs(1)
        if not text:
            return None
        return Maths(maths=text.strip()) if self.maths.isChecked() else text.strip()

    def show_label(self, label: Label | None) -> None:
        """Put a label into the field. One that has been removed shows as a space."""
        self.maths.setChecked(isinstance(label, Maths))
        self.line.setText(
            label.maths if isinstance(label, Maths) else " " if label == "" else label or ""
        )

    def show_default(self, text: str) -> None:
        self.line.setPlaceholderText(text)

    def _insert(self, formula: str) -> None:
        """Insert a formula. An empty field is first filled with its default words."""
        if not self.line.text() and self.line.placeholderText():
            self.line.setText(self.line.placeholderText().replace("$", r"\$") + " ")
        self.maths.setChecked(True)
        self.line.insert(formula)
        self.edited.emit()


class ColourField(QComboBox):
    """A field that offers our colours, which suit colour-blind readers, or any other."""

    chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        for colour in (*SERIES_COLOURS, "ink", "grey"):
            self.addItem(chip(QColor(ON_LIGHT[colour])), colour_name(colour), colour)
        self.addItem("Other…", "")
        self._colour = "ink"
        self.activated.connect(self._choose)

    def show_colour(self, colour: str) -> None:
        self._colour = colour
        with QSignalBlocker(self):
            if self.findData(colour) < 0:
                self.insertItem(self.count() - 1, chip(QColor(colour)), colour, colour)
            self.setCurrentIndex(self.findData(colour))

    def _choose(self) -> None:
        if colour := self.currentData():
            self._colour = colour
            self.chosen.emit(colour)
            return
        self.show_colour(self._colour)
        dialog = QColorDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda picked: self.show_colour(picked.name()))
        dialog.colorSelected.connect(lambda picked: self.chosen.emit(picked.name()))
        dialog.open()


def small_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    return button


def number_field(name: str) -> QLineEdit:
    field = QLineEdit(maxLength=40)
    field.setAccessibleName(name)
    field.setMinimumWidth(40)
    return field


def number_in(text: str) -> float | None:
    """Parse a field's text as a number, or return None if it is empty."""
    if not (text := text.strip()):
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace("−", "-"))):
            return value
    raise WorkbenchError(f"{text!r} is not a number; use a decimal point, and no commas")


def number_text(value: float | None) -> str:
    return "" if value is None else f"{value:.12g}"


def in_a_row(*parts: QWidget | str) -> QHBoxLayout:
    row = QHBoxLayout()
    row.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        row.addWidget(plain_label(part) if isinstance(part, str) else part)
    return row
