"""Curves of any origin on one axis: generations, episodes, steps or time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.colours import series_style
from workbench.controls import Choice
from workbench.errors import WorkbenchError
from workbench.plot import Axis, Line, Plot, padded, visible
from workbench.selection import Knob, Selection

Timeline = Mapping[str, np.ndarray]  # `reward`, and those of the axes that it has

AGAINST = Knob.choice("against", "what all have", "generations", "episodes", "steps", "seconds")

_UNITS = {
    "generations": (("Generation", 1),),
    "episodes": (
        ("Episodes trained", 1),
        ("Episodes trained (thousands)", 1e3),
        ("Episodes trained (millions)", 1e6),
    ),
    "steps": (("Steps", 1), ("Steps (thousands)", 1e3), ("Steps (millions)", 1e6)),
    "seconds": (
        ("Time, s", 1),
        ("Time, minutes", 60),
        ("Time, hours", 3600),
        ("Time, days", 86_400),
    ),
}


@dataclass(frozen=True)
class Ruler:
    name: str
    label: str
    unit: float

    @classmethod
    def chosen(cls, timelines: Sequence[Timeline], selection: Selection) -> "Ruler":
        """Unless the user has chosen, the first axis that most of them have."""
        name = selection.chosen(AGAINST)
        if name not in _UNITS:
            name = max(_UNITS, key=lambda axis: sum(axis in each for each in timelines))
        longest = max(
            (np.nanmax(each[name], initial=0) for each in timelines if name in each), default=0
        )
        label, unit = [each for each in _UNITS[name] if each[1] == 1 or 2 * each[1] <= longest][-1]
        return cls(name, label, unit)

    def points(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        x = timeline.get(self.name, np.full(len(timeline["reward"]), np.nan))
        return x[~np.isnan(x)] / self.unit, timeline["reward"][~np.isnan(x)]

    def lacks(self, name: str) -> str:
        return f"“{name}” has no {self.name}, and is not shown."


def overlay(
    labels: Sequence[str], timelines: Sequence[Timeline], selection: Selection, note: str
) -> Plot:
    if not any(len(each["reward"]) for each in timelines):
        raise WorkbenchError("No run has a learning curve yet.")
    ruler = Ruler.chosen(timelines, selection)
    lines = [
        Line(*ruler.points(each), *series_style(index), 1, label=label)
        for index, (label, each) in enumerate(zip(labels, timelines, strict=True))
    ]
    absent = [
        ruler.lacks(line.label)
        for line, each in zip(lines, timelines, strict=True)
        if ruler.name not in each
    ]
    return Plot(
        x=Axis(ruler.label, (0, 1.02 * max(np.max(line.x, initial=0) for line in lines) or 1)),
        y=Axis("Mean reward", padded(np.concatenate([line.y for line in lines]))),
        marks=[visible(line) for line in lines if len(line.x)],
        controls=[[Choice.of("Against", AGAINST, selection)]],
        note=" ".join([*absent, note]),
    )
