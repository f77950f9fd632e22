"""What a policy can ask to know of the step before: its action, the reward and `info`."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces


@dataclass(frozen=True, eq=False)
class Previous:
    """What a function or method of a policy is given, if it has an argument named `previous`.

    Attributes:
        action: [episode, ...]: the action that the task was given, which under `Force` is the
            forced one. It is 0 at the first step.
        reward: [episode]: the reward that followed that action. It is 0 at the first step.
        info: The `info` that came with the present observation, with each entry as [episode, ...].
            As in Gymnasium's vector environments, an entry is 0 in the episodes that lack it.
        exists: [episode]: false at the first step, which no action came before.
    """

    action: Any
    reward: Any
    info: Mapping[str, Any]
    exists: Any

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    @classmethod
    def of(cls, actions: np.ndarray, rewards: np.ndarray, infos: Sequence[Any]) -> "Previous":
        """Describe the step that has just been taken, with an `info` for each episode."""
        return cls(actions.copy(), rewards.copy(), _batch_infos(infos), np.ones(len(infos), bool))

    @classmethod
    def at_start(cls, action_space: Any, infos: Sequence[Any]) -> "Previous":
        """Describe the first step. A discrete space that lacks the action 0 gives its nearest."""
        count = len(infos)
        actions = np.zeros(
            (count, *getattr(action_space, "shape", ())), getattr(action_space, "dtype", int)
        )
        if isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete):
            choices = getattr(action_space, "nvec", getattr(action_space, "n", 0))
            actions = np.clip(actions, action_space.start, action_space.start + choices - 1)
        return cls(actions, np.zeros(count), _batch_infos(infos), np.zeros(count, bool))


def takes_previous(function: object) -> bool:
    """Whether a function, or a PyTorch module's `forward`, has an argument named `previous`."""
    try:
        return "previous" in inspect.signature(getattr(function, "forward", function)).parameters  # type: ignore[arg-type]
    except (TypeError, ValueError):  # None, and compiled functions, have no signature
        return False


def _batch_infos(infos: Sequence[Any]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, example in {key: info[key] for info in infos if info for key in info}.items():
        values = [info.get(key) if info else None for info in infos]
        if isinstance(example, Mapping):
            entries[key] = _batch_infos(values)
            continue
        try:
            absent = np.zeros_like(example)
            entries[key] = np.array([absent if value is None else value for value in values])
        except ValueError:  # such as lists of legal moves, whose lengths differ
            entries[key] = np.fromiter(values, object)
    return entries
