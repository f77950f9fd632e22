"""`lab.apply`: run a method that another package, or the user, has added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.analysis.method import Method
from workbench.analysis.methods import all_methods, method_faults
from workbench.analysis.progress import with_progress
from workbench.analysis.simple_method import SimpleMethod
from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.plots.selection import Selection
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class AddedResult(Result):
    """The `Answer` of an added method.

    Attributes:
        value: The number that sums the result up.
        interval: The 95% interval of `value` over episodes.
        control: The same number for the control.
        details: The method's further values, by name.
    """

    value: float
    interval: Interval
    control: float
    details: Mapping[str, Any] = field(repr=False)


def apply(
    method: str | Method,
    source: Source,
    *,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> AddedResult | OverSeeds[AddedResult]:
    """Run a method that `define_method` made.

    Args:
        method: The method, or its name if it is installed. Only an installed one has a plot.
        source: A run, its name, a runner or `Episodes`; or a list of them, or a sweep.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Example:
        >>> def length(episodes):
        ...     steps = float(episodes.lengths.mean())
        ...     return lab.Answer(finding=f"{steps:g} steps.", verdict="shown", value=steps)
        >>> trials = workbench.Episodes.from_trials(hidden=np.ones((3, 7, 2)))
        >>> lab.apply(lab.define_method("length", "Length", length), trials).value
        7.0
    """
    if isinstance(method, str):
        added = {own.name: own for own in all_methods() if isinstance(own, SimpleMethod)}
        try:
            method = added[match_name(method, list(added), "added method")]
        except WorkbenchError as error:
            raise WorkbenchError(". ".join([str(error), *method_faults()])) from None
    if not isinstance(method, SimpleMethod):
        raise WorkbenchError(f"apply takes what define_method returns, and not {method!r}")
    simple = method.analysis

    def analyse(run: Run, number: int) -> AddedResult:
        answer = with_progress(simple.job(run, number), run)
        table = partial(simple.table, run, Selection(number))
        view = simple.name.replace("_", "-")
        display = Display(run, view, {"checkpoint": number}, table, simple.as_json(run, number))
        return AddedResult(display, answer.value, answer.interval, answer.control, answer.details)

    return analyse_source(source, checkpoint, episodes, analyse, simple.measures)
