"""The filter as the user has edited it, and a pool of the run's frames to try it on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.plots.selection import Knob, Selection
from workbench.racing.config import MOST_POINTS, RacingConfig, RacingRun
from workbench.racing.constants import EPISODE_STEPS
from workbench.racing.contact import read_rollouts
from workbench.racing.episodes import Record
from workbench.racing.frames import SIZE
from workbench.racing.nine_point import NinePointFilter
from workbench.racing.stages import rollouts

LIMITS = (
    Knob("grey_tolerance", 0, 255, step=1),
    Knob("darkest_grey", 0, 255, step=1),
    Knob("exempt_steps", 0, EPISODE_STEPS, step=1),
    Knob("grace_steps", 0, EPISODE_STEPS, step=1),
)
POINTS = tuple(
    tuple(Knob(f"{axis}{k}", 0, SIZE - 1, step=1) for axis in ("row", "column"))
    for k in range(MOST_POINTS)
)
FILTER_KNOBS = (*LIMITS, *(knob for point in POINTS for knob in point))

_ROUND_THE_CAR = {"full": ((39, 24), (55, 40)), "cropped": ((47, 24), (63, 40))}
_FILES, _MOST_AREA = 8, 17 * 17  # about 100,000 frames in 90 MB; a wider window gets fewer


@dataclass(frozen=True, eq=False)
class Pool:
    """The first rollouts, with only the pixels that a point can be dragged to."""

    pixels: np.ndarray  # [row, column, channel, frame]
    corner: np.ndarray
    lengths: np.ndarray
    truth: Record  # steps/on_road, where it is known
    step: np.ndarray  # of each frame, counted from the start of the zoom

    def apply_filter(self, nine_points: NinePointFilter) -> Record:
        """Apply a filter to the pool, and return a record that `audit` can count."""
        rows, columns = (nine_points.positions - self.corner).T
        road = nine_points.is_road(*self.pixels[rows, columns].astype(np.int16).swapaxes(0, 1))
        off = ~road.any(axis=0) & (self.step >= nine_points.exempt_steps)
        return {
            "steps/off_road": off,
            **self.truth,
            "episodes/length": self.lengths,
            "episodes/kept": nine_points.kept(off, self.lengths),
        }


def window(config: RacingConfig) -> tuple[np.ndarray, int]:
    """Return the top left corner and the side of a square round the car and the run's points."""
    places = np.vstack([_ROUND_THE_CAR[config.rollouts.layout], config.filter.build().positions])
    side = int(np.ptp(places, axis=0).max()) + 1
    return np.minimum(places.min(axis=0), SIZE - side), side


def edited_filter(config: RacingConfig, selection: Selection) -> NinePointFilter:
    """Return the run's filter, with the points and limits that the selection changes."""
    saved = config.filter.build()
    turned = dict(selection.knobs)
    (corner, side) = window(config)
    moved = [
        [turned.get(knob.name, at) for knob, at in zip(knobs, point, strict=True)]
        for knobs, point in zip(POINTS, saved.points, strict=False)
    ]
    if (np.clip(moved, corner, corner + side - 1) != moved).any():
        raise WorkbenchError(
            f"A point must be within {side - 1} pixels below and right of {corner[0]},{corner[1]}"
        )
    limits: dict[str, Any] = {
        knob.name: int(turned[knob.name]) for knob in LIMITS if knob.name in turned
    }
    return replace(saved, points=tuple((int(row), int(column)) for row, column in moved), **limits)


def as_settings(nine_points: NinePointFilter) -> dict[str, object]:
    """Return a filter's points and limits as settings, by name."""
    points = " ".join(f"{row},{column}" for row, column in nine_points.points)
    return {"points": points} | {knob.name: getattr(nine_points, knob.name) for knob in LIMITS}


def pool_job(run: RacingRun) -> Job[Pool]:
    """Make the job that draws the run's first rollouts, on which edits are tried."""
    _, side = window(run.config)
    if not (files := run.stage("rollouts").parts()[: max(_FILES * _MOST_AREA // side**2, 1)]):
        raise WorkbenchError(f"{run.full_name} holds no rollouts.")
    return Job("Drawing the rollouts", _pool, run, files[-1], large=True)


def _pool(run: RacingRun, last: int) -> Pool:
    stage = run.stage("rollouts")
    ((top, left), side) = window(run.config)
    patches, steps, lengths, on_road = [], [], [], []
    for record in (read_rollouts(run, done) for done in stage.parts() if done <= last):
        frames_by_rollout = rollouts.seen_frames(record, 1)
        for first, frames in zip(record["episodes/first_step"], frames_by_rollout, strict=True):
            patches.append(frames[:, top : top + side, left : left + side].copy())  # frees the rest
            steps.append(first + np.arange(len(frames)))
        lengths.append(record["episodes/length"])
        if "steps/on_road" in record:
            on_road.append(record["steps/on_road"])
    return Pool(
        pixels=np.ascontiguousarray(np.moveaxis(np.concatenate(patches), 0, -1)),
        corner=np.array([top, left]),
        lengths=np.concatenate(lengths),
        truth={"steps/on_road": np.concatenate(on_road)} if on_road else {},
        step=np.concatenate(steps),
    )
