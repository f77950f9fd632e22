"""What a plot and a table are. Painters draw them; nothing here does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from workbench.core.messages import Name
from workbench.core.statistics import UNBOUNDED, Bounds
from workbench.plots.colours import Colour, Dash, Scale
from workbench.plots.controls import Control
from workbench.plots.selection import Selection

Numbers = np.ndarray | Sequence[float]
Symbol = Literal["circle", "square", "diamond", "cross", "up", "down", "left", "right"]
# Why a figure for a paper leaves a mark out: it only shows what is selected, or repeats another.
Extra = Literal["", "selection", "repeat"]


@dataclass(frozen=True)
class Line:
    x: Numbers
    y: Numbers
    colour: Colour
    dash: Dash = "solid"
    width: float = 1.5
    opacity: float = 1.0
    label: str = ""
    name: str = ""  # in the exported numbers, of a line that has no label
    values: Numbers | None = None  # what its points stand for, if y has been moved to a lane
    run: str = ""  # the folder of the run that it belongs to, among several
    owner: Name | None = None  # the run or the arm whose colour it has
    part_of: str = ""  # the label of its series, if it has none and its colour does not tell
    is_stepped: bool = False  # each y holds until halfway to the next x, as a discrete action does
    extra: Extra = ""


@dataclass(frozen=True)
class Points:
    x: Numbers
    y: Numbers
    colour: Colour
    symbol: Symbol = "circle"
    size: float = 7
    filled: bool = True
    label: str = ""
    opacity: float = 1.0
    # The selection that follows from clicking point i, or from dragging it to (x, y).
    clicked: Callable[[int], Selection] | None = field(default=None, compare=False)
    dragged: Callable[[int, float, float], Selection] | None = field(default=None, compare=False)
    name: str = ""  # as for a line
    owner: Name | None = None
    has_rim: bool = False  # a black one, to stand out on a picture
    # What x or y stands for, if the points have been moved apart.
    exact_x: Numbers | None = field(default=None, compare=False)
    exact_y: Numbers | None = field(default=None, compare=False)
    part_of: str = ""  # as for a line
    lie_on: Sequence[str] = ()  # [point]: the label of the line without which each is not drawn
    extra: Extra = ""


@dataclass(frozen=True)
class Polygon:
    """One outline, or several with a NaN between them."""

    x: Numbers
    y: Numbers
    colour: Colour
    opacity: float = 0.2
    label: str = ""
    owner: Name | None = None
    part_of: str = ""  # as for a line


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


@dataclass(frozen=True, eq=False)
class HeatMap:
    values: np.ndarray  # the first row is the bottom one
    x: tuple[float, float]
    y: tuple[float, float]
    scale: Scale
    # What each column and row stands for, which the figure's numbers give in place of its position.
    columns: Sequence[str] = ()
    rows: Sequence[str] = ()

    @classmethod
    def of_cells(
        cls, values: np.ndarray, scale: Scale, columns: Sequence[str] = (), rows: Sequence[str] = ()
    ) -> "HeatMap":
        """With the value of row r and column c at (c, r)."""
        x, y = (-0.5, values.shape[1] - 0.5), (-0.5, len(values) - 0.5)
        return cls(values, x, y, scale, columns, rows)

    @cached_property
    def pixels(self) -> np.ndarray:
        return self.scale.colours(self.values[::-1])


@dataclass(frozen=True)
class Caption:
    """A line of text above the axes."""

    text: str


Labelled = Line | Points | Polygon
Mark = Labelled | Text | Image | HeatMap | Caption


def xy(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split points [point, 2] into x [point] and y [point]."""
    return points[:, 0], points[:, 1]


def boxes(
    left: Numbers | float,
    right: Numbers | float,
    bottom: Numbers | float,
    top: Numbers | float,
    colour: Colour,
    opacity: float = 0.8,
    label: str = "",
) -> Polygon:
    """Filled rectangles. Each edge is [box], or one number for all the boxes."""
    left, right, bottom, top, gap = np.broadcast_arrays(left, right, bottom, top, [np.nan])
    x, y = [left, right, right, left, gap], [bottom, bottom, top, top, gap]
    return Polygon(np.ravel(x, "F"), np.ravel(y, "F"), colour, opacity, label)


def outline(left: float, right: float, bottom: float, top: float, label: str = "") -> Line:
    """The thin border of one rectangle."""
    return Line(
        [left, right, right, left, left],
        [bottom, bottom, top, top, bottom],
        "ink",
        width=1,
        label=label,
    )


def band(
    x: Numbers, low: Numbers, high: Numbers, colour: Colour, label: str = "", opacity: float = 0.18
) -> Polygon:
    """The area between the curves `low` [point] and `high` [point], over `x` [point]."""
    return Polygon(np.r_[x, x[::-1]], np.r_[low, high[::-1]], colour, opacity, label)


def error_bars(x: Numbers, low: Numbers, high: Numbers, colour: Colour, name: str = "") -> Line:
    """A vertical line from `low` [point] to `high` [point] at each of `x` [point]."""
    y = np.ravel([low, high, np.full(len(x), np.nan)], "F")
    return Line(np.repeat(x, 3), y, colour, width=1.2, name=name)


def padded_limits(values: Numbers, share: float = 0.05) -> tuple[float, float]:
    """Return limits that show all the finite values, with `share` of their range on each side."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    margin = share * (high - low) or 0.5
    return float(low - margin), float(high + margin)


def as_drawn(line: Line) -> Line:
    """Return the line through the points that a painter joins. A stepped line gets its corners."""
    if not line.is_stepped or len(line.x) < 2:
        return line
    x = np.asarray(line.x, float)
    middles = (x[:-1] + x[1:]) / 2
    edges = np.r_[2 * x[0] - middles[0], middles, 2 * x[-1] - middles[-1]]
    y = np.asarray(line.y, float)
    changes = np.flatnonzero(y[1:] != y[:-1]) + 1
    first, end = np.r_[0, changes], np.r_[changes, len(y)]  # of each stretch of one value
    corners = np.ravel([edges[first], edges[end]], "F")
    return replace(line, x=corners, y=np.repeat(y[first], 2), is_stepped=False)


def thin_line(line: Line, limits: Sequence[float], stretches: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of the points worth painting of a line, between these x limits.

    Of a long curve, keep the lowest and the highest point in each of `stretches` parts. It looks
    the same, and paints a hundred times as fast.
    """
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    if len(x) <= 4 * stretches or not (x[1:] >= x[:-1]).all() or np.isnan(y).any():
        return x, y
    first, last = np.searchsorted(x, limits)
    x, y = x[max(first - 1, 0) : last + 1], y[max(first - 1, 0) : last + 1]
    if len(x) <= 4 * stretches:
        return x, y
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], stretches)))
    ends = np.r_[starts[1:], len(x)] - 1
    lowest, highest = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
    rises = y[ends] >= y[starts]
    pairs = np.where(rises, [lowest, highest], [highest, lowest])
    return np.ravel([x[starts], x[ends]], "F"), np.ravel(pairs, "F")


def visible(line: Line) -> Line | Points:
    """Return a line as it is, or as a point if it has only one and so would draw nothing."""
    if len(line.x) == 1:
        point = Points(line.x, line.y, line.colour, size=5, label=line.label, owner=line.owner)
        return replace(point, part_of=line.part_of)
    return line


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float]
    ticks: Sequence[tuple[float, str]] = ()  # empty: the painter chooses
    # Words for any position, where ticks name only some. It is for reading values under the mouse.
    name_at: Callable[[float], str] | None = field(default=None, compare=False)
    is_logarithmic: bool = False  # on screen, only x can be


@dataclass(frozen=True)
class Cursor:
    """A vertical line at `positions[i]`, where i is the current step or checkpoint.

    Dragging it sets that part of the selection.
    """

    sets: Literal["step", "checkpoint"]
    positions: Numbers
    opens_episode: int | None = None  # as well


@dataclass(frozen=True)
class Frames:
    """The marks that change with the step. Every step has the same kinds, in the same order."""

    count: int
    marks: Callable[[int], Sequence[Mark]]
    poster: int = -1  # the step to export when none is named

    @classmethod
    def of(cls, made: Sequence[Sequence[Mark]]) -> "Frames":
        return cls(len(made), made.__getitem__)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, step: int) -> Sequence[Mark]:
        return self.marks(range(self.count)[step])


@dataclass(frozen=True)
class NeuronPlaces:
    """Where a plot shows each neuron, so that pointing at one marks it in every panel.

    Attributes:
        at: From x and y to the neuron there, if any.
        box: From a neuron to its left, right, bottom and top, if it is shown.
    """

    at: Callable[[float, float], int | None]
    box: Callable[[int], tuple[float, float, float, float] | None]


@dataclass(frozen=True)
class Comparable:
    """The part of one network's plot that can be averaged over seeds.

    Attributes:
        lines: The effect first, and then its controls. Each has a label.
        what: Words for `value`, which sums the plot up. Only equal words are averaged.
        control: The same number for the control.
        selection: With the view's own choices written out, so that other seeds make the same.
        margin: Half the width of the value's interval over episodes.
        limits: Sentences that must go with the value.
        bounds: The lowest and the highest that the value can be.
        is_sampled: Whether each seed chose for itself at which x to measure an unbroken curve. The
            mean then joins the points that all seeds have.
        has_words: Whether x stands for words with no order, so that no line may join the points.
        obstacle: As in a `Reading`. It opens the finding over seeds, if all seeds have it.
        remark: As in a `Measure`: from the `result` of each of an arm's seeds, a sentence or "".
    """

    lines: Sequence[Line]
    what: str = ""
    value: float = np.nan
    control: float = np.nan
    selection: Selection | None = None
    margin: float = 0.0
    limits: str = ""
    bounds: Bounds = UNBOUNDED
    is_sampled: bool = False
    has_words: bool = False
    obstacle: str = ""
    remark: Callable[[Sequence[Any]], str] | None = field(default=None, compare=False)
    result: Any = field(default=None, compare=False)


@dataclass(frozen=True)
class Plot:
    """The axes and marks that a view draws. Any text may be a `Message`, or `Verbatim`.

    Attributes:
        marks: Later ones are painted over earlier ones.
        frames: Further marks that follow the step.
        clicked: Gives the selection that follows from a click at (x, y).
        controls: In rows. They appear on screen only.
        equal_scales: Whether a unit of x is as long as a unit of y.
        height_ratio: Height over width on paper, unless the scales are equal.
        lines: On paper the axes are at least this many lines of text high.
        widest: On paper they are at most this many ems wide.
        narrowest: The ems that it needs, as a panel beside others.
        note: What a reader must know to read the numbers correctly.
        finding: The sentence of the note that gives the result, with its interval and control.
        comparable: If it can be drawn over seeds.
        path: [step, x or y]: on a map, where the episode is. A click goes to the nearest step.
        scale_bar: For a map without axes: the words beside it on paper, with # for its length.
        title: What it shows, where the view's own title would be wrong.
        left_out: The sentences of the note that name the seeds that the user left out. They are
            in the exported numbers too, and stay under a figure whose note is switched off.
        aligned_at: The step of the episode that lies at x = 0, if it is aligned to an event.
    """

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    frames: Frames | None = None
    cursor: Cursor | None = None
    clicked: Callable[[float, float], Selection] | None = None
    controls: Sequence[Sequence[Control]] = ()
    equal_scales: bool = False
    has_axes: bool = True
    height_ratio: float = 0.62
    lines: float = 0
    widest: float = 1000
    narrowest: float = 21
    note: str = ""
    finding: str = ""
    comparable: Comparable | None = None
    path: np.ndarray | None = field(default=None, compare=False)
    neurons: NeuronPlaces | None = None
    scale_bar: str = ""
    title: str = ""
    left_out: str = ""
    aligned_at: int | None = None

    @property
    def steps(self) -> int:
        """The number of steps that the plot follows, or 0 if the step does not change it."""
        by_cursor = len(self.cursor.positions) if self.cursor and self.cursor.sets == "step" else 0
        return len(self.frames) if self.frames else by_cursor

    def frame(self, step: int) -> Sequence[Mark]:
        """Return the marks of one step.

        An episode that is over stays on its last step, while another goes on beside it.
        """
        return self.frames[min(step, len(self.frames) - 1)] if self.frames else ()

    def marks_at(self, step: int) -> list[Mark]:
        """Return the fixed marks, followed by the marks of one step."""
        return [*self.marks, *self.frame(step)]

    def with_each_mark(self, change: Callable[[Mark], Mark]) -> "Plot":
        """Return the plot with every mark changed, also those that follow the step."""
        frames = self.frames and replace(
            self.frames, marks=lambda step: list(map(change, self.frame(step)))
        )
        return replace(self, marks=list(map(change, self.marks)), frames=frames)

    @property
    def owners(self) -> list[tuple[Name, Colour]]:
        """The runs and arms that have a colour here, and that colour."""
        owned = (mark for mark in self.marks if isinstance(mark, Labelled))
        return list(
            {mark.owner.folder: (mark.owner, mark.colour) for mark in owned if mark.owner}.values()
        )

    def in_colours(self, colours: Mapping[str, Colour]) -> "Plot":
        """Return the plot with its runs and arms in these colours, given by their names' keys."""

        def recoloured(mark: Mark) -> Mark:
            if isinstance(mark, Labelled) and mark.owner and mark.owner.key in colours:
                return replace(mark, colour=colours[mark.owner.key])
            return mark

        return replace(self, marks=list(map(recoloured, self.marks)))


Cell = str | int | float
Role = Literal["", "arm", "heading", "low", "high", "margin", "control", "p", "caveat", "seeds"]


class Formatted(str):
    """A cell's text that keeps its `numbers`: a value, or a value with its interval's two ends."""

    numbers: tuple[float, ...]

    def __new__(cls, text: str, *numbers: float) -> Self:
        formatted = super().__new__(cls, text)
        formatted.numbers = tuple(map(float, numbers))
        return formatted


@dataclass(frozen=True)
class Column:
    """A table's column.

    Attributes:
        format: For its numbers, as in ".2f".
        help: Its tooltip.
        role: What a table for a paper makes of it. "arm" names each row's arm. A blank "heading"
            repeats the one above. "low" and "high", or else "margin", follow a value and are its
            interval, and a "control" follows those. "p" is a p-value. A "caveat" is always kept.
            "seeds" counts the seeds on which a row rests.
        is_extra: Whether a table for a paper has it only if that is asked for.
    """

    title: str
    format: str = ""
    numeric: bool = True
    help: str = ""
    role: Role = ""
    is_extra: bool = False

    @property
    def has_fixed_decimals(self) -> bool:
        return self.format.endswith(("f", "%"))

    def text(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        return "–" if cell != cell else format(cell, self.format)  # NaN stands for no value


def interval_columns(style: str, *titles: str) -> list[Column]:
    """Make the columns of a value, its interval's ends and, with a fourth title, its control."""
    roles: tuple[Role, ...] = ("", "low", "high", "control")
    helps = ("", "The lower end of the 95% interval.", "The upper end of the 95% interval.", "")
    return [Column(title, style, True, helps[at], roles[at]) for at, title in enumerate(titles)]


class RowsOfColumns(Sequence[Sequence[Cell]]):
    """The rows of a long table, which is held as one array [row] for each column."""

    def __init__(self, columns: Sequence[np.ndarray]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return RowsOfColumns([column[row] for column in self.columns])
        return tuple(column[row].item() for column in self.columns)

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        return zip(*(column.tolist() for column in self.columns), strict=True)


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    selects: Literal["episode", "neuron"] | None = None  # then it sorts, and a click selects
    keys: Sequence[int] = ()  # what each row selects, if not its own number
    note: str = ""
    finding: str = ""  # as in `Plot`
    suggests: int | None = None  # the row's key to select, until the user selects another
    scores: np.ndarray | None = field(default=None, compare=False)  # [row]; NaN does not count
    score_column: int = 0  # where they stand. The lowest is the worst
    row_notes: Sequence[tuple[str, str]] = ()  # (row's name, sentence); see `plots.row_notes`

    def texts(self) -> list[list[str]]:
        """The rows, with each number in its column's format. A `Message` stays one."""
        return [list(map(Column.text, self.columns, row)) for row in self.rows]
