"""How the spread over seeds is drawn.

A band always runs from the lowest seed to the highest, so it holds only values that were measured.
Many arms get bars for the same range, since their bands would run together.
"""

from dataclasses import replace

import numpy as np

from workbench.plots.plot import Line, Numbers, error_bars
from workbench.plots.selection import Knob, Selection

SPREAD = Knob.choice("spread", "automatic", "bands", "bars")
MOST_BANDS = 3
_BARS = 32  # in a plot, shared out among its arms
_MOST_BARS = 8  # of one arm
_TIED = 0.01  # of the axis: dots that are closer than this hide each other


def as_bars(selection: Selection, arm_count: int) -> bool:
    chosen = selection.option_of(SPREAD)
    return chosen == "bars" or (chosen == "automatic" and arm_count > MOST_BANDS)


def explanation(has_bars: bool) -> str:
    """The sentences of a note that say what the lines and the bands or bars are."""
    if has_bars:
        return "Lines: the mean over seeds. Bars: the lowest to the highest seed, at a few points."
    return "Lines: the mean over seeds. Bands: the lowest to the highest seed."


def ties(values: Numbers, groups: Numbers, axis_length: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the dots that would hide each other, so that they can be moved apart.

    Args:
        values: [dot]
        groups: [dot]: only dots of the same group, such as an arm, can meet.
        axis_length: The range of the axis that shows the values.

    Returns:
        Each dot's place [dot] among those that it is tied with, and how many those are [dot].
    """
    piles: list[list[int]] = []
    for dot in np.lexsort(np.array([values, groups])).tolist():
        first = piles[-1][0] if piles else dot
        is_near = values[dot] - values[first] <= _TIED * axis_length
        if piles and groups[dot] == groups[first] and is_near:
            piles[-1].append(dot)
        else:
            piles.append([dot])
    places, counts = np.zeros((2, len(values)))
    for pile in piles:
        places[pile], counts[pile] = np.arange(len(pile)), len(pile)
    return places, counts


def places_of_bars(x: np.ndarray, index: int, arm_count: int) -> np.ndarray:
    """Return the indices into `x` at which one arm has its bars. The arms take turns."""
    count = min(max(_BARS // arm_count, 2), _MOST_BARS)
    shares = (np.arange(count) + (index + 1) / arm_count) / count
    return np.unique(np.searchsorted(x, x[0] + shares * (x[-1] - x[0])).clip(max=len(x) - 1))


def bars(x: Numbers, low: Numbers, high: Numbers, mean: Line) -> Line:
    """Vertical bars that belong to the line `mean`."""
    return replace(error_bars(x, low, high, mean.colour), width=1, opacity=0.7, owner=mean.owner)
