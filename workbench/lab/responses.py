"""`lab.tuning` and `lab.psychometric`: how activity and choices depend on a signal or condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.grouping import grouping_of
from workbench.analysis.progress import with_progress
from workbench.analysis.psychometric import means_at
from workbench.analysis.trials import trials_job
from workbench.analysis.views.psychometric import NO_CHOICE, PLOTTED, behaviour_of, curve_points
from workbench.analysis.views.tuning import CURVE_NOTE, ROWS, tuned_to
from workbench.core.episodes import neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.messages import sentences
from workbench.core.names import match_name
from workbench.export.request import apply_settings
from workbench.lab.results import Description, Display
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in

_MEAN_COLUMNS = (
    Column("Episodes", ","),
    *(Column(t, "z.3g") for t in ("Mean", "95% low", "95% high")),
)


@dataclass(frozen=True, eq=False, repr=False)
class TuningCurve(Description):
    """One neuron's mean activity in each bin of a signal, for each group of episodes.

    Attributes:
        signal: The name of the signal.
        neuron: The neuron's name.
        groups: The name of each group. With no condition there is one, of all the episodes.
        values: [bin]: the signal at the centre of each bin.
        mean: [group, bin]: the mean over the episodes that visit a bin, if at least three do.
        interval: [group, bin, low or high]: the 95% t interval of `mean`.
        control: [group, bin]: what the neuron's mean at each step predicts for the same steps.
        counts: [group, bin]: how many episodes visit each bin.
    """

    signal: str
    neuron: str
    groups: Sequence[str]
    values: np.ndarray = field(repr=False)
    mean: np.ndarray = field(repr=False)
    interval: np.ndarray = field(repr=False)
    control: np.ndarray = field(repr=False)
    counts: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class PsychometricCurve(Description):
    """The share of a choice at each value of a condition.

    Attributes:
        condition: The name of the condition.
        plotted: What is averaged: a choice, "last step" or "last action".
        groups: [point]: the name of the group to which each point belongs.
        values: [point]: the condition's mean value at each point, or its word.
        mean: [point]: the share of the choice, or the mean step or action. It takes three episodes.
        interval: [point, low or high]: Wilson's 95% interval for a share, and otherwise Student's.
        counts: [point]: how many episodes each has.
    """

    condition: str
    plotted: str
    groups: Sequence[str] = field(repr=False)
    values: np.ndarray = field(repr=False)
    mean: np.ndarray = field(repr=False)
    interval: np.ndarray = field(repr=False)
    counts: np.ndarray = field(repr=False)


def tuning(
    source: Source,
    signal: str,
    *,
    neuron: int | str = 0,
    condition: str | None = None,
    at: str | None = None,
    bins: int | None = None,
    signal_bins: int | None = None,
    checkpoint: int | None = None,
) -> TuningCurve:
    """Average a neuron's activity in the bins of a signal, beside what the step alone predicts.

    Each episode counts once in each bin that it visits, since its steps are not independent. A
    neuron that is only a clock looks tuned to any signal that goes with time, but its `mean` then
    equals its `control`.

    Args:
        source: A run, its name, a runner or `Episodes`.
        signal: The name of a recorded signal, of a number that each episode has, or "step".
        neuron: A column of the hidden state, or a neuron's name such as "h3".
        condition: What to group the episodes by, such as "cue". Each group gets a curve.
        at: The name of an event, to use only each episode's step at that event.
        bins: Into how many groups to sort a condition that is a number.
        signal_bins: About how many bins of equal width the signal gets. The default is 15, and a
            signal with up to 25 distinct values is averaged at each.
        checkpoint: Which saved network to use. The default is the latest.

    Returns:
        The means with their intervals, counts and control.

    Example:
        >>> curve = lab.tuning("capture", "arrival_step", neuron=13, condition="speed")
        >>> curve.mean.shape == (4, len(curve.values))
        True
    """
    settings = {"signal": signal, "condition": condition, "bins": bins, "signal_bins": signal_bins}
    settings |= {"align": at, "rows": ROWS.options[1]} if at else {}
    run = _one_run(source, "A neuron belongs to one network, so give one run")
    names = neuron_names(run.lab_setup.units())
    number = names.index(match_name(neuron, names, "neuron")) if isinstance(neuron, str) else neuron
    if not hasattr(number, "__index__"):
        raise WorkbenchError(f"neuron must be a whole number or a name, not {neuron!r}")
    selection, options = _selected(run, "tuning", Selection(checkpoint, 0, int(number)), settings)
    tuned = tuned_to(run, selection)
    groups, centres = tuned.grouping.shown, tuned.bins[0].centres
    (mean, low, high, counts), control = tuned.curves([group.members for group in groups])
    if why := tuned.why_empty(mean):
        raise WorkbenchError(why)

    rows = [
        [str(group.name), *cells]
        for group, *own in zip(groups, counts, mean, low, high, control, strict=True)
        for cells in zip(*(column.tolist() for column in (centres, *own)), strict=True)
        if cells[1]
    ]
    columns = [Column("Group", numeric=False), Column(tuned.signals[0], "z.4g"), *_MEAN_COLUMNS]
    note = tuned.note("The 95% interval is Student's t, over episodes.", CURVE_NOTE)
    table = partial(Table, [*columns, Column("The step alone", "z.3g")], rows, note=note)
    values: dict[str, Any] = {
        "signal": tuned.signals[0],
        "neuron": str(tuned.neuron_name),
        "groups": [str(group.name) for group in groups],
        "values": centres,
        "mean": mean,
        "interval": np.stack([low, high], axis=-1),
        "control": control,
        "counts": counts,
    }
    return TuningCurve(Display(run, "tuning", options, table, values), **values)


def psychometric(
    source: Source,
    condition: str,
    *,
    choice: str | None = None,
    bins: int | None = None,
    checkpoint: int | None = None,
) -> PsychometricCurve:
    """Measure the share of episodes that make a choice, at each value of a condition.

    A choice is an episode's last action, or the last value of a signal that is called "choice".
    Where every episode ends with the same action, as in capture, its step is averaged instead.
    So is the last action itself, if it is one continuous number.

    Args:
        source: A run, its name, a runner or `Episodes`.
        condition: What to group the episodes by, such as "signed_strength" or "cue".
        choice: The choice to count, or "last step". The default is the last of those that are made.
        bins: Into how many points to sort a condition that is a number. By default, up to 25
            distinct values are each a point, and more make up to 12 points.
        checkpoint: Which saved network to use. The default is the latest.

    Returns:
        The shares with their intervals and counts.

    Example:
        >>> strength = np.repeat([-1, -0.5, 0.5, 1], 10)
        >>> trials = workbench.Episodes.from_trials(
        ...     hidden=np.zeros((40, 5, 2)), signals={"strength": strength, "choice": strength > 0}
        ... )
        >>> lab.psychometric(trials, "strength").mean.tolist()
        [0.0, 0.0, 1.0, 1.0]
    """
    run = _one_run(source, 'Give one run. workbench.figure("psychometric", runs) draws several')
    if not condition:
        raise WorkbenchError("Name a condition, such as a signal that is constant in each episode")
    settings = {"condition": condition, "bins": bins, PLOTTED: choice}
    selection, options = _selected(run, "psychometric", Selection(checkpoint), settings)
    grouping = grouping_of(run, selection)
    if (behaviour := behaviour_of(run, grouping.trials, selection)) is None:
        raise WorkbenchError(NO_CHOICE)
    series, points, groups = (
        behaviour.series[-1],
        curve_points(grouping, selection),
        grouping.groups,
    )
    assert groups is not None
    options["settings"][PLOTTED] = series.name
    mean, low, high, counts = means_at(points, series.values, series.either)
    x = np.array([point.x for point in points]) if groups.is_numeric else groups.condition.levels

    rows = list(zip(*(column.tolist() for column in (x, counts, mean, low, high)), strict=True))
    columns = [Column(groups.condition.name, "z.4g", groups.is_numeric), *_MEAN_COLUMNS]
    kind = "Wilson" if series.either else "t"
    what = (
        f"Mean: the share that choose “{series.name}”." if series.either else f"{behaviour.label}."
    )
    note = sentences(what, f"It has a 95% {kind} interval.", behaviour.note, grouping.note)
    values: dict[str, Any] = {
        "condition": groups.condition.name,
        "plotted": str(series.name),
        "groups": [str(point.group.name) for point in points],
        "values": x,
        "mean": mean,
        "interval": np.stack([low, high], axis=-1),
        "counts": counts,
    }
    table = partial(Table, columns, rows, note=note)
    return PsychometricCurve(Display(run, "psychometric", options, table, values), **values)


def _one_run(source: Source, refusal: str) -> Run:
    run, *others = networks_in(source).runs
    if others:
        raise WorkbenchError(refusal)
    return run


def _selected(
    run: Run, view: str, selection: Selection, settings: Mapping[str, object]
) -> tuple[Selection, dict[str, Any]]:
    """Check a view's settings, and return its selection and the options that draw the same."""
    given = {name: str(value) for name, value in settings.items() if value is not None}
    selection = apply_settings(selection, [run.study.view(view)], given)
    with_progress(trials_job(run, selection.checkpoint), run)
    options = {"checkpoint": selection.checkpoint, "neuron": selection.neuron, "settings": given}
    return selection, options
