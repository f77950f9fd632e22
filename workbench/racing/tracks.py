"""Gymnasium's tracks as arrays. Track n is the one that `CarRacing-v3` makes on `reset(seed=n)`."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from workbench.racing.stock import opened


class Tracks(NamedTuple):
    """Several tracks, padded to the longest. Tile i reaches back from point i to point i - 1."""

    tiles: np.ndarray  # how many each track has
    start: np.ndarray  # [track]: the car's x, y, heading and steering once Box2D has joined it up
    pose: np.ndarray  # [track, tile]: x, y and heading of the centre line
    road: np.ndarray  # [track, tile, corner]: x, y
    kerb: np.ndarray  # as `road`; NaN for a tile without one


def make_tracks(seeds: Iterable[int]) -> Tracks:
    made = [_track(int(seed)) for seed in seeds]
    tiles = np.array([len(pose) for _, pose, _, _ in made])
    shape = (len(made), tiles.max())
    tracks = Tracks(
        tiles=tiles,
        start=np.array([start for start, *_ in made]),
        pose=np.full((*shape, 3), np.nan),
        road=np.full((*shape, 4, 2), np.nan),
        kerb=np.full((*shape, 4, 2), np.nan),
    )
    for track, (_, *parts) in enumerate(made):
        for padded, part in zip(tracks[2:], parts, strict=True):
            padded[track, : len(part)] = part
    return tracks


@lru_cache(maxsize=2048)  # 45 kB each
def _track(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    with opened() as env:
        stock: Any = env.unwrapped
        stock._render = lambda mode: None  # half the time, for a picture that nobody sees
        stock.reset(seed=seed)
        hull = stock.car.hull
        start = np.array((*hull.position, hull.angle, stock.car.wheels[0].joint.angle))
    pose = np.array([(x, y, heading) for _, heading, x, y in stock.track])
    road, kerb = np.full((2, len(pose), 4, 2), np.nan)
    tile = -1
    for corners, (red, _, _) in stock.road_poly:
        if red == 255:  # a kerb, red or white, follows its tile
            kerb[tile] = corners
        else:
            tile += 1
            road[tile] = corners
    return start, pose, road, kerb
