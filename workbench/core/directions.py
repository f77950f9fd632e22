"""The direction in which a population of neurons carries a quantity, with its controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.core.confounds import (
    ROUNDING,
    all_products,
    basis_of,
    curves,
    last_known,
    main_components,
    residuals_of,
    with_products,
)
from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.messages import Message
from workbench.core.moments import moments_in
from workbench.core.names import match_name
from workbench.core.observation_features import Columns, ObservationCoder, observations_at
from workbench.core.observations import OBSERVATION
from workbench.core.signals import OWN_COLUMNS
from workbench.core.statistics import LinearReadout, centred_within, fit_readout, readout_rows

FEWEST_EPISODES = 10
CONTROLS = 20  # directions
REFITS = 10

_ENOUGH_EPISODES = 100  # to fit the moment's own step alone
_ENOUGH_ROWS = 1000
_WIDEST_WINDOW = 0.1  # on each side of the moment, as a share of an episode
_LEAST_READOUT_R2 = 0.8
_MOST_CATEGORIES = 8
_LEAST_OWN_VARIANCE = 0.05  # the share of the quantity's that its confounds must leave


@dataclass(frozen=True, eq=False)
class Direction:
    """Regression coefficients of the hidden state on one quantity.

    Attributes:
        vector: [neuron]: how the activity differs where the quantity is higher by 1.
        controls: [control, neuron]: the same fit, with the quantity shuffled between episodes.
        errors: [refit, neuron]: how a fit to other episodes might differ, by the wild bootstrap.
        readout: From a state to the quantity, if one does well on episodes that it was not fit to.
        limits: The lowest and the highest value of the quantity that were fitted.
        deviation: The quantity's standard deviation in the fitted rows.
        between: If it has few values, the two whose difference the direction is.
        episodes: How many were fitted.
        held_fixed: The confounds that were regressed beside it.
        entangled: Confounds left out because the quantity hardly varies apart from them.
        not_held: Confounds left out because too few episodes have them or they are too large.
    """

    vector: np.ndarray
    controls: np.ndarray
    errors: np.ndarray
    readout: LinearReadout | None
    limits: tuple[float, float]
    deviation: float
    between: tuple[float, float] | None
    episodes: int
    held_fixed: Sequence[str]
    entangled: Sequence[str]
    not_held: Sequence[str]

    def within_range(self, activity: np.ndarray, amount: float) -> np.ndarray:
        """Return as much of `amount` [episode] as keeps `activity` [episode, neuron] in range.

        That is, as keeps the quantity that the state stands for within its `limits`. The push is
        shortened as a whole, since to clip each neuron would turn it to another direction.
        """
        if self.readout is None:
            return np.full(len(activity), amount)
        now = self.readout.of(activity)
        low, high = np.minimum(self.limits[0], now), np.maximum(self.limits[1], now)
        return np.asarray(np.clip(now + amount, low, high) - now)


def fit_direction(
    episodes: Episodes,
    quantity: str,
    confounds: Sequence[str],
    event: str,
    step: int,
    memoryless_at: Callable[[np.ndarray], np.ndarray | None] = lambda rows: None,
    observed_at: Callable[[np.ndarray], Columns] | None = None,
) -> Direction:
    """Regress the hidden state on a quantity and its confounds, `step` steps after an event.

    The present observation is always a confound. With few episodes, or too few to hold the
    confounds fixed, the steps around the moment are fitted too, and each has a mean of its own.

    Args:
        episodes: Recorded episodes, with `hidden`, the quantity and its confounds as steps.
        quantity: The name of a signal.
        confounds: The names of others, whose share of the activity is to stay out of the direction.
        memoryless_at: Gives the activity [row, neuron] that some rows' observations lead to with no
            memory. With it, the observation is held fixed also where it is read nonlinearly.
        observed_at: Gives `observations_at` some rows, if it can without reading whole columns.
    """
    others = [name for name in episodes.steps if name not in OWN_COLUMNS and "/" not in name]
    quantity = match_name(quantity, others, "signal")
    if episodes.steps[quantity].ndim != 1:
        raise WorkbenchError(f"{quantity} has several numbers at each step, and not one")
    moments = moments_in(episodes, event, step).steps
    from_moment = episodes.step_of_row - moments[episodes.episode_of_row]
    is_known = (moments[episodes.episode_of_row] >= 0) & np.isfinite(episodes.steps[quantity])
    reaching = (moments >= 0).sum()
    widest = min(
        _ENOUGH_ROWS // max(2 * reaching, 1), int(_WIDEST_WINDOW * np.median(episodes.lengths))
    )
    known = {name: last_known(episodes, name) for name in confounds if name != quantity}
    fitted = readout_rows(episodes.steps[quantity])
    readout = None
    if (memoryless := memoryless_at(fitted)) is not None:
        readout = fit_readout(memoryless, episodes.steps[quantity][fitted])
    present = _Present(
        observed_at or partial(observations_at, episodes.steps), memoryless_at, readout
    )
    for half_window in (0, widest) if reaching >= _ENOUGH_EPISODES else (widest,):
        rows = np.flatnonzero(is_known & (np.abs(from_moment) <= half_window))
        direction = _fit(episodes, quantity, known, rows, from_moment, present)
        if not direction.not_held:
            break
    return direction


def shaped_directions(activity: np.ndarray, length: float) -> np.ndarray:
    """Return random directions [control, neuron], shaped like `activity` [row, neuron]."""
    centred = activity - activity.mean(axis=0)
    directions = np.random.default_rng(0).standard_normal((CONTROLS, len(centred))) @ centred
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(length * directions / np.where(lengths > 0, lengths, 1))


class _Present(NamedTuple):
    """The present observation, and the network's response to that alone, at any rows.

    Attributes:
        readout: From the activity with no memory to the quantity, if that activity is known.
    """

    observed_at: Callable[[np.ndarray], Columns]
    memoryless_at: Callable[[np.ndarray], np.ndarray | None]
    readout: LinearReadout | None


def _fit(
    episodes: Episodes,
    quantity: str,
    confounds: Mapping[str, np.ndarray],
    window: np.ndarray,
    from_moment: np.ndarray,
    present: _Present,
) -> Direction:
    """Fit the rows `window`. The other arrays are for all the episodes' rows."""
    steps, rows = episodes.steps, window
    candidates: dict[str, np.ndarray] = {}
    not_held = []
    for name, column in confounds.items():
        is_known = np.isfinite(column[rows])
        if 2 * is_known.sum() >= len(window) > 0:
            rows, candidates[name] = rows[is_known], column
        elif is_known.any():
            not_held.append(name)
    _, episode = np.unique(episodes.episode_of_row[rows], return_inverse=True)
    if (count := episode.max(initial=-1) + 1) < FEWEST_EPISODES:
        template = "Only {count} episodes reach that moment, and a direction takes {fewest}."
        raise Unanswerable(Message(template, count=count, fewest=FEWEST_EPISODES))

    # Each step has a mean of its own, so that a neuron that only counts steps gets no weight.
    _, place = np.unique(from_moment[rows], return_inverse=True)
    values = steps[quantity][rows].astype(float)
    means = np.eye(place.max() + 1)[place]
    if between := _two_values(values, from_moment[rows] == 0):  # and so has each other value
        means = np.hstack([means, values[:, None] == np.setdiff1d(values, between)])
    fixed = basis_of(means)
    variance = residuals_of(values, fixed).var()
    if variance <= 1e-12 * np.mean(values**2):
        raise Unanswerable(Message("At that moment it is the same in every episode."))

    signals = {name: column[rows] for name, column in candidates.items() if np.ptp(column[rows])}
    room = count // (3 * len(signals) or 1)
    candidates = {name: curves(column, room, count) for name, column in signals.items()}
    # Of a spline, the first column is the signal itself.
    factors = {
        name: columns if np.isin(columns, (0, 1)).all() else columns[:, :1]
        for name, columns in candidates.items()
    }
    if seen := present.observed_at(rows):
        memoryless = present.memoryless_at(rows)
        factors[OBSERVATION] = ObservationCoder(seen).features(seen).astype(float)
        components = main_components(factors[OBSERVATION])
        if components is None and memoryless is not None:
            components = main_components(memoryless)
        if components is None:
            not_held.append(OBSERVATION)
        elif components.size:
            candidates[OBSERVATION] = components
            if present.readout and memoryless is not None:
                # What is only a matter of the step is no part of the observation.
                perceived = centred_within(
                    present.readout.of(memoryless), episodes.step_of_row[rows]
                )
                if perceived.var() > ROUNDING * variance:
                    candidates[OBSERVATION] = np.column_stack([components, perceived])
    held_fixed, entangled = [], []
    for name, columns in sorted(candidates.items(), key=lambda item: item[0] != OBSERVATION):
        wider = basis_of(np.hstack([fixed, columns - columns.mean(axis=0)]))
        if wider.shape[1] > 0.7 * len(rows):
            not_held.append(name)
        elif residuals_of(values, wider).var() < _LEAST_OWN_VARIANCE * variance:
            entangled.append(name)
        else:
            held_fixed.append(name)
            fixed = wider

    activity = steps["hidden"][rows].astype(float)
    if held_fixed:
        held = np.hstack([columns for name, columns in factors.items() if name in held_fixed])
        of_signals = [factors[name] for name in held_fixed if name != OBSERVATION]
        products = all_products(of_signals, min(count // 4, (len(rows) - fixed.shape[1]) // 2))
        wider = with_products(
            basis_of(np.column_stack([fixed, *products])) if products else fixed,
            held,
            lambda basis: _Regression(values, activity, basis).left_over,
        )
        if residuals_of(values, wider).var() < _LEAST_OWN_VARIANCE * variance:
            held_fixed, entangled = [], [*held_fixed, *entangled]
        else:
            fixed = wider

    regression = _Regression(values, activity, fixed)
    return Direction(
        vector=regression.vector,
        controls=regression.shuffled_fits(episode, place),
        errors=regression.bootstrap_errors(episode),
        readout=_tested_readout(episodes, quantity, rows, between),
        limits=between or (float(values.min()), float(values.max())),
        deviation=float(np.sqrt(variance)),
        between=between,
        episodes=int(count),
        held_fixed=held_fixed,
        entangled=entangled,
        not_held=not_held,
    )


class _Regression:
    """The regression of each neuron's activity on a quantity, with confounds held fixed.

    By the Frisch–Waugh–Lovell theorem, the quantity's coefficient is that between the residuals.

    Args:
        values: [row]: the quantity.
        activity: [row, neuron]
        fixed: [row, column]: an orthonormal basis of the confounds.
    """

    def __init__(self, values: np.ndarray, activity: np.ndarray, fixed: np.ndarray) -> None:
        self._fixed = fixed
        self._quantity_left = residuals_of(values, fixed)
        self._squares = float(self._quantity_left @ self._quantity_left) or 1.0
        left = residuals_of(activity, fixed)
        self._left = np.where(left.var(axis=0) > ROUNDING * np.mean(activity**2, axis=0), left, 0)
        self.vector: np.ndarray = self._quantity_left @ self._left / self._squares

    @property
    def left_over(self) -> np.ndarray:
        """The residuals [row, 2] of the quantity and of the state along `vector`."""
        return np.column_stack([self._quantity_left, self._left @ self.vector])

    def shuffled_fits(self, episode: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Return the directions [control, neuron] fitted to the quantity shuffled by episode.

        `episode` and `place` [row] say where each row lies in the window.
        """
        table = np.zeros((episode.max() + 1, place.max() + 1))
        table[episode, place] = self._quantity_left
        rng = np.random.default_rng(0)
        shuffled = np.column_stack(
            [rng.permutation(table)[episode, place] for _ in range(CONTROLS)]
        )
        shuffled = residuals_of(shuffled, self._fixed)
        # With this divisor, they spread as `vector` does for a quantity that is only noise.
        lengths = np.linalg.norm(shuffled, axis=0)[:, None] * np.sqrt(self._squares)
        return np.asarray(shuffled.T @ self._left / np.maximum(lengths, 1e-300))

    def bootstrap_errors(self, episode: np.ndarray) -> np.ndarray:
        """Return wild-bootstrap errors [refit, neuron], with one random sign for each episode."""
        leverage = (self._fixed**2).sum(axis=1) + self._quantity_left**2 / self._squares
        weights = self._quantity_left / np.sqrt(np.maximum(1 - leverage, 0.01)) / self._squares
        signs = np.random.default_rng(1).choice([-1, 1], (REFITS, episode.max() + 1))
        residuals = self._left - np.outer(self._quantity_left, self.vector)
        return np.asarray((signs[:, episode] * weights) @ residuals)


def _tested_readout(
    episodes: Episodes, quantity: str, rows: np.ndarray, between: tuple[float, float] | None
) -> LinearReadout | None:
    """Fit two thirds of the episodes, at the moment and at all steps, and test at the moment."""
    hidden, values = episodes.steps["hidden"], episodes.steps[quantity]
    rows = rows[np.isin(values[rows], between)] if between else rows
    is_tested = episodes.episode_of_row % 3 == 0
    tested = rows[is_tested[rows]]
    if len(tested) < 2:
        return None
    everywhere = ~is_tested & (np.isin(values, between) if between else True)
    fits = [
        fit_readout(hidden[fitted], values[fitted])
        for fitted in (rows[~is_tested[rows]], everywhere)
    ]
    errors = [np.mean((fit.of(hidden[tested]) - values[tested]) ** 2) for fit in fits]
    is_good = min(errors) < (1 - _LEAST_READOUT_R2) * values[rows].var()
    return fits[int(np.argmin(errors))] if is_good else None


def _two_values(values: np.ndarray, is_at_moment: np.ndarray) -> tuple[float, float] | None:
    """Return the lowest and highest common value of a quantity with few values, or else None.

    Such values may be categories, whose codes need not lie on one line.
    """
    distinct, counts = np.unique(values[is_at_moment], return_counts=True)
    if not 2 <= len(distinct) <= _MOST_CATEGORIES or not np.isin(values, distinct).all():
        return None
    common = distinct[counts >= min(counts.mean() / 2, np.sort(counts)[-2])]
    if counts[np.isin(distinct, common[[0, -1]])].sum() < FEWEST_EPISODES:
        return None
    return float(common[0]), float(common[-1])
