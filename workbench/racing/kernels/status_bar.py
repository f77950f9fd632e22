"""The frame's status bar. Agents read their speed from its gauges, so these are drawn exactly."""

import math
from functools import cache

import numpy as np

from workbench.compute.jit import inline, kernel
from workbench.racing.constants import SOLVED
from workbench.racing.frames import BAR_ROW, STOCK_SIZE, to_two_thirds
from workbench.racing.kernels.car import Car
from workbench.racing.stock import PYGAME_LOCK

_LOWEST_SCORE = -100
_HIGHEST_SCORE = int(SOLVED) + 1000  # the most that a flying start begins with, and a whole lap
_SCORE_ROW = 58


def score_pictures() -> np.ndarray:
    """Return each score's picture in the frame's corner, lowest first. The last reads -000."""
    with PYGAME_LOCK:
        return _score_pictures()


@cache
def _score_pictures() -> np.ndarray:
    from gymnasium.envs.box2d.car_racing import pygame  # type: ignore[attr-defined]

    pygame.font.init()
    font = pygame.font.Font(pygame.font.get_default_font(), 42)
    pictures = []
    for score in (*range(_LOWEST_SCORE, _HIGHEST_SCORE + 1), -0.0):
        corner = pygame.Surface((125, 50))  # 12×6 of the observation's pixels
        text = font.render(f"{score:04.0f}", True, "white", "black")
        corner.blit(text, text.get_rect(center=(60, 25)))
        pictures.append(pygame.surfarray.array3d(pygame.transform.smoothscale(corner, (12, 6))))
    return np.ascontiguousarray(np.rint(to_two_thirds(np.swapaxes(pictures, 1, 2))), np.uint8)


@inline
def _coverage(pixel: int, low: float, high: float) -> float:
    """Return how much of a frame's pixel a span covers. The span is in the observation's pixels."""
    first, weight = 3 * (pixel // 2) + pixel % 2, 0.25 if pixel % 2 else 0.75
    in_first = max(min(high, first + 1.0) - max(low, first), 0.0)
    in_second = max(min(high, first + 2.0) - max(low, first + 1.0), 0.0)
    return weight * in_first + (1 - weight) * in_second


@inline
def _span(one: float, other: float, window: int) -> tuple[float, float, int, int]:
    """Return a span between two window pixels, both included, and the frame's pixels near it."""
    low = max(int(min(one, other)) * STOCK_SIZE / window, 0.0)
    high = min((int(max(one, other)) + 1) * STOCK_SIZE / window, STOCK_SIZE)
    return low, high, 2 * int(low / 3), 2 * math.ceil(high / 3)


@kernel
def _gauge(
    frame: np.ndarray, x1: float, x2: float, y1: float, y2: float, colour: tuple[int, int, int]
) -> None:
    left, right, first_column, end_column = _span(x1, x2, 1000)
    top, bottom, first_row, end_row = _span(y1, y2, 800)
    for column in range(first_column, end_column):
        across = _coverage(column, left, right)
        for row in range(first_row, end_row):
            covered = across * _coverage(row, top, bottom)
            # Gauges that share a pixel lie side by side, so on the black bar their light adds up.
            kept = 1.0 if row >= BAR_ROW else 1 - covered
            for channel in range(3):
                light = kept * frame[row, column, channel] + covered * colour[channel]
                frame[row, column, channel] = min(light + 0.5, 255.0)


@inline
def draw(frame: np.ndarray, car: Car, scores: np.ndarray) -> None:
    """Draw a car's score and gauges into the frame. `scores` is from `score_pictures`."""
    frame[BAR_ROW:] = 0
    rounded = round(car.shown_score)
    picture = scores[-1 if rounded == 0 and car.shown_score < 0 else rounded - _LOWEST_SCORE]
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            frame[_SCORE_ROW + row, column] = picture[row, column, 0]

    speed = math.sqrt(car.velocity_x**2 + car.velocity_y**2)
    if speed > 1e-4:
        _gauge(frame, 125.0, 150.0, 780 - 0.4 * speed, 780.0, (253, 253, 253))
    for wheel in range(4):
        if abs(car.spin[wheel]) > 1e-4:
            left, red = 175.0 + 25 * wheel, 0 if wheel < 2 else 49
            right = left + (25 if wheel == 3 else 24)  # the next gauge paints over the shared edge
            _gauge(frame, left, right, 780 - 0.2 * car.spin[wheel], 780.0, (red, 0, 253))
    if abs(car.steering) > 1e-4:
        _gauge(frame, 500.0, 500 - 250 * car.steering, 720.0, 760.0, (0, 253, 0))
    if abs(car.turn_rate) > 1e-4:
        _gauge(frame, 750.0, 750 - 20 * car.turn_rate, 720.0, 760.0, (253, 0, 0))
