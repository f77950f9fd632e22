"""The view of any of the lab's measures at each checkpoint."""

from typing import Any

import numpy as np

from workbench.analysis import through_training as courses
from workbench.analysis.measure import Measure
from workbench.analysis.plotting import message_plot, value_axis
from workbench.analysis.through_training import Course, course_job, measure_named
from workbench.comparison.measures import SCORE
from workbench.comparison.timelines import SharedAxis
from workbench.compute.jobs import Job
from workbench.core.messages import Message, Verbatim, joined, sentences, translatable
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN
from workbench.plots.controls import Choice
from workbench.plots.plot import (
    Axis,
    Comparable,
    Cursor,
    Line,
    Plot,
    Points,
    Symbol,
    error_bars,
    padded_limits,
)
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.runs.study import AnyRun

_OF_COMPARE = "This score is known only at the end of training. Choose one of the lab's measures."
_LONGEST = "longest"  # a choice by which all seeds get the first one's unit on their x axis
_DOUBTS: dict[str, Symbol] = {NOT_SHOWN: "circle", CANNOT_TELL: "diamond"}


def through_training(run: AnyRun, selection: Selection) -> Plot:
    """Plot the chosen measure at each checkpoint, with its interval and its control."""
    if (measure := _chosen(run, selection)) is None:
        return message_plot(_OF_COMPARE, [[_choice(run, selection, "")]])
    controls = [[_choice(run, selection, measure.name)]]
    course = course_job(run, measure).as_far_as_known()
    finding = courses.course_finding(run, measure, course)
    if not course.readings:
        return message_plot(finding, controls)

    longest = selection.choice(_LONGEST) or str(course.checkpoints[-1])
    axis, x = _checkpoint_axis(run, course, int(longest))
    value, low, high = np.transpose([row.estimate for row in course.rows])
    control = np.array([row.control for row in course.rows], float)
    lines = [Line(x, value, "blue", width=2, label="network")]
    marks: list[Line | Points] = []
    if (known := np.isfinite(control)).any():
        label = measure.control or "control"
        lines.append(Line(x, control, "grey", "dashed", label=label))
        marks += [lines[1], Points(x[known], control[known], "grey", size=4, part_of=label)]
    if (known := np.isfinite(low)).any():
        marks.append(error_bars(x[known], low[known], high[known], "blue", "95% interval"))
    marks += [lines[0], *_points(course, x, value)]

    last, what = course.rows[-1], translatable(course.what)
    limits = sentences(*courses.limits_of(run, course))
    return Plot(
        axis,
        value_axis(measure.title, np.concatenate([mark.y for mark in marks])),
        marks,
        cursor=Cursor("checkpoint", x),
        controls=controls,
        note=sentences(finding, courses.method_note(measure, course)),
        finding=finding,
        comparable=Comparable(
            lines,
            Message("{what} at the last checkpoint", what=what),
            last.estimate.value,
            last.control,
            selection.with_choices(measure=measure.name, **{_LONGEST: longest}),
            last.margin,
            limits and joined(": ", Verbatim(run.full_name), limits),
            last.bounds,
        ),
    )


def _chosen(run: AnyRun, selection: Selection) -> Measure | None:
    """Return the selected measure, or None for a score, which Compare offers in the same choice."""
    typed = selection.choice("measure")
    return None if typed in (SCORE, *run.scoring.further_scores) else measure_named(run, typed)


def _choice(run: AnyRun, selection: Selection, name: str) -> Choice:
    titles: dict[str, str] = {} if name else {"": ""}
    titles |= {key: measure.title for key, measure in courses.offered_measures(run).items()}
    names = list(titles)
    return Choice(
        "Measure",
        list(titles.values()),
        names.index(name),
        lambda index: selection.with_choices(measure=names[index]),
    )


def _checkpoint_axis(run: AnyRun, course: Course, longest: int) -> tuple[Axis, np.ndarray]:
    """Return the x axis, in a unit that suits `longest`, and the checkpoints' places on it."""
    numbers, unit = np.array(course.checkpoints, float), run.wording.checkpoint_unit()
    if unit == "recordings":
        return value_axis("Recording", numbers), numbers
    shared = SharedAxis.up_to(unit, longest)
    return Axis(shared.label, padded_limits(numbers / shared.unit, 0.03)), numbers / shared.unit


def _points(course: Course, x: np.ndarray, value: np.ndarray) -> list[Points]:
    """Mark each value. The mark is hollow where the method has a verdict other than shown."""
    doubts = np.array([row.verdict if row.verdict in _DOUBTS else "" for row in course.rows])
    at = np.isfinite(value) & (doubts == "")
    marks = [Points(x[at], value[at], "blue", size=6, part_of="network")]
    for doubt, symbol in _DOUBTS.items():
        if (at := doubts == doubt).any():
            marks.append(Points(x[at], value[at], "blue", symbol, 9, filled=False, label=doubt))
    return marks


def _needs(run: AnyRun, selection: Selection) -> Job[Any] | None:
    measure = _chosen(run, selection)
    return course_job(run, measure) if measure else None


VIEW = View(
    "through-training",
    "A measure through training",
    through_training,
    choices=("measure",),
    needs=_needs,
    over_seeds="through-training-seeds",
    shows_incomplete=True,
    waits_for_training=True,
)
