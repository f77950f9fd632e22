"""Scrubbing the longest saved drive, and timer lateness through a whole racing-smoke run."""

import gc

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import bare_cursor_ms, lateness_ms, median_redraw_ms, pause


def measure(scratch):
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench import studies
    from workbench.gui.window import MainWindow
    from workbench.plots.selection import Selection

    application = pg.mkQApp()
    _collector = GarbageCollector()
    bare = bare_cursor_ms(application)

    window = MainWindow(["racing"])
    window.show()
    gc.freeze()  # as `launch` does
    workspace = window.workspace
    run = window.workspace.run
    drives = [(index, episode) for index in range(len(run.checkpoints())) for episode in (0, 1)]
    index, episode = max(
        drives,
        key=lambda drive: run.browser.steps(Selection(run.checkpoints()[drive[0]], drive[1])),
    )
    workspace.select_checkpoint(index)
    workspace.select_episode(episode)
    for title in ("World model", "Driving"):
        window.pages.turn_to(lambda page, title=title: page.title == title)
        pause(500)
        ours = median_redraw_ms(
            application, lambda step: workspace.go_to_step(37 * step % workspace.steps)
        )
        name = f"{workspace.steps:,} steps, {title}"
        report(name, f"{ours:.1f} ms, {ours / bare:.1f}×", ours <= 20, "20 ms, a step's real time")

    idle, worst = lateness_ms(lambda ticks: len(ticks) > 500)
    report("timer lateness (p99), idle", f"{idle:.1f} ms, worst {worst:.0f}")
    window.open_path(window.trainers.start(studies.load_preset("racing-smoke"), scratch / "run", 0))
    window.pages.turn_to(lambda page: page.follows_training)
    busy, worst = lateness_ms(lambda _: not window.trainers.threads)
    assert workspace.run.status == "finished"
    report(
        "timer lateness (p99), training", f"{busy:.1f} ms, worst {worst:.0f}", busy < 60, "60 ms"
    )
    report("racing-smoke", f"{workspace.run.progress.seconds:.0f} s")
    window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
