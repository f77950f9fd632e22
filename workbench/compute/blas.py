"""Limiting BLAS to one thread.

Each worker has one core, and results must not depend on how many the machine has.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limits = ExitStack()
_limited: ThreadpoolController | None = None
_holders = 0


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Find the BLAS libraries. That takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is the process's, so it ends with the last such block.

    A library that is first imported inside a block is limited from the next block on.
    """
    global _holders, _limited
    with _lock:
        if (libraries := _libraries(len(sys.modules))) is not _limited:
            _limits.enter_context(libraries.limit(limits=1, user_api="blas"))
            _limited = libraries
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()
                _limited = None


@contextmanager
def one_scipy_thread() -> Iterator[None]:
    """Be `one_thread` for code that uses scipy's own BLAS, which may not be loaded yet."""
    import scipy.linalg  # noqa: F401

    with one_thread():
        yield
