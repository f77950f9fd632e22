"""The window's colours, steps and names agree with what is plotted."""

import numpy as np
import pytest

from tests.gui.user import LEFT
from workbench import open_run

pytestmark = pytest.mark.slow


def colour_of(user, folder):
    return user.workspace.colours.of(open_run(folder).manifest.identity)


def test_a_ticked_seed_takes_no_other_arms_colour(launch, experiment):
    user = launch(experiment)
    user.choose_run("base/seed-0")
    seeds = [experiment / "base" / f"seed-{seed}" for seed in (0, 1)]
    user.window.browser.tick(seeds)
    colours = [colour_of(user, folder) for folder in (*seeds, experiment / "no gap/seed-0")]
    assert len(set(colours)) == 3


def test_a_seed_has_its_arms_colour_again_when_it_is_shown_alone(launch, experiment):
    user = launch(experiment)
    user.choose_run("base/seed-0")
    seeds = [experiment / "base" / f"seed-{seed}" for seed in (0, 1)]
    user.window.browser.tick(seeds)
    user.window.browser.tick([])
    assert colour_of(user, seeds[1]) == colour_of(user, seeds[0])


def test_giving_a_run_anothers_colour_leaves_the_other_as_it_is(user):
    other = user.workspace.run.path.with_name("capture-paper")
    user.window.browser.tick([other])
    before = colour_of(user, other)
    user.window.browser.use_colours({user.workspace.run.manifest.identity: before})
    assert colour_of(user, other) == before


def test_a_discrete_action_is_drawn_in_steps(launch):
    user = launch(open_run("cartpole").path)
    user.turn_to("Steer")
    user.wait_for_analyses()
    x, y = user.canvas("steered-episode").items[0].getData()
    assert not np.any((np.diff(x) != 0) & (np.diff(y) != 0))


def test_the_tray_names_a_seed_with_its_arm(launch, experiment):
    user = launch(experiment)
    user.choose_run("no gap/seed-1")
    user.turn_to("Episode")
    user.wait_for_analyses()
    user.qtbot.mouseClick(user.export_dialog("q-values").keep, LEFT)
    assert [figure.name for figure in user.window.tray.kept] == ["no gap-seed-1-q-values"]
