"""Scrubbing two episodes side by side, and reading values under the mouse."""

import gc

import gymnasium
import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import bare_cursor_ms, median_redraw_ms, pause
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
        self.settle()

    def settle(self):
        while pause(300) or self.workspace.analyst.busy:
            pass

    def timed(self, name, change):
        ours = median_redraw_ms(self.application, change)
        report(name, f"{ours:.1f} ms, {ours / self.bare:.1f}×", ours <= 16, "16 ms")

    def click(self, widget, place=None):
        self.test.mouseClick(widget, *self.left, place or widget.rect().center())

    def button_of(self, action):
        from PySide6.QtWidgets import QToolButton

        buttons = self.window.findChildren(QToolButton)
        return next(button for button in buttons if button.defaultAction() is action)

    def row_of(self, name):
        """The widget and the place to click, to choose the outermost run of this name."""
        from PySide6.QtCore import Qt

        tree = self.window.browser.tree
        items = tree.findItems(name, Qt.MatchFlag.MatchExactly | Qt.MatchFlag.MatchRecursive)
        (item,) = [item for item in items if item.parent().parent() is None]
        tree.scrollToItem(item)
        return tree.viewport(), tree.visualItemRect(item).center()

    def choose(self, name):
        self.click(*self.row_of(name))
        self.settle()

    def two_checkpoints(self, name, hovered):
        from PySide6.QtCore import QPoint

        window, workspace = self.window, self.workspace
        self.click(self.button_of(window.transport.pin))
        self.click(window.transport.checkpoint_slider, QPoint(40, 8))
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
        self.click(self.button_of(window.transport.pair.unpin))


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
    bench.window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
