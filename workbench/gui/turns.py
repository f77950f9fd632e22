"""Drawing many panels without keeping the window from its mouse and keys.

The window's thread only lays out and paints. Whatever reads a run or computes from it is done on
the drawing thread. Work that needs both is a generator: it yields a function, which the drawing
thread calls, and it goes on with that function's result or exception.

    def _redraw(self) -> Task[None]:
        episode = yield partial(run.study.episode, run, selection)
        self.label.setText(f"{episode.total_steps} steps")

    turns.do(self._redraw)

A function that is yielded must not touch a widget, or anything that the window may change.
"""

import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer

from workbench.compute.blas import one_thread

TURN_SECONDS = 0.03  # a drag redraws a whole page within this, and so in one piece

_PAUSE_MS = 2  # between turns, so that the window paints and takes its input first
# Qt calls Python hundreds of times to paint a page, and each call may wait this long for the GIL.
_SWITCH_SECONDS = 0.0001

Result = TypeVar("Result")
Task = Generator[Callable[[], Any], Any, Result]
Work = Callable[[], Task[None] | None]


class Outdated(BaseException):
    """Ends a task whose result is no longer wanted. It is no fault, so it is no `Exception`."""


class Turns(QObject):
    """Does one piece of work at a time, in order, and spreads it over turns of the event loop.

    Each turn waits for the drawing thread for as long as it has time. So quick work is finished
    when `do` returns, and slow work does not hold the window.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._thread = ThreadPoolExecutor(1, "drawing")
        self._waiting: dict[Work, None] = {}
        self._paused: tuple[Task[None], Future[Any]] | None = None
        self._is_working = False
        self._closed = False
        self._began = 0.0
        self._turn = QTimer(self, interval=0, singleShot=True)  # is active until the turn ends
        self._later = QTimer(self, interval=_PAUSE_MS, singleShot=True)
        self._later.timeout.connect(self._go_on)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._paused)

    def begin(self) -> None:
        """Count the time from now, unless this turn has begun already."""
        if not self._turn.isActive():
            self._began = time.monotonic()
            self._turn.start()

    def do(self, work: Work, first: bool = False) -> None:
        """Queue some work, last or `first`. If it is already waiting, it is done only once."""
        if not self._closed:
            self._waiting = {work: None} | self._waiting if first else self._waiting | {work: None}
            self._go_on()

    def finish(self) -> None:
        """Do all the work now, however long it takes. It is for a window that is not yet shown."""
        while self.busy:
            if self._paused:
                wait([self._paused[1]])
            self._advance()

    def close(self) -> None:
        """Drop all work, and any that comes later."""
        self._closed = True
        self._waiting = {}
        self._paused = None
        self._thread.shutdown(wait=False)

    def _go_on(self) -> None:
        if self._is_working:  # some work has asked for more, which comes after it
            return
        self.begin()
        try:
            while self.busy and self._can_advance() and self._seconds_left() > 0:
                self._advance()
                if self._paused:
                    wait([self._paused[1]], max(self._seconds_left(), 0))
        finally:
            if self.busy:
                self._later.start()

    def _seconds_left(self) -> float:
        return self._began + TURN_SECONDS - time.monotonic()

    def _can_advance(self) -> bool:
        return self._paused is None or self._paused[1].done()

    def _advance(self) -> None:
        """Take the paused task, or else the next work, as far as the next function it yields."""
        paused, self._paused = self._paused, None
        self._is_working = True
        try:
            with suppress(StopIteration, Outdated):
                if paused:
                    task, future = paused
                    error = future.exception()
                    function = task.throw(error) if error else task.send(future.result())
                else:
                    del self._waiting[work := next(iter(self._waiting))]
                    if (begun := work()) is None:
                        return
                    task, function = begun, next(begun)
                self._paused = task, self._thread.submit(_on_one_core, function)
        finally:
            self._is_working = False


def _on_one_core(function: Callable[[], Result]) -> Result:
    with one_thread():  # BLAS would take every core, also the one that the window needs
        return function()
