"""Trying a policy on a few steps, to find the ways in which it would mislead the lab.

`require_sound` refuses a policy whose recording would not be the user's own agent. `reach_of`
finds out what a change to the neurons can affect.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from workbench.core.actor import Actor, Inputs, Step, impose
from workbench.core.errors import WorkbenchError
from workbench.core.global_generators import generator_states
from workbench.core.messages import Message, Verbatim, sentences
from workbench.core.nests import as_array, leaves, map_arrays
from workbench.core.policy import State
from workbench.core.reach import FULL_REACH, Reach

_STEPS = 12  # in a trial batch
_EPISODES = 8  # in a trial batch
_STEPS_ALONE = 3  # for which each episode is also played outside its batch
_REPEATS_IF_RANDOM = 40  # a policy that is nearly sure of its action seldom samples another
_PUSHES = (1, 10, 100)  # as multiples of the largest activity

OTHER_MEMORY = Message("Part of what the policy carries between steps is not among its neurons.")

_FROM_FORWARD = (
    "Give the function that returns both the action and the new state as it is: "
    "workbench.TorchPolicy.from_forward(act, first_state, model=model)"
)


def trial_inputs(met: Sequence[Inputs]) -> list[Inputs]:
    """Make a few steps of a batch from one episode's inputs. Each row sees other observations."""
    chosen = [met[step] for step in np.linspace(0, len(met) - 1, _STEPS).round().astype(int)]
    trials = []
    for step, inputs in enumerate(chosen):
        rows = [chosen[(step + row) % _STEPS].observations for row in range(_EPISODES)]
        observations = map_arrays(lambda *arrays: np.concatenate(arrays), *rows)
        trials.append(inputs.rows([0] * _EPISODES)._replace(observations=observations))
    return trials


def require_sound(actor: Actor, trials: Sequence[Inputs]) -> None:
    """Raise `WorkbenchError` if the policy is random, mixes episodes, or updates twice a step."""
    _require_repeatable(actor, trials)
    _require_independent_episodes(actor, trials[:_STEPS_ALONE])
    if actor.units and not actor.is_one_pass:
        for inputs, before, made in _play_trials(actor, trials):
            if _updates_again(actor, inputs, made.state, before):
                raise WorkbenchError(
                    "The policy's action or outputs run the recurrent update again, so each step "
                    f"would update the state twice, and record another agent. {_FROM_FORWARD}"
                )


def reach_of(actor: Actor, trials: Sequence[Inputs]) -> Reach:
    """Push the neurons hard, and see whether that step's action and the next state change."""
    if not actor.units:
        return FULL_REACH
    played = list(_play_trials(actor, trials))
    size = max(np.abs(actor.activity(made.state)).max() for _, _, made in played) or 1
    rng = np.random.default_rng(0)
    moves = _Moves()
    for (inputs, before, made), push in product(played, _PUSHES):
        noise = rng.normal(0, push * size, actor.activity(before).shape).astype(np.float32)
        try:
            pushed = actor.step(inputs, _copy_state(before), noise)
            after_push = actor.step(inputs, impose(_copy_state(before), noise, actor.units))
        except WorkbenchError:  # it reads them, and cannot take such activity
            moves = _Moves(action=True, next_action=True, next_state=True)
            break
        moves.action |= not _same(_choice(pushed), _choice(made))
        moves.next_action |= not _same(_choice(after_push), _choice(made))
        moves.next_state |= not _same(actor.activity(after_push.state), actor.activity(made.state))
        if moves.action and moves.next_state:
            break
    note = _reach_note(actor, actor.unhooked_groups(trials[0]), moves)
    has_other_memory = any(_reads_other_memory(actor, *step) for step in played)
    return Reach(
        sentences(note, OTHER_MEMORY if has_other_memory else ""),
        is_carried_only=moves.next_action and not moves.action,
        has_other_memory=has_other_memory,
    )


def _reads_other_memory(actor: Actor, inputs: Inputs, before: State, made: Step) -> bool:
    """Whether a step changes if the groups that are neither neurons nor inputs are reset."""
    spared = {*actor.inputs_in(before), *(group.name for group in actor.units)}
    if not before.keys() - spared:
        return False
    kept = {name: before[name] for name in spared}
    again = actor.step(inputs, _copy_state({**actor.first_state(inputs.episodes), **kept}))
    same_activity = _same(actor.activity(again.state), actor.activity(made.state))
    return not (same_activity and _same(_choice(again), _choice(made)))


@dataclass
class _Moves:
    """What a push of the neurons has been seen to change."""

    action: bool = False
    next_action: bool = False
    next_state: bool = False


def _reach_note(actor: Actor, unhooked: list[str], moves: _Moves) -> str:
    groups = Verbatim(", ".join(unhooked))
    if not (moves.action or moves.next_action or moves.next_state):
        return Message(
            "Neither the action nor the next state depends on the neurons that the policy gives, "
            "so changing them cannot show how the agent works."
        )
    where = ""
    if actor.is_one_pass and unhooked:
        where = Message(
            "Only the state that is carried to the next step is changed in {groups}, which no "
            "recurrent module of PyTorch computes; the action of the same step does not see it.",
            groups=groups,
        )
    elif not moves.action:
        where = Message(
            "The action does not read the neurons of its own step, so only the state that is "
            "carried to the next step is changed."
        )
    elif unhooked and len(actor.units) > 1:
        where = Message(
            "A change to {groups} acts after the whole update, so a group that feeds another "
            "within a step loses only what it carries to the next step.",
            groups=groups,
        )
    lasting = "The next state does not depend on the neurons, so a change lasts for one step only."
    return sentences(where, "" if moves.next_state else lasting)


def _play_trials(actor: Actor, trials: Sequence[Inputs]) -> Iterator[tuple[Inputs, State, Step]]:
    """Yield each step's inputs, the state before it, and what the policy made of them."""
    state = actor.first_state(trials[0].episodes)
    for inputs in trials:
        made = actor.step(inputs, _copy_state(state))
        yield inputs, state, made
        state = _copy_state(made.state)


def _require_repeatable(actor: Actor, trials: Sequence[Inputs]) -> None:
    generators = generator_states()
    played = list(_play_trials(actor, trials))
    repeats = 1 if generator_states() == generators else _REPEATS_IF_RANDOM
    for inputs, before, made in played * repeats:
        again = actor.step(inputs, _copy_state(before))
        if actor.units and not _same(actor.activity(again.state), actor.activity(made.state)):
            raise WorkbenchError(
                "The policy is not repeatable: called twice with the same observations and state, "
                "it gave two different states. Put the model in eval() mode, turn its noise off, "
                "and keep all that it remembers in the state. If it samples its action, return "
                "the distribution instead, and give sample=True or --sample"
            )
        if not _same(_choice(again), _choice(made)):
            raise WorkbenchError(
                "The policy is not repeatable: called twice with the same observations and state, "
                "it chose different actions. If it calls .sample(), return the distribution "
                "instead, and give sample=True or --sample. If it has dropout, put the "
                "model in eval() mode"
            )


def _require_independent_episodes(actor: Actor, trials: Sequence[Inputs]) -> None:
    def results(steps: Sequence[Inputs]) -> list[np.ndarray]:
        """Return the choices and each group of neurons, as [episode, step, ...]."""
        made = [step for _, _, step in _play_trials(actor, steps)]
        groups = [[step.state[group.name] for step in made] for group in actor.units]
        return [np.stack(rows, axis=1) for rows in (list(map(_choice, made)), *groups)]

    alone = [results([inputs.rows([row]) for inputs in trials]) for row in range(_EPISODES)]
    for together, *rows in zip(results(trials), *alone, strict=True):
        # A batch rounds differently, by much in half precision, and that can break a tie.
        gaps = np.abs(together.astype(float) - np.concatenate(rows))
        is_whole = not np.any(together.astype(float) % 1)
        if (gaps > 0.05 * np.abs(together).max() + 1e-5).mean() > (0.2 if is_whole else 0):
            raise WorkbenchError(
                "What the policy computes for one episode depends on the others in its batch. "
                "Check which axis of each tensor holds the episodes, and that no mean or softmax "
                "is taken over that axis"
            )


def _updates_again(actor: Actor, inputs: Inputs, state: State, before: State) -> bool:
    """Whether choosing the action computes the state that a second update would give."""
    rng = np.random.default_rng(0)
    activity = actor.activity(state)
    # With some noise, the next state has values that nothing else would compute by chance.
    noisy = impose(state, activity + rng.random(activity.shape, np.float32) / 10, actor.units)
    computed: list[np.ndarray] = []
    try:
        twice = actor.update(inputs, _copy_state(noisy))
        once = actor.update(inputs, _copy_state(before))
        with _collecting_arrays(computed.append, 16 * activity.size):
            actor.decide(inputs, _copy_state(noisy), with_outputs=True)
    except Exception:  # it cannot take that noise
        return False
    numbers = np.concatenate([np.zeros(0), *computed])
    telling = []
    for group in actor.units:
        values = twice[group.name]
        is_new = (values != once[group.name]) & ~np.isin(values, actor.activity(noisy))
        telling += values[is_new & (values % 1 != 0)].tolist()
    return bool(telling) and bool(np.isin(telling, numbers).all())


@contextmanager
def _collecting_arrays(add: Callable[[np.ndarray], None], most_numbers: int) -> Iterator[None]:
    """Pass on the numbers of each small array that a Python function returns or has named."""

    def watch(frame: object, event: str, returned: object) -> None:
        if event != "return":
            return
        values = [*leaves(returned).values(), *frame.f_locals.values()]  # type: ignore[attr-defined]
        for value in values:
            if hasattr(type(value), "__dlpack__"):
                with suppress(Exception):  # such as a sparse tensor
                    if np.prod(value.shape) <= most_numbers:
                        array = as_array(value).ravel()
                        add(np.concatenate([array.real, array.imag]))

    profiler = sys.getprofile()
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(profiler if callable(profiler) else None)


def _choice(made: Step) -> np.ndarray:
    """Return the probabilities where there are any, since they show a change that no mode does."""
    probabilities = made.distribution.probabilities if made.distribution else None
    return made.actions if probabilities is None else probabilities.reshape(len(made.actions), -1)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.allclose(one, other, rtol=1e-6, atol=1e-9, equal_nan=True))


def _copy_state(state: State) -> State:
    """Protect a state from a policy that updates its arrays in place."""
    return {name: group.copy() for name, group in state.items()}
