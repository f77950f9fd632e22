"""Views of any study's saved episodes, which need no hidden state."""

import numpy as np

from workbench.analysis.plotting import chosen_signal, step_axis, trace_line, value_axis
from workbench.compute.jobs import job
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, translatable
from workbench.plots.colours import series_style
from workbench.plots.plot import (
    Column,
    Cursor,
    Mark,
    Plot,
    RowsOfColumns,
    Table,
    visible,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

LISTED = Knob.choice("list", "all", "saved")  # for a study that scores more than it saves

_TITLES = {"reward": "Return", "Ending": "Ending", "seed": "Seed"}  # which come first
_MOST_LINES = 8  # of a signal that has several numbers at each step


def episode_table(run: AnyRun, selection: Selection) -> Table:
    """Tabulate the saved episodes, with their lengths, returns and other facts."""
    return job("Listing the episodes", _episode_table, run, selection.checkpoint).result()


def _episode_table(run: AnyRun, checkpoint: int) -> Table:
    saved = run.study.episodes(run, checkpoint)
    columns = [Column("#"), Column("Steps", ",")]
    values = [np.arange(len(saved)), saved.lengths]
    facts = dict(saved.episodes)
    if {"terminated", "truncated"} <= facts.keys():
        endings = np.where(facts.pop("truncated"), "truncated", "–")
        facts["Ending"] = np.where(facts.pop("terminated"), "terminated", endings)
    order = [*filter(facts.__contains__, _TITLES), *sorted(facts, key=_is_final)]
    for name in dict.fromkeys(order):
        if (fact := facts[name]).ndim == 1:
            title = _TITLES.get(name, Verbatim(name))
            columns.append(Column(title, _format_for(fact), fact.dtype.kind != "U"))
            values.append(fact)
    titles = [column.title for column in columns]
    return Table(
        columns,
        RowsOfColumns(values),
        "episode",
        scores=facts.get("reward"),
        score_column=titles.index("Return") if "reward" in facts else 0,
    )


def _is_final(name: str) -> bool:
    return name.startswith("final_")


def _format_for(values: np.ndarray) -> str:
    if values.dtype.kind != "f":
        return ""
    return ",.0f" if (np.abs(values) >= 1e4).any() else ".4g"


def signals(run: AnyRun, selection: Selection) -> Plot:
    """Plot the reward, the action, the observation or another signal over the selected episode."""
    steps = run.study.episode(run, selection).steps
    names = [
        name
        for name, rows in steps.items()
        if name != "hidden" and rows.dtype.kind in "biuf" and rows[0].size <= _MOST_LINES
    ]
    if not names:
        raise WorkbenchError("These episodes have no signal to plot.")
    name, choice = chosen_signal("Show", names, selection)
    rows = steps[name].reshape(len(steps[name]), -1).astype(float)
    marks: list[Mark] = []
    for index, values in enumerate(rows.T):
        label = (
            Message("{name} {index}", name=translatable(name), index=index)
            if rows.shape[1] > 1
            else ""
        )
        marks.append(visible(trace_line(values, *series_style(index), label)))
    return Plot(
        step_axis(len(rows)),
        value_axis(name, rows),
        marks,
        cursor=Cursor("step", np.arange(len(rows))),
        controls=[[choice]],
    )
