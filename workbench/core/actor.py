"""One step of any `Policy`: the update, a change to its neurons, and the choice of action."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from workbench.core import policy_checks as checks
from workbench.core.distributions import ActionDistribution, distribution_in
from workbench.core.episodes import UnitGroup
from workbench.core.nests import StateLayout, map_arrays
from workbench.core.observations import Observations
from workbench.core.policy import Policy, State
from workbench.core.previous import Previous, takes_previous
from workbench.core.user_errors import user_code

_METHODS = ("update", "action", "outputs", "update_and_act", "action_or_distribution")
_MARKED_EPISODES = 3


class Inputs(NamedTuple):
    """All that a batch of episodes gives a policy at one step.

    Attributes:
        previous: None unless the policy takes it.
        action_space: None if the environment declares none.
        uniforms: [episode, number]: the random numbers for a sampled action, or None.
    """

    episodes: int
    observations: Observations
    previous: Previous | None
    action_space: Any
    uniforms: np.ndarray | None = None

    def rows(self, which: Sequence[int]) -> "Inputs":
        """Return the inputs of these episodes, which may repeat."""
        parts = (self.observations, self.previous, self.uniforms)
        observations, previous, uniforms = map_arrays(lambda array: array[list(which)], parts)
        return Inputs(len(which), observations, previous, self.action_space, uniforms)


class Step(NamedTuple):
    """A policy's results for one step, such as its new state and its actions.

    Attributes:
        actions: [episode, ...]
        distribution: The distribution that the actions came from, if the policy gave one.
        outputs: Named arrays [episode, ...] to record, if they were asked for.
    """

    state: State
    actions: np.ndarray
    distribution: ActionDistribution | None
    outputs: Mapping[str, np.ndarray]


class Actor:
    """Calls a policy's methods, and checks what they give. It keeps nothing of any episode.

    Args:
        policy: Any `Policy`.
        units: The groups of its state that are neurons. Unless given, they are all those whose
            names do not begin with an underscore.

    Attributes:
        is_one_pass: Whether the policy computes its state and its action in one call.
        takes_previous: Whether it must be told of the step before.
        carried_units: The groups of its state on which a `StateMap` acts.
    """

    def __init__(self, policy: Policy, units: Sequence[UnitGroup] = ()) -> None:
        self.policy: Any = policy
        self.is_one_pass = hasattr(policy, "update_and_act")
        checks.require_methods(policy, () if self.is_one_pass else ("update", "action"))
        methods = [getattr(policy, name, None) for name in _METHODS]
        self._taking_previous = list(filter(takes_previous, [*methods, *self._stages]))
        self.takes_previous = getattr(policy, "takes_previous", bool(self._taking_previous))
        self._hooked: tuple[object, AbstractContextManager[Any]] = None, nullcontext()
        self._sites: Mapping[Any, np.ndarray] | None = None
        with user_code("The policy"):
            first = policy.initial_state(1)
            is_flat = checks.is_flat(first)
            self._layout = None if is_flat else StateLayout(first, policy.initial_state(2))
        groups = self._layout.to_groups(first, 1) if self._layout else first
        self.units = units or [
            UnitGroup(name, np.shape(group)[1])
            for name, group in groups.items()
            if not name.startswith("_")
        ]
        self.carried_units: Sequence[UnitGroup] = getattr(policy, "carried_units", self.units)

    def first_state(self, episodes: int) -> State:
        """Return the checked initial state for a batch of size `episodes`."""
        with user_code("The policy"):
            return self._check_state(self.policy.initial_state(episodes), episodes, "initial_state")

    def forget(self, state: State, episodes: int) -> State:
        """Return the state that `Forget` leaves."""
        if not hasattr(self.policy, "forget"):
            return self.first_state(episodes)
        with user_code("The policy"):
            return self._check_state(self.policy.forget(self._as_nested(state)), episodes, "forget")

    def inputs_in(self, state: State) -> list[str]:
        """Name the groups of a state that hold inputs, which the policy's own `forget` keeps."""
        if not hasattr(self.policy, "forget"):
            return []
        forgotten = self.forget(state, len(next(iter(state.values()))))
        names = state.keys() - {group.name for group in self.units}
        return [name for name in names if np.array_equal(forgotten.get(name, ()), state[name])]

    def step(
        self,
        inputs: Inputs,
        state: State,
        imposed: np.ndarray | None = None,
        with_outputs: bool = False,
        updater: "Actor | None" = None,
        forced: np.ndarray | None = None,
    ) -> Step:
        """Update the state, and choose the actions.

        Args:
            inputs: What the episodes give now.
            state: The episodes' state after the step before.
            imposed: [episode or 1, neuron]: activity to impose, with NaN where a neuron is free.
            with_outputs: Whether to compute the policy's outputs.
            updater: Another actor, which makes the update in this one's place.
            forced: [number]: an action for every episode, in place of the policy's.
        """
        with user_code("The policy"):
            state, decided = (updater or self)._update(inputs, state, imposed)
            choice, outputs = decided or self.decide(inputs, state, with_outputs)
            distribution = distribution_in(choice, inputs.action_space)
            if distribution and inputs.uniforms is None:
                choice = distribution.mode
            elif inputs.uniforms is not None:
                choice = checks.sampled_actions(distribution, inputs.uniforms, inputs.action_space)
            actions = checks.checked_actions(choice, inputs.action_space, inputs.episodes)
            outputs = checks.checked_outputs(outputs, inputs.episodes) if with_outputs else {}
        probabilities = distribution.probabilities if distribution and with_outputs else None
        if probabilities is not None:
            shape = actions.shape if actions.size > len(actions) else actions.shape[:1]
            outputs.setdefault("probabilities", probabilities.reshape(*shape, -1))
        if forced is not None:
            actions = checks.forced_actions(forced, actions, inputs.action_space)
        if forced is not None or updater not in (None, self):
            state = self.after_other_action(actions, state)
        return Step(state, actions, distribution, outputs)

    def after_other_action(self, actions: np.ndarray, state: State) -> State:
        """Return the state to carry when the task is given these actions, and not its own."""
        if not hasattr(self.policy, "after_other_action"):
            return state
        with user_code("The policy"):
            after = self.policy.after_other_action(actions, self._as_nested(state))
            return self._check_state(after, len(actions), "after_other_action")

    def update(self, inputs: Inputs, state: State) -> State:
        """Return the state after these inputs."""
        with user_code("The policy"):
            return self._update(inputs, state, None)[0]

    def decide(self, inputs: Inputs, state: State, with_outputs: bool) -> tuple[Any, Any]:
        """Return the policy's own choice and outputs for an updated state, unchecked."""
        choose = getattr(self.policy, "action_or_distribution", self.policy.action)
        choice = self._call(choose, inputs, state)
        has_outputs = with_outputs and hasattr(self.policy, "outputs")
        return choice, self._call(self.policy.outputs, inputs, state) if has_outputs else {}

    def activity(self, state: State) -> np.ndarray:
        """Return a state's neurons side by side, as [episode, neuron]."""
        return np.concatenate([state[group.name] for group in self.units], axis=1)

    def carried(self, state: State) -> np.ndarray:
        """Return the variables of a state's `carried_units`, as [episode, variable]."""
        return np.concatenate([state[group.name] for group in self.carried_units], axis=1)

    def unhooked_groups(self, inputs: Inputs) -> list[str]:
        """Name the groups of neurons that can be changed only once the whole update is over."""
        if self._stages:
            return []
        hooked = {neuron for units in self._find_sites(inputs).values() for neuron in units}
        names = np.repeat([group.name for group in self.units], [g.size for g in self.units])
        return list(dict.fromkeys(str(name) for n, name in enumerate(names) if n not in hooked))

    @property
    def _stages(self) -> Sequence[Callable[..., Any]]:
        return getattr(self.policy, "stages", ())

    def _update(
        self, inputs: Inputs, state: State, imposed: np.ndarray | None
    ) -> tuple[State, tuple[Any, Any] | None]:
        """Return the new state, and a one-pass policy's choice and outputs."""
        with self._hooks(inputs, state, imposed):
            if self.is_one_pass:
                after, choice, outputs = self._call(self.policy.update_and_act, inputs, state)
                state = impose(
                    self._check_state(after, inputs.episodes, "update"), imposed, self.units
                )
                return state, (choice, outputs)
            for stage in self._stages or [self.policy.update]:
                after = self._check_state(
                    self._call(stage, inputs, state), inputs.episodes, "update"
                )
                state = impose(after, imposed, self.units)
        return state, None

    def _hooks(
        self, inputs: Inputs, state: State, imposed: np.ndarray | None
    ) -> AbstractContextManager[Any]:
        """Return the context in which PyTorch's recurrent layers give the imposed activity."""
        if imposed is None or self._stages or not (sites := self._find_sites(inputs)):
            return nullcontext()
        if not self.is_one_pass and len(sites) == len(state) == 1:
            (units,) = sites.values()
            if len(units) == imposed.shape[1]:
                return nullcontext()  # the state is one layer, which only the action reads
        if imposed is not self._hooked[0]:  # a clamp imposes one array at every step
            from workbench.core.torch_hooks import make_hooks

            self._hooked = imposed, make_hooks(sites, imposed) or nullcontext()
        return self._hooked[1]

    def _find_sites(self, inputs: Inputs) -> Mapping[Any, np.ndarray]:
        if self._sites is None:
            self._sites = {}
            if "torch" in sys.modules and self.units:
                from workbench.core.torch_hooks import find_sites

                same = inputs.rows([0] * _MARKED_EPISODES)
                self._sites = find_sites(
                    lambda: self.activity(self.update(same, self.first_state(same.episodes)))
                )
        return self._sites

    def _call(self, method: Callable[..., Any], inputs: Inputs, state: State) -> Any:
        if method in self._taking_previous:
            return method(inputs.observations, self._as_nested(state), previous=inputs.previous)
        return method(inputs.observations, self._as_nested(state))

    def _as_nested(self, state: State) -> Any:
        """Return the state in the form that the policy gave it."""
        return self._layout.to_nest(state) if self._layout else state

    def _check_state(self, state: Any, episodes: int, method: str) -> State:
        groups = self._layout.to_groups(state, episodes) if self._layout else state
        return checks.checked_state(groups, self.units, episodes, method)


def impose(state: State, values: np.ndarray | None, units: Sequence[UnitGroup]) -> State:
    """Return the state with `values` [episode or 1, neuron] put in, where they are not NaN."""
    if values is None:
        return state
    changed, first, is_free = dict(state), 0, np.isnan(values)
    for group in units:
        columns = np.s_[:, first : first + group.size]
        changed[group.name] = np.where(is_free[columns], state[group.name], values[columns])
        first += group.size
    return changed
