"""Handing a file or a folder to the desktop's own program for it."""

import shutil
import subprocess
from pathlib import Path

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.gui import dialogs

_POLL_MS = 100


def open_on_desktop(parent: QWidget, path: Path) -> None:
    """Show a folder in the file manager or a file in its program, or say that this failed."""

    def report_failure() -> None:
        cause = "No program on this desktop could open" if path.exists() else "There is no longer a"
        dialogs.show_error(parent, WorkbenchError(f"{cause} {readable(str(path))}"))

    if (opener := _xdg_open()) is None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            report_failure()
        return

    # Qt would report success as soon as xdg-open had started, so its exit code is read here.
    process = subprocess.Popen(
        [opener, path.absolute()], stdin=subprocess.DEVNULL, start_new_session=True
    )
    timer = QTimer(parent, interval=_POLL_MS)

    def check() -> None:
        if process.poll() is not None:
            timer.stop()
            timer.deleteLater()
            if process.returncode > 0:
                report_failure()

    timer.timeout.connect(check)
    timer.start()


def _xdg_open() -> str | None:
    """Return the path of the program that opens files on a Linux desktop, if this is one."""
    on_linux_desktop = QGuiApplication.platformName().startswith(("xcb", "wayland"))
    return shutil.which("xdg-open") if on_linux_desktop else None
