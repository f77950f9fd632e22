"""The last action and reward as inputs of a network, which a control must then be given too."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from workbench.core.actor import Inputs
from workbench.core.gym_runner import GymRunner
from workbench.core.observations import OBSERVATION
from workbench.core.runner import Runner, Starts

_TRIED_ACTIONS = 8


def previous_inputs_of(runner: Runner, start: Starts) -> list[str]:
    """Return which of "action" and "reward", of the step before, change a policy's neurons.

    A policy that takes `previous` may read only its `info`, so it is tried on a few steps of the
    episode from `start` [1].
    """
    if not (isinstance(runner, GymRunner) and runner.actor.takes_previous and runner.units):
        return []
    actor, trials = runner.actor, runner.trials(start)
    read: set[str] = set()
    state = actor.first_state(trials[0].episodes)
    for inputs in trials:
        assert inputs.previous is not None
        usual = replace(inputs.previous, exists=np.ones(inputs.episodes, bool))
        changes = [("reward", usual.reward + 1), ("reward", usual.reward - 1)]
        changes += [("action", action) for action in _other_actions(usual.action, inputs)]
        after = actor.update(inputs._replace(previous=usual), state)
        for name, values in changes:
            if name not in read:
                changed = inputs._replace(previous=replace(usual, **{name: values}))
                activity = actor.activity(actor.update(changed, state))
                if not np.array_equal(activity, actor.activity(after)):
                    read.add(name)
        state = after
    return sorted(read)


def _other_actions(actions: np.ndarray, inputs: Inputs) -> list[np.ndarray]:
    """Return some batches of actions that the task allows, each shaped like `actions`."""
    if inputs.action_space is None:
        return [np.zeros_like(actions), np.ones_like(actions)]
    space = deepcopy(inputs.action_space)  # the task may draw from its generator
    space.seed(0)
    return [np.full_like(actions, space.sample()) for _ in range(_TRIED_ACTIONS)]


def previous_columns(
    steps: Mapping[str, np.ndarray], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """Return an episode's columns a step late, as further parts [step, number] of its observation.

    The first step has 0, as in `Previous`.
    """
    rows = {name: steps[name].reshape(len(steps[name]), -1) for name in names}
    return {
        f"{OBSERVATION}/previous/{name}": np.pad(column[:-1], ((1, 0), (0, 0)))
        for name, column in rows.items()
    }
