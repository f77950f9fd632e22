"""Showing a `Plot` on screen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.gui.panels.graph import KEEP_PIXELS, Graph
from workbench.gui.panels.legend import LegendBar
from workbench.gui.panels.marks import item_type
from workbench.gui.panels.pointer import Pointer
from workbench.gui.theme import LIGHT, Theme
from workbench.gui.widgets import plain_label, smaller, tight_column
from workbench.plots.plot import Caption, HeatMap, Line, Mark, Plot, Points, Polygon
from workbench.plots.reading import PATH_REACH, Reader
from workbench.plots.selection import Selection

_REACH = 9  # pixels within which a press takes hold of a point


def ready_to_paint(marks: Sequence[Mark]) -> Sequence[Mark]:
    """Colour the heat maps among these marks, which the window's thread then need not do."""
    for mark in marks:
        if isinstance(mark, HeatMap):
            _ = mark.pixels
    return marks


class PlotCanvas(QWidget):
    """The widget that shows a plot.

    The left button clicks or drags a point if one is near, and otherwise moves the cursor.
    """

    cursor_moved = Signal(int)  # to this index of its positions
    selected = Signal(Selection)
    path_clicked = Signal(int)  # at this step
    pointed = Signal(object, str)  # at this neuron or None, and this run or ""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self._theme = LIGHT
        self._cursor_before_press = 0.0
        self._marks: list[Mark] = []
        self._grabbed: tuple[Points, int] | None = None
        self.items: list[Any] = []
        self.legend = LegendBar()
        self.caption = plain_label()
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.graph = Graph()
        self.pointer = Pointer(self.graph)
        self._reader: Reader | None = None
        self.cursor_line = pg.InfiniteLine()
        self.cursor_line.setZValue(1000)
        self.graph.box.addItem(self.cursor_line)
        tight_column(self, self.legend, self.caption, self.graph).setStretch(2, 1)
        self.graph.pressed.connect(self._press)
        self.graph.dragged.connect(self._drag)
        self.graph.hovered.connect(self._hover)
        self.graph.mouse_left.connect(self._leave)
        self.graph.double_clicked.connect(self._undo_click_and_zoom)

    def show_plot(self, plot: Plot, theme: Theme, frame: Sequence[Mark] = ()) -> None:
        """Show a plot whose x axis is linear, and the marks of one of its steps."""
        before, self.plot = self.plot, plot
        marks = [*plot.marks, *frame]
        self._reader = Reader(plot)
        self.pointer.hide_reading()
        if list(map(item_type, self._marks)) != list(map(item_type, marks)):
            self._make_items(marks, len(plot.marks))
        if before is None or (before.x, before.y) != (plot.x, plot.y) or theme != self._theme:
            self._show_axes(plot, theme)  # only then, so that a zoom survives a live update
        self._theme = theme
        self.caption.clear()
        self._show_marks(0, marks)
        self.cursor_line.setVisible(plot.cursor is not None)
        self.legend.show_marks(marks, theme)
        self.caption.setVisible(bool(self.caption.text()))

    def show_frame(self, marks: Sequence[Mark]) -> None:
        """Show another step's marks."""
        assert self.plot
        self.pointer.hide_reading()
        self._show_marks(len(self.plot.marks), marks)

    def mark(self, neuron: int | None, run: str) -> None:
        if self.plot:
            self.pointer.mark(self.plot, neuron, run, self._theme)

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
        for item in self.items:
            if item is not None:
                self.graph.box.removeItem(item)
        self.items = [kind and kind() for kind in map(item_type, marks)]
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
        self.cursor_line.setPen(theme.colour("ink", 0.6), width=self.devicePixelRatioF())
        small = smaller(self.font())
        for side, axis in (("bottom", plot.x), ("left", plot.y)):
            drawn = self.graph.axes[side]
            drawn.setVisible(plot.has_axes)
            drawn.setPen(theme.muted)
            drawn.setTextPen(theme.muted)
            drawn.setStyle(
                tickFont=small, tickLength=3, maxTickLevel=1, hideOverlappingLabels=False
            )
            drawn.show_label(axis.label, theme.ink, small)
            drawn.setTicks([list(axis.ticks)] if axis.ticks else None)
        # pyqtgraph's own guess leaves a blank line under the numbers.
        self.graph.axes["bottom"].setHeight(2 * self.fontMetrics().height() + 4)
        self.graph.box.setAspectLocked(plot.equal_scales)
        self.show_all()

    def _point_at(self, pixel: QPoint) -> tuple[Points, int] | None:
        """The mark and the index of the nearest point that can be clicked or dragged."""
        at = self.graph.place_of(pixel)
        (across, up) = self.graph.box.viewPixelSize()
        nearest = float(_REACH)
        found = None
        for mark in self._marks:
            if isinstance(mark, Points) and (mark.dragged or mark.clicked) and len(mark.x):
                away = np.hypot(
                    np.subtract(mark.x, at.x()) / across, np.subtract(mark.y, at.y()) / up
                )
                if away.min() <= nearest:
                    nearest = away.min()
                    found = (mark, int(away.argmin()))
        return found

    def _hover(self, pixel: QPoint) -> None:
        shapes = Qt.CursorShape
        point = self._point_at(pixel)
        self._read(pixel)
        if point or (self.plot and self.plot.clicked) or self._is_on_path(pixel):
            shape = (
                shapes.OpenHandCursor if point and point[0].dragged else shapes.PointingHandCursor
            )
        else:
            shape = shapes.SizeHorCursor if self.plot and self.plot.cursor else shapes.ArrowCursor
        self.graph.viewport().setCursor(shape)

    def _read(self, pixel: QPoint) -> None:
        at = self.graph.place_of(pixel)
        if not (self.plot and self._reader and self.graph.box.viewRect().contains(at)):
            self._leave()
            return
        reading = self._reader.read(self._marks, at.x(), at.y(), self.graph.box.viewPixelSize())
        if reading:
            self.pointer.show_reading(reading, pixel, self._theme)
        else:
            self.pointer.hide_reading()
        neuron = self.plot.neurons.at(at.x(), at.y()) if self.plot.neurons else None
        self.pointed.emit(neuron, reading.run if reading else "")

    def _leave(self) -> None:
        self.pointer.hide_reading()
        self.pointed.emit(None, "")

    def _step_near(self, at: QPointF) -> tuple[int, float]:
        assert self._reader
        return self._reader.step_near(at.x(), at.y(), self.graph.box.viewPixelSize())

    def _is_on_path(self, pixel: QPoint) -> bool:
        has_path = self.plot is not None and self.plot.path is not None
        return has_path and self._step_near(self.graph.place_of(pixel))[1] <= PATH_REACH

    def _press(self, pixel: QPoint) -> None:
        self._cursor_before_press = self.cursor_line.value()
        self._grabbed = self._point_at(pixel)
        self.pointer.hide_reading()
        takes_clicks = self.plot and (self.plot.cursor or self.plot.clicked)
        self.graph.claimed = bool(self._grabbed or takes_clicks or self._is_on_path(pixel))
        if self._grabbed and (clicked := self._grabbed[0].clicked):
            self.selected.emit(clicked(self._grabbed[1]))

    def _drag(self, to: QPointF) -> None:
        if not self._grabbed:
            if self.plot and self.plot.clicked:
                self.selected.emit(self.plot.clicked(to.x(), to.y()))
            elif self.plot and self.plot.path is not None:
                self.path_clicked.emit(self._step_near(to)[0])
            self._move_cursor(to.x())
        elif dragged := self._grabbed[0].dragged:
            self.selected.emit(dragged(self._grabbed[1], to.x(), to.y()))

    def _undo_click_and_zoom(self) -> None:
        self._move_cursor(self._cursor_before_press)
        self.show_all()

    def _move_cursor(self, x: float) -> None:
        if self.plot and (cursor := self.plot.cursor):
            self.cursor_moved.emit(int(np.abs(np.asarray(cursor.positions) - x).argmin()))
