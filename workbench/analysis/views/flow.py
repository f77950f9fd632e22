"""The flow and the slow points among the trajectories, and the table of their time constants."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.flow import flow_job
from workbench.analysis.grouping import needs_trials, opening
from workbench.analysis.slow_points import SlowPoint
from workbench.analysis.trials import Trials
from workbench.analysis.views.trajectories import (
    HELD_INPUT,
    SLOW_POINT,
    among_paths,
    needs_slow,
    selected_slow_point,
)
from workbench.core.messages import Message, sentences
from workbench.plots.plot import Line, Mark, Plot, Points, Table, Text, xy
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

_CELLS = 15  # along each axis


def flow(run: AnyRun, selection: Selection) -> Plot:
    """Plot the flow and the slow points beside the fixed points. A click selects a point."""
    search = needs_slow(run, selection)
    found = search.result()
    activity = [point.activity for point in found.points]
    plot, plane = among_paths(run, selection, found.fixed, activity)
    if found.fixed.why_not:
        return plot
    low, high = np.array([plot.x.limits, plot.y.limits]).T
    cell = (high - low) / _CELLS
    places = low + cell * (np.indices((_CELLS, _CELLS)).reshape(2, -1).T + 0.5)
    moves = flow_job(run, search, plane, places).awaited()
    marks: list[Mark] = [_arrows(places, moves, cell), *plot.marks]
    if found.points:
        at = plane.project(np.array(activity))
        trials = needs_trials(run, selection).awaited()
        select = partial(_select, trials, selection, list(found.points))
        marks.append(Points(*xy(at), "ink", "diamond", 11, False, label="slow", clicked=select))
        if (number := selected_slow_point(found, selection)) is not None:
            marks.append(Points(*xy(at[[number]]), "grey", size=20, filled=False, label="selected"))
        x, y = at[number or 0]
        speed = Message("speed {speed:.2g}", speed=found.points[number or 0].speed)
        marks.append(Text(x, y + 0.5 * cell[1], speed, stands="above"))
    method = Message(
        "The flow is a projection of one update onto this plane. Off the plane, each arrow starts "
        "from the nearest visited state, fixed point or slow point, and none is drawn far from "
        "them. Its length grows as the square root of the projected speed."
    )
    return replace(
        plot,
        marks=marks,
        note=sentences(found.finding, method, plot.note),
        finding=sentences(found.finding, plot.finding),
    )


def _arrows(places: np.ndarray, moves: np.ndarray, cell: np.ndarray) -> Line:
    """Draw `moves` [place, 2] as arrows around their places. The longest nearly fills a `cell`."""
    along = (moves / cell) @ [1, 1j]
    is_drawn = np.abs(along) > 0
    along, places = along[is_drawn], places[is_drawn]
    along = 0.9 * along / np.sqrt(np.abs(along) * np.abs(along).max(initial=0))
    gap = complex(np.nan, np.nan)
    corners = np.outer(along, [-0.5, 0.5, gap, 0.2 + 0.17j, 0.5, 0.2 - 0.17j, gap])
    x, y = places.T[:, :, None] + cell[:, None, None] * [corners.real, corners.imag]
    return Line(x.ravel(), y.ravel(), "grey", width=1, opacity=0.6, label="flow")


def _select(
    trials: Trials, selection: Selection, points: list[SlowPoint], number: int
) -> Selection:
    """Select a slow point and the step nearest to it, unless the episode supplies the input."""
    selection = selection.with_knob(SLOW_POINT, number)
    if selection.option_of(HELD_INPUT) != "zero":
        return selection
    episodes = trials.episodes
    gaps = episodes.steps["hidden"] - points[number].activity.astype(np.float32)
    row = np.einsum("ij,ij->i", gaps, gaps).argmin()
    return opening(trials, selection, episodes.episode_of_row[row], episodes.step_of_row[row])


def time_constants(run: AnyRun, selection: Selection) -> Table:
    """Tabulate the speed and the slowest modes of each fixed point and slow point."""
    return needs_slow(run, selection).result().table()
