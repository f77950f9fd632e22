"""Smoothing a curve for the eye. No score is ever computed from a smoothed curve."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.core.messages import Message, sentences
from workbench.plots.controls import Slider
from workbench.plots.plot import Line, Mark, Plot
from workbench.plots.selection import Knob, Selection

SMOOTH = Knob("smooth", 1, 5_000_000, step=1)  # points; unless it is set, each curve decides
_LONG = 500  # points
_NOISY = 0.03  # the scatter between neighbours, as a share of the range of the smoothed curve
_POINTS_PER_WINDOW = 30
_WINDOWS = (1, 3, 5, *(size * 10**power + 1 for power in range(1, 6) for size in (1, 2, 5)))


def moving_average(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of the `window` values centred on each one. Near the ends there are fewer."""
    if window == 1:
        return values
    totals = np.r_[0, np.cumsum(values - values[0])]
    first = np.arange(len(values)) - window // 2
    start, stop = np.maximum(first, 0), np.minimum(first + window, len(values))
    return np.asarray(values[0] + (totals[stop] - totals[start]) / (stop - start))


def window_for(values: np.ndarray, selection: Selection) -> int:
    """Return the smoothing window that the user chose, or else one for a long, noisy curve."""
    if not math.isnan(chosen := selection.read(SMOOTH)):
        return int(chosen)
    if len(values) <= _LONG:
        return 1
    window = max(size for size in _WINDOWS if size <= len(values) / _POINTS_PER_WINDOW)
    scatter = np.diff(values).std() / np.sqrt(2)
    whole_windows = values[: len(values) // window * window].reshape(-1, window)
    return window if scatter > _NOISY * np.ptp(whole_windows.mean(axis=1)) else 1


def faint(line: Line, curves: int) -> Line:
    """The raw curve, to go behind its smoothed one. The more `curves` overlap, the fainter."""
    opacity = 0.22 / math.sqrt(curves)
    name = f"{line.label} (raw)"
    return replace(line, dash="solid", width=1, opacity=opacity, label="", name=name)


def smooth_plot(plot: Plot, selection: Selection) -> tuple[Plot, Slider]:
    """The plot with its lines smoothed and the method in its note, and the slider that sets it."""
    lines = {
        index: mark
        for index, mark in enumerate(plot.marks)
        if isinstance(mark, Line) and len(mark.x) > 2 and np.isfinite(mark.y).all()
    }
    marks: list[Mark] = list(plot.marks)
    raw: list[Mark] = []
    windows = []
    for index, line in lines.items():
        window = window_for(np.asarray(line.y), selection)
        windows.append(window)
        if window > 1:
            raw.append(faint(line, len(lines)))
            average = moving_average(np.asarray(line.y), window)
            marks[index] = replace(line, y=average, width=max(line.width, 1.5))
    note = sentences(plot.note, method(windows))
    longest = max((len(line.x) for line in lines.values()), default=0)
    return replace(plot, marks=[*raw, *marks], note=note), slider(windows, longest, selection)


def method(windows: Sequence[int]) -> str:
    """Describe the smoothing for a plot's note, or return "" if no curve was smoothed."""
    used = sorted({window for window in windows if window > 1})
    if not used:
        return ""
    size = f"{used[0]:,}" if len(used) == 1 else f"{used[0]:,}–{used[-1]:,}"
    template = "Smoothed by a centred moving average of {size} points."
    if 1 in windows:
        template = "Long, noisy curves are smoothed by a centred moving average of {size} points."
    return sentences(Message(template, size=size), "The raw curve is faint.")


def slider(windows: Sequence[int], longest: int, selection: Selection) -> Slider:
    now = max(windows, default=1)
    stops = sorted({now, *(size for size in _WINDOWS if size <= longest / 2)})
    return Slider("Smoothing", now, 1, stops[-1], 1, partial(selection.with_knob, SMOOTH), stops)
