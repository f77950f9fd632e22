"""Small pieces that several panels use."""

import html
from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QFont, QMouseEvent, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QFrame,
    QLabel,
    QMenu,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QTreeView,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

_EXPLANATION_WIDTH = 420  # pixels


def plain_label(text: str = "", *, wrap: bool = False, muted: bool = False) -> QLabel:
    """Make a label that shows a text as typed, where Qt would take it for markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    if muted:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        label.setFont(smaller(label.font()))
    return label


class ElidedLabel(QLabel):
    """A label of one line that is cut short to fit. Its tooltip has the whole text."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(plain_tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(room, self.alignment(), text)


def plain_tip(text: str) -> str:
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def show_explanation(button: QWidget, text: str) -> None:
    """Show a text under a help mark, as a menu, so that Esc or a click elsewhere closes it."""
    label = plain_label(text, wrap=True)
    label.setMargin(8)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    label.setFixedSize(_EXPLANATION_WIDTH, label.heightForWidth(_EXPLANATION_WIDTH))
    menu = QMenu(button)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    entry = QWidgetAction(menu)
    entry.setDefaultWidget(label)
    menu.addAction(entry)
    menu.popup(button.mapToGlobal(button.rect().bottomRight()) - QPoint(_EXPLANATION_WIDTH, 0))


def smaller(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * 0.9)
    return small


def new_action(parent: QWidget, text: str, slot: Callable[[], object], *keys: str) -> QAction:
    action = QAction(text, parent)
    action.setShortcuts(list(keys))  # type: ignore[arg-type]
    if keys:
        action.setToolTip(f"{action.toolTip()} ({keys[0]})")
    action.triggered.connect(lambda: slot())
    return action


def tool_button(action: QAction, *, with_text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setAutoRaise(True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if with_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def tight_column(parent: QWidget, *children: QWidget) -> QBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for child in children:
        layout.addWidget(child)
    return layout


class _RoomyRows(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return super().sizeHint(option, index) + QSize(6, 4)


def as_plain_list(view: QTreeView) -> None:
    view.setItemDelegate(_RoomyRows(view))
    view.setRootIsDecorated(False)
    view.setUniformRowHeights(True)
    view.setFrameShape(QFrame.Shape.NoFrame)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    view.header().setStretchLastSection(False)
    view.header().setSectionsMovable(False)


class JumpingSlider(QSlider):
    """A slider that goes to where it is clicked, and leaves the keys to the window."""

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setPageStep(1)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(name)
        self.setMinimumWidth(110)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            handle = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
            along = round(event.position().x()) - handle // 2
            self.setValue(
                QStyle.sliderValueFromPosition(0, self.maximum(), along, self.width() - handle)
            )

    def show_position(self, index: int, count: int) -> None:
        with QSignalBlocker(self):
            self.setRange(0, max(count - 1, 0))
            self.setValue(index)
        self.setEnabled(count > 1)
