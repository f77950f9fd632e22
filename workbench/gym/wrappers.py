"""Making an environment's own wrappers behave as they did in training."""

import sys
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit

from workbench.core.errors import WorkbenchError
from workbench.core.signals import as_signal
from workbench.gym.config import GymTaskConfig

Env = gymnasium.Env[Any, Any]
Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]

STATISTICS = {NormalizeObservation: "obs_rms", NormalizeReward: "return_rms"}  # by wrapper


def layers_of(env: Env) -> list[Any]:
    """Return an environment's wrappers from the outermost inwards, and last the task itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def as_in_training(env: Env, task: GymTaskConfig) -> Env:
    """Freeze running statistics, report the task's own rewards, and apply `max_steps`.

    This changes the environment's wrappers, so a user's own instance must be on `Loan`.
    """
    layers = layers_of(env)
    for layer in layers:
        if isinstance(layer, NormalizeObservation) and is_fresh(layer.obs_rms):
            raise WorkbenchError(
                "The environment's NormalizeObservation has no statistics yet, so every episode "
                "would be scaled otherwise than in training. Give the environment that the policy "
                "was trained in, or set the wrapper's obs_rms to the saved one. To train here, "
                "leave the wrapper out, since the preset gym standardises its inputs itself"
            )
        if isinstance(layer, tuple(STATISTICS)):
            layer.update_running_mean = False  # type: ignore[attr-defined]
        if isinstance(layer, TimeLimit) and task.max_steps and task.own_limit == "replaced":
            layer._max_episode_steps = sys.maxsize
    if task.max_steps:
        env = TimeLimit(env, task.max_steps)
    scalers = [layer for layer in layers if isinstance(layer, NormalizeReward)]
    return OwnRewards(env, scalers[-1]) if scalers else env


def is_fresh(statistics: Any) -> bool:
    """Whether a running mean and variance have seen no more than a `reset` or two."""
    is_default = not np.any(statistics.mean) and np.all(statistics.var == 1)
    return bool(is_default or 1 < statistics.count < 3)


class OwnRewards(Wrapper):
    """Reports the rewards from beneath `NormalizeReward`, which are in the task's own units.

    Attributes:
        scaled_reward: The last step's reward as training gave it to the policy.
        has_statistics: Whether that is known.
    """

    def __init__(self, env: Env, scaler: Any) -> None:
        super().__init__(env)
        if not isinstance(scaler.env, _RewardMeter):
            scaler.env = _RewardMeter(scaler.env)
        self._meter = scaler.env
        self.has_statistics = not is_fresh(scaler.return_rms)
        self.scaled_reward = 0.0

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._meter.total = 0.0  # a wrapper in between may take several steps for one
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.scaled_reward = float(reward)
        return observation, self._meter.total, terminated, truncated, info


class _RewardMeter(Wrapper):
    total = 0.0

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        self.total += float(outcome[1])
        return outcome


class AttributesInInfo(Wrapper):
    """Copies some of the environment's attributes into every `info`, which makes them signals.

    An attribute has no value while it is None or not yet set. It must be set by an episode's end.
    """

    def __init__(self, env: Env, names: Sequence[str]) -> None:
        super().__init__(env)
        self._names = names

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        return observation, self._with_attributes(info, has_ended=False)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        info = self._with_attributes(info, has_ended=terminated or truncated)
        return observation, reward, terminated, truncated, info

    def _with_attributes(self, info: dict[str, Any], has_ended: bool) -> dict[str, Any]:
        info = dict(info)
        for name in self._names:
            try:
                value = self.env.get_wrapper_attr(name)
            except AttributeError:
                if has_ended:
                    raise WorkbenchError(f"record names {name}, which the task lacks") from None
                continue
            if isinstance(value, str):
                info[name] = value
            elif value is not None:
                info[name] = as_signal(name, value)
        return info


class LeftOpen(Wrapper):
    """An environment that must stay open after a runner has finished with it."""

    def close(self) -> None:
        pass
