"""The export dialog's texts, arrows, reference lines and shaded spans."""

import math
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QFormLayout,
    QGridLayout,
    QListWidget,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export.edits import Annotation, as_typed
from workbench.export.recipe import MOST_ANNOTATIONS
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.fields import (
    ColourField,
    LabelField,
    number_field,
    number_in,
    number_text,
)
from workbench.gui.widgets import plain_label
from workbench.plots.plot import Axis

Place = tuple[float, float]  # shares of a panel's axes, from their lower left corner

# Each tool's kind of annotation, and its coordinates.
_TOOLS = {
    "Text": ("text", ("x", "y")),
    "Arrow": ("arrow", ("x", "y", "to_x", "to_y")),
    "Vertical line": ("line", ("x",)),
    "Horizontal line": ("line", ("y",)),
    "Span of x": ("span", ("x", "to_x")),
    "Span of y": ("span", ("y", "to_y")),
}
_FIRST_PLACES = {"arrow": ((0.3, 0.75), (0.5, 0.55)), "span": ((0.4, 0.4), (0.6, 0.6))}
_MIDDLE = (0.5, 0.5)
_LEAST_DRAG = 0.01


class AnnotationForm(QWidget):
    """The form that adds annotations to a panel. A click or a drag on the page places one."""

    selected = Signal()

    def __init__(self, draft: RecipeDraft) -> None:
        super().__init__()
        self._draft = draft
        self.tools = {title: QPushButton(title, autoDefault=False) for title in _TOOLS}
        self.list = QListWidget()
        self.list.setMaximumHeight(96)
        self.text = LabelField("The annotation's text")
        self.colour = ColourField("The annotation's colour")
        self.places = {name: number_field(name) for name in ("x", "y", "to_x", "to_y")}
        self.remove = QPushButton("Remove", autoDefault=False)
        self._hint = plain_label(wrap=True, muted=True)

        tools = QGridLayout()
        for index, (title, button) in enumerate(self.tools.items()):
            tools.addWidget(button, *divmod(index, 2))
            button.clicked.connect(partial(self._add, title))
        self._fields = QWidget()
        self._form = form = QFormLayout(self._fields)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Text", self.text)
        form.addRow("Colour", self.colour)
        for name, field in self.places.items():
            form.addRow(name.replace("_", " "), field)
            field.textEdited.connect(
                lambda _, name=name: draft.attempt(name + " of it", partial(self._type, name))
            )
        form.addRow("", self.remove)
        column = QVBoxLayout(self)
        column.addLayout(tools)
        for widget in (self.list, self._hint, self._fields):
            column.addWidget(widget)
        column.addStretch()

        self.list.currentRowChanged.connect(self._show_current)
        self.text.edited.connect(lambda: self._change(text=self.text.label() or ""))
        self.colour.chosen.connect(lambda colour: self._change(colour=colour))
        self.remove.clicked.connect(self._remove)
        draft.turned.connect(partial(self._list, -1))
        self._list(-1)

    @property
    def current(self) -> Annotation | None:
        row = self.list.currentRow()
        return self._draft.panel.annotations[row] if row >= 0 else None

    def place(self, start: Place, end: Place) -> None:
        """Put the current annotation where the mouse has been dragged, or has clicked."""
        if (annotation := self.current) is None:
            return
        if not {"to_x", "to_y"} & annotation.coordinates.keys():
            start = end
        elif math.dist(start, end) < _LEAST_DRAG:
            return
        self._change(**self._coordinates(tuple(annotation.coordinates), start, end))
        self._show_current()

    def _coordinates(self, names: tuple[str, ...], start: Place, end: Place) -> dict[str, float]:
        facts = self._draft.facts
        assert facts
        values = {
            "x": _value_at(facts.x, start[0]),
            "y": _value_at(facts.y, start[1]),
            "to_x": _value_at(facts.x, end[0]),
            "to_y": _value_at(facts.y, end[1]),
        }
        return {name: values[name] for name in names}

    def _add(self, title: str) -> None:
        annotations = self._draft.panel.annotations
        if self._draft.facts and len(annotations) < MOST_ANNOTATIONS:
            kind, names = _TOOLS[title]
            coordinates = self._coordinates(names, *_FIRST_PLACES.get(kind, (_MIDDLE, _MIDDLE)))
            new = Annotation.model_validate(
                {"kind": kind, "text": "Text" * (kind == "text")} | coordinates
            )
            self._draft.change_panel(annotations=(*annotations, new))
            self._list(len(annotations))
            self.text.setFocus()
            self.text.line.selectAll()

    def _remove(self) -> None:
        annotations = list(self._draft.panel.annotations)
        del annotations[self.list.currentRow()]
        self._forget_problems()
        self._draft.change_panel(annotations=tuple(annotations))
        self._list(-1)

    def _type(self, name: str) -> None:
        if (value := number_in(self.places[name].text())) is None:
            raise WorkbenchError(f"The annotation needs a number for {name.replace('_', ' ')}")
        self._change(**{name: value})

    def _change(self, **changes: object) -> None:
        annotations = list(self._draft.panel.annotations)
        row = self.list.currentRow()
        annotations[row] = annotations[row].model_copy(update=changes)
        self.list.item(row).setText(_describe_annotation(annotations[row]))
        self._draft.change_panel(annotations=tuple(annotations))

    def _list(self, current: int) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems(list(map(_describe_annotation, self._draft.panel.annotations)))
            self.list.setCurrentRow(current)
        self._show_current()

    def _forget_problems(self) -> bool:
        """Clear the problems of this form's fields, and return whether there were any."""
        forgotten = [self._draft.problems.pop(name + " of it", "") for name in self.places]
        return any(forgotten)

    def _show_current(self) -> None:
        annotation = self.current
        if self._forget_problems():
            self._draft.edited.emit()
        self._fields.setVisible(annotation is not None)
        self._hint.setText("Add one to this panel, or choose one to change it.")
        if annotation:
            is_dragged = annotation.kind in _FIRST_PLACES
            self._hint.setText(f"{'Drag' if is_dragged else 'Click'} in its panel to place it.")
            self.text.show_label(annotation.text or None)
            self.colour.show_colour(annotation.colour)
            for name, field in self.places.items():
                field.setText(number_text(getattr(annotation, name)))
                self._form.setRowVisible(field, name in annotation.coordinates)
        self.selected.emit()


def _value_at(axis: Axis, share: float) -> float:
    """Return the value at a share of an axis, rounded to about a three-hundredth of it."""
    low, high = axis.limits
    share = min(max(share, 0.003), 0.997)
    if axis.is_logarithmic:
        return float(f"{low * (high / low) ** share:.3g}")
    return float(round(low + share * (high - low), -math.floor(math.log10((high - low) / 300))))


def _describe_annotation(annotation: Annotation) -> str:
    text = as_typed(annotation.text)
    tool = (annotation.kind, tuple(annotation.coordinates))
    title = next(title for title, known in _TOOLS.items() if known == tool)
    return f"{title}: {text}" if text else title
