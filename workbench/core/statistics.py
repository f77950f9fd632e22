"""Correlations and paired differences, with 95% intervals."""

from typing import NamedTuple

import numpy as np

_Z_95 = 1.959964
_CONSTANT = 1e-7  # a float32 signal that varies less than this varies by rounding alone


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def correlations(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Pearson's r of each column; NaN where either is constant, or there are under three rows."""
    if len(target) < 3:
        return np.full(columns.shape[1], np.nan)
    x, y = columns - columns.mean(axis=0, dtype=float), target - target.mean(dtype=float)
    spread = np.where(
        (x.std(axis=0) > _CONSTANT) & (y.std() > _CONSTANT), x.std(axis=0) * y.std(), np.nan
    )
    return np.asarray(np.clip(y @ x / len(y) / spread, -1, 1))


def correlation_interval(r: float, count: int) -> Estimate:
    """By Fisher's transformation, for independent pairs."""
    if count < 4 or np.isnan(r):
        return Estimate(r, np.nan, np.nan)
    centre, reach = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)), _Z_95 / np.sqrt(count - 3)
    return Estimate(r, float(np.tanh(centre - reach)), float(np.tanh(centre + reach)))


def mean_interval(mean: float, deviation: float, count: int) -> Estimate:
    """By Student's t. `deviation` is that of the values themselves."""
    from scipy.special import stdtrit

    reach = stdtrit(count - 1, 0.975) * deviation / np.sqrt(count - 1) if count > 1 else np.nan
    return Estimate(mean, mean - reach, mean + reach)


def share_interval(hits: int, count: int) -> Estimate:
    """Wilson's, which holds near 0 and 1."""
    centre = (hits + _Z_95**2 / 2) / (count + _Z_95**2)
    reach = _Z_95 * np.sqrt(hits * (count - hits) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return Estimate(hits / count, centre - reach, centre + reach)


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan


def principal_components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows on their first two components, and each one's share of the variance."""
    centred = np.pad(
        rows - rows.mean(axis=0, dtype=float), ((0, 0), (0, max(2 - rows.shape[1], 0)))
    )
    variances, axes = np.linalg.eigh(centred.T @ centred)
    axes = axes[:, :-3:-1]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # the same way up everywhere
    return centred @ axes, variances[:-3:-1] / (variances.sum() or 1)
