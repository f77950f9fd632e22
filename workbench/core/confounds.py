"""Columns with which a regression holds a confound fixed, also where its code is not linear."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from workbench.core.episodes import Episodes

ROUNDING = 1e-10  # a variance that is this small a share of another is float32's

_MOST_LEFT_OUT = 0.01  # of the observation's variance, when its main components stand for it
_MOST_CURVES = 12  # for one confound
_MOST_CATEGORIES = 32
_MOST_FACTORS, _MOST_PRODUCTS = 48, 8


def last_known(episodes: Episodes, name: str) -> np.ndarray:
    """Return a signal [row], with each NaN replaced by the episode's last value before it."""
    values = episodes.steps[name]
    counts = np.isfinite(values) | (episodes.step_of_row == 0)
    return np.asarray(values[np.maximum.accumulate(np.arange(len(values)) * counts)])


def curves(values: np.ndarray, room: int, episodes: int) -> np.ndarray:
    """Return up to `room` functions [row, column] of a confound, whose code need not be linear.

    They are a cubic spline and a step at 0. A few values, or whole numbers that may be categories
    and that the number of `episodes` can fit, are coded one-hot instead.
    """
    distinct = np.unique(values)
    room = int(np.clip(room, 1, _MOST_CURVES))
    may_be_categories = len(distinct) <= min(_MOST_CATEGORIES, episodes // 3)
    if len(distinct) <= room + 1 or (may_be_categories and (distinct % 1 == 0).all()):
        return np.asarray(values[:, None] == distinct, float)
    x = (values - values.mean()) / values.std()
    knots = np.quantile(x, np.linspace(0, 1, max(room - 2, 2))[1:-1])
    pieces = np.maximum(x[:, None] - knots, 0) ** 3
    return np.column_stack([x, x**3, x**2, values > 0, pieces])[:, :room]


def main_components(features: np.ndarray) -> np.ndarray | None:
    """Return [row, component], or None if half as many as there are rows leave too much out."""
    varying = features[:, np.ptp(features, axis=0) > 0].astype(float)
    standard = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    components, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    variances, most = sizes**2, len(features) // 2
    if variances[most:].sum() > _MOST_LEFT_OUT * variances.sum():
        return None
    return components[:, : min(most, (variances > ROUNDING * variances.sum()).sum())]


def basis_of(columns: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span the same space."""
    lengths = np.linalg.norm(columns, axis=0)
    basis, sizes, _ = np.linalg.svd(
        columns[:, lengths > 0] / lengths[lengths > 0], full_matrices=False
    )
    return basis[:, sizes**2 > ROUNDING]


def residuals_of(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return `values` [row, ...] less their projection onto an orthonormal `basis`."""
    return np.asarray(values - basis @ (basis.T @ values))


def all_products(factors: Sequence[np.ndarray], room: int) -> list[np.ndarray]:
    """Return each product [row] of two signals' `factors` [row, column], or none past `room`."""
    pairs = list(combinations(factors, 2))
    if sum(first.shape[1] * second.shape[1] for first, second in pairs) > room:
        return []
    return [one * other for first, second in pairs for one in first.T for other in second.T]


def with_products(
    basis: np.ndarray, factors: np.ndarray, to_explain: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Add those products of two confounds that clearly explain something, as a context's would.

    Args:
        basis: [row, column]: what is held fixed so far.
        factors: [row, factor]: the confounds.
        to_explain: From a basis to what it leaves [row, ...] of the quantity and of the activity.
    """
    factors = factors[:, np.ptp(factors, axis=0) > 0][:, :_MOST_FACTORS]
    standard = (factors - factors.mean(axis=0)) / factors.std(axis=0)
    first, second = np.triu_indices(standard.shape[1])
    products = standard[:, first] * standard[:, second]
    least_t_squared = 2 * np.log(len(first) + 1) + 6  # which chance seldom reaches
    for _ in range(min(_MOST_PRODUCTS, (len(basis) - basis.shape[1]) // 4) if len(first) else 0):
        left, unexplained = residuals_of(products, basis), to_explain(basis)
        left[:, left.var(axis=0) < 1e-6] = 0
        squares = np.outer((left**2).sum(axis=0), (unexplained**2).sum(axis=0))
        shares = ((left.T @ unexplained) ** 2 / np.maximum(squares, 1e-300)).max(axis=1)
        best = shares.argmax()
        if shares[best] * (len(basis) - basis.shape[1]) < least_t_squared * (1 - shares[best]):
            break
        basis = basis_of(np.column_stack([basis, left[:, best]]))
    return basis
