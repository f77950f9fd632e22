"""The menu bar."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QMessageBox

from workbench import studies
from workbench.core.errors import WorkbenchError
from workbench.core.version import __version__
from workbench.export import session
from workbench.gui import dialogs
from workbench.gui.figures.exporting import export_view, reproduce_paper
from workbench.gui.theme import DARK, LIGHT
from workbench.gui.widgets import new_action

if TYPE_CHECKING:
    from workbench.gui.window import MainWindow

_KEYS = """\
Space: play or pause
Left, Right: one step
Home, End: the first or last step
Up, Down: the next row of the episode table or the run list
Shift+Left, Shift+Right: an earlier or later checkpoint
Ctrl+1, Ctrl+2, …: the study's pages
Esc: back from a what-if to the saved episode
Ctrl+T: a note on this step

Drag in a plot that has a cursor to move through the episode or through training.
Drag a ring to change a scenario, a dimension of z or a point of the filter.
Click a neuron, a point or a cell to select it. Right-click a panel to add it to the tray.
Tick runs in the list to overlay their learning curves.
The wheel zooms, the middle button pans, and a double click shows everything.
Click a column's title in the episode table to sort by it.
Drag a panel by its title to move it.
Drop a run or a session on the window to open it, and any other file to import it."""

_ABOUT = f"""\
workbench {__version__}

Object capture follows Goto, Matsumoto and Shibata, "Emergence of the prediction ability by \
reinforcement learning using a recurrent neural network".

CarRacing follows Yamachi, Kamaya, Kudoh and Hara, "Performance Evaluation of Agent Learning by \
Training Data Selection", which builds on Ha and Schmidhuber, "World Models"."""


def build_menus(window: "MainWindow") -> list[QAction]:
    """Returns the actions that open the example sessions."""
    bar, browser, transport = window.menuBar(), window.browser, window.transport

    file = bar.addMenu("&File")
    file.addActions([browser.new, browser.open])
    for what, is_folder in (("&file", False), ("fol&der", True)):
        file.addAction(
            new_action(
                window, f"Import a {what}…", partial(window.importer.ask_for_path, is_folder)
            )
        )
    file.addAction(
        new_action(window, "Open &session…", window.sessions.ask_to_open, "Ctrl+Shift+O")
    )
    file.addAction(new_action(window, "Sa&ve session…", window.sessions.ask_to_save, "Ctrl+S"))
    file.addSeparator()
    file.addAction(new_action(window, "&Quit", window.close, "Ctrl+Q"))

    figures = bar.addMenu("Fi&gures")
    export = figures.addMenu("&Export")
    export.aboutToShow.connect(partial(_list_exports, export, window))
    figures.addAction(new_action(window, "Figure &tray", window.tray.show, "Ctrl+E"))
    figures.addSeparator()
    for study in (study.name for study in studies.all_studies() if study.has("paper")):
        start = partial(reproduce_paper, window, study, from_shown=False)
        figures.addAction(new_action(window, f"Reproduce the {study} paper…", start))
    own = new_action(
        window, "Reproduce its paper from this run…", partial(_reproduce_shown, window)
    )
    figures.addAction(own)

    bar.addMenu("&Training").addActions([browser.stop, browser.resume])

    playback = bar.addMenu("&Playback")
    playback.addActions(transport.step_actions)
    playback.addSeparator()
    playback.addActions([transport.earlier, transport.later])
    playback.addSeparator()
    playback.addActions([window.notes.write, window.notes.earlier, window.notes.later])

    view = bar.addMenu("&View")
    reset = new_action(window, "&Reset layout", window.pages.reset_layout)
    view.addAction(reset)
    view.aboutToShow.connect(partial(_list_docks, view, reset, window))
    for index in range(9):
        turn = partial(window.pages.tabs.setCurrentIndex, index)
        window.addAction(new_action(window, "Page", turn, f"Ctrl+{index + 1}"))
    view.addSeparator()
    themes = QActionGroup(window)
    for theme in (LIGHT, DARK):
        action = new_action(
            window, f"&{theme.name.capitalize()}", partial(window.choose_theme, theme)
        )
        action.setCheckable(True)
        action.setChecked(theme == window.workspace.theme)
        view.addAction(themes.addAction(action))

    help_menu = bar.addMenu("&Help")
    examples = [
        new_action(window, session.Session.read(path).title, partial(window.sessions.open, path))
        for path in session.examples()
    ]
    help_menu.addActions(examples)
    help_menu.addSeparator()
    for title, text, keys in (("Keys and mouse", _KEYS, ("F1",)), ("About", _ABOUT, ())):
        show = partial(dialogs.show_message, window, title, text, QMessageBox.Icon.NoIcon)
        help_menu.addAction(new_action(window, title, show, *keys))
    return examples


def _list_exports(menu: QMenu, window: "MainWindow") -> None:
    """The page's panels, then the figures that are on no page."""
    menu.clear()
    if study := window.pages.study:
        on_pages = {name for page in study.pages for name in page.views}
        for views in (
            [each.view for each in window.panels.values()],
            [each for each in study.views if each.name not in on_pages],
        ):
            menu.addActions(
                [
                    new_action(menu, f"{view.title}…", partial(export_view, window, view))
                    for view in views
                ]
            )
            menu.addSeparator()


def _reproduce_shown(window: "MainWindow") -> None:
    run = window.workspace.run
    if run and run.study.has("paper"):
        reproduce_paper(window, run.study.name, from_shown=True)
    else:
        dialogs.show_error(window, WorkbenchError("First choose a run of one of the two studies."))


def _list_docks(menu: QMenu, before: QAction, window: "MainWindow") -> None:
    for action in menu.actions()[: menu.actions().index(before)]:
        menu.removeAction(action)
    menu.insertActions(before, [dock.toggleViewAction() for dock in window.docks])
