"""A neuron or a signal, averaged over the episodes of each group and aligned to an event."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.analysis.alignment import with_step_ticks
from workbench.analysis.grouping import (
    THIS_EPISODE,
    Group,
    Grouping,
    aligned_event,
    grouping_of,
    opening,
)
from workbench.analysis.plotting import message_plot, named_choice
from workbench.core.episodes import Episodes, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.events import START
from workbench.core.group_means import AlignedMean, AlignedRows
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, Verbatim, sentences, translatable
from workbench.core.moments import steps_from
from workbench.plots.controls import Choice, Control, Number
from workbench.plots.plot import Axis, Line, Mark, Plot, band, padded_limits, visible
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

AVERAGED, NEURON = "mean_of", "neuron"  # the selection's choice, and its default


class GroupMeans(NamedTuple):
    """One column of the trials, averaged for each group.

    Attributes:
        grouping: With only the episodes in which the event happens.
        column: [row]: what was averaged.
        label: Words for it.
        means: Of each group that has enough episodes, with the rows that were averaged.
    """

    grouping: Grouping
    event: str
    column: np.ndarray
    label: str
    means: list[tuple[Group, AlignedRows, AlignedMean]]
    controls: list[Control]

    @property
    def note(self) -> str:
        """Sentences on what the means are, and on what they leave out."""
        method = "Means with 95% intervals, at each step that a quarter of the group reaches."
        return sentences(method, self.grouping.note, self.grouping.too_small())


def means_of(run: AnyRun, selection: Selection) -> GroupMeans:
    """Average the selected neuron or signal over each group, aligned to the selected event."""
    grouping = grouping_of(run, selection)
    trials = grouping.trials
    event = aligned_event(trials, selection)
    grouping = grouping.having(event)
    column, label, controls = _chosen_column(trials.episodes, trials.signals, selection)
    means = []
    for group in grouping.shown:
        rows = AlignedRows(trials.episodes, group.members, trials.events[event])
        if np.isfinite((mean := rows.mean(column)).mean).any():
            means.append((group, rows, mean))
    return GroupMeans(grouping, event, column, label, means, controls)


def _chosen_column(
    episodes: Episodes, signals: Sequence[str], selection: Selection
) -> tuple[np.ndarray, str, list[Control]]:
    names = [*([NEURON] if "hidden" in episodes.steps else []), *signals]
    if not names:
        raise WorkbenchError("These episodes have no neuron and no signal to average.")
    name, choice = named_choice("Mean of", AVERAGED, names, selection)
    if name != NEURON or "hidden" not in episodes.steps:
        return episodes.steps[name], translatable(name), [choice]
    neurons = neuron_names(episodes.units)
    neuron = require_neuron(selection.neuron, len(neurons))
    number = Number(
        "number", neuron, 0, len(neurons) - 1, 1, lambda n: selection.with_neuron(int(n))
    )
    label = Message("Neuron {name}", name=Verbatim(neurons[neuron]))
    return episodes.steps["hidden"][:, neuron], label, [choice, number]


def group_means(run: AnyRun, selection: Selection) -> Plot:
    """Plot each group's mean with its band. A click opens a typical episode of the nearest."""
    found = means_of(run, selection)
    controls = [[*found.controls, Choice.of("Selected episode", THIS_EPISODE, selection)]]
    if not found.means:
        return message_plot(sentences("There is nothing to average.", found.note), controls)
    trials = found.grouping.trials
    bands: list[Mark] = []
    lines = []
    for group, _, mean in found.means:
        x = trials.steps_per_row * mean.offsets
        bands.append(_band_of(x, mean, group))
        lines.append(Line(x, mean.mean, group.colour, group.dash, 2, label=group.label))
    reach = [mean.mean + side * mean.margin for *_, mean in found.means for side in (-1, 1)]
    if own := _this_episode(found, selection):
        lines.append(own)
    steps = np.concatenate([np.asarray(line.x)[np.isfinite(line.y)] for line in lines])
    y = Axis(found.label, padded_limits(np.concatenate([*reach, *(line.y for line in lines)])))
    at_event = [] if found.event == START else [Line([0, 0], y.limits, "grey", "dotted", 1)]
    return Plot(
        offset_axis(found.event, steps),
        y,
        [*bands, *at_event, *map(_without_empty_ends, lines)],
        clicked=partial(_open_nearest, found, selection),
        controls=controls,
        note=found.note,
    )


def offset_axis(event: str, steps: np.ndarray) -> Axis:
    """Make the x axis for `steps` that are counted from an event, with whole ticks."""
    return with_step_ticks(Axis(steps_from(event), padded_limits(steps, 0.02)))


def _band_of(x: np.ndarray, mean: AlignedMean, group: Group) -> Mark:
    """Shade each stretch of steps that has a mean, so that no gap is bridged."""
    known = np.flatnonzero(np.isfinite(mean.mean))
    low, high = mean.mean - mean.margin, mean.mean + mean.margin
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    parts = [band(x[part], low[part], high[part], group.colour) for part in stretches]
    across = np.concatenate([np.r_[np.nan, part.x] for part in parts])[1:]
    up = np.concatenate([np.r_[np.nan, part.y] for part in parts])[1:]
    return replace(parts[0], x=across, y=up, part_of=group.label)


def _without_empty_ends(line: Line) -> Mark:
    known = np.flatnonzero(np.isfinite(line.y))
    kept = slice(known[0], known[-1] + 1)
    return visible(replace(line, x=line.x[kept], y=line.y[kept]))


def _this_episode(found: GroupMeans, selection: Selection) -> Line | None:
    """Return the line of the open episode, if it is wanted and is among the trials."""
    trials = found.grouping.trials
    index = np.flatnonzero(trials.keys == selection.episode_key)
    event = trials.events[found.event]
    if selection.option_of(THIS_EPISODE) == "hidden" or not len(index) or event[index[0]] < 0:
        return None
    own = AlignedRows(trials.episodes, index[:1], event)
    values = found.column[own.rows].astype(float)
    line = Line(trials.steps_per_row * own.offset, values, "grey", width=1, label="this episode")
    return line if np.isfinite(values).any() else None


def _open_nearest(found: GroupMeans, selection: Selection, x: float, y: float) -> Selection:
    trials = found.grouping.trials
    candidates = []
    for _, rows, mean in found.means:
        known = np.flatnonzero(np.isfinite(mean.mean))
        aside = np.abs(mean.offsets[known] - x / trials.steps_per_row)
        place = known[aside.argmin()]
        candidates.append(
            (round(aside.min()), abs(mean.mean[place] - y), mean.offsets[place], rows)
        )
    *_, offset, rows = min(candidates, key=lambda candidate: candidate[:2])
    episode = rows.nearest_to_mean(found.column[:, None], offset)
    return opening(trials, selection, episode, trials.events[found.event][episode] + offset)
