"""Correlations, means and shares with 95% intervals, principal components and readouts.

scipy is imported inside the functions, because it would slow the start of every command.
"""

from typing import NamedTuple

import numpy as np

_MOST_ROWS = 3000  # to which a readout is fitted
_MOST_DECOMPOSED = 512  # features, beyond which decomposing their covariance is slow
_Z_95 = 1.959964
_CONSTANT = 1e-7  # a float32 signal that varies less than this varies by rounding alone

Bounds = tuple[float, float]  # the lowest and the highest that a measure can be
UNBOUNDED: Bounds = (-np.inf, np.inf)
R2_BOUNDS: Bounds = (-np.inf, 1.0)


class Estimate(NamedTuple):
    """A value and the two ends of its 95% confidence interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        """The low end and the high end."""
        return self.low, self.high

    def within(self, bounds: Bounds) -> "Estimate":
        """Cut the interval off at the bounds. It covers the true value exactly as often."""
        low, high = np.clip([self.low, self.high], *bounds).tolist()
        return Estimate(self.value, low, high)


def correlations(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return Pearson's r between each of `columns` [row, column] and `target` [row].

    Returns:
        r as [column]. It is NaN where either is constant, or if there are fewer than three rows.
    """
    if len(target) < 3:
        return np.full(columns.shape[1], np.nan)
    x = columns - columns.mean(axis=0, dtype=float)
    y = target - target.mean(dtype=float)
    both_vary = (x.std(axis=0) > _CONSTANT) & (y.std() > _CONSTANT)
    spread = np.where(both_vary, x.std(axis=0) * y.std(), np.nan)
    return np.asarray(np.clip(y @ x / len(y) / spread, -1, 1))


def correlation_interval(r: float, count: int) -> Estimate:
    """Return Pearson's `r` of `count` independent pairs, with Fisher's 95% interval."""
    if count < 4 or np.isnan(r):
        return Estimate(r, np.nan, np.nan)
    centre = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    half_width = _Z_95 / np.sqrt(count - 3)
    return Estimate(r, float(np.tanh(centre - half_width)), float(np.tanh(centre + half_width)))


def mean_interval(mean: float, deviation: float, count: int) -> Estimate:
    """Return a mean with its 95% interval from Student's t.

    Args:
        mean: The mean of the values.
        deviation: The values' standard deviation with `ddof=0`, as numpy gives it by default.
        count: How many there are. With fewer than two, the interval is NaN.
    """
    from scipy.special import stdtrit

    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    half_width = stdtrit(count - 1, 0.975) * deviation / np.sqrt(count - 1)
    return Estimate(mean, mean - half_width, mean + half_width)


def standard_error(values: np.ndarray) -> float:
    """Return the standard error of the mean of `values`, or NaN with fewer than two."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan


def centred_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Subtract from each row of `values` [row, ...] the mean of its group in `groups` [row]."""
    order = np.argsort(groups, kind="stable")
    _, firsts, group, counts = np.unique(
        groups[order], return_index=True, return_inverse=True, return_counts=True
    )
    centred = values.astype(float)
    if len(centred):
        means = (np.add.reduceat(centred[order], firsts).T / counts).T
        centred[order] -= means[group]
    return centred


class Components(NamedTuple):
    """The principal components of some rows.

    Attributes:
        mean: [feature]: the rows' mean.
        axes: [feature, component]: the first few components. Any beyond the features are 0.
        shares: [component]: the share of the variance along each component, from the largest.
    """

    mean: np.ndarray
    axes: np.ndarray
    shares: np.ndarray

    def project(self, rows: np.ndarray) -> np.ndarray:
        """Return the coordinates [row, component] of `rows` [row, feature]."""
        return np.asarray((rows - self.mean) @ self.axes)


def components_of(rows: np.ndarray, count: int, all_shares: bool = True) -> Components:
    """Return the principal components of `rows` [row, feature], with the axes of `count`.

    Without `all_shares`, only those `count` are sure to have their shares. The cost then grows with
    the number of features, and not with its cube.
    """
    mean = rows.mean(axis=0, dtype=float)
    centred = rows - mean
    total = np.vdot(centred, centred)
    if all_shares or rows.shape[1] <= _MOST_DECOMPOSED or len(rows) <= count or not total > 0:
        variances, axes = np.linalg.eigh(centred.T @ centred)
    else:
        from scipy.sparse.linalg import svds

        start = np.random.default_rng(0).normal(size=min(rows.shape))
        _, sizes, right = svds(centred, count, v0=start)
        variances, axes = sizes**2, right.T
    order = np.argsort(variances, kind="stable")[::-1]
    variances, axes = np.maximum(variances[order], 0), axes[:, order[:count]]
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    missing = (0, count - axes.shape[1])
    axes = np.pad(axes * np.sign(largest), ((0, 0), missing))  # the same way up everywhere
    return Components(mean, axes, np.pad(variances / (total or 1), missing))


class LinearReadout(NamedTuple):
    """A linear function of some features, with `weights` [feature] and a `bias`."""

    weights: np.ndarray
    bias: float

    def of(self, features: np.ndarray) -> np.ndarray:
        """Return the readout [row] of `features` [row, feature]."""
        return np.asarray(features @ self.weights + self.bias)


def readout_rows(values: np.ndarray) -> np.ndarray:
    """Return the rows, in rising order, that `fit_readout` fits: a sample of the known `values`."""
    known = np.flatnonzero(np.isfinite(values))
    return np.sort(np.random.default_rng(0).permutation(known)[:_MOST_ROWS])


def fit_readout(features: np.ndarray, values: np.ndarray) -> LinearReadout:
    """Regress `values` [row] on the main components of `features` [row, feature].

    It takes a third as many components as there are rows, and leaves out the values that are NaN.
    """
    if not len(rows := readout_rows(values)):
        return LinearReadout(np.zeros(features.shape[1]), 0.0)
    mean, usual = features[rows].mean(axis=0, dtype=float), values[rows].mean(dtype=float)
    centred, target = features[rows] - mean, values[rows] - usual
    # Both products have the components' variances, and the smaller is the quicker to decompose.
    is_tall = len(centred) > len(mean)
    variances, axes = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    rounding = 100 * _CONSTANT * np.linalg.norm(features[rows])
    kept = np.flatnonzero(variances > rounding**2)[::-1][: len(rows) // 3]
    projected = (target @ centred if is_tall else target) @ axes[:, kept]
    solved = axes[:, kept] @ (projected / variances[kept])
    weights = solved if is_tall else solved @ centred
    return LinearReadout(weights, float(usual - mean @ weights))


def round_number(value: float) -> float:
    """Round a positive value to the nearest of 1, 2 and 5 times a power of ten."""
    power = int(np.floor(np.log10(value)))
    candidates = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(candidates, key=lambda candidate: abs(np.log(candidate / value)))
