"""The table of episodes, with the selected condition and filtered by its group."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.analysis.grouping import BINS, CONDITION, GROUPING_CHOICES, grouping_of, needs_trials
from workbench.compute.jobs import Job
from workbench.core.conditions import LENGTH, RETURN, condition_of, with_count
from workbench.core.messages import Message, Verbatim, joined, sentences
from workbench.plots.plot import Column, Plot, RowsOfColumns, Table
from workbench.plots.selection import Selection, key_of_seed
from workbench.plots.view import View
from workbench.runs.study import AnyRun


def with_groups(view: View) -> View:
    """Make a study's table of episodes list the grouped ones while a condition is chosen."""

    def draw(run: AnyRun, selection: Selection) -> Plot | Table:
        return (grouped_table if selection.choice(CONDITION) else view.function)(run, selection)

    def needs(run: AnyRun, selection: Selection) -> Job[Any] | None:
        if selection.choice(CONDITION):
            return needs_trials(run, selection)
        return view.needs(run, selection) if view.needs else None

    return replace(
        view,
        function=draw,
        needs=needs,
        choices=(*view.choices, *GROUPING_CHOICES),
        knobs=(*view.knobs, BINS),
    )


def grouped_table(run: AnyRun, selection: Selection) -> Table:
    """Tabulate the episodes that grouped views average, with each one's value of the condition."""
    grouping = grouping_of(run, selection)
    trials, groups = grouping.trials, grouping.groups
    assert groups is not None
    listed = np.sort(np.concatenate([group.members for group in grouping.shown]))
    keys = trials.keys[listed]
    by_seed = bool((keys < 0).all())
    seed_title = run.wording.seed_name.capitalize()
    columns = {Column(seed_title if by_seed else "#"): key_of_seed(0) - keys if by_seed else keys}
    name = Verbatim(groups.condition.name)
    values = groups.condition.values[listed]
    if groups.condition.name not in (RETURN, LENGTH):
        columns[Column(name, "z.4g" if groups.is_numeric else "", groups.is_numeric)] = values
    columns[Column("Steps", ",")] = condition_of(trials.episodes, LENGTH).values[listed].astype(int)
    returns = trials.episodes.episodes.get("reward")
    if returns is not None:
        columns[Column("Return", ".4g")] = returns = returns[listed]
    counts = [with_count(group.name, len(group.members)) for group in grouping.shown]
    return Table(
        list(columns),
        RowsOfColumns(list(columns.values())),
        "episode",
        keys.tolist(),
        note=sentences(Message("Groups: {groups}.", groups=joined("; ", *counts)), grouping.note),
        scores=returns,
        score_column=len(columns) - 1,
    )
