"""A measure through training, in the window."""

import pytest

from workbench.plots.plot import Line
from workbench.studies import Run, folder_named

pytestmark = pytest.mark.slow

VIEW = "through-training"


def test_a_measure_is_chosen_and_the_cursor_opens_a_checkpoint(launch):
    user = launch(folder_named("delayed-cue/gru/seed-0"))
    assert user.workspace.run.path == folder_named("delayed-cue/gru/seed-0")
    user.turn_to("Training")
    user.wait(lambda: user.window.panels[VIEW].has_content)
    user.wait_for_analyses()
    user.choose(user.control(VIEW, "Measure").input, "Return lost with a swapped memory")
    user.wait(lambda: user.canvas(VIEW).plot.y.label == "Return lost with a swapped memory")
    network = next(line for line in user.marks(VIEW, Line) if line.label == "network")
    assert network.y[0] < 0.1 < 0.9 < network.y[-1]
    user.drag_in_plot(VIEW, 49.152, 30, 16)
    assert user.workspace.checkpoint == 16384


def test_nothing_is_measured_while_the_run_trains(launch, monkeypatch):
    user = launch(folder_named("delayed-cue/gru/seed-1"))
    monkeypatch.setattr(Run, "status", "training")
    user.turn_to("Training")
    panel = user.window.panels[VIEW]
    user.wait(lambda: "once training has ended" in panel.placeholder.message.text())
    assert user.workspace.analyst.analysis is None
