"""Moving a plot along its x axis."""

from dataclasses import replace

import numpy as np

from workbench.plots.plot import (
    Axis,
    Caption,
    HeatMap,
    Image,
    Mark,
    NeuronPlaces,
    Plot,
    Points,
    Text,
)


def shifted(plot: Plot, by: int) -> Plot:
    """Return the plot with `by` added to every x. Its clicks and its cursor do what they did."""
    clicked, cursor, neurons = plot.clicked, plot.cursor, plot.neurons
    low, high = plot.x.limits
    return replace(
        plot.with_each_mark(lambda mark: _shifted_mark(mark, by)),
        x=Axis(plot.x.label, (low + by, high + by)),
        cursor=cursor and replace(cursor, positions=np.add(cursor.positions, by)),
        clicked=clicked and (lambda x, y: clicked(x - by, y)),
        neurons=neurons and _shifted_places(neurons, by),
    )


def _shifted_mark(mark: Mark, by: int) -> Mark:
    match mark:
        case Caption():
            return mark
        case Image() | HeatMap():
            return replace(mark, x=(mark.x[0] + by, mark.x[1] + by))
        case Text():
            return replace(mark, x=mark.x + by)
        case Points(dragged=dragged, exact_x=exact_x):
            mark = replace(
                mark,
                dragged=dragged and (lambda index, x, y: dragged(index, x - by, y)),
                exact_x=None if exact_x is None else np.add(exact_x, by),
            )
    return replace(mark, x=np.add(mark.x, by))


def _shifted_places(places: NeuronPlaces, by: int) -> NeuronPlaces:
    def box(neuron: int) -> tuple[float, float, float, float] | None:
        edges = places.box(neuron)
        return edges and (edges[0] + by, edges[1] + by, edges[2], edges[3])

    return NeuronPlaces(lambda x, y: places.at(x - by, y), box)
