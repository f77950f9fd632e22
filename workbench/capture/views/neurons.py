"""The selected neuron: its relation to the catch, and its input weights."""

from dataclasses import replace

import numpy as np

from workbench.analysis.plotting import whole_ticks
from workbench.capture.config import CaptureRun
from workbench.capture.constants import INPUT_GROUPS
from workbench.capture.flight import flight
from workbench.capture.lab import replay
from workbench.capture.lab.timing import Timing, timing_job
from workbench.capture.local_code import centres, encode
from workbench.capture.views.common import input_colour, number_ticks, shade
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import centred_within, correlation_interval
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, HeatMap, Line, Mark, Plot, Points, Symbol, padded_limits, xy
from workbench.plots.selection import Knob, Selection

INPUTS = Knob.choice("inputs", *INPUT_GROUPS)
CLOCK = Knob.choice("clock", "free", "held fixed")

_SYMBOLS: tuple[Symbol, ...] = ("circle", "square", "up", "diamond", "down")
_SPREAD = 0.8  # of a step, over which the points of one step are moved apart
_MAP_COLUMNS, _MAP_ROWS = 100, 40  # cells across the field


def against_steps(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the neuron's output just before the object vanishes, against the step of the catch.

    This is the paper's Figure 9. Each point is a held-out episode, which a click opens. A slow
    object both vanishes late and is caught late, so a mere clock would correlate too. The colours
    therefore give the step of vanishing, and `CLOCK` takes its share out of both axes.
    """
    task = run.config.task
    timing = timing_job(run, selection.checkpoint).result()
    neuron = require_neuron(selection.neuron, run.config.network.neurons)
    if not len(timing.caught):
        raise WorkbenchError("This network catches no unseen object.")
    steps = timing.catch_step
    outputs = timing.early[:, neuron]
    on_show = replay.scenario_of(run, selection) == timing.caught

    label = Message("Neuron {neuron} before x = {x:g}", neuron=neuron, x=task.invisible_from)
    x_axis = Axis("Steps to the catch", (0, 1), whole_ticks(steps.max() + 1, most=15))
    vanishing = timing.last_seen + 1
    groups = np.array_split(np.unique(vanishing), min(len(set(vanishing)), len(_SYMBOLS)))
    exact = steps.astype(float)
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, len(steps))
    if is_held_fixed := selection.option_of(CLOCK) == "held fixed":
        exact, outputs = (centred_within(values, vanishing) for values in (steps, outputs))
        x_axis = Axis("Steps to the catch, less their usual number", (0, 1))
        label = Message("Neuron {neuron}, less its usual output", neuron=neuron)
    x = exact + jitter * (_SPREAD / 4 if is_held_fixed else _SPREAD)

    def points(index: int, group: np.ndarray) -> Points:
        (rows,) = np.nonzero(np.isin(vanishing, group))
        span = "–".join(dict.fromkeys((str(group[0]), str(group[-1]))))
        return Points(
            x[rows],
            outputs[rows],
            series_style(index)[0],
            _SYMBOLS[index],
            size=2.8,
            opacity=0.4,
            label=span if index else Message("vanishes at step {steps}", steps=span),
            clicked=lambda point: replay.with_scenario(selection, task, timing.caught[rows[point]]),
            exact_x=exact[rows],
        )

    marks = [points(index, group) for index, group in enumerate(groups)]
    ring = Points(
        x[on_show], outputs[on_show], "ink", size=10, filled=False, exact_x=exact[on_show]
    )
    label_of = {
        step: mark.label for mark, group in zip(marks, groups, strict=True) for step in group
    }
    marks.append(replace(ring, lie_on=[label_of[step] for step in vanishing[on_show]]))
    note = _correlation_note(timing, neuron)
    if is_held_fixed:
        usual = "“Usual” is the mean for objects that vanish at the same step; r = {r:z.3f}."
        note = Message(usual, r=timing.r_given_vanishing[neuron])
    return Plot(
        x=replace(x_axis, limits=padded_limits(x)),
        y=Axis(label, padded_limits(outputs)),
        marks=marks,
        controls=[[Choice.of("Clock", CLOCK, selection)]],
        note=sentences(note, "The points are spread sideways at random."),
    )


def _correlation_note(timing: Timing, neuron: int) -> str:
    count = len(timing.caught)
    r, low, high = correlation_interval(timing.wiring.r[neuron], count)
    correlation = Message(
        "r is undefined"
        if np.isnan(low)
        else "r = {r:z.3f} (95% interval {low:z.3f} to {high:z.3f})",
        r=r,
        low=low,
        high=high,
    )
    note = Message(
        "{correlation}, n = {count:,} catches after the longest occlusion.",
        correlation=correlation,
        count=count,
    )
    partial_r = timing.r_given_vanishing[neuron]
    if np.isnan(partial_r):
        return note
    return sentences(
        note, Message("With the step of vanishing held fixed, r = {r:z.3f}.", r=partial_r)
    )


def input_weights(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the neuron's weights from one group of inputs, against the position each codes."""
    task = run.config.task
    group = selection.option_of(INPUTS)
    all_weights = _weights_to_neuron(run, selection)
    weights = all_weights[task.input_groups[group]]
    limits = padded_limits(np.r_[all_weights, -all_weights])
    along_x = group == "object x"
    positions = centres(task.field_width if along_x else task.field_height, len(weights))
    region = shade(task.invisible_from, task.field_width, limits, "may be invisible")
    x_label = Message("Centre of the input, in {group}", group=translatable(group))
    return Plot(
        x=Axis(x_label, padded_limits(positions, 0.02)),
        y=Axis(Message("Weight to {neuron}", neuron=selection.neuron), limits),
        marks=[
            *(region if along_x else []),
            Line(positions[[0, -1]], [0, 0], "grey", width=1),
            Line(positions, weights, input_colour(group)),
            Points(positions, weights, input_colour(group), size=4),
        ],
        controls=[[Choice.of("Inputs", INPUTS, selection)]],
    )


def input_map(run: CaptureRun, selection: Selection) -> Plot:
    """Map what an object at each place adds to the neuron's input, under the object's path.

    A strip on the right gives the same for the agent at each y.
    """
    task = replay.task_of(run, selection)
    width, height = task.field_width, task.field_height
    episode = replay.episode_of(run, selection)
    weights = _weights_to_neuron(run, selection)
    by_x = _input_by_position(weights[task.input_groups["object x"]], width, _MAP_COLUMNS)
    by_y = _input_by_position(weights[task.input_groups["object y"]], height, _MAP_ROWS)
    by_agent = _input_by_position(weights[task.input_groups["agent y"]], height, _MAP_ROWS)
    gap = np.full((_MAP_ROWS, 2), np.nan)
    values = np.hstack([by_y[:, None] + by_x, gap, np.repeat(by_agent[:, None], 6, axis=1)])
    x_limits = (0, width * values.shape[1] / _MAP_COLUMNS)
    label = Message("Input to {neuron}", neuron=selection.neuron)
    marks: list[Mark] = [
        HeatMap(values, x_limits, (0, height), Scale.symmetric(label, np.nan_to_num(values))),
        Line([task.invisible_from] * 2, [0, height], "ink", "dashed", 1),
        Line(*xy(flight(task, episode)), "ink", width=1, label="object"),
    ]
    ticks = [*number_ticks(0, task.invisible_from, task.agent_x), (1.05 * width, "agent")]
    return Plot(
        x=Axis("Object x", x_limits, ticks),
        y=Axis("y", (0, height), number_ticks(0, height / 2, height)),
        marks=marks,
        height_ratio=0.45,
        note=replay.alteration(run, selection),
    )


def _weights_to_neuron(run: CaptureRun, selection: Selection) -> np.ndarray:
    """Return the selected neuron's input weights, as [input]."""
    weights = run.runner(selection.checkpoint).weights["input"]
    return np.asarray(weights[require_neuron(selection.neuron, len(weights))])


def _input_by_position(weights: np.ndarray, top: float, cells: int) -> np.ndarray:
    """Return the drive [cell] from one group of inputs, at each cell's middle in [0, top]."""
    codes = [encode((cell + 0.5) / cells * top, top, len(weights)) for cell in range(cells)]
    return np.asarray(np.array(codes) @ weights)
