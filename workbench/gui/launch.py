"""Starting the application."""

import gc
import signal
import sys
from collections.abc import Sequence

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from workbench.compute.workers import Workers
from workbench.core.paths import packaged
from workbench.gui import dialogs
from workbench.gui.window import MainWindow
from workbench.studies.compiling import start_compiling

_COMPILE_AFTER_MS = 500  # once the first page is drawn


def launch(runs: Sequence[str]) -> None:
    """Open the window on these runs or sessions, and return once it has closed."""
    application = QApplication(["workbench"])
    application.setWindowIcon(QIcon(str(packaged("resources") / "icon.svg")))
    collector = GarbageCollector()  # collecting on the training thread would destroy widgets there
    window = MainWindow(runs)
    sys.excepthook = lambda _kind, error, _trace: dialogs.show_error(window, error)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: window.close())
    window.show()
    gc.freeze()  # later collections skip all this, and so do not stall playback
    with Workers(1) as compiler:  # it starts a process only if there is something to compile
        QTimer.singleShot(_COMPILE_AFTER_MS, window, lambda: start_compiling(compiler))
        application.exec()
    collector.timer.stop()
