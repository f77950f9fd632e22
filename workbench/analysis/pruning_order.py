"""The order in which neurons are clamped for the pruning curve: the cheapest first."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from workbench.compute.jobs import Advance, Steps
from workbench.core.edits import Edits, NeuronValues
from workbench.core.runner import Runner, Starts

ENOUGH = 0.9  # of the return that lies between no neurons and all

_MOST_BLOCKS = 96
_CANDIDATES = 4  # that are played at once
_MOST_PLAYS = 3  # in one round
_FEWEST_STARTS, _MOST_STARTS = 16, 200


def choose_order(runner: Runner, alone: np.ndarray, blocks: int) -> Steps[np.ndarray]:
    """Return the neurons, with the first to go first.

    Neurons go in blocks, for as long as the return stays enough. The blocks that are left are
    then split and tried again, until they are single neurons.

    Args:
        runner: The network. The order is chosen on a tenth of its `lab_starts`.
        alone: [neuron]: what clamping each alone costs.
        blocks: How many to begin with.
    """
    starts = runner.lab_starts[
        : np.clip(len(runner.lab_starts) // 10, _FEWEST_STARTS, _MOST_STARTS)
    ]
    play = _MeanReturns(runner, starts)
    left = np.argsort(alone, kind="stable")
    gone = left[:0]
    whole, none = play([gone, left])
    least = none + ENOUGH * (whole - none)
    while True:
        parts = np.array_split(left, min(blocks, len(left)))
        is_last = len(parts) == len(left) or blocks >= _MOST_BLOCKS
        kept = len(parts)
        for part, mean_return in _cheapest_in_turn(play, gone, parts, alone):
            if mean_return < least and not is_last:
                break
            gone, left, kept = np.r_[gone, part], left[~np.isin(left, part)], kept - 1
            yield Advance(len(gone), len(alone))
        if not len(left):
            return gone
        blocks = max(blocks, 2 * kept)


def clamped_returns(
    runner: Runner, clamps: Iterable[tuple[Starts, np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield the returns [episode] from each `(starts, neurons)`, with those at their means."""
    means = runner.neuron_means
    rollouts = (
        (starts, Edits(values=(NeuronValues(neurons.tolist(), means[neurons][None, None]),)))
        for starts, neurons in clamps
    )
    return map(runner.metrics[0].values, runner.rollouts_from(rollouts))


class _MeanReturns:
    """Gives the mean return from some starts under each of several clamps, and plays none twice."""

    def __init__(self, runner: Runner, starts: Starts) -> None:
        self._runner, self._starts = runner, starts
        self._known: dict[frozenset[int], float] = {}

    def __call__(self, clamps: Sequence[np.ndarray]) -> np.ndarray:
        sets = {frozenset(neurons.tolist()): neurons for neurons in clamps}
        new = [key for key in sets if key not in self._known]
        played = clamped_returns(self._runner, [(self._starts, sets[key]) for key in new])
        self._known.update(zip(new, (returns.mean() for returns in played), strict=True))
        return np.array([self._known[frozenset(neurons.tolist())] for neurons in clamps])


def _cheapest_in_turn(
    play: _MeanReturns, gone: np.ndarray, blocks: list[np.ndarray], alone: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each block when it is the cheapest to clamp beside those before it, with the return.

    Only the blocks that were cheapest when last tried are tried again, until the best of them is
    cheaper than any other was. So a neuron whose twin has gone is found to be costly, and stays.
    """
    costs = {index: float(alone[block].sum()) for index, block in enumerate(blocks)}
    now = float(play([gone])[0])
    while costs:
        tried: set[int] = set()
        for _ in range(_MOST_PLAYS):
            ranked = sorted(costs, key=costs.__getitem__)
            if ranked[0] in tried:
                break
            candidates = [index for index in ranked if index not in tried][:_CANDIDATES]
            clamps = [np.r_[gone, blocks[index]] for index in candidates]
            means = play(clamps)
            costs.update(zip(candidates, (now - means).tolist(), strict=True))
            tried.update(candidates)
        cheapest = min(sorted(tried), key=costs.__getitem__)
        now -= costs.pop(cheapest)
        gone = np.r_[gone, blocks[cheapest]]
        yield blocks[cheapest], now
