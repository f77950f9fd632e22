"""The pruning curve: how few neurons suffice, when the cheapest is clamped again and again."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from workbench.analysis.ablations import AblationScan, scan, scan_job
from workbench.analysis.paired import mean_difference, rarity_note, with_interval
from workbench.analysis.pruning_order import ENOUGH, choose_order, clamped_returns
from workbench.compute.jobs import (
    Advance,
    Job,
    Steps,
    analysis,
    as_stage,
    convert_progress,
    run_to_completion,
)
from workbench.core.errors import Unanswerable
from workbench.core.messages import Message, sentences
from workbench.core.reach import FULL_REACH, Reach
from workbench.core.runner import Runner
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, is_above_rounding, shown_if
from workbench.runs.study import AnyRun

RANDOM_ORDERS = 5

_MANY_STARTS = 1000  # a runner with this many starts is fast, and can afford more rounds
_ROUNDS, _ROUNDS_IF_FAST = 12, 64
_MOST_TESTED = 500  # episodes
_FEWEST_RANDOM = 40  # episodes for each random order
_ORDER_PERCENT, _CURVES_PERCENT = 40, 90  # of the progress bar, at the end of those stages


@dataclass(frozen=True, eq=False)
class Pruning:
    """The return as neurons are held at their means. It is NaN where it is not yet known.

    Attributes:
        order: [neuron], with the first to go first.
        left: [round]: how many are still free, from all to none.
        returns: [round, episode], on other episodes than those that chose the order.
        random: [order, round]: the mean return when they go in random orders.
        random_episodes: On how many of the episodes each of those was played.
        neurons_needed: The fewest with which the return is still enough; NaN if none matters.
        randomly_needed: The median of the same in random orders.
        reach: How far a clamp reaches in this network.
        why_not: Why there is no result; empty if there is one.
    """

    order: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    left: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    returns: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    random: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    reach: Reach = FULL_REACH
    neurons_needed: float = np.nan
    randomly_needed: float = np.nan
    random_episodes: int = 0
    is_complete: bool = False
    why_not: str = ""

    @property
    def whole_loss(self) -> Estimate:
        """The return that is lost by clamping every neuron."""
        return mean_difference(self.returns[0] - self.returns[-1])

    @property
    def verdict(self) -> Verdict:
        """Whether the return needs any of the neurons."""
        if self.why_not:
            return CANNOT_TELL
        return self.reach.limit_verdict(shown_if(not np.isnan(self.neurons_needed)))

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        bound = "A smaller set may exist." if self.neurons_needed > 1 else ""
        rare = rarity_note(self.returns[0] - self.returns[-1]) if self.verdict == SHOWN else ""
        return list(filter(None, [self.why_not, bound, rare, self.reach.note]))

    def finding(self, style: str) -> str:
        """Put the result and its caveats into words. `style` is the format of a return."""
        return sentences(self._finding(style), *self.limits) if self.is_complete else self.why_not

    def _finding(self, style: str) -> str:
        if np.isnan(self.neurons_needed):
            answer = "No neuron is shown to be needed."
            if self.verdict == CANNOT_TELL:
                answer = "We cannot tell whether any neuron is needed."
            loss = with_interval(self.whole_loss, style)
            return sentences(answer, Message("Holding all at their means costs {loss}.", loss=loss))
        answer = "The agent plays nearly as well with only {needed:.0f} of its {total} neurons."
        if self.neurons_needed == self.left[0]:
            answer = "No set smaller than all {total} neurons was found to play nearly as well."
        index = self.left.tolist().index(self.neurons_needed)
        evidence = Message(
            "With the others held at their means, the return is {value} in place of {whole}. "
            "As many random neurons give {control}.",
            value=with_interval(mean_difference(self.returns[index]), style),
            whole=format(self.returns[0].mean(), f"z{style}"),
            control=format(np.median(self.random[:, index]), f"z{style}"),
        )
        return sentences(Message(answer, needed=self.neurons_needed, total=self.left[0]), evidence)


def pruning_job(run: AnyRun, checkpoint: int | None) -> Job[Pruning]:
    """Make the background job that measures the pruning curve."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    run.lab_setup.units()
    return analysis("Pruning", _pruning, run, checkpoint)


def pruning(runner: Runner) -> Pruning:
    """Choose the order on the lab's starts, and score it on the test starts."""
    return run_to_completion(_measure_curve(runner, scan(runner)))


def _pruning(run: AnyRun, checkpoint: int) -> Steps[Pruning]:
    singly = yield from convert_progress(scan_job(run, checkpoint).steps(), None)
    return (yield from _measure_curve(run.runner(checkpoint), singly))


def _measure_curve(runner: Runner, singly: AblationScan) -> Steps[Pruning]:
    try:
        starts = runner.test_starts[:_MOST_TESTED]
    except Unanswerable as error:
        return Pruning(why_not=str(error))
    alone = np.array([loss.return_lost for loss in singly.losses])
    neurons, is_fast = len(alone), len(runner.lab_starts) >= _MANY_STARTS
    rounds = min(neurons, _ROUNDS_IF_FAST if is_fast else _ROUNDS)
    order = yield from as_stage(choose_order(runner, alone, rounds), 0, _ORDER_PERCENT)
    counts = np.linspace(neurons, 0, rounds + 1).round().astype(int).tolist()
    some = len(starts) if is_fast else max(len(starts) // RANDOM_ORDERS, _FEWEST_RANDOM)
    every, rng = np.arange(len(starts)), np.random.default_rng(0)
    best = _Curve(every, order, counts)
    controls = [
        _Curve(np.roll(every, -number * some)[:some], rng.permutation(order), counts)
        for number in range(RANDOM_ORDERS)
    ]

    def so_far() -> Pruning:
        left = np.array(sorted(best.returns, reverse=True))
        returns = np.array([best.returns[count] for count in left])
        return Pruning(order, left, returns, np.zeros((0, len(left))), singly.reach)

    def play(points: list[tuple[_Curve, int]], first: int, last: int) -> Steps[None]:
        """Play these counts of these curves all at once, while progress goes `first` to `last`."""
        clamps = [(starts[curve.episodes], curve.order[: neurons - n]) for curve, n in points]
        for done, returns in enumerate(clamped_returns(runner, clamps)):
            curve, count = points[done]
            curve.returns[count] = returns
            yield Advance.within(first, last, done, len(points), so_far)

    points = [(best, n) for n in counts] + [(curve, n) for curve in controls for n in counts[1:-1]]
    yield from play(points, _ORDER_PERCENT, _CURVES_PERCENT)
    for curve in controls:  # with all neurons or none, the order does not matter
        curve.returns |= {count: best.returns[count][curve.episodes] for count in (neurons, 0)}
    whole, loss = best.returns[neurons], so_far().whole_loss
    any_matters = is_above_rounding(loss.low, np.abs(whole).mean())
    while any_matters and (
        points := [
            (curve, count)
            for curve in (best, *controls)
            for count in sorted({curve.next_count, best.next_count} - curve.returns.keys())
        ]
    ):
        yield from play(points, _CURVES_PERCENT, _CURVES_PERCENT)

    result = so_far()
    needed = [curve.next_count if any_matters else np.nan for curve in (best, *controls)]
    return replace(
        result,
        random=np.array([[curve.mean(count) for count in result.left] for curve in controls]),
        neurons_needed=float(needed[0]),
        randomly_needed=float(np.median(needed[1:])),
        random_episodes=min(some, len(starts)),
        is_complete=True,
    )


@dataclass(eq=False)
class _Curve:
    """The returns under one order of clamping.

    Attributes:
        episodes: Which of the test starts it is played on.
        order: [neuron], with the first to go first.
        counts: The numbers of neurons left that are played first, falling from all to none.
        returns: [episode], for each count that has been played.
    """

    episodes: np.ndarray
    order: np.ndarray
    counts: list[int]
    returns: dict[int, np.ndarray] = field(default_factory=dict)

    def mean(self, left: int) -> float:
        return float(self.returns[left].mean())

    @property
    def next_count(self) -> int:
        """The count to play next, or if it has been played, the fewest that keep `ENOUGH`.

        It bisects before the first of the `counts` that falls short, so a later count that is
        enough by luck is ignored.
        """
        counts = self.counts
        least = self.mean(0) + ENOUGH * (self.mean(counts[0]) - self.mean(0))
        first_short = next((n for n, count in enumerate(counts) if self.mean(count) < least), 0)
        if not first_short:  # on these episodes, no neuron matters
            return 0
        enough, short = counts[first_short - 1], counts[first_short]
        while enough - short > 1:
            if (middle := (enough + short) // 2) not in self.returns:
                return middle
            enough, short = (middle, short) if self.mean(middle) >= least else (enough, middle)
        return enough


def as_json(result: Pruning, style: str) -> dict[str, Any]:
    """Return the JSON values of a pruning curve. `style` is the format of a return."""
    judged = {"finding": result.finding(style), "verdict": result.verdict, "limits": result.limits}
    if result.why_not:
        return judged | {"why_not": result.why_not}
    curve = np.array([mean_difference(returns) for returns in result.returns])
    return judged | {
        "order": result.order,
        "left": result.left,
        "return": curve[:, 0],
        "return_interval": curve[:, 1:],
        "random": result.random,
        "episodes": result.returns.shape[1],
        "random_episodes": result.random_episodes,
        "neurons_needed": result.neurons_needed,
        "randomly_needed": result.randomly_needed,
    }
