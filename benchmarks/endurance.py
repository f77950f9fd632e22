"""Memory over 500 episode switches, and runs of ten times the usual size beside usual ones."""

import gc
import time

import numpy as np

from benchmarks.large_runs import tenfold_capture, tenfold_racing
from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import median_redraw_ms, pause, until_drawn
from tests.support import resident_megabytes
from workbench.plots.selection import Selection
from workbench.store import cache


def measure(scratch):
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    large = {"capture": tenfold_capture(scratch / "c"), "racing": tenfold_racing(scratch / "r")}
    window = MainWindow()
    window.show()
    gc.freeze()  # as `launch` does
    workspace = window.workspace

    def open_and_scrub(run):
        openings = []
        for _ in range(7):
            window.open_path("capture-paper")
            pause(100)
            cache._cache.clear()
            started = time.perf_counter()
            window.open_path(run)
            until_drawn(application, window)
            openings.append(1000 * (time.perf_counter() - started))
        assert all(panel.has_content for panel in window.panels.values())
        scrub = median_redraw_ms(
            application, lambda step: workspace.go_to_step(7 * step % workspace.steps)
        )
        return np.median(openings), scrub

    for name, folder in large.items():
        for what, usual, ours in zip(
            ("opens", "scrubs"), open_and_scrub(name), open_and_scrub(folder), strict=True
        ):
            figure = f"{usual:.1f} ms; tenfold {ours:.1f} ms, {ours / usual:.2f}×"
            report(f"{name} {what}", figure, ours < 1.5 * usual, "1.5×")

    for name in large:
        window.open_path(name)
        run = workspace.run
        memory = []
        for switch in range(600):  # the first 100 fill the caches
            checkpoint = run.checkpoints()[switch % len(run.checkpoints())]
            workspace.select(Selection(checkpoint, episode=switch % 14))
            pause(1)
            memory.append(resident_megabytes())
        before, after = max(memory[50:100]), max(memory[-50:])
        figure = f"{before:.0f} MB, then {after:.0f} MB, {after / before:.2f}×"
        report(f"{name}, memory over 500 switches", figure, after < 1.05 * before, "1.05×")
    window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
