"""The plain runner, on a task whose every number can be worked out by hand."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import Clamp, Cut, Episodes, GymRunner, Patch, WorkbenchError


class Echo(gymnasium.Env):
    """It shows its seed, lasts that many steps, and pays the action."""

    def reset(self, *, seed=None, options=None):
        self.length = seed
        self.steps = 0
        return np.array([float(seed)]), {"steps_left": seed}

    def step(self, action):
        self.steps += 1
        left = self.length - self.steps
        return np.array([float(self.length)]), float(action), left == 0, False, {"steps_left": left}


class Summer:
    """Neuron 0 is the observation and neuron 1 its running sum. The action is neuron 0."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 2))}

    def update(self, observations, state):
        return {"h": np.hstack([observations, state["h"][:, 1:] + observations])}

    def action(self, observations, state):
        return state["h"][:, 0]


RUNNER = GymRunner(Echo, Summer())


def test_a_row_holds_the_state_and_the_signals_that_came_with_its_observation():
    played = RUNNER.rollout([3, 2], record=True)
    assert played.steps["hidden"][:, 1].tolist() == [3, 6, 9, 2, 4]
    assert played.steps["steps_left"].tolist() == [3, 2, 1, 2, 1]
    assert played.episodes["reward"].tolist() == [9, 4]


def test_a_clamp_acts_inside_the_recurrence():
    played = RUNNER.rollout([4], Clamp((1,), 1, 1, value=0), record=True)
    assert played.steps["hidden"][:, 1].tolist() == [4, 0, 4, 8]


def test_a_clamp_lasts_to_the_end_of_a_long_episode():
    assert RUNNER.rollout([3000], Clamp((0,), value=1)).fact("reward") == 3000


def test_a_patch_ends_with_its_donor():
    played = RUNNER.rollout([4], Patch((0,), donor=2), record=True)
    assert played.steps["action"].tolist() == [2, 2, 4, 4]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=70))
def test_each_episode_is_patched_from_its_own_donor_in_any_batch(seeds):
    returns = RUNNER.rollout(seeds, Patch((0,))).episodes["reward"]
    assert returns.tolist() == [seed * (seed + 1) for seed in seeds]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5))
def test_episodes_survive_saving_and_splitting(seeds):
    played = RUNNER.rollout(seeds, record=True)
    saved = Episodes.from_arrays(played.as_arrays())
    again = Episodes.concatenate([saved.episode(index) for index in range(len(seeds))])
    np.testing.assert_equal(again.as_arrays(), played.as_arrays())


@pytest.mark.parametrize(
    ("intervention", "message"),
    [
        (Clamp((2,)), "no neuron 2"),
        (Clamp((0,), 5, 4), "not a range"),
        (Patch((0,), donor=0.5), "whole number"),
        (Cut((0,), "left"), "no output 'left'"),
    ],
)
def test_an_intervention_that_does_not_fit_is_explained(intervention, message):
    with pytest.raises(WorkbenchError, match=message):
        RUNNER.rollout([3], intervention)
