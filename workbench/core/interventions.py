"""Changes to a network while it plays, each as a value. Saved runs are never touched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from workbench.core.arguments import as_items, as_number, as_whole_number
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, translatable

_LARGEST_VALUE = 1000
_MOST_NAMED = 6


def _as_neurons(given: Any, _: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(as_whole_number(item, "A neuron") for item in as_items(given)))


def _as_numbers(given: Any, name: str) -> tuple[float, ...]:
    return tuple(as_number(item, f"Each item of {name}") for item in as_items(given))


def _as_direction(given: Any, name: str) -> str | tuple[float, ...]:
    return given if isinstance(given, str) else _as_numbers(given, name)


def _as_receiver(given: Any, name: str) -> int | str:
    return given if isinstance(given, str) else as_whole_number(given, name)


def _store(intervention: object, **readers: Any) -> None:
    """Replace each named field of a frozen value by what its reader makes of it."""
    for name, read in readers.items():
        given = getattr(intervention, name)
        if given is not None or getattr(type(intervention), name, ...) is not None:
            object.__setattr__(intervention, name, read(given, name))


@dataclass(frozen=True)
class Clamp:
    """Holds neurons at one value.

    Attributes:
        neurons: Columns of the hidden state.
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.
        value: None holds each neuron at its own mean.
    """

    neurons: tuple[int, ...]
    first_step: int = 0
    last_step: int | None = None
    value: float | None = None
    kind: Literal["clamp"] = field(default="clamp", repr=False)

    def __post_init__(self) -> None:
        _store(
            self,
            neurons=_as_neurons,
            first_step=as_whole_number,
            last_step=as_whole_number,
            value=as_number,
        )


@dataclass(frozen=True)
class Patch:
    """Gives neurons the activity that they have at the same step of another episode.

    Attributes:
        neurons: Columns of the hidden state.
        first_step: Where it begins.
        last_step: Where it ends; None is the end of either episode.
        donor: Which other episode. It is a seed unless the runner says otherwise, and None leaves
            the choice to the runner.
    """

    neurons: tuple[int, ...]
    first_step: int = 0
    last_step: int | None = None
    donor: float | None = None
    kind: Literal["patch"] = field(default="patch", repr=False)

    def __post_init__(self) -> None:
        _store(
            self,
            neurons=_as_neurons,
            first_step=as_whole_number,
            last_step=as_whole_number,
            donor=as_number,
        )


@dataclass(frozen=True)
class Cut:
    """Replaces what some connections carry by its mean, which removes their signal.

    Attributes:
        neurons: The senders.
        receiver: A neuron's number, or an output's name.
        zero: Set the weights to 0 instead, which removes their steady drive too.
    """

    neurons: tuple[int, ...]
    receiver: int | str
    zero: bool = False
    kind: Literal["cut"] = field(default="cut", repr=False)

    def __post_init__(self) -> None:
        _store(self, neurons=_as_neurons, receiver=_as_receiver)


@dataclass(frozen=True)
class Forget:
    """Resets the whole state before the update, so that the policy has only what it sees now.

    Attributes:
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.
    """

    first_step: int = 0
    last_step: int | None = None
    kind: Literal["forget"] = field(default="forget", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def __post_init__(self) -> None:
        _store(self, first_step=as_whole_number, last_step=as_whole_number)


@dataclass(frozen=True)
class Steer:
    """Pushes the whole hidden state in one direction, at one step.

    A push along a signal is shortened where the state would stand for a value outside the
    signal's range. A direction of your own is added as it is.

    Attributes:
        along: A signal's name, whose direction the runner fits for that moment. Or the direction
            itself, as one number for each neuron.
        amount: How many times the direction is added. For a signal, it is in the signal's units.
        step: When, counted from `event`. None is the event's own step, or for "start" the middle
            of a usual episode.
        event: "start", or one of the study's own. None is the study's first, if it has any.
    """

    along: str | tuple[float, ...]
    amount: float
    step: int | None = None
    event: str | None = None
    kind: Literal["steer"] = field(default="steer", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def __post_init__(self) -> None:
        _store(self, along=_as_direction, amount=as_number, step=as_whole_number)


@dataclass(frozen=True)
class Force:
    """Takes a given action in place of the policy's, whose state goes on as usual.

    Attributes:
        action: Its numbers. A discrete action has one.
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.
    """

    action: tuple[float, ...]
    first_step: int = 0
    last_step: int | None = None
    kind: Literal["force"] = field(default="force", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()

    def __post_init__(self) -> None:
        _store(self, action=_as_numbers, first_step=as_whole_number, last_step=as_whole_number)


# Where there is no change, there is None.
Intervention = Clamp | Patch | Cut | Forget | Steer | Force


def require_neuron(neuron: int, count: int) -> int:
    if not 0 <= neuron < count:
        raise WorkbenchError(f"There is no neuron {neuron}; this network has 0 to {count - 1}")
    return neuron


def require_valid(intervention: Intervention, count: int) -> None:
    """Check it for a network of `count` neurons."""
    for neuron in intervention.neurons:
        require_neuron(neuron, count)
    match intervention:
        case Cut(receiver=int(receiver)):
            require_neuron(receiver, count)
        case Clamp(value=float() | int() as value) if not abs(value) <= _LARGEST_VALUE:
            limits = f"from -{_LARGEST_VALUE} to {_LARGEST_VALUE}"
            raise WorkbenchError(f"A clamp's value must be {limits}, not {value}")
        case Steer(along, amount):
            if not isinstance(along, str) and len(along) != count:
                raise WorkbenchError(f"A direction needs {count} numbers, not {len(along)}")
            if not all(
                map(math.isfinite, [amount] if isinstance(along, str) else [amount, *along])
            ):
                raise WorkbenchError("The amount and the direction to steer by must be finite")
        case Force(action) if not all(map(math.isfinite, action)):
            raise WorkbenchError("The action to force must be finite")
        case (
            Clamp(_, first, last)
            | Patch(_, first, last)
            | Force(_, first, last)
            | Forget(first, last)
        ):
            if first < 0 or (last is not None and last < first):
                raise WorkbenchError(f"Steps {first} to {last} are not a range")


def describe_intervention(
    intervention: Intervention, names: Sequence[str], donor: str, actions: Sequence[str] = ()
) -> str:
    """In words, such as "z3 clamped at the mean, from step 20".

    Args:
        intervention: One that suits the network.
        names: Of all its neurons.
        donor: Words for a patch's other episode.
        actions: The names of the discrete actions, if they are known.
    """
    require_valid(intervention, len(names))
    who: str = ", ".join(names[neuron] for neuron in intervention.neurons)
    if len(intervention.neurons) > _MOST_NAMED:
        who = Message("{count} neurons", count=len(intervention.neurons))
    match intervention:
        case Cut(receiver=receiver, zero=zero):
            template = "{who} → {receiver} zeroed" if zero else "{who} → {receiver} cut to its mean"
            name = translatable(receiver) if isinstance(receiver, str) else receiver
            return Message(template, who=who, receiver=name)
        case Steer(along, amount, step, event):
            what = translatable(along if isinstance(along, str) else "a given direction")
            pushed = Message("{what} steered by {amount:+g}", what=what, amount=amount)
            return joined(", ", pushed, _when(event, step))
        case Forget():
            change = Message("the state reset")
        case Force((number,)) if number in range(len(actions)):
            change = Message("action {action} forced", action=translatable(actions[int(number)]))
        case Force(action):
            numbers = ", ".join(f"{number:g}" for number in action)
            change = Message("action {action} forced", action=numbers)
        case Patch():
            change = Message("{who} patched from {donor}", who=who, donor=donor)
        case Clamp(value=None):
            change = Message("{who} clamped at the mean", who=who)
        case Clamp(value=value):
            change = Message("{who} clamped at {value:g}", who=who, value=value)
    first, last = intervention.first_step, intervention.last_step
    if last == first:
        return joined(", ", change, Message("step {step}", step=first))
    if last is not None:
        return joined(", ", change, Message("steps {first}–{last}", first=first, last=last))
    return joined(", ", change, Message("from step {first}", first=first) if first else "")


def _when(event: str | None, step: int | None) -> str:
    """What is left to the runner goes unsaid."""
    if event is None:
        return "" if step is None else Message("step {step}", step=step)
    return "" if (event, step) == ("start", None) else moment_name(event, step or 0)


def moment_name(event: str, step: int) -> str:
    """Such as "at step 20", "at vanishing" or "at vanishing +2"."""
    if event == "start":
        return Message("at step {step}", step=step)
    template = "at {event} {step:+d}" if step else "at {event}"
    return Message(template, event=translatable(event), step=step)


def numbers_in(action: str) -> tuple[float, ...]:
    """An action as it is typed, such as "2" or "0, 1, 0"."""
    try:
        return tuple(float(part.replace("−", "-")) for part in action.split(","))
    except ValueError:
        raise WorkbenchError(f"{action!r} is not an action such as 2 or 0,1,0") from None
