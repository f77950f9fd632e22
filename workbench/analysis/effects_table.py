"""What an intervention changes, as a table and as JSON values."""

from typing import Any

import numpy as np

from workbench.analysis.ablations import Effects
from workbench.analysis.paired import mean_estimates, with_interval
from workbench.core.interventions import Intervention, Steer
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.runner import Runner
from workbench.core.verdicts import CANNOT_TELL, SHOWN
from workbench.plots.plot import Cell, Column, Formatted, Table
from workbench.runs.study import AnyRun


def effects_table(
    run: AnyRun, checkpoint: int, intervention: Intervention | None, effects: Effects
) -> Table:
    """Tabulate an intervention's effects, with a row for each metric in each condition."""
    runner = run.runner(checkpoint)
    before = mean_estimates(effects.baseline)[0]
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
                Formatted(Column("", style).text(metric.scale * number), metric.scale * number)
                for number, style in zip(numbers, styles, strict=True)
            ]
            rows.append([metric.title if place == 0 else "", *filter(None, [condition]), *texts])
    columns = [
        Column("Measure", numeric=False, role="heading"),
        *([Column("Condition", numeric=False)] if any(runner.held_out) else []),
        Column("Unaltered"),
        Column("Change", help="The mean over the episodes that have this measure both times."),
        Column("± 95%", role="margin", help="Half the width of the change's 95% interval."),
        Column(
            "Random control",
            role="control",
            help="The median change when the same is done to random neurons or directions.",
        ),
    ]
    method = Message(
        "Means over {episodes}, paired by start.",
        episodes=run.wording.lab_episodes_name(effects.baseline.shape[-1], each_condition=True),
    )
    if intervention is None:  # so there is no change to list
        advice = caution("Nothing is altered. Choose an intervention to see what it changes.")
        unaltered = [row[:-3] for row in rows]
        return Table(
            columns[:-3], unaltered, note=sentences(run.with_caveat(advice, checkpoint), method)
        )
    control = "The control is the median change for random neurons."
    if isinstance(intervention, Steer):
        control = "The control is the median change for the control directions."
    finding = _finding(run, runner, intervention, effects)
    finding = run.with_caveat(effects.reach.added_to(finding), checkpoint)
    note = sentences(finding, method, control if len(others) else "")
    return Table(columns, rows, note=note, finding=finding)


def _finding(run: AnyRun, runner: Runner, intervention: Intervention, effects: Effects) -> str:
    """Say whether the last condition's return changes, and set the change beside its controls."""
    change, others = effects.return_change, effects.random_return_changes
    if effects.verdict == SHOWN:
        answer = "With {intervention}, {what} falls."
        if change.value > 0:
            answer = "With {intervention}, {what} rises."
    elif effects.verdict == CANNOT_TELL:
        answer = "With {intervention}, we cannot tell whether {what} changes."
    else:
        answer = "With {intervention}, {what} is not shown to change."
    condition = translatable(list(runner.held_out)[-1])
    what = Message("the return in {condition}" if condition else "the return", condition=condition)
    evidence = Message(
        "The change is {change}, against the same starts unaltered.",
        change=with_interval(change, runner.metrics[0].format),
    )
    if not intervention.neurons and not isinstance(intervention, Steer):
        control = ""
    elif not len(others):
        control = "There are too few other neurons to compare with."
    else:
        control = Message(
            "Of {total} random choices, {count} did as much harm.",
            count=(others <= change.value).sum(),
            total=len(others),
        )
    name = run.wording.intervention_name(intervention)
    return sentences(Message(answer, intervention=name, what=what), evidence, control)


def effects_as_json(runner: Runner, effects: Effects) -> dict[str, Any]:
    """Return the JSON values of an intervention's effects, by condition and metric."""

    def named(table: np.ndarray) -> dict[str, Any]:
        """Nest an array [condition, metric, ...] by name. A sole unnamed condition is left out."""
        by_condition = {
            condition: {
                metric.name: value for metric, value in zip(runner.metrics, row, strict=True)
            }
            for condition, row in zip(runner.held_out, table.tolist(), strict=True)
        }
        return by_condition.get("", by_condition)

    change, low, high = effects.change
    return {
        "baseline": named(mean_estimates(effects.baseline)[0]),
        "altered": named(mean_estimates(effects.altered)[0]),
        "random": [named(means) for means in mean_estimates(effects.random)[0]],
        "change": named(change),
        "change_interval": named(np.stack([low, high], axis=-1)),
        "random_change": [named(changes) for changes in effects.random_change],
    }
