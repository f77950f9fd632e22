"""Other states for a policy to carry into a step, in place of the one that it computed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from workbench.core.actor import Actor, Inputs, impose
from workbench.core.policy import State

Carry = Callable[[int, Inputs, State], State]  # from the step, its inputs and the policy's own
StatesAlong = Sequence[tuple[State, np.ndarray]]  # each step's state, and who plays [episode]

_REPEATS = 6  # earlier updates that are given the present inputs


def from_donors(actor: Actor, donated: StatesAlong) -> Carry:
    """Carry each donor's state, or one donor's for all. Any inputs in the state are kept."""

    def carry(step: int, _: Inputs, own: State) -> State:
        if not 0 < step <= len(donated):
            return own
        state, is_playing = donated[step - 1]
        inputs = actor.inputs_in(own)
        return dict(own) | {
            name: np.where(is_playing.reshape(-1, *[1] * (part.ndim - 1)), state[name], part)
            for name, part in own.items()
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
                    own = part[is_playing].sum(axis=0, keepdims=True)
                    sums[step][name] = sums[step].get(name, 0) + own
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

    def carry(step: int, inputs: Inputs, own: State) -> State:
        count = inputs.episodes
        others = own.keys() - {group.name for group in actor.units}
        shared = {n: own[n] for n in others if count > 1 and (own[n] == own[n][0]).all()}
        state = actor.forgotten(own, count)
        if (first := max(step - _REPEATS, 0)) > 0:
            state = impose(state, means[[min(first, len(means)) - 1]], actor.units)
        for _ in range(first, step):
            state = actor.update(inputs, state)
        return {**state, **shared} if step else own

    return carry
