"""Menus of a study's views, grouped by the tabs to which they belong."""

from collections.abc import Callable, Sequence
from functools import partial

from workbench.gui.menus import Command, Menu, MenuEntry
from workbench.plots.tabs import COMPARE, pages_by_tab
from workbench.plots.view import Page, View

_OTHERS = "Others"


def panel_menu(
    views: Sequence[View], pages: Sequence[Page], choose: Callable[[View], object]
) -> list[MenuEntry]:
    """Return a submenu for each tab that has any of these views. A click calls `choose`."""
    tabs = pages_by_tab(pages)

    def tab_of(view: View) -> str:
        showing = [(tab, page) for tab in tabs for page in tabs[tab] if view.name in page.views]
        showing.sort(key=lambda pair: view.name not in pair[1].centre)
        return showing[0][0] if showing else COMPARE if view.takes == "experiment" else _OTHERS

    groups: dict[str, list[MenuEntry]] = {tab: [] for tab in (*tabs, COMPARE, _OTHERS)}
    for view in sorted(views, key=lambda view: view.title.lower()):
        groups[tab_of(view)].append(Command(view.title, partial(choose, view)))
    return [Menu(tab, commands) for tab, commands in groups.items() if commands]
