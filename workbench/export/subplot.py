"""One panel's part of a page: its letter, title, legend, axes and note. Lengths are in points."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from workbench.core.errors import WorkbenchError
from workbench.export.cell import Cell, Margins
from workbench.export.drawing import Drawn
from workbench.export.legend import Legend, entries_in
from workbench.export.lettering import Size, dress, size_of, wrap_text
from workbench.export.markup import markup_of
from workbench.export.styles import POINTS_PER_INCH, Style
from workbench.plots.plot import Caption, Plot

_USUAL_EMS = 36  # a wider plot grows no taller
_NARROWEST_PICTURE_EMS = 6.5  # in a filmstrip, for a square one
_NARROWEST_PLOT_EMS = 12


class TooSmall(WorkbenchError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "The page is too small for this figure's text; enlarge it, or use fewer columns"
        )


class Subplot:
    """One panel. Call `fit` to lay it out, and then `paint`.

    A filmstrip has a grid of cells. Any other panel has one.

    Args:
        drawn: The panel, whose content is a plot.
        letter: Such as "a", or empty for a page of one panel.
        style: Of the page.
        width: The panel's share of the page.
        has_legend: False if the page has one legend for all its panels.

    Attributes:
        header: The height above the axes' margin. `footer` is that below it.
        letter_below: The height of the letter's line, if that is in the footer.
        least_margins: The margins that line the panel up with its neighbours.
        margins: The margins that `fit` found.
    """

    def __init__(
        self, drawn: Drawn, letter: str, style: Style, width: float, has_legend: bool
    ) -> None:
        self.plot = plot = drawn.plot
        self.width = width
        self._style = style
        self.least_margins = self.margins = Margins()
        self._make_cells(drawn)

        self._letter = style.panel_label(letter)
        self._letter_size = size_of(
            self._letter, style, style.letter_size or style.text, style.letters != "below"
        )
        is_above = bool(self._letter) and style.letters != "below"
        self._indent = self._letter_size.width + 0.7 * style.text if is_above else 0
        self._title = wrap_text(markup_of(drawn.title), style, style.text, width - self._indent)
        has_legend = has_legend and drawn.panel.legend
        entries = (
            entries_in([mark for cell in self.cells for mark in cell.marks]) if has_legend else []
        )
        # The letter shares its line with the title, or else with the legend.
        self._legend_indent = 0 if self._title else self._indent
        self._legend = Legend(entries, width - self._legend_indent, style)
        self._caption = "" if drawn.strip and plot.frames else self._caption_at(drawn.step)
        self._caption_height = self._height(self._caption, style.small)
        if style.letters == "none" and plot.frames:  # a video needs room for its longest caption
            steps = np.linspace(0, len(plot.frames) - 1, 4, dtype=int)
            self._caption_height = max(
                self._height(self._caption_at(step), style.small) for step in steps
            )
        self._legend_height = self._legend.height and self._legend.height + style.gap
        letter_line = self._letter_size.height + style.gap if is_above else 0
        if self._title:
            heading = max(letter_line, self._height(self._title, style.text)) + self._legend_height
        else:
            heading = max(letter_line, self._legend_height)
        self.header = heading + self._caption_height

        self._note = wrap_text(markup_of(plot.note), style, style.small, width)
        self.letter_below = (
            0 if is_above or not self._letter else self._letter_size.height + style.gap
        )
        self.footer = self.letter_below + self._height(self._note, style.small)
        title_width = size_of(self._title, style, style.text).width + self._indent
        if (
            max(title_width, self._legend.width, size_of(self._note, style, style.small).width)
            > width + 1
        ):
            raise TooSmall

    @property
    def axes(self) -> Axes:
        """The panel's first axes, once it is painted."""
        return self.cells[0].axes

    @property
    def text_height(self) -> float:
        """The part of the panel's height that is not inside axes."""
        each_row = self.margins.top + self.margins.bottom + self._frame_caption_height()
        return (
            self.header + self.footer + self._rows * each_row + (self._rows - 1) * self._style.gap
        )

    @property
    def least_height(self) -> float:
        """The height below which the panel's axes could not be read."""
        lowest = max(0.7 * self.plot.lines, 6) * self._style.text
        return self.text_height + self._rows * min(lowest, self.size.height)

    def _caption_at(self, step: int) -> str:
        captions = (mark.text for mark in self.plot.marks_at(step) if isinstance(mark, Caption))
        return wrap_text(
            "".join(map(markup_of, captions)), self._style, self._style.small, self.width
        )

    def fit(self, height: float | None = None) -> float:
        """Make room for all text, and return `height`, or else the height that suits the plot."""
        self.margins = self.least_margins
        self._between = 0.0
        self._frame_width = self.width / self._columns
        for _ in range(12):  # the ticks depend on the axes' size, and that on the ticks
            self._choose_size(height)
            needed = [cell.measure(self.size) for cell in self.cells]
            margins = self.margins | Margins(*np.max(needed, axis=0))
            between = self._between
            if self._columns > 1:
                between = max(between, needed[0].right + needed[1].left + self._style.gap)
            if (margins, between, self._frame_width) == (
                self.margins,
                self._between,
                self.size.width,
            ):
                break
            self.margins, self._between, self._frame_width = margins, between, self.size.width
        self._spare_height = (
            0.0 if height is None else height - self.text_height - self._rows * self.size.height
        )
        return height or self.text_height + self._rows * self.size.height

    def paint(self, figure: Figure, left: float, top: float, centred: bool) -> None:
        """Paint the panel, with its top left corner this far from that of the page.

        Axes that do not fill their place are `centred` in it, or else stay at its top.
        """
        style = self._style
        page_width, page_height = POINTS_PER_INCH * figure.get_size_inches()

        def write(markup: str, x: float, y: float, size: float, **options: Any) -> Text:
            place = x / page_width, 1 - y / page_height
            return dress(figure.text(*place, markup, size=size, va="top", **options), style)

        def centre_for(width: float, indent: float = 0) -> float:
            """Over the axes, as far as the panel's edges allow."""
            return min(max(middle, left + indent + width / 2), left + self.width - width / 2)

        grid_width = self._columns * (self.size.width + self._between) - self._between
        spare_width = self.width - self.margins.left - self.margins.right - grid_width
        first_x = left + self.margins.left + spare_width / 2
        middle = first_x + grid_width / 2
        if self._letter and not self.letter_below:
            size = style.letter_size or style.text
            write(self._letter, left, top, size, weight="bold")
        if self._title:
            write(self._title, left + self._indent, top, style.text)

        y = top + self.header + (self._spare_height / 2 if centred else 0)
        legend_top = y - self._caption_height - self._legend_height
        legend_x = centre_for(self._legend.width, self._legend_indent)
        self._legend.paint(figure, (legend_x / page_width, 1 - legend_top / page_height))
        caption_x = centre_for(size_of(self._caption, style, style.small).width)
        if style.letters == "none":
            caption_x = left + self.width / 2
        self.caption = write(
            self._caption, caption_x, y - self._caption_height, style.small, ha="center"
        )

        for first in range(0, len(self.cells), self._columns):
            below_captions = y + self._frame_caption_height()
            for column, cell in enumerate(self.cells[first : first + self._columns]):
                x = first_x + column * (self.size.width + self._between)
                if self._frame_captions:
                    words = self._frame_caption(first + column)
                    write(words, x + self.size.width / 2, y, style.small, ha="center")
                cell.paint(figure, x, below_captions + self.margins.top)
            y = (
                below_captions
                + self.margins.top
                + self.size.height
                + self.margins.bottom
                + style.gap
            )
        if self.letter_below:
            y += self._spare_height / 2 if centred else self._spare_height
            write(self._letter, middle, y, style.small, ha="center")
        if self._note:
            write(self._note, left, y + self.letter_below, style.small, color="0.3")

    def _make_cells(self, drawn: Drawn) -> None:
        plot, style = self.plot, self._style
        steps, marked = [drawn.step], []
        self._frame_captions = []
        marks = None
        if drawn.strip and not drawn.is_filmstrip:
            assert plot.cursor
            marked = [(plot.cursor.positions[step], str(step)) for step in drawn.strip]
            marks = [*plot.marks, *(mark for step in drawn.strip for mark in plot.frame(step))]
        elif drawn.strip:
            steps = list(drawn.strip)
            self._frame_captions = list(map(markup_of, drawn.strip.values()))

        narrowest = _NARROWEST_PLOT_EMS if plot.has_axes else _NARROWEST_PICTURE_EMS
        if plot.equal_scales:
            narrowest *= max(1 / _aspect_of(plot), 1) ** (0.25 if plot.has_axes else 0.7)
        most_columns = max(int(self.width / (narrowest * style.small)), 1)
        self._rows = math.ceil(len(steps) / most_columns)
        self._columns = math.ceil(len(steps) / self._rows)
        self.cells = [
            Cell(
                plot,
                marks or plot.marks_at(step),
                style,
                0.42 * self.width / self._columns,
                drawn.panel.annotations,
                marked,
                has_y_text=index % self._columns == 0,
                has_colour_bars=index % self._columns == self._columns - 1,
            )
            for index, step in enumerate(steps)
        ]

    def _choose_size(self, total_height: float | None) -> None:
        plot = self.plot
        em = self._style.text
        room_across = self.width - self.margins.left - self.margins.right + self._between
        width = min(room_across / self._columns - self._between, plot.widest * em)
        usual_height = max(
            0.8 * plot.height_ratio * min(self.width / self._columns, _USUAL_EMS * em),
            max(plot.lines, 4) * 1.2 * em,
        )
        room = None
        height = usual_height
        if total_height is not None:
            room = (total_height - self.text_height) / self._rows
            is_narrow = plot.widest < 100
            height = min(room, 2 * usual_height) if is_narrow else room
        if plot.equal_scales:
            highest = 1.25 * usual_height if len(self.cells) == 1 else 0.6 * _USUAL_EMS * em
            height = min(width * _aspect_of(plot), highest if room is None else room)
            width = height / _aspect_of(plot)
        if min(width, height) < 2 * em:
            raise TooSmall
        self.size = Size(width, height)

    def _frame_caption(self, index: int) -> str:
        return wrap_text(
            self._frame_captions[index], self._style, self._style.small, self._frame_width
        )

    def _frame_caption_height(self) -> float:
        captions = map(self._frame_caption, range(len(self._frame_captions)))
        heights = (size_of(caption, self._style, self._style.small).height for caption in captions)
        return max((height + self._style.gap / 2 for height in heights), default=0)

    def _height(self, markup: str, size: float) -> float:
        """Return the height of a text, with the gap that goes with it."""
        return size_of(markup, self._style, size).height + self._style.gap if markup else 0


def _aspect_of(plot: Plot) -> float:
    return float(np.ptp(plot.y.limits) / np.ptp(plot.x.limits))
