"""The pruning curve: how few neurons suffice, when the cheapest is clamped again and again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from workbench.compute.jobs import Advance, Job, Steps, analysis, finished, shown_as
from workbench.core.errors import Unanswerable
from workbench.core.messages import Message
from workbench.core.runner import FULL_REACH, Override, Reach, Runner, Starts
from workbench.core.statistics import Estimate
from workbench.lab.ablations import AblationScan, scan, scan_job
from workbench.lab.paired import mean_difference, with_interval
from workbench.runs.study import AnyRun

ENOUGH = 0.9  # of the return that lies between no neurons and all
RANDOM_ORDERS = 5

_MANY_STARTS = 500  # a runner that has so many is fast, and can afford more rounds
_ROUNDS, _ROUNDS_IF_FAST = 12, 64
_CANDIDATES = 4  # that are played at once
_MOST_PLAYS = 3  # in one round


@dataclass(frozen=True, eq=False)
class Pruning:
    """The return as neurons are held at their means. It is NaN where it is not yet known.

    Attributes:
        order: [neuron], with the first to go first.
        left: [round]: how many are still free, from all to none.
        returns: [round, episode], on other episodes than those that chose the order.
        random: [order, round]: the mean return when they go in random orders.
        reach: How far a clamp reaches in this network.
        why_not: If there is no result.
    """

    order: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    left: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    returns: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    random: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    reach: Reach = FULL_REACH
    why_not: str = ""

    @property
    def is_complete(self) -> bool:
        return not self.why_not and not np.isnan(self.random).any()

    @property
    def whole_loss(self) -> Estimate:
        """From clamping every neuron."""
        return mean_difference(self.returns[0] - self.returns[-1])

    @property
    def neurons_needed(self) -> float:
        """The fewest with which the return is still enough; NaN if none is shown to matter."""
        return self._needed(self.returns.mean(axis=1))

    @property
    def randomly_needed(self) -> float:
        """The median of the same in random orders."""
        return float(np.median([self._needed(curve) for curve in self.random]))

    def _needed(self, curve: np.ndarray) -> float:
        """The last round before the first that falls short, so that a lucky later one is no use."""
        if not self.whole_loss.low > 0:
            return np.nan
        least = self.returns[-1].mean() + ENOUGH * self.whole_loss.value
        return float(self.left[np.argmax(curve < least) - 1])

    def finding(self, style: str) -> str:
        """`style` is the format of a return."""
        return self.reach.added_to(self._finding(style)) if self.is_complete else self.why_not

    def _finding(self, style: str) -> str:
        if np.isnan(self.neurons_needed):
            return Message(
                "No neuron is shown to be needed: clamping all of them costs {loss}.",
                loss=with_interval(self.whole_loss, style),
            )
        index = self.left.tolist().index(self.neurons_needed)
        return Message(
            "With the best {needed:.0f} of {total} neurons left, the return is {value} in place of "
            "{whole}, while as many random ones give {control}.",
            needed=self.neurons_needed,
            total=self.left[0],
            value=with_interval(mean_difference(self.returns[index]), style),
            whole=format(self.returns[0].mean(), f"z{style}"),
            control=format(np.median(self.random[:, index]), f"z{style}"),
        )


def pruning_job(run: AnyRun, checkpoint: int | None) -> Job[Pruning]:
    run.study.require_runner(run, run.resolve(checkpoint))
    run.study.units(run)
    return analysis("Pruning", _pruning, run, checkpoint)


def pruning(runner: Runner) -> Pruning:
    """Choose the order on the lab's starts, and score it on the test starts."""
    return finished(_measuring(runner, scan(runner)))


def _pruning(run: AnyRun, checkpoint: int) -> Steps[Pruning]:
    singly = yield from shown_as(scan_job(run, checkpoint).steps(), None)
    return (yield from _measuring(run.runner(checkpoint), singly))


def _measuring(runner: Runner, singly: AblationScan) -> Steps[Pruning]:
    try:
        starts = runner.test_starts[:_MANY_STARTS]
    except Unanswerable as error:
        return Pruning(why_not=str(error))
    alone = np.array([loss.return_lost for loss in singly.losses])
    most_rounds = _ROUNDS_IF_FAST if len(runner.lab_starts) >= _MANY_STARTS else _ROUNDS
    rounds = min(len(alone), most_rounds)
    total = rounds * (2 + RANDOM_ORDERS)

    blocks = []
    cheapest_first = np.array_split(np.argsort(alone, kind="stable"), rounds)
    for block in _cheapest_in_turn(runner, cheapest_first, alone):
        blocks.append(block)
        yield Advance(len(blocks), total)
    order = np.concatenate(blocks)
    gone = np.cumsum([0, *map(len, blocks)])
    returns = np.full((rounds + 1, len(starts)), np.nan)
    random = np.full((RANDOM_ORDERS, rounds + 1), np.nan)
    so_far = partial(Pruning, order, len(order) - gone, returns, random, singly.reach)

    for index, count in enumerate(gone):
        (returns[index],) = _returns(runner, starts, [order[:count]])
        yield Advance(rounds + index, total, so_far)
    rng = np.random.default_rng(0)
    for number, curve in enumerate(random):
        shuffled = rng.permutation(order)
        curve[[0, -1]] = returns[[0, -1]].mean(axis=1)
        for index in range(1, rounds):
            yield Advance((2 + number) * rounds + index, total, so_far)
            curve[index] = _returns(runner, starts, [shuffled[: gone[index]]]).mean()
    return so_far()


def _cheapest_in_turn(
    runner: Runner, blocks: list[np.ndarray], alone: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield each block of neurons when it is the cheapest to clamp beside those before it.

    Only the blocks that were cheapest when last tried are tried again, until the best of them is
    cheaper than any other was. So a neuron whose twin has gone is found to be costly, and stays.
    """
    starts = runner.lab_starts[: max(len(runner.lab_starts) // 10, 16)]
    costs = {index: float(alone[block].sum()) for index, block in enumerate(blocks)}
    gone = np.zeros(0, int)
    now = float(_returns(runner, starts, [gone]).mean())
    while costs:
        tried: set[int] = set()
        for _ in range(_MOST_PLAYS):
            ranked = sorted(costs, key=costs.__getitem__)
            if ranked[0] in tried:
                break
            candidates = [index for index in ranked if index not in tried][:_CANDIDATES]
            clamps = [np.r_[gone, blocks[index]] for index in candidates]
            means = _returns(runner, starts, clamps).mean(axis=1)
            costs.update(zip(candidates, (now - means).tolist(), strict=True))
            tried.update(candidates)
        cheapest = min(sorted(tried), key=costs.__getitem__)
        now -= costs.pop(cheapest)
        gone = np.r_[gone, blocks[cheapest]]
        yield blocks[cheapest]


def _returns(runner: Runner, starts: Starts, clamps: Sequence[np.ndarray]) -> np.ndarray:
    """[clamp, episode], with each set of neurons at its means. All are played side by side."""
    means = runner.neuron_means
    values = np.full((len(clamps), 1, len(means)), np.nan)
    for row, neurons in zip(values, clamps, strict=True):
        row[0, neurons] = means[neurons]
    if len(clamps) > 1:
        values = np.repeat(values, len(starts), axis=0)
    override = Override(range(len(means)), values)
    episodes = runner.play(np.tile(starts, len(clamps)), override, None, False)
    return np.reshape(runner.metrics[0].values(episodes), (len(clamps), -1))


def as_json(found: Pruning, style: str) -> dict[str, Any]:
    if found.why_not:
        return {"why_not": found.why_not}
    curve = np.array([mean_difference(returns) for returns in found.returns])
    return {
        "finding": found.finding(style),
        "order": found.order,
        "left": found.left,
        "return": curve[:, 0],
        "return_interval": curve[:, 1:],
        "random": found.random,
        "episodes": found.returns.shape[1],
        "neurons_needed": found.neurons_needed,
        "randomly_needed": found.randomly_needed,
    }
