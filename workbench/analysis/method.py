"""What a method of the lab is: one entry, from which its commands, measures and panels follow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.compute.shared_jobs import compute_now
from workbench.core.messages import caution, joined, sentences
from workbench.core.statistics import UNBOUNDED, Bounds, Estimate
from workbench.core.verdicts import Verdict
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport, ProbeOptions
from workbench.runs.study import AnyRun, Study

MOST_SUMMARISED = 4  # signals, of which the summary gives the first
NUMBER_FORMAT = "z.4g"
NEURON_LIST = {"neurons": 400}  # the left column of a page
EPISODE_LIST = {"episodes": 400}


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
    """

    estimate: Estimate
    control: float
    what: str
    caveats: Sequence[str] = ()
    verdict: Verdict | None = None
    bounds: Bounds = UNBOUNDED
    explanation: str = ""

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

    def of(self, runs: Sequence[AnyRun], checkpoint: int | None = None) -> list[Reading]:
        """Compute the measure for each run."""
        compute_now(jobs := [self.job(run, checkpoint) for run in runs])
        results = [job.result() for job in jobs]
        first = next(
            (candidate for candidate in results if not getattr(candidate, "why_not", "")), None
        )
        return [self.read(result, first or result) for result in results]


@dataclass(frozen=True)
class Method:
    """A method of the lab. `define_method` makes one from a single function.

    Attributes:
        name: As `probe --only` takes it.
        views: From a study, the method's panels. Each has a name in `workbench figure`.
        measures: From a run and a checkpoint, its numbers for the summary, Compare and seeds.
        add_to_report: Adds its JSON values and its tables to the report of `workbench probe`. With
            None, `probe` does not run it.
        page: The window's page for it. A study gets this unless one of its own has the same lead.
        seeds_panel: The name of its view to show on the Seeds page.
        plays: Whether it is left out where the task cannot be played again.
        changes_neurons: Whether it sets neurons, so that the runner's `reach` limits it.
        options: The fields of `ProbeOptions` that it obeys.
        named_measures: What `probe` also sums up over seeds, if the method was asked for.
    """

    name: str
    views: Callable[[Study[Any]], Sequence[View]]
    measures: Callable[[AnyRun, int], Sequence[Measure]] = lambda run, checkpoint: ()
    add_to_report: Callable[[LabReport, AnyRun, int], None] | None = None
    page: Page | None = None
    seeds_panel: str = ""
    plays: bool = True
    changes_neurons: bool = False
    options: tuple[str, ...] = ()
    named_measures: Callable[[ProbeOptions], Sequence[Measure]] = lambda options: ()


def has_signals(study: Study[Any]) -> bool:
    """Whether the study's runs can have signals to probe and to steer along."""
    return bool(study.probe_targets) or study.lab_setup.has_own_signals


def without_interval(value: float) -> Estimate:
    """Return an estimate whose interval is not known."""
    return Estimate(value, np.nan, np.nan)


def limits_about(signal: str, limits: Sequence[str]) -> str:
    """Join the limits of a result, with the name of the signal that they concern in front."""
    return joined(": ", signal, sentences(*limits)) if limits else ""


def caveats_of(readings: Iterable[Reading]) -> list[str]:
    """Return each caveat of these readings once, marked to stay in sight."""
    texts = dict.fromkeys(text for reading in readings for text in reading.caveats if text)
    return [caution(text) for text in texts]


def with_runner_note(result: dict[str, Any], run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Add what must go with any played number to the `finding` and `limits` of a JSON result."""
    note = run.wording.runner_note(checkpoint)
    limits = [*result["limits"], *filter(None, [note])]
    return result | {"finding": sentences(result["finding"], note), "limits": limits}
