"""What the mouse brings up in a plot: a value, and marks on the neuron or run that it is over."""

from dataclasses import replace

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPen
from PySide6.QtWidgets import QGraphicsRectItem

from workbench.gui.panels.graph import Graph
from workbench.gui.panels.marks import LineItem, PointsItem
from workbench.gui.theme import Theme
from workbench.gui.widgets import plain_label, smaller
from workbench.plots.plot import Line, Plot, Points
from workbench.plots.reading import PointedValue

_ABOVE_MARKS = 999  # a Qt z-value
_ASIDE = 14  # pixels between the mouse and the value


class Pointer:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.label = plain_label()
        self.label.setParent(graph)
        self.label.setObjectName("reading")
        self.label.setFont(smaller(graph.font()))
        self.label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.label.hide()
        self.ring = PointsItem()
        self.neuron = QGraphicsRectItem()
        self.run = LineItem()
        for item in (self.ring, self.neuron, self.run):
            item.setZValue(_ABOVE_MARKS)
            item.hide()
            graph.box.addItem(item, ignoreBounds=True)

    def show_reading(self, reading: PointedValue, pixel: QPoint, theme: Theme) -> None:
        label, graph = self.label, self._graph
        label.setText(reading.text)
        label.adjustSize()
        x, y = pixel.x() + _ASIDE, pixel.y() - _ASIDE - label.height()
        if x + label.width() > graph.width():
            x = max(pixel.x() - _ASIDE - label.width(), 0)
        label.move(x, min(max(y, 0), graph.height() - label.height()))
        label.show()
        if reading.point:
            across, up = reading.point
            self.ring.show_mark(Points([across], [up], "ink", size=8, filled=False), theme)
        self.ring.setVisible(reading.point is not None)

    def hide_reading(self) -> None:
        self.label.hide()
        self.ring.hide()

    def mark(self, plot: Plot, neuron: int | None, run: str, theme: Theme) -> None:
        """Mark a neuron, and the curve of the run in that folder, where this plot has them."""
        box = plot.neurons.box(neuron) if plot.neurons and neuron is not None else None
        if box:
            left, right, bottom, top = box
            pen = QPen(theme.colour("green"), 2)
            pen.setCosmetic(True)
            self.neuron.setPen(pen)
            self.neuron.setRect(QRectF(left, bottom, right - left, top - bottom))
        self.neuron.setVisible(box is not None)
        curves = [mark for mark in plot.marks if run and isinstance(mark, Line) and mark.run == run]
        if curves:
            self.run.show_mark(replace(curves[0], dash="solid", width=3, opacity=0.9), theme)
        self.run.setVisible(bool(curves))
