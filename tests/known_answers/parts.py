"""The task and the wiring that all the families share."""

from dataclasses import dataclass, field
from functools import lru_cache

import gymnasium
import numpy as np
from gymnasium import spaces


@dataclass
class Case:
    """One network, its task, and what is true of it.

    Attributes:
        truths: By the name of a check in `checks.py`, what it should find.
        signal: The name of the trial's signal that is recorded, if any.
        confounds: The names of any others that are recorded.
        untrained: A policy to record first, as the checkpoint 0.
        policies: Several, if the case is a group of seeds.
        change: A setting of the task, and the values at which to score it.
        dimensions: How many its memory has, if that is known.
    """

    policies: list
    make_env: object
    truths: dict
    signal: str = ""
    sample: bool = False
    confounds: tuple = ()
    untrained: object = None
    change: tuple = ()
    dimensions: int = 0


@dataclass
class Trial:
    """All that happens in one episode. The last action is paid for being `answer`.

    Attributes:
        inputs: [step, channel]
        signals: Each [step], or one number for the whole episode.
    """

    inputs: np.ndarray
    answer: float
    signals: dict = field(default_factory=dict)


class Setting:
    """What is drawn at random for every family.

    Attributes:
        units: From 4 to 256, uniformly in the logarithm.
        distractors: How many channels of noise the observation has after the trial's inputs.
        noise: The deviation of the noise that a memory takes in at each step.
        is_discrete: Whether the action is a choice, and not a number.
    """

    def __init__(self, family, seed):
        self.rng = rng = np.random.default_rng([seed, *family.encode()])
        self.key = int(rng.integers(2**31))
        self.units = round(4 * 64 ** rng.random())
        self.distractors = int(rng.integers(1, 9))
        self.noise = rng.choice([0, 0.02, 0.05])
        self.is_discrete = rng.random() < 0.5
        self.shortest = int(rng.integers(4, 8))
        self.longest = self.shortest + int(rng.integers(0, 7))

    def task(self, draw_trial, choices):
        """Return a function that makes the task. With 0 `choices`, the action is a number."""
        inputs = draw_trial(self.rng, self.shortest).inputs.shape[1] + self.distractors + 1
        observations = spaces.Box(-np.inf, np.inf, (inputs,))
        actions = spaces.Discrete(choices) if choices else spaces.Box(-99, 99, (1,))
        return lambda: Trials(self, draw_trial, observations, actions)

    def rotation(self, size):
        return np.linalg.qr(self.rng.standard_normal((size, size)))[0]


@lru_cache(4096)  # the lab plays the same seeds again under each intervention
def _trial_and_observations(setting, draw_trial, seed):
    rng = np.random.default_rng([seed, setting.key])
    steps = rng.integers(setting.shortest, setting.longest + 1)
    trial = draw_trial(rng, steps)
    trial.signals["lottery"] = rng.standard_normal()
    noise = rng.standard_normal((steps, setting.distractors + 1))
    seen = np.hstack([trial.inputs, noise], dtype=np.float32)
    seen.flags.writeable = False
    return trial, seen


class Trials(gymnasium.Env):
    """Each episode is a trial of random length. Its last channel of noise is for the memory."""

    def __init__(self, setting, draw_trial, observation_space, action_space):
        self.setting, self.draw_trial = setting, draw_trial
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.trial, self.seen = _trial_and_observations(self.setting, self.draw_trial, seed)
        self.now = 0
        return self.seen[0], {}

    def step(self, action):
        if self.now + 1 < len(self.seen):
            self.now += 1
            return self.seen[self.now], 0.0, False, False, {}
        answer = self.trial.answer
        reward = -(float(action[0] - answer) ** 2) if np.ndim(action) else float(action == answer)
        return self.seen[self.now], reward, True, False, {}

    def signal(self, name):
        value = self.trial.signals[name]
        return value[self.now] if np.ndim(value) else value


class Wired:
    """A few variables that do the work, among others that only echo the distractors.

    Args:
        size: How many variables do the work.
        update: From the trial's inputs and those variables, each [episode, ...], to their next.
        act: From those variables and the trial's inputs to the actions.
        is_rotated: Otherwise each variable is one neuron, and `neurons` says which.
        is_noisy: Whether the first variable takes in the setting's noise.
        echo: How strongly the distractors drive the other variables.
    """

    def __init__(self, setting, size, update, act, is_rotated=True, is_noisy=False, echo=1):
        rng, self._size = setting.rng, size
        self.count = max(setting.units, size + 1)
        self._update, self._act = update, act
        self._noise = setting.noise * is_noisy
        self._distractors = np.s_[-setting.distractors - 1 : -1]
        self._echo = echo * rng.standard_normal((setting.distractors, self.count - size))
        self._decay = rng.uniform(0, 0.9, self.count - size)
        self.neurons = rng.permutation(self.count)
        self._basis = setting.rotation(self.count) if is_rotated else None

    def initial_state(self, n):
        return {"h": np.zeros((n, self.count), np.float32)}

    def update(self, observations, state):
        variables = self._variables(state)
        work, echo = variables[:, : self._size], variables[:, self._size :]
        work = np.array(self._update(observations[:, : self._distractors.start], work), float)
        work[:, 0] += self._noise * observations[:, -1]
        echo = np.tanh(self._decay * echo + observations[:, self._distractors] @ self._echo)
        variables = np.hstack([work, echo])
        if self._basis is None:
            return {"h": variables[:, np.argsort(self.neurons)].astype(np.float32)}
        return {"h": (variables @ self._basis.T).astype(np.float32)}

    def action(self, observations, state):
        return self._act(self._variables(state)[:, : self._size], observations)

    def _variables(self, state):
        return state["h"][:, self.neurons] if self._basis is None else state["h"] @ self._basis


def at_start(values, steps):
    """Return inputs [step, channel] that show `values` at the first step, and are then 0."""
    inputs = np.zeros((steps, np.size(values)))
    inputs[0] = values
    return inputs


def hold(inputs, work):
    return work + inputs


def reporting(is_discrete):
    """Return the action that reports the first variable, or for a choice its sign."""
    if is_discrete:
        return lambda work, _: (work[:, 0] > 0).astype(int)
    return lambda work, _: work[:, :1].astype(np.float32)


def answered(value, is_discrete):
    return int(value > 0) if is_discrete else value
