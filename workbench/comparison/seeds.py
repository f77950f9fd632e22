"""Statistics over seeds: means and their differences, with 95% intervals by Student's t.

scipy is imported only when it is first needed, because it would slow the start of every command.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from workbench.core.statistics import Estimate

LEVEL = 0.05  # a verdict needs a corrected p value below this
FEWEST_TO_TRIM = 4  # with fewer seeds, the interquartile mean is the mean
_SIMULATED_SCORES = 400_000


class TTestResult(NamedTuple):
    """A t test's estimate and two-sided p value. They are NaN with too few seeds."""

    estimate: Estimate
    p_value: float


def mean(scores: Sequence[float]) -> Estimate:
    """The mean of one score for each seed. A single seed has no interval."""
    return paired_test(scores).estimate


def mean_on_shared_episodes(scores: Sequence[float], margins: Sequence[float]) -> Estimate:
    """Return the mean over seeds that were all measured on the same episodes.

    They share the luck of that sample, which more seeds do not average away. So the mean of
    `margins`, the half-widths of their own intervals, is added to the interval in quadrature.
    """
    return widen_interval(mean(scores), margins)


def widen_interval(estimate: Estimate, margins: Sequence[float]) -> Estimate:
    """Add the mean of `margins` to the half-width of an interval, in quadrature."""
    if not np.nan_to_num(margins).any():
        return estimate
    value, _, high = estimate
    margin = float(np.hypot(high - value, np.nan_to_num(margins).mean()))
    return Estimate(value, value - margin, value + margin)


def paired_test(differences: Sequence[float]) -> TTestResult:
    """Student's t test of one difference for each seed."""
    count = len(differences)
    if count < 2:
        return _without_interval(differences[0] if count else np.nan)
    return _t_test(float(np.mean(differences)), _variance_of_mean(differences), count - 1)


def unpaired_test(scores: Sequence[float], baseline: Sequence[float]) -> TTestResult:
    """Welch's t test of the mean of `scores` less the mean of `baseline`."""
    if not scores or not baseline:
        return _without_interval(np.nan)
    difference = float(np.mean(scores) - np.mean(baseline))
    if min(len(scores), len(baseline)) < 2:
        return _without_interval(difference)
    ours, theirs = _variance_of_mean(scores), _variance_of_mean(baseline)
    share = ours / (ours + theirs or 1)
    degrees = 1 / (share**2 / (len(scores) - 1) + (1 - share) ** 2 / (len(baseline) - 1))
    return _t_test(difference, ours + theirs, degrees)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of p values for their number. A NaN is no test, and stays NaN."""
    corrected = np.array(p_values, float)
    tested = np.flatnonzero(~np.isnan(corrected))
    smallest_first = tested[np.argsort(corrected[tested])]
    scaled = corrected[smallest_first] * np.arange(len(tested), 0, -1)
    corrected[smallest_first] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(p_value) for p_value in corrected]


def interquartile_mean(scores: Sequence[float]) -> Estimate:
    """The mean without the lowest and the highest quarter of the seeds, each rounded down."""
    if len(scores) < FEWEST_TO_TRIM:
        return mean(scores)
    value, standard_error = _trimmed_mean_and_error(np.array(scores, float))
    reach = _trimmed_critical_value(len(scores)) * standard_error
    return Estimate(float(value), float(value - reach), float(value + reach))


def _trimmed_mean_and_error(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interquartile mean of scores[..., seed], and Yuen's standard error for it."""
    count = scores.shape[-1]
    dropped = count // 4
    kept = np.sort(scores, axis=-1)[..., dropped : count - dropped]
    winsorised = np.clip(scores, kept[..., :1], kept[..., -1:])
    kept_count = kept.shape[-1]
    variance = count * winsorised.var(axis=-1) / (kept_count * (kept_count - 1))
    return kept.mean(axis=-1), np.sqrt(variance)


@cache
def _trimmed_critical_value(count: int) -> float:
    """Return the critical value for an interquartile mean, by simulating normal scores.

    Student's t is only near to it, and its intervals would cover 93.5%.
    """
    samples = max(_SIMULATED_SCORES // count, 4000)
    value, standard_error = _trimmed_mean_and_error(
        np.random.default_rng(0).standard_normal((samples, count))
    )
    return float(np.quantile(np.abs(value) / standard_error, 1 - LEVEL))


def _variance_of_mean(scores: Sequence[float]) -> float:
    with np.errstate(invalid="ignore"):  # an infinite score gives NaN
        return float(np.var(scores, ddof=1)) / len(scores)


def _t_test(difference: float, variance: float, degrees: float) -> TTestResult:
    """Test an estimate that has this variance and these degrees of freedom.

    The functions of scipy.stats give the same numbers, but take a millisecond for each test, and
    half a second to import, which the window would spend while it waits for an analysis.
    """
    from scipy.special import stdtr, stdtrit

    if variance == 0:  # every seed has the same score
        return TTestResult(Estimate(difference, difference, difference), float(difference == 0))
    error = variance**0.5
    reach = float(stdtrit(degrees, 1 - LEVEL / 2)) * error
    p_value = 2 * float(stdtr(degrees, -abs(difference) / error))
    return TTestResult(Estimate(difference, difference - reach, difference + reach), p_value)


def _without_interval(value: float) -> TTestResult:
    return TTestResult(Estimate(float(value), np.nan, np.nan), np.nan)
