"""Stable-Baselines3's vector environments, as single environments that give the same inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
from gymnasium.wrappers import FrameStackObservation

from workbench.core.errors import WorkbenchError
from workbench.core.nests import map_arrays
from workbench.core.observations import stack_observations
from workbench.gym.wrappers import Env, Wrapper, layers_of

_UNDERSTOOD = {"VecFrameStack", "VecNormalize", "VecTransposeImage"}
_UNDERSTOOD |= {"VecCheckNan", "VecMonitor", "VecVideoRecorder"}  # these only watch


def is_vec_env(env: object) -> bool:
    """Whether `env` is a `VecEnv`. This does not import Stable-Baselines3."""
    return any(kind.__name__ == "VecEnv" for kind in type(env).__mro__)


def wrappers_of(vec_env: Any) -> dict[str, Any]:
    """Return a `VecEnv`'s wrappers by the names of their classes, with the outermost first."""
    if vec_env is None or "venv" not in vars(vec_env):
        return {}
    return {type(vec_env).__name__: vec_env} | wrappers_of(vec_env.venv)


def require_understood(vec_env: Any) -> None:
    """Raise `WorkbenchError` if a `VecEnv` has a wrapper that we cannot apply."""
    if others := [name for name in wrappers_of(vec_env) if name not in _UNDERSTOOD]:
        raise WorkbenchError(
            f"The model's environment has the wrapper {others[0]}, which we cannot apply. Give "
            "the environment as a function that makes a single gymnasium.Env which does the same"
        )


def first_env_of(make_vec_env: Callable[..., Any]) -> Callable[..., Env]:
    """Turn a function that makes a `VecEnv` into one that gives its first environment."""

    @wraps(make_vec_env)
    def make_env(**arguments: object) -> Env:
        vec_env = make_vec_env(**arguments).unwrapped
        if "envs" not in vars(vec_env):
            raise WorkbenchError(
                f"A {type(vec_env).__name__} keeps its environments out of reach. Use a DummyVecEnv"
            )
        env: Env = vec_env.envs[0]
        return env

    return make_env


@dataclass(frozen=True)
class Stacking:
    """How `VecFrameStack` stacked a model's observations.

    Attributes:
        order: SB3's `channels_order`, by key for a Dict space. None leaves it to SB3.
        normaliser: The `VecNormalize` that came before the stack, if one did.
    """

    frames: int
    order: Any = None
    normaliser: Any = None

    @classmethod
    def in_wrappers(cls, vec_env: Any) -> "Stacking | None":
        """Return how a `VecEnv` stacks its frames, or None if it does not."""
        if (wrapper := wrappers_of(vec_env).get("VecFrameStack")) is None:
            return None
        stack = wrapper.stacked_obs
        if "VecTransposeImage" in wrappers_of(wrapper):  # which the model does for itself later
            return cls(stack.n_stack)
        parts = getattr(stack, "sub_stacked_observations", stack)
        return cls(
            stack.n_stack, map_arrays(lambda p: "first" if p.channels_first else "last", parts)
        )

    def require_same_padding(self, env: Env) -> None:
        """Refuse an environment whose own frame stack pads with its first observation."""
        for layer in layers_of(env):
            if isinstance(layer, FrameStackObservation) and layer.padding_type == "reset":
                raise WorkbenchError(
                    "The model was trained under VecFrameStack, which pads with zeros, but the "
                    "environment pads with its first observation. Leave FrameStackObservation "
                    'out, or give it padding_type="zero"'
                )


class VecFrameStack(Wrapper):
    """SB3's own frame stack, around a single environment."""

    def __init__(self, env: Env, stacking: Stacking) -> None:
        from stable_baselines3.common.vec_env import StackedObservations

        super().__init__(env)
        self.n_stack = stacking.frames
        self._normaliser = stacking.normaliser
        space = self._normaliser.observation_space if self._normaliser else env.observation_space
        self._stack: Any = StackedObservations(1, self.n_stack, space, stacking.order)  # type: ignore[arg-type]
        self.observation_space = self._stack.stacked_observation_space

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        return map_arrays(_first_row, self._stack.reset(self._as_batch(observation))), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        stacked, _ = self._stack.update(self._as_batch(observation), np.zeros(1, bool), [{}])
        return map_arrays(_first_row, stacked), reward, terminated, truncated, info

    def _as_batch(self, observation: Any) -> Any:
        batch = stack_observations([observation])
        return self._normaliser.normalize_obs(batch) if self._normaliser else batch


def _first_row(batch: np.ndarray) -> np.ndarray:
    return np.array(batch[0])
