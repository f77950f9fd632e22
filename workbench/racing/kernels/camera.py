"""Draws a car's 64×64 frame directly, where Gymnasium draws 1000×800 and shrinks it.

The scene is sampled twice per pixel each way. A sample packs its three channels ten bits apart,
so that one addition sums all three.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import inlined, kernel
from workbench.racing.constants import STEP_SECONDS
from workbench.racing.frames import BAR_ROW, SIZE
from workbench.racing.kernels import status_bar
from workbench.racing.kernels.car import (
    PLAYFIELD,
    WHEEL_HALF_WIDTH,
    WHEEL_RADIUS,
    Car,
    hull_position,
    wheel_pose,
)
from workbench.racing.tracks import Tracks

_COLUMNS, _ROWS = 2 * SIZE, 2 * BAR_ROW
_PATCH = PLAYFIELD / 20  # the side of a square of lighter grass
_TILE_REACH = 10.0  # a tile and its kerb lie within this of their point


def _packed(red: int, green: int, blue: int) -> int:
    return red | green << 10 | blue << 20


# Gymnasium's colours as they come out of its shrinking, which darkens them by about 2.
_GRASS, _LIGHT_GRASS = _packed(100, 202, 100), _packed(100, 228, 100)
_ROAD = tuple(_packed(grey, grey, grey) for grey in (100, 102, 105))  # a visited tile is the first
_KERB = (_packed(253, 253, 253), _packed(253, 0, 0))
_HULL_RED, _BLACK = _packed(202, 0, 0), 0

# The hull as four-cornered pieces, in the car's own axes.
_HULL = np.array(
    [
        [(-1.2, 2.6), (1.2, 2.6), (1.2, 2.2), (-1.2, 2.2)],
        [(-0.3, 2.4), (0.3, 2.4), (0.4, 0.4), (-0.4, 0.4)],
        [(-0.5, 0.4), (0.5, 0.4), (1.0, -0.2), (-1.0, -0.2)],
        [(-1.0, -0.2), (1.0, -0.2), (1.0, -0.8), (-1.0, -0.8)],
        [(-1.0, -0.8), (1.0, -0.8), (0.4, -1.8), (-0.4, -1.8)],
        [(-1.0, -1.8), (1.0, -1.8), (1.0, -2.4), (-1.0, -2.4)],
    ]
)
_SQUARE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])


class Canvas(NamedTuple):
    samples: np.ndarray
    corners: np.ndarray  # of the polygon being drawn, in samples
    ends: np.ndarray  # [side, row]: where its two sides cross each row


class _Mapping(NamedTuple):
    """From a plane to samples: column = xx x + xy y + x0, and row likewise."""

    xx: float
    xy: float
    x0: float
    yx: float
    yy: float
    y0: float


def new_canvas() -> Canvas:
    return Canvas(np.zeros((_ROWS, _COLUMNS), np.uint32), np.zeros((4, 2)), np.zeros((2, _ROWS)))


@inlined
def _within(
    outer: _Mapping, x: float, y: float, cosine: float, sine: float, width: float, length: float
) -> _Mapping:
    """The mapping for a shape that is stretched, turned and put at (x, y) in `outer`'s plane."""
    return _Mapping(
        width * (outer.xx * cosine + outer.xy * sine),
        length * (outer.xy * cosine - outer.xx * sine),
        outer.xx * x + outer.xy * y + outer.x0,
        width * (outer.yx * cosine + outer.yy * sine),
        length * (outer.yy * cosine - outer.yx * sine),
        outer.yx * x + outer.yy * y + outer.y0,
    )


@inlined
def _first_sample(position: float, count: int) -> int:
    """The first of `count` samples whose centre lies at or after the position."""
    return count - int(count + 0.5 - min(max(position, 0.0), count))


@kernel
def _fill(canvas: Canvas, shape: np.ndarray, to: _Mapping, colour: int) -> None:
    """Paint a convex shape with four corners."""
    corners, ends = canvas.corners, canvas.ends
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for k in range(4):
        x = corners[k, 0] = to.xx * shape[k, 0] + to.xy * shape[k, 1] + to.x0
        y = corners[k, 1] = to.yx * shape[k, 0] + to.yy * shape[k, 1] + to.y0
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    if right < 0 or left > _COLUMNS or bottom < 0 or top > _ROWS:
        return
    for k in range(4):
        downwards = int(corners[k - 1, 1] < corners[k, 1])
        upper, lower = corners[k - downwards], corners[k - 1 + downwards]
        slope = (lower[0] - upper[0]) / (lower[1] - upper[1])
        for row in range(_first_sample(upper[1], _ROWS), _first_sample(lower[1], _ROWS)):
            ends[downwards, row] = upper[0] + slope * (row + 0.5 - upper[1])
    for row in range(_first_sample(top, _ROWS), _first_sample(bottom, _ROWS)):
        one, other = _first_sample(ends[0, row], _COLUMNS), _first_sample(ends[1, row], _COLUMNS)
        canvas.samples[row, min(one, other) : max(one, other)] = colour


@inlined
def _draw_scene(canvas: Canvas, car: Car, tracks: Tracks, visited: np.ndarray) -> None:
    seconds = min((car.steps + 1) * STEP_SECONDS, 1.0)
    zoom = 0.6 * (1 - seconds) + 16.2 * seconds  # in pixels of Gymnasium's 1000×800 window
    across, down = zoom * 2 * SIZE / 1000, zoom * 2 * SIZE / 800
    cosine, sine = math.cos(car.heading), math.sin(car.heading)
    x, y = hull_position(car)
    from_car = _Mapping(across, 0.0, _COLUMNS / 2, 0.0, -down, 0.75 * 2 * SIZE)
    from_world = _within(
        from_car, -x * cosine - y * sine, x * sine - y * cosine, cosine, -sine, 1.0, 1.0
    )
    middle_x, middle_y = x - 250 / zoom * sine, y + 250 / zoom * cosine
    sight = math.hypot(500, 350) / zoom

    if max(abs(middle_x), abs(middle_y)) + sight < PLAYFIELD:
        canvas.samples[:] = _GRASS
    else:
        canvas.samples[:] = _BLACK
        _fill(
            canvas, _SQUARE, _within(from_world, 0.0, 0.0, 1.0, 0.0, PLAYFIELD, PLAYFIELD), _GRASS
        )
    for column in range(-20, 20, 2):
        for row in range(-20, 20, 2):
            patch_x, patch_y = (column + 0.5) * _PATCH, (row + 0.5) * _PATCH
            if (patch_x - middle_x) ** 2 + (patch_y - middle_y) ** 2 < (sight + 0.71 * _PATCH) ** 2:
                to = _within(from_world, patch_x, patch_y, 1.0, 0.0, _PATCH / 2, _PATCH / 2)
                _fill(canvas, _SQUARE, to, _LIGHT_GRASS)

    points = tracks.pose[car.track]
    for tile in range(tracks.tiles[car.track]):
        near = (points[tile, 0] - middle_x) ** 2 + (points[tile, 1] - middle_y) ** 2 < (
            sight + _TILE_REACH
        ) ** 2
        if near or tile == 0:  # the first tile closes the loop, and may be longer
            _fill(
                canvas,
                tracks.road[car.track, tile],
                from_world,
                _ROAD[0 if visited[tile] else tile % 3],
            )
            if not math.isnan(tracks.kerb[car.track, tile, 0, 0]):
                _fill(canvas, tracks.kerb[car.track, tile], from_world, _KERB[tile % 2])

    for wheel in range(4):
        offset_x, offset_y, wheel_cosine, wheel_sine = wheel_pose(car, wheel, cosine, sine)
        to = _within(
            from_world,
            car.x + offset_x,
            car.y + offset_y,
            wheel_cosine,
            wheel_sine,
            WHEEL_HALF_WIDTH,
            WHEEL_RADIUS,
        )
        _fill(canvas, _SQUARE, to, _BLACK)
    for piece in range(len(_HULL)):
        _fill(canvas, _HULL[piece], from_car, _HULL_RED)


@inlined
def _average_into(frame: np.ndarray, samples: np.ndarray) -> None:
    levels = frame.reshape(-1)  # so that the compiler sees the stride of 3, and uses vectors
    for row in range(BAR_ROW):
        upper, lower, out = samples[2 * row], samples[2 * row + 1], levels[3 * SIZE * row :]
        for column in range(SIZE):
            left, right = 2 * column, 2 * column + 1
            four = np.uint32(
                upper[left] + upper[right] + lower[left] + lower[right] + _HALF_A_LEVEL
            )
            for channel in range(3):
                out[3 * column + channel] = (four >> (2 + 10 * channel)) & 255


_HALF_A_LEVEL = _packed(2, 2, 2)


@kernel
def draw(
    cars: np.ndarray,
    which: np.ndarray,
    tracks: Tracks,
    visited: np.ndarray,
    scores: np.ndarray,
    canvas: Canvas,
    frames: np.ndarray,
) -> None:
    """Draw car `which[i]` into `frames[i]`. `scores` comes from `status_bar.score_pictures`."""
    for index in range(len(which)):
        car = cars[which[index]]
        _draw_scene(canvas, car, tracks, visited[which[index]])
        _average_into(frames[index], canvas.samples)
        status_bar.draw(frames[index], car, scores)
