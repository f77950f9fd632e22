"""Draws a car's 64×64 frame directly, where Gymnasium draws 1000×800 and shrinks it.

The scene is sampled twice per pixel each way. A sample is one byte that names a colour of the
palette, and a table gives the pixel for any four samples.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import inline, kernel
from workbench.compute.spans import WINDOW, paint_span
from workbench.racing.constants import STEP_SECONDS
from workbench.racing.frames import BAR_ROW, SIZE
from workbench.racing.kernels import status_bar
from workbench.racing.kernels.car import (
    PLAYFIELD,
    WHEEL_HALF_WIDTH,
    WHEEL_RADIUS,
    Car,
    angles_of,
    hull_position,
    next_tile_within,
    wheel_pose,
)
from workbench.racing.tracks import Tracks

_ROWS = 2 * BAR_ROW
_COLUMNS = 2 * SIZE
_PATCH = PLAYFIELD / 20  # the side of a square of lighter grass
_TILE_REACH = 10.0  # a tile and its kerb lie within this of their point

# Gymnasium's colours as they come out of its shrinking, which darkens them by about 2.
_PALETTE = np.array(
    [
        (0, 0, 0),
        (100, 202, 100),
        (100, 228, 100),
        (202, 0, 0),
        (253, 253, 253),
        (253, 0, 0),
        (100, 100, 100),
        (102, 102, 102),
        (105, 105, 105),
    ]
)
_BLACK, _GRASS, _LIGHT_GRASS, _HULL_RED = range(4)
_KERB = 4  # white, then red
_ROAD = 6  # three greys, of which a visited tile has the first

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
    """The working memory for drawing one frame."""

    samples: np.ndarray  # [row, column]: an index into the palette
    pixels: np.ndarray  # see `_pixel_table`
    corners: np.ndarray  # of the polygon being drawn, in samples
    ends: np.ndarray  # [side, row]: the first sample after each of its two sides


class _Mapping(NamedTuple):
    """From a plane to samples: column = xx x + xy y + x0, and row likewise."""

    xx: float
    xy: float
    x0: float
    yx: float
    yy: float
    y0: float


def new_canvas() -> Canvas:
    """Allocate a canvas."""
    samples = np.zeros((_ROWS, _COLUMNS), np.uint8)
    return Canvas(samples, _pixel_table(), np.zeros((4, 2)), np.zeros((2, _ROWS), np.uint8))


@cache
def _pixel_table() -> np.ndarray:
    """Return the mean colour of any four samples, indexed by them as hexadecimal digits."""
    digits = np.arange(16**4)[:, None] // 16 ** np.arange(4) % 16
    mean = (_PALETTE[digits % len(_PALETTE)].sum(axis=1) + 2) // 4
    return np.asarray(mean @ 256 ** np.arange(3), np.uint32)


@inline
def _within(
    outer: _Mapping, x: float, y: float, cosine: float, sine: float, width: float, length: float
) -> _Mapping:
    """Return the mapping of a shape that is stretched, turned and put at (x, y) in `outer`."""
    return _Mapping(
        width * (outer.xx * cosine + outer.xy * sine),
        length * (outer.xy * cosine - outer.xx * sine),
        outer.xx * x + outer.xy * y + outer.x0,
        width * (outer.yx * cosine + outer.yy * sine),
        length * (outer.yy * cosine - outer.yx * sine),
        outer.yx * x + outer.yy * y + outer.y0,
    )


@inline
def _first_sample(position: float, count: int) -> int:
    """Return the first of `count` samples whose centre lies at or after the position."""
    return count - int(np.int32(count + 0.5 - min(max(position, 0.0), count)))


@inline
def _rows_between(top: float, bottom: float) -> range:
    """Return the rows in a span, unsigned so that numba adds no test for a negative index."""
    return range(np.uint64(_first_sample(top, _ROWS)), np.uint64(_first_sample(bottom, _ROWS)))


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
        x, y = upper[0], upper[1]
        for row in _rows_between(y, lower[1]):
            ends[downwards, row] = _first_sample(x + slope * (np.int32(row) + 0.5 - y), _COLUMNS)
    for column in range(_first_sample(left, _COLUMNS), _first_sample(right, _COLUMNS), WINDOW):
        first = min(column, _COLUMNS - WINDOW)
        for row in _rows_between(top, bottom):
            paint_span(canvas.samples[row], first, ends[0, row], ends[1, row], colour)


@inline
def _patches_within(position: float, reach: float) -> range:
    """Return the nearby squares of lighter grass along one axis. Every second one is lighter."""
    first = 2 * math.floor((position - reach) / _PATCH / 2)
    return range(max(first, -20), min(math.ceil((position + reach) / _PATCH), 20), 2)


@inline
def _draw_scene(canvas: Canvas, car: Car, tracks: Tracks, visited: np.ndarray) -> None:
    seconds = min((car.steps + 1) * STEP_SECONDS, 1.0)
    zoom = 0.6 * (1 - seconds) + 16.2 * seconds  # in pixels of Gymnasium's 1000×800 window
    across, down = zoom * 2 * SIZE / 1000, zoom * 2 * SIZE / 800
    angles = angles_of(car)
    cosine, sine = angles.cosine, angles.sine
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
    reach = sight + 0.71 * _PATCH
    for column in _patches_within(middle_x, reach):
        for row in _patches_within(middle_y, reach):
            patch_x, patch_y = (column + 0.5) * _PATCH, (row + 0.5) * _PATCH
            to = _within(from_world, patch_x, patch_y, 1.0, 0.0, _PATCH / 2, _PATCH / 2)
            _fill(canvas, _SQUARE, to, _LIGHT_GRASS)

    tile = 0  # it closes the loop and may be longer, so it is always drawn
    while tile < tracks.tiles[car.track]:
        grey = _ROAD + (0 if visited[tile] else tile % 3)
        _fill(canvas, tracks.road[car.track, tile], from_world, grey)
        if not math.isnan(tracks.kerb[car.track, tile, 0, 0]):
            _fill(canvas, tracks.kerb[car.track, tile], from_world, _KERB + tile % 2)
        tile = next_tile_within(
            tracks, car.track, tile + 1, middle_x, middle_y, sight + _TILE_REACH
        )

    for wheel in range(4):
        offset_x, offset_y, wheel_cosine, wheel_sine = wheel_pose(wheel, angles)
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


@inline
def _average_into(frame: np.ndarray, canvas: Canvas) -> None:
    """Average the samples into the frame. Eight samples of two rows give twelve bytes."""
    samples = canvas.samples.reshape(-1).view(np.uint64)
    words = frame.reshape(-1).view(np.uint32)
    groups = SIZE // 4
    for row in range(BAR_ROW):
        for group in range(groups):
            upper = samples[np.uint64(2 * row * groups + group)]
            lower = samples[np.uint64((2 * row + 1) * groups + group)]
            digits = upper | lower << np.uint64(4)
            a = canvas.pixels[np.uint16(digits)]
            b = canvas.pixels[np.uint16(digits >> np.uint64(16))]
            c = canvas.pixels[np.uint16(digits >> np.uint64(32))]
            d = canvas.pixels[np.uint16(digits >> np.uint64(48))]
            at = np.uint64(3 * (row * groups + group))
            words[at] = a | b << 24
            words[at + np.uint64(1)] = b >> 8 | c << 16
            words[at + np.uint64(2)] = c >> 16 | d << 8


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
        _average_into(frames[index], canvas)
        status_bar.draw(frames[index], car, scores)
