"""One pair of axes, with its ticks, labels and colour bars. Lengths are in points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from workbench.export.annotating import annotate
from workbench.export.edits import Annotation
from workbench.export.fonts import text_font
from workbench.export.lettering import Size, dress, size_of, wrap_text
from workbench.export.markup import markup_of
from workbench.export.painter import paint
from workbench.export.styles import POINTS_PER_INCH, Style
from workbench.export.ticks import Ticks, choose_ticks, set_ticks, share_along
from workbench.plots.colours import Scale
from workbench.plots.plot import Axis, Caption, HeatMap, Mark, Plot, Text

_LEFT_OF_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}
_BELOW_ANCHOR = {"above": 0.0, "on": 0.6, "below": 1.0}


class Margins(NamedTuple):
    """The room that the text round the axes takes on each side."""

    left: float = 0
    right: float = 0
    top: float = 0
    bottom: float = 0

    def __or__(self, other: "Margins") -> "Margins":
        return Margins(*map(max, self, other))


class _AxisText(NamedTuple):
    """The text along one axis: its ticks, and its label with that label's size and distance."""

    ticks: Ticks
    label: str
    label_size: Size
    distance: float

    @property
    def depth(self) -> float:
        return self.distance + self.label_size.height


@dataclass
class Cell:
    """One pair of axes on a page. Call `measure` with their size, and then `paint`.

    Attributes:
        plot: Gives the axes.
        marks: What to paint: the plot's own, and then those of a step.
        widest_tick: A category's name is wrapped to this.
        marked: The x and the words of each step that a filmstrip shows.
        has_x_text: False if a neighbour shows the ticks' text and the label. So is `has_y_text`.
        least_y_distance: Of the y label from the axes, to line it up with those of other panels.
    """

    plot: Plot
    marks: Sequence[Mark]
    style: Style
    widest_tick: float
    annotations: Sequence[Annotation] = ()
    marked: Sequence[tuple[float, str]] = ()
    has_x_text: bool = True
    has_y_text: bool = True
    has_colour_bars: bool = True
    least_y_distance: float = 0

    def measure(self, size: Size) -> Margins:
        """Choose the ticks and wrap the labels for axes of this size."""
        self.size = size
        style, plot = self.style, self.plot
        margins = self._overhang_of_texts()
        if plot.has_axes:
            self._x = self._edge(plot.x, size.width, is_x=True, has_text=self.has_x_text)
            self._y = self._edge(plot.y, size.height, is_x=False, has_text=self.has_y_text)
            self.y_distance = self._y.distance
            left, right = _overhang(self._x, plot.x, size.width, 0)
            bottom, top = _overhang(self._y, plot.y, size.height, 1)
            margins |= Margins(max(left, self._y.depth), right, top, max(bottom, self._x.depth))
        self._bars = []
        for scale in self._scales():
            axis = Axis(scale.label, (scale.low, scale.high))
            edge = self._edge(axis, self._bar_height(), is_x=False, has_text=True, may_align=False)
            self._bars.append((scale, axis, edge))
            bottom, top = _overhang(edge, axis, self._bar_height(), 1)
            margins |= Margins(0, 2.5 * style.gap + edge.depth, top, bottom)
        if self.marked:
            margins |= Margins(top=1.5 * style.small)
        if plot.scale_bar:
            margins |= Margins(bottom=margins.bottom + 1.7 * style.small)
        return margins

    def paint(self, figure: Figure, left: float, top: float) -> None:
        """Paint the axes, with their top left corner this far from that of the page.

        It sets `axes`, `moving`, which are the artists that change with the step, and `annotated`,
        which are those of the annotations.
        """
        plot = self.plot
        self.axes = _add_axes(figure, left, top, self.size)
        if plot.x.is_logarithmic:
            self.axes.set_xscale("log")
        if plot.y.is_logarithmic:
            self.axes.set_yscale("log")
        self.axes.set_xlim(*plot.x.limits)
        self.axes.set_ylim(*plot.y.limits)
        if plot.has_axes:
            self._label(self.axes, "bottom", plot.x, self._x, self.has_x_text)
            self._label(self.axes, "left", plot.y, self._y, self.has_y_text)
        else:
            self.axes.set_axis_off()
        self.moving: list[Artist] = []
        for layer, mark in enumerate(self.marks):
            if not isinstance(mark, Caption):
                artist = paint(self.axes, mark, layer, self.style)
                if layer >= len(plot.marks):
                    self.moving.append(artist)
        before = {*self.axes.lines, *self.axes.patches, *self.axes.texts}
        for annotation in self.annotations:
            annotate(self.axes, plot, self.size, annotation, self.style)
        after: list[Artist] = [*self.axes.patches, *self.axes.lines, *self.axes.texts]
        self.annotated = [artist for artist in after if artist not in before]
        self._paint_colour_bars(figure, left + self.size.width + self.style.gap, top)
        self._paint_marked_steps()
        if plot.scale_bar:
            self._paint_scale_bar()

    def _scales(self) -> list[Scale]:
        """The scales of the colour bars, the lowest first."""
        maps = [mark for mark in self.marks if isinstance(mark, HeatMap) and self.has_colour_bars]
        return list(dict.fromkeys(mark.scale for mark in maps))

    def _bar_height(self) -> float:
        between = 3 * self.style.gap
        return max((self.size.height + between) / len(self._scales()) - between, self.style.gap)

    def _edge(
        self, axis: Axis, length: float, is_x: bool, has_text: bool, may_align: bool = True
    ) -> _AxisText:
        style = self.style
        ticks = choose_ticks(axis, length, is_x, self.widest_tick, style)
        if not has_text:
            return _AxisText(
                ticks._replace(sizes=[Size(0, 0)] * len(ticks.sizes)), "", Size(0, 0), style.tick
            )
        label = wrap_text(markup_of(axis.label), style, style.text, length + style.text)
        deepest = max((size.height if is_x else size.width for size in ticks.sizes), default=0)
        distance = deepest + style.tick * (3 if label else 2)
        if may_align and not is_x and label:
            distance = max(distance, self.least_y_distance)
        return _AxisText(ticks, label, size_of(label, style, style.text), distance)

    def _overhang_of_texts(self) -> Margins:
        margins = Margins()
        for mark in self.marks:
            if isinstance(mark, Text):
                x, y = share_along(self.plot.x, mark.x), share_along(self.plot.y, mark.y)
                if 0 <= x <= 1 and 0 <= y <= 1:
                    width, height = size_of(markup_of(mark.text), self.style, self.style.small)
                    left = x * self.size.width - _LEFT_OF_ANCHOR[mark.align] * width
                    bottom = y * self.size.height - _BELOW_ANCHOR[mark.stands] * height
                    right, top = left + width - self.size.width, bottom + height - self.size.height
                    margins |= Margins(-left, right, top, -bottom)
        return margins

    def _label(self, axes: Axes, side: str, axis: Axis, edge: _AxisText, has_text: bool) -> None:
        """Give the axes their ticks and their label on the "bottom", "left" or "right" side."""
        painted = axes.xaxis if side == "bottom" else axes.yaxis
        is_shown: dict[str, Any] = {f"label{side}": has_text}
        painted.set_tick_params(labelfontfamily=text_font(self.style), **is_shown)
        set_ticks(painted, axis, edge.ticks, self.style)
        place, way = {
            "bottom": ((0.5, 0), (0, -1)),
            "left": ((0, 0.5), (-1, 0)),
            "right": ((1, 0.5), (1, 0)),
        }[side]
        x, y = edge.distance * np.array(way)
        painted.set_label_coords(
            *place, offset_copy(axes.transAxes, axes.get_figure(root=True), x, y, "points")
        )
        dress(painted.set_label_text(edge.label), self.style)

    def _paint_colour_bars(self, figure: Figure, left: float, top: float) -> None:
        for number, (scale, axis, edge) in enumerate(reversed(self._bars)):
            height = self._bar_height()
            below = number * (height + 3 * self.style.gap)
            bar = _add_axes(figure, left, top + below, Size(1.5 * self.style.gap, height))
            bar.set_label("<colorbar>")
            colours = scale.colours(np.linspace(scale.high, scale.low, 255)[:, None])
            bar.imshow(
                colours, extent=(0, 1, scale.low, scale.high), aspect="auto", interpolation="none"
            )
            bar.spines[:].set_visible(True)
            bar.xaxis.set_visible(False)
            bar.yaxis.tick_right()
            bar.yaxis.set_label_position("right")
            self._label(bar, "right", axis, edge, has_text=True)

    def _paint_marked_steps(self) -> None:
        """Paint a line and a number for each marked step. Close steps share a range, like 4–8."""
        style = self.style

        def label_of(group: list[tuple[float, str]]) -> tuple[float, float, str]:
            """Return the left edge, the right edge and the text of a group's label."""
            (first, one), (last, other) = group[0], group[-1]
            words = one if len(group) == 1 else f"{one}–{other}"
            width = size_of(words, style, style.small).width
            left = min(max((first + last - width) / 2, 0), self.size.width - width)
            return left, left + width, words

        groups: list[list[tuple[float, str]]] = []
        for x, number in self.marked:
            if 0 <= (share := share_along(self.plot.x, x)) <= 1:
                self.axes.axvline(x, color="0.45", linewidth=style.line_width(0.7), zorder=0.9)
                groups.append([(share * self.size.width, number)])
                while (
                    len(groups) > 1
                    and label_of(groups[-2])[1] + style.gap > label_of(groups[-1])[0]
                ):
                    groups[-2:] = [groups[-2] + groups[-1]]
        for left, _, words in map(label_of, groups):
            place = left / self.size.width, 1
            self.axes.text(
                *place, words, size=style.small, va="bottom", transform=self.axes.transAxes
            )

    def _paint_scale_bar(self) -> None:
        """Paint a scale bar under the map: of a round length, at most a quarter of the width."""
        style = self.style
        across = float(np.ptp(self.plot.x.limits))
        power = 10 ** math.floor(math.log10(across / 4))
        length = max(digit * power for digit in (1, 2, 5) if digit * power <= across / 4)
        end, y = length / across, -style.small / self.size.height
        bar = Line2D([0, end], [y, y], color="black", linewidth=style.line_width(2))
        bar.set(transform=self.axes.transAxes, clip_on=False, solid_capstyle="butt")
        self.axes.add_artist(bar)
        words = markup_of(self.plot.scale_bar.replace("#", f"{length:g}"))
        x = end + style.gap / self.size.width
        self.axes.text(x, y, words, size=style.small, va="center", transform=self.axes.transAxes)


def _overhang(edge: _AxisText, axis: Axis, length: float, dimension: int) -> tuple[float, float]:
    """How far an axis's text reaches past its two ends. `dimension` is 0 for x and 1 for y."""
    reaches = [(length / 2, edge.label_size.width / 2)]
    reaches += [
        (length * share_along(axis, position), size[dimension] * (0.6 if dimension else 0.5))
        for position, size in zip(edge.ticks.positions, edge.ticks.sizes, strict=True)
    ]
    return max(half - at for at, half in reaches), max(at + half - length for at, half in reaches)


def _add_axes(figure: Figure, left: float, top: float, size: Size) -> Axes:
    page_width, page_height = POINTS_PER_INCH * figure.get_size_inches()
    bottom = 1 - (top + size.height) / page_height
    return figure.add_axes(
        (left / page_width, bottom, size.width / page_width, size.height / page_height)
    )
