"""What the timeline marks of one episode, or of two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from workbench.comparison.side_by_side import Pair, Side
from workbench.plots.colours import Colour
from workbench.plots.pairs import B_COLOUR


class StepMark(NamedTuple):
    step: int
    name: str
    colour: Colour


@dataclass(frozen=True)
class EpisodeMarks:
    """The steps of an episode that the timeline marks.

    Attributes:
        steps: How many there are.
        opening: The one to show first.
        failure: Where it goes wrong.
        parting: Where two episodes first differ, or else the opening.
        marks: The most important come first.
        summary: Sentences on two episodes.
    """

    steps: int = 0
    opening: int = 0
    failure: int = 0
    parting: int = 0
    marks: Sequence[StepMark] = ()
    summary: str = ""


def marks_of(shown: Side | Pair) -> EpisodeMarks:
    if isinstance(shown, Side):
        return _of_one(shown)
    a, b = _of_one(shown.a), _of_one(shown.b)
    shared = {mark[:2] for mark in a.marks}
    of_b = [
        StepMark(step, f"B: {name}", B_COLOUR)
        for step, name, _ in b.marks
        if (step, name) not in shared
    ]
    step = shown.parting
    parts = [] if step is None else [StepMark(step, "they part", "ink")]
    return replace(
        a,
        steps=max(a.steps, b.steps),
        parting=a.parting if step is None else step,
        marks=[*a.marks[:1], *parts, *of_b[:1], *a.marks[1:], *of_b[1:]],
        summary=shown.summary,
    )


def _of_one(side: Side) -> EpisodeMarks:
    run, selection = side.run, side.selection
    steps = run.browser.steps(selection)
    found = sorted(run.study.landmarks(run, selection), key=lambda mark: not mark.is_failure)
    failure = next((mark.step for mark in found if mark.is_failure), steps - 1)
    marks = [
        StepMark(
            mark.step, mark.name, "red" if mark.is_failure and mark.step < steps - 1 else "blue"
        )
        for mark in found
    ]
    opening = run.browser.first_step(selection)
    return EpisodeMarks(steps, opening, failure, opening, marks)
