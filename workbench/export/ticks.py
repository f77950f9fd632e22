"""Where an axis has its ticks, and what they say."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis as PaintedAxis
from matplotlib.ticker import (
    Formatter,
    Locator,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
)

from workbench.core.messages import Verbatim
from workbench.export.lettering import Size, dress, size_of, wrap_text
from workbench.export.markup import has_maths, markup_of
from workbench.export.styles import Style
from workbench.plots.plot import Axis

_MOST_BINS = 9
_MOST_DECADES_WITH_MINOR_TICKS = 6
_SHRINKING = (0.9, 0.8, 0.7, 0.6)  # of the style's size


class Ticks(NamedTuple):
    """The ticks of one axis.

    Attributes:
        positions: In the axis's units.
        texts: The markup of each tick's label.
        sizes: Of the texts, in points.
        locator: What chose them, unless the axis has its own.
        type_size: In points, if the texts are smaller than the style's so that they fit.
    """

    positions: Sequence[float] = ()
    texts: Sequence[str] = ()
    sizes: Sequence[Size] = ()
    locator: Locator | None = None
    type_size: float | None = None


class Numbers(Formatter):
    """A formatter of plain numbers, with no offset. Superscripts are too small for journals."""

    def __init__(self, same_decimals: bool = True) -> None:
        self._same_decimals = same_decimals

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if not self._same_decimals and len(values) > 1:
            return [self(value) for value in values]
        largest = max(map(abs, values), default=0)
        exact = [
            Decimal(f"{value:.12g}" if abs(value) > 1e-12 * largest else 0) for value in values
        ]
        if largest >= 1e7 or 0 < largest < 1e-4:
            texts = [f"{value.normalize():e}".replace("+", "") if value else "0" for value in exact]
        else:
            decimals = max([0, *(-int(value.as_tuple().exponent) for value in exact)])
            texts = [f"{value:.{decimals}f}" for value in exact]
        return [text.replace("-", "−") for text in texts]


def share_along(axis: Axis, position: float) -> float:
    """Return how far along an axis a position lies: 0 at its first limit, 1 at its second."""
    low, high = axis.limits
    if axis.is_logarithmic:
        return math.log(position / low) / math.log(high / low) if position > 0 else -math.inf
    return (position - low) / (high - low)


def choose_ticks(axis: Axis, length: float, is_x: bool, widest: float, style: Style) -> Ticks:
    """Choose as many ticks as fit without touching, on an axis `length` points long.

    A category's name is never left out. It is wrapped to `widest` points, and on a page that
    cannot grow, the names of rows are made smaller.
    """

    def measured(positions: Sequence[float], texts: Sequence[str], by: Locator | None) -> Ticks:
        return Ticks(positions, texts, [size_of(text, style, style.small) for text in texts], by)

    def touch(ticks: Ticks) -> bool:
        gap = 0.4 * style.small if is_x else 0
        extents = [size.width if is_x else size.height for size in ticks.sizes]
        places = [length * share_along(axis, position) for position in ticks.positions]
        return any(
            abs(second - first) < (one + other) / 2 + gap
            for (first, one), (second, other) in pairwise(zip(places, extents, strict=True))
        )

    low, high = sorted(axis.limits)
    if own := sorted(
        (tick for tick in axis.ticks if low <= tick[0] <= high), key=lambda tick: tick[0]
    ):
        positions = [at for at, _ in own]
        texts = [markup_of(_with_minus(text)) for _, text in own]
        ticks = measured(
            positions, [wrap_text(text, style, style.small, widest) for text in texts], None
        )
        if all(_is_numbered(text) for _, text in own):
            while len(ticks.positions) > 2 and touch(ticks):
                ticks = measured(ticks.positions[::2], ticks.texts[::2], None)
        elif is_x and touch(ticks):  # a word to a line, and then on two levels
            texts = [text if has_maths(text) else "\n".join(text.split()) for text in texts]
            ticks = measured(positions, texts, None)
            if touch(ticks):
                lower = "\n" * (1 + max(text.count("\n") for text in texts[::2]))
                ticks = measured(
                    positions,
                    [lower * (index % 2) + text for index, text in enumerate(texts)],
                    None,
                )
        elif style.height:
            for share in _SHRINKING:
                if not touch(ticks):
                    break
                size = share * style.small
                wrapped = [wrap_text(text, style, size, widest) for text in texts]
                sizes = [size_of(text, style, size) for text in wrapped]
                ticks = Ticks(positions, wrapped, sizes, type_size=size)
        return ticks

    formatter = Numbers(not axis.is_logarithmic)
    slack = 1e-9 * (low if axis.is_logarithmic else high - low)
    most = int(np.clip(length / (style.small * (3 if is_x else 1.8)), 2, _MOST_BINS))
    for bins in range(most, 0, -1):
        locator = _locator(axis, bins)
        found = [at for at in locator.tick_values(low, high) if low - slack <= at <= high + slack]
        ticks = measured(found, formatter.format_ticks(found), locator)
        if not touch(ticks):
            break
    return ticks


def set_ticks(painted: PaintedAxis, axis: Axis, ticks: Ticks, style: Style) -> None:
    """Give a painted axis its ticks.

    Automatic ticks stay so, for whoever changes the limits of a figure in Python.
    """
    if ticks.locator:
        painted.set_major_locator(ticks.locator)
        painted.set_major_formatter(Numbers(not axis.is_logarithmic))
    else:
        for tick in painted.set_ticks(ticks.positions, ticks.texts):
            dress(tick.label1, style).set_fontsize(ticks.type_size or style.small)
    if axis.is_logarithmic:
        has_minor = _decades(axis) <= _MOST_DECADES_WITH_MINOR_TICKS
        painted.set_minor_locator(
            LogLocator(subs=range(2, 10), numticks=99) if has_minor else NullLocator()
        )
        painted.set_minor_formatter(NullFormatter())


def _decades(axis: Axis) -> float:
    return abs(math.log10(axis.limits[1] / axis.limits[0]))


def _locator(axis: Axis, bins: int) -> Locator:
    if not axis.is_logarithmic or _decades(axis) < 0.8:
        return MaxNLocator(bins, steps=[1, 2, 5, 10])
    if _decades(axis) < 2 or 3 * _decades(axis) <= bins:
        return LogLocator(subs=(1, 2, 5) if 2 * _decades(axis) <= bins else (1, 3), numticks=99)
    return LogLocator(numticks=bins + 1)


def _is_numbered(tick: str) -> bool:
    return tick[-1:].isdecimal() and not isinstance(tick, Verbatim)


def _with_minus(tick: str) -> str:
    """Print a leading hyphen as a minus sign, unless the text is a user's."""
    return f"−{tick[1:]}" if tick.startswith("-") and not isinstance(tick, Verbatim) else tick
