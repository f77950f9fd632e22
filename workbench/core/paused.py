"""What a `Policy` would do next, in episodes that were paused at one step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.actor import Actor, Inputs, impose
from workbench.core.dynamics import Dynamics
from workbench.core.moments import Moments
from workbench.core.nests import leaves, map_arrays
from workbench.core.policy import State

_MOST_NUMBERS = 2**22  # of observations, in one call of the policy


class Paused(NamedTuple):
    """A batch of episodes at one step, before the task has taken its actions.

    Attributes:
        batch: Which of all the episodes these are.
        before: The state before that step's update.
        state: The state after it.
        playing: The indices, within the batch, of those that have not ended.
    """

    batch: slice
    inputs: Inputs
    before: State
    state: State
    playing: np.ndarray


def moments_of(actor: Actor, paused: Sequence[Paused], count: int, step: int) -> Moments:
    """Return the `Moments` of `count` episodes. Those in no batch of `paused` have ended."""
    steps = np.full(count, -1)
    activity = np.full((count, sum(group.size for group in actor.units)), np.nan)
    for batch, _, _, state, playing in paused:
        steps[batch][playing] = step
        activity[batch][playing] = actor.activity(state)[playing]

    def action(other_activity: np.ndarray) -> np.ndarray:
        """Take the step again with this activity. An episode that has ended gets the action 0."""
        actions = None
        for batch, inputs, before, _, _ in paused:
            imposed = other_activity[batch].astype(np.float32)
            chosen = actor.step(inputs, before, imposed).actions
            if actions is None:
                actions = np.zeros((count, *chosen.shape[1:]), chosen.dtype)
            actions[batch] = chosen
        return np.zeros(count) if actions is None else actions

    return Moments(steps, activity, action)


def held_at(actor: Actor, paused: Paused, blank: bool, visited: np.ndarray) -> Dynamics:
    """Return the policy's update under a paused episode's input, or with `blank` an input of 0.

    The parts of its state that are not neurons keep that episode's values.
    """
    inputs = paused.inputs
    if blank:
        inputs = inputs._replace(observations=map_arrays(_zero_input, inputs.observations))
    dtype = np.result_type(actor.activity(paused.state), np.float32)

    # Each state is given a copy of the input, which may be an image.
    size = sum(np.size(part[0]) for part in leaves(inputs.observations).values())
    at_once = max(_MOST_NUMBERS // max(size, 1), 1)

    def update(states: np.ndarray) -> np.ndarray:
        if len(states) > at_once:
            return np.vstack(
                [update(states[n : n + at_once]) for n in range(0, len(states), at_once)]
            )
        held = {name: np.repeat(part[:1], len(states), 0) for name, part in paused.state.items()}
        before = impose(held, states.astype(dtype), actor.units)
        return actor.activity(actor.update(inputs.rows([0] * len(states)), before))

    return Dynamics(update, visited)


def _zero_input(array: np.ndarray) -> np.ndarray:
    """Return zeros in place of a numeric array. Text stays as it is."""
    return np.zeros_like(array) if array.dtype.kind in "biuf" else array
