"""Rescoring an edited filter, and opening 50 runs, each beside doing it for one."""

import gc
import json
import shutil
import time

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import median_redraw_ms, pause, until_drawn
from workbench import open_run, studies
from workbench.racing import editing
from workbench.racing.stages.rollouts import seen_frames
from workbench.store.experiment import PLAN
from workbench.studies import sweeps


def fifty_runs(folder):
    """Copies of the bundled `capture` under other seeds, as a sweep of five arms."""
    source = open_run("capture").path
    plan = sweeps.new_plan(studies.load_preset("capture"), {f"arm-{k}": [] for k in range(5)}, 10)
    for _, seed, place in plan.places(folder):
        manifest = shutil.copytree(source, place) / "run.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"seed": seed}))
    (folder / PLAN).write_bytes(plan.as_bytes(folder / PLAN))
    return folder


def measure(scratch):
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench.gui.window import MainWindow

    application, _collector = pg.mkQApp(), GarbageCollector()
    window = MainWindow(["racing"])
    window.show()
    gc.freeze()  # as `launch` does
    workspace, run = window.workspace, window.workspace.run

    def seconds_to_open(path):
        started = time.perf_counter()
        window.open_path(path)
        until_drawn(application, window)
        assert all(panel.has_content for panel in window.panels.values())
        return time.perf_counter() - started

    window.pages.turn_to(lambda page: page.title == "Filter")
    while pause(500) or workspace.analyst.busy:
        pass
    frames = len(editing.pool_job(run).result().step)
    ours = median_redraw_ms(
        application,
        lambda step: workspace.select(
            workspace.selection.with_knob(editing.POINTS[0][1], 26 + step % 6)
        ),
    )
    rollouts = seen_frames(run.stage("rollouts").load(200), 1)
    nine_points = run.config.filter.build()
    started = time.perf_counter()
    for rollout in rollouts:
        nine_points.cut(rollout)
    plain = 1000 * (time.perf_counter() - started) * frames / sum(map(len, rollouts))
    report(f"{frames:,} frames, one rollout at a time", f"{plain:.0f} ms")
    report(
        "a dragged point, rescored and redrawn",
        f"{ours:.0f} ms, {ours / plain:.2f}×",
        ours <= 200,
        "200 ms",
    )

    group = fifty_runs(scratch / "fifty")
    one, fifty = seconds_to_open("capture"), seconds_to_open(group)
    report("opening one run", f"{one:.2f} s")
    report("opening and comparing 50", f"{fifty:.2f} s, {fifty / one:.1f}×", fifty <= 2, "2 s")
    window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
