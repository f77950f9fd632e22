"""A legend that stands outside the axes, where it covers no data. Lengths are in points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.legend import Legend as PaintedLegend

from workbench.export.fonts import COLUMN_GAP, KEY_GAP, KEY_LENGTH, ROW_GAP
from workbench.export.lettering import dress, size_of, wrap_text
from workbench.export.markup import Typeset, markup_of
from workbench.export.painter import artist_of
from workbench.export.styles import Style
from workbench.plots.plot import Labelled, Line, Mark, Points

_KEY_SIZES = (5, 10)  # the least and the most pixels across a marker


class Legend:
    """A legend of the labelled marks, in the fewest rows that fit in `room`.

    Attributes:
        width: What it takes, as does `height`. Both are 0 if it has no entries.
    """

    def __init__(self, marks: Sequence[Labelled], room: float, style: Style) -> None:
        self._marks = marks
        self._style = style
        em = style.small
        key = (KEY_LENGTH + KEY_GAP) * em
        self._texts = [wrap_text(markup_of(mark.label), style, em, room - key) for mark in marks]
        self.width = self.height = 0.0
        sizes = np.array([size_of(text, style, em) for text in self._texts])
        counts = {math.ceil(len(marks) / rows) for rows in range(1, len(marks) + 1)}
        for self._columns in sorted(counts, reverse=True):
            columns = np.array_split(sizes, self._columns)
            widths = [key + column[:, 0].max() + COLUMN_GAP * em for column in columns]
            heights = [(column[:, 1].clip(min=em) + ROW_GAP * em).sum() for column in columns]
            self.width = sum(widths) - COLUMN_GAP * em
            self.height = max(heights) - ROW_GAP * em
            if self.width <= room:
                break

    def paint(self, figure: Figure, top_centre: tuple[float, float]) -> None:
        """Paint the legend at `top_centre`, in shares of the figure's width and height."""
        if not self._marks:
            return
        legend = PaintedLegend(
            figure,
            [artist_of(_as_key(mark), self._style) for mark in self._marks],
            self._texts,
            ncols=self._columns,
            loc="upper center",
            bbox_to_anchor=top_centre,
            bbox_transform=figure.transFigure,
        )
        for text in legend.get_texts():
            dress(text, self._style)
        figure.legends.append(legend)
        legend._remove_method = figure.legends.remove  # type: ignore[attr-defined]


def entries_in(marks: Sequence[Mark]) -> list[Labelled]:
    """The marks that have a label, without repeats."""
    labelled = (mark for mark in marks if isinstance(mark, Labelled) and mark.label)
    return list({(mark.label, _look_of(mark)): mark for mark in labelled}.values())


def shared_entries(by_letter: Mapping[str, Sequence[Labelled]]) -> list[Labelled]:
    """The entries of all the panels, with those of runs and arms first.

    Where one look has two labels or one label two looks, each entry says which panels it is for.
    """
    letters: dict[tuple[str, object], list[str]] = {}
    marks: dict[tuple[str, object], Labelled] = {}
    for letter, entries in by_letter.items():
        for mark in entries:
            marks.setdefault((mark.label, _look_of(mark)), mark)
            letters.setdefault((mark.label, _look_of(mark)), []).append(letter)
    shared = []
    for key, mark in marks.items():
        alike = (other for other in marks if other[0] == key[0] or other[1] == key[1])
        if any(letters[other] != letters[key] for other in alike):
            where = f" ({', '.join(letters[key])})"
            mark = replace(mark, label=Typeset(mark.label + where, markup_of(mark.label) + where))
        shared.append(mark)
    return sorted(shared, key=lambda mark: mark.owner is None)


def _look_of(mark: Labelled) -> object:
    if isinstance(mark, Line):
        return mark.colour, mark.dash, mark.width >= 3
    if isinstance(mark, Points):
        return mark.colour, mark.symbol, mark.filled
    return mark.colour


def _as_key(mark: Labelled) -> Labelled:
    if isinstance(mark, Points):
        return replace(mark, x=(), y=(), size=float(np.clip(mark.size, *_KEY_SIZES)), opacity=1)
    return replace(mark, x=(), y=())
