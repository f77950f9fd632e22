"""The order in which neurons are clamped for the pruning curve: the cheapest first."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.compute.jobs import Advance, Steps
from workbench.core.edits import Edits, NeuronValues
from workbench.core.runner import Runner, Starts

ENOUGH = 0.9  # of the return that lies between no neurons and all

_MOST_BLOCKS = 96
_CANDIDATES = 4  # that are played at once
_MOST_PLAYS = 3  # in one round
_FEWEST_STARTS, _MOST_STARTS = 16, 200


def choose_order(runner: Runner, alone: np.ndarray, blocks: int, total: int) -> Steps[np.ndarray]:
    """Return the neurons, with the first to go first.

    Neurons go in blocks, for as long as the return stays enough. The blocks that are left are
    then split and tried again, until they are single neurons.

    Args:
        runner: The network. The order is chosen on a tenth of its `lab_starts`.
        alone: [neuron]: what clamping each alone costs.
        blocks: How many to begin with.
        total: The total of the progress bar, to which each neuron adds 1 when it is placed.
    """
    starts = runner.lab_starts[
        : np.clip(len(runner.lab_starts) // 10, _FEWEST_STARTS, _MOST_STARTS)
    ]
    left = np.argsort(alone, kind="stable")
    gone = left[:0]
    whole, none = clamped_returns(runner, starts, [gone, left]).mean(axis=1)
    least = none + ENOUGH * (whole - none)
    while True:
        parts = np.array_split(left, min(blocks, len(left)))
        is_last = len(parts) == len(left) or blocks >= _MOST_BLOCKS
        kept = len(parts)
        for part, mean_return in _cheapest_in_turn(runner, starts, gone, parts, alone):
            if mean_return < least and not is_last:
                break
            gone, left, kept = np.r_[gone, part], left[~np.isin(left, part)], kept - 1
            yield Advance(len(gone), total)
        if not len(left):
            return gone
        blocks = max(blocks, 2 * kept)


def clamped_returns(runner: Runner, starts: Starts, clamps: Sequence[np.ndarray]) -> np.ndarray:
    """Return the returns [clamp, episode] with each set of neurons held at its means."""
    means = runner.neuron_means
    values = np.full((len(clamps), 1, len(means)), np.nan)
    for row, neurons in zip(values, clamps, strict=True):
        row[0, neurons] = means[neurons]
    if len(clamps) > 1:
        values = np.repeat(values, len(starts), axis=0)
    edits = Edits(values=(NeuronValues(range(len(means)), values),))
    episodes = runner.rollout(np.tile(starts, len(clamps)), edits)
    return np.reshape(runner.metrics[0].values(episodes), (len(clamps), -1))


def _cheapest_in_turn(
    runner: Runner, starts: Starts, gone: np.ndarray, blocks: list[np.ndarray], alone: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each block when it is the cheapest to clamp beside those before it, with the return.

    Only the blocks that were cheapest when last tried are tried again, until the best of them is
    cheaper than any other was. So a neuron whose twin has gone is found to be costly, and stays.
    """
    costs = {index: float(alone[block].sum()) for index, block in enumerate(blocks)}
    now = float(clamped_returns(runner, starts, [gone]).mean())
    while costs:
        tried: set[int] = set()
        for _ in range(_MOST_PLAYS):
            ranked = sorted(costs, key=costs.__getitem__)
            if ranked[0] in tried:
                break
            candidates = [index for index in ranked if index not in tried][:_CANDIDATES]
            clamps = [np.r_[gone, blocks[index]] for index in candidates]
            means = clamped_returns(runner, starts, clamps).mean(axis=1)
            costs.update(zip(candidates, (now - means).tolist(), strict=True))
            tried.update(candidates)
        cheapest = min(sorted(tried), key=costs.__getitem__)
        now -= costs.pop(cheapest)
        gone = np.r_[gone, blocks[cheapest]]
        yield blocks[cheapest], now
