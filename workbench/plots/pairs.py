"""Two plots of one view as a single plot: A, which is on show, and B beside it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from workbench.core.messages import Message, joined, translatable
from workbench.plots.colours import Colour, Scale
from workbench.plots.plot import (
    Axis,
    Caption,
    Cursor,
    Frames,
    HeatMap,
    Image,
    Labelled,
    Line,
    Mark,
    NeuronPlaces,
    Plot,
    Points,
    Polygon,
    Text,
)

B_COLOUR: Colour = "purple"

_GAP = 0.06  # between two plots, as a share of one
_SHORT_CAPTION = 14  # characters. Two of these share a line
_DENSE = 300  # points. A wide line through more would be a smear, and slow to paint
_HIGHLIGHT = 3  # the width from which a line on a map marks a part of the path
_WIDE = 1.6  # pictures with this ratio of width to height go one above the other


def pair_plots(a: Plot, b: Plot, names: tuple[str, str], apart: bool) -> Plot:
    """Combine the plots of episodes A and B into one plot.

    Curves and maps are overlaid unless `apart`. Pictures and heat maps cannot be overlaid.
    """
    b = _without_baseline(b)
    kinds = {type(mark) for plot in (a, b) for mark in plot.marks_at(0)}
    if not apart and not kinds & {Image, HeatMap}:
        return _overlaid(a, b, *names)
    a, b = _on_shared_scales(a, b)
    width, height = (float(np.ptp(axis.limits)) for axis in (a.x, a.y))
    is_across = Image in kinds and not apart and width < _WIDE * height
    return _across(a, b) if is_across else _stack_plots(a, b)


def _without_baseline(plot: Plot) -> Plot:
    """Remove a plot's marks of the unaltered episode, which must not pass for episode B."""

    def own(marks: Sequence[Mark]) -> list[Mark]:
        return [mark for mark in marks if not getattr(mark, "label", "").startswith("baseline")]

    frames = plot.frames and replace(plot.frames, marks=lambda step: own(plot.frame(step)))
    return replace(plot, marks=own(plot.marks), frames=frames)


def _on_shared_scales(a: Plot, b: Plot) -> tuple[Plot, Plot]:
    """Give two plots the same colour scales, so that one colour means one value in both."""
    scales: dict[str, Scale] = {}
    for mark in (*a.marks, *b.marks):
        if isinstance(mark, HeatMap):
            own = mark.scale
            other = scales.get(own.label, own)
            scales[own.label] = Scale(own.label, min(own.low, other.low), max(own.high, other.high))

    def rescaled(plot: Plot) -> Plot:
        marks = [
            replace(mark, scale=scales[mark.scale.label]) if isinstance(mark, HeatMap) else mark
            for mark in plot.marks
        ]
        return replace(plot, marks=marks)

    return rescaled(a), rescaled(b)


def _overlaid(a: Plot, b: Plot, a_name: str, b_name: str) -> Plot:
    series = [mark for mark in b.marks if isinstance(mark, Line) and mark.label]
    keeps_colours = len(series) > 1 and not b.equal_scales

    def restyled(mark: Mark) -> Mark:
        match mark:
            case Line() if len(mark.x) > _DENSE and not b.equal_scales:
                colour, opacity = (mark.colour, 0.35) if keeps_colours else (B_COLOUR, 1)
                return replace(
                    mark, colour=colour, width=1, opacity=opacity, label="", name=_b(mark)
                )
            case Line() if b.equal_scales and mark.width >= _HIGHLIGHT:
                return replace(mark, opacity=0.5, label="")
            case Line() if keeps_colours:
                return replace(mark, dash="solid", width=3.5, opacity=0.3, label="", name=_b(mark))
            case Line():
                return replace(
                    mark, colour=B_COLOUR, width=max(mark.width, 1.5), label="", name=_b(mark)
                )
            case Points():
                colour = mark.colour if keeps_colours else B_COLOUR
                size = mark.size + 3 * (mark.size > 3)
                return replace(_passive(mark), colour=colour, filled=mark.size <= 3, size=size)
            case Polygon():
                return replace(mark, colour=B_COLOUR, opacity=mark.opacity / 2, label="")
        return mark

    own = [
        restyled(mark)
        for mark in b.marks
        if isinstance(mark, Line | Points) and not any(_same(mark, other) for other in a.marks)
    ]
    b_name = translatable(b_name)
    a_lines = [
        mark for mark in a.marks if isinstance(mark, Line) and (mark.label or not b.equal_scales)
    ]
    keys: list[Mark] = [Line([], [], B_COLOUR, label=Message("B: {name}", name=b_name))]
    if keeps_colours:
        label = Message("pale, B: {name}", name=b_name)
        keys = [Line([], [], "ink", width=3.5, opacity=0.3, label=label)]
    elif len(a_lines) == 1 or (a_lines and b.equal_scales):
        label = Message("A: {name}", name=translatable(a_name))
        keys.insert(0, Line([], [], a_lines[0].colour, label=label))
    if b.equal_scales and b.frames:
        keys.append(Points([], [], B_COLOUR, filled=False, label="B at this step"))
    return replace(
        a,
        x=_wider(a.x, b.x),
        y=_wider(a.y, b.y),
        marks=[*a.marks, *own, *keys],
        frames=_both_frames(a, b, restyled),
        cursor=_longer(a.cursor, b.cursor),
    )


def _across(a: Plot, b: Plot) -> Plot:
    (left, right), (bottom, top) = a.x.limits, _wider(a.y, b.y).limits
    shift = right + _GAP * (right - left) - b.x.limits[0]
    letters = [Text(left, top, "A", align="left", stands="above")]
    letters.append(replace(letters[0], x=b.x.limits[0] + shift, text="B", colour=B_COLOUR))
    return replace(
        a,
        x=Axis(a.x.label, (left, b.x.limits[1] + shift)),
        y=Axis(a.y.label, (bottom, top + 0.14 * (top - bottom))),
        marks=[*a.marks, *(_move_mark(mark, shift, 0) for mark in b.marks), *letters],
        frames=_both_frames(a, b, lambda mark: _move_mark(mark, shift, 0)),
    )


def _stack_plots(a: Plot, b: Plot) -> Plot:
    """Put plot B below plot A. A click on B does what the same click on A does."""
    bottom, top = a.y.limits
    shift = bottom - _GAP * (top - bottom) - b.y.limits[1]
    x = _wider(a.x, b.x)

    def in_a(y: float) -> float:
        return y if y >= bottom else y - shift

    def name_at(y: float) -> str:
        axis = a.y if y >= bottom else b.y
        return f"{'A' if y >= bottom else 'B'} {position_name(axis, in_a(y))}"

    ticks = []
    for letter, axis, moved_by in (("A", a.y, 0.0), ("B", b.y, shift)):
        own = axis.ticks or [(0.0, "0")] * (axis.limits[0] <= 0 <= axis.limits[1])
        stride = 1 + (len(own) - 1) // 4
        ticks += [(at + moved_by, joined(" ", letter, text)) for at, text in own[::stride]]
    clicked, neurons = a.clicked, a.neurons
    letters = []
    if not a.has_axes:
        letters.append(Text(x.limits[0], (bottom + top) / 2, "A ", align="right"))
        letters.append(replace(letters[0], y=letters[0].y + shift, text="B ", colour=B_COLOUR))
        x = replace(x, limits=(x.limits[0] - _GAP * float(np.ptp(x.limits)), x.limits[1]))
    headings = {mark.text for mark in a.marks if isinstance(mark, Text)}
    headroom = 0.2 * (top - bottom) if headings else 0  # the plot is now half as high
    below = [mark for mark in b.marks if not (isinstance(mark, Text) and mark.text in headings)]
    return replace(
        a,
        x=x,
        y=Axis(a.y.label, (b.y.limits[0] + shift, top + headroom), ticks, name_at),
        marks=[*(_move_mark(mark, 0, shift) for mark in below), *a.marks, *letters],
        frames=_both_frames(a, b, lambda mark: _move_mark(mark, 0, shift)),
        cursor=_longer(a.cursor, b.cursor),
        clicked=clicked and (lambda x, y: clicked(x, in_a(y))),
        neurons=neurons
        and NeuronPlaces(lambda x, y: neurons.at(x, y) if y >= bottom else None, neurons.box),
        height_ratio=1.6 * a.height_ratio,
        lines=2 * max(a.lines, 5),
    )


def position_name(axis: Axis, position: float) -> str:
    """Name a position on an axis: by its number, or by the nearest tick if those are words."""
    if axis.name_at:
        return axis.name_at(position)
    if any(text.replace("−", "-") not in (f"{at:g}", f"{at:.0f}") for at, text in axis.ticks[:3]):
        return min(axis.ticks, key=lambda tick: abs(tick[0] - position))[1]
    return f"{position:,.0f}" if abs(position) >= 1000 else f"{position:z.4g}"


def _both_frames(a: Plot, b: Plot, as_b: Callable[[Mark], Mark]) -> Frames | None:
    if not a.frames or not b.frames:
        return a.frames

    lengths = [len(mark.text) for mark in a.frame(len(a.frames)) if isinstance(mark, Caption)]
    separator = ",  " if max(lengths, default=0) <= _SHORT_CAPTION else "\n"

    def marks(step: int) -> list[Mark]:
        own, other = a.frame(step), b.frame(step)
        captions = [
            Message("{letter}: {text}", letter=letter, text=translatable(mark.text))
            for letter, frame in (("A", own), ("B", other))
            for mark in frame
            if isinstance(mark, Caption)
        ]
        drawn = [as_b(mark) for mark in other if not isinstance(mark, Caption)]
        drawn += [mark for mark in own if not isinstance(mark, Caption)]
        return [*drawn, Caption(joined(separator, *captions))] if captions else drawn

    return Frames(max(len(a.frames), len(b.frames)), marks, a.frames.poster)


def _move_mark(mark: Mark, across: float, up: float) -> Mark:
    match mark:
        case Image() | HeatMap():
            x = (mark.x[0] + across, mark.x[1] + across)
            return replace(mark, x=x, y=(mark.y[0] + up, mark.y[1] + up))
        case Text():
            return replace(mark, x=mark.x + across, y=mark.y + up)
        case Line():
            mark = replace(
                mark, values=mark.y if mark.values is None else mark.values, name=_b(mark)
            )
        case Points():
            mark = replace(mark, clicked=None, dragged=None)
        case Caption():
            return mark
    mark = replace(mark, label="", part_of=mark.label or mark.part_of)
    return replace(mark, x=np.add(mark.x, across), y=np.add(mark.y, up))


def _passive(points: Points) -> Points:
    return replace(points, label="", clicked=None, dragged=None)


def _b(line: Line) -> str:
    return f"B: {line.label or line.name}".removesuffix(": ")


def _same(mark: Labelled, other: Mark) -> bool:
    """Whether two marks are equal, such as the road, or a path from which B never departs."""
    return (
        isinstance(other, Labelled)
        and type(other) is type(mark)
        and np.array_equal(mark.x, other.x, equal_nan=True)
        and np.array_equal(mark.y, other.y, equal_nan=True)
    )


def _wider(one: Axis, other: Axis) -> Axis:
    wider = max(one, other, key=lambda axis: float(np.ptp(axis.limits)))
    ends: Sequence[float] = (*one.limits, *other.limits)
    return replace(wider, label=one.label, limits=(min(ends), max(ends)))


def _longer(one: Cursor | None, other: Cursor | None) -> Cursor | None:
    """Return the cursor with more steps. It begins where A's does, if each is aligned."""
    if not one or not other or len(other.positions) <= len(one.positions):
        return one
    return replace(other, positions=np.add(other.positions, one.positions[0] - other.positions[0]))
