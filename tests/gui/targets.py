"""Finding everything that a user could click in a window, and naming it."""

import re
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QRect
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QDialog,
    QDockWidget,
    QFileDialog,
    QFormLayout,
    QGraphicsView,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QMenu,
    QMenuBar,
    QPlainTextEdit,
    QScrollBar,
    QTabBar,
    QTreeWidget,
    QWidget,
)

from workbench.gui.panels.placeholder import Placeholder

CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QPlainTextEdit,
)
COMPOUND = (QComboBox, QAbstractSpinBox)  # their inner widgets are no controls of their own


@dataclass
class Target:
    """A control, or one entry of it. Its name is the same whenever its dialog is opened again."""

    name: str
    widget: QWidget
    usable: bool
    area: QRect | None = None  # of an entry, within the widget
    row: QModelIndex | None = None  # of a list, which may have to scroll to it
    right_click: bool = False


def targets_in(top):
    """Those of a window, dialog, menu or drop-down list, with the hidden and disabled ones."""
    if isinstance(top, QMenu):
        return list(_entries(top, name_of(top)))
    if isinstance(top.parentWidget(), QComboBox):
        return list(_rows(top.parentWidget().view(), name_of(top)))
    return list(_targets_under(top, name_of(top)))


def name_of(top):
    if isinstance(top, QMenu):
        return f"{_plain(top.title()) or 'context'} menu"
    if isinstance(combo := top.parentWidget(), QComboBox):
        dock = next((parent for parent in _parents(combo) if isinstance(parent, QDockWidget)), None)
        return f"{dock.objectName() if dock else name_of(combo.window())} > {_label(combo)}"
    if isinstance(top, QFileDialog):
        return f"file dialog ({_plain(top.windowTitle())})"
    return type(top).__name__


def _targets_under(parent, place):
    for widget in parent.children():
        if not isinstance(widget, QWidget) or isinstance(widget, QDialog | QMenu | QScrollBar):
            continue
        if isinstance(widget, QAbstractButton) and not widget.text():
            continue  # Qt's own, such as the one that unfolds a crowded tool bar
        usable = widget.isVisible() and widget.isEnabled()
        if isinstance(widget, QDockWidget):
            name = widget.objectName()
            if widget.isHidden():
                continue  # it was met when its page was on show
            yield Target(f"{name} > title bar", widget.titleBarWidget(), usable)
            yield Target(f"{name} > right click", widget.widget(), usable, right_click=True)
            yield from _targets_under(widget, name)
        elif isinstance(widget, QMenuBar):
            yield from _entries(widget, place)
        elif isinstance(widget, QTabBar):
            yield from _tabs(widget, place)
        else:
            if isinstance(widget, QTreeWidget | QListWidget):
                yield from _rows(widget, place)
            if isinstance(widget, CONTROLS) and not _never_shown(widget):
                yield Target(f"{place} > {_label(widget)}", widget, usable)
            if not isinstance(widget, COMPOUND):
                yield from _targets_under(widget, place)


def _never_shown(widget):
    """A list's hidden header, or the button of a panel that is not waiting for an analysis."""
    if isinstance(widget.parentWidget(), Placeholder):
        return not widget.isVisible()
    return isinstance(widget, QHeaderView) and widget.isHidden()


def _entries(menu, place):
    for action in menu.actions():
        if action.text() and action.isVisible():
            name = f"{place} > {_plain(action.text())}"
            yield Target(name, menu, action.isEnabled(), menu.actionGeometry(action))


def _tabs(bar, place):
    for index in range(bar.count()):
        name = f"{place} > {_plain(bar.tabText(index))} tab"
        yield Target(name, bar, bar.isVisible(), bar.tabRect(index))


def _rows(view, place):
    """A list's entries, or the runs in each group of the list of runs."""
    model = view.model()
    rows = [model.index(row, 0) for row in range(model.rowCount())]
    if isinstance(view, QTreeWidget):
        rows = [model.index(row, 0, top) for top in rows for row in range(model.rowCount(top))]
    for row in rows:
        name = "a figure" if isinstance(view, QListWidget) else _plain(row.data())
        yield Target(f"{place} > {name}", view, view.isVisible(), row=row)


def _label(widget):
    if widget.accessibleName():
        return _plain(widget.accessibleName())
    if isinstance(widget, QAbstractButton):
        return _plain(widget.text())
    form = widget.parentWidget().layout()
    if isinstance(form, QFormLayout) and (label := form.labelForField(widget)):
        return _plain(label.text())
    if isinstance(widget, QComboBox):
        return f"list of {_plain(widget.itemText(0))}"
    return type(widget).__name__


def _parents(widget):
    while not widget.isWindow():
        widget = widget.parentWidget()
        yield widget


def _plain(text):
    """Without shortcuts and numbers, so that the entries for 40 neurons count as one."""
    return re.sub(r"-?\d[\d.,]*", "N", text.partition("\t")[0].replace("&", "")).strip()
