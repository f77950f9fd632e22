"""Ctrl-C and SIGTERM: a command either ends at once, or is asked to save and stop."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_TO_LEAVE_FINALISER = 0.005


@contextmanager
def interruptible() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM raise KeyboardInterrupt, so that every `finally` cleans up."""
    report_unraisable = sys.unraisablehook

    def interrupt_again(unraisable: Any) -> None:
        # Python drops an exception in a finaliser, and h5py spends much of its time in those.
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            threading.Timer(_SECONDS_TO_LEAVE_FINALISER, _thread.interrupt_main).start()
        else:
            report_unraisable(unraisable)

    sys.unraisablehook = interrupt_again
    try:
        with _handle_signals(signal.default_int_handler):
            yield
    finally:
        sys.unraisablehook = report_unraisable


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Yield a stop flag, which Ctrl-C and SIGTERM set in place of ending the process."""
    stop = threading.Event()
    with _handle_signals(lambda *_: stop.set()):
        yield stop


@contextmanager
def _handle_signals(handler: Callable[..., object]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
