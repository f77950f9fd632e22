"""The selected neuron: its relation to the catch, and its input weights."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.lab import replay
from workbench.capture.lab.timing import timing_job
from workbench.capture.local_code import centres, encode
from workbench.capture.runner import runner_of
from workbench.capture.views.selected import AGENT, OBJECT, shade
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import require_neuron
from workbench.core.statistics import correlation_interval
from workbench.lab.plotting import whole_ticks
from workbench.plots.colours import Scale
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, HeatMap, Line, Mark, Plot, Points, padded
from workbench.plots.selection import Knob, Selection

INPUTS = Knob.choice("inputs", "object x", "object y", "agent y")


def against_steps(run: CaptureRun, selection: Selection) -> Plot:
    task, timing = run.config.task, timing_job(run, selection.checkpoint).result()
    neuron, count = require_neuron(selection.neuron, len(timing.wiring.r)), len(timing.caught)
    if not count:
        raise WorkbenchError("This network catches no unseen object.")
    r, low, high = correlation_interval(timing.wiring.r[neuron], count)
    stated = (
        "r is undefined"
        if np.isnan(low)
        else f"r = {r:z.3f} (95% interval {low:z.3f} to {high:z.3f})"
    )
    note = f"{stated}, n = {count:,} caught max episodes."
    if not np.isnan(partial := timing.r_given_vanishing[neuron]):
        note += f" With the step of vanishing held fixed, r = {partial:z.3f}."
    shown = replay.scenario_of(run, selection) == timing.caught
    return Plot(
        x=Axis(
            "Steps to the catch",
            padded(timing.catch_step),
            whole_ticks(timing.catch_step.max() + 1, most=15),
        ),
        y=Axis(
            f"Neuron {neuron} before x = {task.invisible_from:g}", padded(timing.early[:, neuron])
        ),
        marks=[
            Points(
                timing.catch_step,
                timing.early[:, neuron],
                "blue",
                size=5,
                opacity=0.25,
                clicked=lambda index: replay.opening(selection, task, timing.caught[index]),
            ),
            Points(
                timing.catch_step[shown], timing.early[shown, neuron], "red", size=10, filled=False
            ),
        ],
        note=note,
    )


def input_weights(run: CaptureRun, selection: Selection) -> Plot:
    runner = runner_of(run, selection.checkpoint)
    task, group = runner.task, int(selection.read(INPUTS))
    row = runner.weights["input"][require_neuron(selection.neuron, runner.neurons)]
    weights = np.split(row, [task.x_units, task.x_units + task.y_units])[group]
    places = centres(task.field_height if group else task.field_width, len(weights))
    limits, colour = padded(np.r_[row, -row]), AGENT if group == 2 else OBJECT
    region = (
        [] if group else shade(task.invisible_from, task.field_width, limits, "may be invisible")
    )
    return Plot(
        x=Axis(f"Centre of the input, in {INPUTS.options[group]}", padded(places, 0.02)),
        y=Axis(f"Weight to {selection.neuron}", limits),
        marks=[
            *region,
            Line(places[[0, -1]], [0, 0], "grey", width=1),
            Line(places, weights, colour),
            Points(places, weights, colour, size=4),
        ],
        controls=[[Choice.of("Inputs", INPUTS, selection)]],
    )


def input_map(run: CaptureRun, selection: Selection) -> Plot:
    """The weights laid over the field: what an object, or the agent, at each place adds."""
    runner = runner_of(run, selection.checkpoint)
    episode = replay.episode_of(run, selection)
    task, width, height = runner.task, runner.task.field_width, runner.task.field_height
    row = runner.weights["input"][require_neuron(selection.neuron, runner.neurons)]
    groups = np.split(row, [task.x_units, task.x_units + task.y_units])
    by_x, by_y, by_agent = (
        np.array([encode((cell + 0.5) / cells * top, top, len(weights)) for cell in range(cells)])
        @ weights
        for weights, top, cells in zip(groups, (width, height, height), (100, 40, 40), strict=True)
    )
    gap = np.full((40, 2), np.nan)
    values = np.hstack([by_y[:, None] + by_x, gap, np.repeat(by_agent[:, None], 6, axis=1)])
    marks: list[Mark] = [
        HeatMap(
            values,
            (0, 1.08 * width),
            (0, height),
            Scale.signed(f"Input to {selection.neuron}", np.nan_to_num(values)),
        ),
        Line([task.invisible_from] * 2, [0, height], "ink", "dashed", 1),
        Line(episode.steps["object_x"], episode.steps["object_y"], "ink", width=1, label="object"),
    ]
    ticks = [(x, f"{x:g}") for x in (0, task.invisible_from, task.agent_x)]
    return Plot(
        x=Axis("Object x", (0, 1.08 * width), [*ticks, (1.05 * width, "agent")]),
        y=Axis("y", (0, height), [(y, f"{y:g}") for y in (0, height / 2, height)]),
        marks=marks,
        height_ratio=0.45,
        note=replay.alteration(run, selection),
    )
