"""The docks' sizes: three columns at first, and the same shares when the window is resized."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, QPointF, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QCursor, QMouseEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow

from workbench.gui.panels.docks import ViewPanel
from workbench.plots.view import Page

_WIDTHS = {"left": 405, "centre": 485, "right": 380}
_BROWSER_HEIGHT = 145  # pixels
_BROWSER_WIDTH = 250  # if it has the left column to itself
_SETTLE_MS = 200


def end_drags(window: QMainWindow) -> None:
    """Let go of any dock or separator that is being dragged, before the layout changes.

    Qt keeps the layout from the start of a drag, and would crash on docks that have since left it.
    """
    if QApplication.mouseButtons() & Qt.MouseButton.LeftButton:
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        for widget in (*window.findChildren(QDockWidget, options=direct), window):
            place = QPointF(QCursor.pos())
            buttons = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
            release = QMouseEvent(
                QEvent.Type.MouseButtonRelease,
                widget.mapFromGlobal(place),
                place,
                *buttons,
                Qt.KeyboardModifier.NoModifier,
            )
            QApplication.sendEvent(widget, release)


def arrange(
    window: QMainWindow,
    browser: QDockWidget,
    page: Page,
    panels: Mapping[str, ViewPanel],
    side_width: int,
) -> None:
    """Dock the panels in the page's columns, beside a bar that is `side_width` pixels wide."""
    end_drags(window)
    columns: dict[str, dict[QDockWidget, int]] = {name: {} for name in _WIDTHS}
    columns["left"][browser] = _BROWSER_HEIGHT
    for column, heights in zip(columns.values(), (page.left, page.centre, page.right), strict=True):
        column.update({panels[name]: height for name, height in heights.items()})
    columns = {name: docks for name, docks in columns.items() if docks}

    for dock in (browser, *panels.values()):
        if dock.isFloating():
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
    widths = _WIDTHS if page.left else _WIDTHS | {"left": _BROWSER_WIDTH}
    extra = window.width() - side_width - sum(widths[name] for name in columns)
    shares = {"left": 0.05, "centre": 0.6, "right": 0.35}
    if extra < 0:
        shares = {"left": 0, "centre": 0.6, "right": 0.4}
    shares["centre"] += sum(share for name, share in shares.items() if name not in columns)
    window.resizeDocks(
        heads,
        [round(widths[name] + extra * shares[name]) for name in columns],
        Qt.Orientation.Horizontal,
    )
    for docks in columns.values():
        scale = window.height() / sum(docks.values())
        window.resizeDocks(
            list(docks),
            [round(scale * height) for height in docks.values()],
            Qt.Orientation.Vertical,
        )


def insert(
    window: QMainWindow,
    dock: QDockWidget,
    others: Sequence[QDockWidget],
    neighbours: Sequence[QDockWidget] = (),
) -> None:
    """Dock a panel below the first of `neighbours` that is docked, or else below the last dock."""
    docked = [other for other in others if other.isVisible() and not other.isFloating()]
    last = max(docked, key=lambda other: (other.x(), other.y()), default=None)
    above = next((other for other in neighbours if other in docked), last)
    column = [other for other in docked if above and other.x() == above.x()]
    heights = [other.height() for other in column]
    dock.setFloating(False)
    window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
    if above:
        window.splitDockWidget(above, dock, Qt.Orientation.Vertical)
    dock.show()
    heights.append(max(heights, default=window.height()))
    window.resizeDocks([*column, dock], heights, Qt.Orientation.Vertical)


def shorten(
    window: QMainWindow, dock: QDockWidget, height: int, docks: Sequence[QDockWidget]
) -> None:
    """Make a dock no higher than `height`, and share the rest among the others in its column."""
    others = [own for own in docks if own is not dock and own.isVisible() and own.x() == dock.x()]
    if others and (spare := dock.height() - height) > 0:
        heights = [other.height() + spare // len(others) for other in others]
        window.resizeDocks([dock, *others], [height, *heights], Qt.Orientation.Vertical)


def has_dock(state: bytes, dock: QDockWidget) -> bool:
    """Whether a layout from `QMainWindow.saveState` has a place for this dock."""
    name = dock.objectName().encode("utf-16-be")
    return len(name).to_bytes(4, "big") + name in state  # as QDataStream writes a string


class Proportions(QObject):
    """Keeps the docks' shares of the window when it is resized. Qt would crush the first ones."""

    def __init__(self, window: QMainWindow, browser: QDockWidget) -> None:
        super().__init__(window)
        self._window = window
        self._browser = browser
        self._docks: list[QDockWidget] = []
        self._key = ""
        # For each page: the window's size, and then each dock's, as they were last arranged.
        self._sizes: dict[str, tuple[QSize, dict[QDockWidget, QRect]]] = {}
        self._settled_size = QSize()
        self._settle = QTimer(self, interval=_SETTLE_MS, singleShot=True)
        self._settle.timeout.connect(self._note_size)
        window.installEventFilter(self)

    def follow(self, key: str, docks: list[QDockWidget]) -> None:
        """Keep the shares of these docks, which are now on show in the layout that `key` names."""
        self._key = key
        self._docks = docks
        for dock in docks:
            dock.installEventFilter(self)
        if key in self._sizes and self._sizes[key][0] != self._window.size():
            self._apply()
        else:
            self._settled_size = self._window.size()
            self._record()

    def forget(self) -> None:
        self._sizes = {}

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            if watched is self._window:
                self._apply()
            elif watched in self._docks and self._window.size() == self._settled_size:
                self._record()
        return False

    def _record(self) -> None:
        shown = [dock for dock in self._docks if dock.isVisible() and not dock.isFloating()]
        if shown:
            self._sizes[self._key] = self._window.size(), {dock: dock.geometry() for dock in shown}

    def _note_size(self) -> None:
        self._settled_size = self._window.size()

    def _apply(self) -> None:
        """Resize the docks to their shares of the window.

        The list's column keeps its width, since its tables need the same on any screen.
        """
        self._settled_size = QSize()
        self._settle.start()
        if self._key not in self._sizes or not self._docks:
            return
        before, places = self._sizes[self._key]
        now = self._window.size()
        side = places.get(self._browser, QRect())
        fixed = side.width() if side.width() < min(before.width(), now.width()) / 2 else 0
        across = (now.width() - fixed) / (before.width() - fixed)
        tallest = max(place.bottom() for place in places.values()) - min(
            place.top() for place in places.values()
        )
        up = max(tallest + now.height() - before.height(), 1) / max(tallest, 1)
        widths = [
            place.width()
            if fixed and place.left() == side.left()
            else round(across * place.width())
            for place in places.values()
        ]
        heights = [round(up * place.height()) for place in places.values()]
        self._window.resizeDocks(list(places), widths, Qt.Orientation.Horizontal)
        self._window.resizeDocks(list(places), heights, Qt.Orientation.Vertical)
