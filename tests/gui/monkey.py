"""Seeded random clicks, drags and keys, on whatever a user could reach."""

import random

import shiboken6
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QMenu,
    QMenuBar,
    QMessageBox,
    QTabBar,
    QWidget,
)

from tests.gui.user import LEFT
from workbench.gui.runs.new_run import NewRunDialog

Key, Modifier = Qt.Key, Qt.KeyboardModifier

# How often each kind of widget is chosen, beside the others.
ODDS = {
    QGraphicsView: 6,
    QTabBar: 12,
    QAbstractItemView: 5,
    QMenuBar: 4,
    QAbstractSlider: 2,
    QAbstractSpinBox: 2,
    QComboBox: 2,
    QLineEdit: 1,
    QAbstractButton: 1,
}
KEYS = (
    *(Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End),
    *(
        Key.Key_Space,
        Key.Key_Escape,
        Key.Key_Return,
        Key.Key_Tab,
        Key.Key_Backspace,
        Key.Key_Delete,
    ),
    *(Key.Key_1, Key.Key_2, Key.Key_3, Key.Key_5, Key.Key_0, Key.Key_Minus, Key.Key_Period),
    *(Key.Key_E, Key.Key_T, Key.Key_R, Key.Key_Dollar, Key.Key_Less),
)
LEAVING = ("&Quit", "Show folder", "Open the report")  # the program, for the desktop or another one


class Monkey:
    def __init__(self, window, scratch, seed):
        self.window, self.scratch, self.chance = window, scratch, random.Random(seed)
        self.while_training, self.pages, self.complaints = 0, set(), set()

    def act(self):
        self.while_training += bool(self.window.trainers.threads)
        self.pages.add((self.window.pages.study.name, self.window.pages.title))
        for folder in list(self.window.trainers.threads)[2:]:  # two cores can take no more
            self.window.trainers.stop(folder)
        if self.chance.random() < 0.01:  # or its panels would all end up closed
            self.window.pages.reset_layout()
        top = self._top()
        if isinstance(top, QFileDialog):
            self._answer(top)
        elif isinstance(top, QMenu):
            self._pick_from(top)
        elif top is not self.window and self.chance.random() < 0.15:
            QTest.keyClick(top, Key.Key_Escape)
        elif self.chance.random() < 0.3:
            self._press(top)
        else:
            self._point(top)
        pause = QEventLoop()  # qWait would keep the GIL from the training thread
        QTimer.singleShot(self.chance.choice((0, 0, 5, 40)), pause.quit)
        pause.exec()
        self.complaints |= {
            each.text()
            for each in self.window.findChildren(QLabel)
            if "nexpected error" in each.text()
        }

    def _top(self):
        beside = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        top = (
            QApplication.activePopupWidget()
            or QApplication.activeModalWidget()
            or self.chance.choice([self.window, *beside])
        )
        if isinstance(top, NewRunDialog):
            top.folder.setReadOnly(True)  # everything stays in the scratch folder
        if not QApplication.activePopupWidget():
            top.activateWindow()
        return top

    def _answer(self, dialog):
        there = sorted(self.scratch.iterdir())
        path = self.chance.choice([self.scratch, self.scratch / f"new-{len(there)}", *there])
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setCompleter(None)
        field.setText(str(path))
        QTimer.singleShot(
            0, dialog, lambda: [each.accept() for each in dialog.findChildren(QMessageBox)]
        )  # Qt's own block
        QTest.keyClick(field, self.chance.choice((Key.Key_Return, Key.Key_Return, Key.Key_Escape)))

    def _pick_from(self, menu):
        actions = [
            each
            for each in menu.actions()
            if each.isEnabled() and each.text() not in ("", *LEAVING)
        ]
        if actions and self.chance.random() < 0.9:
            QTest.mouseClick(
                menu, LEFT, pos=menu.actionGeometry(self.chance.choice(actions)).center()
            )
        else:
            QTest.keyClick(menu, Key.Key_Escape)

    def _answer_context_menu(self):
        if isinstance(menu := QApplication.activePopupWidget(), QMenu):
            self._pick_from(menu)
            if shiboken6.isValid(menu):
                menu.close()

    def _press(self, top):
        focused = top.focusWidget() or top
        if not any(
            each.isVisible() and each.text() in LEAVING
            for each in top.findChildren(QAbstractButton)
        ):
            modifier = self.chance.choice(
                [Modifier.NoModifier] * 4 + [Modifier.ShiftModifier, Modifier.ControlModifier]
            )
            QTest.keyClick(focused, self.chance.choice(KEYS), modifier)

    def _point(self, top):
        targets = [
            (each, odds)
            for each in top.findChildren(QWidget)
            if each.isVisible()
            and not each.visibleRegion().isEmpty()
            and (top is self.window or each.window() is top)
            for kind, odds in ODDS.items()
            if isinstance(each, kind) and not (kind is QAbstractButton and each.text() in LEAVING)
            if top is not self.window or not isinstance(each.window(), QDialog)
        ]
        if not targets:
            return
        (widget,) = self.chance.choices(*zip(*targets, strict=True))
        surface = widget.viewport() if hasattr(widget, "viewport") else widget
        start, end = (
            QPoint(
                self.chance.randint(0, surface.width()), self.chance.randint(0, surface.height())
            )
            for _ in range(2)
        )
        if isinstance(widget, QMenuBar):
            start = widget.actionGeometry(self.chance.choice(widget.actions())).center()
        gesture = self.chance.random()
        if gesture < 0.3 and isinstance(widget, QGraphicsView | QAbstractSlider):
            QTest.mousePress(surface, LEFT, pos=start)
            QTest.mouseMove(surface, end)
            QTest.mouseRelease(surface, LEFT, pos=end)
        elif gesture > 0.95:
            QTest.mouseDClick(surface, LEFT, pos=start)
        elif gesture > 0.9:
            QTimer.singleShot(10, self._answer_context_menu)  # Qt waits there until it closes
            QApplication.sendEvent(
                surface,
                QContextMenuEvent(
                    QContextMenuEvent.Reason.Mouse, start, surface.mapToGlobal(start)
                ),
            )
        else:
            QTest.mouseClick(surface, LEFT, pos=start)
