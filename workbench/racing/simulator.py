"""A batch of CarRacing-v3 cars, hundreds of times faster than the stock environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.racing.constants import EPISODE_STEPS, SOLVED, ZOOM_STEPS
from workbench.racing.frames import SIZE
from workbench.racing.kernels import camera, car, status_bar
from workbench.racing.stock import Locate
from workbench.racing.tracks import Tracks, make_tracks


class FastSimulator:
    """Cars that each drive alone on a track.

    Stepping and drawing release the GIL: to use every core, give each thread its own simulator.

    Args:
        tracks: From `make_tracks`.
        track_of_car: [car]: an index into `tracks`.
        start_tiles: [car], or one for all. Tile 0 is the start line.
    """

    def __init__(self, tracks: Tracks, track_of_car: ArrayLike, start_tiles: ArrayLike = 0) -> None:
        on_track = _indices(track_of_car, len(tracks.tiles), "track")
        starts = _indices(
            np.broadcast_to(start_tiles, on_track.shape), tracks.tiles[on_track], "start tile"
        )
        self._tracks = tracks
        self._canvas = camera.new_canvas()
        self._cars = np.zeros(len(on_track), car.CAR)
        self._cars["track"] = on_track
        self._visited = np.zeros((len(on_track), tracks.pose.shape[1]), bool)
        car.place(self._cars, tracks, self._visited, starts)

    @classmethod
    def on(cls, seeds: ArrayLike, start_tiles: ArrayLike = 0) -> "FastSimulator":
        """Make a car for each of these seeds, on the track that it makes. Seeds may repeat."""
        distinct, track_of_car = np.unique(seeds, return_inverse=True)
        return cls(make_tracks(distinct), track_of_car, start_tiles)

    def set_flying(self, cars: np.ndarray, speeds: np.ndarray, scores: np.ndarray) -> None:
        """Put unmoved cars in mid-race: past the zoom, rolling, and with a score from 0 to 900."""
        if not ((scores >= 0) & (scores <= SOLVED)).all():  # the status bar could not draw it
            raise WorkbenchError(f"A flying start's score must be from 0 to {SOLVED:g}")
        state = self._cars
        heading = self._cars["heading"][cars]
        state["steps"][cars] = ZOOM_STEPS
        state["velocity_x"][cars] = -speeds * np.sin(heading)
        state["velocity_y"][cars] = speeds * np.cos(heading)
        state["spin"][cars] = speeds[:, None] / car.WHEEL_RADIUS
        state["score"][cars] += scores
        state["shown_score"][cars] += scores

    def drive(self, kernel: Callable[[np.ndarray, Tracks, np.ndarray], None]) -> None:
        """Hand the cars, their tracks and their visited tiles to a kernel that drives them."""
        kernel(self._cars, self._tracks, self._visited)

    def step(self, actions: ArrayLike) -> np.ndarray:
        """Move every car one step. One that has ended stays put.

        Args:
            actions: [car, control]: steer from -1 to 1, then gas and brake from 0 to 1.

        Returns:
            [car]: the rewards.
        """
        controls = np.ascontiguousarray(actions, np.float64)
        if controls.shape != (len(self._cars), 3):
            raise WorkbenchError(
                f"actions must have shape {(len(self._cars), 3)}, not {controls.shape}"
            )
        if not np.isfinite(controls).all():
            raise WorkbenchError("actions must be finite, and some are NaN or infinite")
        rewards = np.empty(len(self._cars))
        car.step(self._cars, self._tracks, self._visited, controls, rewards)
        return rewards

    def frames(self, cars: ArrayLike | None = None) -> np.ndarray:
        """Return what these cars see, or all of them, as bytes [car, 64, 64, 3]."""
        count = len(self._cars)
        which = np.arange(count) if cars is None else _indices(cars, count, "car")
        frames = np.empty((len(which), SIZE, SIZE, 3), np.uint8)
        scores = status_bar.score_pictures()
        camera.draw(self._cars, which, self._tracks, self._visited, scores, self._canvas, frames)
        return frames

    @property
    def scores(self) -> np.ndarray:
        """Each car's score so far."""
        return self._cars["score"].copy()

    @property
    def steps(self) -> np.ndarray:
        """How many steps each car has taken."""
        return self._cars["steps"].copy()

    @property
    def wheels_on_grass(self) -> np.ndarray:
        """How many wheels touched no road tile, summed over the steps up to the last new tile."""
        return self._cars["wheels_on_grass"].copy()

    @property
    def speeds(self) -> np.ndarray:
        """Each car's speed, in units of length a second."""
        return np.asarray(np.hypot(self._cars["velocity_x"], self._cars["velocity_y"]))

    @property
    def terminated(self) -> np.ndarray:
        """Whether each car has completed its lap or left the playfield."""
        return self._cars["terminated"].copy()

    @property
    def truncated(self) -> np.ndarray:
        """Whether each car's 1,000 steps are up."""
        return self._cars["truncated"].copy()

    @property
    def on_road(self) -> np.ndarray:
        """Whether any wheel touches a road tile now, where `frames` and `poses` show the car."""
        cars = self._cars.copy()
        car.find_contacts(cars, self._tracks, self._visited.copy())
        return np.asarray(cars["touching"].any(axis=1))

    @property
    def poses(self) -> np.ndarray:
        """Each hull's x, y and heading, as Gymnasium gives them."""
        x, y, heading = self._cars["x"], self._cars["y"], self._cars["heading"]
        return np.stack(
            [x + car.CENTRE * np.sin(heading), y - car.CENTRE * np.cos(heading), heading], axis=1
        )


def record(
    cars: FastSimulator,
    choose: Callable[[np.ndarray], ArrayLike],
    most_rows: int = EPISODE_STEPS,
    held_steps: int = 1,
    as_saved: bool = True,
) -> list[Episodes]:
    """Drive the cars from where they are, and return an episode for each, as `stock.drive` does.

    Args:
        cars: The cars to drive, which are left as they ended.
        choose: From the frames [car, 64, 64, 3] to the actions [car, control].
        most_rows: How many times at most `choose` is asked. Each time gives a row.
        held_steps: For how many steps each action is held. Above 1, `reward` is [row, step].
        as_saved: Whether to round the pose and the speed to float32, and to find `on_road`.
    """
    precision = np.float32 if as_saved else np.float64
    first_steps, rows = cars.steps, list[dict[str, np.ndarray]]()
    while len(rows) < most_rows and not (cars.terminated | cars.truncated).all():
        frames = cars.frames()
        poses: np.ndarray = cars.poses.astype(precision)
        row = {
            "frames": frames,
            "position": poses[:, :2],
            "heading": poses[:, 2],
            "speed": cars.speeds.astype(precision),
            "action": np.asarray(choose(frames)),
        }
        if as_saved:
            row["on_road"] = cars.on_road
        rewards = np.transpose([cars.step(row["action"]) for _ in range(held_steps)])
        rows.append(row | {"reward": rewards if held_steps > 1 else rewards[:, 0]})
    steps = {name: np.stack([row[name] for row in rows], axis=1) for name in rows[0]}
    endings = {"terminated": cars.terminated, "truncated": cars.truncated}
    return [
        Episodes.single(
            {name: values[index, :length] for name, values in steps.items()},
            **{name: values[index] for name, values in endings.items()},
        )
        for index, length in enumerate(-((first_steps - cars.steps) // held_steps))
    ]


def replay(cars: FastSimulator, actions: np.ndarray, **options: Any) -> list[Episodes]:
    """Return `record` for cars that take the given `actions` [car, row, control]."""
    remaining = iter(actions.swapaxes(0, 1))
    return record(cars, lambda _: next(remaining), actions.shape[1], **options)


def drive(
    track: int, choose: Callable[[np.ndarray], np.ndarray], locate: Locate | None = None
) -> Episodes:
    """Return `record` for one car from the line, whose `choose` is given one frame at a time."""
    car = FastSimulator.on([track])

    def choose_for_all(frames: np.ndarray) -> np.ndarray:
        if locate:
            locate(car.poses, car.speeds)
        return np.array([choose(frames[0])], np.float32)

    return record(car, choose_for_all)[0]


def _indices(values: ArrayLike, count: int | np.ndarray, name: str) -> np.ndarray:
    """Return `values` as checked indices below `count`, since the kernels check nothing."""
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise WorkbenchError(f"Each {name} must be given by its number, in a flat list")
    if (outside := (indices < 0) | (indices >= count)).any():
        raise WorkbenchError(f"There is no {name} {indices[outside][0]}")
    return indices.astype(np.int64)
