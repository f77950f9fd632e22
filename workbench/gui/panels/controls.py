"""A plot's controls, in rows under it."""

import math
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QLocale, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from workbench.gui import dialogs
from workbench.gui.widgets import JumpingSlider, plain_label
from workbench.plots.controls import Button, Choice, Control, Launch, Number, Slider, TextBox, Ticks
from workbench.plots.selection import Selection

_WIDEST_LIST = 220  # pixels, since users' names may be of any length


class _Labelled(QWidget):
    selected = Signal(Selection)

    def __init__(self, *inputs: QWidget) -> None:
        super().__init__()
        self.control: Any = None
        self.input: Any = inputs[0]
        self._label = plain_label()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(4)
        for widget in (self._label, *inputs):
            row.addWidget(widget)

    def show_control(self, control: Any) -> None:
        self.control = control
        self._label.setText(control.label)
        self.input.setAccessibleName(control.label)
        self.setEnabled(control.gives is not None)
        with QSignalBlocker(self.input):
            self._show(control)

    def _show(self, control: Any) -> None:
        raise NotImplementedError

    def _give(self, value: float | str) -> None:
        self.selected.emit(self.control.gives(value))


class _Slider(_Labelled):
    def __init__(self) -> None:
        self._value = plain_label()
        super().__init__(JumpingSlider(""), self._value)
        self._value.setFixedWidth(self.fontMetrics().horizontalAdvance("−00.00"))
        self.input.valueChanged.connect(self._give_position)

    def _show(self, control: Slider) -> None:
        if control.stops:
            index = list(control.stops).index(control.value)
            count = len(control.stops)
        else:
            index = round((control.value - control.low) / control.step)
            count = round((control.high - control.low) / control.step) + 1
        self.input.show_position(index, count)
        self._value.setText(f"{control.value:g}")

    def _give_position(self, index: int) -> None:
        stops = self.control.stops
        self._give(
            stops[index] if stops else round(self.control.low + index * self.control.step, 9)
        )


class _Number(_Labelled):
    def __init__(self) -> None:
        super().__init__(QDoubleSpinBox())
        self._limits: tuple[float, ...] = ()
        self.input.setKeyboardTracking(False)
        self.input.setLocale(QLocale.c())  # as the plots write numbers
        self.input.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.input.valueChanged.connect(self._give)

    def _show(self, control: Number) -> None:
        # Each of these setters wipes what is being typed, and a panel may redraw at any time.
        if (limits := (control.low, control.high, control.step)) != self._limits:
            self._limits = limits
            self.input.setDecimals(max(math.ceil(-math.log10(control.step)), 0))
            self.input.setRange(control.low, control.high)
            self.input.setSingleStep(control.step)
        if round(control.value, self.input.decimals()) != self.input.value():
            self.input.setValue(control.value)


class _Choice(_Labelled):
    def __init__(self) -> None:
        super().__init__(QComboBox())
        self.input.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.input.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.input.setMaximumWidth(_WIDEST_LIST)
        self.input.currentIndexChanged.connect(self._give)

    def _show(self, control: Choice) -> None:
        if [self.input.itemText(index) for index in range(self.input.count())] != list(
            control.options
        ):
            self.input.clear()
            self.input.addItems(control.options)
            self.input.view().setMinimumWidth(self.input.view().sizeHintForColumn(0) + 24)
        self.input.setCurrentIndex(control.index)


class _TickMenu(QMenu):
    """A menu that stays open while its items are ticked."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if action := self.actionAt(event.position().toPoint()):
            action.trigger()
        else:
            super().mouseReleaseEvent(event)


class _Ticks(_Labelled):
    def __init__(self) -> None:
        super().__init__(QPushButton())
        self._options: list[str] = []
        self.menu = _TickMenu(self)
        self.menu.triggered.connect(self._give_ticked)
        self.input.setMenu(self.menu)
        self.input.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _show(self, control: Ticks) -> None:
        if list(control.options) != self._options:
            self._options = list(control.options)
            self.menu.clear()
            for option in control.options:
                self.menu.addAction(option.replace("&", "&&")).setCheckable(True)
        for index, action in enumerate(self.menu.actions()):
            action.setChecked(index in control.ticked)
        text = " + ".join(control.options[index] for index in control.ticked) or control.hint
        short = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, _WIDEST_LIST)
        self.input.setText(short.replace("&", "&&"))

    def _give_ticked(self) -> None:
        ticked = [index for index, action in enumerate(self.menu.actions()) if action.isChecked()]
        self.selected.emit(self.control.gives(ticked))


class _TextBox(_Labelled):
    def __init__(self) -> None:
        super().__init__(QLineEdit())
        self._shown: str | None = None
        self.input.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.input.editingFinished.connect(self._give_text)

    def _show(self, control: TextBox) -> None:
        self.input.setPlaceholderText(control.hint)
        if control.text != self._shown:  # or a redraw would wipe what is being typed
            self._shown = control.text
            self.input.setText(control.text)
            self.input.setCursorPosition(0)

    def _give_text(self) -> None:
        if self.input.isModified():
            self.input.setModified(False)  # an error's dialog takes the focus, which calls again
            with dialogs.report_errors(self):
                self._give(self.input.text().strip())
                self.input.clearFocus()  # the keys then scrub again


class _Button(QPushButton):
    selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.control: Button | Launch = Button("", None)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clicked.connect(self._give)

    def show_control(self, control: Button | Launch) -> None:
        self.control = control
        self.setText(control.label)
        self.setEnabled(control.gives is not None)

    def _give(self) -> None:
        self.selected.emit(self.control.gives)


_WIDGET_FOR: dict[type[Control], Any] = {
    Slider: _Slider,
    Number: _Number,
    Choice: _Choice,
    Ticks: _Ticks,
    TextBox: _TextBox,
    Button: _Button,
    Launch: _Button,
}


class ControlStrip(QWidget):
    selected = Signal(Selection)
    launched = Signal(object)  # the arms to train

    def __init__(self) -> None:
        super().__init__()
        self.widgets: list[Any] = []
        self._rows: list[QWidget] = []
        self._shape: list[list[type[Control]]] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(6, 2, 6, 4)
        self._column.setSpacing(3)

    def show_controls(self, rows: Sequence[Sequence[Control]]) -> None:
        if (shape := [list(map(type, row)) for row in rows]) != self._shape:
            self._build(shape)
        for widget, control in zip(
            self.widgets, (control for row in rows for control in row), strict=True
        ):
            widget.show_control(control)
        self.setVisible(bool(rows))

    def _build(self, shape: list[list[type[Control]]]) -> None:
        for old in self._rows:
            old.hide()
            old.deleteLater()
        self._shape = shape
        self._rows = [QWidget() for _ in shape]
        self.widgets = []
        for holder, kinds in zip(self._rows, shape, strict=True):
            row = QHBoxLayout(holder)
            row.setContentsMargins(0, 0, 0, 0)
            for kind in kinds:
                self.widgets.append(widget := _WIDGET_FOR[kind]())
                widget.selected.connect(
                    self.launched.emit if kind is Launch else self.selected.emit
                )
                row.addWidget(widget, stretch=100 if kind in (Slider, TextBox) else 0)
            row.addStretch(1)
            self._column.addWidget(holder)
