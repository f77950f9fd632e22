"""What the views of dimension, rebuild and transplant have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.analysis.alignment import event_names
from workbench.analysis.plotting import named_choice
from workbench.analysis.recovery import ENOUGH_SHARE, MemoryWorth
from workbench.core.episodes import MOST_STEPS
from workbench.core.events import START
from workbench.core.interventions import Intervention
from workbench.core.memory_moment import EVERY_STEP, When
from workbench.core.messages import Message, joined
from workbench.core.statistics import Estimate
from workbench.plots.colours import Colour
from workbench.plots.controls import Control, Number
from workbench.plots.plot import Axis, Line, Mark, Plot, Points, padded_limits
from workbench.plots.selection import Branch, Knob, Selection
from workbench.runs.study import AnyRun

WHEN = "when"  # the selection's choice: "every step", or an event
WHEN_STEP = Knob("when_step", -MOST_STEPS, MOST_STEPS, 0, step=1)
SHARE_LABEL = "Share recovered of the return due to memory"

_LABEL_LINE = 24  # characters, after which a narrow figure wraps a row's label


class ShareRow(NamedTuple):
    """One replacement of the state, as a row of `share_plot`.

    Attributes:
        is_control: Whether it is drawn in grey.
        opens: Gives the selection that follows from a click on it, if any does.
    """

    label: str
    share: Estimate
    is_control: bool = False
    opens: Callable[[], Selection] | None = None


def selected_when(selection: Selection) -> When:
    """Return the moment that the selection names, which may be left to the runner."""
    return When(selection.choice(WHEN), int(selection.read(WHEN_STEP)))


def when_controls(run: AnyRun, selection: Selection, when: When) -> list[Control]:
    """Return the controls that move a resolved moment."""
    names = list(dict.fromkeys([EVERY_STEP, *event_names(run, selection), when.event]))
    _, choice = named_choice("When", WHEN, names, selection.with_choices(**{WHEN: when.event}))

    def at(event: str, step: float) -> Selection:
        least = 1 if event == START else -MOST_STEPS
        return selection.with_choices(**{WHEN: event}).with_knob(WHEN_STEP, max(step, least))

    move = None if when.is_every_step else lambda step: at(when.event, step)
    return [
        replace(choice, gives=lambda index: at(names[index], 0)),
        Number("+", when.step, -999, 999, 1, move),
    ]


def beside_original(
    run: AnyRun,
    selection: Selection,
    worth: MemoryWorth,
    altered: np.ndarray,
    change: Intervention,
    starts: np.ndarray | None = None,
) -> Selection:
    """Select a typical altered episode, to be played beside the unaltered one.

    Args:
        altered: [episode]: the returns from the lab's starts under `change`.
        starts: [episode]: if the returns are from others than the lab's.
    """
    return branch_at(run, selection, worth.typical_episode(altered), change, starts)


def branch_at(
    run: AnyRun,
    selection: Selection,
    episode: int,
    change: Intervention,
    starts: np.ndarray | None = None,
) -> Selection:
    """Select the episode with this index among the lab's `starts`, with and without a change."""
    starts = run.runner(selection.checkpoint).lab_starts if starts is None else starts
    seed = int(starts[episode]) if starts.dtype.kind in "iu" else episode
    return Branch.of(run.browser.opening_seed(selection, seed), change)


def share_axes(labels: Sequence[str], shares: np.ndarray) -> Plot:
    """Make a plot with these rows at y = 0, -1 and so on, the limit, and room for `shares`."""
    x = Axis(SHARE_LABEL, padded_limits(np.r_[0, 1, shares]))
    y = Axis("", (0.5 - len(labels), 0.5), [(-float(at), text) for at, text in enumerate(labels)])
    limit = Message("limit of {share:g}", share=ENOUGH_SHARE)
    marks = [
        Line([0, 0, np.nan, 1, 1], [*y.limits, np.nan, *y.limits], "grey", width=1),
        Line([ENOUGH_SHARE] * 2, y.limits, "grey", "dashed", 1, label=limit),
    ]
    wrapped = 1 + max(map(len, labels)) // _LABEL_LINE
    return Plot(x, y, marks, lines=(0.2 + 1.2 * min(wrapped, 3)) * len(labels))


def share_plot(rows: Sequence[ShareRow]) -> Plot:
    """Plot each row's share with its 95% interval, from the top down, against the limit."""
    places = -np.arange(len(rows), dtype=float)
    share, low, high = np.array([row.share for row in rows]).T
    plot = share_axes([row.label for row in rows], np.r_[share, np.clip(np.r_[low, high], -1, 2)])
    x, marks = plot.x, list[Mark](plot.marks)
    for place, row, *ends in zip(places, rows, *np.clip([low, high], *x.limits), strict=True):
        colour: Colour = "grey" if row.is_control else "blue"
        opens = row.opens and partial(_open, row.opens)
        marks += [
            Line(
                ends, [place] * 2, colour, width=1.2, name=joined(", ", row.label, "95% interval")
            ),
            Points([row.share.value], [place], colour, size=8, name=row.label, clicked=opens),
        ]
    return replace(plot, marks=marks)


def _open(opens: Callable[[], Selection], point: int) -> Selection:
    return opens()
