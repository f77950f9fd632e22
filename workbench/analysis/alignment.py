"""Counting the steps of a view of one episode from an event."""

from workbench.core.events import events_of
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

ALIGN = "align"  # the selection's choice


def event_names(run: AnyRun, selection: Selection) -> list[str]:
    """Return the events to which the selected checkpoint's episodes can be aligned."""
    return list(events_of(run.study.episodes(run, run.resolve(selection.checkpoint))))
