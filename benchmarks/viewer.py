"""Scrubbing two episodes side by side, reading values, and how long a click holds the window."""

import gc
import time

import gymnasium
import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import bare_cursor_ms, median_redraw_ms
from workbench import record

LONG = 100_000


class Drift(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.zeros(3, np.float32)
        return self.place, {}

    def step(self, action):
        self.place = np.float32(0.99 * self.place + self.np_random.normal(size=3) + action - 0.5)
        return self.place, -abs(float(self.place[0])), False, False, {"x": float(self.place[0])}


class Leaky:
    def __init__(self, seed):
        self.input = np.random.default_rng(seed).normal(size=(3, 32))

    def initial_state(self, count):
        return {"h": np.zeros((count, 32))}

    def update(self, observations, state):
        return {"h": np.tanh(0.9 * state["h"] + 0.05 * observations @ self.input)}

    def action(self, observations, state):
        return (state["h"][:, 0] > 0).astype(int)


class Bench:
    def __init__(self):
        import pyqtgraph as pg
        from pyqtgraph.util.garbage_collector import GarbageCollector
        from PySide6.QtCore import Qt
        from PySide6.QtTest import QTest

        from workbench.gui.window import MainWindow

        self.application = pg.mkQApp()
        self.collector = GarbageCollector()
        self.test = QTest
        self.left = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        self.bare = bare_cursor_ms(self.application)
        self.window = MainWindow()
        self.window.show()
        gc.freeze()  # as `launch` does
        self.workspace = self.window.workspace
        self.clicks = {}
        self.until_drawn = []
        self.settle()

    def settle(self):
        while self.test.qWait(300) or self.workspace.analyst.busy:
            pass

    def timed(self, name, change):
        ours = median_redraw_ms(self.application, change)
        report(name, f"{ours:.1f} ms, {ours / self.bare:.1f}×", ours <= 16, "16 ms")

    def click(self, name, widget, place=None):
        """The longest turn of the event loop until all is drawn, and the time until then."""
        times = [time.perf_counter()]
        self.test.mouseClick(widget, *self.left, place or widget.rect().center())
        remaining = 3
        while remaining:
            times.append(time.perf_counter())
            self.application.processEvents()
            remaining = 3 if self.workspace.turns.busy else remaining - 1
        times.append(time.perf_counter())
        self.clicks[name] = 1000 * np.diff(times).max()
        self.until_drawn.append(1000 * (times[-1] - times[0]))

    def choose(self, name):
        from PySide6.QtCore import Qt

        tree = self.window.browser.tree
        (item,) = tree.findItems(name, Qt.MatchFlag.MatchExactly | Qt.MatchFlag.MatchRecursive)
        tree.scrollToItem(item)
        self.click(f"{name}: choosing it", tree.viewport(), tree.visualItemRect(item).center())
        self.settle()

    def two_checkpoints(self, name, hovered):
        from PySide6.QtCore import QPoint
        from PySide6.QtWidgets import QToolButton

        window, workspace = self.window, self.workspace
        buttons = {button.defaultAction(): button for button in window.findChildren(QToolButton)}
        self.click(f"{name}: Pin", buttons[window.transport.pin])
        self.click(f"{name}: another checkpoint", window.transport.checkpoint_slider, QPoint(40, 8))
        self.settle()
        assert workspace.pair
        stride = max(workspace.steps // 301, 1)
        self.timed(
            f"{name}: scrub step, side by side",
            lambda step: workspace.go_to_step(stride * step % workspace.steps),
        )
        for view in hovered:
            port = window.panels[view].canvas.graph.viewport()

            def point(step, port=port):
                place = QPoint(70 + step % (port.width() - 90), 10 + step % (port.height() // 2))
                self.test.mouseMove(port, place)

            self.timed(f"{name}: hover over {view}", point)
        self.click(f"{name}: Unpin", buttons[window.transport.pair.unpin])
        self.click(f"{name}: Worst first", window.panels["episodes"].table.tools.worst)
        self.settle()
        rows = window.panels["episodes"].table.rows.viewport()
        self.click(f"{name}: another episode", rows, QPoint(60, 30))
        self.settle()

    def every_page(self, name):
        tabs = self.window.pages.tabs
        for visit in ("first", "again"):
            for index in (*range(1, tabs.count()), 0):
                self.click(
                    f"{name}: {tabs.tabText(index)}, {visit}", tabs, tabs.tabRect(index).center()
                )
                self.test.qWait(300)


def measure(folder):
    for seed in (0, 1):
        record(Leaky(seed), Drift, folder / "runs/long", 1, max_steps=LONG, rendered=0)
    bench = Bench()
    for name, hovered in (
        ("capture", ("q-values", "learning-curve")),
        ("racing", ("controls", "frame", "track")),
        ("cartpole", ("activity",)),
        ("long", ("observations", "activity")),
    ):
        bench.choose(name)
        bench.two_checkpoints(name, hovered)
        if name != "long":
            bench.every_page(name)
    bench.window.close()
    slow = {name: ms for name, ms in bench.clicks.items() if ms > 100}
    median = np.median(list(bench.clicks.values()))
    figure = f"median {median:.0f} ms, {len(slow)} of {len(bench.clicks)} over 100 ms"
    report("a click, until all is drawn", f"median {np.median(bench.until_drawn):.0f} ms")
    report("a click, its longest hold on the window", figure, not slow, "100 ms")
    for name in sorted(slow, key=slow.get, reverse=True):
        report(f"  {name}", f"{slow[name]:.0f} ms")


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
