"""The tasks of the race against sb3-contrib, and the judge that scores both sides."""

import time
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

PATIENCE = 300  # seconds of training, after which a seed is stopped and counted as that long
HIDDEN = 64


class Task(NamedTuple):
    env: str
    hide: list[int]
    score: float


def popgym(name, score):
    return Task(f"popgym:popgym-{name}-v0", [], score)


# No default may be chosen on these four. The first two scores are Gymnasium's own thresholds.
# CountRecall's is half of the answers right. MineSweeper's lies midway between clicking in a fixed
# order (−0.23) and always clicking the tile that is least likely to be a mine (0.75).
UNTOUCHED = {
    "Acrobot": Task("Acrobot-v1", [4, 5], -100),
    "LunarLander": Task("LunarLander-v3", [2, 3, 5], 200),
    "CountRecallEasy": popgym("CountRecallEasy", 0),
    "MineSweeperEasy": popgym("MineSweeperEasy", 0.25),
}
TUNED_ON = {
    "CartPole": Task("CartPole-v1", [1, 3], 475),
    "Pendulum": Task("Pendulum-v1", [2], -220),
    "RepeatPreviousEasy": popgym("RepeatPreviousEasy", 0.9),
    "RepeatFirstMedium": popgym("RepeatFirstMedium", 0.9),
    "RepeatPreviousMedium": popgym("RepeatPreviousMedium", 0),
    "AutoencodeEasy": popgym("AutoencodeEasy", -0.3),
    "MultiarmedBanditEasy": popgym("MultiarmedBanditEasy", 0.4),
}


class AsWeSeeIt(gymnasium.Wrapper):
    """Gives another learner the inputs that ours has by default, as one vector."""

    def __init__(self, task):
        super().__init__(gymnasium.make(task.env, disable_env_checker=True))
        self.hide = task.hide
        self.adds_previous = getattr(self.unwrapped, "obs_requires_prev_action", False)
        self.no_action = np.zeros(spaces.flatdim(self.action_space))
        self.observation_space = spaces.Box(-np.inf, np.inf, self.reset(seed=0)[0].shape)

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return self.inputs(observation, None, 0), info

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return self.inputs(observation, action, reward), reward, *rest

    def inputs(self, observation, action, reward):
        parts = [np.delete(spaces.flatten(self.env.observation_space, observation), self.hide)]
        if self.adds_previous:
            coded = self.no_action if action is None else spaces.flatten(self.action_space, action)
            parts += [coded, [reward]]
        return np.concatenate(parts, dtype=np.float32)


class Judge:
    """Times a training by its CPU time, and stops the clock to score it on unseen episodes.

    It looks whenever the time has grown by a tenth, and at most twice a second. A look plays 20
    new episodes. If they reach the score, 100 further ones must reach it too.

    Attributes:
        seconds: When the score was reached, or `patience` if it was not.
        latest: The mean return at the last look.
    """

    def __init__(self, score, patience=PATIENCE):
        self.score = score
        self.seconds = patience
        self.latest = np.nan
        self.next_look = 0.5
        self.next_seed = 10**6
        self.started = time.process_time()

    def is_over(self):
        return time.process_time() - self.started >= self.seconds

    def look(self, mean_return):
        """`mean_return(seeds)` plays one episode for each seed, with the most likely actions."""
        now = time.process_time()
        elapsed = now - self.started
        if not self.next_look <= elapsed < self.seconds:
            return
        for count in (20, 100):
            self.next_seed += count
            self.latest = mean_return(range(self.next_seed - count, self.next_seed))
            if self.latest < self.score:
                break
        else:
            self.seconds = elapsed
        self.next_look = max(1.1 * elapsed, elapsed + 0.5)
        self.started += time.process_time() - now
