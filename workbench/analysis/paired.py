"""Intervals for what a lesion changes, from episodes that were played with it and without it."""

import re

import numpy as np

from workbench.core.messages import Message
from workbench.core.statistics import Estimate

_ERROR_RATE = 0.05  # for 95% intervals
_FEWEST_UNUSUAL = 5  # episodes, below which Student's interval cannot be trusted


def mean_difference(differences: np.ndarray, comparisons: int = 1) -> Estimate:
    """Return the mean of paired differences, with Student's t interval.

    Args:
        differences: [episode], each between two episodes with the same start.
        comparisons: How many intervals must all hold at 95% (Bonferroni's correction).
    """
    from scipy.special import stdtrit

    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    t = stdtrit(count - 1, 1 - _ERROR_RATE / comparisons / 2)
    margin = float(t * differences.std(ddof=1) / np.sqrt(count))
    return Estimate(mean, mean - margin, mean + margin)


def typical_loss(losses: np.ndarray) -> int:
    """Return the episode with the median of the `losses` [episode] that are at least the mean."""
    (larger,) = np.nonzero(losses >= min(losses.mean(), losses.max()))
    return int(larger[np.argsort(losses[larger], kind="stable")[len(larger) // 2]])


def rarity_note(losses: np.ndarray) -> str:
    """Return a warning if nearly all `losses` [episode] are equal: t intervals then fail."""
    _, counts = np.unique(losses, return_counts=True)
    if len(losses) - counts.max() >= _FEWEST_UNUSUAL:
        return ""
    return Message(
        "Nearly all episodes lost the same, so an outcome rarer than 3 in {count:,} may be missed.",
        count=len(losses),
    )


def mean_estimates(values: np.ndarray) -> np.ndarray:
    """Return the means of `values` [..., episode] as [mean or low or high, ...], ignoring NaN."""
    rows = values.reshape(-1, values.shape[-1])
    by_row = np.array([mean_difference(row[~np.isnan(row)]) for row in rows]).reshape(-1, 3)
    return by_row.T.reshape(3, *values.shape[:-1])


def with_interval(estimate: Estimate, style: str, comparisons: int = 1) -> str:
    """Format an estimate as "0.12 (95% interval 0.10 to 0.14)", with numbers in `style`.

    With a style such as ".3g", all three have the same decimals. If the interval was corrected
    for several `comparisons`, the text says so.
    """
    if re.fullmatch(r"\.\dg", style) and np.isfinite(estimate).all() and np.mod(estimate, 1).any():
        size = float(np.median(np.abs(estimate)))
        if 1e-4 <= size < 1e6:
            style = f".{max(int(style[1:-1]) - 1 - int(np.floor(np.log10(size))), 0)}f"
    value, low, high = (format(number, f"z{style}") for number in estimate)
    if np.isnan(estimate.low):
        return value
    template = "{value} (95% interval {low} to {high})"
    if estimate.low == estimate.high:
        template = "{value} (with no spread)"
    elif comparisons > 1:
        template = "{value} (95% interval {low} to {high}, corrected for {count} tests)"
    return Message(template, value=value, low=low, high=high, count=comparisons)


def median_difference(differences: np.ndarray, comparisons: int = 1) -> Estimate:
    """Return the median, with the sign test's interval. Arguments are as in `mean_difference`."""
    from scipy.special import bdtr

    count = len(differences)
    median = float(np.median(differences)) if count else np.nan
    rank = int((bdtr(np.arange(count), count, 0.5) <= _ERROR_RATE / comparisons / 2).sum())
    if rank == 0:
        return Estimate(median, np.nan, np.nan)
    ordered = np.sort(differences)
    return Estimate(median, float(ordered[rank - 1]), float(ordered[-rank]))
