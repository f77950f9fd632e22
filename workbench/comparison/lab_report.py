"""The lab's results over seeds, as JSON values and as a table."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from workbench.analysis.measures import (
    METHODS,
    NUMBER_FORMAT,
    Measure,
    Reading,
    caveats_of,
    summarised,
)
from workbench.analysis.report import lab_report
from workbench.comparison import notes, seeds
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.tables import with_seeds_left_out
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.core.messages import Message, Verbatim, sentences
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, shown_if
from workbench.plots.plot import Cell, Column, Table
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun

SHARED_EPISODES = "It is widened by the error of the episodes, which all seeds share."

Readings = dict[Measure, dict[int, Reading]]  # and then by seed


def finished_runs(arm: Arm) -> list[AnyRun]:
    return sorted(
        (run for run in arm.kept if run.manifest.seed in arm.scores),
        key=lambda run: run.manifest.seed,
    )


def report_over_seeds(
    runs: Sequence[AnyRun],
    checkpoint: int | None,
    intervention: Intervention | None,
    methods: Sequence[str] = METHODS,
) -> LabReport:
    """What `workbench probe` prints for several runs. Those that have not finished are left out."""
    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    if not finished:
        raise WorkbenchError("None of these runs has finished.")
    if intervention and intervention.neurons:
        raise WorkbenchError(
            "A neuron's number means nothing in another network, so name one run to alter it"
        )
    reports = [lab_report(run, checkpoint, intervention, methods).values for run in finished]
    by_arm = [_readings(finished_runs(arm), finished, checkpoint, methods) for arm in arms]
    # Runs of the same settings are seeds of one experiment, even if they lie in several folders.
    settings = {run.scoring.arm_settings() for run in finished}
    are_seeds = len(settings) == 1 and len({run.manifest.seed for run in finished}) == len(finished)
    values = {
        "runs": [
            report | {"seed": run.manifest.seed}
            for run, report in zip(finished, reports, strict=True)
        ],
        "summary": _as_json(
            _readings(finished, finished, checkpoint, methods) if are_seeds else {}
        ),
        "arms": [
            {
                "name": arm.name,
                "runs": [str(run.path) for run in finished_runs(arm)],
                "summary": _as_json(readings),
                "left_out": [{"seed": seed, "status": why} for seed, why in arm.left_out.items()],
            }
            for arm, readings in zip(arms, by_arm, strict=True)
        ],
    }
    return LabReport(values, {"summary": _table(arms, by_arm)}, intervention)


def summary_table(runs: Sequence[AnyRun], methods: Sequence[str] = METHODS) -> Table:
    """A row for each measure of each arm, at each finished seed's latest checkpoint."""
    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    return _table(arms, [_readings(finished_runs(arm), finished, None, methods) for arm in arms])


def _readings(
    runs: Sequence[AnyRun],
    all_runs: Sequence[AnyRun],
    checkpoint: int | None,
    methods: Sequence[str],
) -> Readings:
    """Where the lab has a choice, as of a response, that of the first of `all_runs` holds."""
    if not runs:
        return {}
    names = {
        run: {found.name for found in summarised(run, checkpoint, methods)} for run in all_runs
    }
    readings: Readings = {}
    for measure in summarised(runs[0], checkpoint, methods):
        having = [run for run in all_runs if measure.name in names[run]]
        by_run = dict(zip(having, measure.of(having, checkpoint), strict=True))
        by_seed = {run.manifest.seed: by_run[run] for run in runs if run in by_run}
        readings[measure] = _alike(by_seed)
    return readings


def _alike(by_seed: dict[int, Reading]) -> dict[int, Reading]:
    """Blank the readings that measure another thing than the first one that has a value."""
    known = (reading for reading in by_seed.values() if not np.isnan(reading.estimate.value))
    if (first := next(known, None)) is None:
        return by_seed
    blank = Reading(Estimate(np.nan, np.nan, np.nan), np.nan, first.what, verdict=CANNOT_TELL)
    return {seed: found if found.what == first.what else blank for seed, found in by_seed.items()}


def _drop_nans(values: Sequence[float]) -> list[float]:
    return [float(value) for value in values if not np.isnan(value)]


def _mean(readings: Iterable[Reading]) -> Estimate:
    known = [reading for reading in readings if not np.isnan(reading.estimate.value)]
    values = [reading.estimate.value for reading in known]
    mean = seeds.mean_on_shared_episodes(values, [reading.margin for reading in known])
    return mean.within(known[0].bounds) if known else mean


def _verdict(measure: Measure, readings: Collection[Reading]) -> Verdict | None:
    """It is shown over seeds if it is in most of them, and the interval over seeds agrees."""
    verdicts = [reading.verdict for reading in readings]
    if not any(verdicts):
        return None
    mean = _mean(readings)
    if len(verdicts) < 2 or 2 * verdicts.count(CANNOT_TELL) >= len(verdicts):
        return CANNOT_TELL
    agrees = max(mean.low, -mean.high) > 0 if measure.least is None else mean.low > measure.least
    is_count = not any(np.isfinite(reading.estimate.low) for reading in readings)
    return shown_if(2 * verdicts.count(SHOWN) > len(verdicts) and (agrees or is_count))


def _as_json(readings: Readings) -> dict[str, Any]:
    summary = {}
    for measure, by_seed in readings.items():
        values = [reading.estimate.value for reading in by_seed.values()]
        controls = [reading.control for reading in by_seed.values()]
        if _drop_nans(values):
            mean = _mean(by_seed.values())
            summary[measure.name] = {
                "what": next(iter(by_seed.values())).what,
                "mean": mean.value,
                "interval": mean[1:],
                "seeds": list(by_seed),
                "values": values,
                "controls": controls,
                "verdict": _verdict(measure, by_seed.values()),
                "verdicts": [reading.verdict for reading in by_seed.values()],
                "limits": caveats_of(by_seed.values()),
            }
    return summary


def _table(arms: Sequence[Arm], by_arm: Sequence[Readings]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    slopes = []
    is_short = False
    for arm, readings in zip(arms, by_arm, strict=True):
        for measure, by_seed in readings.items():
            values = [reading.estimate.value for reading in by_seed.values()]
            control = seeds.mean(_drop_nans([reading.control for reading in by_seed.values()]))
            each = " ".join(Column("", "z.3g").text(value) for value in values)
            known = _drop_nans(values)
            numbers = (len(known), *_mean(by_seed.values()), control.value)
            words = measure.control, _verdict(measure, by_seed.values()) or "", Verbatim(each)
            rows.append((arm.name, measure.title, *numbers, *words))
            is_short |= len(known) < len(values)
            if measure.method == "steering" and known:
                slopes.append(
                    Message("A slope is the {what}.", what=next(iter(by_seed.values())).what)
                )
    columns = [
        Column("Arm", numeric=False),
        Column("Measure", numeric=False),
        Column("n"),
        *(Column(title, NUMBER_FORMAT) for title in ("Mean", "Low", "High", "Control")),
        Column("The control is", numeric=False),
        Column("Verdict", numeric=False),
        Column("Each seed", numeric=False),
    ]
    note = sentences(
        "Low and High: the 95% interval over seeds, by Student's t.",
        SHARED_EPISODES,
        *dict.fromkeys(slopes),
        *caveats_of(r for readings in by_arm for each in readings.values() for r in each.values()),
        "A seed with a dash has no such value, and is not in the mean." if is_short else "",
        notes.seeds_note(arms),
    )
    return with_seeds_left_out(Table(columns, rows, note=note), arms)
