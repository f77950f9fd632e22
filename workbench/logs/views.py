"""The view that says where imported runs came from, and what was chosen."""

from collections.abc import Sequence

from workbench.core.messages import Message, Verbatim, sentences
from workbench.logs.curve import progress
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View, distinct_names
from workbench.runs.study import IMPORTED, AnyRun

_MOST_SENTENCES = 8


def sources(runs: Sequence[AnyRun], selection: Selection) -> Table:
    """A row for each imported run, with the columns that were taken as its reward and its axis."""
    imported = [run for run in runs if run.manifest.study == IMPORTED]
    labels = distinct_names([run.path for run in imported])
    found = [run.config.source for run in imported]
    rows = [
        (Verbatim(label), Verbatim(source.reward), Verbatim(source.x), progress(run).total)
        for label, run, source in zip(labels, imported, found, strict=True)
    ]
    paths = [Message("From {path}.", path=source.path) for source in found if source.path]
    remarks = [Verbatim(line) for source in found for line in source.remarks.splitlines()]
    distinct = list(dict.fromkeys([*paths, *remarks]))
    columns = [Column(title, numeric=False) for title in ("Run", "Reward", "Axis")]
    note = sentences(*distinct[:_MOST_SENTENCES])
    return Table([*columns, Column("Points", ",")], rows, note=note)


SOURCES = View("sources", "What was imported", sources, kind="table", takes="experiment")
