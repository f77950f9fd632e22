"""A pair of axes, and what the mouse does in them."""

import html
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QFont, QFontMetricsF, QMouseEvent, QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsSceneResizeEvent

# Axes and curves stand still during a scrub, and smooth dashes are slow to draw.
KEEP_PIXELS = QGraphicsItem.CacheMode.DeviceCoordinateCache


class _Axis(pg.AxisItem):
    """An axis that omits overlapping tick labels, and keeps its own label within the graph."""

    _whole_label = ""
    _label_font: QFont | None = None

    def show_label(self, text: str, colour: str, font: QFont) -> None:
        self._whole_label, self._label_font = text, font
        self.setLabel(
            html.escape(text), color=colour, **{"font-size": f"{font.pointSizeF():.1f}pt"}
        )
        self.resizeEvent()

    def resizeEvent(self, event: QGraphicsSceneResizeEvent | None = None) -> None:
        if self._label_font is None or self.label is None:
            super().resizeEvent(event)
            return
        graph = self.mapRectFromParent(self.parentItem().rect())
        is_upright = self.orientation == "left"
        room = graph.height() if is_upright else graph.width()
        margins = 2 * self.label.document().documentMargin()
        text = QFontMetricsF(self._label_font).elidedText(
            self._whole_label, Qt.TextElideMode.ElideRight, room - margins
        )
        if html.escape(text) != self.labelText:
            self.setLabel(html.escape(text), **self.labelStyle)
        super().resizeEvent(event)  # centres it on the axis, which is not the graph's centre
        label = self.label.mapRectToParent(self.label.boundingRect())
        if is_upright:
            self.label.moveBy(0, max(0.0, graph.top() - label.top()))
        else:
            self.label.moveBy(min(0.0, graph.right() - label.right()), 0)

    def generateDrawSpecs(self, painter: QPainter) -> Any:
        if (specs := super().generateDrawSpecs(painter)) is None:
            return None
        line, ticks, labels = specs
        kept: list[Any] = []
        for label in labels:
            ink = label[0].adjusted(0, 1, 0, -1)
            if not any(ink.intersects(other[0]) for other in kept):
                kept.append(label)
        return line, ticks, kept


class Graph(pg.GraphicsView):
    """A pair of axes that can be zoomed and panned.

    The wheel zooms and the middle button pans. So does the left one, unless it is claimed.
    """

    pressed = Signal(QPoint)  # a listener may set `claimed`
    dragged = Signal(QPointF)  # in the plot's own units, from the press on
    hovered = Signal(QPoint)
    mouse_left = Signal()
    double_clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.claimed = False
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # the panel's menu shows
        self.setAcceptDrops(False)  # a dropped folder is the window's
        self.viewport().setAcceptDrops(False)
        self.setAntialiasing(True)
        self.setMinimumSize(160, 60)

        # Not a PlotItem, which builds a dialog of options for every plot and slows the start.
        self.box = pg.ViewBox(enableMenu=False)
        self.box.disableAutoRange()
        self.axes = {side: _Axis(side, linkView=self.box) for side in ("bottom", "left")}
        for axis in self.axes.values():
            # Once, before there is a label: later, this very call rescales the numbers by 1,000.
            axis.enableAutoSIPrefix(False)
            axis.setCacheMode(KEEP_PIXELS)
        grid = pg.GraphicsLayout()
        grid.setContentsMargins(2, 6, 12, 2)
        grid.setSpacing(0)
        grid.addItem(self.axes["left"], 0, 0)
        grid.addItem(self.box, 0, 1)
        grid.addItem(self.axes["bottom"], 1, 1)
        self.setCentralItem(grid)

    def pixel_of(self, x: float, y: float) -> QPoint:
        pixel: QPoint = self.mapFromScene(self.box.mapViewToScene(QPointF(x, y)))
        return pixel

    def place_of(self, pixel: QPoint) -> QPointF:
        place: QPointF = self.box.mapSceneToView(self.mapToScene(pixel))
        return place

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.claimed = False
        if event.button() == Qt.MouseButton.LeftButton:
            self.pressed.emit(event.position().toPoint())
        if not self._drag(event):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag(event):
            self.hovered.emit(event.position().toPoint())
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not (self.claimed and event.button() == Qt.MouseButton.LeftButton):
            super().mouseReleaseEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.mouse_left.emit()
        super().leaveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def _drag(self, event: QMouseEvent) -> bool:
        if not (self.claimed and event.buttons() & Qt.MouseButton.LeftButton):
            return False
        self.dragged.emit(self.place_of(event.position().toPoint()))
        return True
