"""Maps of weight matrices."""

from dataclasses import replace

import numpy as np

from workbench.analysis.controls import change_draft, receiver_of
from workbench.analysis.plotting import (
    named_axis,
    nearest,
)
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, Verbatim, joined
from workbench.core.runner import Runner
from workbench.plots.colours import Scale
from workbench.plots.plot import (
    Axis,
    HeatMap,
    Mark,
    NeuronPlaces,
    Plot,
    Points,
    outline,
)
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun


def weight_map(name: str, run: AnyRun, selection: Selection) -> Plot:
    """Plot the selected checkpoint's weight matrix `name`."""
    return connection_map(name, run.runner(selection.checkpoint), selection)


def connection_map(name: str, runner: Runner, selection: Selection) -> Plot:
    """Plot a runner's weight matrix. A click selects the sender and the receiver for a cut."""
    weights, names = runner.weights[name], runner.neuron_names
    receivers = next(
        list(connection.receivers) for connection in runner.connections if connection.weight == name
    )
    labels = [str(name) if str(name).isalpha() else Verbatim(name) for name in receivers]
    rows, count = weights.shape
    neuron = require_neuron(selection.neuron, count)
    is_recurrent = receivers == list(range(count))
    between = weights[~np.eye(count, dtype=bool)] if is_recurrent else weights
    scale = Scale.symmetric("Weight", between if between.any() else weights)

    def pick(across: float, up: float) -> Selection:
        picked = selection.with_neuron(nearest(across, count))
        if selection.intervention and selection.intervention.kind == "cut":
            return picked  # a cut that has been made stays
        return change_draft(picked, receiver=receivers[nearest(up, rows)])

    marks: list[Mark] = [
        HeatMap.of_cells(weights, scale),
        outline(neuron - 0.5, neuron + 0.5, -0.5, rows - 0.5),
    ]
    if (receiver := receiver_of(selection, runner.connections)) in receivers:
        row = receivers.index(receiver)
        link = joined(" → ", Verbatim(names[neuron]), labels[row])
        label = Message("{link}: {weight:z.2f}", link=link, weight=weights[row, neuron])
        marks.append(Points([neuron], [row], "ink", size=9, filled=False, label=label))
    plot = Plot(
        named_axis("From neuron", count, lambda index: Verbatim(names[index])),
        Axis("", (-0.5, rows - 0.5), list(enumerate(labels))),
        marks,
        clicked=pick,
        neurons=NeuronPlaces(
            lambda x, y: nearest(x, count),
            lambda sender: (sender - 0.5, sender + 0.5, -0.5, rows - 0.5),
        ),
        height_ratio=0.3,
    )
    if not is_recurrent:
        return plot
    largest = np.abs(weights).max()
    note = Message("Self-weights, up to {largest:.1f}, lie beyond the scale.", largest=largest)
    y = replace(plot.x, label="To neuron")
    return replace(plot, y=y, height_ratio=0.85, note=note if largest > scale.high else "")
