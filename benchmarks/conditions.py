"""How long the page Conditions takes to redraw after another condition is chosen."""

import time

import gymnasium
import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.viewer import Bench
from workbench import record

TARGETS_MS = {500: 100, 5000: 1000}
CONDITIONS = ("cue", "signed_strength", "length", "outcome", "choice", "nothing")
UNITS = 64


class Leaky:
    def __init__(self):
        self.input = np.random.default_rng(0).normal(size=(2, UNITS))
        self.input[:, 0] = 1, 0
        self.retention = np.linspace(1, 0.5, UNITS)

    def initial_state(self, count):
        return {"h": np.zeros((count, UNITS))}

    def update(self, observations, state):
        return {"h": np.tanh(self.retention * state["h"] + 0.3 * observations @ self.input)}

    def action(self, observations, state):
        return (state["h"][:, 0] > 0).astype(int)


def redraw_ms(bench, condition):
    """Choose a condition in the bar, and wait until every panel has been painted."""
    box = bench.window.pages.grouping.controls.widgets[0].input
    started = time.perf_counter()
    box.setCurrentIndex(box.findText(condition))
    remaining = 2
    while remaining:
        bench.application.processEvents()
        is_busy = bench.workspace.turns.busy or bench.workspace.analyst.busy
        remaining = 2 if is_busy else remaining - 1
    assert all(panel.has_content for panel in bench.window.panels.values())
    return 1000 * (time.perf_counter() - started)


def measure(folder):
    for count in TARGETS_MS:
        task = gymnasium.make("workbench/DelayedCue-v0")
        record(Leaky(), task, folder / f"runs/cue-{count}", count, rendered=0)
    bench = Bench()
    for name, target in {**{f"cue-{n}": ms for n, ms in TARGETS_MS.items()}, "capture": 0}.items():
        bench.choose(name)
        bench.window.pages.turn_to(lambda page: page.title == "Conditions")
        bench.settle()
        conditions = CONDITIONS if target else ("speed", "occlusion", "arrival y", "return")
        times = np.array([[redraw_ms(bench, one) for one in conditions] for _ in range(5)])
        slowest = np.median(times, axis=0).max()
        figure = (
            f"median {np.median(times):.0f} ms, slowest condition {slowest:.0f} ms, "
            f"{slowest / bench.bare:.0f}× a bare cursor"
        )
        report(
            f"{name}: another condition",
            figure,
            not target or slowest <= target,
            f"{target} ms" * bool(target),
        )
    bench.window.close()


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
