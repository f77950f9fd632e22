"""A click on a transplant plays that episode beside the original."""

import shutil

import pytest

from workbench import open_run
from workbench.core.transplanting import Transplant
from workbench.plots.plot import HeatMap

pytestmark = pytest.mark.slow


def test_a_click_on_a_cell_plays_the_receiver_with_and_without_the_donors_state(launch):
    shutil.copytree(open_run("prediction-study/capture/seed-10").path, "run")  # of two checkpoints
    user = launch("run")
    user.turn_to("Similarity")
    user.wait(lambda: user.window.panels["transplant"].has_content)
    user.wait_for_analyses()
    (cells,) = user.marks("transplant", HeatMap)
    assert cells.values.shape == (4, 2)
    user.drag("transplant", (1, 3))  # the untrained donor at the top, and the trained receiver
    user.wait(lambda: user.workspace.pair)
    user.wait_for_analyses()
    pair = user.workspace.pair
    change = pair.b.selection.intervention
    assert isinstance(change, Transplant)
    assert change.checkpoint == 0 < pair.b.selection.checkpoint
    assert pair.a.selection.intervention is None
    assert "field" in user.visible_panels()
    assert (pair.a.episode.steps["hidden"][0] == pair.b.episode.steps["hidden"][0]).all()
    assert pair.a.episode.steps["hidden"].sum() != pair.b.episode.steps["hidden"].sum()
