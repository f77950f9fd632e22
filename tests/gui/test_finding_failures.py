"""From the table of episodes to the step at which one goes wrong."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.user import LEFT
from tests.gym.tasks import Stateless
from tests.support import CRASHING_DRIVER
from workbench import record
from workbench.plots.plot import Image

pytestmark = pytest.mark.slow


def tools(user):
    return user.window.panels["episodes"].table.tools


def type_seed(user, text):
    user.type_into(tools(user).seed, text)
    user.qtbot.keyClick(tools(user).seed, Qt.Key.Key_Return)
    user.wait_for_analyses()


def test_one_click_opens_the_worst_of_all_the_scored_captures(launch):
    user = launch("capture-paper")
    user.open_worst()  # while the table still has only the saved ones
    table = user.window.panels["episodes"].table.model.table
    assert len(table.rows) == 30_004
    assert user.workspace.selection.episode == np.nanargmin(table.scores)
    assert user.workspace.step == user.workspace.steps - 1
    assert f"reward {np.nanmin(table.scores):.3f}" in user.field_text()


def test_two_clicks_open_a_drivers_crash_where_it_leaves_the_road(launch):
    user = launch(CRASHING_DRIVER)
    assert user.workspace.step == 50, "the camera has zoomed in"
    user.open_worst()
    assert user.window.windowTitle().startswith("racing, track 75")
    assert all(panel.has_content for panel in user.window.panels.values())
    step = user.workspace.step
    _, off_road = user.canvas("track").plot.marks[1:3]
    # On another processor the drive may go otherwise, and then the panel must say so.
    differs = abs(user.curve("reward")[-1] - 296) > 0.1
    if np.isfinite(off_road.x).any():
        assert np.isnan(off_road.x[step - 1])
        assert np.isfinite(off_road.x[step : step + (1 if differs else 20)]).all()
    else:
        assert differs
        assert step == user.workspace.steps - 1
    assert ("ends differently" in user.window.panels["reward"].caution.text()) == differs


def test_a_recorded_runs_worst_episode_opens_at_its_end(launch):
    run = record(Stateless(), "CartPole-v1", "idle", 8)
    user = launch(run.path)
    user.open_worst()
    lengths = run.episodes()["episodes/length"]
    assert user.workspace.selection.episode == lengths.argmin()
    assert user.workspace.step == lengths.min() - 1


def test_an_episode_that_was_saved_without_frames_is_rendered_on_demand(launch):
    user = launch("cartpole")
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.workspace.select_episode(23)
    user.wait_for_analyses()
    (image,) = user.marks("frame", Image)
    assert image.pixels.std() > 10
    assert len(user.canvas("frame").plot.frames) == user.workspace.steps


def test_any_seed_can_be_typed(launch):
    user = launch("cartpole")
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    type_seed(user, "1,000,003")
    assert (user.workspace.selection.episode, user.workspace.selection.seed) == (3, None)
    type_seed(user, 7)
    assert user.window.windowTitle().startswith("cartpole, seed 7")
    assert all(panel.has_content for panel in user.window.panels.values())


@pytest.mark.parametrize(("text", "message"), [("-3", "not a whole"), (10**7, "0 to 999,999")])
def test_a_launch_that_there_is_not_is_refused(user, text, message):
    type_seed(user, text)
    assert message in user.dismiss_message()
    assert user.workspace.selection.episode == 0


def test_the_filter_keeps_rows_and_worst_first_stays_within_them(user):
    user.wait_for_analyses()
    user.type_into(tools(user).filter, "longest, speed < 0.42, angle > 40")
    rows = user.cells("episodes")
    assert 0 < len(rows) < 200
    assert {row[1] for row in rows} == {"longest"}
    user.open_worst()
    assert f"reward {min(float(row[4]) for row in rows):.3f}" in user.field_text()
    user.type_into(tools(user).filter, "sped < 1")
    assert "There is no column 'sped'" in tools(user).problem.text()


def test_a_click_on_a_bar_keeps_just_its_episodes(user):
    user.wait_for_analyses()
    histogram = tools(user).histogram
    counts = histogram.counts.copy()
    assert counts.sum() == 30_000
    user.qtbot.mouseClick(histogram, LEFT, pos=QPoint(2, 10))
    assert len(user.cells("episodes")) == counts[0]
