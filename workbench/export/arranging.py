"""Where each panel goes on a page of exactly the style's width. Lengths are in points."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.export.cell import Margins
from workbench.export.drawing import Drawn
from workbench.export.legend import Legend, entries_in, shared_entries
from workbench.export.recipe import LARGEST_MM, Recipe
from workbench.export.styles import MM_PER_INCH, POINTS_PER_INCH
from workbench.export.subplot import Subplot, TooSmall
from workbench.plots.plot import Axis, Image

_MM_PER_POINT = MM_PER_INCH / POINTS_PER_INCH
_ALIGNED_EMS = 3  # margins that differ by less are made equal
_MAIN_SHARE = 0.7  # of a screen's width
_MOST_BESIDE_MAIN = 4


class PlacedPanel(NamedTuple):
    """A fitted panel, with the offset of its top left corner from that of the page."""

    subplot: Subplot
    left: float
    top: float


@dataclass
class Arrangement:
    """A page before it is painted. `legend` is the shared one, at its top."""

    height: float
    panels: list[PlacedPanel]
    legend: Legend
    notices: list[str] = field(default_factory=list)


def arrange_page(recipe: Recipe, drawn: Sequence[Drawn]) -> Arrangement:
    """Lay the panels out on a page. Automatic columns are added until the page is low enough."""
    style = recipe.page
    grid = _Grid(recipe, drawn)
    if style.letters == "none" and not recipe.columns and (screen := grid.round_a_picture()):
        return screen
    columns = min(recipe.columns or _usual_columns(recipe, drawn), len(drawn))
    page = grid.in_rows(columns)
    highest = POINTS_PER_INCH * (style.highest or math.inf) + 1e-6
    if page.height > highest and not (recipe.columns or style.height):
        for more in range(columns + 1, min(2 * columns, len(drawn)) + 1):
            with suppress(TooSmall):
                if (wider := grid.in_rows(more)).height <= highest:
                    return wider
    millimetres = page.height * _MM_PER_POINT
    if millimetres > 2 * LARGEST_MM:
        raise WorkbenchError(
            f"This figure would be over {2 * LARGEST_MM} mm high; use more columns or fewer panels"
        )
    if page.height > highest:
        fault = (
            f"This figure is {millimetres:.0f} mm high, and {recipe.style} allows "
            f"{highest * _MM_PER_POINT:.0f} mm"
        )
        if style.strict and not (style.height or recipe.any_height):
            raise WorkbenchError(
                f"{fault}. Switch the notes off, or use a wider style or fewer panels"
            )
        page.notices.append(f"{fault}.")
    return page


class _Grid:
    def __init__(self, recipe: Recipe, drawn: Sequence[Drawn]) -> None:
        self._recipe = recipe
        self._drawn = drawn
        self._style = style = recipe.page
        self._margin = 0.3 * style.text
        self._gap = 1.2 * style.text
        self._width = POINTS_PER_INCH * style.width - 2 * self._margin
        self._letters = ascii_lowercase if len(drawn) > 1 else [""]
        by_letter = {
            letter: entries_in([mark for step in shown.steps for mark in shown.plot.marks_at(step)])
            for letter, shown in zip(self._letters, drawn, strict=False)
            if recipe.shared_legend and shown.panel.legend
        }
        self._legend = Legend(shared_entries(by_letter), self._width, style)
        self._top = self._margin + (self._legend.height and self._legend.height + 0.6 * self._gap)

    def in_rows(self, columns: int) -> Arrangement:
        """Arrange the panels in rows. The last row may have fewer, which are then wider."""
        style = self._style
        indices = self._indices_by_row(columns)
        rows = self._rows(indices, None)
        if self._recipe.share_y:  # so that axes with ticks' text are as wide as those without
            margins = [[panel.margins.left + panel.margins.right for panel in row] for row in rows]
            rows = self._rows(indices, margins)
        usual = [max(subplot.fit() for subplot in row) for row in rows]
        least = [max(subplot.least_height for subplot in row) for row in rows]
        spacing = self._top + self._margin + self._gap * (len(rows) - 1)
        room = sum(usual)
        if style.height:
            room = POINTS_PER_INCH * style.height - spacing
        elif style.highest and sum(least) <= POINTS_PER_INCH * style.highest - spacing:
            room = min(room, POINTS_PER_INCH * style.highest - spacing)
        of_text = [max(subplot.text_height for subplot in row) for row in rows]
        heights = _share_heights(room, usual, least, of_text)

        panels = []
        top = self._top
        for row, height in zip(rows, heights, strict=True):
            left = self._margin
            for subplot in row:
                subplot.fit(height)
                panels.append(PlacedPanel(subplot, left, top))
                left += subplot.width + self._gap
            top += height + self._gap
        return Arrangement(spacing + room, panels, self._legend)

    def round_a_picture(self) -> Arrangement | None:
        """Arrange the panels for a screen, at the side of one large picture."""
        plots = [shown.plot for shown in self._drawn]
        pictures = [index for index, plot in enumerate(plots) if plot.equal_scales and plot.frames]
        pictures.sort(key=lambda index: Image not in map(type, plots[index].marks_at(0)))
        others = len(plots) - 1
        has_widths = any(shown.panel.width != 1 or shown.strip for shown in self._drawn)
        if has_widths or not (pictures and self._style.height and 1 <= others <= _MOST_BESIDE_MAIN):
            return None
        room = POINTS_PER_INCH * self._style.height - self._top - self._margin
        main = self._subplot(pictures[0], _MAIN_SHARE * self._width)
        main.fit(room)
        used = main.size.width + main.margins.left + main.margins.right
        main = self._subplot(pictures[0], max(used + 1, 0.5 * self._width))
        main.fit(room)

        beside = [
            self._subplot(index, self._width - main.width - self._gap)
            for index in range(len(plots))
            if index != pictures[0]
        ]
        usual = [subplot.fit() for subplot in beside]
        gaps = self._gap * (others - 1)
        if not self._recipe.height_mm:  # a wide picture leaves no empty bands above and below it
            needed = (
                main.text_height + main.size.height,
                sum(usual) + gaps,
            )
            room = main.fit(min(max(needed), room))
        of_text = [subplot.text_height for subplot in beside]
        heights = _share_heights(
            room - gaps, usual, [subplot.least_height for subplot in beside], of_text
        )
        panels = []
        top = self._top
        for subplot, height in zip(beside, heights, strict=True):
            panels.append(PlacedPanel(subplot, self._margin + main.width + self._gap, top))
            top += subplot.fit(height) + self._gap
        panels.insert(pictures[0], PlacedPanel(main, self._margin, self._top))
        return Arrangement(self._top + room + self._margin, panels, self._legend)

    def _subplot(self, index: int, width: float) -> Subplot:
        has_legend = not self._recipe.shared_legend
        return Subplot(self._drawn[index], self._letters[index], self._style, width, has_legend)

    def _indices_by_row(self, columns: int) -> list[list[int]]:
        """Return the indices of the panels in each row.

        Unless the user has set the columns, a filmstrip has a row to itself.
        """
        rows: list[list[int]] = []
        is_full = True
        for index, shown in enumerate(self._drawn):
            stands_alone = shown.is_filmstrip and not self._recipe.columns
            if is_full or stands_alone:
                rows.append([])
            rows[-1].append(index)
            is_full = stands_alone or len(rows[-1]) == columns
        return rows

    def _rows(
        self, indices: list[list[int]], margins: list[list[float]] | None
    ) -> list[list[Subplot]]:
        """Make the panels and line them up. Their `margins`, if given, are not shared by weight."""
        rows = []
        for number, row in enumerate(indices):
            weights = [self._drawn[index].panel.width for index in row]
            own = margins[number] if margins else [0.0] * len(row)
            unit = (self._width - self._gap * (len(row) - 1) - sum(own)) / sum(weights)
            widths = [margin + unit * weight for margin, weight in zip(own, weights, strict=True)]
            rows.append(list(map(self._subplot, row, widths)))
        weights_of = [[self._drawn[index].panel.width for index in row] for row in indices]
        stacked = [
            (above, below)
            for (upper, upper_weights), (lower, lower_weights) in pairwise(
                zip(rows, weights_of, strict=True)
            )
            if upper_weights == lower_weights
            for above, below in zip(upper, lower, strict=True)
            if _is_plain(above) and _is_plain(below)
        ]
        for above, below in stacked:
            if self._recipe.share_x and _are_alike(above.plot.x, below.plot.x):
                above.cells[0].has_x_text = False
        for first, second in (pair for subplots in rows for pair in pairwise(subplots)):
            if self._recipe.share_y and _is_plain(first) and _is_plain(second):
                second.cells[0].has_y_text = not _are_alike(first.plot.y, second.plot.y)
        for subplots in rows:
            _align_row(subplots)
        for above, below in (*stacked, *reversed(stacked)):
            _align_column(above, below, _ALIGNED_EMS * self._style.text)
        return rows


def _usual_columns(recipe: Recipe, drawn: Sequence[Drawn]) -> int:
    """Return the number of columns that fills the fewest rows most evenly."""
    style = recipe.page
    plots = [shown.plot for shown in drawn if not shown.is_filmstrip]
    if not plots:
        return 1
    narrowest = max(plot.narrowest for plot in plots) * style.text
    if style.height:  # the page cannot grow downwards
        narrowest *= 0.6
    max_columns = max(int(POINTS_PER_INCH * style.width / narrowest), 1)
    rows = math.ceil(len(plots) / max_columns)
    return math.ceil(len(plots) / rows)


def _share_heights(
    room: float, usual: list[float], least: list[float], of_text: list[float]
) -> list[float]:
    """Return heights that fill `room`. Each keeps its `least` if it can, or else its text's."""
    fixed = least if sum(least) <= room < sum(usual) else of_text
    scale = (room - sum(fixed)) / (sum(usual) - sum(fixed))
    return [low + scale * (high - low) for low, high in zip(fixed, usual, strict=True)]


def _is_plain(subplot: Subplot) -> bool:
    """Whether a panel has one pair of axes, which stretch to fill its place."""
    return subplot.plot.has_axes and not subplot.plot.equal_scales and len(subplot.cells) == 1


def _are_alike(one: Axis, other: Axis) -> bool:
    return one == other and bool(one.label or one.ticks)


def _align_row(row: Sequence[Subplot]) -> None:
    header = max(subplot.header for subplot in row)
    for subplot in row:
        subplot.header = header
        subplot.fit()
    plain = list(filter(_is_plain, row))
    top = max((subplot.margins.top for subplot in plain), default=0)
    bottom = max((subplot.margins.bottom for subplot in plain), default=0)
    footer = max((subplot.footer for subplot in plain), default=0)
    for subplot in plain:
        subplot.least_margins |= Margins(top=top, bottom=bottom)
        subplot.footer = footer
    if any(subplot.letter_below for subplot in row):  # the letters then stand in one line
        footer = max(subplot.footer for subplot in row)
        for subplot in row:
            subplot.footer = footer


def _align_column(above: Subplot, below: Subplot, tolerance: float) -> None:
    """Line up two panels of a column, if they share an x axis or it wastes little room."""
    if _are_alike(above.plot.x, below.plot.x):
        tolerance = math.inf
    left, right = (
        max(sides) if abs(sides[0] - sides[1]) <= tolerance else 0
        for sides in zip(above.margins[:2], below.margins[:2], strict=True)
    )
    distances = [subplot.cells[0].y_distance for subplot in (above, below) if subplot.plot.y.label]
    for subplot in (above, below):
        if left and len(distances) == 2:
            subplot.cells[0].least_y_distance = max(distances)
        subplot.least_margins |= Margins(left, right)
        subplot.margins |= Margins(left, right)
