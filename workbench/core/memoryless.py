"""A network's activity without memory, at a sample of the steps."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from workbench.core.actor import Actor, Inputs, impose
from workbench.core.carried_state import REPEATS
from workbench.core.env_batch import EnvBatch
from workbench.core.nests import leaves, map_arrays

_ROWS_AT_ONCE = 128


class _Sample(NamedTuple):
    """The inputs of some of the episodes at one step."""

    step: int
    episodes: np.ndarray
    inputs: Inputs


def has_only_neurons(actor: Actor) -> bool:
    """Whether `without_memory` keeps nothing of this policy's state, so that steps stand alone."""
    groups = {group.name for group in actor.units}
    return not hasattr(actor.policy, "forget") and actor.first_state(1).keys() == groups


def sampled_activity(
    actor: Actor, envs: EnvBatch, actions: np.ndarray, means: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return the activity that `without_memory` leads to, for a policy that `has_only_neurons`.

    The policy is run only on the wanted rows, and on those of many steps at once.

    Args:
        envs: They are given the `actions` [step, episode, ...], and are left where those end.
        means: [step, neuron], as for `without_memory`.
        wanted: [step, episode]

    Returns:
        [episode, step, neuron], with 0 in the rows that are not wanted.
    """
    activity = None
    batches = max(wanted.sum() // _ROWS_AT_ONCE, 1)
    at_once = max(-(-wanted.any(axis=1).sum() // batches), 1)  # steps
    for _, alike in groupby(_samples(actor, envs, actions, wanted), _form_of):
        while samples := list(islice(alike, at_once)):
            steps = np.concatenate([np.full(len(one.episodes), one.step) for one in samples])
            parts = ((one.inputs.observations, one.inputs.previous) for one in samples)
            seen, previous = map_arrays(lambda *arrays: np.concatenate(arrays), *parts)
            inputs = Inputs(len(steps), seen, previous, envs.action_space)
            rows = _activity_without_memory(actor, inputs, steps, means)
            if activity is None:
                activity = np.zeros((len(envs), len(actions), rows.shape[1]), rows.dtype)
            activity[np.concatenate([one.episodes for one in samples]), steps] = rows
    return np.zeros((len(envs), len(actions), means.shape[1])) if activity is None else activity


def _activity_without_memory(
    actor: Actor, inputs: Inputs, steps: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Return [row, neuron] for the inputs of these `steps` [row]. Early steps repeat less."""
    state, repeats = actor.first_state(len(steps)), np.minimum(steps, REPEATS)
    if (is_late := steps > REPEATS).any():
        earlier = means[np.clip(steps - REPEATS, 1, len(means)) - 1]
        state = impose(state, np.where(is_late[:, None], earlier, np.nan), actor.units)
    after_each = []
    for _ in range(repeats.max() + 1):
        state = actor.update(inputs, state)
        after_each.append(actor.activity(state))
    return np.asarray(np.array(after_each)[repeats, np.arange(len(steps))])


def _samples(
    actor: Actor, envs: EnvBatch, actions: np.ndarray, wanted: np.ndarray
) -> Iterator[_Sample]:
    envs.reset()
    for step, taken in enumerate(actions):
        if len(episodes := envs.playing[wanted[step, envs.playing]]):
            previous = envs.previous() if actor.takes_previous else None
            inputs = Inputs(len(envs), envs.observations(), previous, envs.action_space)
            yield _Sample(step, episodes, inputs.rows(episodes.tolist()))
        envs.step(taken)


def _form_of(sample: _Sample) -> dict[Any, Any]:
    """Return what samples must share to be updated together. `info` may change its keys."""
    arrays = leaves((sample.inputs.observations, sample.inputs.previous))
    return {path: (array.shape[1:], array.dtype) for path, array in arrays.items()}
