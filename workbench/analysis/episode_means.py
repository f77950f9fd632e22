"""The mean of each of many groups of episodes, with its 95% interval."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.conditions import FEWEST_IN_GROUP
from workbench.core.statistics import Bounds

SHARE: Bounds = (0.0, 1.0)


class EpisodeMeans(NamedTuple):
    """Arrays of [group]. A group with fewer than `FEWEST_IN_GROUP` values has only its count."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray

    def reshape(self, *shape: int) -> "EpisodeMeans":
        """Return the means with their groups laid out in this shape."""
        return EpisodeMeans(*(values.reshape(shape) for values in self))


def episode_means(
    values: np.ndarray, group: np.ndarray, groups: int, either: Bounds | None = None
) -> EpisodeMeans:
    """Average independent values by group, with Student's t interval or else Wilson's.

    Args:
        values: [episode]. NaN is left out.
        group: [episode]: from 0 to `groups` − 1, or negative to be left out.
        either: The only two values that occur, if that is so. The interval is then Wilson's, which
            is also right for a group in which all episodes have the same value.
    """
    from scipy.special import stdtrit

    is_used = np.isfinite(values) & (group >= 0)
    values, group = values[is_used].astype(float), group[is_used]
    count = np.bincount(group, minlength=groups)
    n = np.where(count >= FEWEST_IN_GROUP, count, np.nan)
    mean = np.bincount(group, values, groups) / n
    if either is None:
        variance = np.bincount(group, (values - mean[group]) ** 2, groups) / (n - 1)
        margin = stdtrit(n - 1, 0.975) * np.sqrt(variance / n)
        return EpisodeMeans(mean, mean - margin, mean + margin, count)
    lowest, span = either[0], either[1] - either[0]
    low, high = wilson_interval(np.clip((mean - lowest) / span, 0, 1), n)
    return EpisodeMeans(mean, lowest + span * low, lowest + span * high, count)


def wilson_interval(share: ArrayLike, count: ArrayLike, quantile: float = 0.975) -> np.ndarray:
    """Return Wilson's interval [low or high, ...] for a `share` [...] of `count` trials."""
    from scipy.special import ndtri

    share, extra = np.asarray(share), ndtri(quantile) ** 2 / np.asarray(count)
    margin = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    ends = np.array([(share + extra / 2 + side * margin) / (1 + extra) for side in (-1, 1)])
    return ends.clip(0, 1)


def two_values_of(values: np.ndarray) -> Bounds | None:
    """Return the only two numbers among `values`, which for all 0 or all 1 are both, or None."""
    levels = np.unique(values[np.isfinite(values)]).astype(float).tolist()
    if set(levels) <= set(SHARE):
        return SHARE
    return (levels[0], levels[1]) if len(levels) == 2 else None


def interval_note(either: Bounds | None) -> str:
    """Say which interval `episode_means` gives, for a plot that draws it as bars."""
    if either:
        return "Bars: 95% Wilson intervals over episodes."
    return "Bars: 95% t intervals over episodes."
