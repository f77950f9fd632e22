"""The tasks and policies of `benchmarks.scale`, written as a user would write them.

In both tasks a cue is shown for five steps, and the last action is rewarded if it names the cue.
The networks are untrained GRUs whose gates give them a long memory.
"""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from workbench import TorchPolicy

CUE_STEPS = 5
SCREEN = (210, 160, 3)
BACKGROUND = np.zeros(SCREEN, np.uint8)
BACKGROUND[17:32] = BACKGROUND[32:, :8] = BACKGROUND[32:, -8:] = 142
for band in range(6):
    BACKGROUND[57 + 6 * band : 63 + 6 * band, 8:-8] = (200 - 25 * band, 72 + 20 * band, 72)


class Evidence(gymnasium.Env):
    """Shows the cue, some evidence and six distractors. The signals are the cue and a sum."""

    observation_space = spaces.Box(-np.inf, np.inf, (8,), np.float32)
    action_space = spaces.Discrete(2)
    steps = 100

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.total, self.now = int(self.np_random.integers(2)), 0.0, 0
        return self.observe()

    def step(self, action):
        self.now += 1
        is_over = self.now == self.steps
        observation, info = self.observe()
        return observation, float(is_over and action == self.cue), is_over, False, info

    def observe(self):
        seen = self.np_random.standard_normal(8).astype(np.float32) / 2
        seen[0] = (4 * self.cue - 2) * (self.now < CUE_STEPS)
        self.total += float(seen[1])
        return seen, {"cue": self.cue, "evidence": self.total}


class Screen(Evidence):
    """Like an Atari game: a wall, a score, a ball and a paddle on a plain background."""

    observation_space = spaces.Box(0, 255, SCREEN, np.uint8)
    steps = 500

    def observe(self):
        if self.now == 0:
            self.ball, self.speed = self.np_random.uniform((0, 1), (150, 4), (2, 2)).T
        row, column = np.abs((self.ball + self.speed * self.now) % 200 - 100).astype(int)
        frame = BACKGROUND.copy()
        frame[5:15, 36 : 38 + self.now // 10] = 142
        frame[93 + row : 97 + row, 28 + column : 30 + column] = (200, 72, 72)
        frame[189:193, 20 + column : 36 + column] = (200, 72, 72)
        if self.now < CUE_STEPS:
            frame[100:180, 10 + 70 * self.cue : 80 + 70 * self.cue] = 236
        return frame, {"cue": self.cue, "ball_speed": float(self.speed[1])}


def _policy(units, inputs, encode=lambda seen: seen):
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        cell, head = torch.nn.GRUCell(inputs, units), torch.nn.Linear(units, 2)
        cell.weight_ih.normal_(0, inputs**-0.5)
        cell.weight_hh.normal_(0, 1.5 * units**-0.5)
        cell.bias_ih.normal_(0, 0.1)
        cell.bias_hh.zero_()[units : 2 * units] = torch.linspace(0, 5, units)  # the update gate
    return TorchPolicy(
        lambda seen, state: cell(encode(seen), state),
        torch.zeros(1, units),
        action=lambda seen, state: head(state).argmax(-1),
    )


def wide_256():
    return _policy(256, 8)


def wide_1024():
    return _policy(1024, 8)


def wide_2048():
    return _policy(2048, 8)


def watcher():
    """32 units, which see the brightness of a grid of pixels."""
    return _policy(32, 21 * 16, lambda seen: seen[:, ::10, ::10, 0].flatten(1) / 64)
