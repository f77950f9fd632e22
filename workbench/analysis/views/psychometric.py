"""Behaviour against the condition: each group's return, and the share of each choice."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import NamedTuple, get_args

import numpy as np

from workbench.analysis.episode_means import SHARE, EpisodeMeans, interval_note, two_values_of
from workbench.analysis.grouping import BINS, Grouping, grouping_of, typical_member
from workbench.analysis.plotting import message_plot, named_choice, value_axis
from workbench.analysis.psychometric import (
    Point,
    choices_of,
    finer_points,
    group_points,
    means_at,
)
from workbench.analysis.trials import Trials
from workbench.core.conditions import CHOICE, FEWEST_IN_GROUP
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.core.statistics import Bounds
from workbench.plots.colours import series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Mark,
    Plot,
    Points,
    Symbol,
    error_bars,
    padded_limits,
)
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

PLOTTED = "plotted"  # the selection's choice
EVERY_CHOICE, LAST_STEP, LAST_ACTION = "every choice", "last step", "last action"
NO_CHOICE = "These episodes have no discrete action, so they make no choice to plot."

_NUMBER = re.compile(r"-?\d+$")  # of a choice that has no name, such as "action 1"
_MOST_CHOICES = 6  # in one plot
_DODGE = 0.012  # of the x axis, between the points of two choices


class Measured(NamedTuple):
    """One number [episode] to average at each point. `either` is as for `episode_means`."""

    name: str
    values: np.ndarray
    either: Bounds | None = None


class Behaviour(NamedTuple):
    """What the psychometric curve plots: its axis's label, its series, and their control."""

    label: str
    series: Sequence[Measured]
    note: str
    control: Choice


def group_returns(run: AnyRun, selection: Selection) -> Plot:
    """Plot each group's mean return, with its interval."""
    grouping = grouping_of(run, selection)
    returns = grouping.trials.episodes.episodes.get("reward")
    if returns is None or not np.isfinite(returns).any():
        raise WorkbenchError("These episodes have no rewards.")
    series = Measured("Mean return", returns, two_values_of(returns))
    opening = partial(grouping.trials.opening, selection)
    return _plot_at(run, group_points(grouping), grouping, series.name, [series], opening)


def psychometric(run: AnyRun, selection: Selection) -> Plot:
    """Plot the share of each choice against the condition, or what stands for a choice."""
    grouping = grouping_of(run, selection)
    trials = grouping.trials
    if (behaviour := behaviour_of(run, trials, selection)) is None:
        return message_plot(NO_CHOICE, [])
    points = curve_points(grouping, selection)

    def at_choice(episode: int) -> Selection:
        return trials.opening(selection, episode, trials.episodes.lengths[episode] - 1)

    plot = _plot_at(run, points, grouping, behaviour.label, behaviour.series, at_choice)
    counts, split = [len(point.members) for point in points], ""
    if len(points) > len(grouping.shown):
        words = "Groups are split into points of {fewest:,} to {most:,} episodes."
        if min(counts) == max(counts):
            words = "Groups are split into points of {most:,} episodes."
        split = Message(words, fewest=min(counts), most=max(counts))
    if grouping.groups is None:
        split = caution("Group by a condition to have more than one point.")
    plot = replace(plot, controls=[[behaviour.control]])
    if plot.comparable is None:
        return plot
    # A plot over seeds has one line for each arm, so it shows one choice.
    chosen = selection.with_choices(**{PLOTTED: behaviour.series[0].name})
    return replace(
        plot,
        note=sentences(behaviour.note, split, plot.note),
        comparable=replace(plot.comparable, selection=chosen),
    )


def curve_points(grouping: Grouping, selection: Selection) -> list[Point]:
    """Return the curve's points, which are just the groups if the user has set their number."""
    return finer_points(grouping) if np.isnan(selection.read(BINS)) else group_points(grouping)


def behaviour_of(run: AnyRun, trials: Trials, selection: Selection) -> Behaviour | None:
    """Return what the selection asks the psychometric curve for, or None if it has nothing."""
    episodes, choices = trials.episodes, choices_of(trials)
    if choices is None:
        if "action" not in trials.signals:
            return None
        _, control = named_choice("Plot", PLOTTED, [LAST_ACTION], selection)
        last = episodes.steps["action"][episodes.first_rows + episodes.lengths - 1]
        note = "The action is continuous, so its mean at the last step stands for the choice."
        return Behaviour("Mean last action", [Measured(LAST_ACTION, last)], note, control)

    words, counts = np.unique(choices, return_counts=True)
    names = list(run.browser.discrete_actions())
    is_action = CHOICE not in trials.signals
    names = names if set(words.tolist()) <= set(names) else words.tolist()
    asked = selection.choice(PLOTTED)
    if len({_NUMBER.sub("#", name) for name in (asked, *names)}) == 1:  # a seed may never take it
        names = list(dict.fromkeys([*names, asked]))
    made = [name for name in names if name in words]
    usual = made[-1] if len(made) <= 2 else EVERY_CHOICE
    if len(made) == 1 and np.ptp(episodes.lengths):
        usual = LAST_STEP
    options = list(dict.fromkeys([*names, EVERY_CHOICE, LAST_STEP]))
    plotted, control = named_choice("Plot", PLOTTED, options, selection, usual)
    note = "A choice is an episode's last action." if is_action else ""
    if len(made) == 1:
        note = caution(Message("Every episode ends with “{name}”.", name=translatable(made[0])))
    if plotted == LAST_STEP and plotted not in names:
        steps = (episodes.lengths - 1.0) * trials.steps_per_row
        label = "Mean step of the last action"
        if len(made) == 1:
            label = Message("Mean step of “{name}”", name=translatable(made[0]))
        return Behaviour(label, [Measured(LAST_STEP, steps)], note, control)

    shown, label = [plotted], Message("Share that choose “{name}”", name=translatable(plotted))
    if plotted not in names:
        commonest = words[np.argsort(-counts, kind="stable")[:_MOST_CHOICES]]
        shown = [name for name in made if name in commonest]
        label = Message("Share of episodes")
        if len(shown) < len(made):
            fewer = Message("Only the {count} commonest choices are shown.", count=len(shown))
            note = sentences(note, caution(fewer))
    shares = [Measured(name, choices == name, SHARE) for name in shown]
    return Behaviour(label, shares, note, control)


def _plot_at(
    run: AnyRun,
    points: Sequence[Point],
    grouping: Grouping,
    label: str,
    series: Sequence[Measured],
    opening: Callable[[int], Selection],
) -> Plot:
    """Plot each series' means. A point has its group's colour, and its series' symbol."""
    means = [means_at(points, own.values, own.either) for own in series]
    if np.isnan(means[0].mean).all():
        words = "No group has the {count} episodes that a mean takes."
        return message_plot(Message(words, count=FEWEST_IN_GROUP), [])
    x = np.array([point.x for point in points])
    axis, is_several = _condition_axis(grouping, x, run.lab_setup.has_own_signals), len(series) > 1
    is_curve = grouping.groups is not None and grouping.groups.is_numeric
    gap = np.ptp(axis.limits) * _DODGE * (1 if is_curve else 2.5)
    marks: list[Mark] = []
    symbols = cycle(symbol for symbol in get_args(Symbol) if symbol != "cross")
    for number, (own, found, symbol) in enumerate(zip(series, means, symbols, strict=False)):
        shift = float(gap * (number - (len(series) - 1) / 2))
        name = translatable(own.name)
        if is_curve:
            dash = series_style(number)[1]
            marks.append(Line(x + shift, found.mean, "grey", dash, 1, name=name))
        marks += _point_marks(points, own, found, shift, symbol, opening, is_labelled=not number)
        if is_several:
            marks.append(Points([], [], "ink", symbol, filled=False, label=name))

    ends = np.ravel([[found.low, found.high] for found in means])
    is_share = series[0].values.dtype == bool
    few = sum(p.group.has_mean and len(p.members) < FEWEST_IN_GROUP for p in points)
    words = "{count} points have too few episodes, and are left out."
    return Plot(
        x=axis,
        y=Axis(label, padded_limits(SHARE if is_share else ends)),
        marks=marks,
        note=sentences(
            interval_note(series[0].either),
            grouping.too_small(),
            caution(Message(words, count=few) if few else ""),
            grouping.note,
        ),
        comparable=Comparable([Line(x, means[0].mean, "ink", label=label)], has_words=not is_curve),
    )


def _point_marks(
    points: Sequence[Point],
    series: Measured,
    means: EpisodeMeans,
    shift: float,
    symbol: Symbol,
    opening: Callable[[int], Selection],
    is_labelled: bool,
) -> list[Mark]:
    """Return each group's points and bars. A click on a share opens an episode that so chose."""

    def open_point(among: Sequence[int], index: int) -> Selection:
        members = points[among[index]].members
        values = series.values[members]
        if values.dtype == bool:
            return opening(int(members[values.argmax()]))
        return opening(typical_member(values, members))

    marks: list[Mark] = []
    for group in {point.group.number: point.group for point in points}.values():
        own = [n for n, point in enumerate(points) if point.group is group]
        if not (own := [n for n in own if np.isfinite(means.mean[n])]):
            continue
        x, name = np.array([points[n].x for n in own]), joined(": ", group.name, series.name)
        interval = joined(": ", name, "95% interval")
        marks += [
            error_bars(x + shift, means.low[own], means.high[own], group.colour, interval),
            Points(
                x + shift,
                means.mean[own],
                group.colour,
                symbol,
                label=group.label if is_labelled else "",
                name=name,
                exact_x=x,
                clicked=partial(open_point, own),
            ),
        ]
    return marks


def _condition_axis(grouping: Grouping, x: np.ndarray, has_own_words: bool) -> Axis:
    groups = grouping.groups
    if groups is None:
        return Axis("", (-0.5, 0.5), [(0, grouping.shown[0].name)])
    if groups.is_numeric:
        return value_axis(grouping.title, np.r_[x, groups.centres])
    words = groups.labels if has_own_words else map(translatable, map(str, groups.labels))
    names = [Message("{name}", name=word) for word in words]
    return Axis(grouping.title, (-0.5, len(groups) - 0.5), list(enumerate(names)))
