"""A plot's sliders and buttons, in a strip under it."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from workbench.gui.widgets import JumpingSlider, plain_label
from workbench.gui.workspace import Workspace
from workbench.plot import Button, Control, Slider


class _SliderRow(QWidget):
    placement = Qt.AlignmentFlag.AlignVCenter

    def __init__(self, control: Slider, workspace: Workspace) -> None:
        super().__init__()
        self._knob, self._workspace = control.knob, workspace
        self.slider, self._value = JumpingSlider(control.label), plain_label()
        self._value.setFixedWidth(self.fontMetrics().horizontalAdvance("−00.00"))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (plain_label(control.label), self.slider, self._value):
            row.addWidget(widget)
        self.slider.valueChanged.connect(self._moved)

    def show_control(self, control: Slider) -> None:
        knob, value = self._knob, self._workspace.selection.read(self._knob)
        self.slider.show_position(
            round((value - knob.low) / knob.step), round((knob.high - knob.low) / knob.step) + 1
        )
        self._value.setText(f"{value:g}")

    def _moved(self, index: int) -> None:
        value = round(self._knob.low + index * self._knob.step, 9)
        self._workspace.select(self._workspace.selection.turned(self._knob, value))


class _Button(QPushButton):
    placement = Qt.AlignmentFlag.AlignCenter

    def __init__(self, control: Button, workspace: Workspace) -> None:
        super().__init__(control.label)
        self._control, self._workspace = control, workspace
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clicked.connect(self._press)

    def show_control(self, control: Button) -> None:
        self._control = control
        self.setEnabled(control.gives is not None)

    def _press(self) -> None:
        if self._control.gives:
            self._workspace.select(self._control.gives)


class ControlStrip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.widgets: dict[str, Any] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(6, 2, 6, 4)

    def show_controls(self, controls: Sequence[Control]) -> None:
        if list(self.widgets) != [control.label for control in controls]:
            for widget in self.widgets.values():
                widget.hide()
                widget.deleteLater()
            self.widgets = {
                each.label: _WIDGET_FOR[type(each)](each, self._workspace) for each in controls
            }
            for widget in self.widgets.values():
                self._row.addWidget(widget, alignment=widget.placement)
        for control in controls:
            self.widgets[control.label].show_control(control)
        self.setVisible(bool(controls))


_WIDGET_FOR: dict[type[Control], Any] = {Slider: _SliderRow, Button: _Button}
