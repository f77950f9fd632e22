"""The default arrangement of the docks: three columns."""

from collections.abc import Mapping
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow

from workbench.gui.panels.docks import ViewPanel
from workbench.plots.view import Page

_WIDTHS = {"left": 385, "centre": 510, "right": 385}
_BROWSER_HEIGHT = 215


def arrange(
    window: QMainWindow, browser: QDockWidget, page: Page, panels: Mapping[str, ViewPanel]
) -> None:
    columns: dict[str, dict[QDockWidget, int]] = {name: {} for name in _WIDTHS}
    columns["left"][browser] = _BROWSER_HEIGHT
    for column, heights in zip(columns.values(), (page.left, page.centre, page.right), strict=True):
        column.update({panels[name]: height for name, height in heights.items()})
    columns = {name: docks for name, docks in columns.items() if docks}

    for dock in (browser, *panels.values()):
        dock.setFloating(False)
        window.removeDockWidget(dock)
    heads = [next(iter(docks)) for docks in columns.values()]
    for head in heads:
        window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, head, Qt.Orientation.Horizontal)
    for docks in columns.values():
        for above, below in pairwise(docks):
            window.splitDockWidget(above, below, Qt.Orientation.Vertical)
    for dock in (browser, *panels.values()):
        dock.show()

    # Tables and lists need the same width on any screen; the plots in the centre take the rest.
    extra = max(window.width() - sum(_WIDTHS[name] for name in columns), 0)
    shares = {"left": 0.05, "centre": 0.6, "right": 0.35}
    shares["centre"] += sum(share for name, share in shares.items() if name not in columns)
    window.resizeDocks(
        heads,
        [round(_WIDTHS[name] + extra * shares[name]) for name in columns],
        Qt.Orientation.Horizontal,
    )
    for docks in columns.values():
        scale = window.height() / sum(docks.values())
        window.resizeDocks(
            list(docks),
            [round(scale * height) for height in docks.values()],
            Qt.Orientation.Vertical,
        )
