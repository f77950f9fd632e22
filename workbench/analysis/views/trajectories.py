"""The hidden state on two principal components, and the fixed points among its paths."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from workbench.analysis.fixed_points import ON_KINK, STABILITIES, FixedPoints, fixed_points_job
from workbench.analysis.grouping import BINS, CONDITION, needs_trials
from workbench.analysis.plotting import (
    component_axis,
    hidden_of,
    legible,
    message_plot,
)
from workbench.analysis.slow_dynamics import SlowDynamics, slow_dynamics_job
from workbench.analysis.views.grouped_trajectories import PATH_KNOBS, grouped_trajectories, plane_of
from workbench.compute.jobs import Job
from workbench.core.episodes import MOST_STEPS, Episodes
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Components, components_of
from workbench.plots.colours import Colour, series_style
from workbench.plots.controls import Choice, Control, Number
from workbench.plots.plot import (
    Axis,
    Caption,
    Frames,
    Line,
    Mark,
    Plot,
    Points,
    Symbol,
    xy,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.lab_types import Trajectories
from workbench.runs.study import AnyRun

HELD_INPUT = Knob.choice("input", "zero", "of this episode")
INPUT_STEP = Knob("input_step", 0, MOST_STEPS, 0, step=1)
POINT = Knob("point", 0, 999, 0, step=1)
SLOW_POINT = Knob("slow_point", -1, 999, -1, step=1)  # if there is one, it is selected instead
KNOBS = (HELD_INPUT, INPUT_STEP, POINT, SLOW_POINT)
GROUPED_KNOBS = (BINS, *PATH_KNOBS)

_SAVED_TRAJECTORIES = 4
_THIS_EPISODE = "this episode"
_STYLES: dict[str, tuple[Colour, Symbol]] = {
    "stable": ("ink", "down"),
    "marginal": ("ink", "right"),
    "unstable": ("ink", "up"),
}


def trajectories(run: AnyRun, selection: Selection) -> Plot:
    """Plot the hidden state of the selected episode and others on two principal components."""
    return _project(run, selection, None)[0]


def needs_paths(run: AnyRun, selection: Selection) -> Job[Any] | None:
    """Return the job that `trajectories` needs."""
    return needs_trials(run, selection) if selection.choice(CONDITION) else run.lab_setup.prepare()


def _project(
    run: AnyRun, selection: Selection, further: np.ndarray | None
) -> tuple[Plot, Components]:
    """Return the trajectories' plot, with room for `further` [state, neuron], and its plane."""
    if not selection.choice(CONDITION):
        return _few_episodes(run, selection, further)
    plot, plane = grouped_trajectories(run, selection), plane_of(run, selection)
    if further is None:
        return plot, plane
    places = plane.project(further)
    x, y = (
        replace(axis, limits=_widened(axis.limits, values))
        for axis, values in zip((plot.x, plot.y), places.T, strict=True)
    )
    return replace(plot, x=x, y=y), plane


def _widened(limits: tuple[float, float], values: np.ndarray) -> tuple[float, float]:
    margin = 0.05 * (max(limits[1], values.max()) - min(limits[0], values.min()))
    return min(limits[0], values.min() - margin), max(limits[1], values.max() + margin)


def _few_episodes(
    run: AnyRun, selection: Selection, further: np.ndarray | None
) -> tuple[Plot, Components]:
    """Do as `_project` does, with a few episodes and on their own components."""
    selected = run.study.episode(run, selection)
    others = run.lab_setup.trajectories(selection) or _saved_trajectories(run, selection)
    lengths = np.r_[others.episodes.lengths, selected.lengths]
    states = np.vstack([hidden_of(others.episodes), hidden_of(selected)])
    components = components_of(states, 2, all_shares=False)
    points = components.project(states if further is None else np.vstack([states, further]))
    *paths, selected_path, _ = np.split(points, np.cumsum(lengths))
    marks: list[Mark] = [
        legible(Line(*xy(path), *series_style(index), label=label))
        for index, (label, path) in enumerate(zip(others.labels, paths, strict=True))
    ]
    own = Line(*xy(selected_path), "grey", width=1, part_of=_THIS_EPISODE, extra="selection")
    marks.append(legible(own))
    labels = [*others.labels, _THIS_EPISODE]
    for event, own_event in zip(others.episodes.events, selected.events, strict=False):
        steps = np.r_[event.steps, own_event.steps]
        rows = (np.cumsum(lengths) - lengths + steps)[steps >= 0]
        rings = Points(*xy(points[rows]), "ink", size=9, filled=False, label=event.name)
        marks.append(replace(rings, lie_on=list(compress(labels, steps >= 0))))
    marks.append(Points(*xy(points[:1]), "ink", "square", label="start", lie_on=labels[:1]))

    def cursor(step: int) -> list[Mark]:
        at = xy(selected_path[step : step + 1])
        return [Points(*at, "orange", size=10, label=_THIS_EPISODE, extra="selection")]

    note = sentences(others.note, run.wording.episode_note(selection))
    frames = Frames(len(selected_path), cursor)
    x, y = (component_axis(n, components.shares[n], points[:, n]) for n in range(2))
    return Plot(x, y, marks, frames, height_ratio=0.8, note=note), components


def _saved_trajectories(run: AnyRun, selection: Selection) -> Trajectories:
    saved = run.study.episodes(run, run.resolve(selection.checkpoint))
    numbers = range(min(len(saved), _SAVED_TRAJECTORIES))
    first = [saved.episode(number) for number in numbers]
    return Trajectories(
        Episodes.concatenate([replace(one, steps={"hidden": hidden_of(one)}) for one in first]),
        [Message("episode {number}", number=number) for number in numbers],
        "The hidden state in the first saved episodes.",
    )


def needs(run: AnyRun, selection: Selection) -> Job[FixedPoints]:
    """Return the job that searches for fixed points under the selected input."""
    return fixed_points_job(run, selection.checkpoint, *_held_input(selection))


def needs_slow(run: AnyRun, selection: Selection) -> Job[SlowDynamics]:
    """Return the job that also searches for slow points."""
    return slow_dynamics_job(run, selection.checkpoint, *_held_input(selection))


def _held_input(selection: Selection) -> tuple[Selection | None, int]:
    if selection.option_of(HELD_INPUT) == "zero":
        return None, 0
    return selection, int(selection.read(INPUT_STEP))


def fixed_points(run: AnyRun, selection: Selection) -> Plot:
    """Plot the trajectories, with each fixed point marked by its stability. A click selects one."""
    return among_paths(run, selection, needs(run, selection).as_far_as_known())[0]


def among_paths(
    run: AnyRun, selection: Selection, search: FixedPoints, further: Sequence[np.ndarray] = ()
) -> tuple[Plot, Components]:
    """Return the plot of `fixed_points`, with room for `further` activity, and its plane."""
    activity = np.array([*(point.activity for point in search.points), *further])
    plot, plane = _project(run, selection, activity if len(activity) else None)
    places = plane.project(activity) if len(activity) else activity
    marks = list(plot.marks)
    for stability in STABILITIES:
        numbers = [n for n, point in enumerate(search.points) if point.stability == stability]
        if numbers:
            colour, symbol = _STYLES[stability]
            select = partial(_select_point, selection, numbers)
            marks.append(
                Points(*xy(places[numbers]), colour, symbol, 11, label=stability, clicked=select)
            )
    is_picked = POINT.name in dict(selection.knobs)
    is_ringed = (is_picked or not selection.choice(CONDITION)) and selection.read(SLOW_POINT) < 0
    if search.points and is_ringed:
        chosen = places[[_selected_point(search, selection)]]
        ring: Colour = "grey" if selection.choice(CONDITION) else "red"  # which a group may have
        mark = Points(*xy(chosen), ring, size=20, filled=False, label="selected")
        marks.append(mark if is_picked else replace(mark, extra="selection"))

    held: str = Message("The input is held at 0.")
    move_step = None
    if selection.option_of(HELD_INPUT) != "zero":
        held = Message(
            "The input is held at that of step {step:.0f}.", step=selection.read(INPUT_STEP)
        )
        move_step = partial(selection.reset(POINT, SLOW_POINT).with_knob, INPUT_STEP)
    last_step = max(run.browser.steps(selection) - 1, selection.read(INPUT_STEP))
    controls: list[Control] = [
        Choice.of("Input", HELD_INPUT, selection.reset(POINT, SLOW_POINT)),
        Number("at step", selection.read(INPUT_STEP), 0, last_step, 1, move_step),
    ]
    caution = "A point that looks near a path may be far from it."
    unaltered = "The points are those of the unaltered network." if selection.intervention else ""
    note = sentences(search.finding, held, unaltered, caution, plot.note)
    rows = [*plot.controls, controls]
    return replace(plot, marks=marks, controls=rows, note=note, finding=search.finding), plane


def eigenvalues(run: AnyRun, selection: Selection) -> Plot:
    """Plot the Jacobian's eigenvalues at the selected point, in the complex plane."""
    if selection.read(SLOW_POINT) >= 0:
        found = needs_slow(run, selection).awaited()
        if (number := selected_slow_point(found, selection)) is not None:
            slow = found.points[number]
            template = "Slow point {number} moves by {speed:.2g} in a step."
            move = partial(selection.with_knob, SLOW_POINT)
            control = Number("Slow point", number, 0, len(found.points) - 1, 1, move)
            summary = Message(template, number=number, speed=slow.speed)
            return _eigenvalue_plot(slow.eigenvalues, summary, control)
    search = needs(run, selection).as_far_as_known()
    if not search.points:
        return message_plot(search.finding, [])
    number = _selected_point(search, selection)
    point = search.points[number]
    summary = Message(
        "Point {number} is {stability}, with a spectral radius of {radius:.3f}.",
        number=number,
        stability=translatable(point.stability),
        radius=point.spectral_radius,
    )
    move = partial(selection.with_knob, POINT)
    control = Number("Point", number, 0, len(search.points) - 1, 1, move)
    return _eigenvalue_plot(point.eigenvalues[: 0 if point.is_on_kink else None], summary, control)


def _eigenvalue_plot(values: np.ndarray, summary: str, control: Control) -> Plot:
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 121))
    grows = np.abs(values) > 1
    reach = 1.1 * float(np.abs(values).max(initial=1))
    return Plot(
        x=Axis("Real part", (-reach, reach)),
        y=Axis("Imaginary part", (-reach, reach)),
        marks=[
            Line(circle.real, circle.imag, "grey", "dashed", 1),
            Points(values[~grows].real, values[~grows].imag, "blue", size=5, label="decays"),
            Points(values[grows].real, values[grows].imag, "red", "up", label="grows"),
            Caption(summary),
        ],
        controls=[[control]],
        equal_scales=True,
        note="" if len(values) else ON_KINK,
    )


def selected_slow_point(found: SlowDynamics, selection: Selection) -> int | None:
    """Return the number of the selected slow point, if one is selected."""
    number = min(int(selection.read(SLOW_POINT)), len(found.points) - 1)
    return number if number >= 0 else None


def _selected_point(search: FixedPoints, selection: Selection) -> int:
    return min(int(selection.read(POINT)), len(search.points) - 1)


def _select_point(selection: Selection, numbers: list[int], index: int) -> Selection:
    return selection.reset(SLOW_POINT).with_knob(POINT, numbers[index])
