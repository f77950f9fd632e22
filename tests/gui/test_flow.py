"""Slow points in the flow, by mouse."""

import numpy as np
import pytest

from workbench import lab
from workbench.plots.plot import Caption, Points

pytestmark = pytest.mark.slow


def test_a_click_on_a_slow_point_selects_it_and_opens_the_step_nearest_to_it(launch):
    user = launch("delayed-cue/gru/seed-1")
    user.turn_to("Fixed points")
    user.wait(lambda: user.window.panels["flow"].has_content and not user.workspace.analyst.busy)
    (points,) = [mark for mark in user.marks("flow", Points) if mark.label == "slow"]
    user.drag("flow", (points.x[0], points.y[0]))
    user.wait_for_analyses()
    assert user.marks("eigenvalues", Caption)[0].text.startswith("Slow point 0")

    run, slow = user.workspace.run, lab.fixed_points("delayed-cue/gru/seed-1").slow_points[0]
    shown = run.study.episode(run, user.workspace.pinned).steps["hidden"][user.workspace.step]
    saved = np.asarray(run.study.episodes(run, run.resolve(None)).steps["hidden"])
    assert (shown == saved[np.linalg.norm(saved - slow.activity, axis=1).argmin()]).all()
