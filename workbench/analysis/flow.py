"""The flow of the state under a constant input, as it looks in a plane of the neurons' activity."""

import numpy as np

from workbench.analysis.fixed_points import held_dynamics
from workbench.analysis.slow_dynamics import SlowDynamics, slow_dynamics_job
from workbench.analysis.slow_points import width_of
from workbench.compute.jobs import Job, job
from workbench.core.dynamics import Dynamics
from workbench.core.statistics import Components
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

_MOST_ANCHORS = 4000  # visited states


def flow_job(
    run: AnyRun, search: Job[SlowDynamics], plane: Components, places: np.ndarray
) -> Job[np.ndarray]:
    """Make the job that gives `flow_at` some `places` [place, 2], under the input of `search`."""
    packed = (np.asarray(array, float).tobytes() for array in (plane.mean, plane.axes, places))
    return job("Measuring the flow", _flow, run, search.checkpoint, *search.arguments, *packed)


def _flow(
    run: AnyRun, checkpoint: int, episode: Selection | None, step: int, *packed: bytes
) -> np.ndarray:
    mean, axes, places = map(np.frombuffer, packed)
    found = slow_dynamics_job(run, checkpoint, episode, step).result()
    return flow_at(
        held_dynamics(run, checkpoint, episode, step),
        Components(mean, axes.reshape(-1, 2), np.zeros(0)),
        places.reshape(-1, 2),
        [point.state for point in found.fixed.points] + [point.state for point in found.points],
    )


def flow_at(
    dynamics: Dynamics, plane: Components, places: np.ndarray, points: list[np.ndarray]
) -> np.ndarray:
    """Return how far one update moves the state at each of `places` [place, 2], in the plane.

    The state at a place is the nearest visited one, or one of `points`, shifted there by the
    shortest way. The move is NaN where no shift of less than half the visited width leads there.
    """

    def shown(states: np.ndarray) -> np.ndarray:
        return plane.project(dynamics.activity(states))

    visited = dynamics.visited
    anchors = np.vstack([visited[:: -(-len(visited) // _MOST_ANCHORS)], *points]).astype(float)
    gaps = places[:, None] - shown(anchors)
    nearest = np.linalg.norm(gaps, axis=2).argmin(axis=1)
    identity = np.eye(anchors.shape[1])
    shifts = gaps[np.arange(len(places)), nearest] @ np.linalg.pinv(
        shown(identity) - shown(0 * identity[:1])
    )
    states, width = anchors[nearest] + shifts, width_of(visited)
    with dynamics.context(), np.errstate(all="ignore"):
        moves = shown(dynamics.update(states)) - shown(states)
    is_known = np.linalg.norm(shifts, axis=1) <= width / 2
    is_known &= np.linalg.norm(shown(states) - places, axis=1) <= 1e-4 * width
    return np.where((is_known & np.isfinite(moves).all(axis=1))[:, None], moves, np.nan)
