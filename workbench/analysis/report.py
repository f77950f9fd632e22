"""All the lab's results for one network, as JSON values and as tables."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from workbench.analysis.ablations import effects_job
from workbench.analysis.effects_table import effects_as_json, effects_table
from workbench.analysis.methods import all_methods, method_names, probe_options
from workbench.analysis.progress import with_progress
from workbench.analysis.summary import summary_job
from workbench.compute.jobs import Job, Steps, as_stage, job
from workbench.compute.sharing import with_usual_workers
from workbench.core.episodes import neuron_names
from workbench.core.interventions import Intervention
from workbench.core.messages import sentences
from workbench.plots.selection import Draft
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun


@with_usual_workers()
def lab_report(
    run: AnyRun,
    checkpoint: int | None,
    intervention: Intervention | None,
    only: str | Sequence[str] | None = None,
    **options: str | None,
) -> LabReport:
    """Compute what `workbench probe` prints. A study's own results come with "neurons".

    Args:
        run: Any run that has hidden states.
        checkpoint: Which saved network to use. None is the latest.
        intervention: An intervention whose effect is to be measured too.
        only: The names of the methods to run. None runs all.
        options: Fields of `ProbeOptions`, such as the condition.
    """
    chosen = method_names(only)
    names = neuron_names(run.lab_setup.units())
    checkpoint = run.resolve(checkpoint)
    neurons = [{"neuron": index, "name": name} for index, name in enumerate(names)]
    values = {"run": str(run.path), "checkpoint": checkpoint, "neurons": neurons}
    report = LabReport(values, {}, intervention, probe_options(only, **options))
    if intervention:  # first, so that a mistake in it is reported at once
        intervention.require_valid(len(names))
        effects = with_progress(effects_job(run, checkpoint, intervention), run)
    summary = with_progress(summary_job(run, checkpoint, chosen), run)
    if summary.rows:
        report.tables["summary"] = summary

    why_no_runner = run.why_no_runner(checkpoint)
    methods = [method for method in all_methods() if method.name in chosen]
    for method in methods:
        if method.add_to_report and not (method.plays and why_no_runner):
            method.add_to_report(report, run, checkpoint)
    if why_no_runner:
        report.values["not_played_again"] = why_no_runner
    else:
        runner = run.runner(checkpoint)
        changes_neurons = any(method.changes_neurons for method in methods)
        reach = runner.reach if changes_neurons else runner.reach_of(intervention)
        if caveat := sentences(reach.note, run.wording.runner_note(checkpoint)):
            report.values["caveat"] = caveat
    if intervention:
        report.tables["effects"] = effects_table(run, checkpoint, intervention, effects)
        report.values["intervention"] = intervention_as_json(run, checkpoint, intervention)
    return run.lab_setup.lab_report(checkpoint, report) if "neurons" in chosen else report


def report_job(
    run: AnyRun,
    checkpoint: int | None,
    intervention: Intervention | None,
    only: str | Sequence[str] | None,
    **options: str | None,
) -> Job[dict[str, Any]]:
    """Make the job that gives the JSON values of `lab_report`, so that a helper can take a seed."""
    names = None if only is None else method_names(only)
    arguments = intervention, names, tuple(options.items())
    return job("Running the lab's tests", _report_values, run, checkpoint, *arguments)


def _report_values(
    run: AnyRun,
    checkpoint: int,
    intervention: Intervention | None,
    only: Sequence[str] | None,
    options: Sequence[tuple[str, str | None]],
) -> Steps[dict[str, Any]]:
    if intervention:
        yield from as_stage(effects_job(run, checkpoint, intervention).steps(), 0, 0)
    yield from as_stage(summary_job(run, checkpoint, only).steps(), 0, 100)
    return lab_report(run, checkpoint, intervention, only, **dict(options)).values


def intervention_as_json(
    run: AnyRun, checkpoint: int, intervention: Intervention
) -> dict[str, Any]:
    """Return the JSON values of an intervention and its effect. Each kind has every key."""
    effects = effects_job(run, checkpoint, intervention).result()
    finding = effects_table(run, checkpoint, intervention, effects).finding
    fields = {"neurons": ()} | asdict(Draft()) | asdict(intervention)
    judged = {"finding": finding, "verdict": effects.verdict}
    return fields | judged | effects_as_json(run.runner(checkpoint), effects)
