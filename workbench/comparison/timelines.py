"""The axes and controls that curves of any origin share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.messages import Message, Verbatim, translatable
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, padded_limits
from workbench.plots.selection import Knob, Selection
from workbench.runs.timeline import Timeline
from workbench.store.series import REWARD

# For each axis, its labels, and how many of it each one's unit holds.
_UNITS = {
    "generations": (("Generation", 1),),
    "episodes": (
        ("Episodes trained", 1),
        ("Episodes trained (thousands)", 1e3),
        ("Episodes trained (millions)", 1e6),
    ),
    "steps": (("Steps", 1), ("Steps (thousands)", 1e3), ("Steps (millions)", 1e6)),
    "seconds": (
        ("Time (s)", 1),
        ("Time (minutes)", 60),
        ("Time (hours)", 3600),
        ("Time (days)", 86_400),
    ),
    "epochs": (("Epoch", 1),),
    "iterations": (("Iteration", 1),),
}
X_AXIS = Knob.choice("against", "automatic", *_UNITS)


def value_axis(timelines: Sequence[Timeline], series: str, values: np.ndarray) -> Axis:
    """The y axis that shows all these values of a series."""
    if series != REWARD:
        return Axis(Verbatim(series), padded_limits(values))
    of_episodes = {timeline.per_episode for timeline in timelines}
    if len(of_episodes) > 1:
        return Axis("Reward", padded_limits(values))
    return Axis("Episode reward" if True in of_episodes else "Mean reward", padded_limits(values))


def series_choice(choices: Sequence[str], selection: Selection) -> Choice:
    options = list(dict.fromkeys([*choices, selection.series]))
    return Choice(
        "Show",
        options,
        options.index(selection.series),
        lambda index: replace(selection, series=options[index]),
    )


@dataclass(frozen=True)
class SharedAxis:
    """The x axis that several timelines share.

    Attributes:
        name: The timelines' name for it, such as "episodes".
        label: Such as "Episodes trained (thousands)".
        unit: How many of `name` make 1 on the axis.
    """

    name: str
    label: str
    unit: float

    @classmethod
    def choose(cls, timelines: Sequence[Timeline], selection: Selection) -> "SharedAxis":
        """Return the axis that the user chose, or else the one that most timelines prefer."""

        def votes(axis: str) -> tuple[int, int]:
            having = [timeline for timeline in timelines if axis in timeline.axes]
            return len(having), sum(timeline.usual_axis == axis for timeline in having)

        name = selection.option_of(X_AXIS)
        if name not in _UNITS:
            name = max([*_UNITS, *(timeline.usual_axis for timeline in timelines)], key=votes)
        ends = (np.nanmax(line.axes[name], initial=0) for line in timelines if name in line.axes)
        return cls.up_to(name, max(ends, default=0))

    @classmethod
    def up_to(cls, name: str, longest: float) -> "SharedAxis":
        """Return the axis of that name, in the unit that suits values up to `longest`."""
        if name not in _UNITS:
            return cls(name, Verbatim(name), 1)
        suitable = [
            (label, unit) for label, unit in _UNITS[name] if unit == 1 or 2 * unit <= longest
        ]
        return cls(name, *suitable[-1])

    def points(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        if self.name not in timeline.axes:
            return np.empty(0), np.empty(0)
        x = timeline.axes[self.name]
        placed = ~np.isnan(x)
        return x[placed] / self.unit, timeline.values[placed]

    def axis(self, curves: Sequence[np.ndarray]) -> Axis:
        """Return an x axis that starts at 0, for curves whose x are in this unit."""
        low = min((float(x.min(initial=0)) for x in curves), default=0)
        high = max((float(x.max(initial=0)) for x in curves), default=0)
        return Axis(self.label, (low, 1.02 * high or 1))

    def absence_note(self, label: str, timeline: Timeline | None, series: str) -> str:
        """Return a sentence if a run or an arm lacks the series or this axis, and else ""."""
        if timeline is not None and self.name in timeline.axes:
            return ""
        lacking = f"“{series}”" if timeline is None else self._words
        return Message("“{label}” has no {name}, and is not shown.", label=label, name=lacking)

    def fewer_seeds_note(self, arm: str, x: float) -> str:
        """Return a sentence that an arm has fewer seeds after `x`, in this axis's unit."""
        return Message(
            "“{arm}” has fewer seeds after {count:,.10g} {axis}.",
            arm=arm,
            count=round(x * self.unit, 3),
            axis=self._words,
        )

    @property
    def _words(self) -> str:
        return translatable(self.name) if self.name in _UNITS else f"“{self.name}”"
