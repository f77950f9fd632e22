"""The return as neurons are pruned."""

from dataclasses import replace

import numpy as np

from workbench.analysis.paired import mean_estimates
from workbench.analysis.plotting import message_plot
from workbench.analysis.pruning import Pruning, pruning_job
from workbench.analysis.pruning_order import ENOUGH
from workbench.core.interventions import Clamp
from workbench.core.messages import Message, sentences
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


def with_only_best(selection: Selection, curve: Pruning, count: int) -> Selection:
    """Select the clamp of all but the `count` neurons that are pruned last."""
    gone = tuple(sorted(curve.order[: len(curve.order) - count].tolist()))
    if not gone:
        return replace(selection, intervention=None)
    return replace(selection.with_neurons(gone), intervention=Clamp(gone))


def pruning(run: AnyRun, selection: Selection) -> Plot:
    """Plot the return against the neurons left. A click clamps the neurons pruned so far."""
    result = pruning_job(run, selection.checkpoint).as_far_as_known()
    if result.why_not:
        return message_plot(result.why_not, [])
    left = result.left
    mean, low, high = mean_estimates(result.returns)
    count = len(result.order)

    def clamp_those_gone(index: int) -> Selection:
        return with_only_best(selection, result, left[index])

    gaps = np.full((len(result.random), 1), np.nan)
    random_x = np.tile(np.r_[result.left, np.nan], len(result.random))
    random_y = np.hstack([result.random, gaps]).ravel()
    effect = Line(left, mean, "blue", width=2, label="cheapest first")
    marks: list[Mark] = [
        Line(random_x, random_y, "grey", width=1, opacity=0.6, label="random orders"),
        error_bars(left, low, high, "blue", "95% interval"),
        effect,
        Points(left, mean, "blue", size=5, clicked=clamp_those_gone),
    ]
    checkpoint = run.resolve(selection.checkpoint)
    style = run.runner(checkpoint).metrics[0].format
    finding = run.with_caveat(result.finding(style), checkpoint)
    method: str = Message(
        "Neurons are held at their means, in an order chosen on other episodes than these "
        "{episodes:,}. Bars: 95% intervals. The best are the fewest that keep {share:.0%} of "
        "what all add.",
        episodes=result.returns.shape[1],
        share=ENOUGH,
    )
    if 0 < result.random_episodes < result.returns.shape[1]:
        fewer = "Each random order has {count} of the episodes."
        method = sentences(method, Message(fewer, count=result.random_episodes))
    comparable = None
    if result.is_complete:
        control = Line(left, np.median(result.random, axis=0), "grey", label="random order")
        what = result.reach.qualify_measure("number of neurons needed")
        comparable = Comparable(
            [effect, control],
            what,
            result.neurons_needed,
            result.randomly_needed,
            bounds=(0, count),
            is_sampled=True,
        )
    return Plot(
        x=Axis("Neurons left", padded_limits([0, count], 0.03)),
        y=Axis("Mean return", padded_limits(np.r_[low, high, random_y])),
        marks=marks,
        note=sentences(finding, method),
        finding=finding,
        comparable=comparable,
    )
