"""The lab's tables, and all its results as JSON values."""

import math
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.core.episodes import neuron_names
from workbench.core.interventions import Clamp, Forget, Intervention, require_valid
from workbench.core.messages import Message, Verbatim, sentences, translatable
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.core.runner import Runner
from workbench.lab.ablations import (
    AblationScan,
    Effects,
    ablations_of,
    effects_job,
    estimates,
    scan_job,
)
from workbench.lab.memory import memory_cost, memory_table
from workbench.lab.paired import mean_difference
from workbench.lab.probes import Fit, readout_job
from workbench.plots.plot import Cell, Column, Table
from workbench.plots.selection import Draft
from workbench.runs.lab_types import LabReport, NeuronColumns
from workbench.runs.study import AnyRun

CLAMP = Column("Clamp", "z.3f", help="The mean return lost when it is held at its mean.")
MARGIN = Column("±", ".3f", help="Half the width of that loss's 95% interval.")

_ROOM_BEFORE_CLAMPS = 25  # letters, so that what a clamp costs stays in view
_MOST_NAMED = 8


def neuron_table_job(run: AnyRun, checkpoint: int | None) -> Job[Table]:
    if run.why_no_runner(checkpoint):
        return job("Correlating each neuron", _neuron_table, run, checkpoint)
    whole = job("Clamping each neuron", _neuron_table, run, checkpoint)
    if at_once := run.study.clamps_at_once(run, whole.checkpoint):
        neurons = sum(group.size for group in run.study.units(run))
        return replace(whole, parts=math.ceil(neurons / at_once))
    return whole


def _neuron_table(run: AnyRun, checkpoint: int, part: int | None = None) -> Table:
    """With `part`, only so many batches of neurons have been clamped yet."""
    own = run.study.neuron_columns(run, checkpoint) or _correlation_columns(run, checkpoint)
    names = neuron_names(run.study.units(run))
    columns: list[tuple[Column, Any]] = [(Column("#"), range(len(names)))]
    if not names[0].isdecimal():
        columns.append((Column("", numeric=False), names))
    columns += own.before
    note = own.note
    if part is not None:
        count = part * run.study.clamps_at_once(run, checkpoint)
        columns += _first_clamp_columns(run, checkpoint, count, len(names))
        so_far = "Clamping each neuron: {count} of {total} so far."
        note = sentences(note, Message(so_far, count=count, total=len(names)))
    elif not run.why_no_runner(checkpoint):
        clamps, sentence = _clamp_columns(
            run, run.runner(checkpoint), scan_job(run, checkpoint).result()
        )
        columns += clamps
        caveats = run.study.clamp_note(run), run.study.runner_note(run, checkpoint)
        note = sentences(note, sentence, *caveats)
    elif run.study.has("runner"):
        note = sentences(
            note, "No neuron was clamped, since its code is unknown or not yet trusted."
        )
    headings, values = zip(*columns, *own.after, strict=True)
    rows = list(zip(*(np.asarray(column).tolist() for column in values), strict=True))
    return Table(headings, rows, "neuron", note=note)


def _correlation_columns(run: AnyRun, checkpoint: int) -> NeuronColumns:
    if not run.study.targets(run, checkpoint):
        return NeuronColumns([])
    columns = [
        (Column(Message("r with {target}", target=translatable(target)), "z.2f"), r)
        for target, r in readout_job(run, checkpoint).result().r.items()
    ]
    fits = sum(len(column.title) for column, _ in columns) <= _ROOM_BEFORE_CLAMPS
    before, after = (columns, []) if fits else ([], columns)
    return NeuronColumns(before, after, note="r shows correlation.")


def _loss_columns(runner: Runner, lost: Any, margins: Any) -> list[tuple[Column, Any]]:
    style = runner.metrics[0].format
    return [(replace(CLAMP, format=f"z{style}"), lost), (replace(MARGIN, format=style), margins)]


def _first_clamp_columns(
    run: AnyRun, checkpoint: int, count: int, total: int
) -> list[tuple[Column, Any]]:
    ablations = ablations_of(run, checkpoint)
    lost, margins = np.full((2, total), np.nan)
    for neuron in range(count):
        loss = mean_difference(ablations.return_lost(Clamp((neuron,))))
        lost[neuron], margins[neuron] = loss.value, loss.high - loss.value
    return _loss_columns(run.runner(checkpoint), lost, margins)


def _clamp_columns(
    run: AnyRun, runner: Runner, scan: AblationScan
) -> tuple[list[tuple[Column, Any]], str]:
    style = runner.metrics[0].format
    lost = [loss.return_lost for loss in scan.losses]
    columns = _loss_columns(runner, lost, [loss.margin for loss in scan.losses])
    method = Message(
        "The mean return is {mean} on {episodes}. Clamp shows cause, as the return lost with its "
        "95% interval; the median neuron costs {median}.",
        mean=format(scan.baseline[0].mean(), f"z{style}"),
        episodes=run.study.lab_episodes_name(scan.baseline.shape[1], each_condition=False),
        median=format(np.median(lost), f"z{style}"),
    )
    mattering = [name for name, yes in zip(runner.neuron_names, scan.matters, strict=True) if yes]
    who: str = Verbatim(", ".join(mattering))
    if len(mattering) > _MOST_NAMED:
        who = Message("{count} neurons", count=len(mattering))
    finding = Message(
        "Corrected for {count} tests, a clamp costs return for {who}."
        if mattering
        else "Corrected for {count} tests, no single clamp is shown to cost return.",
        count=len(lost),
        who=who,
    )
    return columns, sentences(method, finding)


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


def effects_table(
    run: AnyRun, checkpoint: int, intervention: Intervention | None, effects: Effects
) -> Table:
    """A row for each metric in each condition."""
    runner = run.runner(checkpoint)
    before = estimates(effects.baseline)[0]
    change, _, high = effects.change
    others = effects.random_change
    rows: list[list[Cell]] = []
    for index, metric in enumerate(runner.metrics):
        for place, condition in enumerate(runner.held_out):
            at = place, index
            control = others[:, *at][np.isfinite(others[:, *at])]
            typical = np.median(control) if len(control) else np.nan
            numbers = (before[at], change[at], high[at] - change[at], typical)
            styles = (metric.format, f"+z{metric.format}") * 2
            texts = [
                Column("", style).text(metric.scale * number)
                for number, style in zip(numbers, styles, strict=True)
            ]
            rows.append([metric.title if place == 0 else "", *filter(None, [condition]), *texts])
    columns = [
        Column("Measure", numeric=False),
        *([Column("Condition", numeric=False)] if any(runner.held_out) else []),
        Column("Before"),
        Column("Change", help="The mean over the episodes that have this measure both times."),
        Column("±", help="Half the width of the change's 95% interval."),
        Column("Others"),
    ]
    method = Message(
        "Means over {episodes}, paired by start. ±: the 95% interval. "
        "Others: the median change for random neurons.",
        episodes=run.study.lab_episodes_name(effects.baseline.shape[-1], each_condition=True),
    )
    finding = _finding(run, runner, intervention, change[-1, 0], others[:, -1, 0])
    return Table(
        columns, rows, note=sentences(method, finding, run.study.runner_note(run, checkpoint))
    )


def _finding(
    run: AnyRun,
    runner: Runner,
    intervention: Intervention | None,
    change: float,
    others: np.ndarray,
) -> str:
    """Of the return in the last condition, beside its change [choice] for random neurons."""
    if intervention is None:
        return "No intervention is set."
    condition = list(runner.held_out)[-1]
    effect = Message(
        "With {intervention}, the return in {condition} changes by {change}."
        if condition
        else "With {intervention}, the return changes by {change}.",
        intervention=run.described(intervention),
        condition=translatable(condition),
        change=format(change, f"+z{runner.metrics[0].format}"),
    )
    if isinstance(intervention, Forget):
        return effect
    if not len(others):
        return sentences(effect, "There are too few other neurons to compare with.")
    control = Message(
        "{count} of {total} random choices did as much harm.",
        count=(others <= change).sum(),
        total=len(others),
    )
    return sentences(effect, control)


def lab_report(run: AnyRun, checkpoint: int | None, intervention: Intervention | None) -> LabReport:
    """What `workbench probe` prints."""
    study = run.study
    names = neuron_names(study.units(run))
    checkpoint = run.resolve(checkpoint)
    neurons = [{"neuron": index, "name": name} for index, name in enumerate(names)]
    values = {"run": str(run.path), "checkpoint": checkpoint, "neurons": neurons}
    report = LabReport(values, {}, intervention)
    effects = None
    if intervention:  # first, so that a mistake in it is reported at once
        require_valid(intervention, len(names))
        study.require_runner(run, checkpoint)
        effects = effects_job(run, checkpoint, intervention).result()
    why_no_runner = run.why_no_runner(checkpoint)
    if why_no_runner:
        report.values["not_played_again"] = why_no_runner
    else:
        cost = memory_cost(run, checkpoint)
        report.values.update(memory_cost=cost.value, memory_cost_interval=cost[1:])
        if caveat := study.runner_note(run, checkpoint):
            report.values["caveat"] = caveat
        report.tables["memory"] = memory_table(run, checkpoint)
    report.tables["neurons"] = _showing_progress(neuron_table_job(run, checkpoint), len(names))
    if study.targets(run, checkpoint):
        _add_probes(report, run, checkpoint)
    if not why_no_runner:
        _add_clamps(report, scan_job(run, checkpoint).result())
    if intervention and effects:
        runner = run.runner(checkpoint)
        fields = {"neurons": ()} | asdict(Draft()) | asdict(intervention)  # each kind has each key
        report.values["intervention"] = fields | _effects_as_json(runner, effects)
        report.tables["effects"] = effects_table(run, checkpoint, intervention, effects)
    return study.lab_report(run, checkpoint, report)


def _showing_progress(table: Job[Table], neurons: int) -> Table:
    if table.parts and not table.ready:
        started = time.monotonic()
        with progress_bar() as show:
            for part in range(table.parts):
                table.part(part)
                done = neurons * part // table.parts
                show(Progress.steady(done, neurons, "neurons", time.monotonic() - started))
    return table.result()


def _add_probes(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    readout = readout_job(run, checkpoint).result()
    for index, neuron in enumerate(report.values["neurons"]):
        neuron["r"] = {target: r[index] for target, r in readout.r.items()}
    report.values["probes"] = asdict(readout.over_time) | {"whole": readout.whole}
    table = r2_table(readout.whole, Message("over whole episodes"))
    report.tables["probes"] = replace(table, note=sentences(table.note, readout.note))


def _add_clamps(report: LabReport, scan: AblationScan) -> None:
    report.values.update(episodes=scan.baseline.shape[1], reward=scan.baseline[0].mean())
    rows = zip(report.values["neurons"], scan.losses, scan.matters, strict=True)
    for neuron, loss, matters in rows:
        neuron.update(
            matters=matters,
            return_lost=loss.return_lost,
            return_lost_interval=loss.interval,
            return_lost_control=loss.control,
        )


def _effects_as_json(runner: Runner, effects: Effects) -> dict[str, Any]:
    def named(table: np.ndarray) -> dict[str, Any]:
        """From [condition, metric, ...]. A runner with one unnamed condition has only metrics."""
        by_condition = {
            condition: {
                metric.name: value for metric, value in zip(runner.metrics, row, strict=True)
            }
            for condition, row in zip(runner.held_out, table.tolist(), strict=True)
        }
        return by_condition.get("", by_condition)

    change, low, high = effects.change
    return {
        "baseline": named(estimates(effects.baseline)[0]),
        "altered": named(estimates(effects.altered)[0]),
        "random": [named(means) for means in estimates(effects.random)[0]],
        "change": named(change),
        "change_interval": named(np.stack([low, high], axis=-1)),
        "random_change": [named(changes) for changes in effects.random_change],
    }
