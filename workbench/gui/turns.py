"""Drawing many panels without keeping the window from its mouse and keys."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

TURN_SECONDS = 0.045  # a drag redraws a whole page within this, and so in one piece


class Turns(QObject):
    """Spreads work over turns of the event loop, so that no turn takes long."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Callable[[], object], None] = {}
        self._began = 0.0
        self._next_turn = QTimer(self, interval=0, singleShot=True)
        self._next_turn.timeout.connect(self._go_on)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def begin(self) -> None:
        """Count the time from now, unless this turn has begun already."""
        if not self._next_turn.isActive():
            self._began = time.monotonic()
            self._next_turn.start()

    def do(self, work: Callable[[], object]) -> None:
        """Do some work now or in the next turn. If it is already waiting, it is done only once."""
        self.begin()
        if time.monotonic() - self._began < TURN_SECONDS:
            self._waiting.pop(work, None)
            work()
        else:
            self._waiting[work] = None

    def _go_on(self) -> None:
        for work in list(self._waiting):
            if work in self._waiting:
                self.do(work)
