"""The memory test: does the agent need its recurrent state, and does that hold any content?"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.paired import mean_difference, rarity_note, with_interval
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.errors import Unanswerable
from workbench.core.interventions import Forget
from workbench.core.memory_moment import EVERY_STEP, When, returns_with_other_memory
from workbench.core.messages import Message, sentences, translatable
from workbench.core.runner import Runner
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, is_above_rounding, shown_if
from workbench.plots.plot import Cell, Column, Table
from workbench.runs.study import AnyRun


@dataclass(frozen=True, eq=False)
class MemoryTest:
    """The returns [episode] from the lab's starts, in four conditions.

    Attributes:
        unaltered: As the agent plays.
        reset: With its state reset before every step.
        swapped: With the state that another episode had at the same step. That keeps a clock, and
            whatever has merely settled, and removes the content. It is empty if there is `why_not`.
        averaged: With the mean of those states, which unlike one of them contradicts no input.
        why_not: Why the state could not be swapped.
        style: The format of a return.
    """

    unaltered: np.ndarray
    reset: np.ndarray
    swapped: np.ndarray
    averaged: np.ndarray
    why_not: str
    style: str

    @property
    def cost(self) -> Estimate:
        """The mean return lost by the reset."""
        return mean_difference(self.unaltered - self.reset)

    @property
    def content_cost(self) -> Estimate:
        """The mean return lost by the swap."""
        return mean_difference(self.unaltered[: len(self.swapped)] - self.swapped)

    @property
    def mean_state_cost(self) -> Estimate:
        """The mean return lost when each step's state is replaced by the donors' mean."""
        return mean_difference(self.unaltered[: len(self.averaged)] - self.averaged)

    @property
    def needs_state(self) -> bool:
        """Whether resetting the state is shown to cost return."""
        return self._is_loss(self.cost)

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        limits = [translatable(self.why_not), rarity_note(self.unaltered - self.reset)]
        if self._is_loss(self.content_cost) and not self._is_loss(self.mean_state_cost):
            template = "But the mean state of each step, which holds no content, costs {cost}."
            limits.insert(
                0, Message(template, cost=with_interval(self.mean_state_cost, self.style))
            )
        return [limit for limit in limits if limit]

    @property
    def verdict(self) -> Verdict:
        """Whether the agent needs what its state holds of the episode so far."""
        if self.needs_state and self.why_not:
            return CANNOT_TELL
        return shown_if(
            all(map(self._is_loss, (self.cost, self.content_cost, self.mean_state_cost)))
        )

    @property
    def finding(self) -> str:
        """The verdict in words, with its costs and caveats."""
        if self.verdict == SHOWN:
            answer = "The agent uses its memory."
        elif self.verdict == CANNOT_TELL:
            answer = "The agent needs its state, but we cannot tell whether it remembers anything."
        elif self.needs_state:
            answer = (
                "The agent needs its state, which is not shown to hold more than a clock or a "
                "settled value."
            )
        elif is_above_rounding(-self.cost.high, self._scale):
            answer = "The agent does better without its memory."
        else:
            answer = "The agent is not shown to need its memory."
        erased = Message(
            "Erasing the state at every step costs {cost} of a return of {whole}.",
            cost=with_interval(self.cost, self.style),
            whole=format(self.unaltered.mean(), f"z{self.style}"),
        )
        swapped = Message(
            "Another episode's state costs {cost}.",
            cost=with_interval(self.content_cost, self.style),
        )
        return sentences(answer, erased, "" if self.why_not else swapped, *self.limits)

    @property
    def _scale(self) -> float:
        return float(np.abs(self.unaltered).mean())

    def _is_loss(self, cost: Estimate) -> bool:
        return is_above_rounding(cost.low, self._scale)


def memory_job(run: AnyRun, checkpoint: int | None) -> Job[MemoryTest]:
    """Make the background job that runs the memory test."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Testing the memory", _memory, run, checkpoint)


def _memory(run: AnyRun, checkpoint: int) -> Steps[MemoryTest]:
    return _play_conditions(run.runner(checkpoint))


def _play_conditions(runner: Runner) -> Steps[MemoryTest]:
    starts, metric = runner.lab_starts, runner.metrics[0]
    unaltered, reset = map(metric.values, runner.rollouts(starts, [None, Forget()]))
    yield Advance(2, 6)
    swap = partial(returns_with_other_memory, runner, starts, When(EVERY_STEP))
    try:
        swapped = swap()
    except Unanswerable as error:
        return MemoryTest(unaltered, reset, reset[:0], reset[:0], error.args[0], metric.format)
    yield Advance(4, 6)
    return MemoryTest(unaltered, reset, swapped, swap(averaged=True), "", metric.format)


def memory_table(run: AnyRun, checkpoint: int | None) -> Table:
    """Tabulate the return in each condition of the memory test, and what that loses."""
    test = memory_job(run, checkpoint).result()
    altered = {
        "memory erased": (test.reset, test.cost),
        "another episode's memory": (test.swapped, test.content_cost),
        "the average memory": (test.averaged, test.mean_state_cost),
    }
    rows: list[tuple[Cell, ...]] = [("as it plays", test.unaltered.mean(), np.nan, np.nan)]
    rows += [
        (name, returns.mean(), cost.value, cost.high - cost.value)
        for name, (returns, cost) in altered.items()
        if len(returns)
    ]
    style = f"z{test.style}"
    columns = [
        Column("Condition", numeric=False),
        Column("Mean return", style),
        Column("Return lost", style, help="Against the same starts, as it plays."),
        Column("± 95%", style, role="margin", help="Half the width of that loss's 95% interval."),
    ]
    method = Message(
        "On {episodes}, paired by start. Before every step, the state is reset, or replaced by "
        "another episode's at that step, or by the mean of those.",
        episodes=run.wording.lab_episodes_name(len(test.unaltered), each_condition=False),
    )
    finding = run.with_caveat(test.finding, checkpoint)
    note = sentences(finding, method, run.wording.forget_note)
    return Table(columns, rows, note=note, finding=finding)


def as_json(test: MemoryTest) -> dict[str, Any]:
    """Return the JSON values of a memory test."""
    return {
        "finding": test.finding,
        "verdict": test.verdict,
        "limits": test.limits,
        "episodes": len(test.unaltered),
        "return": test.unaltered.mean(),
        "needs_state": test.needs_state,
        "content_cost": test.content_cost.value,
        "content_cost_interval": test.content_cost.interval,
        "mean_state_cost": test.mean_state_cost.value,
        "mean_state_cost_interval": test.mean_state_cost.interval,
    }
