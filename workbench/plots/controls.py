"""What a view lets the user change. Each control gives the selection that follows from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from workbench.plots.selection import Knob, Selection


@dataclass(frozen=True)
class Number:
    """A control for a number: a box to type in, with arrows."""

    label: str
    value: float
    low: float
    high: float
    step: float
    gives: Callable[[float], Selection] | None  # None greys it out

    @classmethod
    def of(cls, label: str, knob: Knob, selection: Selection) -> Self:
        gives = partial(selection.with_knob, knob)
        return cls(label, selection.read(knob), knob.low, knob.high, knob.step, gives)


@dataclass(frozen=True)
class Slider(Number):
    stops: Sequence[float] = ()  # the values that it can take, where they are not evenly spaced


@dataclass(frozen=True)
class Choice:
    """A drop-down list. `gives` takes the index of an option, and None greys the list out."""

    label: str
    options: Sequence[str]
    index: int
    gives: Callable[[int], Selection] | None

    @classmethod
    def of(cls, label: str, knob: Knob, selection: Selection) -> Self:
        return cls(
            label, knob.options, int(selection.read(knob)), partial(selection.with_knob, knob)
        )


@dataclass(frozen=True)
class Ticks:
    """A list in which any number of options are ticked. `gives` takes their indices."""

    label: str
    options: Sequence[str]
    ticked: Sequence[int]
    gives: Callable[[Sequence[int]], Selection] | None  # None greys it out
    hint: str = ""  # is shown while none is ticked


@dataclass(frozen=True)
class TextBox:
    """A line to type in. `gives` takes the text, and may refuse it with a `WorkbenchError`."""

    label: str
    text: str
    gives: Callable[[str], Selection] | None  # None greys it out
    hint: str = ""  # is shown while it is empty


@dataclass(frozen=True)
class Button:
    label: str
    gives: Selection | None


@dataclass(frozen=True)
class Launch:
    """A button that offers to train these arms, each a set of changes to the run's settings."""

    label: str
    gives: Mapping[str, Mapping[str, object]] | None


Control = Number | Choice | Ticks | TextBox | Button | Launch
