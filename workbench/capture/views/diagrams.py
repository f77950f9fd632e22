"""The network and its input code, drawn from the run's settings."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.local_code import centres, encode
from workbench.capture.views.selected import OBJECT
from workbench.plots.diagrams import Block, Loop, flow
from workbench.plots.plot import Axis, Line, Mark, Plot, Points
from workbench.plots.selection import Selection


def network(run: CaptureRun, selection: Selection) -> Plot:
    config = run.config
    task = config.task
    blocks = (
        Block(
            f"object x ({task.x_units}), object y ({task.y_units}), agent y ({task.y_units})",
            "grey",
        ),
        Block(f"{config.network.neurons} hidden neurons, sigmoid − 0.5"),
        Block("Q values: catch, up, down, wait"),
        Block("The action with the highest Q", "orange"),
    )
    return flow(blocks, [Loop(1, 1, "t − 1")])


def local_code(run: CaptureRun, selection: Selection) -> Plot:
    task = run.config.task
    middles = centres(task.field_width, task.x_units)
    spacing = middles[1] - middles[0]
    x = np.linspace(0, min(9 * spacing, task.field_width), 241)
    curves, example = (
        np.array([encode(each, task.field_width, task.x_units) for each in x]).T,
        0.49 * x[-1],
    )
    values = encode(example, task.field_width, task.x_units)
    marks: list[Mark] = [
        Line(
            x,
            np.where(curve + np.roll(curve, 1) + np.roll(curve, -1) > 0, curve, np.nan),
            OBJECT if value else "grey",
            width=1.5 if value else 0.8,
        )
        for curve, value in zip(curves, values, strict=True)
        if curve.any()
    ]
    marks += [
        Line([example] * 2, [0, 1.05], "ink", "dashed", 1, label="the object"),
        Points(
            [example] * np.count_nonzero(values),
            values[values > 0],
            "ink",
            label="the active inputs",
        ),
    ]
    return Plot(
        x=Axis("Object x", (0, x[-1])),
        y=Axis("Activity", (0, 1.05)),
        marks=marks,
        height_ratio=0.45,
        note=f"Each curve is one of the {task.x_units} inputs for x.",
    )
