"""Statistics over seeds: means and interquartile means, with 95% bootstrap intervals."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from workbench.analysis.statistics import Estimate

_RESAMPLES = 10_000

Statistic = Callable[[np.ndarray], np.ndarray]  # along the last axis


def mean(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.mean(axis=-1))


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Without the lowest and the highest quarter, each rounded down."""
    count = values.shape[-1]
    return np.asarray(np.sort(values, axis=-1)[..., count // 4 : count - count // 4].mean(axis=-1))


def tail(count: int) -> float:
    """The share of resamples left out at each end.

    With few seeds, 2.5% gives too narrow an interval. This is Hesterberg's expanded percentile.
    """
    from scipy.special import ndtr, stdtrit

    return float(ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025)))


@lru_cache(maxsize=512)
def estimate(values: tuple[float, ...], statistic: Statistic = mean) -> Estimate:
    """One seed has no interval."""
    seeds = np.sort(values)
    if len(seeds) < 2:
        return Estimate(float(seeds[0]) if len(seeds) else np.nan, np.nan, np.nan)
    resampled = statistic(np.random.default_rng(0).choice(seeds, (_RESAMPLES, len(seeds))))
    low, high = np.quantile(resampled, [tail(len(seeds)), 1 - tail(len(seeds))])
    return Estimate(float(statistic(seeds)), float(low), float(high))
