"""Looking up a task's steps gives the episodes that playing them gives."""

import itertools
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest

import workbench
from tests.lab.test_workers import Hesitant
from workbench import Clamp, Forget
from workbench.core.delayed_cue import DelayedCueEnv

STARTS = np.arange(30)
CHANGES = [None, Clamp(1, value=0.3), Forget(3, 3), Clamp(1, value=0.3), Clamp(0), None]


class Pushed(gymnasium.Wrapper):
    """Each action shifts all later cues and rewards. It overwrites its one array and `info`."""

    made = 0

    def __init__(self):
        super().__init__(DelayedCueEnv(2))
        Pushed.made += 1
        self.seen, self.info = np.zeros(2, np.float32), {}

    def reset(self, **arguments):
        self.seen[:], self.shift = self.env.reset(**arguments)[0], 0.0
        return self.seen, self.info

    def step(self, action):
        observation, reward, *ends, _ = self.env.step(action)
        self.shift += self.push(action)
        self.seen[:], self.info["shift"] = observation + self.shift, self.shift
        return self.seen, reward + self.shift, *ends, self.info

    def push(self, action):
        return (action - 0.5) / 8


def runner_of(make_env):
    run = workbench.record(Hesitant(), Pushed, "run", episodes=5, sample=True, rendered=0)
    runner = run.runner()
    runner._changed_player = replace(runner.player(), factory=make_env)  # as if it passed the check
    return runner


def facts_of(runner, change, record=False):
    episodes = runner.rollout(STARTS, change, record=record)
    return episodes.lengths, episodes.episodes["reward"], episodes.episodes["final_shift"]


def test_episodes_are_those_of_real_environments():
    runner = runner_of(Pushed)
    for change in CHANGES:
        np.testing.assert_equal(facts_of(runner, change), facts_of(runner, change, record=True))


def test_episodes_that_repeat_make_no_environment():
    runner = runner_of(Pushed)
    runner.rollout(STARTS)
    Pushed.made = 0
    runner.rollout(STARTS, Clamp(2, value=0))  # the last reward, which changes few actions
    assert Pushed.made < len(STARTS) / 2


class Drifting(Pushed):
    """Its seed does not fix it: each instance pushes a little harder."""

    def __init__(self, gains):
        super().__init__()
        self.gain = next(gains)

    def push(self, action):
        return super().push(action) * (1 + self.gain / 1000)


class Global(Pushed):
    def push(self, action):
        return super().push(action) + 0 * np.random.random()


@pytest.mark.parametrize("make_env", [partial(Drifting, itertools.count()), Global])
def test_a_task_that_may_not_repeat_is_played_in_full(make_env):
    runner = runner_of(make_env)
    for change in (None, Clamp(0)):
        runner.rollout(STARTS, change)
    Pushed.made = 0
    runner.rollout(STARTS)
    assert Pushed.made >= len(STARTS)
