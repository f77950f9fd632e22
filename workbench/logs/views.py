"""The view that says where imported runs came from, and what was chosen."""

from collections.abc import Sequence

from workbench.core.messages import Verbatim
from workbench.logs.curve import progress, source_of
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View, distinct_names
from workbench.runs.study import IMPORTED
from workbench.store import RunFolder


def sources(runs: Sequence[RunFolder], selection: Selection) -> Table:
    imported = [run for run in runs if run.manifest.study == IMPORTED]
    labels = distinct_names([run.path for run in imported])
    found = [source_of(run) for run in imported]
    rows = [
        (Verbatim(label), Verbatim(source.reward), Verbatim(source.x), progress(run).total)
        for label, run, source in zip(labels, imported, found, strict=True)
    ]
    sentences = [f"From {source.path}." for source in found if source.path]
    sentences += [line for source in found for line in source.remarks.splitlines()]
    columns = [Column(title, numeric=False) for title in ("Run", "Reward", "Axis")]
    note = " ".join(list(dict.fromkeys(sentences))[:8])
    return Table([*columns, Column("Points", ",")], rows, note=Verbatim(note))


SOURCES = View("sources", "What was imported", sources, kind="table", takes="experiment")
