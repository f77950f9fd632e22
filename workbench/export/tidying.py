"""Leaving out of a figure what only serves the screen, and moving asides to the caption."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.messages import without_asides
from workbench.export.recipe import Panel
from workbench.plots.plot import Line, Mark, Plot, Points


def has_selection_marks(plot: Plot) -> bool:
    """Whether any of a plot's marks only shows what is selected in the window."""
    marks = plot.marks_at(0)
    return any(isinstance(mark, Line | Points) and mark.extra == "selection" for mark in marks)


def without_repeats(plot: Plot) -> Plot:
    """Return the plot without the marks that only repeat others, as the window shows it."""
    kept = [m for m in plot.marks if not (isinstance(m, Line | Points) and m.extra == "repeat")]
    return replace(plot, marks=kept)


def tidy_plot(plot: Plot, panel: Panel) -> Plot:
    """Return the plot without the extra marks and the asides that the panel does not keep."""
    unwanted = {"repeat"} if panel.tidy else set()
    if not (panel.selection_marks or panel.strip or panel.span or panel.beside):
        unwanted.add("selection")

    def is_unwanted(mark: Mark) -> bool:
        return isinstance(mark, Line | Points) and mark.extra in unwanted

    if panel.tidy:
        plot = replace(plot, note=without_asides(plot.note))
    if not unwanted or not any(map(is_unwanted, plot.marks_at(0))):
        return plot
    gone = [mark.part_of for mark in filter(is_unwanted, plot.marks) if isinstance(mark, Line)]
    marks = [_off_lines(mark, gone) for mark in plot.marks if not is_unwanted(mark)]
    is_still = bool(plot.frames) and all(map(is_unwanted, plot.frame(0)))
    return replace(plot, marks=list(filter(None, marks)), frames=None if is_still else plot.frames)


def _off_lines(mark: Mark, gone: Sequence[str]) -> Mark | None:
    """Return a mark without its points that lie on the lines that are gone, or else None."""
    if not (isinstance(mark, Points) and mark.lie_on):
        return mark
    kept = [line not in gone for line in mark.lie_on]
    x, y = np.compress(kept, mark.x), np.compress(kept, mark.y)
    lie_on = [line for line in mark.lie_on if line not in gone]
    return replace(mark, x=x, y=y, lie_on=lie_on) if lie_on else None
