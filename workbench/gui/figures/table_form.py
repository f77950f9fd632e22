"""The export dialog's fields for a table: its rows, arms and columns, and its digits."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export.edits import MOST_DECIMALS, TableLayout
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.fields import in_a_row, small_button
from workbench.gui.widgets import plain_label

_MOST_LISTED = 500
_MOST_IN_SIGHT = 6


class TickList(QWidget):
    """A list of names to tick, and to drag into another order."""

    edited = Signal()

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._heading = plain_label(title)
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.setAccessibleName(title)
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setToolTip("Tick those to keep, and drag them into order")
        self.all = small_button("All", f"Tick all the {title.lower()}")
        self.none = small_button("None", f"Untick all the {title.lower()}")
        heading = in_a_row(self._heading, self.all, self.none)
        heading.setStretch(0, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(heading)
        column.addWidget(self.list)
        self.list.itemChanged.connect(self.edited)
        self.list.model().rowsMoved.connect(self.edited)
        self.all.clicked.connect(lambda: self._tick_all(Qt.CheckState.Checked))
        self.none.clicked.connect(lambda: self._tick_all(Qt.CheckState.Unchecked))
        self.hide()

    @property
    def ticked(self) -> list[str]:
        items = map(self.list.item, range(self.list.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def offer(self, names: Sequence[str], ticked: Sequence[str]) -> None:
        """List the names, with those that are `ticked` in that order among the others."""
        chosen = {name.casefold(): place for place, name in enumerate(ticked)}
        listed = list(names[:_MOST_LISTED])
        if len(ticked) <= _MOST_LISTED:
            listed += [name for name in names[_MOST_LISTED:] if name.casefold() in chosen]
        in_order = iter(sorted(listed, key=lambda name: chosen.get(name.casefold(), len(chosen))))
        with QSignalBlocker(self.list):
            self.list.clear()
            for name in listed:
                is_ticked = name.casefold() in chosen
                item = QListWidgetItem(next(in_order) if is_ticked else name, self.list)
                item.setCheckState(Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
        more = f" ({len(listed)} of {len(names):,} are listed)" if len(listed) < len(names) else ""
        self._heading.setText(self._title + more)
        line, frame = self.list.sizeHintForRow(0), 2 * self.list.frameWidth() + 2
        self.list.setMinimumHeight(line * min(len(listed), _MOST_IN_SIGHT) + frame)
        self.setMaximumHeight(self.all.sizeHint().height() + line * len(listed) + frame)
        self.setVisible(len(names) > 1)

    def _tick_all(self, state: Qt.CheckState) -> None:
        with QSignalBlocker(self.list):
            for row in range(self.list.count()):
                self.list.item(row).setCheckState(state)
        self.edited.emit()


class TableForm(QWidget):
    def __init__(self, draft: RecipeDraft) -> None:
        super().__init__()
        self._draft = draft
        self._is_listed = False
        self.by_arm = QCheckBox("Arms as columns")
        self.decimals = QSpinBox(minimum=-1, maximum=MOST_DECIMALS)
        self.decimals.setAccessibleName("Decimals")
        self.decimals.setSpecialValueText("automatic")
        self.decimals.setToolTip("Automatic is as many as each number's interval supports")
        self.lists = {kind: TickList(kind.capitalize()) for kind in ("columns", "rows", "arms")}
        self.reset = QPushButton("Reset", autoDefault=False)
        top = in_a_row(self.by_arm, "Decimals", self.decimals, self.reset)
        top.insertStretch(1)
        column = QVBoxLayout(self)
        column.addLayout(top)
        for kind, names in self.lists.items():
            column.addWidget(names, stretch=100)
            names.edited.connect(partial(draft.attempt, kind, partial(self._choose, kind)))
        column.addStretch(1)
        self.by_arm.hide()
        self._show_layout()
        self.by_arm.clicked.connect(lambda is_on: self._change(arms_as_columns=is_on))
        self.decimals.valueChanged.connect(lambda n: self._change(decimals=None if n < 0 else n))
        self.reset.clicked.connect(self._reset)
        draft.previewed.connect(self._offer)

    @property
    def _layout(self) -> TableLayout:
        return self._draft.panel.table or TableLayout()

    def _show_layout(self) -> None:
        self.by_arm.setChecked(self._layout.arms_as_columns)
        with QSignalBlocker(self.decimals):
            self.decimals.setValue(-1 if self._layout.decimals is None else self._layout.decimals)

    def _offer(self) -> None:
        """Fill the lists once. The columns follow the usual ones until the user chooses."""
        choices, layout = self._draft.preview.choices, self._layout
        if choices is None or self._draft.problems:
            return
        self.by_arm.setVisible(bool(choices.arms))
        if not self._is_listed:
            self.lists["rows"].offer(choices.rows, layout.rows or choices.rows)
            self.lists["arms"].offer(choices.arms, layout.arms or choices.arms)
        if not self._is_listed or layout.columns is None:
            self.lists["columns"].offer(choices.columns, layout.columns or choices.usual_columns)
        self._is_listed = True

    def _choose(self, kind: str) -> None:
        names = self.lists[kind].ticked
        if not names:
            raise WorkbenchError(f"Tick at least one of the {kind}")
        # With all of them, the recipe also takes any that the table has later.
        every = getattr(self._draft.preview.choices, kind)
        is_all = kind != "columns" and names == every[:_MOST_LISTED]
        self._change(**{kind: None if is_all else tuple(names)})

    def _change(self, **changes: object) -> None:
        layout = self._layout.model_copy(update=changes)
        self._draft.change_panel(table=None if layout == TableLayout() else layout)

    def _reset(self) -> None:
        self._is_listed = False
        self._draft.problems.clear()
        self._draft.change_panel(table=None)
        self._show_layout()
