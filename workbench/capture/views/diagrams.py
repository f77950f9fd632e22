"""The network and its input code, drawn from the run's settings."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.local_code import centres, encode
from workbench.capture.views.common import OBJECT
from workbench.core.messages import Message
from workbench.plots.diagrams import Block, Loop, flow
from workbench.plots.plot import Axis, Line, Mark, Plot, Points
from workbench.plots.selection import Selection


def network(run: CaptureRun, selection: Selection) -> Plot:
    """Draw a block diagram of the Elman network, with the size of each layer."""
    task = run.config.task
    inputs = Message(
        "object x ({x_units}), object y ({y_units}), agent y ({y_units})",
        x_units=task.x_units,
        y_units=task.y_units,
    )
    blocks = (
        Block(inputs, "grey"),
        Block(Message("{count} hidden neurons, sigmoid − 0.5", count=run.config.network.neurons)),
        Block("Q values: catch, up, down, wait"),
        Block("The action with the highest Q", "orange"),
    )
    return flow(blocks, [Loop(1, 1, "t − 1")])


def local_code(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the tuning curves of the first inputs for x, and those that one position activates."""
    task = run.config.task
    first, second = centres(task.field_width, task.x_units)[:2]
    x = np.linspace(0, min(9 * (second - first), task.field_width), 241)
    curves = np.array([encode(position, task.field_width, task.x_units) for position in x]).T
    example = 0.49 * x[-1]
    activity = encode(example, task.field_width, task.x_units)
    marks: list[Mark] = [
        Line(x, _bump_only(curve), OBJECT if value else "grey", width=1.5 if value else 0.8)
        for curve, value in zip(curves, activity, strict=True)
        if curve.any()
    ]
    active = activity[activity > 0]
    marks += [
        Line([example] * 2, [0, 1.05], "ink", "dashed", 1, label="the object"),
        Points([example] * len(active), active, "ink", label="the active inputs"),
    ]
    return Plot(
        x=Axis("Object x", (0, x[-1])),
        y=Axis("Activity", (0, 1.05)),
        marks=marks,
        height_ratio=0.45,
        note=Message("Each curve is one of the {count} inputs for x.", count=task.x_units),
    )


def _bump_only(curve: np.ndarray) -> np.ndarray:
    """Replace a curve's flat zeros by NaN, but for one point at each foot of its bump."""
    return np.where(curve + np.roll(curve, 1) + np.roll(curve, -1) > 0, curve, np.nan)
