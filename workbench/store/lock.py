"""One writer for each folder. The system frees the lock when its holder dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from workbench.core.errors import WorkbenchError, explain_os_errors

LOCK = "trainer.lock"


@contextmanager
def sole_trainer(folder: Path) -> Iterator[None]:
    """Hold the folder's lock during the block. Raises `WorkbenchError` if another holds it."""
    # The window takes the lock on its own thread, and the training thread releases it.
    lock = FileLock(folder / LOCK, thread_local=False)
    with explain_os_errors(f"write to {folder}"):
        try:
            lock.acquire(timeout=0.5)  # longer than `has_trainer` holds it
        except Timeout:
            raise already_training(folder) from None
    try:
        yield
    finally:
        lock.release()


class LockedFolder:
    """Remembers which folder was at a path when its lock was taken."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with explain_os_errors(f"read {path}"):
            self._stat = path.stat()

    def require_in_place(self) -> None:
        """Raise `WorkbenchError` if the folder has been moved, deleted or replaced since then."""
        with suppress(OSError):
            if os.path.samestat(self._stat, self._path.stat()):
                return
        raise WorkbenchError(
            f"{self._path} was moved or deleted during training; resume it where it is now"
        )


def already_training(folder: Path) -> WorkbenchError:
    return WorkbenchError(f"{folder} is already being trained; stop that trainer first")


def has_trainer(folder: Path) -> bool:
    """Whether a process holds the lock. It writes nothing, so it works in a read-only folder."""
    try:
        descriptor = os.open(folder / LOCK, os.O_RDONLY)
    except FileNotFoundError:
        return False
    except OSError:  # we may not even look, so we believe run.json
        return True
    try:
        _try_lock(descriptor)
    except OSError:
        return True
    finally:
        os.close(descriptor)
    return False


def _try_lock(descriptor: int) -> None:
    """Try to lock a file, and raise OSError if it is locked.

    filelock cannot ask without opening the file to write.
    """
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)  # shared: readers may coincide
