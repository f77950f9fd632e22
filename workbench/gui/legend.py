"""A plot's legend as a line of text above it, where it cannot cover data."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from PySide6.QtCore import QBuffer, QIODevice, Qt
from PySide6.QtGui import QImage, QPainter

from workbench.gui.marks import line_pen, symbol_of
from workbench.gui.theme import Theme
from workbench.plot import Labelled, Line, Mark, Points, Polygon

_HEIGHT = 10


def legend_html(marks: Sequence[Mark], theme: Theme, pixel_ratio: float) -> str:
    entries = []
    for mark in (each for each in marks if isinstance(each, Labelled) and each.label):
        swatch = _swatch(replace(mark, x=(), y=(), label=""), theme, pixel_ratio)
        entries.append(f"{swatch}&#8288;{html.escape(f' {mark.label}').replace(' ', '&nbsp;')}")
    return " &nbsp; ".join(entries)


@lru_cache(maxsize=256)
def _swatch(mark: Labelled, theme: Theme, pixel_ratio: float) -> str:
    width = 20 if isinstance(mark, Line) else 12
    image = QImage(
        round(width * pixel_ratio), round(_HEIGHT * pixel_ratio), QImage.Format.Format_ARGB32
    )
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        match mark:
            case Line():
                pen = line_pen(mark, theme)
                pen.setWidthF(1.6 * pixel_ratio)
                painter.setPen(pen)
                painter.drawLine(0, 6, width, 6)
            case Points():
                path, pen, brush = symbol_of(replace(mark, size=8), theme)
                painter.setPen(pen)
                painter.setBrush(brush)
                painter.drawPath(path.translated(width / 2, _HEIGHT / 2))
            case Polygon():
                painter.fillRect(0, 0, width, _HEIGHT, theme.colour(mark.colour, mark.opacity))
    png = QBuffer()
    png.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(png, "PNG")  # type: ignore[call-overload]
    encoded = bytes(png.data().toBase64().data()).decode()
    return f'<img src="data:image/png;base64,{encoded}" width="{width}" height="{_HEIGHT}">'
