"""Painting each kind of mark in matplotlib's axes. `gui/panels/marks.py` does it on screen."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from workbench.export.lettering import dress
from workbench.export.markup import markup_of
from workbench.export.styles import Style
from workbench.plots.colours import DASH_PATTERNS, ON_LIGHT, Colour
from workbench.plots.plot import (
    HeatMap,
    Image,
    Labelled,
    Line,
    Points,
    Polygon,
    Text,
    as_drawn,
    thin_line,
)

_STRETCHES = 2000  # of a long line: as many as a double column has dots at 300 dpi
_MARKERS = {
    **{"circle": "o", "square": "s", "diamond": "D", "cross": "x"},
    **{"up": "^", "down": "v", "left": "<", "right": ">"},
}
_ANCHORS = {"above": "bottom", "on": "center_baseline", "below": "top"}


def printed_colour(colour: str) -> str:
    """Return a colour as "#rrggbb", from the name of one of ours or from the user's own."""
    return ON_LIGHT.get(cast(Colour, colour), colour)


def text_colour(colour: str, style: Style) -> str:
    return printed_colour("ink" if style.strict and colour not in ("grey", "white") else colour)


def paint(axes: Axes, mark: Labelled | Text | Image | HeatMap, layer: int, style: Style) -> Artist:
    """Add one mark to axes that have their limits, above those of a lower `layer`."""
    order = 1 + layer / 10_000
    if isinstance(mark, Image | HeatMap):  # "none" keeps the pixels sharp, also in a PDF
        extent = (*mark.x, *mark.y)
        return axes.imshow(
            mark.pixels, extent=extent, aspect="auto", interpolation="none", zorder=order
        )
    if isinstance(mark, Text):
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        text = axes.text(
            mark.x,
            mark.y,
            markup_of(mark.text),
            color=text_colour(mark.colour, style),
            fontsize=style.small,
            ha=mark.align,
            va="center" if "\n" in mark.text and mark.stands == "on" else _ANCHORS[mark.stands],
            visible=bool(left <= mark.x <= right and bottom <= mark.y <= top),
            zorder=order,
        )
        return dress(text, style)
    artist = artist_of(mark if isinstance(mark, Polygon) else _as_painted(mark, axes), style)
    artist.set_zorder(order)
    artist.set_label(markup_of(mark.label))
    return axes.add_line(artist) if isinstance(artist, Line2D) else axes.add_artist(artist)


def artist_of(mark: Labelled, style: Style) -> Line2D | PathPatch:
    """A mark as an artist that is in no axes yet. It also serves as the mark's key in a legend."""
    colour = printed_colour(mark.colour)
    match mark:
        case Line():
            pattern = DASH_PATTERNS[mark.dash]
            dashes: Any = (0, pattern) if pattern else "-"
            width = style.line_width(mark.width)
            return Line2D(
                mark.x, mark.y, color=colour, alpha=mark.opacity, linewidth=width, linestyle=dashes
            )
        case Points():
            edge = style.line_width(0.8) if mark.has_rim else 0
            return Line2D(
                mark.x,
                mark.y,
                linestyle="none",
                marker=_MARKERS[mark.symbol],
                markersize=mark.size
                * style.points_per_pixel
                * (0.8 if mark.symbol == "diamond" else 1),
                markeredgewidth=edge
                if mark.filled and mark.symbol != "cross"
                else style.line_width(1.2),
                markeredgecolor="black" if mark.has_rim else colour,
                markerfacecolor=colour if mark.filled else "none",
                color=colour,
                alpha=mark.opacity,
            )
        case Polygon():
            return PathPatch(_outlines(mark), facecolor=colour, alpha=mark.opacity, linewidth=0)


def _as_painted(mark: Line | Points, axes: Axes) -> Line | Points:
    """Drop the points that a logarithmic axis cannot show, and thin a long line."""
    if isinstance(mark, Line):
        mark = as_drawn(mark)
    x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
    is_log_x = axes.get_xscale() == "log"
    if is_log_x:
        x, y = x[~(x <= 0)], y[~(x <= 0)]
    if isinstance(mark, Line) and is_log_x:
        x, y = thin_line(replace(mark, x=np.log(x), y=y), list(np.log(axes.get_xlim())), _STRETCHES)
        x = np.exp(x)
    elif isinstance(mark, Line):
        x, y = thin_line(mark, sorted(axes.get_xlim()), _STRETCHES)
    if axes.get_yscale() == "log":
        y = np.where(y > 0, y, np.nan)
    return replace(mark, x=x, y=y)


def _outlines(polygon: Polygon) -> Path:
    corners = np.column_stack([polygon.x, polygon.y]).astype(float)
    gaps = np.isnan(corners[:, 0])
    codes = np.where(np.r_[True, gaps][:-1], Path.MOVETO, Path.LINETO)
    return Path(corners[~gaps], codes[~gaps].astype(np.uint8))
