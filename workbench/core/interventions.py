"""Changes to a network while it plays, each as a value. Saved runs are never touched.

A kind of intervention is one class, which checks itself, gives its `Edits` and has its own words.
To add one, write the class and name it in `Intervention`. No runner needs to know of it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from workbench.core.arguments import as_items, as_number, as_whole_number
from workbench.core.edits import Edits, ForcedAction, NeuronValues, StateMap, require_range
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, translatable
from workbench.core.moments import START, Moments, moment_name
from workbench.core.rebuilt_state import Rebuild
from workbench.core.runner import BaseIntervention, Runner, Starts
from workbench.core.state_components import KeepComponents
from workbench.core.swap import Swap
from workbench.core.transplanting import Transplant

_LARGEST_VALUE = 1000  # in magnitude, at which a neuron may be clamped
_MOST_NAMED = 6


class Names(NamedTuple):
    """A run's words for what an intervention refers to.

    Attributes:
        neurons: The names of all its neurons.
        donor: Words for a patch's other episode.
        actions: The names of the discrete actions, if they are known.
    """

    neurons: Sequence[str]
    donor: str
    actions: Sequence[str]

    def of_neurons(self, neurons: Sequence[int]) -> str:
        """Name these neurons, or count them if they are many."""
        if len(neurons) > _MOST_NAMED:
            return Message("{count} neurons", count=len(neurons))
        return ", ".join(self.neurons[neuron] for neuron in neurons)


class OverSteps(BaseIntervention):
    """An intervention that acts from its `first_step` to its `last_step`."""

    first_step: int
    last_step: int | None

    def require_valid(self, count: int) -> None:
        require_range(self.first_step, self.last_step)

    @property
    def _steps(self) -> dict[str, Any]:
        return {"first_step": self.first_step, "last_step": self.last_step}

    def _with_steps(self, change: str) -> str:
        """Return the words for the change, followed by its steps."""
        first, last = self.first_step, self.last_step
        if last == first:
            return joined(", ", change, Message("step {step}", step=first))
        if last is not None:
            return joined(", ", change, Message("steps {first}–{last}", first=first, last=last))
        return joined(", ", change, Message("from step {first}", first=first) if first else "")


@dataclass(frozen=True)
class Clamp(OverSteps):
    """Holds neurons at one value.

    Attributes:
        neurons: Columns of the hidden state: one number, or a list, a range or an array of them.
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.
        value: None holds each neuron at its own mean in unaltered episodes.

    Example:
        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> episodes = runner.rollout(runner.lab_starts[:5], Clamp(3, value=0.25), record=True)
        >>> set(episodes.steps["hidden"][:, 3].tolist())
        {0.25}
    """

    neurons: tuple[int, ...]
    first_step: int = 0
    last_step: int | None = None
    value: float | None = None
    kind: Literal["clamp"] = field(default="clamp", repr=False)
    sets_neurons: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _convert(self, neurons=_as_neurons, value=as_number, **_STEPS)

    def require_valid(self, count: int) -> None:
        _require_neurons(self.neurons, count)
        if self.value is not None and not abs(self.value) <= _LARGEST_VALUE:
            limits = f"from -{_LARGEST_VALUE} to {_LARGEST_VALUE}"
            raise WorkbenchError(f"A clamp's value must be {limits}, not {self.value}")
        super().require_valid(count)

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        if self.value is None:
            values = runner.neuron_means[list(self.neurons)]
        else:
            values = np.full(len(self.neurons), self.value)
        return Edits(values=(NeuronValues(self.neurons, values[None, None], **self._steps),))

    def words(self, names: Names) -> str:
        """Describe the clamp in words."""
        who = names.of_neurons(self.neurons)
        if self.value is None:
            return self._with_steps(Message("{who} clamped at the mean", who=who))
        return self._with_steps(Message("{who} clamped at {value:g}", who=who, value=self.value))


@dataclass(frozen=True)
class Patch(OverSteps):
    """Gives neurons the activity that they have at the same step of another, unaltered episode.

    Attributes:
        neurons: Columns of the hidden state.
        first_step: Where it begins.
        last_step: Where it ends; None is the end of either episode.
        donor: Which other episode. It is a seed unless the runner says otherwise, and None leaves
            the choice to the runner.

    Example:
        In capture a donor is a speed. With a slower object's activity, the agent waits longer.

        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> starts, patch = runner.lab_starts[:20], Patch(range(40), donor=0.4)
        >>> bool(runner.rollout(starts, patch).total_steps > runner.rollout(starts).total_steps)
        True
    """

    neurons: tuple[int, ...]
    first_step: int = 0
    last_step: int | None = None
    donor: float | None = None
    kind: Literal["patch"] = field(default="patch", repr=False)
    sets_neurons: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _convert(self, neurons=_as_neurons, donor=as_number, **_STEPS)

    def require_valid(self, count: int) -> None:
        _require_neurons(self.neurons, count)
        super().require_valid(count)

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        donors = runner.cached_replay(runner.donor_starts(starts, self.donor))
        activity = donors.by_episode(donors.steps["hidden"][:, list(self.neurons)])
        # The last step of values is repeated, so this NaN ends the patch with its donor.
        values = np.pad(activity, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        return Edits(values=(NeuronValues(self.neurons, values, **self._steps),))

    def words(self, names: Names) -> str:
        """Describe the patch in words."""
        who = names.of_neurons(self.neurons)
        return self._with_steps(Message("{who} patched from {donor}", who=who, donor=names.donor))


@dataclass(frozen=True)
class Cut(BaseIntervention):
    """Replaces what some connections carry by its mean, which removes their signal.

    Attributes:
        neurons: The senders.
        receiver: A neuron's number, or an output's name.
        zero: Set the weights to 0 instead, which removes their steady drive too.

    Example:
        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> episodes = runner.rollout(runner.lab_starts[:5], Cut(range(40), "catch"), record=True)
        >>> len(set(episodes.steps["q"][:, runner.action_names.index("catch")]))
        1
    """

    neurons: tuple[int, ...]
    receiver: int | str
    zero: bool = False
    kind: Literal["cut"] = field(default="cut", repr=False)

    def __post_init__(self) -> None:
        _convert(self, neurons=_as_neurons, receiver=_as_receiver)

    def require_valid(self, count: int) -> None:
        _require_neurons(self.neurons, count)
        if isinstance(self.receiver, int):
            require_neuron(self.receiver, count)

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        for connection in runner.connections:
            if self.receiver in connection.receivers:
                break
        else:
            receivers = [name for known in runner.connections for name in known.receivers]
            outputs = ", ".join(name for name in receivers if isinstance(name, str)) or "none"
            raise WorkbenchError(f"There is no output {self.receiver!r} to cut; they are {outputs}")
        weights = {name: array.copy() for name, array in (others.weights or runner.weights).items()}
        row, senders = list(connection.receivers).index(self.receiver), list(self.neurons)
        if not self.zero:
            mean_drive = weights[connection.weight][row, senders] @ runner.neuron_means[senders]
            weights[connection.bias][row] += mean_drive
        weights[connection.weight][row, senders] = 0
        return Edits(weights=weights)

    def words(self, names: Names) -> str:
        """Describe the cut in words."""
        template = (
            "{who} → {receiver} zeroed" if self.zero else "{who} → {receiver} cut to its mean"
        )
        receiver = translatable(self.receiver) if isinstance(self.receiver, str) else self.receiver
        return Message(template, who=names.of_neurons(self.neurons), receiver=receiver)


@dataclass(frozen=True)
class Forget(OverSteps):
    """Resets the whole state before the update, so that the policy has only what it sees now.

    Attributes:
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.

    Example:
        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> played = runner.rollouts(runner.lab_starts[:50], [None, Forget()])
        >>> usual, forgetful = (episodes.episodes["reward"].mean() for episodes in played)
        >>> bool(forgetful < usual)
        True
    """

    first_step: int = 0
    last_step: int | None = None
    kind: Literal["forget"] = field(default="forget", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def __post_init__(self) -> None:
        _convert(self, **_STEPS)

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        return Edits(maps=(StateMap(**self._steps),))

    def words(self, names: Names) -> str:
        """Describe the reset in words."""
        return self._with_steps(Message("the state reset"))


@dataclass(frozen=True)
class Steer(BaseIntervention):
    """Pushes the whole hidden state in one direction, at one step.

    A push along a signal is shortened where the state would stand for a value outside the
    signal's range. A direction of your own is added as it is.

    Attributes:
        along: A signal's name, whose direction the runner fits for that moment. Or the direction
            itself, as one number for each neuron.
        amount: How many times the direction is added. For a signal, it is in the signal's units.
        step: When, counted from `event`. None is the event's own step, or for "start" the middle
            of a usual episode.
        event: "start", or another event of the task. None is the vanishing for capture, and the
            start for a Gymnasium task.

    Example:
        An agent that expects the object two steps later tries to catch it later.

        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> starts, later = runner.lab_starts[:50], Steer("arrival step", 2)
        >>> bool(runner.rollout(starts, later).total_steps > runner.rollout(starts).total_steps)
        True
    """

    along: str | tuple[float, ...]
    amount: float
    step: int | None = None
    event: str | None = None
    kind: Literal["steer"] = field(default="steer", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out
    sets_neurons: ClassVar[bool] = True
    is_added_last: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _convert(self, along=_as_direction, amount=as_number, step=as_whole_number)

    def require_valid(self, count: int) -> None:
        vector = () if isinstance(self.along, str) else self.along
        if not isinstance(self.along, str) and len(vector) != count:
            raise WorkbenchError(f"A direction needs {count} numbers, not {len(vector)}")
        if not all(map(math.isfinite, (self.amount, *vector))):
            raise WorkbenchError("The amount and the direction to steer by must be finite")

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        """Return the edit that adds the steering vector at each episode's chosen step.

        The episodes are first played with the `others` alone, to find the state to push.
        """
        event, step = runner.moment_of(self.event, self.step)
        return self.edits_at(runner, runner.moments(starts, event, step, others))

    def edits_at(self, runner: Runner, moments: Moments) -> Edits:
        """Return the edits for episodes that are already paused at this intervention's moment."""
        if isinstance(self.along, str):
            direction = runner.direction(self.along, *runner.moment_of(self.event, self.step))
            amounts, vector = (
                direction.within_range(moments.activity, self.amount),
                direction.vector,
            )
        else:
            amounts, vector = np.array([self.amount]), np.array(self.along)
        return moments.edits_setting(runner.pushed_activity(moments, amounts, vector))

    def words(self, names: Names) -> str:
        """Describe the push in words, without the defaults that are left to the runner."""
        what = translatable(self.along if isinstance(self.along, str) else "a given direction")
        pushed = Message("{what} steered by {amount:+g}", what=what, amount=self.amount)
        if self.step is None and self.event in (None, START):
            return joined(", ", pushed)
        if self.event is None:
            return joined(", ", pushed, Message("step {step}", step=self.step))
        return joined(", ", pushed, moment_name(self.event, self.step or 0))


@dataclass(frozen=True)
class Force(OverSteps):
    """Takes a given action in place of the policy's, whose state goes on as usual.

    Attributes:
        action: A discrete action's number, or the numbers of a continuous one.
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.

    Example:
        >>> from workbench import open_run
        >>> runner = open_run("capture").runner()
        >>> catch = runner.action_names.index("catch")
        >>> runner.rollout(runner.lab_starts[:3], Force(catch, first_step=2)).lengths.tolist()
        [3, 3, 3]
    """

    action: tuple[float, ...]
    first_step: int = 0
    last_step: int | None = None
    kind: Literal["force"] = field(default="force", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def __post_init__(self) -> None:
        _convert(self, action=_as_numbers, **_STEPS)

    def require_valid(self, count: int) -> None:
        if not all(map(math.isfinite, self.action)):
            raise WorkbenchError("The action to force must be finite")
        super().require_valid(count)

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        return Edits(forced=(ForcedAction(np.array(self.action), **self._steps),))

    def words(self, names: Names) -> str:
        """Describe the forced action in words."""
        action = ", ".join(f"{number:g}" for number in self.action)
        if len(self.action) == 1 and self.action[0] in range(len(names.actions)):
            action = translatable(names.actions[int(self.action[0])])
        return self._with_steps(Message("action {action} forced", action=action))


# The kinds that sessions and recipes can hold. Where there is no change, there is None.
Intervention = (
    Clamp | Patch | Cut | Forget | Steer | Force | KeepComponents | Rebuild | Swap | Transplant
)


def describe_intervention(
    intervention: Intervention, names: Sequence[str], donor: str, actions: Sequence[str] = ()
) -> str:
    """Return an intervention in words, such as "z3 clamped at the mean, from step 20".

    The other arguments are the fields of `Names`.
    """
    intervention.require_valid(len(names))
    return intervention.words(Names(names, donor, actions))


def require_neuron(neuron: int, count: int) -> int:
    """Return `neuron`, or raise `WorkbenchError` if it is not among `count` neurons."""
    if not 0 <= neuron < count:
        raise WorkbenchError(f"There is no neuron {neuron}; this network has 0 to {count - 1}")
    return neuron


def numbers_in(action: str) -> tuple[float, ...]:
    """Return the numbers of an action as it is typed, such as "2" or "0, 1, 0"."""
    try:
        return tuple(float(part.replace("−", "-")) for part in action.split(","))
    except ValueError:
        raise WorkbenchError(f"{action!r} is not an action such as 2 or 0,1,0") from None


def _require_neurons(neurons: Sequence[int], count: int) -> None:
    for neuron in neurons:
        require_neuron(neuron, count)


def _as_neurons(given: Any, _: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(as_whole_number(item, "A neuron") for item in as_items(given)))


def _as_numbers(given: Any, name: str) -> tuple[float, ...]:
    return tuple(as_number(item, f"Each item of {name}") for item in as_items(given))


def _as_direction(given: Any, name: str) -> str | tuple[float, ...]:
    return given if isinstance(given, str) else _as_numbers(given, name)


def _as_receiver(given: Any, name: str) -> int | str:
    return given if isinstance(given, str) else as_whole_number(given, name)


_STEPS = {"first_step": as_whole_number, "last_step": as_whole_number}


def _convert(intervention: object, **readers: Callable[[Any, str], object]) -> None:
    """Replace each named field of a frozen value by what its reader makes of it.

    None is kept where it is the field's default.
    """
    for name, read in readers.items():
        given = getattr(intervention, name)
        if given is not None or getattr(type(intervention), name, ...) is not None:
            object.__setattr__(intervention, name, read(given, name))
