"""Tuning and choices by group, by mouse."""

import pytest

from tests.gui.test_conditions import choose, legend
from workbench.plots.plot import Points

pytestmark = pytest.mark.slow


def click_last_point(user, name, index):
    points = [mark for mark in user.marks(name, Points) if mark.clicked][-1]
    user.drag(name, (points.x[index], points.y[index]))
    user.wait_for_analyses()
    return user.workspace.run.study.episode(user.workspace.run, user.workspace.pinned)


def test_a_click_on_a_point_opens_an_episode_of_its_group(launch):
    user = launch("delayed-cue/gru/seed-0")
    user.turn_to("Conditions")
    choose(user, "Group by", "cue")
    assert legend(user, "tuning") == legend(user, "group-means")

    assert click_last_point(user, "tuning", -1).steps["signed_strength"][0] == 1
    episode = click_last_point(user, "psychometric", 0)
    assert episode.fact("cue") == "right"
    assert user.workspace.step == episode.total_steps - 1
