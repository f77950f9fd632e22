"""A changed or a steered episode on screen, all the clamps, and the whole of `probe`."""

import gc
import time

import gymnasium
import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from benchmarks.window import median_redraw_ms, pause
from tests.support import ROOT
from workbench import open_run
from workbench.analysis.ablations import scan
from workbench.capture.lab.replay import SPEED
from workbench.capture.runner import EPISODES
from workbench.plots.controls import Slider


def plain_episode_seconds(run, count=200):
    env = gymnasium.make("workbench/ObjectCapture-v0", condition="max")
    agent = run.agent()
    started = time.perf_counter()
    for seed in range(count):
        observation, _ = env.reset(seed=seed)
        over = False
        agent.reset()
        while not over:
            observation, _, terminated, truncated, _ = env.step(agent.act(observation))
            over = terminated or truncated
    return (time.perf_counter() - started) / count


def clamps():
    run = open_run("capture")
    runner = run.runner()
    runner.rollout(runner.lab_starts[:1])  # compiles
    started = time.perf_counter()
    scan(runner)
    seconds = time.perf_counter() - started
    plain = 40 * EPISODES * plain_episode_seconds(run)
    report("80,000 episodes, plain agent (from 200)", f"{plain:.0f} s")
    report(
        "40 clamps × 2,000 episodes",
        f"{seconds:.2f} s, {plain / seconds:.0f}× as fast",
        seconds <= 3,
        "3 s",
    )


def scenario():
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    window = MainWindow()
    window.show()
    gc.freeze()  # as `launch` does
    workspace = window.workspace
    pause(500)
    saved = median_redraw_ms(application, lambda step: workspace.select_episode(step % 60))
    report("another saved episode, Episode page", f"{saved:.1f} ms")
    window.pages.turn_to(lambda page: page.title == "What if")
    while pause(500) or workspace.analyst.busy:
        pass
    ours = median_redraw_ms(
        application,
        lambda step: workspace.select(workspace.selection.with_knob(SPEED, 0.4 + step / 1000)),
    )
    report(
        "a changed scenario, What if page",
        f"{ours:.1f} ms, {ours / saved:.1f}×",
        ours <= 50,
        "50 ms",
    )
    window.pages.turn_to(lambda page: page.title == "Steer")
    workspace.select_episode(0)
    while pause(500) or workspace.analyst.busy:
        pass
    controls = window.panels["steering"].controls.widgets
    slider = next(widget for widget in controls if isinstance(widget.control, Slider)).input
    ours = median_redraw_ms(application, lambda step: slider.setValue(step % slider.maximum()))
    report(
        "a steered episode, Steer page", f"{ours:.1f} ms, {ours / saved:.1f}×", ours <= 50, "50 ms"
    )
    window.close()


def probe_capture(folder, old):
    """The median of five, each in a new process. Only the last reads what was kept."""

    def seconds(code, analyses):
        return command_seconds("probe", "capture", "--json", code=code, WORKBENCH_ANALYSES=analyses)

    pairs = [[seconds(code, folder / f"kept-{n}") for code in (old, ROOT)] for n in range(6)]
    before, now = np.median(pairs[1:], axis=0)  # the first may have compiled
    report("probe capture, version 0.2.0", f"{before:.1f} s")
    report("probe capture", f"{now:.1f} s, {now / before:.2f}×", now <= 2 * before, "2×")
    report("probe capture, again", f"{seconds(ROOT, folder / 'kept-0'):.1f} s")


def probe_racing(folder, old):
    """The analyses that version 0.2.0 had, of its bundled run. The median of three."""
    run = old / "models/racing"
    command_seconds("evaluate", run, "--simulator", "fast", "--episodes", 1, code=old)  # compiles
    pairs = [
        (
            command_seconds("probe", run, "--json", code=old),
            command_seconds(
                "probe",
                run,
                "--json",
                "--only",
                "neurons,probes",
                WORKBENCH_ANALYSES=folder / f"racing-{n}",
            ),
        )
        for n in range(3)
    ]
    before, now = np.median(pairs, axis=0)
    report("probe racing, version 0.2.0", f"{before:.1f} s")
    report("probe racing", f"{now:.1f} s, {before / now:.2f}× as fast", before >= 3 * now, "3×")


if __name__ == "__main__":
    clamps()
    with private_folder() as folder:
        old = released_code(folder)
        probe_capture(folder, old)
        probe_racing(folder, old)
        scenario()
    finish()
