"""The episode as a strip of steps, with its events, a span, and a zoom."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip

from workbench.gui.playback.marks import StepMark
from workbench.gui.theme import LIGHT
from workbench.gui.widgets import JumpingSlider, plain_tip, smaller

_MARGIN = 10  # pixels at each end
_TRACK_BOTTOM = 18  # the marks' names stand below it
_REACH = 4
_FEWEST_STEPS = 5  # on show when zoomed in
_ZOOM = 1.5  # for each notch of the wheel
_HELP = "Drag to move. Shift+drag selects a range, the wheel zooms, and [ and ] go to the marks."


class TimelineSlider(JumpingSlider):
    """A slider over an episode's steps, with its events, a span and a zoom.

    Attributes:
        spanned: Emitted with two steps while the user drags over a range.
        shown: The first and the last step on show.
    """

    spanned = Signal(int, int)

    def __init__(self) -> None:
        super().__init__("Step")
        self.setFont(smaller(self.font()))
        self.setFixedHeight(_TRACK_BOTTOM + self.fontMetrics().height() + 1)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.theme = LIGHT
        self.marks: Sequence[StepMark] = ()
        self.span: tuple[int, int] | None = None
        self.shown = (0.0, 0.0)
        self._anchor: int | None = None  # of the range that is being dragged

    def show_position(self, index: int, count: int) -> None:
        """Show step `index` of `count`.

        A zoom lasts while the length does, and follows the step out of view.
        """
        is_other_length = max(count - 1, 0) != self.maximum()
        super().show_position(index, count)
        first, last = self.shown
        if is_other_length:
            self.show_all()
        elif not first <= index <= last:
            self.zoom_to(index - (last - first) / 2, index + (last - first) / 2)

    def show_all(self) -> None:
        self.zoom_to(0, self.maximum())

    def zoom_to(self, first: float, last: float) -> None:
        width = min(max(last - first, _FEWEST_STEPS), self.maximum())
        first = min(max(first, 0), self.maximum() - width)
        self.shown = (first, first + width)
        self.update()

    def zoom(self, notches: float, around: float | None = None) -> None:
        """Zoom in, or out if `notches` is negative, around a step: the one on show unless given."""
        middle = self.value() if around is None else around
        first, last = (middle + (end - middle) / _ZOOM**notches for end in self.shown)
        self.zoom_to(first, last)

    def x_of(self, step: float) -> float:
        first, last = self.shown
        return _MARGIN + (step - first) / (last - first or 1) * (self.width() - 2 * _MARGIN)

    def step_at(self, x: float) -> int:
        first, last = self.shown
        share = min(max((x - _MARGIN) / (self.width() - 2 * _MARGIN), 0), 1)
        return round(first + share * (last - first))

    def labels(self) -> list[tuple[QRectF, StepMark]]:
        """Return the marks' labels that fit without overlapping, each with its place."""
        placed: list[tuple[QRectF, StepMark]] = []
        for mark in self._visible():
            width = self.fontMetrics().horizontalAdvance(mark.name) + 8
            for share in (0.5, 1, 0):  # of its width that lies left of the mark
                left = min(max(self.x_of(mark.step) - share * width, 0), self.width() - width)
                box = QRectF(left, _TRACK_BOTTOM, width, self.height() - _TRACK_BOTTOM)
                if not any(box.intersects(other) for other, _ in placed):
                    placed.append((box, mark))
                    break
        return placed

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = event.position()
        is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._anchor = self.step_at(place.x()) if is_shifted else None
        named = [mark for box, mark in self.labels() if box.contains(place)]
        if named and event.button() == Qt.MouseButton.LeftButton and not is_shifted:
            self.setValue(named[0].step)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            step = self.step_at(event.position().x())
            if self._anchor is not None:
                self.spanned.emit(self._anchor, step)
            self.setValue(step)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_all()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(event.angleDelta().y() / 120, self.step_at(event.position().x()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            near = [
                mark for mark in self._visible() if abs(self.x_of(mark.step) - event.x()) <= _REACH
            ]
            lines = [f"Step {mark.step:,}: {mark.name}" for mark in near[:8]]
            QToolTip.showText(event.globalPos(), plain_tip("\n".join(lines) or _HELP), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self.theme
        track = QRectF(_MARGIN, 7, self.width() - 2 * _MARGIN, 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(track, theme.border)
            if not self.isEnabled():
                return
            now = self.x_of(self.value())
            painter.fillRect(
                track.intersected(QRectF(0, 0, now, self.height())), theme.colour("grey")
            )
            if self.span:
                left, right = map(self.x_of, self.span)
                painter.fillRect(QRectF(left, 2, right - left, 16), theme.colour("blue", 0.3))
            for mark in reversed(self._visible()):
                x = self.x_of(mark.step)
                painter.fillRect(QRectF(x - 1, 3, 2, _TRACK_BOTTOM - 3), theme.colour(mark.colour))
            for box, mark in self.labels():
                painter.setPen(theme.colour(mark.colour))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark.name)
            if self.shown != (0, self.maximum()):  # which part of the whole is on show
                left, right = (
                    track.left() + track.width() * end / self.maximum() for end in self.shown
                )
                painter.fillRect(QRectF(left, 0, max(right - left, 3), 2), theme.accent)
            painter.setPen(QPen(theme.colour("ink"), 1.5))
            painter.setBrush(self.palette().base())
            painter.drawEllipse(QPointF(now, track.center().y()), 6, 6)

    def _visible(self) -> list[StepMark]:
        first, last = self.shown
        return [mark for mark in self.marks if first <= mark.step <= last]
