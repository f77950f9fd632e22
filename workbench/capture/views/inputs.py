"""The inputs as the network receives them: a bar for each unit."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.lab.replay import alteration, episode_of, task_of
from workbench.capture.views.common import input_colour, number_ticks
from workbench.core.messages import Message
from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Caption, Frames, Line, Mark, Plot, Polygon, Text
from workbench.plots.selection import Selection


def inputs(run: CaptureRun, selection: Selection) -> Plot:
    """Plot a bar for each input at each step, grouped into object x, object y and agent y."""
    task = task_of(run, selection)
    episode = episode_of(run, selection)
    groups = task.input_groups
    middles = {name: (units.start + units.stop - 1) / 2 for name, units in groups.items()}
    first_units = [units.start for units in groups.values()]
    marks: list[Mark] = [Text(middle, 1.22, name) for name, middle in middles.items()]
    marks += [Line([first - 0.5] * 2, [0, 1.4], "grey", width=1) for first in first_units[1:]]

    def frame(step: int) -> list[Mark]:
        observation = episode.steps["observation"][step]
        return [
            Caption(Message("step {step}", step=step)),
            *(
                _bars(observation[units], units.start, input_colour(name))
                for name, units in groups.items()
            ),
            *(
                Text(middles[name], 0.5, "" if observation[units].any() else "all 0", "grey")
                for name, units in groups.items()
            ),
        ]

    return Plot(
        x=Axis("Input unit", (-1, task.inputs), number_ticks(*first_units, task.inputs - 1)),
        y=Axis("Activity", (0, 1.4), number_ticks(0, 1)),
        marks=marks,
        frames=Frames(episode.total_steps, frame),
        height_ratio=0.36,
        note=alteration(run, selection),
    )


def _bars(values: np.ndarray, first: int, colour: Colour) -> Polygon:
    active = np.flatnonzero(values)
    x = (first + active)[:, None] + [-0.42, -0.42, 0.42, 0.42]
    y = values[active][:, None] * [0, 1, 1, 0]
    return Polygon(x.ravel(), y.ravel(), colour, opacity=1)
