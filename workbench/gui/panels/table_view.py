"""Showing a `Table` on screen."""

import numpy as np
from PySide6.QtCore import QEvent, QItemSelectionModel, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QTableView, QWidget

from workbench.core.errors import WorkbenchError
from workbench.gui.panels.episode_tools import EpisodeTools
from workbench.gui.panels.table_model import TableModel
from workbench.gui.widgets import tight_column
from workbench.plots.filtering import columns_of, kept_rows
from workbench.plots.plot import RowsOfColumns, Table
from workbench.plots.selection import Selection

_MEASURED_ROWS = 300  # for the columns' widths
_NARROW = 370  # pixels in a side column; a wider table wraps its titles


class _Rows(QTableView):
    """Shares its width among the columns in proportion to what they hold."""

    hovered = Signal(int)  # this row, or -1

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self.needed: list[int] = []
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setMinimumSectionSize(10)
            header.setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.verticalHeader().hide()
        self.horizontalHeader().sectionPressed.disconnect()  # which would select the column

    def share_width(self) -> None:
        spare = max(self.viewport().width() - sum(self.needed), 0)
        for column, width in enumerate(self.needed):
            self.setColumnWidth(column, width + spare // len(self.needed))

    def resizeEvent(self, event: QResizeEvent) -> None:
        row = self.visualRect(self.currentIndex())
        was_in_view = row.isValid() and 0 <= row.top() < event.oldSize().height()
        super().resizeEvent(event)
        self.share_width()
        if was_in_view:
            self.scrollTo(self.currentIndex())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.hovered.emit(self.rowAt(int(event.position().y())))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(-1)


class TableView(QWidget):
    chosen = Signal(str, list)  # the part of the selection, and the keys of the selected rows
    worst_chosen = Signal(object)  # its key
    pointed = Signal(object)  # at this neuron, or None

    def __init__(self) -> None:
        super().__init__()
        self._selected: list[int] = []
        self._is_marking = False
        self._is_complete = True
        self._wants_worst = False
        self.model = TableModel(self)
        self.rows = _Rows()
        self.rows.setModel(self.model)
        self.header = self.rows.horizontalHeader()
        self.header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.tools = EpisodeTools()
        self.tools.hide()
        tight_column(self, self.tools, self.rows).setStretch(1, 1)
        self.setFocusProxy(self.rows)
        self.rows.selectionModel().selectionChanged.connect(self._row_chosen)
        self.rows.hovered.connect(self._hover)
        self.header.sortIndicatorChanged.connect(lambda column, order: self._sort(column, order))
        self.tools.filter.textChanged.connect(self._rearrange)
        self.tools.worst.clicked.connect(self._open_worst)
        for field in (self.tools.filter, self.tools.seed):  # the keys then scrub again
            field.returnPressed.connect(self.rows.setFocus)

    def show_table(
        self,
        table: Table,
        widest: list[set[str]] | None,
        selection: Selection,
        is_complete: bool = True,
    ) -> None:
        """Show a table. `widest` is its `widest_texts`, or None if these cells are on show."""
        selected = list(selection.neurons) if table.selects == "neuron" else [selection.episode_key]
        if table.selects == "episode" and selection.task_changes:  # no row is that episode
            selected = []
        is_other_selection = selected != self._selected
        self._selected = selected
        self._is_complete = is_complete
        if widest is not None:
            scrolled = self.rows.verticalScrollBar().value()
            current = self.rows.visualRect(self.rows.currentIndex())
            follows = is_other_selection or self.rows.viewport().rect().intersects(current)
            self._arrange(table)
            self._fit(table, widest)
            self._mark_selected(scrolled)
            if follows:
                self.rows.scrollTo(self.rows.currentIndex())
        elif self._highlighted_keys() != sorted(key for key in selected if key in self.model.keys):
            self._mark_selected(None)
        if self._wants_worst and is_complete:
            self._open_worst()

    def mark(self, neuron: int | None) -> None:
        if self.model.table.selects == "neuron" and neuron != self.model.marked:
            self.model.marked = neuron
            self.rows.viewport().update()

    def _arrange(self, table: Table) -> None:
        kept = None
        self.tools.setVisible(table.selects == "episode")
        if table.selects == "episode":
            try:
                kept = kept_rows(table, self.tools.filter.text())
                self.tools.show_problem("")
            except WorkbenchError as error:
                self.tools.show_problem(str(error))
            self._show_scores(table, kept)
        self.model.replace(table, kept)

    def _show_scores(self, table: Table, kept: np.ndarray | None) -> None:
        """Show the histogram of the scores in the rows that the filter keeps."""
        scores = np.zeros(0) if table.scores is None else table.scores
        counted = np.isfinite(scores)
        for widget in (self.tools.worst, self.tools.histogram):
            widget.setVisible(bool(counted.any()))
        if counted.any():
            shown = scores[counted if kept is None else counted & kept].astype(float)
            summary = f"{len(shown):,} scored"
            if len(shown) < counted.sum():
                summary = f"{len(shown):,} of {counted.sum():,}"
            if len(shown):
                summary += f", {'mean' if np.ptp(shown) else 'all'} {shown.mean():z.4g}"
            self.tools.histogram.show_scores(shown, summary if self._is_complete else "so far")

    def _rearrange(self) -> None:
        self._arrange(self.model.table)
        self.rows.share_width()
        self._mark_selected(0)

    def _open_worst(self) -> None:
        """Open the worst episode, once the table has all the episodes."""
        self._wants_worst = not self._is_complete
        table = self.model.table
        if self._is_complete and table.scores is not None:
            with QSignalBlocker(self.header):
                self.header.setSortIndicator(table.score_column, Qt.SortOrder.AscendingOrder)
            self._sort(table.score_column, Qt.SortOrder.AscendingOrder, worst_first=True)
            if len(self.model.keys):
                self.worst_chosen.emit(int(self.model.keys[0]))
            self.rows.setFocus()

    def _fit(self, table: Table, widest: list[set[str]]) -> None:
        selectable = table.selects is not None
        modes = QAbstractItemView.SelectionMode
        by_part = {"neuron": modes.ExtendedSelection, "episode": modes.SingleSelection}
        self.rows.setSelectionMode(by_part.get(table.selects or "", modes.NoSelection))
        self.rows.setFocusPolicy(
            Qt.FocusPolicy.StrongFocus if selectable else Qt.FocusPolicy.NoFocus
        )
        self.header.setSectionsClickable(selectable)
        measure = self.rows.fontMetrics().horizontalAdvance
        cells = [max(map(measure, texts), default=0) + measure("  ") + 7 for texts in widest]

        def width_of(title: str) -> int:
            lines = (f"{title} ▴" if selectable else title).split("\n")
            return max(measure(f" {line} ") for line in lines) + 3

        titles = [str(column.title) for column in table.columns]
        if sum(map(max, cells, map(width_of, titles))) > _NARROW:
            titles = [
                title if width_of(title) <= room else min(_wrappings(title), key=width_of)
                for title, room in zip(titles, cells, strict=True)
            ]
        self.model.set_titles(titles)
        self.rows.needed = list(map(max, cells, map(width_of, titles)))
        self.rows.share_width()

    def _sort(self, column: int, order: Qt.SortOrder, worst_first: bool = False) -> None:
        self.model.worst_first = worst_first
        self.model.sorting = (column, order)
        self._rearrange()

    def _mark_selected(self, scroll_to: int | None) -> None:
        """Scroll to this position, or else to the selected row."""
        selected = self._selected if self.model.table.selects else []
        found = np.flatnonzero(np.isin(self.model.keys, selected))
        rows = [self.model.index(row, 0) for row in found.tolist()]
        self._is_marking = True
        self.rows.clearSelection()
        flags = QItemSelectionModel.SelectionFlag
        if rows:
            self.rows.selectionModel().setCurrentIndex(rows[0], flags.NoUpdate)
        for row in rows:
            self.rows.selectionModel().select(row, flags.Select | flags.Rows)
        self._is_marking = False
        if scroll_to is not None:
            self.rows.doItemsLayout()
            self.rows.verticalScrollBar().setValue(scroll_to)

    def _highlighted_keys(self) -> list[int]:
        rows = self.rows.selectionModel().selectedRows()
        return sorted({int(self.model.keys[row.row()]) for row in rows})

    def _row_chosen(self) -> None:
        if not self._is_marking and (keys := self._highlighted_keys()) and keys != self._selected:
            self._selected = keys  # the table may be drawn again only after the next click
            self.chosen.emit(self.model.table.selects, keys)

    def _hover(self, row: int) -> None:
        if self.model.table.selects == "neuron":
            self.pointed.emit(int(self.model.keys[row]) if row >= 0 else None)


def _wrappings(title: str) -> list[str]:
    """Return a title on one line, and broken in two after each word that is more than a sign."""
    spaces = [at for at in range(2, len(title) - 2) if title[at] == " "]
    return [title, *(f"{title[:at]}\n{title[at + 1 :]}" for at in spaces)]


def same_cells(table: Table, other: Table) -> bool:
    if table.columns != other.columns or len(table.rows) != len(other.rows):
        return False
    if isinstance(table.rows, RowsOfColumns):
        pairs = zip(columns_of(table), columns_of(other), strict=True)
        return all(
            a is b or np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
            for a, b in pairs
        )
    # Comparing the cells is quick, but NaN is never equal to itself.
    return table.rows == other.rows or table.texts() == other.texts()


def widest_texts(table: Table) -> list[set[str]]:
    """Return a sample of each column's texts, which includes a long column's extremes."""
    rows = {*range(0, len(table.rows), 1 + len(table.rows) // _MEASURED_ROWS)}
    if len(table.rows) > _MEASURED_ROWS:
        for values in columns_of(table):
            sizes = np.char.str_len(values) if values.dtype.kind == "U" else np.nan_to_num(values)
            rows |= {int(sizes.argmin()), int(sizes.argmax())}
    sample = [table.rows[row] for row in rows]
    return [
        {column.text(row[index]) for row in sample} for index, column in enumerate(table.columns)
    ]
