"""A method's results for several networks, with the mean and the interval over seeds."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import caveats_of
from workbench.analysis.paired import with_interval
from workbench.analysis.progress import with_progress
from workbench.comparison import lab_report, notes
from workbench.comparison.arms import arms_of
from workbench.compute.shared_jobs import job_for_all
from workbench.compute.sharing import with_usual_workers
from workbench.core.errors import WorkbenchError
from workbench.core.files import as_json_values
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.export.notebook import figure
from workbench.lab.results import Interval, Result, finding_as_html, short_text
from workbench.lab.tables import ResultTable
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage

OneResult = TypeVar("OneResult", bound=Result)


@dataclass(frozen=True, eq=False)
class ArmResult:
    """A method's main number over the seeds of one arm, which are runs with the same settings.

    Attributes:
        mean: Over the seeds that have a value.
        interval: The 95% t interval of the mean, widened by the error of the shared episodes.
        control: The mean of the seeds' controls.
        verdict: "shown" if that is most seeds' verdict, and the interval agrees.
        seeds: The seeds' numbers.
        values: [seed], with NaN for a seed that has no value or was measured differently.
    """

    mean: float
    interval: Interval
    control: float
    verdict: Verdict
    seeds: Sequence[int]
    values: np.ndarray


class OverSeeds(Sequence[OneResult], Generic[OneResult]):
    """A list of each finished seed's result, which also has the mean and the interval over seeds.

    Attributes:
        arms: The `ArmResult` of each arm, by its name.
        finding: Each arm's mean in words, with its interval, its control and the seeds left out.

    Example:
        >>> seeds = lab.memory_test("prediction-study", episodes=50)
        >>> len(seeds), seeds.arms["capture"].verdict
        (15, 'shown')
    """

    def __init__(
        self,
        runs: Sequence[Run],
        checkpoint: int | None,
        analyse: Callable[[Run, int], OneResult],
        measures: Callable[[Any], Sequence[Measure]],
    ) -> None:
        self._runs, self._checkpoint = runs, checkpoint
        self._arms = arms_of(runs)
        by_arm: list[list[Any]] = [lab_report.finished_runs(arm) for arm in self._arms]
        if not (finished := [run for own in by_arm for run in own]):
            raise WorkbenchError("None of these runs has finished.")
        with suppress(WorkbenchError):  # which `analyse` raises again, in the user's terms
            jobs = [own.job(run, checkpoint) for run in finished for own in measures(run)]
            with_progress(job_for_all(jobs), None)
        self._results = [analyse(run, run.resolve(checkpoint)) for run in finished]
        self._readings = [
            lab_report.readings_of(own, finished, checkpoint, measures) for own in by_arm
        ]
        self._measure = measures(finished[0])[-1]
        self.arms: dict[str, ArmResult] = {}
        findings = []
        for arm, readings in zip(self._arms, self._readings, strict=True):
            if readings:
                measure, by_seed = list(readings.items())[-1]
                self.arms[str(arm.name)] = found = _arm_result(measure, by_seed)
                findings.append(_arm_finding(arm.name, found, measure, list(by_seed.values())))
        self.finding = " ".join(filter(None, [*findings, notes.seeds_note(self._arms)]))

    @overload
    def __getitem__(self, index: int) -> OneResult: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[OneResult]: ...
    def __getitem__(self, index: int | slice) -> OneResult | Sequence[OneResult]:
        return self._results[index]

    def __len__(self) -> int:
        return len(self._results)

    @property
    def verdict(self) -> Verdict:
        """The verdict that all arms share, or "cannot tell" if they differ."""
        verdicts = {arm.verdict for arm in self.arms.values()}
        return verdicts.pop() if len(verdicts) == 1 else CANNOT_TELL

    @property
    def mean(self) -> float:
        """The mean over seeds, if there is one arm."""
        return self._only_arm().mean

    @property
    def interval(self) -> Interval:
        """The 95% interval over seeds, if there is one arm."""
        return self._only_arm().interval

    @property
    def control(self) -> float:
        """The mean of the seeds' controls, if there is one arm."""
        return self._only_arm().control

    def plot(self, **edits: Any) -> "PaintedPage":
        """Draw each seed and each arm's mean. `edits` are those of `workbench.figure`."""
        if self._checkpoint is not None:
            raise WorkbenchError("A plot over seeds shows the latest checkpoints, so give none")
        display = self._results[0].display
        options = {"settings": display.options.get("settings")}
        name = display.run.study.view(display.view).over_seeds
        if not name or display.run.study.view(name).kind == "table":
            if display.options.keys() - {"checkpoint"}:  # which Compare's measures cannot take
                raise WorkbenchError("This result has no plot over seeds; plot one seed's result")
            if all(np.isnan(arm.mean) for arm in self.arms.values()):
                raise WorkbenchError(f"There is nothing to plot. {self.finding}")
            name, options = "compare-scores", {"settings": {"measure": self._measure.name}}
        return figure(name, self._runs, **{**options, **edits})

    def table(self) -> ResultTable:
        """Return a row for each of the method's measures in each arm."""
        return ResultTable.of(lab_report.readings_table(self._arms, self._readings))

    def to_dict(self) -> dict[str, Any]:
        """Return each seed's values under `runs`, and each arm's `summary` under `arms`."""
        values = {
            "finding": self.finding,
            "verdict": self.verdict,
            "runs": [
                result.to_dict() | {"seed": result.display.run.manifest.seed} for result in self
            ],
            "arms": [
                {"name": arm.name, "summary": lab_report.readings_as_json(readings)}
                for arm, readings in zip(self._arms, self._readings, strict=True)
            ],
        }
        return dict(as_json_values(values))

    def __repr__(self) -> str:
        arms = "; ".join(
            f"{name} {arm.verdict}: mean={short_text(arm.mean)}, "
            f"interval={short_text(arm.interval)}, seeds={len(arm.seeds)}"
            for name, arm in self.arms.items()
        )
        return f"<OverSeeds of {self._measure.name}: {arms}>"

    def _repr_html_(self) -> str:
        return finding_as_html(self.verdict, self.finding, self.table())

    def _only_arm(self) -> ArmResult:
        first, *others = self.arms
        if others:
            raise WorkbenchError(
                f"These runs are {len(self.arms)} arms with different settings, which have no "
                f"common mean. Take one, such as result.arms[{first!r}]"
            )
        return self.arms[first]


def _arm_result(measure: Measure, by_seed: Mapping[int, Reading]) -> ArmResult:
    readings = list(by_seed.values())
    mean, low, high = lab_report.mean_over_seeds(readings)
    controls = [reading.control for reading in readings if not np.isnan(reading.control)]
    return ArmResult(
        mean,
        (low, high),
        float(np.mean(controls)) if controls else np.nan,
        lab_report.verdict_over_seeds(measure, readings) or CANNOT_TELL,
        list(by_seed),
        np.array([reading.estimate.value for reading in readings]),
    )


_ANSWERS = {
    SHOWN: "the result holds over seeds",
    NOT_SHOWN: "the result is not shown to hold over seeds",
    CANNOT_TELL: "we cannot tell whether the result holds over seeds",
}


def _arm_finding(name: str, found: ArmResult, measure: Measure, readings: list[Reading]) -> str:
    known = [reading for reading in readings if not np.isnan(reading.estimate.value)]
    if not known:
        return " ".join([f"No seed of “{name}” has a value.", *caveats_of(readings)])
    mean = with_interval(lab_report.mean_over_seeds(readings), ".3g")
    control = (
        ""
        if np.isnan(found.control)
        else f", against {found.control:.3g} for the {measure.control or 'control'}"
    )
    shown = sum(reading.verdict == SHOWN for reading in readings)
    finding = (
        f"For “{name}”, {_ANSWERS[found.verdict]}. "
        f"The {known[0].what} is {mean} with n = {len(known)}{control}. "
        f"On their own, {shown} of {len(readings)} seeds show it."
    )
    return " ".join([finding, *caveats_of(readings)])


@with_usual_workers()
def analyse_source(
    source: Source,
    checkpoint: int | None,
    episodes: int | None,
    analyse: Callable[[Run, int], OneResult],
    measures: Callable[[Run], Sequence[Measure]],
) -> OneResult | OverSeeds[OneResult]:
    """Apply a method to the one network of a source, or to each of its seeds.

    Args:
        source: As the user gave it.
        checkpoint: Which saved network to use. None is the latest.
        episodes: How many to play for each measurement. None is the usual number.
        analyse: From a run and a checkpoint, the method's result.
        measures: From a run, the method's numbers to average over seeds. The last is the main one.
    """
    runs, are_several = networks_in(source, episodes)
    for run in runs:
        if run.status == "finished" or not are_several:
            run.lab_setup.units()
    if are_several:
        return OverSeeds(runs, checkpoint, analyse, measures)
    return analyse(runs[0], runs[0].resolve(checkpoint))
