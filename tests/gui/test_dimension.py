"""The dimension of a memory, by mouse."""

import pytest

from workbench.core.state_components import KeepComponents
from workbench.plots.plot import Points

pytestmark = pytest.mark.slow


def test_a_click_plays_an_episode_with_that_many_dimensions_beside_the_original(launch):
    user = launch("delayed-cue/gru/seed-0")
    user.turn_to("Dimensions")
    user.wait_for_analyses()
    points = [mark for mark in user.marks("dimension", Points) if mark.clicked][-1]
    user.drag("dimension", (points.x[0], points.y[0]))
    user.wait_for_analyses()
    assert user.workspace.pair.b.selection.intervention == KeepComponents((0,), "every step")
    assert "actions" in user.visible_panels()
