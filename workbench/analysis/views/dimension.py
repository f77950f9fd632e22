"""The return against the number of dimensions of the carried state that are kept."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.dimension import (
    BY_EFFECT,
    BY_VARIANCE,
    UPPER_BOUND,
    Dimension,
    dimension_job,
)
from workbench.analysis.dimension_search import RANDOM_SUBSPACES, doublings
from workbench.analysis.paired import mean_estimates
from workbench.analysis.plotting import message_plot
from workbench.analysis.pruning_order import ENOUGH
from workbench.analysis.views.shares import beside_original, selected_when, when_controls
from workbench.compute.jobs import Job
from workbench.core.messages import Message, joined, sentences
from workbench.plots.colours import Colour
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Mark,
    Plot,
    Points,
    error_bars,
    padded_limits,
)
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

_CURVES: dict[str, tuple[str, Colour]] = {
    BY_VARIANCE: ("by variance", "blue"),
    BY_EFFECT: ("by effect", "orange"),
}


def needs(run: AnyRun, selection: Selection) -> Job[Dimension]:
    """Return the job that measures the dimension at the selected moment."""
    return dimension_job(run, selection.checkpoint, selected_when(selection))


def dimension(run: AnyRun, selection: Selection) -> Plot:
    """Plot the return against the dimensions kept. A click plays an episode with that many."""
    result = needs(run, selection).result()
    controls = [when_controls(run, selection, result.worth.when)]
    finding = run.with_caveat(result.finding, selection.checkpoint)
    if result.why_not:
        return message_plot(finding, controls)

    def play(order: str, point: int) -> Selection:
        change = result.keeping(order, sizes[point])
        altered = result.returns[order][1 + point]
        return beside_original(run, selection, result.worth, altered, change)

    sizes = result.dimensions[1:]  # a logarithmic axis has no 0, so none is a level
    total = int(sizes[-1])
    ticks = [(size, str(size)) for size in doublings(total) if not 0.7 * total < size < total]
    x = Axis("Dimensions kept", (0.85, 1.18 * total), ticks, is_logarithmic=True)
    random = result.random.mean(axis=1)
    none, whole = random[[0, -1]]
    enough = Message("{share:.0%} of the way to all", share=ENOUGH)
    marks: list[Mark] = [
        Line(x.limits, [none] * 2, "grey", "dotted", 1, label="none kept"),
        Line(x.limits, [none + ENOUGH * (whole - none)] * 2, "ink", "dashed", 1, label=enough),
    ]
    curves: list[tuple[str, str, Colour, np.ndarray]] = [
        ("", "random subspaces", "grey", result.random)
    ]
    if np.array_equal(result.returns[BY_VARIANCE], result.returns[BY_EFFECT]):
        curves.append((result.chosen, "by variance or effect", "blue", result.returns[BY_EFFECT]))
    else:
        for order in sorted(result.orders, key=lambda order: order == result.chosen):
            curves.append((order, *_CURVES[order], result.returns[order]))
    drawn = [none, whole]
    for order, label, colour, returns in curves:
        mean, low, high = mean_estimates(returns[1:])
        drawn += [low.min(), high.max()]
        clicked = partial(play, order) if order else None
        bars = error_bars(sizes, low, high, colour, joined(", ", label, "95% interval"))
        marks += [
            replace(bars, part_of=label),
            Line(sizes, mean, colour, width=2 if order == result.chosen else 1, label=label),
            Points(sizes, mean, colour, size=6, clicked=clicked, part_of=label),
        ]
    chosen = result.returns[result.chosen]
    earned = result.at_needed(chosen).mean()
    marks.append(Points([result.needed], [earned], "ink", size=14, filled=False, label="needed"))
    method = Message(
        "The principal components and their order come from other episodes than these "
        "{episodes:,}, which are shared among {count} random subspaces. Bars: 95% intervals.",
        episodes=chosen.shape[1],
        count=RANDOM_SUBSPACES,
    )
    lines = [
        Line(result.dimensions, chosen.mean(axis=1), "blue", label="principal components"),
        Line(result.dimensions, random, "grey", label="random subspaces"),
    ]
    least, most = result.plausible
    comparable = Comparable(
        lines,
        result.what,
        result.needed,
        result.randomly_needed,
        margin=(most - least) / 2,
        limits=Message(UPPER_BOUND),
        bounds=(0, total),
        is_sampled=True,
    )
    return Plot(
        x,
        Axis("Mean return", padded_limits(drawn)),
        marks,
        controls=controls,
        note=sentences(finding, method),
        finding=finding,
        comparable=comparable,
    )
