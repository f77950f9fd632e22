"""Works the window by clicks and keys, and reads what is on the screen."""

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QToolButton,
)

from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.panels.docks import ViewPanel
from workbench.gui.panels.marks import ImageItem, LineItem, PointsItem
from workbench.gui.runs.new_run import NewRunDialog
from workbench.plots.plot import Points

LEFT = Qt.MouseButton.LeftButton
PATIENCE_MS = 180_000


def drop(window, path):
    """Returns the action that the window chose."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(600, 200), actions, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
        QApplication.sendEvent(window, event)
    return event.dropAction()


class User:
    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window
        self.workspace = window.workspace

    def activate(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)

    def click(self, action):
        (button,) = [
            button
            for button in self.window.findChildren(QToolButton)
            if button.defaultAction() is action
        ]
        assert button.isVisible()
        assert button.isEnabled()
        self.qtbot.mouseClick(button, LEFT)

    def menu(self, title, *entries):
        bar = self.window.menuBar()
        top = next(action for action in bar.actions() if action.iconText() == title)
        self.qtbot.mouseClick(bar, LEFT, pos=bar.actionGeometry(top).center())
        for entry in entries:
            menu = QApplication.activePopupWidget()
            action = next(
                action for action in menu.actions() if action.text().replace("&", "") == entry
            )
            if entry is entries[-1]:
                self.qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
            else:  # which opens its submenu at once, where the mouse would have to rest on it
                menu.setActiveAction(action)
        QApplication.processEvents()

    def drop(self, path):
        assert drop(self.window, path) == Qt.DropAction.CopyAction

    def choose(self, box, text):
        """Pick an option of a drop-down list with the mouse."""
        self.qtbot.mouseClick(box, LEFT)
        options = box.view()
        index = options.model().index(box.findText(text), 0)
        options.scrollTo(index)
        at = options.visualRect(index).center()
        self.qtbot.wait(QApplication.doubleClickInterval() // 4)
        self.qtbot.mouseMove(options.viewport(), at)
        self.qtbot.mouseClick(options.viewport(), LEFT, pos=at)
        assert box.currentText() == text

    def choose_from(self, button, words):
        """Click a button that opens a menu, and then the entry that begins with these words."""
        self.qtbot.mouseClick(button, LEFT)
        menu = QApplication.activePopupWidget()
        action = next(action for action in menu.actions() if action.text().startswith(words))
        menu.setActiveAction(action)
        self.qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

    def click_tab(self, bar, title):
        index = [bar.tabText(tab) for tab in range(bar.count())].index(title)
        self.qtbot.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        QApplication.processEvents()

    def tick(self, box):
        self.qtbot.mouseClick(box, LEFT, pos=QPoint(8, box.height() // 2))

    def type_into(self, field, text):
        self.qtbot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self.qtbot.keyClicks(field, str(text))

    def dialog(self, kind):
        (dialog,) = [child for child in self.window.findChildren(kind) if child.isVisible()]
        return dialog

    def dismiss_message(self):
        box = self.dialog(QMessageBox)
        text = box.text()
        self.qtbot.mouseClick(box.button(QMessageBox.StandardButton.Ok), LEFT)
        return text

    def answer(self, label):
        box = self.dialog(QMessageBox)
        text = box.text()
        self.qtbot.mouseClick(
            next(button for button in box.buttons() if button.text() == label), LEFT
        )
        return text

    def export_dialog(self, name=None):
        """Return the export dialog once it shows its page. Naming a panel opens it first."""
        if name:
            self.click(self.window.panels[name].export)
        dialog = self.dialog(ExportDialog)
        self.wait(lambda: dialog.status.text() != "Drawing…")
        return dialog

    def wait_for_file_jobs(self):
        self.wait(lambda: not self.window.file_jobs.busy)

    def wait_for_analyses(self):
        QApplication.processEvents()
        self.wait(lambda: not self.workspace.analyst.busy)

    def answer_file_dialog(self, path):
        dialog = self.dialog(QFileDialog)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setCompleter(None)  # its pop-up would take the click
        dialog.activateWindow()
        self.wait(field.hasFocus)
        self.type_into(field, path)
        (accept,) = [
            button
            for button in dialog.findChildren(QPushButton)
            if button.text() in ("&Open", "&Save", "&Choose")
        ]
        self.qtbot.mouseClick(accept, LEFT)

    def write_note(self, text):
        self.menu("Playback", "Note on this step…")
        field = self.dialog(QInputDialog).findChild(QLineEdit)
        self.type_into(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)
        self.activate()

    def fill_new_run(self, preset="capture", **settings):
        self.click(self.window.browser.new)
        dialog = self.dialog(NewRunDialog)
        while dialog.preset.currentText() != preset:
            self.qtbot.keyClick(dialog.preset, Qt.Key.Key_Down)
        for key, field in dialog.form.fields.items():
            if (name := key.partition(".")[2]) in settings:
                self.type_into(field, settings[name])
        return dialog

    def train(self, preset="capture", **settings):
        self.qtbot.mouseClick(self.fill_new_run(preset, **settings).train, LEFT)
        return self.workspace.run

    def runs(self):
        items = self.window.browser.tree.findItems(
            "", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
        )
        return {item.text(0): item for item in items if item.parent()}

    def status(self, name):
        return self.runs()[name].text(1) if name in self.runs() else ""

    def choose_run(self, name):
        tree = self.window.browser.tree
        item = self.runs()[name]
        tree.scrollToItem(item)
        self.qtbot.mouseClick(tree.viewport(), LEFT, pos=tree.visualItemRect(item).center())

    def canvas(self, name):
        return self.window.panels[name].canvas

    def turn_to(self, title):
        """Click the tab that holds the page of this title, and then the page at its side."""
        pages = self.window.pages
        (page,) = [page for page in pages.offered if page.title == title]
        self.click_tab(pages.tabs, next(tab for tab, held in pages.by_tab.items() if page in held))
        if pages.page != page:
            self.qtbot.mouseClick(pages.side.buttons[pages.side.pages.index(page)], LEFT)
            QApplication.processEvents()
        assert pages.page == page

    def add_panel(self, title):
        button = self.window.pages.add
        menu = button.menu()
        menu.popup(button.mapToGlobal(QPoint()))  # a click would not return until the menu closed
        self.click_in_menu(menu, title)
        self.activate()

    def click_in_menu(self, menu, text):
        """Click the entry of an open menu, or of one of its submenus."""
        for action in menu.actions():
            inner = action.menu().actions() if action.menu() else []
            if text in [entry.text() for entry in inner or [action]]:
                menu.setActiveAction(action)
                self.qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
                return inner and self.click_in_menu(action.menu(), text)
        raise LookupError(text)

    def hover(self, name, x, y):
        """Point at a place in a plot, and return what it says there."""
        self.qtbot.wait(30)  # for the layout
        canvas = self.canvas(name)
        self.qtbot.mouseMove(canvas.graph.viewport(), canvas.graph.pixel_of(x, y))
        QApplication.processEvents()
        return canvas.pointer.label.text() if canvas.pointer.label.isVisible() else ""

    def open_worst(self):
        self.qtbot.mouseClick(self.window.panels["episodes"].table.tools.worst, LEFT)
        for _ in range(2):  # the table may have to fill first, and then the episode be played
            self.wait_for_analyses()
            QApplication.processEvents()

    def visible_panels(self):
        return {
            panel.view.name for panel in self.window.findChildren(ViewPanel) if panel.isVisible()
        }

    def marks(self, name, kind):
        """A panel's marks of one kind, at the step on show."""
        marks = self.canvas(name).plot.marks_at(self.workspace.step)
        return [mark for mark in marks if isinstance(mark, kind)]

    def rings(self, name):
        """The points that can be dragged."""
        return [points for points in self.marks(name, Points) if points.dragged]

    def control(self, name, label):
        widgets = self.window.panels[name].controls.widgets
        return next(widget for widget in widgets if widget.control.label == label)

    def picture(self, name, index=0):
        item = [item for item in self.canvas(name).items if isinstance(item, ImageItem)][index]
        image = item.pixmap().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]

    def drag_in_plot(self, name, *xs):
        self.drag(name, *((x, 0.5) for x in xs))

    def drag(self, name, *places):
        QApplication.processEvents()
        graph = self.canvas(name).graph
        points = [graph.pixel_of(x, y) for x, y in places]
        self.qtbot.mousePress(graph.viewport(), LEFT, pos=points[0])
        for point in points[1:]:
            self.qtbot.mouseMove(graph.viewport(), point)
        self.qtbot.mouseRelease(graph.viewport(), LEFT, pos=points[-1])

    def click_slider(self, slider, share):
        self.qtbot.mouseClick(slider, LEFT, pos=QPoint(1 + round(share * (slider.width() - 3)), 8))

    def field_text(self):
        return self.canvas("field").caption.text()

    def curve(self, name):
        item = next(
            item for item in self.canvas(name).items if isinstance(item, LineItem | PointsItem)
        )
        return (
            item.getData()[1] if isinstance(item, LineItem) else [dot.y() for dot in item.symbols]
        )

    def cells(self, name):
        model = self.window.panels[name].table.model
        return [
            [model.index(row, column).data().strip() for column in range(model.columnCount())]
            for row in range(model.rowCount())
        ]

    def sort_by(self, name, column):
        header = self.window.panels[name].table.header
        middle = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
        self.qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(middle, 8))

    def click_row(self, name, row):
        rows = self.window.panels[name].table.rows
        self.qtbot.mouseClick(
            rows.viewport(), LEFT, pos=rows.visualRect(rows.model().index(row, 1)).center()
        )
