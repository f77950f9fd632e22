"""What a swap's map is made of: its episodes, their groups and choices, its rows and its steps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from workbench.analysis.grouping import condition_title
from workbench.analysis.steered_trials import steered_trials_job
from workbench.analysis.trials import condition_names, trials_job
from workbench.core.conditions import CHOICE, LENGTH, RETURN, Groups, condition_of, groups_of
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.episodes import Event, UnitGroup, neuron_names
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.events import END, START, events_of, named_events
from workbench.core.messages import Message, Verbatim, translatable
from workbench.core.moments import moment_name
from workbench.core.names import as_key, match_name
from workbench.core.runner import Runner, Starts
from workbench.runs.lab_types import TrialSource
from workbench.runs.study import AnyRun

WHOLE_STATE = "the whole state"
Neurons = str | tuple[int, ...]  # a group's name, or columns of the carried state; empty for all

_MOST_UNITS, _BLOCKS = 16, 8  # with more units than that, the map has about so many blocks
_MOST_LISTED = 4  # units in a label
_MOST_STEPS = {"units": 10, "groups": 4}  # columns of a map
_MOST_STEPS_IF_ALL = 16  # columns of a map that then leaves out no step
_LONG_EPISODE, _CHOICE_IN_LONG_EPISODE = 100, 50  # steps
_MADE_BY_AGENT = (CHOICE, RETURN, LENGTH, "outcome", "reward", "value", "action")


@dataclass(frozen=True)
class SwapRequest:
    """What to swap. The fields are the arguments of `lab.swap`, and empty ones are defaults.

    Attributes:
        detail: "groups" asks for a quick map, with no single units and fewer steps.
    """

    condition: str = ""
    neurons: Neurons = ""
    step: int | None = None
    event: str = ""
    within: Neurons = ""
    choice_step: int | None = None
    choice_event: str = ""
    bins: int | None = None
    detail: Literal["units", "groups"] = "units"

    @property
    def shared_row(self) -> "SwapRequest":
        """The one row that every network has: the named group, or else the whole state."""
        if not isinstance(self.neurons or self.within, str):
            raise WorkbenchError(
                "A neuron's number means nothing in another network, so name a group of the state"
            )
        return replace(self, neurons=self.neurons or self.within or WHOLE_STATE, within="")


class Part(NamedTuple):
    """Some variables of the carried state, which are swapped together as a row of the map.

    Attributes:
        is_block: Whether it is one of the units or blocks into which a group was split.
    """

    label: str
    variables: tuple[int, ...]
    is_block: bool = False


@dataclass(frozen=True, eq=False)
class SwapDesign:
    """The unaltered episodes of a swap. Each array is [episode], with -1 for a step never reached.

    Attributes:
        keys: With which `Selection.with_episode` opens each. It is empty if none can be opened.
        condition: The name of the condition that gave `groups`, and `title` is its label.
        event: From which steps are counted. `event_steps` has its step.
        choice: Words for what counts as the choice.
        choice_steps: Where the choice is read, or None for the end of the episode as it is played.
        deadlines: The last step at which a swap comes before the unaltered choice.
        steps: [column]: the map's steps, counted from `event`.
        usual_step: The one of `steps` that is compared over seeds, or None for the middle one.
        limits: Sentences that must go with any result.
    """

    starts: Starts
    keys: np.ndarray
    condition: str
    title: str
    groups: np.ndarray
    event: str
    event_steps: np.ndarray
    choice: str
    choice_steps: np.ndarray | None
    deadlines: np.ndarray
    steps: Sequence[int]
    usual_step: int | None
    limits: Sequence[str]

    def choices(self, runner: Runner, episodes: np.ndarray, edits: Edits = NO_EDITS) -> np.ndarray:
        """Play some episodes, and return their choices [episode, number], with NaN for none."""
        starts = self.starts[episodes]
        if self.choice_steps is not None:
            return runner.actions_at(starts, edits, self.choice_steps[episodes])
        if not runner.timed_choice:
            return runner.actions_at(starts, edits, None)
        # A donor's state says how long to wait from the event, whenever that was in its episode.
        steps = runner.outcomes(starts, edits)[runner.timed_choice] - self.event_steps[episodes]
        return np.asarray(steps[:, None], float)


def design_swap(run: AnyRun, checkpoint: int, request: SwapRequest) -> SwapDesign:
    """Lay out a swap on held-out episodes, or on the saved ones if only they have what it names."""
    runner = run.runner(checkpoint)
    conditions = [request.condition]
    if not request.condition:
        conditions = [n for n in condition_names(run, checkpoint) if not _is_made_by_agent(n)]
    held_out = steered_trials_job(run, checkpoint).result()
    for condition in conditions:
        named = replace(request, condition=condition)
        try:
            return _design(run, runner, named, held_out, runner.test_starts)
        except WorkbenchError as error:
            fault = error
        if run.lab_setup.has_own_signals:
            saved = trials_job(run, checkpoint).result()
            if (seeds := saved.episodes.episodes.get("seed")) is not None:
                try:
                    source = TrialSource(saved.episodes, saved.keys, "", saved.steps_per_row)
                    return _design(run, runner, named, source, np.asarray(seeds))
                except WorkbenchError as error:
                    fault = error
        if request.condition or not isinstance(fault, _Ungrouped):
            raise WorkbenchError(*fault.args) if isinstance(fault, _Ungrouped) else fault
    raise Unanswerable("The task has no condition that sorts its episodes. Name one.")


class _Ungrouped(WorkbenchError):
    """A condition cannot sort the episodes, so that the next may be tried."""


def _design(
    run: AnyRun, runner: Runner, request: SwapRequest, source: TrialSource, starts: Starts
) -> SwapDesign:
    episodes, stride = source.episodes, source.steps_per_row
    find_events = events_of if run.lab_setup.has_own_signals else named_events
    events = {
        name: np.where(rows < 0, -1, rows * stride) for name, rows in find_events(episodes).items()
    }
    own_choice = runner.choice_step
    is_long = np.median(episodes.lengths) > _LONG_EPISODE
    if own_choice is None and is_long and runner.timed_out(episodes).mean() > 0.5:
        own_choice = _CHOICE_IN_LONG_EPISODE  # the last action before a time limit decides nothing

    choice, choice_steps = translatable(runner.timed_choice or "the last action"), None
    if request.choice_event or request.choice_step is not None or own_choice is not None:
        at = match_name(request.choice_event or START, list(events), "event")
        offset = request.choice_step
        if offset is None:
            offset = 0 if request.choice_event else own_choice or 0
        choice = Message("the action {when}", when=moment_name(at, offset))
        choice_steps = events[at] + offset
        is_reached = (events[at] >= 0) & (choice_steps >= 0) & (choice_steps <= events[END])
        choice_steps = np.where(is_reached, choice_steps, -1)
    deadlines = events[END] if choice_steps is None else choice_steps
    if deadlines.max() < 1:
        raise Unanswerable(Message("No episode carries a state into {choice}.", choice=choice))

    at_choice = Event(CHOICE, np.where(deadlines < 0, -1, deadlines // stride))
    groups = _groups(source, at_choice, request, is_ongoing=own_choice is not None)
    title = condition_title(groups)
    limits = []
    if _is_made_by_agent(groups.condition.source) or groups.condition.event == END:
        words = (
            "The agent's own behaviour can make “{name}”, so this may show where its decision is "
            "held, and not what it has seen."
        )
        limits.append(Message(words, name=title))

    event = match_name(request.event or runner.memory_event or START, list(events), "event")
    is_used = (groups.index >= 0) & (events[event] >= 0) & (deadlines > 0)
    if not is_used.any():
        raise Unanswerable(Message("No episode carries a state into {choice}.", choice=choice))
    steps, usual_step = [request.step or 0], request.step
    if request.step is None:
        first = 1 - int(np.median(events[event][is_used]))
        last = int(np.median((deadlines - events[event])[is_used]))
        if event != START:
            usual_step = runner.memory_step if event == runner.memory_event else 0
        most = _MOST_STEPS[request.detail]
        if own_choice is not None:
            steps = _steps_up_to_choice(first, last, most, stride)
        elif request.detail == "units" and last - first < _MOST_STEPS_IF_ALL:
            steps = list(range(first, last + 1))
        else:
            steps = _even_steps(first, last, most, usual_step)
    elif event == START and request.step < 1:
        raise WorkbenchError("Nothing is carried into step 0. Choose a later step.")
    return SwapDesign(
        starts,
        source.keys,
        groups.condition.name,
        title,
        np.where(is_used, groups.index, -1),
        event,
        events[event],
        choice,
        choice_steps,
        deadlines,
        steps,
        usual_step if usual_step in steps else None,
        limits,
    )


def _groups(source: TrialSource, choice: Event, request: SwapRequest, is_ongoing: bool) -> Groups:
    """Sort the episodes. In a task that only goes on, a changing signal is read at the choice."""
    episodes = replace(source.episodes, events=[*source.episodes.events, choice])
    try:
        condition = condition_of(episodes, request.condition)
        is_unplaced = as_key(condition.source).lower() == as_key(request.condition).lower()
        if is_ongoing and condition.event and is_unplaced:
            condition = condition_of(episodes, f"{condition.source} at {CHOICE}")
        return groups_of(condition, request.bins)
    except WorkbenchError as error:
        raise _Ungrouped(*error.args) from None


def _is_made_by_agent(condition: str) -> bool:
    return condition in _MADE_BY_AGENT or condition.startswith(("final_", "action "))


def _steps_up_to_choice(first: int, last: int, most: int, stride: int) -> list[int]:
    """Spread steps ever more densely, since in a task that only goes on old states are lost."""
    back = np.rint(np.geomspace(1, max((last - first) // stride, 0) + 1, most)) - 1
    return sorted({last - stride * int(count) for count in back})


def _even_steps(first: int, last: int, most: int, usual: int | None) -> list[int]:
    """Spread steps evenly, and move the nearest one to `usual`."""
    steps = np.unique(np.rint(np.linspace(first, last, most)).astype(int))
    if usual is not None and first <= usual <= last:
        steps[np.abs(steps - usual).argmin()] = usual
    return [int(step) for step in steps]


def state_groups(units: Sequence[UnitGroup]) -> list[Part]:
    """Return the whole state, followed by its groups if it has several."""
    ends = np.cumsum([0, *(group.size for group in units)]).tolist()
    groups = [
        Part(Verbatim(group.name), tuple(range(first, end)))
        for group, first, end in zip(_as_shown(units), ends, ends[1:], strict=False)
    ]
    whole = Part(Message(WHOLE_STATE), tuple(range(ends[-1])))
    return [whole, *groups] if len(groups) > 1 else [whole]


def swapped_parts(units: Sequence[UnitGroup], request: SwapRequest) -> list[Part]:
    """Return the rows of a map: the named neurons, or the state, its groups and their units."""
    if request.neurons:
        return [_named_part(units, request.neurons)]
    parts = [_named_part(units, request.within)] if request.within else state_groups(units)
    if request.detail == "groups":
        return parts
    split, names = parts[1:] or parts, neuron_names(_as_shown(units))
    count = len(parts[0].variables)
    size = 1 if count <= _MOST_UNITS else math.ceil(count / _BLOCKS)
    blocks = [
        part.variables[first : first + size]
        for part in split
        if len(part.variables) > size
        for first in range(0, len(part.variables), size)
    ]
    return [*parts, *(Part(_label(block, names), block, True) for block in blocks)]


def _named_part(units: Sequence[UnitGroup], neurons: Neurons) -> Part:
    groups, shown = state_groups(units), _as_shown(units)
    if isinstance(neurons, str):
        by_name = {shown[0].name: groups[0]} | {str(part.label): part for part in groups}
        return by_name[match_name(neurons, list(by_name), "group of the state")]
    names = neuron_names(shown)
    for neuron in neurons:
        if not 0 <= neuron < len(names):
            raise WorkbenchError(
                f"There is no neuron {neuron}; this network carries 0 to {len(names) - 1}"
            )
    return Part(_label(neurons, names), neurons)


def _label(variables: Sequence[int], names: Sequence[str]) -> str:
    if len(variables) > 1 and (np.diff(variables) == 1).all():
        listed = f"{names[variables[0]]}–{names[variables[-1]]}"
    elif len(variables) <= _MOST_LISTED:
        listed = ", ".join(names[variable] for variable in variables)
    else:
        return Message("{count} neurons", count=len(variables))
    if not listed[0].isdigit():
        return Verbatim(listed)
    return Message("neurons {listed}" if variables[1:] else "neuron {listed}", listed=listed)


def _as_shown(units: Sequence[UnitGroup]) -> list[UnitGroup]:
    return [replace(group, name=group.name.removeprefix("_carried_")) for group in units]


def neurons_as_text(neurons: Neurons) -> str:
    """Write neurons as `neurons_in` reads them."""
    if isinstance(neurons, str):
        return neurons
    is_range = len(neurons) > 1 and (np.diff(neurons) == 1).all()
    return f"{neurons[0]}-{neurons[-1]}" if is_range else ",".join(map(str, neurons))


def neurons_in(text: str) -> Neurons:
    """Read "3,5" or "8-15" as numbers. Any other text is a group's name."""
    with suppress(ValueError):
        ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
        if all(len(ends) <= 2 and ends[0] <= ends[-1] < 10**6 for ends in ranges):
            return tuple(sorted({n for ends in ranges for n in range(ends[0], ends[-1] + 1)}))
    return text
