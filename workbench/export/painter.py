"""The second painter: each kind of mark in matplotlib's axes."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from workbench.export.styles import Style
from workbench.plots.colours import DASH_PATTERNS, ON_LIGHT
from workbench.plots.plot import HeatMap, Image, Labelled, Line, Points, Polygon, Text, thinned

_STRETCHES = 2000  # of a long line: as many as a double column has dots at 300 dpi
_MARKERS = {"circle": "o", "square": "s", "up": "^", "down": "v", "left": "<", "right": ">"}
_ANCHORS = {"above": "bottom", "on": "center_baseline", "below": "top"}


def paint(axes: Axes, mark: Labelled | Text | Image | HeatMap, layer: int, style: Style) -> Artist:
    """Add one mark to the axes, above those of a lower `layer`."""
    order = 1 + layer / 1000
    unit = style.points_per_pixel
    if isinstance(mark, Image | HeatMap):  # "none" keeps the pixels sharp, also in a PDF
        return axes.imshow(
            mark.pixels,
            extent=(*mark.x, *mark.y),
            aspect="auto",
            interpolation="none",
            zorder=order,
        )
    colour = ON_LIGHT[mark.colour]
    match mark:
        case Line():
            pattern = DASH_PATTERNS[mark.dash]
            return axes.plot(
                *thinned(mark, sorted(axes.get_xlim()), _STRETCHES),
                color=colour,
                alpha=mark.opacity,
                linewidth=mark.width * unit,
                linestyle=(0, pattern) if pattern else "-",
                zorder=order,
            )[0]
        case Points():
            return axes.plot(
                mark.x,
                mark.y,
                linestyle="none",
                marker=_MARKERS[mark.symbol],
                markersize=mark.size * unit,
                markeredgewidth=0 if mark.filled else 1.2 * unit,
                color=colour,
                alpha=mark.opacity,
                markerfacecolor=colour if mark.filled else "none",
                zorder=order,
            )[0]
        case Polygon():
            return axes.add_artist(
                PathPatch(
                    _outlines(mark), facecolor=colour, alpha=mark.opacity, linewidth=0, zorder=order
                )
            )
        case Text():
            (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
            return axes.text(
                mark.x,
                mark.y,
                mark.text,
                color=colour,
                fontsize=style.small,
                ha=mark.align,
                va="center" if "\n" in mark.text and mark.stands == "on" else _ANCHORS[mark.stands],
                visible=bool(left <= mark.x <= right and bottom <= mark.y <= top),
                zorder=order,
            )


def _outlines(polygon: Polygon) -> Path:
    corners = np.column_stack([polygon.x, polygon.y]).astype(float)
    gaps = np.isnan(corners[:, 0])
    codes = np.where(np.r_[True, gaps][:-1], Path.MOVETO, Path.LINETO)
    return Path(corners[~gaps], codes[~gaps].astype(np.uint8))
