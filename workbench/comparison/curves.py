"""Any series through training: for single runs, and as the mean over each arm's seeds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.comparison import smoothing, spread
from workbench.comparison.arms import Arm, counted_name
from workbench.comparison.timelines import X_AXIS, SharedAxis, series_choice, value_axis
from workbench.core.messages import sentences
from workbench.plots.colours import series_style
from workbench.plots.controls import Choice, Slider
from workbench.plots.plot import Line, Mark, Plot, Polygon, band, visible
from workbench.plots.selection import Selection
from workbench.plots.view import run_curve, run_names
from workbench.runs.study import AnyRun, series_of
from workbench.runs.timeline import Timeline, no_such_series

KNOBS = (X_AXIS, smoothing.SMOOTH)
Curve = tuple[np.ndarray, np.ndarray]  # x [point] and y [point]

_BAND_POINTS = 1000  # the most points along a band's x axis
_SAME_LENGTH = 0.99  # of the longest seed. Logs of episodes never end on exactly the same step.


def overlay(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Plot a line for each run, not yet smoothed."""
    timelines = _timelines(runs, selection)
    x_axis = SharedAxis.choose(list(timelines.values()), selection)
    lines = []
    notes = []
    for index, (run, name) in enumerate(zip(runs, run_names(runs), strict=True)):
        if absence := x_axis.absence_note(name, timelines.get(run), selection.series):
            notes.append(absence)
        else:
            lines.append(run_curve(name, index, *x_axis.points(timelines[run])))
    extremes = np.array([end(line.y) for line in lines if len(line.y) for end in (np.min, np.max)])
    return Plot(
        x=x_axis.axis([np.asarray(line.x) for line in lines]),
        y=value_axis(list(timelines.values()), selection.series, extremes),
        marks=[visible(line) for line in lines if len(line.x)],
        note=sentences(*notes),
    )


def with_controls(
    plot: Plot,
    slider: Slider,
    runs: Sequence[AnyRun],
    selection: Selection,
    offers_axes: bool = True,
) -> Plot:
    """Add the choice of series, the smoothing slider and, if `offers_axes`, that of x axis."""
    series = series_choice(series_of(runs), selection)
    if not offers_axes:
        return replace(plot, controls=[[series, slider]])
    return replace(plot, controls=[[series, Choice.of("X axis", X_AXIS, selection)], [slider]])


def over_seeds(arms: Sequence[Arm], selection: Selection) -> Plot:
    """Plot each arm's mean curve over its seeds.

    Where some seeds have ended, the line goes on with the others, and the note says so.
    """
    runs = [run for arm in arms for run in arm.kept]
    timelines = _timelines(runs, selection)
    x_axis = SharedAxis.choose(list(timelines.values()), selection)
    raw_lines: list[Line] = []
    spreads: list[Line | Polygon] = []
    lines: list[Line] = []
    windows = []
    as_bars = spread.as_bars(selection, len(arms))
    notes = [spread.explanation(as_bars)]
    for index, arm in enumerate(arms):
        if not arm.kept:
            continue
        own = [timelines[run] for run in arm.kept if run in timelines]
        seeds = [curve for curve in map(x_axis.points, own) if len(curve[0])]
        if not seeds:
            notes.append(x_axis.absence_note(arm.name, own[0] if own else None, selection.series))
            continue

        x = _shared_x(seeds, x_axis, arm.name, notes)
        window = max(smoothing.window_for(y, selection) for _, y in seeds)
        windows.append(window)
        y = _at(x, [(at, smoothing.moving_average(values, window)) for at, values in seeds])
        colour, dash = series_style(index)
        lines.append(
            Line(
                x, _mean(y), colour, dash, 1.5, label=counted_name(arm, len(seeds)), owner=arm.name
            )
        )
        if as_bars:
            at = spread.places_of_bars(x, index, len(arms))
            low, high = np.fmin.reduce(y[:, at]), np.fmax.reduce(y[:, at])
            spreads.append(spread.bars(x[at], low, high, lines[-1]))
        else:
            opacity = 0.3 / np.sqrt(len(arms) + 1)
            spreads.append(replace(band(*_envelope(x, y), colour, opacity=opacity), owner=arm.name))
        if window > 1:
            raw = replace(lines[-1], y=_mean(_at(x, seeds)))
            raw_lines.append(smoothing.faint(raw, 2 * len(arms)))

    drawn = [np.asarray(mark.y) for mark in (*raw_lines, *spreads, *lines)]
    extremes = np.array([end(y) for y in drawn for end in (np.nanmin, np.nanmax)])
    marks: list[Mark] = [*raw_lines, *spreads, *map(visible, lines)]
    plot = Plot(
        x=x_axis.axis([np.asarray(line.x) for line in lines]),
        y=value_axis(list(timelines.values()), selection.series, extremes),
        marks=marks,
        note=sentences(*dict.fromkeys(notes), smoothing.method(windows)),
    )
    slider = smoothing.slider(windows, max((len(line.x) for line in lines), default=0), selection)
    plot = with_controls(plot, slider, runs, selection)
    if len(arms) == 1:
        return plot
    first_row, second_row = plot.controls
    return replace(
        plot, controls=[first_row, [*second_row, Choice.of("Seeds", spread.SPREAD, selection)]]
    )


def _timelines(runs: Sequence[AnyRun], selection: Selection) -> dict[AnyRun, Timeline]:
    """Return the timeline of each run that has the selected series."""
    found = {run: line for run in runs if (line := run.timeline(selection.series))}
    if not any(len(timeline.values) for timeline in found.values()):
        raise no_such_series(selection.series, series_of(runs))
    return found


def _shared_x(seeds: list[Curve], x_axis: SharedAxis, arm: str, notes: list[str]) -> np.ndarray:
    """Return the x at which to average: those of the longest seed. It adds to `notes`."""
    x = max((at for at, _ in seeds), key=lambda at: float(at[-1]))
    if not all(np.array_equal(at, x[: len(at)]) for at, _ in seeds):
        notes.append("Seeds whose points differ are interpolated.")
    shortest = min(at[-1] for at, _ in seeds)
    if shortest < _SAME_LENGTH * x[-1] or shortest < x[0]:
        notes.append(x_axis.fewer_seeds_note(arm, shortest))
        return x
    return np.asarray(x[x <= shortest])


def _at(x: np.ndarray, seeds: list[Curve]) -> np.ndarray:
    """Return the seeds' values at `x` as [seed, point], with NaN outside a seed's range."""
    rows = np.full((len(seeds), len(x)), np.nan)
    for row, (at, values) in zip(rows, seeds, strict=True):
        count = min(len(at), len(x))
        if np.array_equal(at[:count], x[:count]):
            row[:count] = values[:count]
        else:
            row[:] = np.interp(x, at, values, left=np.nan, right=np.nan)
    return rows


def _mean(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.nanmean(rows, axis=0))


def _envelope(x: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return x, the lowest seed and the highest. A long curve's are taken over stretches."""
    starts = np.unique(np.linspace(0, len(x) - 1, _BAND_POINTS).astype(int))
    lowest, highest = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return x[starts], np.minimum.reduceat(lowest, starts), np.maximum.reduceat(highest, starts)
