"""Block diagrams, top to bottom, so that they fit a narrow column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Line, Mark, Plot, Points, Text, boxes, outline

_HALF_WIDTH, _HALF_HEIGHT = 1.0, 0.31


class Block(NamedTuple):
    text: str
    colour: Colour = "sky"


class Loop(NamedTuple):
    """An arrow round the side, from one block to another or to itself."""

    start: int
    end: int
    label: str
    side: int = 1  # -1 is the left


def flow(blocks: Sequence[Block], loops: Sequence[Loop] = ()) -> Plot:
    """Draw the blocks with an arrow from each to the next. A loop names blocks by their index."""
    marks: list[Mark] = []
    for row, block in enumerate(blocks):
        edges = (-_HALF_WIDTH, _HALF_WIDTH, -row - _HALF_HEIGHT, -row + _HALF_HEIGHT)
        marks += [boxes(*edges, block.colour, 0.2), outline(*edges), Text(0, -row, block.text)]
        if row:
            tip = -row + _HALF_HEIGHT + 0.1
            marks += [
                Line([0, 0], [1 - row - _HALF_HEIGHT, tip], "ink", width=1),
                Points([0], [tip], "ink", "down", 6),
            ]
    for start, end, label, side in loops:
        spread = 0.18 if start == end else 0
        x = side * (_HALF_WIDTH + np.array([0, 0.14, 0.14, 0.04]))
        y = np.repeat([-start - spread, -end + spread], 2)
        marks += [
            Line(x, y, "ink", width=1),
            Points(x[-1:], y[-1:], "ink", "left" if side > 0 else "right", 6),
            Text(x[1] + 0.03 * side, y.mean(), label, align="left" if side > 0 else "right"),
        ]
    reach = _HALF_WIDTH + (0.2 if loops else 0.02)
    return Plot(
        x=Axis("", (-reach, reach)),
        y=Axis("", (0.6 - len(blocks), 0.4)),
        marks=marks,
        has_axes=False,
        lines=2.3 * len(blocks),
        height_ratio=0.1,
        widest=26,
    )
