"""The lab's results over seeds, as JSON values and as a table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import NUMBER_FORMAT, caveats_of, label_and_text, row_notes_of
from workbench.analysis.methods import all_methods, method_names, probe_options
from workbench.analysis.progress import with_progress
from workbench.analysis.report import report_job
from workbench.analysis.summary import summary_measures
from workbench.comparison import notes, seeds
from workbench.comparison.arms import Arm, arms_of, measures_of
from workbench.comparison.measures import SCORE_TITLE
from workbench.comparison.tables import with_seeds_left_out
from workbench.compute.shared_jobs import job_for_all
from workbench.compute.sharing import with_usual_workers
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.core.messages import Message, Verbatim, joined, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, shown_if
from workbench.plots.plot import Cell, Column, Table, interval_columns
from workbench.plots.row_notes import RowNote, note_on_rows
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun

Readings = dict[Measure, dict[int, Reading]]  # and then by seed
LAB_EPISODES = (
    "Where each seed's value has an interval over episodes, which all seeds share, the interval "
    "is widened by that."
)


def finished_runs(arm: Arm) -> list[AnyRun]:
    """Return the runs of an arm that have finished and are not left out, by seed."""
    return sorted(
        (run for run in arm.kept if run.manifest.seed in arm.scores),
        key=lambda run: run.manifest.seed,
    )


@with_usual_workers()
def report_over_seeds(
    runs: Sequence[AnyRun],
    checkpoint: int | None,
    intervention: Intervention | None,
    only: str | Sequence[str] | None = None,
    **options: str | None,
) -> LabReport:
    """Compute what `workbench probe` prints for several runs, without the unfinished ones."""
    asked = probe_options(only, **options)
    named = [method for method in all_methods() if method.name in asked.named]
    further = [measure for method in named for measure in method.named_measures(asked)]

    def measures(run: AnyRun) -> list[Measure]:
        can_play = not run.why_no_runner(checkpoint)
        own = [measure for measure in further if can_play or not measure.plays]
        return [*summary_measures(run, checkpoint, method_names(only)), *own]

    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    if not finished:
        raise WorkbenchError("None of these runs has finished.")
    if intervention and intervention.neurons:
        raise WorkbenchError(
            "A neuron's number means nothing in another network, so name one run to alter it"
        )
    jobs = [report_job(run, checkpoint, intervention, only, **options) for run in finished]
    with_progress(job_for_all(jobs), None)
    reports = [job.result() for job in jobs]
    by_arm = [readings_of(finished_runs(arm), finished, checkpoint, measures) for arm in arms]
    # Runs of the same settings are seeds of one experiment, even if they lie in several folders.
    settings = {run.scoring.arm_settings() for run in finished}
    are_seeds = len(settings) == 1 and len({run.manifest.seed for run in finished}) == len(finished)
    values = {
        "runs": [
            report | {"seed": run.manifest.seed}
            for run, report in zip(finished, reports, strict=True)
        ],
        "summary": readings_as_json(
            readings_of(finished, finished, checkpoint, measures) if are_seeds else {}
        ),
        "arms": [
            {
                "name": arm.name,
                "runs": [str(run.path) for run in finished_runs(arm)],
                "summary": readings_as_json(readings),
                "left_out": [{"seed": seed, "status": why} for seed, why in arm.left_out.items()],
            }
            for arm, readings in zip(arms, by_arm, strict=True)
        ],
    }
    return LabReport(values, {"summary": readings_table(arms, by_arm)}, intervention)


@with_usual_workers()
def summary_table(
    runs: Sequence[AnyRun], only: str | Sequence[str] | None = None, with_score: bool = False
) -> Table:
    """Make a row for each measure of each arm, at each finished seed's latest checkpoint."""
    measures = partial(summary_measures, checkpoint=None, methods=method_names(only))
    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    return readings_table(
        arms,
        [readings_of(finished_runs(arm), finished, None, measures) for arm in arms],
        with_score,
    )


def readings_of(
    runs: Sequence[AnyRun],
    all_runs: Sequence[AnyRun],
    checkpoint: int | None,
    measures: Callable[[AnyRun], Sequence[Measure]],
) -> Readings:
    """Compute one arm's measures for each of its seeds.

    Args:
        runs: The arm's finished runs.
        all_runs: Every arm's runs. Where the lab has a choice, as of a response, the choice that
            it makes for the first of them holds for all.
        checkpoint: Which saved network of each run to use. None is the latest.
        measures: Gives the measures that a run has.
    """
    if not runs:
        return {}
    names = {run: {found.name for found in measures(run)} for run in all_runs}
    readings: Readings = {}
    for measure in measures(runs[0]):
        having = [run for run in all_runs if measure.name in names[run]]
        by_run = dict(zip(having, measure.of(having, checkpoint), strict=True))
        by_seed = _naming_seeds(runs, by_run)
        remark = measure.remark_on([run for run in runs if run in by_run], checkpoint)
        if remark and len(runs) < len(all_runs):
            name = next(arm.name for arm in arms_of(all_runs) if runs[0] in arm.runs)
            remark = joined(": ", Message("“{name}”", name=name), remark)
        remarks = [remark, *_other_measures(measure, by_run.values())]
        readings[measure] = {
            seed: reading._replace(caveats=[*reading.caveats, *remarks])
            for seed, reading in _alike(by_seed).items()
        }
    return readings


def _other_measures(measure: Measure, readings: Iterable[Reading]) -> list[str]:
    """Return a warning if a measure's title stands for different things in different networks."""
    kinds = dict.fromkeys(own.what for own in readings if not np.isnan(own.estimate.value))
    warning = Message(
        "“{title}” is not the same measure in every network: {kinds}. An arm's mean has only the "
        "seeds that agree with its first.",
        title=translatable(measure.title),
        kinds=joined("; ", *kinds),
    )
    return [warning] if len(kinds) > 1 else []


def _naming_seeds(runs: Sequence[AnyRun], by_run: Mapping[AnyRun, Reading]) -> dict[int, Reading]:
    """Return an arm's readings by seed. A caveat that some runs lack says which seeds it is of."""
    own = {run.manifest.seed: by_run[run] for run in runs if run in by_run}

    def named(caveat: str) -> str:
        if not caveat or all(caveat in reading.caveats for reading in by_run.values()):
            return caveat
        having = ", ".join(str(seed) for seed, found in own.items() if caveat in found.caveats)
        arm = arms_of(runs)[0].name
        label = Message("“{name}” (seed {seeds})", name=arm, seeds=having)
        return joined(": ", label, label_and_text(caveat)[1])

    return {seed: r._replace(caveats=list(map(named, r.caveats))) for seed, r in own.items()}


def _alike(by_seed: dict[int, Reading]) -> dict[int, Reading]:
    """Blank the values that measure another thing than the first value.

    A reading with no value keeps its own verdict and caveats.
    """
    known = (reading for reading in by_seed.values() if not np.isnan(reading.estimate.value))
    if (first := next(known, None)) is None:
        return by_seed
    blank = Reading(Estimate(np.nan, np.nan, np.nan), np.nan, first.what, verdict=CANNOT_TELL)
    return {
        seed: found._replace(what=first.what)
        if found.what == first.what or np.isnan(found.estimate.value)
        else blank
        for seed, found in by_seed.items()
    }


def _drop_nans(values: Sequence[float]) -> list[float]:
    return [float(value) for value in values if not np.isnan(value)]


def mean_over_seeds(readings: Iterable[Reading]) -> Estimate:
    """Return the mean of the seeds' readings, with an interval that allows for shared episodes."""
    known = [reading for reading in readings if not np.isnan(reading.estimate.value)]
    values = [reading.estimate.value for reading in known]
    mean = seeds.mean_on_shared_episodes(values, [reading.margin for reading in known])
    return mean.within(known[0].bounds) if known else mean


def verdict_over_seeds(measure: Measure, readings: Collection[Reading]) -> Verdict | None:
    """A measure is shown over seeds if it is in most of them, and their interval agrees."""
    verdicts = [reading.verdict for reading in readings]
    if not any(verdicts):
        return None
    mean = mean_over_seeds(readings)
    if len(verdicts) < 2 or 2 * verdicts.count(CANNOT_TELL) >= len(verdicts):
        return CANNOT_TELL
    agrees = max(mean.low, -mean.high) > 0 if measure.least is None else mean.low > measure.least
    has_intervals = any(np.isfinite(reading.estimate.low) for reading in readings)
    may_disagree = has_intervals and not measure.is_count
    return shown_if(2 * verdicts.count(SHOWN) > len(verdicts) and (agrees or not may_disagree))


def readings_as_json(readings: Readings) -> dict[str, Any]:
    """Return each measure's mean, interval, verdict and values over seeds, by its name."""
    summary = {}
    for measure, by_seed in readings.items():
        values = [reading.estimate.value for reading in by_seed.values()]
        controls = [reading.control for reading in by_seed.values()]
        if _drop_nans(values):
            mean = mean_over_seeds(by_seed.values())
            summary[measure.name] = {
                "what": next(iter(by_seed.values())).what,
                "mean": mean.value,
                "interval": mean.interval,
                "seeds": list(by_seed),
                "values": values,
                "controls": controls,
                "verdict": verdict_over_seeds(measure, by_seed.values()),
                "verdicts": [reading.verdict for reading in by_seed.values()],
                "limits": caveats_of(by_seed.values()),
            }
    return summary


def score_explanation(arm: Arm, arms: Sequence[Arm]) -> str:
    """Say what an arm's final score is, and name the arm if the others' is something else."""
    template = "“Final score” is the mean {measure}."
    if len(measures_of(arms)) > 1:
        template = "In “{arm}”, “Final score” is the mean {measure}."
    return Message(template, arm=arm.name, measure=translatable(arm.measure))


def readings_table(
    arms: Sequence[Arm], by_arm: Sequence[Readings], with_score: bool = False
) -> Table:
    """Make the table with a row for each measure of each arm, after its score if that is asked."""
    rows: list[tuple[Cell, ...]] = []
    on_rows: list[RowNote] = []
    for arm, readings in zip(arms, by_arm, strict=True):
        if with_score and arm.scores:
            each = " ".join(f"{score:z.3g}" for score in arm.scores.values())
            scored = (len(arm.scores), *arm.estimate(), np.nan)
            rows.append((arm.name, SCORE_TITLE, *scored, "", "", Verbatim(each)))
            on_rows.append((SCORE_TITLE, score_explanation(arm, arms)))
        for measure, by_seed in readings.items():
            values = [reading.estimate.value for reading in by_seed.values()]
            control = seeds.mean(_drop_nans([reading.control for reading in by_seed.values()]))
            each = " ".join(Column("", "z.3g").text(value) for value in values)
            known = _drop_nans(values)
            numbers = (len(known), *mean_over_seeds(by_seed.values()), control.value)
            words = (
                measure.control,
                verdict_over_seeds(measure, by_seed.values()) or "",
                Verbatim(each),
            )
            rows.append((arm.name, measure.title, *numbers, *words))
            on_rows += row_notes_of(measure.title, by_seed.values())
            if 0 < len(known) < len(values):
                on_rows.append((measure.title, "A seed that has no value is not in the mean."))
    columns = [
        Column("Arm", numeric=False, role="arm"),
        Column("Measure", numeric=False),
        Column("Seeds", role="seeds"),
        *interval_columns(NUMBER_FORMAT, "Mean", "95% low", "95% high", "Control"),
        Column("The control is", numeric=False),
        Column("Verdict", numeric=False),
        Column("Each seed", numeric=False, is_extra=True),
    ]
    note = sentences(
        "The 95% interval is over seeds, by Student's t.",
        LAB_EPISODES if with_score else notes.SHARED_EPISODES,
        note_on_rows(on_rows),
        notes.seeds_note(arms),
    )
    return with_seeds_left_out(Table(columns, rows, note=note, row_notes=on_rows), arms)
