"""A logarithmic x axis for a painter that has only linear ones."""

import math
from dataclasses import replace

import numpy as np

from workbench.plots.plot import Axis, Labelled, Mark, Plot, Points, Text

_MOST_FINE_DECADES = 4  # beyond which only the powers of ten have ticks


def with_linear_x(plot: Plot) -> Plot:
    """Return a plot that looks the same, with each x replaced by its logarithm if the axis is so.

    It is for plots of lines, points, areas and texts, whose points may take clicks.
    """
    if not plot.x.is_logarithmic:
        return plot
    low, high = map(math.log10, plot.x.limits)
    digits = (1, 2, 5) if high - low <= _MOST_FINE_DECADES else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1)
    numbers = [digit * 10.0**power for power in powers for digit in digits]
    named = plot.x.ticks or [(number, f"{number:g}") for number in numbers]
    ticks = [(math.log10(number), text) for number, text in named]
    axis = Axis(plot.x.label, (low, high), ticks, lambda at: f"{10**at:.6g}")
    return replace(plot.with_each_mark(_at_logarithm), x=axis)


def _at_logarithm(mark: Mark) -> Mark:
    if isinstance(mark, Points) and mark.exact_x is not None:
        mark = replace(mark, exact_x=np.log10(mark.exact_x))
    if isinstance(mark, Text):
        return replace(mark, x=math.log10(mark.x))
    return replace(mark, x=np.log10(mark.x)) if isinstance(mark, Labelled) else mark
