"""The one error that is the user's to fix."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class WorkbenchError(Exception):
    """Bad input or a fault in the surroundings. The message is one line that names the cause."""


class DetailedError(WorkbenchError):
    """An error that has more to show than its one line.

    Attributes:
        details: The traceback of the user's own code, or nothing.
    """

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message, details)
        self.details = details

    def __str__(self) -> str:
        return str(self.args[0])


class CannotStart(DetailedError):
    """Training failed before it had anything to save, so the new run is removed again."""


class Unanswerable(WorkbenchError):
    """One of the lab's methods does not apply to this network, though the others may."""


def damage_error(path: Path, why: object) -> WorkbenchError:
    """Make the error for a file that cannot be used, with the reason on one line."""
    return WorkbenchError(f"{path} is damaged: {' '.join(str(why).split())}")


@contextmanager
def explain_os_errors(action: str) -> Iterator[None]:
    """Turn a full disk, a missing permission and their like into "Cannot <action>: <cause>"."""
    try:
        yield
    except OSError as error:
        raise WorkbenchError(f"Cannot {action}: {error.strerror or error}") from error


def retry_while_busy(action: Callable[[], Result], seconds: float = 2.0) -> Result:
    """Call `action`, and repeat it for up to `seconds` while it raises `PermissionError`.

    Windows refuses to replace or remove a file that another process has open, and to open one
    that is being replaced. Both pass in a moment.
    """
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.01)
    return action()
