"""Tuning: one neuron against a signal, all neurons against it, and one neuron against two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workbench.analysis.grouping import Group, Grouping, aligned_event, grouping_of
from workbench.analysis.plotting import hidden_of, message_plot, named_axis, nearest, value_axis
from workbench.analysis.tuning import (
    NO_BIN,
    STEP,
    USUAL_SIGNAL_BINS,
    Bins,
    Curves,
    Visits,
    bins_of,
    rows_of_signal,
    tuning_curves,
    tuning_of_all,
    tuning_signals,
    typical_row,
)
from workbench.core.conditions import FEWEST_IN_GROUP
from workbench.core.episodes import neuron_names
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, Verbatim, caution, joined, sentences, translatable
from workbench.core.names import match_name
from workbench.plots.colours import Scale
from workbench.plots.controls import Choice, Control, Number
from workbench.plots.plot import (
    Axis,
    HeatMap,
    Line,
    Mark,
    NeuronPlaces,
    Plot,
    Points,
    band,
    error_bars,
    outline,
    padded_limits,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

SIGNAL_BINS = Knob("signal_bins", 2, 50, step=1)
ROWS = Knob.choice("rows", "all steps", "the aligned event")
SHOW = Knob.choice("show", "activity", "the step alone", "beyond the step")
SORT = Knob.choice("sort", "number", "peak")
AGAINST, SECOND = "against", "second_signal"  # the selection's choices
CURVE_NOTE = "“The step alone” is what the neuron's mean at each step predicts. A clock follows it."

_CONTROL = "the step alone"
_MOST_LABELLED = 16  # neurons
_MOST_Z = 3  # on the colour scale, so that a few rare bins do not make all others pale
_SHOWN_NOTES = {
    "activity": "A neuron that is only a clock looks tuned to any signal that goes with time.",
    "the step alone": "Each step has the neuron's mean at that step, in place of its activity.",
    "beyond the step": "The neuron's mean at each step is subtracted, so a clock shows nothing.",
}


@dataclass(frozen=True, eq=False)
class Tuned:
    """The selected episodes, with their rows sorted into the bins of one signal or two.

    Attributes:
        signals: The name of each signal, with its `bins`. The first varies fastest in `visits`.
        event: At which each episode's one row is taken, or "" for all rows.
    """

    grouping: Grouping
    selection: Selection
    signals: Sequence[str]
    bins: Sequence[Bins]
    visits: Visits
    event: str
    controls: list[list[Control]]

    @property
    def neuron_name(self) -> str:
        names = neuron_names(self.grouping.trials.episodes.units)
        return Verbatim(names[require_neuron(self.selection.neuron, len(names))])

    @property
    def activity(self) -> np.ndarray:
        """The selected neuron's activity, as [row]."""
        hidden = hidden_of(self.grouping.trials.episodes)
        return hidden[:, require_neuron(self.selection.neuron, hidden.shape[1])].astype(float)

    @property
    def members(self) -> np.ndarray:
        """The episodes of all the groups on show, as [member]."""
        return np.concatenate([group.members for group in self.grouping.shown])

    def curves(self, members: Sequence[np.ndarray]) -> Curves:
        """Return the selected neuron's tuning in each of these groups of episodes."""
        return tuning_curves(self.grouping.trials.episodes, self.activity, self.visits, members)

    def opening(self, members: np.ndarray, bin_: int) -> Selection:
        """Return the selection that opens a typical one of `members`, where it is in a bin."""
        trials = self.grouping.trials
        found = typical_row(trials.episodes, self.activity, self.visits, members, bin_)
        return trials.opening(self.selection, *found) if found else self.selection

    def label(self, which: int) -> str:
        """Return the label of one signal's axis."""
        name, event = translatable(self.signals[which]), translatable(self.event)
        return Message("{signal} at {event}", signal=name, event=event) if event else name

    def note(self, *own: str) -> str:
        """Return a view's own sentences, followed by those on the bins and the episodes."""
        parts = []
        for name, bins in zip(map(translatable, self.signals), self.bins, strict=True):
            if bins.width:
                words = "The bins of {name} are {width:g} wide."
                parts.append(Message(words, name=name, width=bins.width))
            if bins.outliers:
                words = "{count:,} steps with an extreme {name} are left out."
                parts.append(Message(words, count=bins.outliers, name=name))
        words = "Each episode counts once in a bin, and a bin needs {count} episodes."
        return sentences(*own, Message(words, count=FEWEST_IN_GROUP), *parts, self.grouping.note)

    def why_empty(self, means: np.ndarray) -> str:
        """Say why these means make no plot, or return "" if they do."""
        for which, bins in enumerate(self.bins):
            if len(bins) < 2:
                words = "These episodes do not differ in {name}, so it has no tuning to show."
                return Message(words, name=self.label(which))
        words = "No bin has the {count} episodes that a mean takes."
        return "" if np.isfinite(means).any() else Message(words, count=FEWEST_IN_GROUP)


def tuned_to(run: AnyRun, selection: Selection, signals: int = 1) -> Tuned:
    """Sort the rows of the selected groups into the bins of the selected signal, or of two."""
    grouping = grouping_of(run, selection)
    trials, episodes = grouping.trials, grouping.trials.episodes
    hidden = hidden_of(episodes)
    names, choices = _chosen_signals(run, selection, grouping, signals)
    values = [rows_of_signal(episodes, name, trials.steps_per_row) for name in names]
    event = aligned_event(trials, selection) if selection.read(ROWS) else ""
    if event:
        grouping = grouping.having(event)
        is_at_event = episodes.step_of_row == trials.events[event][episodes.episode_of_row]
        values = [np.where(is_at_event, rows, np.nan) for rows in values]
    asked = selection.read(SIGNAL_BINS)
    bins = [bins_of(rows, None if np.isnan(asked) else int(asked)) for rows in values]

    is_shown = np.zeros(len(episodes), bool)
    is_shown[np.concatenate([group.members for group in grouping.shown])] = True
    is_used, cell, cells = is_shown[episodes.episode_of_row], 0, 1
    for own in bins:
        is_used &= own.index != NO_BIN
        cell, cells = cell + cells * own.index, cells * len(own)
    visits = Visits.to(episodes, np.where(is_used, cell, NO_BIN), cells)

    count = Number.of("Bins", SIGNAL_BINS, selection)
    if np.isnan(asked):
        usual = USUAL_SIGNAL_BINS if bins[0].width else max(len(bins[0]), count.low)
        count = replace(count, value=usual)
    last = hidden.shape[1] - 1
    neuron = Number("Neuron", selection.neuron, 0, last, 1, lambda n: selection.with_neuron(int(n)))
    controls: list[list[Control]] = [
        [neuron, *choices],
        [Choice.of("Over", ROWS, selection), count],
    ]
    return Tuned(grouping, selection, names, bins, visits, event, controls)


def _chosen_signals(
    run: AnyRun, selection: Selection, grouping: Grouping, count: int
) -> tuple[list[str], list[Choice]]:
    """Return the names of one or two signals, and the controls that choose others.

    Other panels read `Selection.signal` too, so a name that they lack is kept as `AGAINST`.
    """
    trials, checkpoint = grouping.trials, run.resolve(selection.checkpoint)
    shared = run.lab_setup.targets(checkpoint)
    names = sorted(
        tuning_signals(trials.episodes), key=lambda n: n not in shared or n not in trials.signals
    )
    graded = (n for n in shared if n in trials.signals and _is_graded(trials.episodes.steps[n]))
    typed = selection.choice(AGAINST) or selection.signal
    if typed and typed not in names and typed in run.study.episodes(run, checkpoint).steps:
        typed = ""  # another panel shows a column that has several numbers at each step
    first = match_name(typed or next(graded, names[0]), names, "signal")

    def choose_first(index: int) -> Selection:
        if names[index] in shared:
            return replace(selection, signal=names[index]).with_choices(**{AGAINST: ""})
        return selection.with_choices(**{AGAINST: names[index]})

    choices = [Choice("against", names, names.index(first), choose_first)]
    if count == 1:
        return [first], choices
    others = [name for name in shared if name != first and name in trials.signals]
    second = match_name(selection.choice(SECOND) or (*others, STEP)[0], names, "signal")

    def choose_second(index: int) -> Selection:
        return selection.with_choices(**{SECOND: names[index]})

    return [first, second], [*choices, Choice("and", names, names.index(second), choose_second)]


def _is_graded(rows: np.ndarray) -> bool:
    """Whether a signal [row] has more than two values."""
    return bool(((np.fmin.reduce(rows) < rows) & (rows < np.fmax.reduce(rows))).any())


def tuning(run: AnyRun, selection: Selection) -> Plot:
    """Plot the selected neuron's mean against a signal, for each group and beside its control."""
    tuned = tuned_to(run, selection)
    groups, (bins,) = tuned.grouping.shown, tuned.bins
    curves = tuned.curves([group.members for group in groups])
    if why := tuned.why_empty(curves.activity.mean):
        return message_plot(why, tuned.controls)
    marks = [
        mark
        for row, group in enumerate(groups)
        if group.has_mean
        for mark in _curve_marks(tuned, curves, row, group)
    ]
    key = Points([], [], "ink" if tuned.grouping.groups else "grey", "cross", 5, label=_CONTROL)
    drawn = bins.centres[np.isfinite(curves.activity.mean).any(axis=0)]
    return Plot(
        x=value_axis(tuned.label(0), drawn),
        y=Axis(
            Message("Mean activity of neuron {name}", name=tuned.neuron_name),
            padded_limits(np.ravel([curves.activity.low, curves.activity.high, curves.control])),
        ),
        marks=[*marks, key],
        controls=tuned.controls,
        note=tuned.note(
            "Bands: 95% t intervals over episodes."
            if bins.width
            else "Bars: 95% t intervals over episodes.",
            CURVE_NOTE,
            tuned.grouping.too_small(),
        ),
    )


def _curve_marks(tuned: Tuned, curves: Curves, row: int, group: Group) -> list[Mark]:
    x, control = tuned.bins[0].centres, curves.control[row]
    mean, low, high, _ = (values[row] for values in curves.activity)
    known = np.flatnonzero(np.isfinite(mean))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    banded = [at for at in stretches if len(at) > 1 and tuned.bins[0].width]
    alone = np.setdiff1d(known, np.concatenate([known[:0], *banded]))
    interval = joined(": ", group.name, "95% interval")
    of_control = joined(": ", group.name, _CONTROL)
    colour = group.colour if tuned.grouping.groups else "grey"
    part_of = group.label if tuned.grouping.groups else _CONTROL
    return [
        *(band(x[at], low[at], high[at], group.colour) for at in banded),
        error_bars(x[alone], low[alone], high[alone], group.colour, interval),
        Line(x, control, colour, width=0.7, opacity=0.5, name=of_control, part_of=part_of),
        Points(x[known], control[known], colour, "cross", 5, name=of_control, part_of=part_of),
        Line(x, mean, group.colour, group.dash, 1.8, label=group.label),
        Points(
            x[known],
            mean[known],
            group.colour,
            size=5,
            name=group.label,
            clicked=lambda point: tuned.opening(group.members, known[point]),
        ),
    ]


def tuning_all(run: AnyRun, selection: Selection) -> Plot:
    """Plot every neuron's mean against a signal, as a heat map of z-scores."""
    tuned = tuned_to(run, selection)
    episodes = tuned.grouping.trials.episodes
    controls = [
        [*tuned.controls[0], Choice.of("Sort by", SORT, selection)],
        [*tuned.controls[1], Choice.of("Show", SHOW, selection)],
    ]
    activity, control = tuning_of_all(episodes, tuned.visits)
    if why := tuned.why_empty(activity):
        return message_plot(why, controls)
    values, what = _shown(selection, activity, control)
    names, order, warning = neuron_names(episodes.units), np.arange(len(values)), ""
    if selection.read(SORT):  # the control keeps the activity's order, to be compared with it
        peaks = np.nanargmax(activity if selection.option_of(SHOW) == _CONTROL else values, axis=1)
        order = np.argsort(peaks, kind="stable")
        warning = caution(
            "Sorted by the peak in these episodes, which makes even noise look tuned."
        )
    row_of, count = np.argsort(order), len(order)
    kept = _filled(np.isfinite(values).any(axis=0))
    x = _cell_axis(tuned.label(0), tuned.bins[0], kept)
    label = Message("{what} (z-score)", what=what)
    scale = Scale.symmetric(label, np.nan_to_num([activity, values]).clip(-_MOST_Z, _MOST_Z))
    is_beyond = np.nanmax(np.abs(values)) > scale.high

    def box(neuron: int) -> tuple[float, float, float, float]:
        return *x.limits, row_of[neuron] - 0.5, row_of[neuron] + 0.5

    selected = Message("neuron {name}", name=tuned.neuron_name)
    most = _MOST_LABELLED if warning else 10
    return Plot(
        x=x,
        y=named_axis("Neuron", count, lambda row: Verbatim(names[order[row]]), most),
        marks=[
            HeatMap(values[order, kept], x.limits, (-0.5, count - 0.5), scale),
            outline(*box(selection.neuron), selected),
        ],
        neurons=NeuronPlaces(lambda x, y: int(order[nearest(y, count)]), box),
        clicked=lambda x, y: selection.with_neuron(order[nearest(y, count)]),
        controls=controls,
        note=tuned.note(
            warning,
            "Each neuron is z-scored over all steps.",
            "Some activity lies beyond the scale." if is_beyond else "",
            *_map_notes(tuned, values[:, kept]),
        ),
    )


def tuning_map(run: AnyRun, selection: Selection) -> Plot:
    """Plot the selected neuron's mean against two signals, as a heat map."""
    tuned = tuned_to(run, selection, signals=2)
    controls = [tuned.controls[0], [*tuned.controls[1], Choice.of("Show", SHOW, selection)]]
    curves, (across, up) = tuned.curves([tuned.members]), tuned.bins
    if why := tuned.why_empty(curves.activity.mean):
        return message_plot(why, controls)
    values, what = _shown(selection, curves.activity.mean, curves.control)
    values = values.reshape(len(up), len(across))
    columns, rows = (_filled(np.isfinite(values).any(axis=axis)) for axis in (0, 1))
    values = values[rows, columns]
    x, y = _cell_axis(tuned.label(0), across, columns), _cell_axis(tuned.label(1), up, rows)

    label = Message("{what}, neuron {name}", what=what, name=tuned.neuron_name)
    is_difference = selection.option_of(SHOW) == "beyond the step"
    both = np.r_[curves.activity.mean, curves.control]  # share a scale, so as to be compared
    low, high = float(np.nanmin(both)), float(np.nanmax(both))
    scale = Scale(label, low, high)
    if is_difference:  # never finer than half the activity's range, or rounding would look tuned
        scale = Scale.symmetric(label, np.nan_to_num(np.append(values, (high - low) / 2)))
    elif low < 0 < high or low == high:
        scale = Scale.symmetric(label, np.array([low, high]))

    def open_cell(at_x: float, at_y: float) -> Selection:
        row, column = _cell_at(at_y, y, rows), _cell_at(at_x, x, columns)
        return tuned.opening(tuned.members, row * len(across) + column)

    return Plot(
        x=x,
        y=y,
        marks=[HeatMap(values, x.limits, y.limits, scale)],
        clicked=open_cell,
        controls=controls,
        height_ratio=0.8,
        note=tuned.note(*_map_notes(tuned, values)),
    )


def _shown(
    selection: Selection, activity: np.ndarray, control: np.ndarray
) -> tuple[np.ndarray, str]:
    """Return the values that `SHOW` asks a heat map for, and their name."""
    shown = (activity, control, activity - control)[int(selection.read(SHOW))]
    names = "Mean activity", "Predicted by the step", "Activity beyond the step"
    return shown, translatable(names[int(selection.read(SHOW))])


def _map_notes(tuned: Tuned, values: np.ndarray) -> list[str]:
    """Return the sentences of a heat map, which cannot show several groups apart."""
    groups, which = tuned.grouping.shown, ""
    if len(groups) > 1:
        which = caution("All groups are taken together.")
    elif tuned.grouping.groups:
        which = caution(Message("Only {group}.", group=groups[0].label))
    absent = "Grey: too few episodes, or none." if np.isnan(values).any() else ""
    return [which, absent, _SHOWN_NOTES[tuned.selection.option_of(SHOW)]]


def _filled(has_values: np.ndarray) -> slice:
    """Return the bins from the first to the last that has a value."""
    first, last = np.flatnonzero(has_values)[[0, -1]].tolist()
    return slice(first, last + 1)


def _cell_axis(label: str, bins: Bins, kept: slice) -> Axis:
    """Make a heat map's axis. Values that are not evenly spaced each get a named cell."""
    centres, gaps = bins.centres[kept], np.diff(bins.centres)
    if bins.width or np.allclose(gaps, gaps[0], atol=0):
        limits = float(centres[0] - gaps[0] / 2), float(centres[-1] + gaps[0] / 2)
        return replace(value_axis(label, centres), limits=limits)
    return named_axis(label, len(centres), partial(_value_text, centres))


def _value_text(values: np.ndarray, index: int) -> str:
    return Verbatim(f"{values[index]:z.4g}".replace("-", "−"))


def _cell_at(position: float, axis: Axis, kept: slice) -> int:
    (low, high), cells = axis.limits, kept.stop - kept.start
    return int(kept.start + nearest((position - low) / (high - low) * cells - 0.5, cells))
