"""The lab's results as single numbers, which mean the same in any network of a study."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.ablations import AblationScan, scan_job
from workbench.analysis.fixed_points import FixedPoints, fixed_points_job
from workbench.analysis.memory import MemoryTest, memory_job, memory_table
from workbench.analysis.probe_verdicts import LEAST_GAIN
from workbench.analysis.probes import Readout, readout_job
from workbench.analysis.pruning import Pruning, pruning_job
from workbench.analysis.steering import Steering, steering_job
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.core.names import as_key
from workbench.core.statistics import R2_BOUNDS, UNBOUNDED, Bounds, Estimate
from workbench.core.verdicts import CANNOT_TELL, Verdict, shown_if
from workbench.plots.plot import Cell, Column, Table
from workbench.runs.study import AnyRun

METHODS = ("memory", "neurons", "probes", "steering", "pruning", "fixed_points")
CHANGING_NEURONS = ("neurons", "steering", "pruning")
MOST_SUMMARISED = 4  # quantities
NUMBER_FORMAT = "z.4g"


class Reading(NamedTuple):
    """One network's value of a measure. What it lacks is NaN.

    Attributes:
        what: Words for it. Only readings with equal words are averaged or subtracted.
        caveats: Sentences that must go with it.
        verdict: That of its method, if the measure has one.
        bounds: The lowest and the highest that it can be.
    """

    estimate: Estimate
    control: float
    what: str
    caveats: Sequence[str] = ()
    verdict: Verdict | None = None
    bounds: Bounds = UNBOUNDED

    @property
    def margin(self) -> float:
        return float(np.nan_to_num((self.estimate.high - self.estimate.low) / 2))


@dataclass(frozen=True)
class Measure:
    """One of the lab's numbers.

    Attributes:
        name: As JSON and the command line spell it.
        method: The one of `METHODS` that gives it.
        control: Words for its control.
        job: From a run and a checkpoint, its analysis.
        read: Takes that analysis's result, and the result of the first run that it is set beside.
        is_summarised: Whether the lab's summary has it.
        least: What its interval over seeds must exceed to be shown. With None, the interval must
            exclude 0.
    """

    name: str
    title: str
    method: str
    control: str
    job: Callable[[AnyRun, int | None], Job[Any]]
    read: Callable[[Any, Any], Reading]
    is_summarised: bool = True
    least: float | None = 0.0

    def of(self, runs: Sequence[AnyRun], checkpoint: int | None = None) -> list[Reading]:
        results = [self.job(run, checkpoint).result() for run in runs]
        first = next((found for found in results if not getattr(found, "why_not", "")), None)
        return [self.read(result, first or result) for result in results]


def measures_of(run: AnyRun, checkpoint: int | None = None) -> list[Measure]:
    """All that this run's study has, with the memory test first. Nothing is computed yet."""
    study, checkpoint = run.study, run.resolve(checkpoint)
    plays = study.has("runner")
    measures = []
    if plays:
        measures += [
            Measure(
                "memory_cost", "Memory cost", "memory", "unaltered return", memory_job, _memory
            ),
            Measure(
                "content_cost", "Content cost", "memory", "unaltered return", memory_job, _content
            ),
            Measure(
                "largest_clamp", "Costliest clamp", "neurons", "median clamp", scan_job, _clamp
            ),
        ]
    for number, target in enumerate(run.lab_setup.targets(checkpoint)):
        for kind, title, read in (
            ("r2", "R² for {target}", _r2),
            ("r2_gain", "R² over its control, for {target}", _gain),
        ):
            measures.append(
                Measure(
                    f"{kind}.{as_key(target)}",
                    Message(title, target=translatable(target)),
                    "probes",
                    "best control" if kind == "r2" else "",
                    readout_job,
                    partial(read, target),
                    number < MOST_SUMMARISED,
                    LEAST_GAIN,
                )
            )
    if not plays:
        return measures
    measures += [
        Measure(
            f"steering.{as_key(quantity)}",
            Message("Steering slope for {target}", target=translatable(quantity)),
            "steering",
            "steepest shuffled fit",
            partial(steering_job, quantity=quantity),
            _slope,
            number < MOST_SUMMARISED,
            least=None,
        )
        for number, quantity in enumerate(run.lab_setup.steered(checkpoint))
    ]
    return [
        *measures,
        Measure(
            "neurons_needed", "Neurons needed", "pruning", "random order", pruning_job, _needed
        ),
        Measure("fixed_points", "Fixed points found", "fixed_points", "", fixed_points_job, _count),
    ]


def summarised(run: AnyRun, checkpoint: int | None, methods: Sequence[str]) -> list[Measure]:
    """Those of the summary that these methods give, and that this run can have as it is now."""
    if run.why_no_runner(checkpoint):
        methods = [method for method in methods if method == "probes"]
    measures = measures_of(run, checkpoint)
    return [measure for measure in measures if measure.is_summarised and measure.method in methods]


def _alone(value: float) -> Estimate:
    return Estimate(value, np.nan, np.nan)


def _memory(found: MemoryTest, _: MemoryTest) -> Reading:
    what = "return lost without memory"
    return Reading(found.cost, found.unaltered.mean(), what, verdict=shown_if(found.needs_state))


def _content(found: MemoryTest, _: MemoryTest) -> Reading:
    what = "return lost with another episode's state"
    return Reading(found.content_cost, found.unaltered.mean(), what, [found.why_not], found.verdict)


def _clamp(scan: AblationScan, _: AblationScan) -> Reading:
    what = scan.reach.qualified("return lost by its costliest clamp")
    return Reading(scan.costliest[1], scan.median_loss, what, [scan.reach.note], scan.verdict)


def _r2(target: str, readout: Readout, _: Readout) -> Reading:
    what = Message(
        "R² for {target} {when}", target=translatable(target), when=translatable(readout.focus_name)
    )
    if (found := readout.decodings.get(target)) is None:
        return Reading(_alone(np.nan), np.nan, what)
    return Reading(_alone(found.held.network), found.held.control_r2, what, bounds=R2_BOUNDS)


def _gain(target: str, readout: Readout, first: Readout) -> Reading:
    what = Message("{r2}, less its best control's", r2=_r2(target, readout, first).what)
    if (found := readout.decodings.get(target)) is None:
        return Reading(_alone(np.nan), np.nan, what, verdict=CANNOT_TELL)
    caveat = [_about(target, found.limits)]
    return Reading(found.held.difference, np.nan, what, caveat, found.verdict)


def _slope(steering: Steering, first: Steering) -> Reading:
    what = steering.reach.qualified(slope_name(steering.quantity, first.usual))
    own = [limit for limit in steering.limits(first.usual) if limit != steering.reach.note]
    caveat = [steering.reach.note, _about(steering.quantity, own)]
    verdict = steering.verdict(first.usual)
    if (response := steering.responses.get(first.usual)) is None:
        return Reading(_alone(np.nan), np.nan, what, caveat, verdict)
    return Reading(response.slope, response.steepest_random, what, caveat, verdict)


def _about(signal: str, limits: Sequence[str]) -> str:
    return joined(": ", signal, sentences(*limits)) if limits else ""


def slope_name(quantity: str, response: str) -> str:
    return Message(
        "change in {response} for each unit of {quantity} asked",
        response=translatable(response),
        quantity=translatable(quantity),
    )


def _needed(pruning: Pruning, _: Pruning) -> Reading:
    what = pruning.reach.qualified("number of neurons needed")
    needed = _alone(pruning.neurons_needed)
    caveats, bounds = [pruning.reach.note], (0, len(pruning.order))
    return Reading(needed, pruning.randomly_needed, what, caveats, pruning.verdict, bounds)


def _count(found: FixedPoints, _: FixedPoints) -> Reading:
    """Points on a continuum cannot be counted."""
    count = np.nan if found.why_not or found.count("marginal") > 1 else len(found.points)
    caveat = found.limits if np.isnan(count) or found.is_cut_short else []
    what = "number of fixed points found with no input"
    return Reading(_alone(count), np.nan, what, caveat, found.verdict, (0, np.inf))


def caveats_of(readings: Iterable[Reading]) -> list[str]:
    """Return each caveat of these readings once, marked to stay in sight."""
    texts = dict.fromkeys(text for reading in readings for text in reading.caveats if text)
    return [caution(text) for text in texts]


def summary_job(
    run: AnyRun, checkpoint: int | None, methods: Sequence[str] = METHODS
) -> Job[Table]:
    run.lab_setup.units()
    return analysis("Running the lab's tests", _summary, run, checkpoint, tuple(methods))


def _summary(run: AnyRun, checkpoint: int, methods: Sequence[str]) -> Steps[Table]:
    measures = summarised(run, checkpoint, methods)
    readings: list[Reading] = []
    for measure in measures:
        so_far = partial(_summary_table, run, checkpoint, measures, readings[:])
        for advance in measure.job(run, checkpoint).steps():
            done = 100 * len(readings) + 100 * advance.done // advance.total
            yield Advance(done, 100 * len(measures), so_far)
        readings += measure.of([run], checkpoint)
    return _summary_table(run, checkpoint, measures, readings)


def _summary_table(
    run: AnyRun, checkpoint: int, measures: Sequence[Measure], readings: Sequence[Reading]
) -> Table:
    columns = [
        Column("Measure", numeric=False),
        *(Column(title, NUMBER_FORMAT) for title in ("Value", "Low", "High", "Control")),
        Column("The control is", numeric=False),
        Column("Verdict", numeric=False),
    ]
    rows: list[tuple[Cell, ...]] = [
        (measure.title, *reading.estimate, reading.control, measure.control, reading.verdict or "")
        for measure, reading in zip(measures, readings, strict=False)
    ]
    finding = ""
    if readings and measures[0].method == "memory":
        finding = memory_table(run, checkpoint).finding
    slopes = [
        Message("A slope is the {what}.", what=reading.what)
        for measure, reading in zip(measures, readings, strict=False)
        if measure.method == "steering" and not np.isnan(reading.estimate.value)
    ]
    method = "Low and High: the 95% interval over episodes, which says nothing of other seeds."
    if any(measure.method == "neurons" for measure in measures):
        method = sentences(method, "The costliest clamp's is corrected for the number of neurons.")
    caveat = "" if run.why_no_runner(checkpoint) else run.wording.runner_note(checkpoint)
    caveat = "" if caveat in finding else caveat
    caveat = sentences(*caveats_of(readings), caveat)
    return Table(columns, rows, note=sentences(finding, method, *slopes, caveat), finding=finding)
