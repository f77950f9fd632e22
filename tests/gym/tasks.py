"""Tasks and policies as a user would write them, whose right results are known."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces

MEMORY_UNIT = 2


class Cue(gymnasium.Env):
    """Shows -1 or 1, then only noise, and pays 1 if the last action gives the cue's sign."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = spaces.Box(-9, 9, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, delay=10, render_mode=None):
        self.delay = delay
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.choice([-1.0, 1.0])
        self.noise = self.np_random.normal(size=self.delay + 2)
        self.steps = 0
        return np.array([self.cue, self.noise[0]], np.float32), {"cue": self.cue}

    def step(self, action):
        self.steps += 1
        over = self.steps > self.delay
        reward = float(over and action == (self.cue > 0))
        seen = np.array([0, self.noise[self.steps]], np.float32)
        return seen, reward, over, False, {"cue": self.cue}

    def render(self):
        return np.full((6, 8, 3), self.steps % 256, np.uint8)


class Wired:
    """Unit 2 holds the cue. Unit 3 copies it and drives nothing, and 0 and 1 follow the noise."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 4))}

    def update(self, observations, state):
        cue, noise = observations.T
        memory = state["h"][:, MEMORY_UNIT] + cue
        return {"h": np.column_stack([noise, 0.9 * state["h"][:, 1] + noise, memory, memory])}

    def action(self, observations, state):
        return (state["h"][:, MEMORY_UNIT] > 0).astype(int)


class FeedForward(Wired):
    """It has a state, but never reads the one before."""

    def update(self, observations, state):
        return super().update(observations, self.initial_state(len(observations)))


class Stateless:
    def initial_state(self, n):
        return {}

    def update(self, observations, state):
        return state

    def action(self, observations, state):
        return np.zeros(len(observations), int)


class Failing(Wired):
    def update(self, observations, state):
        return 1 / 0


class Crashing(Wired):
    def update(self, observations, state):
        os._exit(1)


class Endless(Wired):
    def update(self, observations, state):
        while True:
            pass


class Unseeded(Cue):
    def step(self, action):
        seen, *rest = super().step(action)
        return seen + np.random.default_rng().normal(size=2).astype(np.float32), *rest


def hide_velocities(env):
    space = spaces.Box(-np.inf, np.inf, (2,))
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[[0, 2]], space)


def cartpole_without_velocities(render_mode=None):
    return hide_velocities(gymnasium.make("CartPole-v1", render_mode=render_mode))


def minigrid():
    env = gymnasium.make("minigrid:MiniGrid-Empty-Random-5x5-v0", max_steps=15)
    return gymnasium.wrappers.FilterObservation(env, ["image", "direction"])


def named(name):
    """As a user names it in a command."""
    return f"{__file__}:{name}"


def with_canary(folder):
    """A user's file that leaves a trace whenever it runs. The file and the trace are returned."""
    folder.mkdir(parents=True, exist_ok=True)
    file, canary = folder / "theirs.py", folder / "canary"
    with open(__file__) as ours:
        file.write_text(f"{ours.read()}\nopen({str(canary)!r}, 'a').write(f'{{os.getpid()}} ')\n")
    return file, canary


class Worded(Cue):
    """Names its actions and observations, and tells of events and outcomes in `info`."""

    metadata = {  # noqa: RUF012
        "action_names": ["left", "{right}"],
        "observation_names": ["sign", "noise"],
    }

    def reset(self, *, seed=None, options=None):
        seen, info = super().reset(seed=seed)
        self.go = 2 + seed % 3
        return seen, info | {"event": "cue", "side": "left" if self.cue < 0 else "right"}

    def step(self, action):
        seen, reward, over, _, info = super().step(action)
        if self.steps >= self.go:
            info["event"] = ["go", "bonus"] if self.cue > 0 else "go"
        if over and self.cue > 0:
            info |= {"outcome": "won" if reward else "lost", "event": "paid"}
        return seen, reward, over, False, info


class Bandit(gymnasium.Env):
    """Shows nothing. In each episode of ten steps, one of the two arms pays and the other not."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.paying, self.steps = self.np_random.integers(1, 3), 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(action == self.paying), False, self.steps == 10, {}
