"""The map of swaps, and one of its rows for a plot over seeds."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.alignment import ALIGN, event_names
from workbench.analysis.grouping import BINS, CONDITION
from workbench.analysis.plotting import message_plot, named_axis, nearest
from workbench.analysis.swap import SwapMap, swap_job
from workbench.analysis.swap_design import (
    WHOLE_STATE,
    SwapRequest,
    neurons_as_text,
    neurons_in,
    state_groups,
)
from workbench.analysis.swap_findings import (
    followed_words,
    method_note,
    steps_label,
    swap_finding,
    swap_limits,
)
from workbench.compute.jobs import Job
from workbench.core.episodes import MOST_STEPS
from workbench.core.errors import WorkbenchError
from workbench.core.events import START
from workbench.core.messages import Message, sentences
from workbench.core.moments import moment_name
from workbench.plots.colours import Scale
from workbench.plots.controls import Choice, Control, TextBox
from workbench.plots.plot import (
    Axis,
    Caption,
    Comparable,
    HeatMap,
    Line,
    Mark,
    Plot,
    Points,
    padded_limits,
)
from workbench.plots.selection import Branch, Knob, Selection
from workbench.runs.study import AnyRun

NEURONS, WITHIN, CHOICE_EVENT = "swapped", "within", "choice_event"  # the selection's choices
STEP = Knob("swap_step", -MOST_STEPS, MOST_STEPS, step=1)
CHOICE_STEP = Knob("choice_step", -MOST_STEPS, MOST_STEPS, step=1)
DETAIL = "detail"  # with "groups", it is the quick map that `probe` usually gives
CHOICES = (CONDITION, ALIGN, NEURONS, WITHIN, CHOICE_EVENT, DETAIL)
KNOBS = (STEP, CHOICE_STEP, BINS)
CONTROL = "change with a donor of the same group"


def selected_request(selection: Selection) -> SwapRequest:
    """Return the swap that the selection asks for."""
    step, choice_step, bins = (
        None if np.isnan(value) else int(value) for value in map(selection.read, KNOBS)
    )
    return SwapRequest(
        selection.choice(CONDITION),
        neurons_in(selection.choice(NEURONS)),
        step,
        selection.choice(ALIGN),
        neurons_in(selection.choice(WITHIN)),
        choice_step,
        selection.choice(CHOICE_EVENT),
        bins,
        "groups" if selection.choice(DETAIL) == "groups" else "units",
    )


def settings_of(request: SwapRequest) -> dict[str, str | int]:
    """Return the settings of `workbench figure` that select a request."""
    settings = {
        CONDITION: request.condition,
        NEURONS: neurons_as_text(request.neurons),
        STEP.name: request.step,
        ALIGN: request.event,
        WITHIN: neurons_as_text(request.within),
        CHOICE_STEP.name: request.choice_step,
        CHOICE_EVENT: request.choice_event,
        BINS.name: request.bins,
    }
    return {name: value for name, value in settings.items() if value is not None and value != ""}


def needs(run: AnyRun, selection: Selection) -> Job[SwapMap]:
    """Return the job of the selected map."""
    return swap_job(run, selection.checkpoint, selected_request(selection))


def needs_of_seed(run: AnyRun, selection: Selection) -> Job[SwapMap]:
    """Return the job of the one row that is drawn over seeds."""
    request = replace(selected_request(selection), within="")  # a closer look is for one network
    return swap_job(run, selection.checkpoint, request.shared_row)


def swap_map(run: AnyRun, selection: Selection) -> Plot:
    """Plot the share that follows the donor, for each part of the state at each step."""
    found = needs(run, selection).as_far_as_known()
    controls = [[_closer(found, selection), *_timing(run, found, selection)]]
    finding = swap_finding(found)
    if found.design is None or np.isnan(found.followed).all():
        return message_plot(finding, controls)
    top = len(found.parts) - 1
    names = list(map(str, found.steps)), [part.label for part in found.parts[::-1]]
    marks: list[Mark] = [HeatMap.of_cells(found.followed[::-1], Scale(_label(found), 0, 1), *names)]
    subject = "Condition: {name}. Choice: {choice}."
    marks.append(Caption(Message(subject, name=found.design.title, choice=found.design.choice)))
    if groups := sum(not part.is_block for part in found.parts) % len(found.parts):
        edge = top - groups + 0.5
        marks.append(Line([-0.5, len(found.steps) - 0.5], [edge, edge], "grey", width=1))
    rows, columns = np.nonzero(found.is_shown)
    if len(rows):
        marks.append(Points(columns, top - rows, "orange", size=5, label="shown", has_rim=True))
    steps = [str(step).replace("-", "−") for step in found.steps]
    return Plot(
        named_axis(steps_label(found), len(steps), steps.__getitem__, len(steps)),
        named_axis("Swapped", top + 1, lambda at: found.parts[top - at].label, top + 1),
        marks,
        clicked=partial(_open_cell, found, selection),
        controls=controls,
        lines=1.1 * (top + 1),
        note=sentences(
            finding,
            method_note(found),
            "" if found.is_discrete else "A share beyond 0 or 1 has the colour of that end.",
            "Grey cells have no value." if np.isnan(found.followed).any() else "",
            run.wording.runner_note(run.resolve(selection.checkpoint)),
        ),
        finding=finding,
    )


def _label(found: SwapMap) -> str:
    return "Choices that follow the donor" if found.is_discrete else "Share of the gap moved"


def _open_cell(found: SwapMap, selection: Selection, x: float, y: float) -> Selection:
    row = len(found.parts) - 1 - nearest(y, len(found.parts))
    return with_example(selection, found, row, nearest(x, len(found.steps)))


def with_example(selection: Selection, found: SwapMap, row: int, column: int) -> Selection:
    """Select a cell's typical episode, with and without its swap."""
    if (example := found.example(row, column)) is None:
        return selection
    key, swap = example
    return Branch.of(selection.with_episode(key), swap)


def _closer(found: SwapMap, selection: Selection) -> Choice:
    """Return the list that splits one row of the map into its own units."""
    within = selection.choice(WITHIN)
    options = {"": WHOLE_STATE} | ({within: within} if within else {})
    for row, part in enumerate(found.parts):
        if len(part.variables) > 1 and (row or within):
            options[neurons_as_text(part.variables) if row else within] = part.label
    texts = list(options)
    return Choice(
        "Look into",
        list(options.values()),
        texts.index(within),
        lambda index: selection.with_choices(**{WITHIN: texts[index], NEURONS: ""}),
    )


def _timing(run: AnyRun, found: SwapMap, selection: Selection) -> list[Control]:
    """Return the controls for the event from which steps count, and for the choice's moment."""
    event = found.design.event if found.design else selection.choice(ALIGN) or START
    chosen, step = selection.choice(CHOICE_EVENT), selection.read(CHOICE_STEP)
    events = list(dict.fromkeys([*event_names(run, selection), event]))
    moments = list(dict.fromkeys(["", *events, chosen]))

    def at_step(text: str) -> Selection:
        if not text.strip():
            return selection.reset(CHOICE_STEP)
        try:
            return selection.with_knob(CHOICE_STEP, int(text.replace("−", "-")))
        except ValueError:
            raise WorkbenchError(f"A step is a whole number, not {text!r}") from None

    return [
        Choice(
            "Steps from",
            events,
            events.index(event),
            lambda index: selection.with_choices(**{ALIGN: events[index]}),
        ),
        Choice(
            "Choice at",
            ["default", *moments[1:]],
            moments.index(chosen),
            lambda index: selection.with_choices(**{CHOICE_EVENT: moments[index]}),
        ),
        TextBox("+", "" if np.isnan(step) else f"{step:.0f}", at_step),
    ]


def usual_words(found: SwapMap) -> str:
    """Name the number that is compared over seeds."""
    assert found.design
    step, event = found.design.usual_step, found.design.event
    return Message(
        "{what} (for {name}, with {part} swapped {when})",
        what=followed_words(found),
        name=found.design.title,
        part=found.parts[0].label,
        when=Message("at the middle step") if step is None else moment_name(event, step),
    )


def swap_row(run: AnyRun, selection: Selection) -> Plot:
    """Plot the share against the step for the whole state or a group, as any seed has them."""
    found = needs_of_seed(run, selection).result()
    names = [
        WHOLE_STATE,
        *(part.label for part in state_groups(run.runner(selection.checkpoint).carried_units)[1:]),
    ]
    names = list(dict.fromkeys([*names, selection.choice(NEURONS) or WHOLE_STATE]))
    part = Choice(
        "Swap",
        names,
        names.index(selection.choice(NEURONS) or WHOLE_STATE),
        lambda index: selection.with_choices(**{NEURONS: str(names[index]) if index else ""}),
    )
    controls = [[part, *_timing(run, found, selection)]]
    if found.design is None or np.isnan(found.followed).all():
        return message_plot(swap_finding(found), controls)
    scores = [found.score(0, column) for column in range(len(found.steps))]
    lines = [
        Line(found.steps, found.followed[0], "blue", label=found.parts[0].label),
        Line(found.steps, [score.control for score in scores], "grey", label=CONTROL),
    ]
    usual = scores[found.usual_column]
    return Plot(
        Axis(steps_label(found), padded_limits(found.steps)),
        Axis(_label(found), (0, 1)),
        lines,
        controls=controls,
        finding=swap_finding(found),
        comparable=Comparable(
            lines,
            usual_words(found),
            usual.followed.value,
            usual.control,
            margin=float(np.nan_to_num(usual.followed.high - usual.followed.low)) / 2,
            limits=sentences(*swap_limits(found)),
            bounds=(0, 1) if found.is_discrete else (-np.inf, np.inf),
        ),
    )
