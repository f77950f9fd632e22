"""The return that is lost without the memory, and without each neuron."""

import numpy as np

from workbench.analysis.ablations import scan_job
from workbench.analysis.memory import memory_job
from workbench.analysis.neuron_table import clamps_finding
from workbench.analysis.plotting import named_axis
from workbench.core.messages import Message, sentences
from workbench.plots.plot import Axis, Line, Mark, Plot, Points, error_bars, padded_limits
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun


def memory_costs(run: AnyRun, selection: Selection) -> Plot:
    """Plot the return that is lost in each condition of the memory test."""
    test = memory_job(run, selection.checkpoint).result()
    costs = {
        "erased": test.cost,
        "another episode's": test.content_cost,
        "the average": test.mean_state_cost,
    }
    mean, low, high = np.array(list(costs.values())).T
    places, limits = np.arange(len(costs)), (-0.5, len(costs) - 0.5)
    finding = run.with_caveat(test.finding, selection.checkpoint)
    return Plot(
        Axis("The memory is", limits, [(place, Message(name)) for place, name in enumerate(costs)]),
        Axis("Return lost", padded_limits(np.r_[0, low, high, mean])),
        [
            Line(limits, [0, 0], "grey", "dashed", 1),
            error_bars(places, low, high, "blue", "95% interval"),
            Points(places, mean, "blue", name="Return lost"),
        ],
        note=sentences(finding, _method(run, len(test.unaltered))),
        finding=finding,
    )


def clamp_costs(run: AnyRun, selection: Selection) -> Plot:
    """Plot the return that each neuron's clamp loses. A click selects the neuron."""
    scan = scan_job(run, selection.checkpoint).result()
    runner = run.runner(selection.checkpoint)
    names, neurons = runner.neuron_names, np.arange(len(scan.losses))
    lost = np.array([loss.return_lost for loss in scan.losses])
    low, high = np.array([loss.interval for loss in scan.losses]).T
    x = named_axis("Neuron", len(names), names.__getitem__)
    marks: list[Mark] = [
        Line(x.limits, [scan.median_loss] * 2, "grey", "dashed", 1, label="median clamp"),
        error_bars(neurons, low, high, "blue", "95% interval"),
        Points(neurons, lost, "blue", size=5, name="Return lost", clicked=selection.with_neuron),
    ]
    finding = run.with_caveat(clamps_finding(scan, runner), selection.checkpoint)
    return Plot(
        x,
        Axis("Return lost", padded_limits(np.r_[0, low, high, lost])),
        marks,
        note=sentences(finding, _method(run, scan.baseline.shape[1])),
        finding=finding,
    )


def _method(run: AnyRun, episodes: int) -> str:
    return Message(
        "Each value has {episodes}. Bars: 95% intervals, uncorrected.",
        episodes=run.wording.lab_episodes_name(episodes, each_condition=False),
    )
