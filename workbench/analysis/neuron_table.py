"""The table of neurons: what each correlates with, and what clamping it costs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.ablations import AblationScan, scan_job
from workbench.analysis.paired import with_interval
from workbench.analysis.plotting import hidden_of
from workbench.analysis.probes import readout_job
from workbench.compute.jobs import Job, Steps, analysis, convert_progress, job
from workbench.core.episodes import neuron_names
from workbench.core.messages import Message, Verbatim, sentences, translatable
from workbench.core.runner import Runner
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.runs.lab_types import NeuronColumns
from workbench.runs.study import AnyRun

CLAMP = Column(
    "Return lost if held", "z.3f", help="The mean return lost when it is clamped at its mean."
)
MARGIN = Column(
    "± 95%", ".3f", role="margin", help="Half the width of that loss's 95% interval, uncorrected."
)

_ANSWERS = {
    SHOWN: "The agent does worse when neuron {name} is held still.",
    NOT_SHOWN: "No single neuron is shown to matter.",
    CANNOT_TELL: "We cannot tell whether any single neuron matters.",
}
_SD_HELP = "The spread is the standard deviation of the activity in the run's first episode."
_MOST_NAMED = 8  # neurons that a note lists by name


def neuron_table_job(run: AnyRun, checkpoint: int | None) -> Job[Table]:
    """Make the background job that builds the table of neurons."""
    title = "Correlating each neuron" if run.why_no_runner(checkpoint) else "Clamping each neuron"
    return analysis(title, _neuron_table, run, checkpoint)


def suggested_neuron(run: AnyRun, selection: Selection) -> tuple[int, bool]:
    """Return the neuron to show until the user selects one, and whether that choice is final.

    The table of neurons suggests it. Until that table is ready, it is the neuron that varies most
    in the run's first episode.
    """
    table = neuron_table_job(run, selection.checkpoint)
    if table.ready and (suggested := table.result().suggests) is not None:
        return suggested, True
    return int(_deviations(run, selection).argmax()), False


def preliminary_neuron_table(run: AnyRun, selection: Selection) -> Table:
    """Tabulate each neuron's standard deviation, to show while the full table is computed."""
    columns = [(Column("Spread of activity", ".3f", help=_SD_HELP), _deviations(run, selection))]
    return _table_of_columns(run, columns, _SD_HELP)


def _deviations(run: AnyRun, selection: Selection) -> np.ndarray:
    return job("Reading the episodes", _first_deviations, run, selection.checkpoint).result()


def _first_deviations(run: AnyRun, checkpoint: int) -> np.ndarray:
    hidden = hidden_of(run.study.episode(run, Selection(checkpoint, run.browser.first_episode())))
    return np.asarray(hidden[:: 1 + len(hidden) // 1000].std(axis=0))


def _neuron_table(run: AnyRun, checkpoint: int) -> Steps[Table]:
    if run.why_no_runner(checkpoint):
        return _without_clamps(run, checkpoint)
    scanning = scan_job(run, checkpoint).steps()
    scan = yield from convert_progress(scanning, partial(_partial_clamp_table, run, checkpoint))
    runner = run.runner(checkpoint)
    lost = [loss.return_lost for loss in scan.losses]
    columns = _loss_columns(runner, lost, [loss.margin for loss in scan.losses])
    finding = run.with_caveat(clamps_finding(scan, runner), checkpoint)
    note = _clamp_note(run, runner, scan)
    table = _table(run, checkpoint, columns, note)
    note = sentences(finding, table.note)
    return replace(table, note=note, finding=finding, suggests=scan.costliest[0])


def clamps_finding(scan: AblationScan, runner: Runner) -> str:
    """Say whether any single neuron matters, with the evidence and the limits."""
    neuron, loss = scan.costliest
    style = runner.metrics[0].format
    name = runner.neuron_names[neuron]
    evidence = Message(
        "Held at its mean, neuron {name} costs the most return: {loss}, against {median} for "
        "the median neuron.",
        name=name,
        loss=with_interval(loss, style, len(scan.losses)),
        median=format(scan.median_loss, f"z{style}"),
    )
    return sentences(Message(_ANSWERS[scan.verdict], name=name), evidence, *scan.limits)


def _table(run: AnyRun, checkpoint: int, clamps: list[tuple[Column, Any]], note: str) -> Table:
    columns = run.lab_setup.neuron_columns(checkpoint) or _correlation_columns(run, checkpoint)
    return _table_of_columns(
        run, [*columns.before, *clamps, *columns.after], sentences(columns.note, note)
    )


def _table_of_columns(run: AnyRun, columns: Sequence[tuple[Column, Any]], note: str) -> Table:
    """Make a table with a row for each neuron: its number, any name, and these columns."""
    names = neuron_names(run.lab_setup.units())
    leading: list[tuple[Column, Any]] = [(Column("#"), range(len(names)))]
    if not names[0].isdecimal():
        leading.append((Column("", numeric=False), names))
    headings, values = zip(*leading, *columns, strict=True)
    rows = list(zip(*(np.asarray(column).tolist() for column in values), strict=True))
    return Table(headings, rows, "neuron", note=note)


def _without_clamps(run: AnyRun, checkpoint: int) -> Table:
    why = "No neuron was clamped, since its code is unknown or not yet trusted."
    table = _table(run, checkpoint, [], why if run.study.has("runner") else "")
    if not run.lab_setup.targets(checkpoint):
        return table
    by_target = readout_job(run, checkpoint).result().correlations
    strength = np.nan_to_num(
        np.abs([correlation.given_clock for correlation in by_target.values()])
    )
    if not strength.any():
        return table
    index, neuron = map(int, np.unravel_index(strength.argmax(), strength.shape))
    target = list(by_target)[index]
    answer = Message(
        "Neuron {name} follows {target} most closely (r = {r:z.2f})."
        if np.isnan(by_target[target].control)
        else "Neuron {name} follows {target} most closely (r = {r:z.2f}, against |r| = "
        "{control:.2f} for the best untrained unit).",
        name=neuron_names(run.lab_setup.units())[neuron],
        target=translatable(target),
        r=by_target[target].given_clock[neuron],
        control=by_target[target].control,
    )
    finding = sentences(answer, "Only rows of the same step are compared.")
    return replace(table, note=sentences(finding, table.note), finding=finding, suggests=neuron)


def _partial_clamp_table(run: AnyRun, checkpoint: int, losses: Sequence[Estimate]) -> Table:
    runner = run.runner(checkpoint)
    lost, margins = np.full((2, len(runner.neuron_names)), np.nan)
    lost[: len(losses)] = [loss.value for loss in losses]
    margins[: len(losses)] = [loss.high - loss.value for loss in losses]
    return _table(run, checkpoint, _loss_columns(runner, lost, margins), "")


def _correlation_columns(run: AnyRun, checkpoint: int) -> NeuronColumns:
    if not run.lab_setup.targets(checkpoint):
        return NeuronColumns([])
    by_target = readout_job(run, checkpoint).result().correlations
    columns = [
        (correlation_column(target), correlation.r) for target, correlation in by_target.items()
    ]
    return NeuronColumns([], [*columns, *clock_fixed_columns(run, checkpoint)])


def correlation_column(target: str) -> Column:
    """Return the column for the neurons' correlations with a signal."""
    title = Message("Correlation with {target}", target=translatable(target))
    return Column(title, "z.2f", help="Pearson's r. A correlation does not show cause.")


def clock_fixed_columns(run: AnyRun, checkpoint: int) -> list[tuple[Column, np.ndarray]]:
    """Return a column for each target: the neurons' correlations with the time step fixed."""
    columns = []
    for target, correlation in readout_job(run, checkpoint).result().correlations.items():
        title = Message("Correlation with {target}, clock fixed", target=translatable(target))
        help = "Only rows of the same step are compared."
        if not np.isnan(correlation.control):
            help += f" The best untrained unit has |r| = {correlation.control:.2f}."
        columns.append((Column(title, "z.2f", help=help), correlation.given_clock))
    return columns


def _loss_columns(runner: Runner, lost: Any, margins: Any) -> list[tuple[Column, Any]]:
    style = runner.metrics[0].format
    return [(replace(CLAMP, format=f"z{style}"), lost), (replace(MARGIN, format=style), margins)]


def _clamp_note(run: AnyRun, runner: Runner, scan: AblationScan) -> str:
    method = Message(
        "The mean return is {mean} on {episodes}. The return lost shows cause, and a "
        "correlation does not.",
        mean=format(scan.baseline[0].mean(), f"z{runner.metrics[0].format}"),
        episodes=run.wording.lab_episodes_name(scan.baseline.shape[1], each_condition=False),
    )
    mattering = [name for name, yes in zip(runner.neuron_names, scan.matters, strict=True) if yes]
    who: str = Verbatim(", ".join(mattering))
    if len(mattering) > _MOST_NAMED:
        who = Message("{count} neurons", count=len(mattering))
    named = Message(
        "Corrected for {count} tests, a clamp costs return for {who}."
        if mattering
        else "Corrected for {count} tests, no single clamp is shown to cost return.",
        count=len(scan.losses),
        who=who,
    )
    return sentences(method, named)
