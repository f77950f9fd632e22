"""Start-up, scrubbing and timer lateness, each beside a bare Qt and pyqtgraph baseline."""

import gc
import subprocess
import sys
import time

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder

# Ends the process once the event loop has shown the window and painted all of it.
EXIT_WHEN_PAINTED = """
import os
from PySide6.QtWidgets import QApplication

def paint_and_exit(application):
    while not any(window.isExposed() for window in application.topLevelWindows()):
        application.processEvents()
    for _ in range(3):
        application.processEvents()
    os._exit(0)

QApplication.exec = paint_and_exit
"""
BARE = f"{EXIT_WHEN_PAINTED}\nimport pyqtgraph as pg; plot = pg.plot([0, 1]); pg.mkQApp().exec()"
# Patched where the program itself first loads Qt, because Qt slows every import after it.
OURS = f"""
from workbench.cli import main
from workbench.gui import display

def patched(check=display.require_display):
    check()
    exec({EXIT_WHEN_PAINTED!r}, {{}})

display.require_display = patched
main([])
"""


def seconds_to_first_paint(program):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True)
        times.append(time.perf_counter() - started)
    return np.median(times)


def pause(milliseconds):
    """Run the event loop for a while. `QTest.qWait` would keep the GIL from the other threads."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def until_drawn(application, window=None):
    """`window` may leave some of its panels for later turns of the event loop."""
    while window and window.workspace.turns.busy:
        pause(1)
    for _ in range(3):  # the scene, the widget and the screen each take a turn
        application.processEvents()


def median_redraw_ms(application, change):
    times = []
    shown = [window for window in application.topLevelWidgets() if hasattr(window, "workspace")]
    for step in range(1, 301):
        started = time.perf_counter()
        change(step)
        until_drawn(application, *shown[-1:])
        times.append(time.perf_counter() - started)
    return 1000 * np.median(times)


def bare_cursor_ms(application):
    """Report and return the baseline for scrubbing: moving one cursor on a bare plot."""
    import pyqtgraph as pg

    plot = pg.plot(np.linspace(0, 1, 20))
    cursor = plot.addLine(x=0)
    pause(500)
    bare = median_redraw_ms(application, lambda step: cursor.setValue(step % 20))
    plot.close()
    report("scrub step, one bare cursor", f"{bare:.1f} ms")
    return bare


def lateness_ms(until):
    """How late a 10 ms timer fires: the 99th percentile, and the worst."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    ticks = []
    loop = QEventLoop()
    timer = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), until(ticks) and loop.quit()))
    timer.start()
    loop.exec()
    timer.stop()
    return np.percentile(np.maximum(1000 * np.diff(ticks) - 10, 0), [99, 100])


def measure(scratch):
    bare, ours = seconds_to_first_paint(BARE), seconds_to_first_paint(OURS)
    report("start, one bare plot", f"{bare:.2f} s")
    report("start, workbench", f"{ours:.2f} s, {ours / bare:.1f}×", ours <= 2, "2 s")

    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench import studies
    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    bare = bare_cursor_ms(application)
    window = MainWindow()
    window.show()
    gc.freeze()  # as `launch` does
    pause(500)
    workspace = window.workspace
    ours = median_redraw_ms(application, lambda step: workspace.go_to_step(step % workspace.steps))
    report(
        f"scrub step, workbench at {window.width()}×{window.height()}",
        f"{ours:.1f} ms, {ours / bare:.1f}×",
        ours <= 16,
        "16 ms",
    )
    switch = median_redraw_ms(application, lambda step: workspace.select_episode(step % 60))
    report("another episode", f"{switch:.1f} ms")

    window.transport.loop.setChecked(True)
    window.transport.play.trigger()
    idle, worst = lateness_ms(lambda ticks: len(ticks) > 1000)
    report("timer lateness (p99), playing", f"{idle:.1f} ms, worst {worst:.0f}")
    window.open_path(window.trainers.start(studies.load_preset("capture"), scratch / "run", 0))
    busy, worst = lateness_ms(lambda _: not window.trainers.threads)
    assert workspace.run.status == "finished"
    report(
        "timer lateness (p99), playing and training",
        f"{busy:.1f} ms, worst {worst:.0f}, {busy / idle:.1f}×",
        busy < 60,
        "60 ms",
    )
    window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
