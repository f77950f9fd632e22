"""A question that a method of the lab answers: a card in the window, and a part of a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.compute.jobs import Job
from workbench.core.statistics import Estimate
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun


class Bar(NamedTuple):
    """One number of the small plot under an answer."""

    label: str
    estimate: Estimate
    is_control: bool = False

    @classmethod
    def control(cls, label: str, value: float) -> "Bar":
        """Make the bar of a control, which has no interval."""
        return cls(label, without_interval(value), True)


@dataclass(frozen=True)
class Question:
    """Something that a user asks of a network, and where to find the answer.

    Attributes:
        text: The question, in plain words.
        place: Questions are listed and computed in the order of this number. Quick ones come first.
        view: The name of the view that plots the evidence.
        measure: The number that sums the answer up. Its verdict is the one that counts over seeds.
        as_json: From a run and a checkpoint, the values that `probe --json` has for the answer.
            Among them are "finding" and "verdict".
        axis: The label of the bars' axis.
        bars: From the job's result, the effect and its controls.
        example: From a run, a selection and the job's result, the selection of the episode and the
            step that show the answer best.
        subject: Makes a selection choose what the question is about, such as its signal.
        own_job: From a run and a checkpoint, the analysis of one network, if not the measure's.
        plots_control: Whether the measure's control is a level that an effect must beat, and so
            belongs beside it in the plot over seeds. Otherwise that level is 0.
    """

    text: str
    place: int
    view: str
    measure: Measure
    as_json: Callable[[AnyRun, int], Mapping[str, Any]]
    axis: str
    bars: Callable[[Any], Sequence[Bar]]
    example: Callable[[AnyRun, Selection, Any], Selection] = lambda run, selection, _: selection
    subject: Callable[[Selection], Selection] = lambda selection: selection
    own_job: Callable[[AnyRun, int | None], Job[Any]] | None = None
    plots_control: bool = True

    def job(self, run: AnyRun, checkpoint: int | None) -> Job[Any]:
        """Make the analysis that answers the question for one network."""
        return (self.own_job or self.measure.job)(run, checkpoint)


def beside_control(measure: Measure, label: str, control: str = "") -> Callable[[Any], list[Bar]]:
    """Return the `bars` of a question that shows its measure and that measure's control."""

    def bars(result: Any) -> list[Bar]:
        reading: Reading = measure.read(result, result)
        others = [] if np.isnan(reading.control) else [control or measure.control]
        return [Bar(label, reading.estimate), *(Bar.control(n, reading.control) for n in others)]

    return bars
