"""The heat map's order and its colour scales."""

import numpy as np

import workbench
from tests.gym.tasks import MEMORY_UNIT, Cue, Wired
from workbench.analysis.views.activity import ORDER
from workbench.plots.plot import HeatMap
from workbench.plots.selection import Selection

PEAKS = np.array([7, 1, 8, 2])


class Bumps(Wired):
    """Each unit of h peaks at its own step. Those of c are a hundred times as large."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 4)), "c": np.zeros((n, 2)), "_step": np.zeros((n, 1))}

    def update(self, observations, state):
        h = np.exp(-((state["_step"] - PEAKS) ** 2) / 4)
        return {"h": h, "c": 100 * h[:, :2], "_step": state["_step"] + 1}


def heat_map(policy, folder, order):
    run = workbench.record(policy, Cue, out=folder / "run", episodes=3)
    selection = Selection().with_knob(ORDER, ORDER.options.index(order))
    return run.study.view("activity").draw([run], selection)


def from_the_bottom(plot, count=4):
    return [plot.clicked(0, row).neuron for row in range(count)]


def test_each_group_has_its_own_scale(tmp_path):
    maps = [mark for mark in heat_map(Bumps(), tmp_path, "number").marks if type(mark) is HeatMap]
    assert [(mark.scale.label, mark.scale.high) for mark in maps] == [("h", 1), ("c", 100)]


def test_sorted_by_peak_the_rows_their_labels_and_their_clicks_agree(tmp_path):
    plot = heat_map(Bumps(), tmp_path, "time of peak")
    assert from_the_bottom(plot, 6) == [1, 3, 0, 2, 5, 4]
    assert plot.marks[0].values.argmax(axis=1).tolist() == sorted(PEAKS)
    assert [text for _, text in plot.y.ticks] == ["h1", "h3", "h0", "h2", "c1", "c0"]


def test_similar_neurons_lie_together(tmp_path):
    order = from_the_bottom(heat_map(Bumps(), tmp_path, "similarity"))
    assert set(order[:2]) in ({0, 2}, {1, 3})


def test_the_costliest_is_at_the_top(tmp_path):
    assert from_the_bottom(heat_map(Wired(), tmp_path, "effect"))[-1] == MEMORY_UNIT
