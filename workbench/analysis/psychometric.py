"""Behaviour against a condition: what each episode chose, and the points of the curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.analysis.episode_means import EpisodeMeans, episode_means
from workbench.analysis.grouping import Group, Grouping
from workbench.analysis.trials import Trials
from workbench.analysis.tuning import MOST_LEVELS
from workbench.core.conditions import CHOICE, MOST_GROUPS
from workbench.core.errors import WorkbenchError
from workbench.core.statistics import Bounds

_POINTS_IN_BIN = 3
_FEWEST_IN_POINT = 10  # episodes, for a bin to be split


class Point(NamedTuple):
    """Some episodes of one group, which are averaged and plotted at `x`."""

    group: Group
    members: np.ndarray
    x: float


def group_points(grouping: Grouping) -> list[Point]:
    """Return a point for each group on show: at its mean value, or for words at 0, 1, 2…"""
    centres = grouping.groups.centres if grouping.groups else np.zeros(1)
    return [Point(group, group.members, float(centres[group.number])) for group in grouping.shown]


def finer_points(grouping: Grouping) -> list[Point]:
    """Return the points of a curve, for which the few bins of a number would be too coarse.

    Up to `MOST_LEVELS` distinct values are each a point. Otherwise each bin is split into up to
    three parts of about equal count. No point has episodes of two groups.
    """
    groups = grouping.groups
    if groups is None or groups.edges is None:
        return group_points(grouping)
    levels, points = groups.condition.levels, []
    has_few_levels = len(levels) <= min(MOST_LEVELS, groups.counts.sum() / _FEWEST_IN_POINT)
    for group in grouping.shown:
        values, cuts = groups.condition.values[group.members], levels
        if not has_few_levels:
            parts = int(np.clip(len(values) // _FEWEST_IN_POINT, 1, _POINTS_IN_BIN))
            cuts = np.quantile(values, np.arange(parts) / parts, method="higher")
        part = np.searchsorted(cuts, values, "right")
        for number in np.unique(part):
            own = values[part == number]
            x = own[0] if has_few_levels else own.mean()
            points.append(Point(group, group.members[part == number], float(x)))
    return points


def means_at(points: Sequence[Point], values: np.ndarray, either: Bounds | None) -> EpisodeMeans:
    """Average `values` [episode] at each point. `either` is as for `episode_means`."""
    point_of = np.full(len(values), -1)
    for number, point in enumerate(points):
        point_of[point.members] = number
    return episode_means(values, point_of, len(points), either)


def choices_of(trials: Trials) -> np.ndarray | None:
    """Return each episode's choice as a word [episode], or None if they make none.

    It is the last value of a signal that is called `choice`, or else the last discrete action.
    """
    episodes = trials.episodes
    values = episodes.episodes.get(CHOICE)
    if CHOICE in trials.signals:
        values = episodes.steps[CHOICE][episodes.first_rows + episodes.lengths - 1]
    if values is None:
        return None
    if values.dtype.kind != "U":
        values = np.where(np.isfinite(values), np.char.mod("%g", values), "")
    if (count := len(np.unique(values))) > 10 * MOST_GROUPS:
        raise WorkbenchError(f"These episodes make {count:,} different choices, too many to plot")
    return np.where(values == "", "none", values)
