"""The rows of the run list."""

from PySide6.QtCore import (
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QIcon, QMouseEvent, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from workbench.gui.widgets import as_plain_list

_CHIP = 10  # the diameter of a run's coloured dot, in pixels


def chip(colour: QColor) -> QIcon:
    """Return an icon of a dot, which keeps its colour in a selected row."""
    pixmap = QPixmap(4 * _CHIP, 4 * _CHIP)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor("white"))
        painter.setBrush(colour)
        painter.drawEllipse(pixmap.rect().adjusted(1, 1, -1, -1))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class RunTree(QTreeWidget):
    """The tree of runs, which keeps the current row in view when its size changes."""

    hovered = Signal(object)  # this item, or None

    def __init__(self) -> None:
        super().__init__(columnCount=2)
        self.setMouseTracking(True)
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setIconSize(QSize(_CHIP, _CHIP))
        as_plain_list(self)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)

    def drawRow(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        """Draw a row. A folded heading says how to see its runs, since it has no arrow."""
        super().drawRow(painter, option, index)
        if not index.parent().isValid() and not self.isExpanded(index):
            painter.setPen(self.palette().link().color())
            place = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(self.visualRect(index.sibling(index.row(), 1)), place, "show ")

    def search(self, text: str) -> None:
        """Show the rows whose names or states have all these words, with their experiments."""
        words = text.casefold().split()

        def show(item: QTreeWidgetItem, above: str) -> bool:
            own = f"{above} {item.text(0)} {item.text(1)}".casefold() if item.parent() else ""
            children = map(item.child, range(item.childCount()))
            inside = [show(child, own) for child in children if child]
            matches = all(word in own for word in words)
            if any(inside) and not matches:
                item.setExpanded(True)
            item.setHidden(not (matches or any(inside) or item is self.currentItem()))
            return not item.isHidden()

        for index in range(self.topLevelItemCount()):
            if group := self.topLevelItem(index):
                show(group, "")
        self.show_current()

    def show_current(self) -> None:
        if item := self.currentItem():
            self.scrollToItem(item)

    def setSelection(self, rect: QRect, flags: QItemSelectionModel.SelectionFlag) -> None:
        """Keep the highlight on the row that was clicked.

        A click that changes the window's page also moves the rows, so Qt would highlight another.
        """
        only = (
            QItemSelectionModel.SelectionFlag.ClearAndSelect
            | QItemSelectionModel.SelectionFlag.Rows
        )
        self.selectionModel().select(self.currentIndex(), only)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().height() != event.oldSize().height():
            self.show_current()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.hovered.emit(self.itemAt(event.position().toPoint()))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)
