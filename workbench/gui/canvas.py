"""A `Plot` on screen."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from workbench.gui.graph import KEEP_PIXELS, Graph
from workbench.gui.legend import legend_html
from workbench.gui.marks import ITEM_FOR
from workbench.gui.theme import LIGHT, Theme
from workbench.gui.widgets import plain_label, smaller, tight_column
from workbench.plot import Caption, Line, Mark, Plot, Points, Polygon
from workbench.selection import Selection

_REACH = 9  # pixels within which a press takes hold of a point


class PlotCanvas(QWidget):
    """The left button drags a point that offers it, and otherwise the cursor."""

    cursor_moved = Signal(int)  # to this index of its positions
    selected = Signal(Selection)

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self._theme = LIGHT
        self._cursor_before_press = 0.0
        self._marks: list[Mark] = []
        self._held: tuple[Points, int] | None = None
        self.items: list[Any] = []
        self.legend = QLabel(wordWrap=True, margin=2, textFormat=Qt.TextFormat.RichText)
        self.legend.setFont(smaller(self.font()))
        self.caption = plain_label()
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for label in (self.legend, self.caption):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.graph = Graph()
        self.note = plain_label(wrap=True, muted=True)
        self.note.setContentsMargins(6, 0, 6, 2)
        self.cursor_line = pg.InfiniteLine()
        self.cursor_line.setZValue(1000)
        self.graph.box.addItem(self.cursor_line)
        tight_column(self, self.legend, self.caption, self.graph, self.note).setStretch(2, 1)
        self.graph.pressed.connect(self._press)
        self.graph.dragged.connect(self._drag)
        self.graph.hovered.connect(self._hover)
        self.graph.double_clicked.connect(self._undo_click_and_zoom)

    def show_plot(self, plot: Plot, theme: Theme, step: int) -> None:
        before, self.plot = self.plot, plot
        marks = plot.marks_at(step)
        if list(map(type, self._marks)) != list(map(type, marks)):
            self._make_items(marks, len(plot.marks))
        if before is None or (before.x, before.y) != (plot.x, plot.y) or theme != self._theme:
            self._show_axes(plot, theme)  # only then, so that a zoom survives a live update
        self._theme = theme
        self.caption.clear()
        self._show_marks(0, marks)
        self.cursor_line.setVisible(plot.cursor is not None)
        self.legend.setText(legend_html(marks, theme, self.devicePixelRatioF()))
        self.note.setText(plot.note)
        for label in (self.legend, self.caption, self.note):
            label.setVisible(bool(label.text()))

    def show_step(self, step: int) -> None:
        if self.plot and self.plot.frames:
            self._show_marks(len(self.plot.marks), self.plot.frame(step))

    def show_cursors(self, step: int, checkpoint: int) -> None:
        if self.plot and (cursor := self.plot.cursor):
            index = step if cursor.sets == "step" else checkpoint
            self.cursor_line.setValue(
                float(cursor.positions[min(index, len(cursor.positions) - 1)])
            )

    def show_all(self) -> None:
        if self.plot:
            self.graph.box.setRange(xRange=self.plot.x.limits, yRange=self.plot.y.limits, padding=0)

    def _make_items(self, marks: Sequence[Mark], still: int) -> None:
        for item in filter(None, self.items):
            self.graph.box.removeItem(item)
        self.items = [
            None if isinstance(mark, Caption) else ITEM_FOR[type(mark)]() for mark in marks
        ]
        for layer, (item, mark) in enumerate(zip(self.items, marks, strict=True)):
            if item is not None:
                item.setZValue(layer)
                if layer < still and isinstance(mark, Line | Polygon):
                    item.setCacheMode(KEEP_PIXELS)
                self.graph.box.addItem(item, ignoreBounds=True)

    def _show_marks(self, first: int, marks: Sequence[Mark]) -> None:
        self._marks[first:] = marks
        for item, mark in zip(self.items[first:], marks, strict=True):
            if isinstance(mark, Caption):
                self.caption.setText(mark.text)
            else:
                item.show_mark(mark, self._theme)

    def _show_axes(self, plot: Plot, theme: Theme) -> None:
        self.graph.setBackground(theme.page)
        self.cursor_line.setPen(theme.colour("ink", 0.6), width=1)
        small = smaller(self.font())
        for side, axis in (("bottom", plot.x), ("left", plot.y)):
            drawn = self.graph.axes[side]
            drawn.setVisible(plot.has_axes)
            drawn.setPen(theme.muted)
            drawn.setTextPen(theme.muted)
            drawn.setStyle(
                tickFont=small, tickLength=3, maxTickLevel=1, hideOverlappingLabels=False
            )
            drawn.setLabel(
                html.escape(axis.label),
                color=theme.ink,
                **{"font-size": f"{small.pointSizeF():.1f}pt"},
            )
            drawn.setTicks([list(axis.ticks)] if axis.ticks else None)
        # pyqtgraph's own guess leaves a blank line under the numbers.
        self.graph.axes["bottom"].setHeight(2 * self.fontMetrics().height() + 4)
        self.graph.box.setAspectLocked(plot.equal_scales)
        self.show_all()

    def _point_at(self, pixel: QPoint) -> tuple[Points, int] | None:
        near = [
            (distance, layer, index)
            for layer, mark in enumerate(self._marks)
            if isinstance(mark, Points) and mark.dragged
            for index, (x, y) in enumerate(zip(mark.x, mark.y, strict=True))
            if (distance := (self.graph.pixel_of(x, y) - pixel).manhattanLength()) <= _REACH
        ]
        if not near:
            return None
        _, layer, index = min(near)
        mark = self._marks[layer]
        assert isinstance(mark, Points)
        return mark, index

    def _hover(self, pixel: QPoint) -> None:
        shape = (
            Qt.CursorShape.SizeHorCursor
            if self.plot and self.plot.cursor
            else Qt.CursorShape.ArrowCursor
        )
        self.graph.viewport().setCursor(
            Qt.CursorShape.OpenHandCursor if self._point_at(pixel) else shape
        )

    def _press(self, pixel: QPoint) -> None:
        self._cursor_before_press, self._held = self.cursor_line.value(), self._point_at(pixel)
        self.graph.claimed = bool(self._held or (self.plot and self.plot.cursor))

    def _drag(self, to: QPointF) -> None:
        if self._held and (dragged := self._held[0].dragged):
            self.selected.emit(dragged(self._held[1], to.x(), to.y()))
        else:
            self._move_cursor(to.x())

    def _undo_click_and_zoom(self) -> None:
        self._move_cursor(self._cursor_before_press)
        self.show_all()

    def _move_cursor(self, x: float) -> None:
        if self.plot and (cursor := self.plot.cursor):
            self.cursor_moved.emit(int(np.abs(np.asarray(cursor.positions) - x).argmin()))
