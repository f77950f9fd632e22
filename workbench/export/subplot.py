"""One plot's part of a page: heading, legend, axes and note. Lengths are in points."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text as Lettering
from matplotlib.transforms import Affine2D

from workbench.core.errors import WorkbenchError
from workbench.export.lettering import wrapped
from workbench.export.painter import paint
from workbench.export.recipe import Drawn
from workbench.export.styles import Style
from workbench.plots.plot import Caption, HeatMap, Labelled, Plot

_USUAL_EMS = 36  # a wider plot grows no taller


class Cell:
    def __init__(
        self, figure: Figure, drawn: Drawn, letter: str, style: Style, width: float
    ) -> None:
        assert isinstance(drawn.content, Plot)
        self._figure, self._plot, self._style, self._width = figure, drawn.content, style, width
        self._gap = 0.45 * style.text
        self._origin = Affine2D()  # moves the cell's top left corner to its place on the page
        self._frame = self._origin + Affine2D().scale(1 / 72) + figure.dpi_scale_trans
        self._margins = np.zeros(4)  # left, right, top, bottom: what the axes' own text takes
        self.axes = figure.add_axes((0, 0, 1, 1))
        self._bar: Axes | None = None
        self._set_up_axes()

        marks = self._plot.marks_at(drawn.step)
        painted = [
            (mark, paint(self.axes, mark, layer, style))
            for layer, mark in enumerate(marks)
            if not isinstance(mark, Caption)
        ]
        self.moving: list[Artist] = [artist for _, artist in painted[len(self._plot.marks) :]]
        for mark in (each for each in marks if isinstance(each, HeatMap)):
            self._add_colour_bar(mark)

        self.header, indent = 0.0, 1.9 * style.text * bool(letter)
        heading = [
            self._write(letter, 0, style.text, weight="bold", family=style.font),
            self._write(drawn.panel.title, indent, style.text),
        ]
        entries = [
            (artist, mark.label)
            for mark, artist in painted
            if isinstance(mark, Labelled) and mark.label
        ]
        if drawn.panel.title or not (entries and drawn.panel.legend):
            self._grow_header(*heading)
            indent = 0
        if entries and drawn.panel.legend:
            self._grow_header(self._legend(entries, indent), *heading[:1] * bool(indent))
        captions = [mark.text for mark in marks if isinstance(mark, Caption)]
        self.caption = self._write("".join(captions), width / 2, style.small, ha="center")
        self._grow_header(self.caption)
        self._note = self._write(self._plot.note, 0, style.small, color="0.3")
        self._footer = self._size(self._note)[1] + self._gap if self._plot.note else 0.0

    def fit(self, height: float | None = None) -> float:
        """Make room for all text, and return the cell's height: this one, or else what suits it."""
        for _ in range(4):  # the ticks depend on the axes' size, and that on the ticks
            self._measure(height)
            self.place(0, 0)
            self._fit_text()
            parts = [
                each.get_tightbbox(for_layout_only=True) for each in (self.axes, self._bar) if each
            ]
            outer, inner = self._extent(*parts), self._extent(self.axes.get_window_extent())
            self._margins = np.maximum(self._margins, (outer - inner) * [-1, 1, 1, -1])
        self._measure(height)
        return height or self.header + self._margins[2:].sum() + self._box[1] + self._footer

    def place(self, left: float, top: float) -> None:
        (across, up), page = self._box, 72 * self._figure.get_size_inches()
        self._origin.clear().translate(left, page[1] - top)
        x = left + self._margins[0] + (self._width - self._margins[:2].sum() - across) / 2
        down = self.header + self._margins[2] + up + self._spare / 2
        self.axes.set_position(
            (x / page[0], 1 - (top + down) / page[1], across / page[0], up / page[1])
        )
        if self._bar:
            self._bar.set_position(
                (
                    (x + across + self._gap) / page[0],
                    1 - (top + down) / page[1],
                    1.5 * self._gap / page[0],
                    up / page[1],
                )
            )
        self._note.set_y(-down - self._spare / 2 - self._margins[3] - self._gap)

    def show_step(self, step: int) -> None:
        for artist in self.moving:
            artist.remove()
        marks = list(enumerate(self._plot.frame(step), start=len(self._plot.marks)))
        self.moving = [
            paint(self.axes, mark, layer, self._style)
            for layer, mark in marks
            if not isinstance(mark, Caption)
        ]
        self.caption.set_text(
            wrapped(
                "".join(mark.text for _, mark in marks if isinstance(mark, Caption)),
                self._style.small,
                self._width,
            )
        )
        if (cursor := self._plot.cursor) and cursor.sets == "step":
            self.moving.append(
                self.axes.axvline(
                    cursor.positions[step], color="0.3", linewidth=self._style.points_per_pixel
                )
            )

    def _measure(self, height: float | None) -> None:
        plot, em = self._plot, self._style.text
        across = min(self._width - self._margins[:2].sum(), plot.widest * em)
        room = (
            None
            if height is None
            else height - self.header - self._margins[2:].sum() - self._footer
        )
        usual = max(
            0.8 * plot.height_ratio * min(self._width, _USUAL_EMS * em),
            max(plot.lines, 4) * 1.2 * em,
        )
        up = usual if room is None else min(room, 2 * usual) if plot.widest < 100 else room
        if plot.equal_scales:
            shape = np.ptp(plot.y.limits) / np.ptp(plot.x.limits)
            up = min(across * shape, 1.25 * usual if room is None else room)
            across = up / shape
        if min(across, up) < 2 * em:
            raise WorkbenchError(
                "The page is too small for this figure's text; enlarge it, or use fewer columns"
            )
        self._box, self._spare = (across, up), 0.0 if room is None else room - up

    def _set_up_axes(self) -> None:
        for drawn, axis in ((self.axes.xaxis, self._plot.x), (self.axes.yaxis, self._plot.y)):
            ticks = [
                (at, text) for at, text in axis.ticks if axis.limits[0] <= at <= axis.limits[1]
            ]
            if ticks:
                room = 0.42 * self._width
                drawn.set_ticks(
                    [at for at, _ in ticks],
                    [wrapped(_minus(text), self._style.small, room) for _, text in ticks],
                )
        self.axes.set(xlim=self._plot.x.limits, ylim=self._plot.y.limits)
        if not self._plot.has_axes:
            self.axes.set_axis_off()

    def _fit_text(self) -> None:
        (across, up), style = self._box, self._style
        self.axes.set_xlabel(
            wrapped(self._plot.x.label, style.text, across + 2 * self._margins[:2].min())
        )
        self.axes.set_ylabel(wrapped(self._plot.y.label, style.text, up + style.text))
        if self._bar:
            self._bar.set_ylabel(wrapped(self._bar_label, style.text, up + style.text))
        for axis, own in ((self.axes.xaxis, self._plot.x), (self.axes.yaxis, self._plot.y)):
            labels = axis.get_majorticklabels()
            boxes = [label.get_window_extent().padded(self._figure.dpi / 144) for label in labels]
            counts = (
                all(text[-1:].isdecimal() and type(text) is str for _, text in own.ticks)
                and len(labels) > 3
            )
            if own.ticks and counts and any(one.overlaps(other) for one, other in pairwise(boxes)):
                axis.set_ticks(
                    axis.get_majorticklocs()[::2], [label.get_text() for label in labels[::2]]
                )

    def _add_colour_bar(self, mark: HeatMap) -> None:
        scale, self._bar_label = mark.scale, mark.scale.label
        colours = ListedColormap(scale.colours(np.linspace(scale.low, scale.high, 255)) / 255)
        self._bar = self._figure.add_axes((0, 0, 0.1, 1))
        self._figure.colorbar(
            ScalarMappable(Normalize(scale.low, scale.high), colours), cax=self._bar
        )

    def _legend(self, entries: list[tuple[Artist, str]], indent: float) -> Legend:
        """Above the axes, where it covers no data, in the fewest rows that fit."""
        room, small = self._width - indent, self._style.small
        handles, labels = (
            [artist for artist, _ in entries],
            [wrapped(label, small, room - 2.5 * small) for _, label in entries],
        )
        place = (indent + room / 2, -self.header)
        for columns in sorted(
            {-(-len(entries) // rows) for rows in range(1, len(entries) + 1)}, reverse=True
        ):
            legend = Legend(
                self._figure,
                handles,
                labels,
                ncols=columns,
                loc="upper center",
                bbox_to_anchor=place,
                bbox_transform=self._frame,
            )
            if self._size(legend)[0] <= room:
                break
        self._figure.legends.append(legend)
        return legend

    def _write(self, text: str, x: float, size: float, **options: Any) -> Lettering:
        room = self._width if options.get("ha") == "center" else self._width - x
        return self._figure.text(
            x,
            -self.header,
            wrapped(text, size, room),
            size=size,
            va="top",
            transform=self._frame,
            **options,
        )

    def _grow_header(self, *row: Artist) -> None:
        shown = [each for each in row if not isinstance(each, Lettering) or each.get_text()]
        self.header += max((self._size(each)[1] + self._gap for each in shown), default=0)

    def _size(self, artist: Artist) -> np.ndarray:
        return np.multiply(artist.get_window_extent().size, 72 / self._figure.dpi)

    def _extent(self, *boxes: Any) -> np.ndarray:
        """Left, right, top and bottom of them all."""
        edges = (
            np.array([(box.x0, box.x1, box.y1, box.y0) for box in boxes]) * 72 / self._figure.dpi
        )
        return np.array(
            [edges[:, 0].min(), edges[:, 1].max(), edges[:, 2].max(), edges[:, 3].min()]
        )


def _minus(text: str) -> str:
    return f"−{text[1:]}" if type(text) is str and text.startswith("-") else text
