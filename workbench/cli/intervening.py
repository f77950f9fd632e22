"""The options that describe an intervention."""

import re
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from workbench.core.errors import WorkbenchError
from workbench.core.interventions import (
    Clamp,
    Cut,
    Force,
    Forget,
    Intervention,
    Patch,
    Steer,
    numbers_in,
)

_MOST_NEURONS = 100_000


@dataclass(frozen=True)
class _Options:
    """
    Parameters
    ----------
    clamp
        Neurons to hold, such as 13 or 3,13 or 0-39.
    at
        The value to hold them at; each one's mean unless given.
    patch
        Neurons that take their activity from another episode.
    donor
        The episode that a patch copies from. For capture it is a speed, and the slowest unless
        given. Otherwise it is the seed of a track or an episode, and the next one unless given.
    forget
        Reset the whole state before each step, so that the agent has only what it sees now.
    force
        An action to take in place of the agent's, such as 2, or 0,1,0 if it has three numbers.
    steps
        FIRST-LAST, for a clamp, a patch, --forget or --force; all steps unless given.
    cut
        SENDERS:RECEIVER, such as 30:13 or 38:catch for capture, and 5:steer for racing. What each
        connection carries is replaced by its mean.
    zero
        Set the cut connections' weights to 0 instead, which removes their steady drive too.
    steer
        A quantity along whose direction to push the state, such as arrival_step.
    by
        How far to push, in the quantity's units.
    moment
        When to push: a step, or an event such as vanishing or vanishing+2. Unless given, it is
        the vanishing for capture, and otherwise the middle of a usual episode.
    """

    clamp: str | None = None
    at: float | None = None
    patch: str | None = None
    donor: Annotated[float | None, Parameter(alias="--donor-speed")] = None
    forget: Annotated[bool, Parameter(negative="")] = False
    force: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    steps: str | None = None
    cut: str | None = None
    zero: Annotated[bool, Parameter(negative="")] = False
    steer: str | None = None
    by: float | None = None
    moment: str | None = None


Options = Annotated[_Options | None, Parameter(name="*", group="Intervention")]


def intervention_from(options: _Options | None) -> Intervention | None:
    """The intervention that the options describe, or None if there is none."""
    given = options or _Options()
    kinds = (given.clamp, given.patch, given.cut, given.steer, given.force, given.forget or None)
    if sum(kind is not None for kind in kinds) > 1:
        raise WorkbenchError(
            "Give only one of --clamp, --patch, --cut, --forget, --force and --steer"
        )
    for option, value, needs, partner in (
        ("--at", given.at, "--clamp", given.clamp),
        ("--donor", given.donor, "--patch", given.patch),
        (
            "--steps",
            given.steps,
            "--clamp, --patch, --forget or --force",
            given.clamp or given.patch or given.forget or given.force,
        ),
        ("--zero", given.zero or None, "--cut", given.cut),
        ("--by", given.by, "--steer", given.steer),
        ("--moment", given.moment, "--steer", given.steer),
        ("--steer", given.steer, "--by", given.by is not None),
    ):
        if value is not None and not partner:
            raise WorkbenchError(f"{option} goes with {needs}")
    if given.steer is not None and given.by is not None:
        return Steer(given.steer.strip(), given.by, *_moment(given.moment))
    if given.cut is not None:
        senders, colon, receiver = given.cut.strip().lower().partition(":")
        if not colon:
            raise WorkbenchError(f"--cut takes SENDERS:RECEIVER, not {given.cut!r}")
        return Cut(
            _neurons(senders), int(receiver) if receiver.isdecimal() else receiver, given.zero
        )
    first, last = (0, None) if given.steps is None else span_in(given.steps)
    if given.forget:
        return Forget(first, last)
    if given.force is not None:
        return Force(numbers_in(given.force), first, last)
    if given.patch is not None:
        return Patch(_neurons(given.patch), first, last, given.donor)
    return None if given.clamp is None else Clamp(_neurons(given.clamp), first, last, given.at)


def _moment(text: str | None) -> tuple[int | None, str | None]:
    """Parse a moment into its step, and the event from which that step counts."""
    if text is None:
        return None, None
    if step := re.fullmatch(r"\s*([0-9]{1,9})\s*", text):
        return int(step[1]), "start"
    found = re.fullmatch(
        r"\s*([^\d+-](?:[^+-]|-(?=[^\W\d]))*?)\s*(?:([+-])\s*([0-9]{1,9})\s*)?", text
    )
    if not found:
        raise WorkbenchError(f"{text!r} is neither a step nor an event such as vanishing+2")
    return int(found[2] + found[3]) if found[2] else 0, found[1].lower()


def _neurons(text: str) -> tuple[int, ...]:
    spans = [span_in(part) for part in text.split(",")]
    if (highest := max(last for _, last in spans)) >= _MOST_NEURONS:
        raise WorkbenchError(f"There is no neuron {highest}")
    return tuple(sorted({neuron for first, last in spans for neuron in range(first, last + 1)}))


def span_in(text: str) -> tuple[int, int]:
    """Parse a range such as 5-10 into its first and last step."""
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", text)
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise WorkbenchError(f"{text!r} is neither a number nor a range such as 5-10")
    return int(found[1]), int(found[2] or found[1])
