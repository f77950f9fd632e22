"""The export dialog's fields for each series: its name, its colour and its line."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QVBoxLayout, QWidget

from workbench.export.edits import Series
from workbench.export.series import Look
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.fields import ColourField, LabelField, in_a_row
from workbench.gui.widgets import plain_label
from workbench.plots.colours import DASH_PATTERNS

_MOST_ROWS = 100


class SeriesRow(QWidget):
    """The fields of one series. `changed` gives the names and the values of those that changed."""

    changed = Signal(dict)

    def __init__(self, key: str, edit: Series) -> None:
        super().__init__()
        self.name = LabelField(f"Name of {key}")
        self.name.show_default(key)
        self.name.show_label(edit.name)
        self.colour = ColourField(f"Colour of {key}")
        self.line = QComboBox()
        self.line.setAccessibleName(f"Line of {key}")
        self.line.addItems(list(DASH_PATTERNS))
        self.weight = QDoubleSpinBox(minimum=0.2, maximum=5, singleStep=0.25, prefix="×")
        self.weight.setValue(edit.weight)
        self.weight.setToolTip("The width of its lines and the size of its points")
        self.legend = QCheckBox("Legend")
        self.legend.setChecked(edit.legend)
        self.legend.setAccessibleName(f"{key} is in the legend")
        self.shown = QCheckBox("Draw")
        self.shown.setChecked(edit.shown)
        self.shown.setAccessibleName(f"{key} is drawn")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 6)
        column.setSpacing(2)
        column.addLayout(in_a_row(self.name, self.legend))
        column.addLayout(in_a_row(self.colour, self.line, self.weight, self.shown))

        self.name.edited.connect(lambda: self.changed.emit({"name": self.name.label() or None}))
        self.colour.chosen.connect(lambda colour: self.changed.emit({"colour": colour}))
        self.line.textActivated.connect(lambda dash: self.changed.emit({"line": dash}))
        self.weight.valueChanged.connect(lambda weight: self.changed.emit({"weight": weight}))
        self.legend.clicked.connect(lambda is_on: self.changed.emit({"legend": is_on}))
        self.shown.clicked.connect(lambda is_on: self.changed.emit({"shown": is_on}))

    def show_look(self, look: Look, edit: Series) -> None:
        self.colour.show_colour(edit.colour or look.colour)
        self.line.setEnabled(look.dash is not None)
        for field in (self.colour, self.line, self.weight, self.shown):
            field.setVisible(not look.is_key)
        self.shown.setEnabled(not look.is_owner)
        with QSignalBlocker(self.line):
            self.line.setCurrentText(edit.line or look.dash or "solid")


class SeriesForm(QWidget):
    """A row for each series of the figure. An edit holds in every panel."""

    def __init__(self, draft: RecipeDraft) -> None:
        super().__init__()
        self._draft = draft
        self._shown: tuple[object, object] = (None, None)
        self.rows: dict[str, SeriesRow] = {}
        self._column = QVBoxLayout(self)
        self._hint = plain_label(wrap=True, muted=True)
        self._column.addWidget(self._hint)
        self._column.addStretch()
        draft.previewed.connect(self._show_series)

    def _show_series(self) -> None:
        looks, edits = self._draft.preview.looks, self._draft.recipe.series
        if (looks, edits) == self._shown:
            return
        self._shown = looks, edits
        hint = "A name, a colour or a line holds in every panel." if looks else "It has no series."
        if len(looks) > _MOST_ROWS:
            hint += f" Only the first {_MOST_ROWS} are listed; the recipe can name any."
        self._hint.setText(hint)
        for key, row in self.rows.items():
            row.setVisible(key in looks)
        for key, look in list(looks.items())[:_MOST_ROWS]:
            edit = edits.get(key, Series())
            if key not in self.rows:
                self.rows[key] = row = SeriesRow(key, edit)
                row.changed.connect(lambda changes, key=key: self._change(key, changes))
                self._column.insertWidget(self._column.count() - 1, row)
            self.rows[key].show_look(look, edit)

    def _change(self, key: str, changes: dict[str, object]) -> None:
        edits = dict(self._draft.recipe.series)
        edits[key] = edits.get(key, Series()).model_copy(update=changes)
        self._draft.change(series={name: edit for name, edit in edits.items() if edit != Series()})
