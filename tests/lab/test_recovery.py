"""The share recovered, its interval, the moment of an edit, and followers."""

import numpy as np
import pytest

from workbench import open_run
from workbench.analysis.recovery import MemoryWorth, share_verdict, worth_job
from workbench.core.edits import Edits, StateMap
from workbench.core.memory_moment import EVERY_STEP, When, carried_rows


def worth_of(unaltered, swapped):
    return MemoryWorth(When(EVERY_STEP), unaltered, swapped, ".2f")


def choices(rng, accuracy, count):
    return np.where(rng.random(count) < accuracy, 1.0, -1.0)


@pytest.mark.parametrize("count", [20, 50, 200])
def test_a_share_at_the_limit_is_seldom_shown(count):
    rng = np.random.default_rng(count)
    verdicts = [
        share_verdict(worth_of(np.ones(count), choices(rng, 0.5, count)).share_of(altered))
        for altered in choices(rng, 0.9, (300, count))
    ]
    assert verdicts.count("shown") <= 15


def test_the_interval_covers_the_true_share():
    rng = np.random.default_rng(0)
    shares = [
        worth_of(start + 1, start + noise).share_of(start + 0.6 + other)
        for start, noise, other in rng.normal(size=(400, 3, 100))
    ]
    assert 0.93 < np.mean([share.low < 0.6 < share.high for share in shares]) < 0.99


@pytest.fixture(scope="module")
def runner():
    return open_run("capture").with_lab_episodes(100).runner()


@pytest.mark.slow
def test_captures_memory_is_edited_once_as_the_object_vanishes(runner):
    worth = worth_job(open_run("capture").with_lab_episodes(100), None, When()).result()
    assert worth.when == When("vanishing", 1)
    assert 0.1 < worth.swapped.mean() < worth.unaltered.mean() - 0.2


@pytest.mark.slow
def test_carried_rows_are_the_activity_of_the_step_before(runner):
    rows = carried_rows(runner, runner.lab_starts, When(EVERY_STEP))
    played = runner.baseline
    is_last = played.step_of_row == played.lengths[played.episode_of_row] - 1
    np.testing.assert_array_equal(rows.states, played.steps["hidden"][~is_last])


@pytest.mark.slow
def test_a_follower_that_halves_the_state_equals_the_map_that_does(runner):
    followed, mapped = (
        runner.rollout(runner.lab_starts, change, record=True)
        for change in (Edits(followers=(lambda now: now.carried / 2,)), StateMap(np.eye(40) / 2))
    )
    np.testing.assert_allclose(followed.steps["hidden"], mapped.steps["hidden"], atol=1e-4)
