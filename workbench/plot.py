"""What a plot and a table are. Painters draw them; nothing here does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from workbench.selection import Knob, Selection

Numbers = np.ndarray | Sequence[float]
Colour = Literal["ink", "grey", "blue", "orange", "green", "red", "purple", "sky"]
Dash = Literal["solid", "dashed", "dotted", "dash-dot"]
Symbol = Literal["circle", "square", "up", "down"]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ON_LIGHT: dict[Colour, str] = {
    "ink": "#1f2328",
    "grey": "#737b85",
    "blue": "#0072b2",
    "orange": "#e69f00",
    "green": "#009e73",
    "red": "#d55e00",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
}
ON_DARK: dict[Colour, str] = ON_LIGHT | {
    "ink": "#e6e8eb",
    "grey": "#98a1ab",
    "blue": "#4aa3e0",
    "green": "#22c197",
    "red": "#f57a2e",
    "sky": "#a5dbf7",
}

# Lengths of stroke and gap, in line widths.
DASH_PATTERNS: dict[Dash, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2),
    "dotted": (1, 1.6),
    "dash-dot": (5, 1.6, 1, 1.6),
}

_SERIES_COLOURS: tuple[Colour, ...] = ("blue", "red", "green", "purple", "orange", "sky", "ink")


def series_style(index: int) -> tuple[Colour, Dash]:
    """Neighbours differ in dash as well as colour, for print in grey."""
    dashes = tuple(DASH_PATTERNS)
    return _SERIES_COLOURS[index % len(_SERIES_COLOURS)], dashes[index % len(dashes)]


@dataclass(frozen=True)
class Line:
    x: Numbers
    y: Numbers
    colour: Colour
    dash: Dash = "solid"
    width: float = 1.5
    opacity: float = 1.0
    label: str = ""


@dataclass(frozen=True)
class Points:
    x: Numbers
    y: Numbers
    colour: Colour
    symbol: Symbol = "circle"
    size: float = 7
    filled: bool = True
    label: str = ""
    # The selection that follows from dragging point i to (x, y).
    dragged: Callable[[int, float, float], Selection] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Polygon:
    """One outline, or several with a NaN between them."""

    x: Numbers
    y: Numbers
    colour: Colour
    opacity: float = 0.2
    label: str = ""


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    colour: Colour = "ink"
    align: Literal["left", "center", "right"] = "center"
    stands: Literal["above", "on", "below"] = "on"  # the point


@dataclass(frozen=True, eq=False)
class Image:
    pixels: np.ndarray  # (rows, columns, 3) bytes; the first row is the top one
    x: tuple[float, float]  # left and right
    y: tuple[float, float]  # bottom and top


@dataclass(frozen=True)
class Caption:
    """A line above the axes."""

    text: str


Labelled = Line | Points | Polygon
Mark = Labelled | Text | Image | Caption


def boxes(
    left: Numbers | float,
    right: Numbers | float,
    bottom: Numbers | float,
    top: Numbers | float,
    colour: Colour,
    opacity: float = 0.8,
    label: str = "",
) -> Polygon:
    left, right, bottom, top, gap = np.broadcast_arrays(left, right, bottom, top, [np.nan])
    x, y = [left, right, right, left, gap], [bottom, bottom, top, top, gap]
    return Polygon(np.ravel(x, "F"), np.ravel(y, "F"), colour, opacity, label)


def band(x: Numbers, low: Numbers, high: Numbers, colour: Colour, label: str = "") -> Polygon:
    return Polygon(np.r_[x, x[::-1]], np.r_[low, high[::-1]], colour, 0.18, label)


def padded(values: Numbers, share: float = 0.05) -> tuple[float, float]:
    """Limits that show all these values."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    margin = share * (high - low) or 0.5
    return float(low - margin), float(high + margin)


def visible(line: Line) -> Line | Points:
    """A line through one point draws nothing, so show that point."""
    return (
        Points(line.x, line.y, line.colour, size=5, label=line.label) if len(line.x) == 1 else line
    )


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float]
    ticks: Sequence[tuple[float, str]] = ()  # empty: the painter chooses


@dataclass(frozen=True)
class Cursor:
    """A vertical line at `positions[i]`, where i is the current step or checkpoint.

    Dragging it sets that part of the selection.
    """

    sets: Literal["step", "checkpoint"]
    positions: Numbers
    opens_episode: int | None = None  # as well


@dataclass(frozen=True)
class Slider:
    label: str
    knob: Knob


@dataclass(frozen=True)
class Button:
    label: str
    gives: Selection | None  # None greys it out


Control = Slider | Button


@dataclass(frozen=True)
class Frames:
    """Further marks for each step, made when it is shown. Same kinds, same order."""

    count: int
    marks: Callable[[int], Sequence[Mark]]

    @classmethod
    def of(cls, made: Sequence[Sequence[Mark]]) -> "Frames":
        return cls(len(made), made.__getitem__)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, step: int) -> Sequence[Mark]:
        return self.marks(range(self.count)[step])


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    frames: Frames | None = None
    cursor: Cursor | None = None
    controls: Sequence[Control] = ()  # on screen only
    equal_scales: bool = False
    has_axes: bool = True
    height_ratio: float = 0.62  # of the exported page
    note: str = ""  # what a reader must know to read the numbers correctly

    def frame(self, step: int) -> Sequence[Mark]:
        return self.frames[step] if self.frames else ()

    def marks_at(self, step: int) -> list[Mark]:
        return [*self.marks, *self.frame(step)]


Cell = str | int | float


@dataclass(frozen=True)
class Column:
    title: str
    format: str = ""
    numeric: bool = True
    help: str = ""

    def text(self, cell: Cell) -> str:
        return "–" if cell != cell else format(cell, self.format)  # NaN stands for no value


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    lists_episodes: bool = False  # row i is episode i: it sorts, and a click selects
    note: str = ""

    def texts(self) -> list[list[str]]:
        return [list(map(Column.text, self.columns, row)) for row in self.rows]
