"""Other scenarios: edited by hand, swept, or mapped."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from workbench.analysis.plotting import step_axis
from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.episodes import with_last_seen
from workbench.capture.lab import replay
from workbench.capture.lab.replay import (
    AGENT_Y,
    ANGLE,
    INVISIBLE_FROM,
    INVISIBLE_TO,
    SPEED,
    STEEPEST,
)
from workbench.capture.runner import caught
from workbench.capture.scenarios import four_speeds
from workbench.capture.views.common import catch_q_axis
from workbench.capture.views.field import field
from workbench.core.episodes import Episodes
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, sentences, translatable
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice, Number
from workbench.plots.plot import Axis, HeatMap, Line, Mark, Plot, Points, outline, visible
from workbench.plots.selection import Knob, Selection

SWEPT = Knob.choice("sweep", "speed", "angle")
SHOWN = Knob.choice("show", "catch-Q", "agent y", "neuron")

_ARROW_STEPS = 3  # the arrow reaches as far as the object flies in this many
_CELLS = 33  # along each side of the success map
_BEYOND = 0.3  # how far the map reaches past the trained ranges, as a share of them


def scenario(run: CaptureRun, selection: Selection) -> Plot:
    """Draw the field, with handles that edit the launch, the agent and the invisible region."""
    task = replay.task_of(run, selection)
    values = replay.scenario_values(run, selection)
    width, height = task.field_width, task.field_height
    fastest = min(2 * task.speed_max, height)

    # Points are complex numbers here. The arrow runs from its tail to its tip, and to each barb.
    reach = _ARROW_STEPS * values["speed"] * np.exp(1j * np.radians(values["angle"]))
    tip = 1j * height / 2 + reach
    arrow = tip + reach * np.array([-1, 0, -0.15 + 0.06j, 0, -0.15 - 0.06j])

    def launch(_: int, x: float, y: float) -> Selection:
        wanted = complex(max(x, 0), y - height / 2)
        speed = np.clip(abs(wanted) / _ARROW_STEPS, 0.01, fastest)
        angle = np.angle(wanted, deg=True)
        return selection.with_knob(SPEED, round(speed, 2)).with_knob(ANGLE, round(angle))

    def place_agent(_: int, x: float, y: float) -> Selection:
        return selection.with_knob(AGENT_Y, min(round(y, 2), height))

    def move_end(end: int, x: float, y: float) -> Selection:
        return selection.with_knob((INVISIBLE_FROM, INVISIBLE_TO)[end], min(round(x, 2), width))

    def box(label: str, knob: Knob, low: float, high: float, step: float = 0.01) -> Number:
        value = values[knob.name]
        return Number(
            label,
            value,
            min(low, value),
            max(high, value),
            step,
            partial(selection.with_knob, knob),
        )

    region_ends = [values["invisible_from"], values["invisible_to"]]
    handle = partial(Points, colour="green", size=14, filled=False)
    handles: list[Mark] = [
        Line(arrow.real, arrow.imag, "green", width=2),
        handle([tip.real], [tip.imag], dragged=launch, label="drag"),
        handle([task.agent_x], [values["agent_y"]], dragged=place_agent),
        handle(region_ends, [0.0, height], dragged=move_end),
    ]
    controls = [
        [
            box("Speed", SPEED, 0.01, fastest),
            box("Angle", ANGLE, -STEEPEST, STEEPEST, 1),
            box("Agent y", AGENT_Y, 0, height),
        ],
        [box("Invisible from", INVISIBLE_FROM, 0, width), box("to", INVISIBLE_TO, 0, width)],
    ]
    in_trained_range = (
        task.speed_min <= values["speed"] <= task.speed_max
        and abs(values["angle"]) <= task.angle_max
        and min(region_ends) >= task.invisible_from
    )
    plot = field(run, selection)
    # Never empty: a note that came and went would move the field under the mouse.
    note = plot.note or "The saved episode."
    if not in_trained_range:
        note = sentences(note, "Training never saw such a launch.")
    return replace(plot, marks=[*plot.marks, *handles], controls=controls, note=note)


def sweep(run: CaptureRun, selection: Selection) -> Plot:
    """Plot catch-Q, the agent's y or the neuron's output, at several speeds or angles."""
    plot = _overlay(run, selection, selection.option_of(SWEPT), selection.option_of(SHOWN))
    return replace(
        plot, controls=[[Choice.of("Sweep", SWEPT, selection), Choice.of("Show", SHOWN, selection)]]
    )


def neuron_trace(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the neuron's output in the selected episode at the paper's four speeds."""
    return _overlay(run, selection, "speed", "neuron")


def success_map(run: CaptureRun, selection: Selection) -> Plot:
    """Map the reward by speed and angle, also beyond training's range. A click opens a cell."""
    task = run.config.task
    on_show = replay.scenario_of(run, selection)
    margin = _BEYOND * (task.speed_max - task.speed_min or task.speed_max)
    speeds = np.linspace(
        max(task.speed_min - margin, task.speed_min / 2),
        min(task.speed_max + margin, task.field_height),
        _CELLS,
    )
    angles = np.linspace(-1, 1, _CELLS) * np.clip((1 + _BEYOND) * task.angle_max, 10, STEEPEST)
    scenarios = np.repeat(on_show, _CELLS**2)
    scenarios["speed"] = np.tile(speeds, _CELLS)
    scenarios["angle"] = np.repeat(angles, _CELLS)
    episodes = run.runner_on(selection.checkpoint, selection.task_changes).rollout(
        scenarios, selection.intervention
    )
    rewards = np.where(caught(episodes), episodes.episodes["reward"], np.nan)
    x, y = _outer_edges(speeds), _outer_edges(angles)
    scale = Scale("Reward", task.edge_reward, task.best_reward)
    trained = outline(task.speed_min, task.speed_max, -task.angle_max, task.angle_max, "trained on")

    def open_cell(speed: float, angle: float) -> Selection:
        return selection.with_knob(SPEED, _closest(speeds, speed)).with_knob(
            ANGLE, _closest(angles, angle)
        )

    return Plot(
        x=Axis("Speed, per step", x),
        y=Axis("Angle, degrees", y),
        marks=[
            HeatMap(rewards.reshape(_CELLS, _CELLS), x, y, scale),
            replace(trained, colour="orange"),
            Points(
                on_show["speed"],
                on_show["angle"],
                "red",
                size=10,
                label="on show",
                extra="selection",
            ),
        ],
        clicked=open_cell,
        height_ratio=0.75,
        note=sentences(
            "Grey: not caught.", replay.alteration(run, replace(selection, scenario=()))
        ),
    )


def _outer_edges(centres: np.ndarray) -> tuple[float, float]:
    half_cell = (centres[1] - centres[0]) / 2
    return centres[0] - half_cell, centres[-1] + half_cell


def _closest(centres: np.ndarray, value: float) -> float:
    return float(centres[np.abs(centres - value).argmin()])


def swept_episodes(run: CaptureRun, selection: Selection, swept: str) -> tuple[Episodes, list[str]]:
    """Play the selected episode at four speeds or five angles, and return a label for each too.

    Args:
        run: Whose network plays them.
        selection: Gives the rest of the scenario, and any intervention.
        swept: "speed" or "angle".
    """
    if swept == "speed":
        values = four_speeds(run.config.task)
        labels = [f"{speed:.2f}" for speed in values]
    else:
        values = np.linspace(-1, 1, 5) * run.config.task.angle_max
        labels = [f"{angle:z.0f}°".replace("-", "−") for angle in values]
    labels[0] = Message("{name} {value}", name=translatable(swept), value=labels[0])
    return with_last_seen(replay.vary_scenario(run, selection, swept, values)), labels


def _overlay(run: CaptureRun, selection: Selection, swept: str, shown: str) -> Plot:
    height = replay.task_of(run, selection).field_height
    neuron = require_neuron(selection.neuron, run.config.network.neurons)
    episodes, labels = swept_episodes(run, selection, swept)
    rows, y_axis = {
        "catch-Q": (episodes.steps["q"][:, CATCH], catch_q_axis(run.config)),
        "agent y": (episodes.steps["agent_y"], Axis("Agent y", (-0.03 * height, 1.03 * height))),
        "neuron": (
            episodes.steps["hidden"][:, neuron],
            Axis(Message("Neuron {name}", name=neuron), (-0.56, 0.56)),
        ),
    }[shown]

    def points_at(steps: np.ndarray, which: np.ndarray, **style: Any) -> Points:
        y = rows[(episodes.first_rows + steps)[which]]
        return Points(steps[which], y, "ink", lie_on=list(compress(labels, which)), **style)

    traces = np.split(rows, episodes.first_rows[1:])
    last_seen = episodes.events[0].steps
    marks: list[Mark] = [
        *(
            visible(Line(np.arange(len(trace)), trace, *series_style(index), label=labels[index]))
            for index, trace in enumerate(traces)
        ),
        points_at(last_seen, last_seen >= 0, size=9, filled=False, label="last seen"),
        points_at(episodes.lengths - 1, caught(episodes), size=5, label="caught"),
    ]
    if swept == "speed":
        kept = Message("By speed, at angle {angle:z.0f}°.", angle=episodes.episodes["angle"][0])
    else:
        kept = Message("By angle, at speed {speed:.2f}.", speed=episodes.episodes["speed"][0])
    note = sentences(kept, replay.alteration(run, selection))
    return Plot(step_axis(int(episodes.lengths.max())), y_axis, marks, note=note)
