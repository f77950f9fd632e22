"""How many digits a number gets in a paper, and its text with its interval.

Rounding never changes which side of an interval a landmark or the control lies on.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from workbench.core.statistics import Estimate

_LANDMARKS = (0.0, 0.5, 1.0)  # no effect, the chance of two choices, and all of a share
_LEVELS = (0.001, 0.01, 0.05)  # of a p-value
_NOISE = 1e-6  # numbers that differ by a smaller share than this differ by float32's rounding
_MOST_DECIMALS = 6  # beyond which a small number takes an exponent
_MOST_ADDED = 2  # decimals that a whole cell takes for the sake of one end


def supported_decimals(estimate: Estimate) -> int | None:
    """Return the decimals that show one digit of half the interval, or two if it starts below 3.

    Returns None if there is no interval, or if it has no width.
    """
    half = estimate.high / 2 - estimate.low / 2
    if not math.isfinite(half) or _is_noise(estimate.low, estimate.high):
        return None
    return _decimals_for(abs(half) / 3, digits=1)


def plain_decimals(numbers: Iterable[float]) -> int:
    """Return the decimals for some numbers that are read together and have no interval.

    Whole numbers get none. Otherwise the largest shows three digits, and the median at least two.
    """
    sizes = [abs(number) for number in numbers if number and math.isfinite(number)]
    if all(size % 1 == 0 for size in sizes):
        return 0
    return max(_decimals_for(max(sizes), digits=3), _decimals_for(median(sizes), digits=2))


def number_text(number: float, decimals: int, landmarks: Sequence[float] = (0.0,)) -> str:
    """Write a number, with more than `decimals` if it would otherwise reach a landmark."""
    if math.isnan(number):
        return "–"
    while not _keeps_sides([number], landmarks, decimals):
        decimals += 1
    return _written(number, decimals)


def p_text(p: float) -> str:
    """Write a p-value on its true side of each usual level."""
    return f"< {_LEVELS[0]}" if p < _LEVELS[0] else number_text(p, 3, _LEVELS)


def interval_texts(estimate: Estimate, control: float, decimals: int) -> tuple[str, str]:
    """Write an estimate as "0.70 [0.66, 0.74]", and its control with as many decimals.

    Args:
        estimate: If it has no interval, only its value is written.
        control: NaN if there is none.
        decimals: The fewest to write.
    """
    value, low, high = estimate
    has_interval = not (math.isnan(low) or math.isnan(high))
    ends = [low, high] if has_interval else [value]
    landmarks = _LANDMARKS if has_interval else _LANDMARKS[:1]
    enough = decimals + _MOST_ADDED
    while not all(_keeps_order(end, control, decimals) for end in ends) or (
        decimals < enough and not _keeps_sides(ends, landmarks, decimals)
    ):
        decimals += 1
    of_control = _written(control, decimals)
    if math.isnan(value) or not has_interval:
        return number_text(value, decimals), of_control
    first, last = (number_text(end, decimals, landmarks) for end in ends)
    middle = _written(value, decimals)
    if not float(first) <= float(middle) <= float(last):
        middle = number_text(value, decimals, landmarks)
    return f"{middle} [{first}, {last}]", of_control


def margin_texts(value: float, margin: float, control: float, decimals: int) -> tuple[str, str]:
    """Write a value as "0.70 ± 0.04", and its control with as many decimals."""
    if not (math.isfinite(value) and math.isfinite(margin)):
        return interval_texts(Estimate(value, math.nan, math.nan), control, decimals)

    def misleads(other: float) -> bool:
        if not math.isfinite(other) or _is_noise(abs(value - other), margin):
            return False
        shown = round(abs(round(value, decimals) - round(other, decimals)), decimals)
        return _sign(shown - round(margin, decimals)) != _sign(abs(value - other) - margin)

    while misleads(0.0) or misleads(control) or (margin and not round(margin, decimals)):
        decimals += 1
    value_text, margin_text, of_control = (_written(n, decimals) for n in (value, margin, control))
    return f"{value_text} ± {margin_text}", of_control


def _written(number: float, decimals: int) -> str:
    if math.isnan(number):
        return "–"
    rounded = round(number, decimals)
    if decimals > _MOST_DECIMALS and abs(rounded) < 1e-4:
        return f"{rounded:z.15g}"
    return f"{number:z.{decimals}f}"


def _decimals_for(size: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(size) + 1e-9))


def _keeps_sides(numbers: Iterable[float], landmarks: Sequence[float], decimals: int) -> bool:
    return all(
        _is_noise(number, mark) or _sign(round(number, decimals) - mark) == _sign(number - mark)
        for number in numbers
        for mark in landmarks
    )


def _keeps_order(one: float, other: float, decimals: int) -> bool:
    rounded = round(one, decimals) - round(other, decimals)
    return _is_noise(one, other) or _sign(rounded) == _sign(one - other)


def _is_noise(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_NOISE)


def _sign(number: float) -> int:
    return int(number > 0) - int(number < 0)
