"""The second painter: a `Plot` on paper."""

import io
import textwrap
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from workbench.colours import DASH_PATTERNS, ON_LIGHT
from workbench.plot import (
    Caption,
    HeatMap,
    Image,
    Labelled,
    Line,
    Mark,
    Plot,
    Points,
    Polygon,
    Text,
)

_WIDTH_INCHES = 5.5
_POINTS_PER_PIXEL = 0.75
_MARKERS = {"circle": "o", "square": "s", "up": "^", "down": "v"}
_ANCHORS = {"above": "bottom", "on": "center", "below": "top"}
_JAPANESE_FONTS = (
    "IPAexGothic",
    "IPAGothic",
    "Yu Gothic",
    "Meiryo",
    "Hiragino Sans",
    "Noto Sans CJK JP",
)

_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a run called $x$ prints as typed
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "savefig.dpi": 300,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.columnspacing": 1.4,
}


def render(plot: Plot, step: int, file_format: str) -> bytes:
    installed = font_manager.get_font_names()
    families = [
        "DejaVu Sans",
        *(name for name in _JAPANESE_FONTS if name in installed),
        "sans-serif",
    ]
    page = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE | {"font.family": families}]):
        paint(plot, step).savefig(page, format=file_format)
    return page.getvalue()


def paint(plot: Plot, step: int) -> Figure:
    figure = Figure(
        figsize=(_WIDTH_INCHES, _WIDTH_INCHES * plot.height_ratio), layout="constrained"
    )
    axes = figure.add_subplot()
    marks = plot.marks_at(step)
    artists = [_draw(axes, mark, layer) for layer, mark in enumerate(marks)]
    axes.set(xlabel=plot.x.label, ylabel=plot.y.label)
    for drawn, axis in ((axes.xaxis, plot.x), (axes.yaxis, plot.y)):
        if axis.ticks:
            drawn.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks])
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits)
    if plot.equal_scales:
        axes.set_aspect("equal")
    if not plot.has_axes:
        axes.set_axis_off()
    for scale in (mark.scale for mark in marks if isinstance(mark, HeatMap)):
        colours = ListedColormap(scale.colours(np.linspace(scale.low, scale.high, 255)) / 255)
        shown = ScalarMappable(Normalize(scale.low, scale.high), colours)
        figure.colorbar(shown, cax=axes.inset_axes((1.02, 0, 0.025, 1)), label=scale.label)
    if plot.note:
        figure.supxlabel(textwrap.fill(plot.note, 100), fontsize=7, color="0.3")
    entries = [
        (artist, mark.label)
        for artist, mark in zip(artists, marks, strict=True)
        if isinstance(mark, Labelled) and mark.label
    ]
    if entries:
        _add_legend(figure, entries)
    return figure


def _add_legend(figure: Figure, entries: list[tuple[Artist, str]]) -> None:
    """Above the axes, in as many columns as fit; the page grows to hold it."""
    handles = [artist for artist, _ in entries]
    labels = [textwrap.fill(label, 40) for _, label in entries]
    for columns in range(min(len(entries), 6), 0, -1):
        legend = figure.legend(handles, labels, loc="outside upper center", ncols=columns)
        extent = legend.get_window_extent()
        if extent.width < 0.98 * figure.bbox.width or columns == 1:
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + extent.height / figure.dpi)


def _draw(axes: Axes, mark: Mark, layer: int) -> Artist:
    order = 1 + layer / 1000
    if isinstance(mark, Caption):
        return axes.set_title(textwrap.fill(mark.text, 80), fontsize=9)
    if isinstance(mark, Image | HeatMap):  # "none" keeps the pixels sharp, also in a PDF
        extent = (*mark.x, *mark.y)
        return axes.imshow(
            mark.pixels, extent=extent, aspect="auto", interpolation="none", zorder=order
        )
    colour = ON_LIGHT[mark.colour]
    match mark:
        case Line():
            pattern = DASH_PATTERNS[mark.dash]
            return axes.plot(
                mark.x,
                mark.y,
                color=colour,
                alpha=mark.opacity,
                linewidth=mark.width * _POINTS_PER_PIXEL,
                linestyle=(0, pattern) if pattern else "-",
                zorder=order,
            )[0]
        case Points():
            return axes.plot(
                mark.x,
                mark.y,
                linestyle="none",
                marker=_MARKERS[mark.symbol],
                markersize=mark.size * _POINTS_PER_PIXEL,
                color=colour,
                alpha=mark.opacity,
                markerfacecolor=colour if mark.filled else "none",
                zorder=order,
            )[0]
        case Polygon():
            return axes.add_patch(
                PathPatch(
                    _outlines(mark), facecolor=colour, alpha=mark.opacity, linewidth=0, zorder=order
                )
            )
        case Text():
            return axes.text(
                mark.x,
                mark.y,
                mark.text,
                color=colour,
                ha=mark.align,
                va=_ANCHORS[mark.stands],
                zorder=order,
            )


def _outlines(polygon: Polygon) -> Path:
    corners = np.column_stack([polygon.x, polygon.y]).astype(float)
    gaps = np.isnan(corners[:, 0])
    codes = np.where(np.r_[True, gaps][:-1], Path.MOVETO, Path.LINETO)
    return Path(corners[~gaps], codes[~gaps].astype(np.uint8))
