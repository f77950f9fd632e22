"""Which signals the real state holds, and which small set of them to test.

Only the episodes that are kept for fitting are used, so the test of the chosen set stays fair.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from workbench.analysis import ridge
from workbench.compute.jobs import Advance, Steps
from workbench.core.memory_moment import When
from workbench.core.rebuilt_state import (
    FEWEST_EPISODES,
    Rebuild,
    Sample,
    Signals,
    Standardiser,
    fitting_sample,
    split_starts,
    unaltered,
)
from workbench.core.runner import Runner
from workbench.core.traces import CLOCK

LEAST_R2 = 0.7  # with which a signal must be decoded from the real state. It is a convention
LARGEST_SET = 4

_MOST_DECODED_ROWS = 4000
_MOST_CANDIDATES = 12  # signals
_CHOOSING_STEPS = 8000  # that are played for each set
_LONG_EPISODE = 100  # steps
_TRIES, _TRIES_IF_LONG = 8, 3  # sets of each size
_ENOUGH = 0.9  # of the return that a constant state loses, at which no larger set is tried
_WORTH_A_SIGNAL = 0.03  # of that return


def decoding_scores(sample: Sample, when: When) -> np.ndarray:
    """Return the cross-validated R² [signal] of a linear readout from the real carried state.

    At every step it is the better of two readouts: one for all steps, and one for the later half
    of each episode, since a cue may be shown late. It is NaN for a signal that does not vary.
    """
    parts = [np.arange(len(sample.episode))]
    parts += [np.flatnonzero(sample.is_late)] if when.is_every_step else []
    scores = []
    for rows in parts:
        rows = np.random.default_rng(0).permutation(rows)[:_MOST_DECODED_ROWS]
        standardise = Standardiser(sample.signals[rows])
        targets = standardise(sample.signals[rows])
        _, episode = np.unique(sample.episode[rows], return_inverse=True)
        predicted = ridge.predictions(sample.states[rows], targets, episode)[0][0]
        total = np.where(standardise.varies, (targets**2).sum(axis=0), np.nan)
        scores.append(1 - ((predicted - targets) ** 2).sum(axis=0) / total)
    return np.asarray(np.fmax.reduce(scores))


def candidates(r2: Mapping[str, float]) -> list[str]:
    """Return the signals that are worth trying, with the best decoded first."""
    varying = [name for name in r2 if not np.isnan(r2[name])]
    return sorted(varying, key=lambda name: -r2[name])[:_MOST_CANDIDATES]


def best_sets(
    runner: Runner, constant: Rebuild, when: When, r2: Mapping[str, float]
) -> Steps[list[Signals]]:
    """Return the best set of each size that was tried, with the chosen one first.

    The sets of each size are those that extend the best smaller one, and those that explain the
    most variance of the state. A larger set is tried only while no smaller one is enough.

    Args:
        constant: The rebuild from no signals, whose other fields every set takes.
        r2: Each signal's `decoding_scores`. Sets are made of those that the state holds.
    """
    names = [name for name in r2 if name in candidates(r2) and r2[name] >= LEAST_R2]
    if not set(names) - {CLOCK}:
        return list[Signals]((name,) for name in candidates(r2) if name != CLOCK)[:1]
    if len(names) == 1:
        return [(names[0],)]
    length = runner.steering_episodes.lengths.mean()
    starts = split_starts(runner, constant.saved)[0]
    starts = starts[: max(int(_CHOOSING_STEPS / length), FEWEST_EPISODES)]
    explained = _VarianceExplained(fitting_sample(runner, names, when, constant.saved), names)

    def earned(signals: Signals) -> float:
        played = runner.rollout(starts, replace(constant, signals=signals))
        return float(runner.metrics[0].values(played).mean())

    whole = unaltered(runner, starts, names, constant.saved).episodes["return"].mean()
    gap = abs(whole - earned(()))
    best: dict[Signals, float] = {}
    last: Signals = ()
    for size in range(1, min(LARGEST_SET, len(names)) + 1):
        ranked = sorted(set(combinations(names, size)) - {(CLOCK,)}, key=explained.rank)
        extended = [signals for signals in ranked if set(last) < set(signals)]
        tries = _TRIES_IF_LONG if length > _LONG_EPISODE else _TRIES
        returns = {}
        for signals in ranked if size == 1 else dict.fromkeys(extended[:tries] + ranked[:tries]):
            yield Advance(size - 1, LARGEST_SET)
            returns[signals] = earned(signals)
        last = max(returns, key=returns.__getitem__)
        best[last] = min(returns[last], whole)
        if whole - best[last] <= (1 - _ENOUGH) * gap:
            return [last, *list(best)[:-1]]
    chosen = max(best, key=lambda signals: best[signals] - _WORTH_A_SIGNAL * gap * len(signals))
    return list(dict.fromkeys([chosen, *best]))


class _VarianceExplained:
    """Ranks sets of signals by the variance of the state that they explain linearly."""

    def __init__(self, sample: Sample, names: list[str]) -> None:
        scores = Standardiser(sample.signals)(sample.signals)
        with_states = scores.T @ sample.states
        self._names, self._gram, self._cross = names, scores.T @ scores, with_states @ with_states.T

    def rank(self, signals: Signals) -> tuple[float, Signals]:
        """Return a key by which the set that explains most comes first."""
        block = np.ix_(*[[self._names.index(name) for name in signals]] * 2)
        inverse = np.linalg.pinv(self._gram[block], 1e-9, hermitian=True)
        return -float(np.sum(inverse * self._cross[block])), signals
