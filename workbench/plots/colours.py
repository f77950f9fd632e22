"""The colours and dashes of every plot."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Colour = Literal[
    "ink", "grey", "blue", "orange", "green", "red", "purple", "sky", "indigo", "olive", "wine",
    "yellow", "white",
]  # fmt: skip
Dash = Literal["solid", "dashed", "dotted", "dash-dot"]

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three of Paul Tol's.
# Yellow and white are for marks on pictures.
ON_LIGHT: dict[Colour, str] = {
    "ink": "#1f2328",
    "grey": "#737b85",
    "blue": "#0072b2",
    "orange": "#e69f00",
    "green": "#009e73",
    "red": "#d55e00",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
    "indigo": "#332288",
    "olive": "#999933",
    "wine": "#882255",
    "yellow": "#f0e442",
    "white": "#ffffff",
}
ON_DARK: dict[Colour, str] = ON_LIGHT | {
    "ink": "#e6e8eb",
    "grey": "#98a1ab",
    "blue": "#4aa3e0",
    "green": "#22c197",
    "red": "#f57a2e",
    "sky": "#a5dbf7",
    "indigo": "#9384f0",
    "olive": "#bcbc4b",
    "wine": "#e0507f",
}

# Lengths of stroke and gap, in line widths.
DASH_PATTERNS: dict[Dash, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2),
    "dotted": (1, 1.6),
    "dash-dot": (5, 1.6, 1, 1.6),
}

SERIES_COLOURS: tuple[Colour, ...] = (
    "blue", "red", "green", "purple", "orange", "sky", "indigo", "olive", "wine",
)  # fmt: skip


def series_style(index: int) -> tuple[Colour, Dash]:
    """Return the colour and dash of series `index`. Neighbours differ in both, for grey print."""
    dashes = tuple(DASH_PATTERNS)
    return SERIES_COLOURS[index % len(SERIES_COLOURS)], dashes[index % len(dashes)]


_IN_ORDER: tuple[Colour, ...] = (
    "indigo", "blue", "sky", "green", "olive", "orange", "red", "wine", "purple", "ink",
)  # fmt: skip
_FEW_IN_ORDER: dict[int, tuple[Colour, ...]] = {
    2: ("blue", "red"),
    3: ("blue", "green", "red"),
    4: ("blue", "green", "orange", "red"),
    5: ("blue", "sky", "green", "orange", "red"),
    6: ("indigo", "blue", "sky", "green", "orange", "red"),
}


def group_style(index: int, count: int, is_ordered: bool) -> tuple[Colour, Dash]:
    """Return the colour and dash of one of `count` groups. Ordered ones run from blue to red."""
    colours = _FEW_IN_ORDER.get(count, _IN_ORDER) if is_ordered else (*SERIES_COLOURS, "ink")
    return colours[index], series_style(index)[1]


_DIVERGING = ((5, 70, 125), (80, 160, 215), (247, 247, 247), (240, 150, 70), (150, 50, 0))
_SEQUENTIAL = ((250, 245, 215), (150, 205, 190), (40, 130, 180), (15, 40, 90))
_ABSENT = (150, 150, 150)


@dataclass(frozen=True)
class Scale:
    """A colour scale. If it is symmetric about 0, it diverges from white."""

    label: str
    low: float
    high: float

    @classmethod
    def symmetric(cls, label: str, values: np.ndarray) -> "Scale":
        """The scale that is symmetric about 0 and just covers these values."""
        limit = float(np.abs(values).max()) or 1.0
        return cls(label, -limit, limit)

    def colours(self, values: np.ndarray) -> np.ndarray:
        """Map values [...] to RGB bytes [..., 3]. NaN is grey."""
        stops = np.array(_DIVERGING if self.low == -self.high else _SEQUENTIAL)
        at = np.linspace(self.low, self.high, len(stops))
        numbers = np.asarray(values, float, order="C")
        pixels = np.empty((*numbers.shape, 3), np.uint8)
        is_absent = np.isnan(numbers)
        for channel, (levels, grey) in enumerate(zip(stops.T, _ABSENT, strict=True)):
            pixels[..., channel] = np.where(is_absent, grey, np.interp(numbers, at, levels).round())
        return pixels
