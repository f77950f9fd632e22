"""The random driving that fills the study's first stage. The paper omits it."""

import math

import numpy as np

_ACTION_REPEAT = 20
_OPENING = (-0.1, 1.0, 0.0)
_CHANCES = {(0, 0, 0): 0.1, (0, 1, 0): 0.4, (-1, 0, 0): 0.2, (1, 0, 0): 0.2, (0, 0, 1): 0.1}
_MIXED_ACTION_REPEAT = 8


def random_actions(steps: int, rng: np.random.Generator, opening: bool = True) -> np.ndarray:
    """Draw Foster's actions [step, control]: one control at a time, at a uniform strength."""
    choices = math.ceil(steps / _ACTION_REPEAT)
    controls = rng.choice(list(_CHANCES), choices, p=list(_CHANCES.values()))
    actions = controls * rng.random((choices, 1))
    if opening:
        actions[0] = _OPENING
    return np.repeat(actions, _ACTION_REPEAT, axis=0)[:steps].astype(np.float32)


def mixed_actions(steps: int, rng: np.random.Generator) -> np.ndarray:
    """Draw our actions [step, control]: all three controls at once, with gentler steering."""
    choices = math.ceil(steps / _MIXED_ACTION_REPEAT)
    steer = np.clip(rng.normal(0, 0.25, choices), -1, 1)
    gas = rng.random(choices) * (rng.random(choices) < 0.6)
    brake = 0.8 * rng.random(choices) * (rng.random(choices) < 0.2)
    actions = np.stack([steer, gas, brake], axis=1)
    return np.repeat(actions, _MIXED_ACTION_REPEAT, axis=0)[:steps].astype(np.float32)
