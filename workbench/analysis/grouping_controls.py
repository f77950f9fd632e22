"""The controls that choose the condition and the event, which all panels then follow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.alignment import ALIGN, event_names
from workbench.analysis.grouping import BINS, CONDITION, GROUP, needs_trials
from workbench.analysis.trials import Trials, condition_names
from workbench.core.conditions import (
    USUAL_BINS,
    Condition,
    condition_of,
    group_named,
    groups_of,
    with_count,
)
from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name
from workbench.plots.controls import Choice, Control, Number
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun


def condition_controls(run: AnyRun, selection: Selection) -> list[Control]:
    """Return the list of conditions. Once the trials are known, further controls follow it."""
    names = condition_names(run, run.resolve(selection.checkpoint))
    name = selection.choice(CONDITION)
    condition, job = None, needs_trials(run, selection)
    if name and job.ready:
        with suppress(WorkbenchError):  # the panels say what is wrong with it
            condition = condition_of(job.result().episodes, name)
    afresh = selection.with_choices(**{GROUP: ""}).reset(BINS)
    source = condition.source if condition else name
    controls: list[Control] = [_choice("Group by", "nothing", names, source, afresh, CONDITION)]
    if condition:
        controls += _controls_of(condition, job.result(), selection)
    return controls


def alignment_control(run: AnyRun, selection: Selection) -> Control:
    """Return the list of the events from which steps can be counted."""
    start, *events = event_names(run, selection)
    chosen = selection.choice(ALIGN)
    return _choice("Align to", start, events, "" if chosen == start else chosen, selection, ALIGN)


def _controls_of(condition: Condition, trials: Trials, selection: Selection) -> list[Control]:
    """Return the event at which a signal is read, the number of bins, and the group to show."""
    every_group = selection.with_choices(**{GROUP: ""})
    controls: list[Control] = []
    if condition.event:
        events = list(trials.events)
        names = [f"{condition.source} at {event}" for event in events]
        at = events.index(condition.event)
        controls.append(
            Choice("at", events, at, lambda n: every_group.with_choices(**{CONDITION: names[n]}))
        )
    bins = selection.read(BINS)
    with suppress(WorkbenchError):
        groups = groups_of(condition, None if np.isnan(bins) else int(bins))
        if groups.is_numeric and len(condition.levels) > 2:
            usual = len(groups) if groups.edges is None else USUAL_BINS
            count = usual if np.isnan(bins) else bins
            turn = partial(every_group.with_knob, BINS)
            controls.append(Number("Groups", count, BINS.low, BINS.high, 1, turn))
        only = selection.choice(GROUP)
        with suppress(WorkbenchError):
            only = only and groups.labels[group_named(groups, only)]
        shown = _choice("Show", "all", groups.labels, only, selection, GROUP)
        counted = list(map(with_count, groups.labels, groups.counts))
        options = [shown.options[0], *counted, *shown.options[len(counted) + 1 :]]
        controls.append(replace(shown, options=options))
    return controls


def _choice(
    label: str, default: str, names: Sequence[str], chosen: str, selection: Selection, key: str
) -> Choice:
    """Make a list whose first option clears the choice. It also holds an unknown `chosen`."""
    with suppress(WorkbenchError):
        chosen = chosen and match_name(chosen, names, key)
    values = list(dict.fromkeys(["", *map(str, names), str(chosen)]))
    return Choice(
        label,
        [default, *values[1:]],
        values.index(chosen),
        lambda index: selection.with_choices(**{key: values[index]}),
    )
