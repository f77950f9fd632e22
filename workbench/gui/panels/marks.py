"""Painting each kind of mark in a pyqtgraph view. `export/painter.py` does it on paper.

pyqtgraph's own scatter and text items take a millisecond each to move, too long for scrubbing.
"""

from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QImage, QPainterPath, QPen, QPixmap, QTransform
from PySide6.QtWidgets import (
    QGraphicsItem,
    QGraphicsPathItem,
    QGraphicsPixmapItem,
    QGraphicsSimpleTextItem,
)

from workbench.gui.theme import Theme
from workbench.plots.colours import DASH_PATTERNS
from workbench.plots.plot import (
    HeatMap,
    Image,
    Line,
    Mark,
    Points,
    Polygon,
    Text,
    as_drawn,
    thin_line,
)

_SYMBOLS = {
    **{"circle": "o", "square": "s", "diamond": "d", "cross": "x"},
    **{"up": "t1", "down": "t", "left": "t3", "right": "t2"},
}
_ANCHORS = {"left": 0.0, "center": 0.5, "right": 1.0, "below": 0.0, "on": 0.5, "above": 1.0}
_STRETCHES = 600  # of a long line: about one for each pixel
_CLOUD = 150  # points
_IN_PIXELS = QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations


def line_pen(line: Line, theme: Theme, scale: float) -> QPen:
    """Return the pen for a line. `scale` is the screen's, so a fine screen does not thin it."""
    pen = QPen(theme.colour(line.colour, line.opacity), scale * line.width)
    pen.setCosmetic(True)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if pattern := DASH_PATTERNS[line.dash]:
        pen.setDashPattern([length * max(1.5 / line.width, 1) for length in pattern])
    return pen


def symbol_of(points: Points, theme: Theme) -> tuple[QPainterPath, QPen, QBrush]:
    colour = theme.colour(points.colour, points.opacity)
    path = QTransform.fromScale(points.size, points.size).map(Symbols[_SYMBOLS[points.symbol]])
    if points.filled:
        rim = QPen(Qt.GlobalColor.black, 1) if points.has_rim else QPen(Qt.PenStyle.NoPen)
        return path, rim, QBrush(colour)
    return path, QPen(colour, 1.5), QBrush()


class LineItem(pg.PlotCurveItem):
    _mark: Line | None = None

    def show_mark(self, mark: Line, theme: Theme) -> None:
        self._mark = mark = as_drawn(mark)
        view = self.getViewWidget()
        scale = view.devicePixelRatioF() if view else 1.0
        # A wide path of many points takes tenths of a second to paint, unless it is in segments.
        in_segments = scale > 1 and len(mark.x) > _CLOUD and mark.dash == "solid"
        self.setSegmentedLineMode("on" if in_segments else "off")
        pen = line_pen(mark, theme, scale)
        self.setData(*self._points(mark), pen=pen, antialias=not in_segments, connect="finite")

    def viewRangeChanged(self) -> None:
        """Thin a long line again for the part that is now on show."""
        if self._mark and len(self._mark.x) > 4 * _STRETCHES:
            self.setData(*self._points(self._mark))

    def _points(self, mark: Line) -> tuple[np.ndarray, np.ndarray]:
        box = self.getViewBox()
        return thin_line(mark, box.viewRange()[0] if box else (-np.inf, np.inf), _STRETCHES)


class PointsItem(QGraphicsPathItem):
    def __init__(self) -> None:
        super().__init__()
        self.symbols: list[QGraphicsPathItem] = []

    def show_mark(self, mark: Points, theme: Theme) -> None:
        while len(self.symbols) < len(mark.x):
            self.symbols.append(QGraphicsPathItem(self))
            self.symbols[-1].setFlag(_IN_PIXELS)
        path, pen, brush = symbol_of(mark, theme)
        for symbol, x, y in zip(self.symbols, mark.x, mark.y, strict=False):
            symbol.setPath(path)
            symbol.setPen(pen)
            symbol.setBrush(brush)
            symbol.setPos(float(x), float(y))
            symbol.show()
        for spare in self.symbols[len(mark.x) :]:
            spare.hide()


class CloudItem(pg.ScatterPlotItem):
    """An item for many points that do not move with the step."""

    def show_mark(self, mark: Points, theme: Theme) -> None:
        _, pen, brush = symbol_of(mark, theme)
        x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
        self.setData(x, y, pen=pen, brush=brush, size=mark.size, symbol=_SYMBOLS[mark.symbol])


class PolygonItem(QGraphicsPathItem):
    def show_mark(self, mark: Polygon, theme: Theme) -> None:
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(theme.colour(mark.colour, mark.opacity))
        x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
        self.setPath(pg.arrayToQPath(x, y, connect="finite"))


class TextItem(QGraphicsPathItem):
    def __init__(self) -> None:
        super().__init__()
        self.setFlag(_IN_PIXELS)
        self.words = QGraphicsSimpleTextItem(self)

    def show_mark(self, mark: Text, theme: Theme) -> None:
        self.setPos(mark.x, mark.y)
        self.words.setText(mark.text)
        self.words.setBrush(theme.colour(mark.colour))
        size = self.words.boundingRect()
        self.words.setPos(
            -_ANCHORS[mark.align] * size.width(), -_ANCHORS[mark.stands] * size.height()
        )


class ImageItem(QGraphicsPixmapItem):
    def show_mark(self, mark: Image | HeatMap, theme: Theme) -> None:
        pixels = mark.pixels
        (left, right) = mark.x
        (bottom, top) = mark.y
        (rows, columns, _) = pixels.shape
        data = pixels.tobytes()
        self.setPixmap(
            QPixmap.fromImage(QImage(data, columns, rows, 3 * columns, QImage.Format.Format_RGB888))
        )
        self.setTransform(
            QTransform((right - left) / columns, 0, 0, (bottom - top) / rows, left, top)
        )


_ITEM_FOR: dict[type[Mark], Any] = {
    Line: LineItem,
    Points: PointsItem,
    Polygon: PolygonItem,
    Text: TextItem,
    Image: ImageItem,
    HeatMap: ImageItem,
}


def item_type(mark: Mark) -> Any:
    """Return the class of item that draws a mark, or None if it is not drawn within the axes."""
    return (
        CloudItem
        if isinstance(mark, Points) and len(mark.x) > _CLOUD
        else _ITEM_FOR.get(type(mark))
    )
