"""How a task's observations become a network's inputs, and its outputs become actions.

It is saved with each checkpoint, so that the agent can act without its environment's code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import numpy as np
from gymnasium import spaces

from workbench.core.errors import WorkbenchError
from workbench.core.observations import Observations, named_arrays
from workbench.core.previous import Previous
from workbench.gym.environments import array_spaces
from workbench.gym.wrappers import Env

MOST_INPUTS = 40_000
_NO_BOUND = 1e15  # an action limit this large counts as infinite


@dataclass(frozen=True, eq=False)
class Coding:
    """The mapping from observations to a network's inputs, and from its outputs to actions.

    An entry is one number of the observation, counted through its parts in order.

    Attributes:
        parts: [part]: the names of the observation's arrays.
        categories: [entry]: how many values a discrete entry has, which is coded one-hot. It is 0
            for a continuous one.
        lowest: [entry]: a discrete entry's first value.
        is_seen: [entry]: false if it is hidden from the agent.
        is_share: [entry]: whether it lies from 0 to 1, and so needs no standardising.
        choices: [component]: how many values each component of an action has; 0 if continuous.
        action_low: The action's least value, with its shape and type. A single discrete action
            has the shape [1].
        action_high: The action's largest value.
        is_single: [1]: whether an action is one number, and not an array.
        previous: [2]: whether the last action, and whether its reward, are inputs too.
    """

    parts: np.ndarray
    categories: np.ndarray
    lowest: np.ndarray
    is_seen: np.ndarray
    is_share: np.ndarray
    choices: np.ndarray
    action_low: np.ndarray
    action_high: np.ndarray
    is_single: np.ndarray
    previous: np.ndarray = field(default_factory=lambda: np.zeros(2, bool))

    @classmethod
    def of(cls, env: Env, hidden_entries: Sequence[int], previous: str = "none") -> Self:
        """Derive the coding from an environment's spaces, leaving out `hidden_entries`.

        `previous` is the setting of that name.
        """
        parts = dict(array_spaces(env.observation_space))
        low, high, categories = (
            np.concatenate([np.ravel(values) for values in column])
            for column in zip(*map(_ranges, parts.values()), strict=True)
        )
        if hidden_entries and max(hidden_entries) >= len(low):
            raise WorkbenchError(
                f"hide names entry {max(hidden_entries)}, "
                f"but the observation has 0 to {len(low) - 1}"
            )
        is_seen = ~np.isin(np.arange(len(low)), hidden_entries)
        inputs = np.maximum(categories, 1)[is_seen].sum()
        if not 1 <= inputs <= MOST_INPUTS:
            raise WorkbenchError(
                f"The agent would have {inputs:,} inputs; training takes from 1 to {MOST_INPUTS:,}"
            )
        action_low, action_high, choices = map(np.atleast_1d, _ranges(env.action_space))
        if isinstance(env.action_space, spaces.MultiBinary):
            choices = choices + 2
        elif not choices.any() and action_low.dtype.kind != "f":
            raise WorkbenchError("Training does not support a Box of integers as the action space")
        if previous == "auto":  # POPGym's tasks ask in this way
            asks = getattr(env.unwrapped, "obs_requires_prev_action", False)
            previous = "both" if asks or np.array_equal(low[is_seen], high[is_seen]) else "none"
        return cls(
            parts=np.array(list(parts)),
            categories=categories,
            lowest=np.where(categories > 0, low, 0).astype(int),
            is_seen=is_seen,
            is_share=(low == 0) & (high == 1),
            choices=choices.ravel(),
            action_low=action_low,
            action_high=action_high,
            is_single=np.array([env.action_space.shape == ()]),
            previous=np.array([previous in (name, "both") for name in ("action", "reward")]),
        )

    @classmethod
    def from_arrays(cls, checkpoint: Mapping[str, np.ndarray]) -> Self:
        """Read the coding from a checkpoint."""
        keys = {item.name: f"coding/{item.name}" for item in fields(cls)}
        if keys["previous"] not in checkpoint:  # it was saved before there was such a setting
            del keys["previous"]
        return cls(**{name: checkpoint[key] for name, key in keys.items()})

    def as_arrays(self) -> dict[str, np.ndarray]:
        """Return the coding as arrays for a checkpoint."""
        return {f"coding/{item.name}": getattr(self, item.name) for item in fields(self)}

    @property
    def is_discrete(self) -> bool:
        """Whether the actions are discrete."""
        return bool(self.choices[0])

    @property
    def scales_actions(self) -> bool:
        """Whether -1 to 1 span a continuous action's range. A bound such as 3e38 is no bound."""
        return bool(np.abs([self.action_low, self.action_high]).max() < _NO_BOUND)

    @property
    def outputs(self) -> int:
        """The number of outputs: a logit for each choice, or a mean for each component."""
        return int(self.choices.sum()) or len(self.choices)

    @cached_property
    def is_standardised(self) -> np.ndarray:
        """Whether each input is standardised.

        The inputs are the continuous entries, the one-hot codes, the last action and its reward.
        """
        has_action, has_reward = self.previous
        return np.concatenate(
            [
                ~self.is_share[self._continuous],
                np.zeros(self.categories[self._discrete].sum(), bool),
                np.full(self.outputs * has_action, not self.is_discrete),
                np.ones(int(has_reward), bool),
            ]
        )

    @cached_property
    def _continuous(self) -> np.ndarray:
        return np.flatnonzero(self.is_seen & (self.categories == 0))

    @cached_property
    def _discrete(self) -> np.ndarray:
        return np.flatnonzero(self.is_seen & (self.categories > 0))

    def entries(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """Flatten the observation's named arrays to [episode, entry]."""
        parts = [
            arrays[name].reshape(len(arrays[name]), -1) for name in self.parts if name in arrays
        ]
        if (count := sum(part.shape[1] for part in parts)) != len(self.categories):
            raise WorkbenchError(
                f"An observation has {count} numbers, but its space has {len(self.categories)}"
            )
        return np.concatenate(parts, axis=1)

    def inputs(self, observations: Observations, previous: Previous | None = None) -> np.ndarray:
        """Encode a batch of the environment's observations as the inputs [episode, input].

        Args:
            observations: [episode, ...]
            previous: The step before, which is needed if it is among the inputs.
        """
        entries = self.entries(named_arrays(observations))
        parts = [entries[:, self._continuous]]
        if len(self._discrete):
            sizes = self.categories[self._discrete]
            values = entries[:, self._discrete].astype(int) - self.lowest[self._discrete]
            if ((values < 0) | (values >= sizes)).any():
                raise WorkbenchError("A discrete observation lies outside its space")
            parts.append(one_hot(values, sizes))
        if self.previous.any():
            assert previous is not None
            has_action, has_reward = self.previous
            if has_action:
                parts.append(self._action_inputs(previous))
            if has_reward:
                parts.append(previous.reward[:, None])
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _action_inputs(self, previous: Previous) -> np.ndarray:
        """Return the last action [episode, output], one-hot if discrete, and 0 at a first step."""
        actions: np.ndarray = previous.action.reshape(len(previous.exists), -1)
        if self.is_discrete:
            chosen = actions.astype(int) - self.action_low.ravel()
            actions = one_hot(chosen * previous.exists[:, None], self.choices)
        return np.where(previous.exists[:, None], actions, 0)

    def actions(self, chosen: np.ndarray) -> np.ndarray:
        """Decode the network's choices as the environment's actions [episode, ...].

        Args:
            chosen: [episode, component]: choices counted from 0, or continuous values, of which
                -1 to 1 span a bounded action's range.
        """
        low, high = self.action_low, self.action_high
        chosen = chosen.reshape(-1, *low.shape)
        if self.is_discrete:
            actions = low + chosen
        elif self.scales_actions:
            actions = np.clip((high + low) / 2 + (high - low) / 2 * chosen, low, high)
        else:
            actions = np.clip(chosen, low, high)
        return np.asarray(actions[:, 0] if self.is_single[0] else actions, low.dtype)


def one_hot(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the codes [row, sum of sizes] of `values` [row, entry], each counted from 0."""
    codes = np.zeros((len(values), sizes.sum()), np.float32)
    codes[np.arange(len(values))[:, None], sizes.cumsum() - sizes + values] = 1
    return codes


def _ranges(space: spaces.Space[object]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each entry's lowest value, highest value, and count of values (0 if continuous)."""
    if isinstance(space, spaces.Box):
        return space.low, space.high, np.zeros(space.shape, int)
    if isinstance(space, spaces.MultiBinary):
        zeros = np.zeros(space.shape, space.dtype)
        return zeros, zeros + 1, zeros.astype(int)
    assert isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    counts = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec, int)
    return np.asarray(space.start), space.start + counts - 1, counts
