"""Dimension: how many components of the carried state does the return need?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.analysis.dimension_search import Player, doublings
from workbench.analysis.paired import mean_difference, mean_estimates, rarity_note, with_interval
from workbench.analysis.pruning_order import ENOUGH
from workbench.analysis.recovery import WORTH_PERCENT, MemoryWorth, ratio_of_means, worth_stage
from workbench.compute.jobs import Advance, Job, Steps, analysis, as_stage
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import When
from workbench.core.messages import Message, sentences
from workbench.core.runner import Runner
from workbench.core.state_components import KeepComponents, usual_length
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict, is_above_rounding
from workbench.runs.study import AnyRun

BY_VARIANCE, BY_EFFECT = "variance", "effect"
UPPER_BOUND = "The number of dimensions is an upper bound."

_CHOOSING_STEPS = 10_000  # in the episodes on which the order is chosen
_FEWEST_CHOOSING = 16  # episodes
_MANY_STARTS = 1000  # a runner with this many starts is fast, and can afford more


@dataclass(frozen=True, eq=False)
class Dimension:
    """The returns from the lab's starts when only some dimensions of the carried state are kept.

    Attributes:
        why_not: Why there is no curve; empty if there is one.
        dimensions: [size]: how many are kept, rising from none to all.
        orders: The components [component] in the order of their variance, and of their effect.
        returns: For each order, [size, episode].
        random: [size, episode]: in random subspaces.
        chosen: The order that needed fewer components on the fitting episodes.
        needed: The fewest in that order that earn `ENOUGH` of what lies between none and all. It
            is 0 if no memory is shown, and NaN if we cannot tell.
    """

    worth: MemoryWorth
    verdict: Verdict
    why_not: str = ""
    dimensions: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    orders: Mapping[str, np.ndarray] = field(default_factory=dict)
    returns: Mapping[str, np.ndarray] = field(default_factory=dict)
    random: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    chosen: str = ""
    needed: float = np.nan

    def share(self, returns: np.ndarray) -> Estimate:
        """Return the share of what lies between none and all that `returns` [episode] earn."""
        none, whole = self.random[[0, -1]]
        return ratio_of_means(returns - none, whole - none)

    def at_needed(self, returns: np.ndarray) -> np.ndarray:
        """Return the row [episode] of `returns` [size, episode] with the number needed."""
        return np.asarray(returns[self.dimensions.tolist().index(self.needed)])

    @property
    def plausible(self) -> tuple[float, float]:
        """The fewest dimensions that may be enough, and the fewest that are shown to be."""
        if self.why_not:
            return np.nan, np.nan
        _, low, high = np.array([self.share(row) for row in self.returns[self.chosen]]).T
        sizes = self.dimensions
        too_few = sizes[(high < ENOUGH) & (sizes < self.needed)].max(initial=0)
        enough = sizes[(low >= ENOUGH) & (sizes >= self.needed)].min(initial=sizes[-1])
        return float(too_few + 1), float(enough)

    @property
    def randomly_needed(self) -> float:
        """The fewest of the `dimensions` with which random subspaces are enough."""
        if self.why_not:
            return np.nan
        return float(self.dimensions[[self.share(row).value >= ENOUGH for row in self.random]][0])

    @property
    def what(self) -> str:
        """Words for the number needed."""
        return Message("number of dimensions needed {when}", when=self.worth.when.words)

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        if self.why_not:
            return [self.why_not] if self.verdict == CANNOT_TELL else []
        least, most = self.plausible
        unsure = Message(
            "On these episodes, it could be any number from {least:.0f} to {most:.0f}.",
            least=least,
            most=most,
        )
        clock = "A clock is not counted, since each step's mean state is kept."
        if not self.worth.when.is_every_step:
            clock = "A clock may be among them, since the state is edited only once."
        limits = [
            unsure if least < most else "",
            "A smaller subspace may exist." if self.needed > 1 else "",
            clock,
            rarity_note(self.worth.unaltered - self.at_needed(self.returns[self.chosen])),
        ]
        return list(filter(None, limits))

    @property
    def finding(self) -> str:
        """The result in words, with its control and its caveats."""
        if self.verdict == CANNOT_TELL:
            return sentences("We cannot tell how many dimensions the memory needs.", self.why_not)
        if self.why_not:
            return self.why_not
        kept = self.at_needed(self.returns[self.chosen])
        answer = Message(
            "The memory fits in {needed:.0f} of the state's {total} dimensions {when}.",
            needed=self.needed,
            total=self.dimensions[-1],
            when=self.worth.when.words,
        )
        style = f"z{self.worth.style}"
        evidence = Message(
            "Keeping the top {needed:.0f} by {order} earns {kept}, against {random} at random. "
            "That is {share} of the way from keeping none ({none}) to keeping all ({whole}).",
            needed=self.needed,
            order=Message(self.chosen),
            kept=format(kept.mean(), style),
            share=with_interval(self.share(kept), ".0%"),
            none=format(self.random[0].mean(), style),
            whole=format(self.random[-1].mean(), style),
            random=format(self.at_needed(self.random).mean(), style),
        )
        return sentences(answer, evidence, *self.limits)

    def keeping(self, order: str, size: int) -> KeepComponents:
        """Return the intervention that was scored with `size` components in this order."""
        when = self.worth.when
        return KeepComponents(tuple(self.orders[order][:size].tolist()), when.event, when.step)


def dimension_job(run: AnyRun, checkpoint: int | None, when: When | None = None) -> Job[Dimension]:
    """Make the background job that measures the memory's dimension, by default as `When()` says."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    run.lab_setup.units()
    return analysis("Counting the memory's dimensions", _dimension, run, checkpoint, when or When())


def _dimension(run: AnyRun, checkpoint: int, when: When) -> Steps[Dimension]:
    worth = yield from worth_stage(run, checkpoint, when)
    if worth.why_not:
        needed = 0 if worth.verdict == NOT_SHOWN else np.nan
        return Dimension(worth, worth.verdict, worth.why_not, needed=needed)
    try:
        return (yield from _measure(run.runner(checkpoint), worth))
    except Unanswerable as error:
        return Dimension(worth, CANNOT_TELL, error.args[0])


def _measure(runner: Runner, worth: MemoryWorth) -> Steps[Dimension]:
    scoring = Player(runner, runner.lab_starts, worth.when, worth.unaltered)
    loss = mean_difference(scoring.whole - scoring.none)
    if not is_above_rounding(loss.low, float(np.abs(scoring.whole).mean())):
        why_not = Message(
            "The agent is not shown to use its memory {when}. The mean state costs {cost}.",
            when=worth.when.words,
            cost=with_interval(loss, worth.style),
        )
        return Dimension(worth, NOT_SHOWN, why_not, needed=0)
    orders, chosen = yield from as_stage(_choose_order(runner, worth.when), WORTH_PERCENT, 60)

    tried = {0, *doublings(scoring.count)}
    needed = yield from as_stage(scoring.fewest(orders[chosen], tried), 60, 70)
    tried.add(min(needed + 1, scoring.count))
    sizes = sorted(tried)
    returns = {name: np.empty((len(sizes), len(scoring.whole))) for name in orders}
    random = np.empty_like(returns[chosen])
    for row, size in enumerate(sizes):
        yield (advance := Advance.within(70, 100, row, len(sizes)))
        for name, order in orders.items():
            playing = scoring.returns(order[:size])
            returns[name][row] = yield from as_stage(playing, advance.done, advance.done)
        random[row] = scoring.random_returns(size)
    return Dimension(worth, SHOWN, "", np.array(sizes), orders, returns, random, chosen, needed)


def _choose_order(runner: Runner, when: When) -> Steps[tuple[dict[str, np.ndarray], str]]:
    """Return both orders, and the name of the one that needs fewer on the fitting episodes."""
    starts = runner.test_starts
    if len(runner.lab_starts) < _MANY_STARTS:
        starts = starts[: max(int(_CHOOSING_STEPS / usual_length(runner)), _FEWEST_CHOOSING)]
    fitting = Player(runner, starts, when)
    orders = {BY_VARIANCE: np.arange(fitting.count)}
    orders[BY_EFFECT] = yield from fitting.order_of_effect()
    by_effect = yield from fitting.fewest(orders[BY_EFFECT])
    by_variance = yield from fitting.fewest(orders[BY_VARIANCE])
    return orders, BY_EFFECT if by_effect < by_variance else BY_VARIANCE


def as_json(result: Dimension) -> dict[str, Any]:
    """Return the JSON values of a memory's dimension."""
    values = {
        "finding": result.finding,
        "verdict": result.verdict,
        "limits": result.limits,
        "when": result.worth.when.event,
        "step": result.worth.when.step,
        "episodes": len(result.worth.unaltered),
        "needed": result.needed,
    }
    if result.why_not:
        return values
    curve = mean_estimates(result.returns[result.chosen])
    return values | {
        "needed_range": result.plausible,
        "order": result.chosen,
        "components": result.orders[result.chosen][: int(result.needed)],
        "dimensions": result.dimensions,
        "returns": curve[0],
        "returns_interval": curve[1:].T,
        **{f"by_{name}": returns.mean(axis=1) for name, returns in result.returns.items()},
        "random": result.random.mean(axis=1),
    }
