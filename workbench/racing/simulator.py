"""A batch of CarRacing-v3 cars, hundreds of times faster than the stock environment."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.racing.constants import SOLVED, ZOOM_STEPS
from workbench.racing.frames import SIZE
from workbench.racing.kernels import camera, car, status_bar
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
        """A car for each of these seeds, on the track that it makes. A seed may come again."""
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
        """What these cars see, or all of them, as (cars, 64, 64, 3) bytes."""
        count = len(self._cars)
        which = np.arange(count) if cars is None else _indices(cars, count, "car")
        frames = np.empty((len(which), SIZE, SIZE, 3), np.uint8)
        scores = status_bar.score_pictures()
        camera.draw(self._cars, which, self._tracks, self._visited, scores, self._canvas, frames)
        return frames

    @property
    def scores(self) -> np.ndarray:
        return self._cars["score"].copy()

    @property
    def steps(self) -> np.ndarray:
        return self._cars["steps"].copy()

    @property
    def wheels_on_grass(self) -> np.ndarray:
        """How many wheels touched no road tile, summed over the steps up to the last new tile."""
        return self._cars["wheels_on_grass"].copy()

    @property
    def speeds(self) -> np.ndarray:
        return np.asarray(np.hypot(self._cars["velocity_x"], self._cars["velocity_y"]))

    @property
    def terminated(self) -> np.ndarray:
        """The lap is complete, or the car has left the playfield."""
        return self._cars["terminated"].copy()

    @property
    def truncated(self) -> np.ndarray:
        """The 1,000 steps are up."""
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


def drive(track: int, choose: Callable[[np.ndarray], np.ndarray]) -> Episodes:
    """One episode from the line, with the rows that `stock.drive` gives."""
    simulator = FastSimulator.on([track])
    rows = []
    while not (simulator.terminated[0] or simulator.truncated[0]):
        (frame,) = simulator.frames()
        pose = simulator.poses[0].astype(np.float32)
        row = {
            "frames": frame,
            "position": pose[:2],
            "heading": pose[2],
            "speed": np.float32(simulator.speeds[0]),
            "on_road": simulator.on_road[0],
            "action": np.asarray(choose(frame), np.float32),
        }
        rows.append(row | {"reward": simulator.step([row["action"]])[0]})
    steps = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    ending = {"terminated": simulator.terminated, "truncated": simulator.truncated}
    return Episodes(np.array([len(rows)]), steps, ending)


def _indices(values: ArrayLike, count: int | np.ndarray, name: str) -> np.ndarray:
    """Checked here because the kernels check nothing."""
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise WorkbenchError(f"Each {name} must be given by its number, in a flat list")
    if (outside := (indices < 0) | (indices >= count)).any():
        raise WorkbenchError(f"There is no {name} {indices[outside][0]}")
    return indices.astype(np.int64)
