"""Painting the user's texts, arrows, reference lines and shaded spans."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch, PathPatch

from workbench.export.edits import Annotation
from workbench.export.lettering import Size, dress, size_of, wrap_text
from workbench.export.markup import markup_of, text_of
from workbench.export.painter import printed_colour, text_colour
from workbench.export.styles import Style
from workbench.export.ticks import share_along
from workbench.plots.plot import Plot

_UNDER_MARKS, _OVER_MARKS = 0.5, 4
_SAMPLES = 400  # along each curve, when looking for a place that is free

Point = tuple[float, float]  # in points from the lower left corner of the axes


def annotate(axes: Axes, plot: Plot, size: Size, annotation: Annotation, style: Style) -> None:
    """Add one annotation to axes of this size. Its text is kept inside them."""
    markup = markup_of(text_of(annotation.text))
    gap = 0.35 * style.small
    markup = wrap_text(markup, style, style.small, size.width - 2 * gap)
    width, height = size_of(markup, style, style.small)
    across = sorted(size.width * share_along(plot.x, x) for x in annotation.along("x"))
    up = sorted(size.height * share_along(plot.y, y) for y in annotation.along("y"))
    if not all(_is_on_show(*pair) for pair in ((across, size.width), (up, size.height))):
        return
    colour = printed_colour(annotation.colour)

    def inside(centre: Point) -> Point:
        x = min(max(centre[0], width / 2 + gap), size.width - width / 2)
        return x, min(max(centre[1], height / 2 + gap), size.height - height / 2)

    if annotation.kind in ("text", "arrow"):
        assert annotation.x is not None and annotation.y is not None
        x, y = share_along(plot.x, annotation.x), share_along(plot.y, annotation.y)
        places = [(x * size.width, y * size.height)]
    else:
        _paint_line_or_span(axes, annotation, style)
        if across:
            places = list(product(_beside(across, width, gap), (size.height, 0.0)))
        else:
            places = [(x, y) for y in _beside(up, height, gap) for x in (size.width, 0.0)]
        # A place that is off the axes would be moved back across the line.
        places = [
            place for place in places if inside(place)[not across] == place[not across]
        ] or places
    points = _points_of(axes, size) if len(places) > 1 else np.empty((0, 2))
    centre = min(
        map(inside, places),
        key=lambda place: (np.abs(points - place) <= (width / 2, height / 2)).all(axis=1).sum(),
    )
    shares = centre[0] / size.width, centre[1] / size.height
    if markup:
        ink = text_colour(annotation.colour, style)
        text = axes.text(*shares, markup, size=style.small, color=ink, ha="center", va="center")
        dress(text, style).set(transform=axes.transAxes, zorder=_OVER_MARKS)
    if annotation.to_x is not None and annotation.to_y is not None:
        head = share_along(plot.x, annotation.to_x), share_along(plot.y, annotation.to_y)
        way = np.subtract(head, shares) * size
        length = float(np.hypot(*way))
        to_edge = np.min(np.divide((width / 2, height / 2), np.maximum(np.abs(way), 1e-9)))
        arrow = FancyArrowPatch(
            shares,
            head,
            transform=axes.transAxes,
            arrowstyle="-|>",
            mutation_scale=style.small,
            shrinkA=min(length * float(to_edge) + gap, 0.8 * length) if markup else 0,
            shrinkB=0,
            color=colour,
            linewidth=style.line_width(1),
            zorder=_OVER_MARKS,
        )
        axes.add_artist(arrow)


def _is_on_show(places: Sequence[float], length: float) -> bool:
    return not places or (places[-1] >= 0 and places[0] <= length)


def _paint_line_or_span(axes: Axes, annotation: Annotation, style: Style) -> None:
    colour = printed_colour(annotation.colour)
    is_upright = annotation.x is not None
    ends = annotation.along("x" if is_upright else "y")
    if annotation.kind == "line":
        line = axes.axvline if is_upright else axes.axhline
        width = style.line_width(1)
        line(ends[0], color=colour, linewidth=width, linestyle=(0, (4, 2)), zorder=_OVER_MARKS)
    else:
        span = axes.axvspan if is_upright else axes.axhspan
        order = _OVER_MARKS if axes.images else _UNDER_MARKS
        span(ends[0], ends[1], color=colour, alpha=0.13, linewidth=0, zorder=order)


def _beside(ends: Sequence[float], extent: float, gap: float) -> list[float]:
    """Return the places for a text's centre: inside a span that holds it, or on either side."""
    if ends[-1] - ends[0] >= extent:
        return [(ends[0] + ends[-1]) / 2]
    return [ends[-1] + extent / 2 + gap, ends[0] - extent / 2 - gap]


def _points_of(axes: Axes, size: Size) -> np.ndarray:
    """Return where the plot's lines, points and edges lie, as [point, x or y] in points."""
    found = [np.empty((0, 2))]
    drawn: list[Line2D | Patch] = [*axes.lines, *axes.patches]
    for artist in drawn:
        data = np.asarray(artist.get_path().vertices)
        if len(data) > 1 and artist.get_linestyle() != "None":
            along = np.linspace(0, len(data) - 1, _SAMPLES)
            data = np.column_stack(
                [np.interp(along, np.arange(len(data)), part) for part in data.T]
            )
        if isinstance(artist, PathPatch) or artist.get_transform() is axes.transData:
            found.append((axes.transScale + axes.transLimits).transform(data) * size)
    return np.vstack(found)
