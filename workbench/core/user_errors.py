"""Exceptions in a user's own code, which are shown with their own traceback."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.core.errors import DetailedError, WorkbenchError

_PACKAGE = str(Path(__file__).parents[1])
_LIBRARIES = (_PACKAGE, *(sysconfig.get_path(name) for name in ("stdlib", "purelib")), "<frozen")


@contextmanager
def user_code(culprit: str) -> Iterator[None]:
    """Turn any exception into a `DetailedError` that names `culprit`, such as "The policy"."""
    try:
        yield
    except WorkbenchError:
        raise
    except (Exception, SystemExit) as error:
        raise _detailed_error(culprit, error) from error


def _detailed_error(culprit: str, error: BaseException) -> DetailedError:
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [
        frame
        for frame in trace.stack
        if not frame.filename.startswith(_PACKAGE) and Path(frame.filename).name != "contextlib.py"
    ]
    message = f"{culprit} raised {type(error).__name__}: {' '.join(str(error).split())[:400]}"
    if users_frames := [
        frame for frame in trace.stack if not frame.filename.startswith(_LIBRARIES)
    ]:
        message += f" ({Path(users_frames[-1].filename).name}, line {users_frames[-1].lineno})"
    return DetailedError(message, "".join(trace.format()))
