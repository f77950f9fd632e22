"""The heat map of all neurons over the episode on show."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from workbench.analysis.ablations import scan_job
from workbench.analysis.plotting import (
    heat_map_over_steps,
    hidden_of,
    named_axis,
    nearest,
    step_axis,
)
from workbench.compute.jobs import Job
from workbench.core.episodes import neuron_names
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, Verbatim, sentences
from workbench.plots.colours import Scale
from workbench.plots.controls import Choice
from workbench.plots.plot import (
    Cursor,
    Line,
    Mark,
    NeuronPlaces,
    Plot,
    outline,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

ORDER = Knob.choice("order", "number", "time of peak", "similarity", "effect")

_MOST_COMPARED_STEPS = 2000
_MOST_LABELLED = 16  # neurons


def activity(run: AnyRun, selection: Selection) -> Plot:
    """Plot the heat map of all neurons over the selected episode.

    Each group of units has a colour scale of its own, and is sorted on its own.
    """
    episode = run.study.episode(run, selection)
    hidden, names = hidden_of(episode), neuron_names(episode.units)
    steps, count = hidden.shape
    sorted_by = selection.option_of(ORDER)
    edges = np.cumsum([0, *(group.size for group in episode.units)]).tolist()
    order = np.concatenate(
        [
            first + _order(run, selection, hidden, slice(first, end))
            for first, end in pairwise(edges)
        ]
    )
    row_of = np.argsort(order)

    marks: list[Mark] = []
    is_beyond = False
    for group, (first, end) in zip(episode.units, pairwise(edges), strict=True):
        label = run.wording.activity_label if len(episode.units) == 1 else Verbatim(group.name)
        rows = hidden[:, order[first:end]]
        heat_map, binning = heat_map_over_steps(
            rows, Scale(label, -group.limit, group.limit), count
        )
        marks.append(replace(heat_map, y=(first - 0.5, end - 0.5)))
        is_beyond |= bool(np.abs(rows).max() > group.limit)
    selected = row_of[[require_neuron(neuron, count) for neuron in selection.neurons]]
    label = Message("neuron {name}", name=names[require_neuron(selection.neuron, count)])
    if len(selected) > 1:
        label = Message("{count} neurons", count=len(selected))
    marks.append(_outlines(selected, steps, label))

    most = 10 if sorted_by == "number" else _MOST_LABELLED
    choice = Choice.of("Sort by", ORDER, selection)
    return Plot(
        x=step_axis(steps),
        y=named_axis("Neuron", count, lambda row: Verbatim(names[order[row]]), most),
        marks=marks,
        cursor=Cursor("step", np.arange(steps)),
        neurons=NeuronPlaces(
            lambda x, y: int(order[nearest(y, count)]),
            lambda neuron: (-0.5, steps - 0.5, row_of[neuron] - 0.5, row_of[neuron] + 0.5),
        ),
        lines=4.5 * len(episode.units),
        clicked=lambda x, y: selection.with_neuron(order[nearest(y, count)]),
        controls=[[_without_effect(choice) if run.why_no_runner(selection.checkpoint) else choice]],
        note=sentences(
            run.wording.episode_note(selection),
            _ORDER_NOTES[sorted_by],
            "Some activity lies beyond the scale." if is_beyond else "",
            binning,
        ),
    )


def needs(run: AnyRun, selection: Selection) -> Job[Any] | None:
    """Return the job that sorting by effect needs, or None for any other order."""
    if selection.option_of(ORDER) != "effect":
        return None
    run.lab_setup.require_runner(run.resolve(selection.checkpoint))
    return scan_job(run, selection.checkpoint)


_ORDER_NOTES = {
    "number": "",
    "time of peak": "Sorted by the time of the peak in this episode, which makes even noise look "
    "like a sequence.",
    "similarity": "Neurons whose activity is correlated in this episode lie together.",
    "effect": "The costliest clamp is at the top.",
}


def _order(run: AnyRun, selection: Selection, hidden: np.ndarray, group: slice) -> np.ndarray:
    """Return which of the group's neurons lies in each row, from the bottom up."""
    rows = hidden[:, group]
    match selection.option_of(ORDER):
        case "time of peak":
            return np.argsort(rows.argmax(axis=0), kind="stable")
        case "similarity" if rows.shape[1] > 2:
            return _by_similarity(rows[:: 1 + len(rows) // _MOST_COMPARED_STEPS])
        case "effect":
            losses = scan_job(run, selection.checkpoint).result().losses[group]
            return np.argsort([loss.return_lost for loss in losses], kind="stable")
    return np.arange(rows.shape[1])


def _by_similarity(rows: np.ndarray) -> np.ndarray:
    """Order neurons by average-linkage clustering of their z-scores, and so by correlation."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    deviation = rows.std(axis=0, dtype=float)
    scores = (rows - rows.mean(axis=0, dtype=float)) / np.where(deviation > 0, deviation, np.inf)
    return np.asarray(leaves_list(linkage(scores.T, "average")))


def _outlines(rows: np.ndarray, steps: int, label: str) -> Line:
    """Outline these rows of the heat map, as a single line with gaps."""
    borders = [outline(-0.5, steps - 0.5, row - 0.5, row + 0.5) for row in rows.tolist()]
    x = [at for border in borders for at in (np.nan, *border.x)]
    y = [at for border in borders for at in (np.nan, *border.y)]
    return replace(borders[0], x=x[1:], y=y[1:], label=label)


def _without_effect(choice: Choice) -> Choice:
    return replace(choice, options=choice.options[: max(len(choice.options) - 1, choice.index + 1)])
