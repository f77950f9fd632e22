"""The true signals of a drive: the car's speed, and the road as it lies from the car."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from workbench.racing.constants import ROAD_HALF_WIDTH
from workbench.racing.tracks import make_tracks

SIGNALS = ("speed", "curvature ahead", "distance from centre")

_LOST = 2 * ROAD_HALF_WIDTH  # from the centre of the road
_TILES_AHEAD = 8  # about as far as the frame shows


class Roads:
    """The roads of the tracks with these seeds."""

    def __init__(self, tracks: Iterable[int]) -> None:
        self._centres = make_tracks(tracks).pose

    def signals(self, poses: np.ndarray, speeds: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `SIGNALS` [row] for poses [row, x, y or heading] and speeds [row].

        There is a row for each track, or any number of rows for a single track.
        """
        road = _road_at(self._centres, self._curvatures, poses[:, :2], poses[:, 2])
        return dict(zip(SIGNALS, (speeds, *road), strict=True))

    @cached_property
    def _curvatures(self) -> np.ndarray:
        curvatures = np.full(self._centres.shape[:2], np.nan)
        for row, centre in zip(curvatures, self._centres, strict=True):
            tiles = np.isfinite(centre[:, 0])
            row[tiles] = _curvature_ahead(centre[tiles])
        return curvatures


def road_at(
    centre: np.ndarray, positions: np.ndarray, headings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the road's curvature ahead, and the distance from its centre. Left is positive.

    Args:
        centre: [tile, 3]: x, y and heading.
        positions: [decision, 2]
        headings: [decision]: the car's.

    Returns:
        Two arrays of [decision], in radians per unit of length and in units of length. They are
        NaN where the car is lost in the grass or faces backwards. Otherwise one crash would
        outweigh all the other drives.
    """
    return _road_at(centre[None], _curvature_ahead(centre)[None], positions, headings)


def _curvature_ahead(centre: np.ndarray) -> np.ndarray:
    """Return the mean curvature [tile] of the tiles that follow each one of `centre` [tile, 3]."""
    heading = centre[:, 2]
    spacing = np.median(np.linalg.norm(np.diff(centre[:, :2], axis=0), axis=1))
    turns = np.angle(np.exp(1j * (np.roll(heading, -1) - heading)))  # wrapped to ±π
    ahead = (np.arange(len(centre))[:, None] + np.arange(_TILES_AHEAD)) % len(centre)
    return np.asarray(turns[ahead].mean(axis=1) / spacing)


def _road_at(
    centres: np.ndarray, curvatures: np.ndarray, positions: np.ndarray, headings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `road_at` for `centres` [row or 1, tile, 3], which are padded with NaN."""
    x, y = positions.T[:, :, None]
    tile = np.nanargmin((x - centres[:, :, 0]) ** 2 + (y - centres[:, :, 1]) ** 2, axis=1)
    nearest = np.arange(len(centres)), tile
    away, heading = positions - centres[nearest][:, :2], centres[nearest][:, 2]
    side = -(away[:, 0] * np.cos(heading) + away[:, 1] * np.sin(heading))
    is_lost = (np.hypot(*away.T) > _LOST) | (np.cos(headings - heading) < 0)
    return np.where(is_lost, np.nan, curvatures[nearest]), np.where(is_lost, np.nan, side)
