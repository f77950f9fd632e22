"""A `Table` as Qt's model. It makes a cell's text only when it is shown, so length costs little."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QWidget

from workbench.gui.widgets import plain_tip
from workbench.plots.filtering import columns_of
from workbench.plots.plot import Table

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_DISPLAY = int(Qt.ItemDataRole.DisplayRole)
_ALIGNMENT = int(Qt.ItemDataRole.TextAlignmentRole)
_BACKGROUND = int(Qt.ItemDataRole.BackgroundRole)
_FOREGROUND = int(Qt.ItemDataRole.ForegroundRole)
_CENTRED = Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | _CENTRED
_RIGHT = Qt.AlignmentFlag.AlignRight | _CENTRED


class TableModel(QAbstractTableModel):
    """Qt's model of a `Table`, which sorts and filters its rows.

    Attributes:
        order: The table's row at each position on screen.
        keys: What each position selects.
        titles: The columns' titles as they are wrapped.
        marked: The key whose row is tinted.
        worst_first: Whether the rows whose scores do not count go last, in grey.
    """

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._owner = parent
        self.table = Table((), ())
        self.order = self.keys = np.zeros(0, int)
        self.titles: list[str] = []
        self.marked: int | None = None
        self.worst_first = False
        self.sorting = (0, Qt.SortOrder.AscendingOrder)

    def replace(self, table: Table, kept: np.ndarray | None = None) -> None:
        """Show the rows for which `kept` [row] is true, or all of them."""
        self.beginResetModel()
        self.table = table
        order = (
            self._sorted_rows(table) if table.selects and table.rows else np.arange(len(table.rows))
        )
        self.order = order if kept is None else order[kept[order]]
        self.keys = np.array(table.keys)[self.order] if table.keys else self.order
        self.endResetModel()

    def set_titles(self, titles: list[str]) -> None:
        self.titles = titles
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, max(len(titles) - 1, 0))

    def _sorted_rows(self, table: Table) -> np.ndarray:
        """Return the rows' indices in sorted order. Rows without a value come last."""
        column, direction = self.sorting
        column = min(column, len(table.columns) - 1)
        is_score = self.worst_first and table.scores is not None
        values = columns_of(table)[column]
        ranks = np.unique(values, return_inverse=True)[1]
        ranks = -ranks if direction == Qt.SortOrder.DescendingOrder else ranks
        counted = np.asarray(table.scores if is_score else values)
        return np.lexsort((ranks, counted != counted))

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: _Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            cell = self.table.rows[self.order[index.row()]][index.column()]
            return f" {self.table.columns[index.column()].text(cell)} "
        if (
            role == _BACKGROUND
            and self.marked is not None
            and self.keys[index.row()] == self.marked
        ):
            colour = self._owner.palette().highlight().color()
            colour.setAlphaF(0.25)
            return colour
        if role == _FOREGROUND and self.worst_first and (scores := self.table.scores) is not None:
            counts = np.isfinite(scores[self.order[index.row()]])
            return None if counts else self._owner.palette().placeholderText()
        return self._alignment(index.column()) if role == _ALIGNMENT else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self.table.columns):
            return None
        if role == _DISPLAY:
            column, direction = self.sorting
            arrow = "▴" if direction == Qt.SortOrder.AscendingOrder else "▾"
            is_sorted = self.table.selects and section == column
            title = self.titles[section] if section < len(self.titles) else ""
            return f" {title} {arrow if is_sorted else ''}".replace("\n", " \n ")
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip(self.table.columns[section].help)
        at_bottom = self._alignment(section) ^ _CENTRED | Qt.AlignmentFlag.AlignBottom
        return at_bottom if role == _ALIGNMENT else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        return _RIGHT if self.table.columns[column].numeric else _LEFT
