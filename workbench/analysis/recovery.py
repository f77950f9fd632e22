"""The share of a memory's worth that is recovered when the carried state is replaced.

It is 0 with the state of another episode, and 1 with the unaltered state. Dimension, rebuild and
transplant fit their replacements on `Runner.test_starts`, and score them on `Runner.lab_starts`.
"""

from dataclasses import dataclass

import numpy as np

from workbench.analysis.memory import memory_job
from workbench.analysis.paired import mean_difference, with_interval
from workbench.compute.jobs import Job, Steps, analysis, as_stage, convert_progress
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import When, returns_with_other_memory
from workbench.core.messages import Message
from workbench.core.policy_trials import OTHER_MEMORY
from workbench.core.statistics import Estimate
from workbench.core.verdicts import (
    CANNOT_TELL,
    NOT_SHOWN,
    SHOWN,
    Verdict,
    is_above_rounding,
    shown_if,
)
from workbench.runs.study import AnyRun

ENOUGH_SHARE = 0.8  # which an interval's lower end must exceed. It is a convention
WORTH_PERCENT = 15  # of a method's progress bar

_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class MemoryWorth:
    """The returns [episode] from the lab's starts that count as a share of 1 and of 0.

    Attributes:
        when: The resolved moment.
        unaltered: As the agent plays.
        swapped: With another episode's state at that moment.
        style: The format of a return.
        why_not: Why there is nothing to recover, or "" if there is something.
        verdict: "shown" if there is something. Otherwise a method gives this verdict as its own.
    """

    when: When
    unaltered: np.ndarray
    swapped: np.ndarray
    style: str
    why_not: str = ""
    verdict: Verdict = SHOWN

    def share_of(self, altered: np.ndarray) -> Estimate:
        """Return the share that the returns `altered` [episode] recover, with a 95% interval.

        The interval is Fieller's, for a ratio of paired means. Its lower end also allows for a
        failure too rare to have occurred, by counting one more episode that loses all it can.
        """
        if self.why_not:
            return _UNKNOWN
        gained, worth = altered - self.swapped, self.unaltered - self.swapped
        share = ratio_of_means(gained, worth)
        wary = ratio_of_means(np.r_[gained, 0], np.r_[worth, worth.max()])
        return share._replace(low=float(np.minimum(share.low, wary.low)))

    def typical_episode(self, altered: np.ndarray) -> int:
        """Return, of the episodes whose memory matters, the one with a loss nearest the mean."""
        lost, worth = self.unaltered - altered, self.unaltered - self.swapped
        return int(np.where(worth >= worth.mean(), np.abs(lost - lost.mean()), np.inf).argmin())


def ratio_of_means(above: np.ndarray, below: np.ndarray) -> Estimate:
    """Return the ratios r at which a t test cannot tell the mean of `above - r * below` from 0."""
    from scipy.special import stdtrit

    top, bottom = above.mean(dtype=float), below.mean(dtype=float)
    error = stdtrit(len(above) - 1, 0.975) ** 2 * np.cov(above, below) / len(above)
    a, b, c = bottom**2 - error[1, 1], top * bottom - error[0, 1], top**2 - error[0, 0]
    if a <= 0:
        return Estimate(float(top / bottom), -np.inf, np.inf)
    root = np.sqrt(max(b**2 - a * c, 0))
    return Estimate(float(top / bottom), float((b - root) / a), float((b + root) / a))


def share_verdict(share: Estimate) -> Verdict:
    """Return "shown" if the whole interval of a share is above `ENOUGH_SHARE`."""
    return shown_if(share.low > ENOUGH_SHARE)


def worth_job(run: AnyRun, checkpoint: int | None, when: When) -> Job[MemoryWorth]:
    """Make the background job that measures what the memory is worth at a moment."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Testing the memory", _worth, run, checkpoint, when)


def worth_stage(run: AnyRun, checkpoint: int, when: When) -> Steps[MemoryWorth]:
    """Measure what the memory is worth, as the first `WORTH_PERCENT` of a longer analysis."""
    return as_stage(worth_job(run, checkpoint, when).steps(), 0, WORTH_PERCENT)


def _worth(run: AnyRun, checkpoint: int, when: When) -> Steps[MemoryWorth]:
    runner = run.runner(checkpoint)
    when = when.resolved(runner)
    test = yield from convert_progress(memory_job(run, checkpoint).steps(), None)
    unaltered, swapped, style = test.unaltered, test.swapped, test.style
    if why_not := test.why_not or (OTHER_MEMORY if runner.reach.has_other_memory else ""):
        return MemoryWorth(when, unaltered, swapped, style, why_not, CANNOT_TELL)
    if test.verdict != SHOWN:
        words = "The agent is not shown to use its memory, so there is nothing to explain."
        return MemoryWorth(when, unaltered, swapped, style, Message(words), NOT_SHOWN)
    if when.is_every_step:
        return MemoryWorth(when, unaltered, swapped, style)
    try:
        swapped = returns_with_other_memory(runner, runner.lab_starts, when)
    except Unanswerable as error:
        return MemoryWorth(when, unaltered, swapped, style, error.args[0], CANNOT_TELL)
    cost = mean_difference(unaltered - swapped)
    if is_above_rounding(cost.low, float(np.abs(unaltered).mean())):
        return MemoryWorth(when, unaltered, swapped, style)
    why_not = Message(
        "The agent is not shown to use its memory {when}. Another episode's state costs {cost}.",
        when=when.words,
        cost=with_interval(cost, style),
    )
    return MemoryWorth(when, unaltered, swapped, style, why_not, NOT_SHOWN)
