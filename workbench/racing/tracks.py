"""Gymnasium's tracks as arrays. Track n is the one that `CarRacing-v3` makes on `reset(seed=n)`."""

from collections.abc import Iterable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from workbench.racing.stock import open_environment


class Tracks(NamedTuple):
    """Several tracks, padded to the longest. Tile i reaches back from point i to point i - 1."""

    tiles: np.ndarray  # how many each track has
    start: np.ndarray  # [track]: the car's x, y, heading and steering once Box2D has joined it up
    pose: np.ndarray  # [track, tile]: x, y and heading of the centre line
    road: np.ndarray  # [track, tile, corner]: x, y
    kerb: np.ndarray  # as `road`; NaN for a tile without one


class _Track(NamedTuple):
    """One track in about 20 kB, so that a full cache adds little to a worker."""

    start: np.ndarray
    pose: np.ndarray
    edges: np.ndarray  # [point, left or right]: x, y
    kerbed: np.ndarray  # the tiles that have a kerb
    kerbs: np.ndarray


def make_tracks(seeds: Iterable[int]) -> Tracks:
    """Return the tracks that CarRacing-v3 makes from these seeds, in the same order."""
    made = [_track(int(seed)) for seed in seeds]
    tiles = np.array([len(track.pose) for track in made])
    shape = (len(made), tiles.max())
    tracks = Tracks(
        tiles=tiles,
        start=np.array([track.start for track in made]),
        pose=np.full((*shape, 3), np.nan),
        road=np.full((*shape, 4, 2), np.nan),
        kerb=np.full((*shape, 4, 2), np.nan),
    )
    for index, (track, count) in enumerate(zip(made, tiles, strict=True)):
        tracks.pose[index, :count] = track.pose
        tracks.road[index, :count, :2] = track.edges
        tracks.road[index, :count, 2:] = np.roll(track.edges, 1, axis=0)[:, ::-1]
        tracks.kerb[index, track.kerbed] = track.kerbs
    return tracks


@lru_cache(maxsize=2048)
def _track(seed: int) -> _Track:
    with open_environment() as env:
        stock: Any = env.unwrapped
        stock._render = lambda mode: None  # half the time, for a picture that nobody sees
        # The tiles are only sensors, so the car starts the same without their bodies.
        stock.fd_tile = SimpleNamespace(shape=SimpleNamespace())
        stock.world.CreateStaticBody = lambda fixtures: SimpleNamespace(fixtures=[fixtures])
        stock.reset(seed=seed)
        stock.road = []
        hull = stock.car.hull
        start = np.array((*hull.position, hull.angle, stock.car.wheels[0].joint.angle))
    pose = np.array([(x, y, heading) for _, heading, x, y in stock.track])
    corners = np.array([polygon for polygon, _ in stock.road_poly])
    is_kerb = np.array([red == 255 for _, (red, _, _) in stock.road_poly])  # red or white
    tile = np.cumsum(~is_kerb) - 1  # a kerb follows its tile
    return _Track(start, pose, corners[~is_kerb, :2], tile[is_kerb], corners[is_kerb])
