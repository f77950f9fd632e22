"""Spending less time in Python's garbage collector, in the processes that are ours alone."""

import gc

USUAL_THRESHOLD = gc.get_threshold()[0]


def collect_garbage_rarely() -> None:
    """Look for garbage after 10,000 new objects, not 700. That imports torch a third sooner."""
    gc.set_threshold(10_000)
