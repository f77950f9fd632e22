"""Other scenarios: edited by hand, swept, or mapped."""

from dataclasses import replace
from functools import partial

import numpy as np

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
from workbench.capture.runner import caught, runner_of
from workbench.capture.views.field import field
from workbench.capture.views.selected import OUTPUT_LIMITS, catch_q_axis
from workbench.core.interventions import require_neuron
from workbench.lab.plotting import nearest, step_axis
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice, Number
from workbench.plots.plot import Axis, HeatMap, Line, Mark, Plot, Points, outline, visible, xy
from workbench.plots.selection import Knob, Selection

SWEPT = Knob.choice("sweep", "speed", "angle")
SHOWN = Knob.choice("show", "catch-Q", "agent y", "neuron")

_ARROW_STEPS = 3  # the arrow reaches as far as the object flies in this many
_CELLS, _BEYOND = 33, 0.3  # of the map, and how far it reaches beyond the trained ranges


def scenario(run: CaptureRun, selection: Selection) -> Plot:
    task, now, plot = (
        run.config.task,
        replay.editable(run, selection),
        field(run, selection),
    )
    width, height = task.field_width, task.field_height
    fastest = min(2 * task.speed_max, height)
    reach = _ARROW_STEPS * now["speed"] * np.exp(1j * np.radians(now["angle"]))
    arrow = reach + np.array([-1, 0, -0.15 + 0.06j, 0, -0.15 - 0.06j]) * reach + 1j * height / 2

    def launch(_: int, x: float, y: float) -> Selection:
        wanted = complex(max(x, 0), y - height / 2)
        speed = np.clip(abs(wanted) / _ARROW_STEPS, 0.01, fastest)
        return selection.turned(SPEED, round(speed, 2)).turned(
            ANGLE, round(np.angle(wanted, deg=True))
        )

    def place_agent(_: int, x: float, y: float) -> Selection:
        return selection.turned(AGENT_Y, min(round(y, 2), height))

    def move_end(end: int, x: float, y: float) -> Selection:
        return selection.turned((INVISIBLE_FROM, INVISIBLE_TO)[end], min(round(x, 2), width))

    def box(label: str, knob: Knob, low: float, high: float, step: float = 0.01) -> Number:
        value = now[knob.name]
        return Number(
            label, value, min(low, value), max(high, value), step, partial(selection.turned, knob)
        )

    handle = partial(Points, colour="green", size=14, filled=False)
    handles: list[Mark] = [
        Line(arrow.real, arrow.imag, "green", width=2),
        handle(arrow.real[1:2], arrow.imag[1:2], dragged=launch, label="drag"),
        handle([task.agent_x], [now["agent_y"]], dragged=place_agent),
        handle([now["invisible_from"], now["invisible_to"]], [0.0, height], dragged=move_end),
    ]
    controls = [
        [
            box("Speed", SPEED, 0.01, fastest),
            box("Angle", ANGLE, -STEEPEST, STEEPEST, 1),
            box("Agent y", AGENT_Y, 0, height),
        ],
        [box("Invisible from", INVISIBLE_FROM, 0, width), box("to", INVISIBLE_TO, 0, width)],
    ]
    trained = (
        task.speed_min <= now["speed"] <= task.speed_max and abs(now["angle"]) <= task.angle_max
    )
    trained &= min(now["invisible_from"], now["invisible_to"]) >= task.invisible_from
    # Never empty: a note that came and went would move the field under the mouse.
    note = (plot.note or "The saved episode.") + " Training never saw such a launch." * (
        not trained
    )
    return replace(plot, marks=[*plot.marks, *handles], controls=controls, note=note)


def sweep(run: CaptureRun, selection: Selection) -> Plot:
    plot = _overlay(run, selection, selection.chosen(SWEPT), selection.chosen(SHOWN))
    return replace(
        plot, controls=[[Choice.of("Sweep", SWEPT, selection), Choice.of("Show", SHOWN, selection)]]
    )


def neuron_trace(run: CaptureRun, selection: Selection) -> Plot:
    return _overlay(run, selection, "speed", "neuron")


def success_map(run: CaptureRun, selection: Selection) -> Plot:
    runner, now = runner_of(run, selection.checkpoint), replay.scenario_of(run, selection)
    task = runner.task
    margin = _BEYOND * (task.speed_max - task.speed_min or task.speed_max)
    speeds = np.linspace(
        max(task.speed_min - margin, task.speed_min / 2),
        min(task.speed_max + margin, task.field_height),
        _CELLS,
    )
    angles = np.linspace(-1, 1, _CELLS) * np.clip((1 + _BEYOND) * task.angle_max, 10, STEEPEST)
    scenarios = np.repeat(now, _CELLS**2)
    scenarios["speed"], scenarios["angle"] = np.tile(speeds, _CELLS), np.repeat(angles, _CELLS)
    played = runner.rollout(scenarios, selection.intervention)
    rewards = np.where(caught(played), played.episodes["reward"], np.nan).reshape(_CELLS, _CELLS)
    x, y = (
        (1.5 * each[0] - 0.5 * each[1], 1.5 * each[-1] - 0.5 * each[-2])
        for each in (speeds, angles)
    )

    def open_cell(speed: float, angle: float) -> Selection:
        column, row = (
            nearest((at - each[0]) / (each[1] - each[0]), _CELLS)
            for at, each in ((speed, speeds), (angle, angles))
        )
        return selection.turned(SPEED, speeds[column]).turned(ANGLE, angles[row])

    return Plot(
        x=Axis("Speed, per step", x),
        y=Axis("Angle, degrees", y),
        marks=[
            HeatMap(rewards, x, y, Scale("Reward", task.edge_reward, task.best_reward)),
            replace(
                outline(
                    task.speed_min, task.speed_max, -task.angle_max, task.angle_max, "trained on"
                ),
                colour="orange",
            ),
            Points(now["speed"], now["angle"], "red", size=10, label="on show"),
        ],
        clicked=open_cell,
        height_ratio=0.75,
        note=f"Grey: not caught. {replay.alteration(run, replace(selection, scenario=()))}",
    )


def _overlay(run: CaptureRun, selection: Selection, swept: str, shown: str) -> Plot:
    config = run.config
    task, neuron = config.task, require_neuron(selection.neuron, config.network.neurons)
    values = (
        np.linspace(task.speed_min, task.speed_max, 4)
        if swept == "speed"
        else np.linspace(-1, 1, 5) * task.angle_max
    )
    episodes = with_last_seen(replay.varied(run, selection, swept, values))
    marks: list[Mark] = []
    vanishing, catches = [], []
    for index, value in enumerate(values):
        episode = episodes.episode(index)
        y = {
            "catch-Q": episode.steps["q"][:, CATCH],
            "agent y": episode.steps["agent_y"],
            "neuron": episode.steps["hidden"][:, neuron],
        }[shown]
        label = f"{value:.2f}" if swept == "speed" else f"{value:z.0f}°".replace("-", "−")
        label = label if index else f"{swept} {label}"
        marks.append(visible(Line(np.arange(len(y)), y, *series_style(index), label=label)))
        if (last_seen := episode.events[0].steps[0]) >= 0:
            vanishing.append((last_seen, y[last_seen]))
        if caught(episode)[0]:
            catches.append((len(y) - 1, y[-1]))
    for points, filled, label in ((vanishing, False, "last seen"), (catches, True, "caught")):
        marks.append(
            Points(
                *xy(np.reshape(points, (-1, 2))),
                "ink",
                size=5 if filled else 9,
                filled=filled,
                label=label,
            )
        )
    axes = {
        "catch-Q": catch_q_axis(config),
        "agent y": Axis("Agent y", (-0.03 * task.field_height, 1.03 * task.field_height)),
        "neuron": Axis(f"Neuron {neuron}", OUTPUT_LIMITS),
    }
    kept = (
        f"angle {episode.fact('angle'):z.0f}°"
        if swept == "speed"
        else f"speed {episode.fact('speed'):.2f}"
    )
    note = f"By {swept}, at {kept}. {replay.alteration(run, selection)}"
    return Plot(step_axis(int(episodes.lengths.max())), axes[shown], marks, note=note)
