"""A changed scenario on screen, and all the clamps, beside the plain agent in Gymnasium."""

import gc
import time

import gymnasium

from tests.benchmarks.report import finish, report
from tests.benchmarks.scratch import private_folder
from tests.benchmarks.window import median_redraw_ms
from workbench import open_run
from workbench.capture.lab.replay import SPEED
from workbench.capture.runner import EPISODES
from workbench.lab.ablations import scan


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
    from PySide6.QtTest import QTest

    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    window = MainWindow()
    window.show()
    gc.freeze()  # as `launch` does
    workspace = window.workspace
    tabs = window.pages.tabs
    QTest.qWait(500)
    saved = median_redraw_ms(application, lambda step: workspace.select_episode(step % 60))
    report("another saved episode, Episode page", f"{saved:.1f} ms")
    tabs.setCurrentIndex([tabs.tabText(index) for index in range(tabs.count())].index("What if"))
    while QTest.qWait(500) or workspace.analyst.busy:
        pass
    ours = median_redraw_ms(
        application,
        lambda step: workspace.select(workspace.selection.turned(SPEED, 0.4 + step / 1000)),
    )
    report(
        "a changed scenario, What if page",
        f"{ours:.1f} ms, {ours / saved:.1f}×",
        ours <= 50,
        "50 ms",
    )
    window.close()


if __name__ == "__main__":
    clamps()
    with private_folder():
        scenario()
    finish()
