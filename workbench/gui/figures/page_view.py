"""The preview of a page, on which a click chooses a panel and a drag places an annotation."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPalette, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from workbench.export.preview import Preview

_BORDER = 14  # pixels around the page


def image_of(preview: Preview) -> QImage:
    assert preview.pixels is not None
    height, width, _ = preview.pixels.shape
    return QImage(preview.pixels.data, width, height, QImage.Format.Format_RGBX8888).copy()


class PageView(QWidget):
    """Shows a painted page as large as it fits.

    Attributes:
        chosen: The index of the panel to outline, if any.
        pressed: Gives the index of the panel that is nearest to a click.
        dragged: Gives that index, and where the drag began and ended. Those are shares of the
            panel's axes, from their lower left corner.
    """

    pressed = Signal(int)
    dragged = Signal(int, tuple, tuple)
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.chosen: int | None = None
        self._boxes: list[tuple[float, float, float, float]] = []
        self._drag: tuple[int, QPointF, QPointF] | None = None
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Mid)
        self.setMinimumSize(420, 300)

    @property
    def room(self) -> tuple[int, int]:
        """The width and the height that a page may have, in the screen's own pixels."""
        size = self._room() * self.devicePixelRatioF()
        return size.width(), size.height()

    def show_page(self, preview: Preview) -> None:
        self.image = image_of(preview)
        self._boxes = [panel.box for panel in preview.panels]
        self.update()

    def axes_of(self, index: int) -> QRectF:
        """Where a panel's axes are, in this widget."""
        page = self._place()
        left, top, width, height = self._boxes[index]
        corner = page.topLeft() + QPointF(left * page.width(), top * page.height())
        return QRectF(corner.x(), corner.y(), width * page.width(), height * page.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self._place(), self.image)
            painter.setPen(QPen(self.palette().highlight(), 1, Qt.PenStyle.DashLine))
            if self.chosen is not None and len(self._boxes) > 1:
                painter.drawRect(self.axes_of(self.chosen).adjusted(-3, -3, 3, 3))
            if self._drag:
                painter.drawLine(*self._drag[1:])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._boxes and event.button() == Qt.MouseButton.LeftButton:
            at = event.position()

            def distance(index: int) -> float:
                box = self.axes_of(index)
                return max(
                    box.left() - at.x(),
                    at.x() - box.right(),
                    box.top() - at.y(),
                    at.y() - box.bottom(),
                )

            self._drag = min(range(len(self._boxes)), key=distance), at, at
            self.pressed.emit(self._drag[0])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = *self._drag[:2], event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            index, start, _ = self._drag
            self._drag = None
            box = self.axes_of(index)
            ends = [
                ((at.x() - box.left()) / box.width(), (box.bottom() - at.y()) / box.height())
                for at in (start, event.position())
            ]
            self.dragged.emit(index, *ends)
            self.update()

    def _room(self) -> QSize:
        return self.size() - QSize(2 * _BORDER, 2 * _BORDER)

    def _place(self) -> QRectF:
        """Return where the page lies in this widget. One painted for this size is not scaled."""
        size = self.image.deviceIndependentSize() / self.devicePixelRatioF()
        fitted = size.scaled(self._room().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio)
        if abs(fitted.width() - size.width()) > 4:
            size = fitted
        corner = QPointF((self.width() - size.width()) // 2, (self.height() - size.height()) // 2)
        return QRectF(corner, size)
