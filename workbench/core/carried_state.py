"""Other states for a policy to carry into a step, in place of the one that it computed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from workbench.core.actor import Actor, Inputs, impose
from workbench.core.edits import Edits, StateFunction, StateMap
from workbench.core.errors import WorkbenchError
from workbench.core.followers import Witnessed
from workbench.core.nests import as_array
from workbench.core.policy import State
from workbench.core.user_errors import user_code

Carry = Callable[[int, Inputs, State], State]  # from the step, its inputs and the policy's own
StatesAlong = Sequence[tuple[State, np.ndarray]]  # each step's state, and who plays [episode]

REPEATS = 6  # earlier updates that are given the present inputs


def edited_state(actor: Actor, edits: Edits, step: int, state: State, episodes: int) -> State:
    """Return the state to carry into a step, once the maps and the functions have acted on it."""
    for edit in edits.maps:
        if edit.acts_at(step) and (step > 0 or edit.is_reset):
            state = _apply_map(actor, edit, step, state, episodes)
    for function in edits.functions if step > 0 else ():
        state = _apply_function(function, step, state)
    return state


def followed_state(actor: Actor, edits: Edits, witnessed: Witnessed, state: State) -> State:
    """Show a step to each follower, and return the state to hand on to the next step."""
    for follower in edits.followers:
        if (supplied := follower(witnessed)) is not None:
            precision = np.result_type(witnessed.carried, np.float32)
            state = impose(state, supplied.astype(precision), actor.carried_units)
            witnessed = witnessed._replace(carried=actor.carried(state))
    return state


def _apply_map(actor: Actor, edit: StateMap, step: int, state: State, episodes: int) -> State:
    if edit.is_reset:
        changed = actor.forget(state, episodes)
        if edit.only_at is None:
            return changed
    else:
        variables = actor.carried(state)
        mapped = np.zeros(variables.shape) + edit.offsets_at(np.array([step]))[:, 0]
        if edit.matrix is not None:
            mapped += variables @ edit.matrix.T
        precision = np.result_type(variables, np.float32)
        changed = impose(state, mapped.astype(precision), actor.carried_units)
    acts = edit.covers(np.array([step]))[:, 0]
    return {
        name: before if changed[name] is before else _where(acts, changed[name], before)
        for name, before in state.items()
    }


def _apply_function(function: StateFunction, step: int, state: State) -> State:
    """Apply a user's function to a copy of the state. It may return only the changed groups."""
    with user_code("The function of the state"):
        changed: object = function(step, {name: part.copy() for name, part in state.items()})
    if not isinstance(changed, Mapping) or not changed.keys() <= state.keys():
        raise WorkbenchError(
            f"A function of the state must return a dict of its groups, which are {list(state)}"
        )
    groups = {name: as_array(part).astype(state[name].dtype) for name, part in changed.items()}
    for name, part in groups.items():
        if part.shape != state[name].shape:
            raise WorkbenchError(
                f"The function of the state gave {name!r} the shape {part.shape}, "
                f"and not {state[name].shape}"
            )
    return {**state, **groups}


def _where(chosen: np.ndarray, new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Return `new` [episode, ...] for the `chosen` [episode or 1], and `old` for the others."""
    return np.where(chosen.reshape(-1, *[1] * (old.ndim - 1)), new, old)


def from_donors(actor: Actor, donated: StatesAlong) -> Carry:
    """Carry each donor's state, or one donor's for all. Any inputs in the state are kept."""

    def carry(step: int, _: Inputs, carried: State) -> State:
        if not 0 < step <= len(donated):
            return carried
        state, is_playing = donated[step - 1]
        inputs = actor.inputs_in(carried)
        return dict(carried) | {
            name: _where(is_playing, state[name], part)
            for name, part in carried.items()
            if name in state and name not in inputs and state[name].shape[1:] == part.shape[1:]
        }

    return carry


def mean_donor(batches: Iterable[StatesAlong]) -> StatesAlong:
    """Return one donor, whose floats at each step are the mean over all who play that step."""
    sums: defaultdict[int, dict[str, np.ndarray]] = defaultdict(dict)
    counts: Counter[int] = Counter()
    for batch in batches:
        for step, (state, is_playing) in enumerate(batch):
            counts[step] += int(is_playing.sum())
            for name, part in state.items():
                if part.dtype.kind == "f":
                    total_now = part[is_playing].sum(axis=0, keepdims=True)
                    sums[step][name] = sums[step].get(name, 0) + total_now
    return [
        ({name: total / count for name, total in sums[step].items()}, np.ones(1, bool))
        for step, count in counts.items()
    ]


def without_memory(actor: Actor, means: np.ndarray) -> Carry:
    """Carry a state that depends on nothing but the step and the present inputs.

    It starts from the mean activity of a few steps ago, among `means` [step, neuron], and has seen
    the present inputs ever since. So it keeps a clock, and any computation that takes some steps.
    Groups with no neurons are reset, unless all episodes agree on them, as on a counter.
    """

    def carry(step: int, inputs: Inputs, carried: State) -> State:
        count = inputs.episodes
        others = carried.keys() - {group.name for group in actor.units}
        shared = {
            n: carried[n] for n in others if count > 1 and (carried[n] == carried[n][0]).all()
        }
        state = actor.forget(carried, count)
        if (first := max(step - REPEATS, 0)) > 0:
            state = impose(state, means[[min(first, len(means)) - 1]], actor.units)
        for _ in range(first, step):
            state = actor.update(inputs, state)
        return {**state, **shared} if step else carried

    return carry
