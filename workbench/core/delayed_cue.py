"""The delayed-cue task, `workbench/DelayedCue-v0`. Copy it to start a task of your own."""

from copy import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

SIDES = ("left", "right")
STRENGTHS = (0.125, 0.25, 0.5, 1.0)
CUE_STEPS = 3

_OBSERVATIONS = spaces.Box(*np.array([[-np.inf, 0], [np.inf, 1]], np.float32))


class DelayedCueEnv(gymnasium.Env[np.ndarray, Any]):
    """See a noisy cue, wait through a blank delay, and report the cue's side at the go signal.

    The cue is negative for left and positive for right, and has one of four strengths. The action
    at the go signal earns 1 if it is correct and −1 if not, and ends the episode. Earlier actions
    do nothing. The best policy reports the sign of the cue's sum. With the usual noise its mean
    return is 0.96, since it misreads 7% of the weakest cues.

    `metadata` names the actions and observations. In `info`, a number is a signal, text is a
    condition, and "event" marks the step of the observation that it comes with.

    Args:
        delay: The mean number of blank steps between the cue and the go signal.
        jitter: Each episode's delay is up to this many steps shorter or longer, but never negative.
        noise: The standard deviation of the noise on each step of the cue.
    """

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "action_names": ["left", "right"],
        "observation_names": ["cue", "go"],
    }

    def __init__(self, delay: int = 10, jitter: int = 3, noise: float = 0.15) -> None:
        for name, steps in (("delay", delay), ("jitter", jitter)):
            if not isinstance(steps, int | np.integer) or steps < 0:
                raise ValueError(f"{name} must be a whole number of steps, and not {steps!r}")
        if not isinstance(noise, int | float) or not 0 <= noise < np.inf:
            raise ValueError(f"noise must be a number of at least 0, and not {noise!r}")
        self.delay, self.jitter, self.noise = delay, min(jitter, delay), noise
        self.observation_space = copy(_OBSERVATIONS)  # making a Box takes longer than an episode
        self.action_space = spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Draw the cue and the delay. A seed gives the same cue whatever the delay is."""
        super().reset(seed=seed)
        random = self.np_random
        self.correct_action = int(random.integers(2))
        sign = 2 * self.correct_action - 1
        self.signed_strength = sign * STRENGTHS[random.integers(len(STRENGTHS))]
        self.samples = self.signed_strength + self.noise * random.standard_normal(CUE_STEPS)
        self.go_step = CUE_STEPS + self.delay + random.integers(-self.jitter, self.jitter + 1)
        self.now = 0
        return self._observation(), self._info()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Go on by one step. The action counts only if the last observation showed go."""
        is_choice = bool(self.now == self.go_step)
        self.now += 1
        reward, info = 0.0, self._info()
        if is_choice:
            reward = 1.0 if action == self.correct_action else -1.0
            info["outcome"] = "correct" if reward > 0 else "wrong"
        return self._observation(), reward, is_choice, False, info

    def _observation(self) -> np.ndarray:
        cue = self.samples[self.now] if self.now < CUE_STEPS else 0
        return np.array([cue, self.now == self.go_step], np.float32)

    def _info(self) -> dict[str, Any]:
        info = {"cue": SIDES[self.correct_action], "signed_strength": self.signed_strength}
        if self.now == self.go_step:
            info["event"] = "go"
        elif self.now == CUE_STEPS:
            info["event"] = "cue off"
        return info
