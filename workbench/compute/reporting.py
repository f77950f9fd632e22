"""Letting a job in a worker process say how far it has come."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import explain_os_errors

_SECONDS_BETWEEN = 0.1


class Reporter:
    """A job's progress, shared with the process that started it through a small file.

    The job calls the reporter, and the other process reads `latest`.
    """

    def __init__(self) -> None:
        with explain_os_errors(f"write to the temporary folder {tempfile.gettempdir()}"):
            descriptor, name = tempfile.mkstemp(prefix="workbench-progress-")
        os.close(descriptor)
        self._path = Path(name)
        self._reported = 0.0

    def __call__(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._reported > _SECONDS_BETWEEN:
            self._reported = time.monotonic()
            with suppress(OSError), self._path.open("r+") as file:
                file.write(f"{done:12d} {total:12d}")

    def latest(self) -> tuple[int, int] | None:
        """Return how many items are done and their total, or None before the first report."""
        with suppress(OSError, ValueError):
            done, total = map(int, self._path.read_text().split())
            return done, total
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
