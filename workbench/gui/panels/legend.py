"""A plot's legend, in lines above it, where it cannot cover data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.gui.panels.marks import line_pen, symbol_of
from workbench.gui.theme import LIGHT, Theme
from workbench.gui.widgets import smaller
from workbench.plots.colours import Scale
from workbench.plots.plot import HeatMap, Labelled, Line, Mark, Points, Polygon

_Swatch = Labelled | Scale
_Entry = tuple[str, _Swatch, str]  # the text before it and after it

_WIDTHS = {Line: 20, Points: 10, Polygon: 12, Scale: 80}
_PAD = 4  # pixels
_GAP = 4  # pixels
_HEIGHT = 10  # of an entry's symbol, in pixels


class LegendBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[_Entry] = []
        self._widths: list[int] = []  # of the entries
        self._theme = LIGHT
        self.setFont(smaller(self.font()))
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_marks(self, marks: Sequence[Mark], theme: Theme) -> None:
        entries: list[_Entry] = []
        for mark in marks:
            if isinstance(mark, HeatMap):
                low, high = (
                    f"{limit:.3g}".replace("-", "−") for limit in (mark.scale.low, mark.scale.high)
                )
                if (entry := (f"{mark.scale.label}: {low}", mark.scale, high)) not in entries:
                    entries.append(entry)
            elif isinstance(mark, Labelled) and mark.label:
                entries.append(("", replace(mark, x=(), y=()), mark.label))
        if (entries, theme) != (self.entries, self._theme):
            self.entries = entries
            self._widths = list(map(self._width, entries))
            self._theme = theme
            self.setAccessibleName(", ".join(before or after for before, _, after in entries))
            self.updateGeometry()
            self.update()
        self.setVisible(bool(entries))

    def heightForWidth(self, width: int) -> int:
        return len(self._lines(width)) * self.fontMetrics().height() + _PAD

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + _PAD)

    def paintEvent(self, event: QPaintEvent) -> None:
        height = self.fontMetrics().height()
        metrics = self.fontMetrics()
        measure, elide = metrics.horizontalAdvance, metrics.elidedText
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, line in enumerate(self._lines(self.width())):
                x, y = (
                    max(self.width() - sum(map(self._width, line)), 0) // 2,
                    _PAD // 2 + row * height,
                )
                for entry in line:
                    before, swatch, after = entry
                    box = QRect(
                        x + measure(before) + _PAD,
                        y + (height - _HEIGHT) // 2,
                        _WIDTHS[type(swatch)],
                        _HEIGHT,
                    )
                    self._paint_swatch(painter, swatch, box)
                    painter.setPen(self._theme.colour("ink"))
                    for text, left in ((before, x), (after, box.right() + _PAD)):
                        room = QRect(left, y, self.width() - left, height)
                        shown = elide(text, Qt.TextElideMode.ElideRight, room.width())
                        painter.drawText(room, Qt.TextFlag.TextSingleLine, shown)
                    x += self._width(entry)

    def _width(self, entry: _Entry) -> int:
        before, swatch, after = entry
        return (
            self.fontMetrics().horizontalAdvance(before + after)
            + _WIDTHS[type(swatch)]
            + 2 * _PAD
            + _GAP
        )

    def _lines(self, width: int) -> list[list[_Entry]]:
        lines: list[list[_Entry]] = []
        used = 0
        for entry, needed in zip(self.entries, self._widths, strict=True):
            if not lines or used + needed > width:
                lines.append([])
                used = 0
            lines[-1].append(entry)
            used += needed
        return lines

    def _paint_swatch(self, painter: QPainter, swatch: _Swatch, box: QRect) -> None:
        middle = box.toRectF().center()
        match swatch:
            case Line():
                line = replace(swatch, width=max(swatch.width, 1.6))
                painter.setPen(line_pen(line, self._theme, self.devicePixelRatioF()))
                painter.drawLine(QPointF(box.left(), middle.y()), QPointF(box.right(), middle.y()))
            case Points():
                path, pen, brush = symbol_of(replace(swatch, size=8), self._theme)
                painter.setPen(pen)
                painter.setBrush(brush)
                painter.drawPath(path.translated(middle))
            case Polygon():
                painter.fillRect(box, self._theme.colour(swatch.colour, swatch.opacity))
            case Scale():
                colours = swatch.colours(
                    np.linspace(swatch.low, swatch.high, box.width())
                ).tobytes()
                painter.drawImage(box, QImage(colours, box.width(), 1, QImage.Format.Format_RGB888))
