"""Random clicks and keys all over the window, with runs in training, and what they reached."""

import argparse
import faulthandler
import signal
import sys
import traceback

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder

HANG_SECONDS = 120
TRAININGS = {500: "capture", 2500: "racing-smoke", 4000: "gym"}  # by the event at which each starts


def measure(scratch, seed, events, verbose):
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    from benchmarks.monkey_user import monkey_on
    from workbench import studies
    from workbench.gui.window import MainWindow

    def note_fault(text):
        if text not in faults:
            print(text, flush=True)  # at once, as a crash may follow
        faults.append(text)

    application = pg.mkQApp()
    _collector = GarbageCollector()
    faults = []
    sys.excepthook = lambda *error: note_fault("".join(traceback.format_exception(*error)))
    serious = (QtMsgType.QtCriticalMsg, QtMsgType.QtFatalMsg)
    qInstallMessageHandler(lambda kind, _, text: kind in serious and note_fault(text))
    faulthandler.enable()
    window = MainWindow()
    window.show()
    with monkey_on(window, scratch, seed) as monkey:
        if verbose:
            monkey.log = lambda line: print(event, line, flush=True)
        for event in range(events):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            if preset := TRAININGS.get(event):
                window.open_path(
                    window.trainers.start(studies.load_preset(preset), scratch / preset, 0)
                )
            monkey.act()
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)  # left on, for a hang at exit
        monkey.quit()

    print(*monkey.complaints, sep="\n")
    report("platform and seed", f"{application.platformName()}, {seed}")
    report("events, and those during training", f"{events:,}, {monkey.while_training:,}")
    report_coverage(monkey)
    report("the slowest event", "{:.1f} s, on {}".format(*monkey.slowest))
    count = len(faults) + len(monkey.complaints)
    report("exceptions", count, not count, "none")


def watch_from_outside():
    """Run this program again, to see which of its processes outlast it."""
    from benchmarks.monkey_user import run_and_find_leftovers

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the window is ended too
    command = [sys.executable, "-m", "benchmarks.monkey", *sys.argv[1:], "--inside"]
    code, leftovers = run_and_find_leftovers(command)
    report("the window's exit code", code, code == 0, "0")
    report("processes left after quitting", len(leftovers), not leftovers, "none")
    for leftover in leftovers:
        print(f"    {leftover}")


def report_coverage(monkey):
    coverage = monkey.coverage
    print("Events in each window, dialog, menu and drop-down list:")
    for name, count in coverage.windows.most_common():
        print(f"{count:>7}  {name}")
    for kind, names in monkey.never_reached().items():
        print(f"Never reached, of the {kind}:", *(names or ["none"]), sep="\n    ")
    report("pages visited", len(coverage.pages))
    report("presets shown", len(coverage.presets))
    report("controls used, of those that it met", f"{len(coverage.used)} of {len(coverage.met)}")
    report("links that were held back from the desktop", len(monkey.links))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--events", type=int, default=5000)
    parser.add_argument("--verbose", action="store_true", help="print each event before it is sent")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        with private_folder() as scratch:
            measure(scratch, arguments.seed, arguments.events, arguments.verbose)
    else:
        watch_from_outside()
    finish()
