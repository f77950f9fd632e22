"""A single number from the lab, and one network's value of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.compute.shared_jobs import compute_now
from workbench.core.statistics import UNBOUNDED, Bounds, Estimate
from workbench.core.verdicts import Verdict
from workbench.runs.study import AnyRun


class Reading(NamedTuple):
    """One network's value of a measure. Any number that is not known is NaN.

    Attributes:
        estimate: The value, with its 95% interval over episodes.
        control: The same number for the measure's control.
        what: Words for what was measured. Only readings with equal words are averaged.
        caveats: Sentences that must go with the value.
        verdict: The method's verdict, if the measure has one.
        bounds: The lowest and the highest value that is possible.
        explanation: A sentence for a table's note, if the measure's title does not say enough.
        obstacle: A sentence on why the test could not be passed by any network, if that is so. It
            opens the finding.
    """

    estimate: Estimate
    control: float
    what: str
    caveats: Sequence[str] = ()
    verdict: Verdict | None = None
    bounds: Bounds = UNBOUNDED
    explanation: str = ""
    obstacle: str = ""

    @property
    def margin(self) -> float:
        """Half the width of the interval, or 0 if there is none."""
        return float(np.nan_to_num((self.estimate.high - self.estimate.low) / 2))


@dataclass(frozen=True)
class Measure:
    """A single number from the lab, which means the same in any network of a study.

    Attributes:
        name: As JSON and `compare --measure` spell it.
        title: The measure's label in tables and plots.
        control: Words for its control.
        job: From a run and a checkpoint, the analysis that gives the number.
        read: Takes that analysis's result, and the result of the first run that it is set beside.
        is_summarised: Whether the lab's summary has it.
        least: What its interval over seeds must exceed to be shown. With None, the interval must
            exclude 0.
        plays: Whether it needs the task to be played again.
        interval_note: A sentence on its interval over episodes, if that is not the usual one.
        shares_episodes: Whether its job keeps every worker busy with episodes, and so is better
            not handed to one of them.
        is_count: Whether it says how many units an effect takes, and not how large that is. Its
            interval over seeds then has no part in its verdict.
        remark: From the results of one network or of an arm's seeds, one sentence that must go with
            their value, or "". A reading's caveat would have a sentence for each seed.
    """

    name: str
    title: str
    control: str
    job: Callable[[AnyRun, int | None], Job[Any]]
    read: Callable[[Any, Any], Reading]
    is_summarised: bool = True
    least: float | None = 0.0
    plays: bool = True
    interval_note: str = ""
    shares_episodes: bool = False
    is_count: bool = False
    remark: Callable[[Sequence[Any]], str] | None = None

    def of(self, runs: Sequence[AnyRun], checkpoint: int | None = None) -> list[Reading]:
        """Compute the measure for each run."""
        compute_now(jobs := [self.job(run, checkpoint) for run in runs])
        results = [job.result() for job in jobs]
        first = next(
            (candidate for candidate in results if not getattr(candidate, "why_not", "")), None
        )
        return [self.read(result, first or result) for result in results]

    def remark_on(self, runs: Sequence[AnyRun], checkpoint: int | None = None) -> str:
        """Return the measure's `remark` on these runs, or "" if it has none."""
        if not (self.remark and runs):
            return ""
        return self.remark([self.job(run, checkpoint).result() for run in runs])


def without_interval(value: float) -> Estimate:
    """Return an estimate whose interval is not known."""
    return Estimate(value, np.nan, np.nan)
