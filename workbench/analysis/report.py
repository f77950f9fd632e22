"""All the lab's results for one network, as JSON values and as tables."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

from workbench.analysis import fixed_points, memory, probe_verdicts, pruning, steering
from workbench.analysis.ablations import effects_job, scan_job
from workbench.analysis.effects_table import effects_as_json, effects_table
from workbench.analysis.measures import CHANGING_NEURONS, METHODS, MOST_SUMMARISED, summary_job
from workbench.analysis.neuron_table import clamps_finding, neuron_table_job
from workbench.analysis.probes import Fit, over_time_job
from workbench.compute.jobs import Advance, Job
from workbench.core.episodes import neuron_names
from workbench.core.interventions import Intervention
from workbench.core.messages import Message, sentences, translatable
from workbench.core.moments import START
from workbench.core.names import as_key, matching
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Draft
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun

Result = TypeVar("Result")


def methods_named(only: str | Sequence[str] | None) -> tuple[str, ...]:
    """Those of `METHODS` that were asked for, in a list or with commas between them; or all."""
    if only is None:
        return METHODS
    typed = only.split(",") if isinstance(only, str) else only
    named = {matching(name.replace("-", "_"), METHODS, "method") for name in typed}
    return tuple(method for method in METHODS if method in named)


def lab_report(
    run: AnyRun,
    checkpoint: int | None,
    intervention: Intervention | None,
    methods: Sequence[str] = METHODS,
) -> LabReport:
    """What `workbench probe` prints. A study's own results come with "neurons"."""
    names = neuron_names(run.lab_setup.units())
    checkpoint = run.resolve(checkpoint)
    neurons = [{"neuron": index, "name": name} for index, name in enumerate(names)]
    values = {"run": str(run.path), "checkpoint": checkpoint, "neurons": neurons}
    report = LabReport(values, {}, intervention)
    effects = None
    if intervention:  # first, so that a mistake in it is reported at once
        intervention.require_valid(len(names))
        run.lab_setup.require_runner(checkpoint)
        effects = with_progress(effects_job(run, checkpoint, intervention), run)
    summary = with_progress(summary_job(run, checkpoint, methods), run)
    if summary.rows:
        report.tables["summary"] = summary
    if why_no_runner := run.why_no_runner(checkpoint):
        report.values["not_played_again"] = why_no_runner
    else:
        _add_played(report, run, checkpoint, methods)
    if "neurons" in methods:
        report.tables["neurons"] = with_progress(neuron_table_job(run, checkpoint), run)
    if "probes" in methods and run.lab_setup.targets(checkpoint):
        _add_probes(report, run, checkpoint)
    if intervention and effects:
        runner = run.runner(checkpoint)
        fields = {"neurons": ()} | asdict(Draft()) | asdict(intervention)  # each kind has each key
        table = report.tables["effects"] = effects_table(run, checkpoint, intervention, effects)
        judged = {"finding": table.finding, "verdict": effects.verdict}
        report.values["intervention"] = fields | judged | effects_as_json(runner, effects)
    return run.lab_setup.lab_report(checkpoint, report) if "neurons" in methods else report


def with_progress(job: Job[Result], run: AnyRun) -> Result:
    """Its result, with its progress on standard error while it is computed."""
    if job.ready:
        return job.result()
    started = time.monotonic()
    with progress_bar() as show:

        def show_advance(advance: Advance) -> None:
            seconds = time.monotonic() - started
            progress = Progress.steady(100 * advance.done // advance.total, 100, "parts", seconds)
            show(replace(progress, stage=f"{run.name}, {job.title.lower()}"))

        return job.result(show_advance)


def r2_table(fit: Fit, when: str) -> Table:
    """`when` says which steps were probed."""
    sources = list(next(iter(fit.values())))
    return Table(
        [
            Column("Read out", numeric=False),
            *(Column(name.capitalize(), "z.3f") for name in sources),
        ],
        [(translatable(target), *r2.values()) for target, r2 in fit.items()],
        note=Message("R² of linear probes {when}, cross-validated by episode.", when=when),
    )


def _add_played(report: LabReport, run: AnyRun, checkpoint: int, methods: Sequence[str]) -> None:
    """The results for which the task is played again."""
    values = report.values
    findings = []
    note = run.wording.runner_note(checkpoint)

    def with_note(result: dict[str, Any]) -> dict[str, Any]:
        limits = [*result["limits"], *filter(None, [note])]
        return result | {"finding": sentences(result["finding"], note), "limits": limits}

    if "memory" in methods:
        tested = memory.memory_job(run, checkpoint).result()
        values.update(memory_cost=tested.cost.value, memory_cost_interval=tested.cost[1:])
        values["memory"] = with_note(memory.as_json(tested))
        report.tables["memory"] = memory.memory_table(run, checkpoint)
    if "neurons" in methods:
        values["clamps"] = with_note(_add_clamps(values, run, checkpoint))
    if "steering" in methods:
        values["steering"] = {}
        for quantity in run.lab_setup.steered(checkpoint)[:MOST_SUMMARISED]:
            steered = steering.steering_job(run, checkpoint, quantity).result()
            values["steering"][as_key(quantity)] = with_note(steering.as_json(steered))
        findings += [result["finding"] for result in values["steering"].values()]
    if "pruning" in methods:
        style = run.runner(checkpoint).metrics[0].format
        pruned = pruning.pruning_job(run, checkpoint).result()
        values["pruning"] = with_note(pruning.as_json(pruned, style))
        findings.append(values["pruning"]["finding"])
    if "fixed_points" in methods:
        found = fixed_points.fixed_points_job(run, checkpoint).result()
        values["fixed_points"] = fixed_points.as_json(found)
        judged = {"finding": found.finding, "verdict": found.verdict, "limits": found.limits}
        values |= {f"fixed_points_{key}": value for key, value in with_note(judged).items()}
        findings.append(values["fixed_points_finding"])
    _add_findings(report, findings)
    runner = run.runner(checkpoint)
    changes_neurons = any(method in CHANGING_NEURONS for method in methods)
    reach = runner.reach if changes_neurons else runner.reach_of(report.intervention)
    if caveat := sentences(reach.note, note):
        values["caveat"] = caveat


def _add_findings(report: LabReport, findings: Sequence[str]) -> None:
    """Their table stands after all that came before them."""
    earlier = report.tables.pop("findings", None)
    if rows := [*(earlier.rows if earlier else ()), *([finding] for finding in findings)]:
        report.tables["findings"] = Table([Column("Findings", numeric=False)], rows)


def _add_probes(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    found = with_progress(over_time_job(run, checkpoint, START), run)
    readout, aligned = found.readout, found.aligned
    by_target = readout.correlations.items()
    for index, neuron in enumerate(report.values["neurons"]):
        neuron["r"] = {target: found.r[index] for target, found in by_target}
        neuron["r_given_clock"] = {target: found.given_clock[index] for target, found in by_target}
    report.values["probes"] = {
        "steps": aligned.steps,
        "episodes": aligned.episodes,
        "r2": aligned.r2,
        "whole": readout.whole,
        "gain": {
            target: probe_verdicts.as_json(decoding, target, readout.focus_name)
            for target, decoding in readout.decodings.items()
        },
        "r_control": {target: found.control for target, found in by_target},
    }
    table = r2_table(readout.whole, Message("over whole episodes"))
    report.tables["probes"] = replace(table, note=sentences(table.note, readout.note))
    _add_findings(report, [gain["finding"] for gain in report.values["probes"]["gain"].values()])


def _add_clamps(values: dict[str, Any], run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Add each neuron's clamp to `values`, and return the verdict on them all."""
    scan = scan_job(run, checkpoint).result()
    values.update(episodes=scan.baseline.shape[1], reward=scan.baseline[0].mean())
    rows = zip(values["neurons"], scan.losses, scan.matters, strict=True)
    for neuron, loss, matters in rows:
        neuron.update(
            matters=matters,
            return_lost=loss.return_lost,
            return_lost_interval=loss.interval,
            return_lost_control=loss.control,
        )
    finding = clamps_finding(scan, run.runner(checkpoint))
    return {"finding": finding, "verdict": scan.verdict, "limits": scan.limits}
