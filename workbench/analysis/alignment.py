"""Counting the steps of any view of one episode from an event."""

import math
from dataclasses import replace

import numpy as np

from workbench.analysis.plotting import whole_ticks
from workbench.compute.jobs import job
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.events import START, event_columns, event_steps
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.moments import steps_from
from workbench.core.names import match_name
from workbench.plots.plot import Axis, Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.shifting import shifted
from workbench.plots.view import View
from workbench.runs.study import AnyRun

ALIGN = "align"  # the selection's choice

_MOST_EPISODES, _ENOUGH_STEPS = 200, 10_000  # that are read to list the derived events


def event_names(run: AnyRun, selection: Selection) -> list[str]:
    """Return the events of the selected checkpoint's episodes, or none if it has no episodes.

    Nothing is played. Derived events are looked for in the first saved episodes.
    """
    if not run.study.has("episodes"):
        return []
    try:
        checkpoint = run.resolve(selection.checkpoint)
        return list(job("Listing the events", _event_names, run, checkpoint).result())
    except WorkbenchError:  # its panels say what is wrong
        return []


def _event_names(run: AnyRun, checkpoint: int) -> list[str]:
    saved = run.study.episodes(run, checkpoint)
    count = min(int(np.searchsorted(saved.first_rows, _ENOUGH_STEPS)), _MOST_EPISODES)
    sample = [replace(one, steps=event_columns(one)) for one in map(saved.episode, range(count))]
    return list(run.lab_setup.events(Episodes.concatenate(sample)))


def aligned_to_event(view: View) -> View:
    """Make a view of one episode over its steps count them from the selection's event.

    Any plot whose cursor follows the step along its x axis is such a view. A view that lists
    `ALIGN` among its own choices aligns itself.
    """

    def draw(run: AnyRun, selection: Selection) -> Plot | Table:
        plot = view.function(run, selection)
        if selection.choice(ALIGN) and isinstance(plot, Plot) and _is_over_steps(plot):
            return _aligned(plot, *_event_in_episode(run, selection))
        return plot

    if view.takes != "run" or view.kind != "plot" or ALIGN in view.choices:
        return view
    is_of_episode = view.beside or view.intervenes or (view.reads_signal and not view.needs)
    choices = (*view.choices, ALIGN) if is_of_episode else view.choices
    return replace(view, function=draw, choices=choices)


def _is_over_steps(plot: Plot) -> bool:
    if not plot.cursor or plot.cursor.sets != "step":
        return False
    positions = np.asarray(plot.cursor.positions)
    counts_steps = positions.dtype.kind in "iu" or "step" in plot.x.label.lower()
    return counts_steps and np.array_equal(positions, np.arange(len(positions)))


def _event_in_episode(run: AnyRun, selection: Selection) -> tuple[str, int]:
    """Return the chosen event's name, and its step in the selected episode or else -1."""
    episode = run.study.episode(run, selection)
    own = run.lab_setup.events(episode)
    names = list(dict.fromkeys([*event_names(run, selection), *own]))
    event = match_name(selection.choice(ALIGN), names, "event")
    return event, int((own[event] if event in own else event_steps(episode, event))[0])


def _aligned(plot: Plot, event: str, step: int) -> Plot:
    if event == START:
        return plot
    name = translatable(event)
    if step < 0:
        words = "This episode has no event “{event}”, so its steps count from the start."
        return replace(plot, note=sentences(caution(Message(words, event=name)), plot.note))
    plot = shifted(plot, -step)
    return replace(
        plot,
        x=with_step_ticks(Axis(steps_from(event), plot.x.limits)),
        note=sentences(plot.note, Message("“{event}” is at step {step}.", event=name, step=step)),
        aligned_at=step,
    )


def with_step_ticks(axis: Axis) -> Axis:
    """Return the axis with ticks at round, whole numbers of steps on either side of 0."""
    first, last = math.ceil(axis.limits[0]), math.floor(axis.limits[1])
    ticks = whole_ticks(last - first + 1)
    spacing = int(ticks[1][0]) if len(ticks) > 1 else 1
    steps = range(first + -first % spacing, last + 1, spacing)
    return replace(axis, ticks=[(step, str(step).replace("-", "−")) for step in steps])
