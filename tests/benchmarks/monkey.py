"""5,000 random clicks and keys, with runs in training. An argument is the seed."""

import faulthandler
import sys
import time
import traceback

from tests.benchmarks.report import finish, report
from tests.benchmarks.scratch import private_folder

EVENTS, HANG_SECONDS = 5000, 60


def measure(scratch, seed):
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    from tests.gui.monkey import Monkey
    from workbench import studies
    from workbench.gui.window import MainWindow

    _application, _collector, faults, slowest = pg.mkQApp(), GarbageCollector(), [], 0
    sys.excepthook = lambda *error: faults.append("".join(traceback.format_exception(*error)))
    qInstallMessageHandler(
        lambda kind, _, text: kind == QtMsgType.QtCriticalMsg and faults.append(text)
    )
    (scratch / "theirs.csv").write_text("generation,reward\n1,5\n2,70\n3,300\n")
    window = MainWindow()
    window.show()
    monkey, trainings = Monkey(window, scratch, seed), {500: "capture", 2500: "racing-smoke"}
    for event in range(EVENTS):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        if preset := trainings.get(event):
            window.open_path(
                window.trainers.start(studies.load_preset(preset), scratch / preset, 0)
            )
        started = time.perf_counter()
        monkey.act()
        slowest = max(slowest, time.perf_counter() - started)
    window.sessions.unsaved = False
    window.close()
    faulthandler.cancel_dump_traceback_later()

    print(*dict.fromkeys([*faults, *monkey.complaints]), sep="\n")
    report("events, and those during training", f"{EVENTS:,}, {monkey.while_training:,}")
    report("pages visited", len(monkey.pages))
    report("the slowest event", f"{slowest:.1f} s")
    count = len(faults) + len(monkey.complaints)
    report("exceptions", count, not count, "none")


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch, int(sys.argv[1]) if sys.argv[1:] else 0)
    finish()
