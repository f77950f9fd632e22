"""Slow points: states that the update moves only a little, though it does not leave them fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.analysis import damped_steps
from workbench.analysis.fixed_point_search import FURTHER_STEPS, Solver
from workbench.analysis.fixed_points import FixedPoint, linearised
from workbench.compute.jobs import Advance, Steps
from workbench.core.dynamics import Dynamics

SLOW_UPDATES = 20  # that a slow point's speed needs to cross the visited states, at least

_WORK = 200_000  # searches, times the square of their variables
_FEWEST_SEARCHES, _MOST_SEARCHES = 4, 48
_HELD_BACK = 0.01  # a damping under which only the fast directions settle
_HELD_BACK_ITERATIONS, _FREE_ITERATIONS = 10, 40
_APART = 0.1  # of the visited states' width
_MOST_POINTS = 12


@dataclass(frozen=True, eq=False)
class SlowPoint:
    """A state that moves slowly, with `state`, `activity` and `eigenvalues` as in `FixedPoint`.

    Attributes:
        speed: The Euclidean length of its move, for each of the task's steps.
        time_constants: [mode], as in `FixedPoint`. They hold only while the state is near.
    """

    state: np.ndarray
    activity: np.ndarray
    eigenvalues: np.ndarray
    time_constants: np.ndarray
    speed: float


def width_of(states: np.ndarray) -> float:
    """Return twice the root mean square distance of `states` [state, variable] from their mean."""
    return float(2 * np.sqrt(states.var(axis=0, dtype=float).sum()))


def find_slow_points(dynamics: Dynamics, fixed: Sequence[FixedPoint]) -> Steps[list[SlowPoint]]:
    """Minimise the speed from visited states, and return the slow points, the slowest first.

    A search that ends at a slow local minimum gives that. A slow valley leads down to a fixed
    point, so any other search gives the state at which only its fast directions had settled.
    """
    visited, solver = dynamics.visited, Solver(dynamics)
    count = int(np.clip(_WORK // visited.shape[1] ** 2, _FEWEST_SEARCHES, _MOST_SEARCHES))
    guesses = visited[np.random.default_rng(0).integers(len(visited), size=count)].astype(float)
    descend = partial(_descend, dynamics, solver)
    # Acceleration would free the slow directions too, so the held-back steps have none.
    further = _HELD_BACK_ITERATIONS // 2 - 1 if visited.shape[1] > damped_steps.WIDE else 0
    iterations = _HELD_BACK_ITERATIONS // (further + 1)
    settled = yield from descend(guesses, _HELD_BACK, iterations, further, 0)
    lowest = yield from descend(settled, 1e-6, _FREE_ITERATIONS, FURTHER_STEPS, FURTHER_STEPS)
    width = width_of(visited)
    rests = np.array([point.state for point in fixed]).reshape(-1, visited.shape[1])
    some_visited = visited[:: -(-len(visited) // 2000)]

    def is_slow(state: np.ndarray) -> bool:
        room = _distances(state, rests).min(initial=width)
        return bool(
            room > _APART * width
            and _speeds(dynamics, state[None])[0] * SLOW_UPDATES < room
            and _distances(state, some_visited).min() < width
            and not solver.is_fixed(state[None])[0]
        )

    points: list[SlowPoint] = []
    with dynamics.context(), np.errstate(all="ignore"):
        slow = [next(filter(is_slow, pair), None) for pair in zip(lowest, settled, strict=True)]
        found = [(_speeds(dynamics, s[None])[0], s) for s in slow if s is not None]
        for speed, state in sorted(found, key=lambda pair: pair[0]):
            is_new = all(np.linalg.norm(state - known.state) > _APART * width for known in points)
            if is_new and len(points) < _MOST_POINTS:
                near = linearised(state, solver, dynamics)
                per_step = float(speed / dynamics.steps_per_update)
                values = near.eigenvalues[: len(near.time_constants)]
                points.append(
                    SlowPoint(state, near.activity, values, near.time_constants, per_step)
                )
    return points


def _descend(
    dynamics: Dynamics,
    solver: Solver,
    guesses: np.ndarray,
    least_damping: float,
    iterations: int,
    further: int,
    memory: int,
) -> Steps[np.ndarray]:
    """Lower the speed of `guesses` [state, variable] by the Levenberg–Marquardt method.

    `further` and `memory` are for a wide network, as in `DampedSteps.go_on`.
    """
    states, scale = guesses.copy(), np.ones(guesses.shape[1])
    damping, active = np.full(len(states), _HELD_BACK), np.arange(len(states))
    for iteration in range(iterations):
        yield Advance(iteration, iterations)
        with dynamics.context(), np.errstate(all="ignore"):
            now = states[active]
            moves = np.nan_to_num(dynamics.update(now) - now, posinf=0, neginf=0)
            damped = damped_steps.DampedSteps(
                dynamics, solver.jacobians(now), damping[active], scale
            )
            tried, speeds = now + damped.first(moves), np.linalg.norm(moves, axis=1)
            if damped.can_go_on:
                tried = damped.go_on(tried, _speeds(dynamics, tried) < speeds, further, memory)
            gain = 1 - _speeds(dynamics, tried) / speeds
            states[active[gain > 0]] = tried[gain > 0]
            is_done = solver.is_fixed(states[active]) | ~(np.abs(gain) > 1e-5)
        damping[active] = np.maximum(damping[active] * np.where(gain > 0, 0.3, 10), least_damping)
        if not len(active := active[~is_done & (damping[active] < 1e4)]):
            break
    return states


def _speeds(dynamics: Dynamics, states: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(dynamics.update(states) - states, axis=1))


def _distances(state: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(others - state, axis=1))
