"""What the state does away from its fixed points: slow points, and the fate of visited states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from workbench.analysis.fixed_point_search import Solver
from workbench.analysis.fixed_points import (
    FixedPoint,
    FixedPoints,
    fixed_points_job,
    held_dynamics,
    inf_as_unknown,
)
from workbench.analysis.slow_points import SLOW_UPDATES, SlowPoint, find_slow_points, width_of
from workbench.compute.jobs import Job, Steps, analysis, convert_progress
from workbench.core.dynamics import Dynamics
from workbench.core.messages import Message, sentences
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

Fate = Literal["rests apart", "drifts", "fades slowly", "fades", "keeps moving", "diverges"]

RELEASED = 64  # visited states
UPDATES = 500  # for which they are followed
_SLOW_FADING = 10  # updates
_LISTED_MODES = 3
_FATES: dict[Fate, str] = {
    "rests apart": "{held}, states settle at different resting points, which can hold a memory.",
    "drifts": (
        "{held}, any memory lies in a slow drift, and not at separate resting points. "
        "Visited states are still apart, and still moving, after {steps:,} steps."
    ),
    "fades slowly": (
        "{held}, any memory lies in a slow drift, and not at separate resting points. "
        "Visited states run together: their spread falls to 37% (1/e) by step {fading:.0f}."
    ),
    "fades": (
        "{held}, the state forgets quickly. "
        "Visited states run together: their spread falls to 37% (1/e) by step {fading:.0f}."
    ),
    "keeps moving": (
        "{held}, the state does not settle. "
        "Most visited states still move quickly after {steps:,} steps, as in an oscillation."
    ),
    "diverges": "{held}, some visited states grow without bound.",
}


@dataclass(frozen=True, eq=False)
class SlowDynamics:
    """The fixed points under one constant input, and what the state does between them.

    Attributes:
        points: The slow points that were found, with the slowest first.
        fate: What becomes of visited states when the input is held; None if that is not known.
        fading: The task's steps until their spread stays below 1/e of what it was, or else NaN.
    """

    fixed: FixedPoints
    points: Sequence[SlowPoint] = ()
    fate: Fate | None = None
    fading: float = np.nan
    is_input_zero: bool = True

    @property
    def finding(self) -> str:
        """The fate, the slow points and the slowest time constant in words."""
        if self.fixed.why_not:
            return ""
        steps = UPDATES * self.fixed.steps_per_update
        held = Message("With an input of 0" if self.is_input_zero else "With this step's input")
        slots = {"held": held, "steps": steps, "fading": self.fading}
        fate = Message(_FATES[self.fate], **slots) if self.fate else ""
        slow: str = Message("No slow point was found.")
        if self.points:
            template = "The slowest of {count} slow points moves by {speed:.2g} in a step."
            if len(self.points) == 1:
                template = "One slow point was found, which moves by {speed:.2g} in a step."
            slow = Message(template, count=len(self.points), speed=self.points[0].speed)
        return sentences(fate, slow, self.fixed.slowest_decay_note)

    def table(self) -> Table:
        """Tabulate each point's speed, and the time constants of its slowest modes."""
        fixed = [(n, point.stability, 0.0, point) for n, point in enumerate(self.fixed.points)]
        slow = [(n, "slow", point.speed, point) for n, point in enumerate(self.points)]
        modes = [
            Column(Message("Time constant {rank}", rank=mode + 1), ".3g")
            for mode in range(_LISTED_MODES)
        ]
        return Table(
            [Column("Point"), Column("Kind", numeric=False), Column("Speed", ".2g"), *modes],
            [(n, Message(kind), speed, *_slowest(point)) for n, kind, speed, point in fixed + slow],
            note=sentences(
                self.fixed.why_not,
                "Time constants are those of the slowest modes, in the task's steps. A negative "
                "one grows, and ∞ is too slow to measure.",
            ),
        )


def _slowest(point: FixedPoint | SlowPoint) -> list[float | str]:
    """Return the longest time constants, with one for each pair of complex eigenvalues."""
    own = point.time_constants[point.eigenvalues[: len(point.time_constants)].imag >= 0]
    longest = [*sorted(own.tolist(), key=abs, reverse=True), *[np.nan] * _LISTED_MODES]
    return ["∞" if np.isinf(steps) else steps for steps in longest[:_LISTED_MODES]]


def slow_dynamics_job(
    run: AnyRun, checkpoint: int | None, episode: Selection | None = None, step: int = 0
) -> Job[SlowDynamics]:
    """Make the background job that finds slow points. Arguments are as in `fixed_points_job`."""
    held = fixed_points_job(run, checkpoint, episode, step).arguments
    return analysis("Looking for slow points", _slow_dynamics, run, checkpoint, *held)


def _slow_dynamics(
    run: AnyRun, checkpoint: int, episode: Selection | None, step: int
) -> Steps[SlowDynamics]:
    search = fixed_points_job(run, checkpoint, episode, step)
    fixed = yield from convert_progress(search.steps(), None)
    if fixed.why_not:
        return SlowDynamics(fixed)
    found = yield from slow_dynamics(held_dynamics(run, checkpoint, episode, step), fixed)
    return replace(found, is_input_zero=episode is None)


def slow_dynamics(dynamics: Dynamics, fixed: FixedPoints) -> Steps[SlowDynamics]:
    """Find the slow points beside the `fixed` ones, and follow visited states to their fate."""
    if not width_of(dynamics.visited):
        return SlowDynamics(fixed)
    points = yield from find_slow_points(dynamics, fixed.points)
    with dynamics.context(), np.errstate(all="ignore"):
        fate, fading = _follow_visited(dynamics, fixed)
    return SlowDynamics(fixed, points, fate, fading * dynamics.steps_per_update)


def _follow_visited(dynamics: Dynamics, fixed: FixedPoints) -> tuple[Fate | None, float]:
    """Return the fate of some visited states, and in how many updates their spread fades."""
    solver, visited = Solver(dynamics), dynamics.visited
    states = visited[np.random.default_rng(0).permutation(len(visited))[:RELEASED]].astype(float)
    widths = [width := width_of(states)]
    if not width:
        return None, np.nan
    for update in range(UPDATES):
        states = dynamics.update(states)
        widths.append(width_of(states))
        if not widths[-1] < 1e4 * width:
            return "diverges", np.nan
        if update % 25 == 0 and solver.is_fixed(states).all():
            break

    stable = [point.state for point in fixed.points if point.stability == "stable"]
    if len(stable) > 1:
        distances = np.array([np.linalg.norm(states - state, axis=1) for state in stable])
        if len(set(distances.argmin(axis=0)[distances.min(axis=0) < width / 10])) > 1:
            return "rests apart", np.nan
    at_rest = states[solver.is_fixed(states)]
    if len(at_rest) > 1 and width_of(at_rest) > width / 100:
        return "rests apart", np.nan
    # A slow drift takes many updates to cross the states, which may be a small oscillation.
    speed = np.median(np.linalg.norm(dynamics.update(states) - states, axis=1))
    if speed * SLOW_UPDATES > max(min(widths[-1], width), width / 100):
        return "keeps moving", np.nan
    if widths[-1] > width / np.e:
        return "drifts", np.nan
    fading = 1 + int(np.flatnonzero(np.array(widths) > width / np.e)[-1])
    return "fades slowly" if fading >= _SLOW_FADING else "fades", fading


def as_json(result: SlowDynamics) -> dict[str, Any]:
    """Return the JSON values of the slow points and of the visited states' fate."""
    return {
        "slow_points": [
            {
                "state": point.state,
                "speed": point.speed,
                "time_constants": inf_as_unknown(point.time_constants),
            }
            for point in result.points
        ],
        "fate": result.fate,
        "fading_steps": result.fading,
        "slowest_time_constant": result.fixed.slowest_decay,
    }
