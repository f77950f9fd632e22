"""Checking for a display and its system libraries, without which Qt would abort."""

import ctypes
import os
import sys

from workbench.core.errors import WorkbenchError

_ADVICE = "on Debian and Ubuntu, scripts/run installs what Qt needs"


def require_display() -> None:
    """Raise a `WorkbenchError` that names the cause if Qt could not open a window."""
    if sys.platform != "linux":
        return
    try:
        from PySide6 import QtCore, QtWidgets  # noqa: F401
    except ImportError as error:
        raise WorkbenchError(f"Qt cannot load ({error}); {_ADVICE}") from error

    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if platform and not platform.startswith(("xcb", "wayland")):
        return
    wayland = os.environ.get("WAYLAND_DISPLAY")
    if (
        wayland
        and platform != "xcb"
        and os.path.exists(os.path.join(os.environ.get("XDG_RUNTIME_DIR", ""), wayland))
    ):
        return
    if not _x_server_answers():
        why = (
            f"nothing answers at DISPLAY={display}"
            if (display := os.environ.get("DISPLAY"))
            else "DISPLAY is not set"
        )
        raise WorkbenchError(
            f"The window needs a display, and {why}; the commands in `workbench --help` need none"
        )
    plugins = QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath)
    _load(f"{plugins}/platforms/libqxcb.so")


def _x_server_answers() -> bool:
    if not os.environ.get("DISPLAY"):
        return False
    x11 = _load("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    # Left open: a server such as Xvfb resets when its last client goes, just as Qt arrives.
    return bool(x11.XOpenDisplay(None))


def _load(library: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(library)
    except OSError as error:
        raise WorkbenchError(f"A system library is missing ({error}); {_ADVICE}") from error
