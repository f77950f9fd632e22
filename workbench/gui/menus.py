"""Making menus from a table of actions. The table is `MainWindow._menu_table`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMenuBar

from workbench.gui.widgets import new_action

SEPARATOR = None


@dataclass(frozen=True)
class Command:
    """An entry that only a menu offers. An entry with a button is given as its `QAction`."""

    text: str
    run: Callable[[], object]
    shortcuts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Menu:
    """A menu's title and entries. If `entries` is a function, it is called at each opening."""

    title: str
    entries: "Sequence[MenuEntry] | Callable[[], Sequence[MenuEntry]]"


MenuEntry = Command | Menu | QAction | None


def fill_menu(menu: QMenu | QMenuBar, entries: Sequence[MenuEntry]) -> None:
    for entry in entries:
        match entry:
            case Command(text, run, shortcuts):
                menu.addAction(new_action(menu, text, run, *shortcuts))
            case Menu(title, listing) if callable(listing):
                submenu = menu.addMenu(title)
                submenu.aboutToShow.connect(partial(refill, submenu, listing))
                refill(submenu, listing)  # macOS hides an empty menu
            case Menu(title, Sequence() as fixed):
                fill_menu(menu.addMenu(title), fixed)
            case QAction():
                menu.addAction(entry)
            case None:
                menu.addSeparator()


def refill(menu: QMenu, listing: Callable[[], Sequence[MenuEntry]]) -> None:
    for submenu in menu.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        submenu.deleteLater()  # `clear` would leave it
    menu.clear()
    fill_menu(menu, listing())
