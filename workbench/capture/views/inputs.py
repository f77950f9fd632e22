"""The inputs as the network receives them: a bar for each unit."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.lab.replay import alteration, episode_of
from workbench.capture.views.selected import AGENT, OBJECT
from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Caption, Frames, Line, Mark, Plot, Polygon, Text
from workbench.plots.selection import Selection


def inputs(run: CaptureRun, selection: Selection) -> Plot:
    config = run.config
    episode = episode_of(run, selection)
    task = config.task
    agent_units = task.x_units + task.y_units
    groups: list[tuple[str, Colour, int, int]] = [
        ("object x", OBJECT, 0, task.x_units),
        ("object y", OBJECT, task.x_units, agent_units),
        ("agent y", AGENT, agent_units, task.inputs),
    ]
    marks: list[Mark] = [Text((first + end - 1) / 2, 1.22, name) for name, _, first, end in groups]
    marks += [Line([first - 0.5] * 2, [0, 1.4], "grey", width=1) for _, _, first, _ in groups[1:]]

    def frame(step: int, values: np.ndarray) -> list[Mark]:
        return [
            Caption(f"step {step}"),
            *(_bars(values[first:end], first, colour) for _, colour, first, end in groups),
            *(
                Text((first + end - 1) / 2, 0.5, "" if values[first:end].any() else "all 0", "grey")
                for _, _, first, end in groups
            ),
        ]

    ticks = [0, task.x_units, agent_units, task.inputs - 1]
    return Plot(
        x=Axis("Input unit", (-1, task.inputs), [(unit, str(unit)) for unit in ticks]),
        y=Axis("Activity", (0, 1.4), [(0, "0"), (1, "1")]),
        marks=marks,
        frames=Frames(
            episode.total_steps, lambda step: frame(step, episode.steps["observation"][step])
        ),
        height_ratio=0.36,
        note=alteration(run, selection),
    )


def _bars(values: np.ndarray, first: int, colour: Colour) -> Polygon:
    active = np.flatnonzero(values)
    x = (first + active)[:, None] + [-0.42, -0.42, 0.42, 0.42]
    y = values[active][:, None] * [0, 1, 1, 0]
    return Polygon(x.ravel(), y.ravel(), colour, opacity=1)
