"""The dimension of the memory, as a method of the lab."""

from functools import partial
from typing import Any

from workbench.analysis import dimension
from workbench.analysis.dimension import UPPER_BOUND, Dimension, dimension_job
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import EPISODE_LIST, EPISODE_VIEWS, Method, with_runner_note
from workbench.analysis.question import Question, beside_control
from workbench.analysis.views import dimension as views
from workbench.analysis.views.shares import WHEN, WHEN_STEP, beside_original
from workbench.core.memory_moment import When
from workbench.core.messages import Message
from workbench.core.statistics import Estimate
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun


def _read_needed(result: Dimension, _: Dimension) -> Reading:
    return Reading(
        Estimate(result.needed, *result.plausible),
        result.randomly_needed,
        result.what,
        [result.why_not],
        result.verdict,
        (0, result.dimensions[-1] if len(result.dimensions) else float("inf")),
        UPPER_BOUND,
    )


def dimensions_needed(when: When | None = None) -> Measure:
    """Return the measure of how many dimensions the memory needs at a moment."""
    job = partial(dimension_job, when=when)
    return Measure(
        "dimensions_needed",
        "Dimensions needed",
        "random subspaces",
        job,
        _read_needed,
        is_count=True,
    )


_USUAL = dimensions_needed()


def as_json(run: AnyRun, checkpoint: int, when: When | None = None) -> dict[str, Any]:
    """Return the JSON values of the memory's dimension."""
    result = dimension_job(run, checkpoint, when).result()
    return with_runner_note(dimension.as_json(result), run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    report.values["dimension"] = as_json(run, checkpoint)
    report.add_findings(report.values["dimension"]["finding"])


def _example(run: AnyRun, selection: Selection, result: Dimension) -> Selection:
    if result.why_not:
        return selection
    returns = result.at_needed(result.returns[result.chosen])
    change = result.keeping(result.chosen, int(result.needed))
    return beside_original(run, selection, result.worth, returns, change)


_QUESTION = Question(
    Message("How many dimensions does its memory need?"),
    30,
    "dimension",
    _USUAL,
    as_json,
    "Dimensions needed",
    beside_control(_USUAL, "best dimensions", "random dimensions"),
    _example,
)

_VIEW = View(
    "dimension",
    "Dimensions of the memory",
    views.dimension,
    knobs=(WHEN_STEP,),
    choices=(WHEN,),
    needs=views.needs,
    over_seeds="dimension-seeds",
)

METHOD = Method(
    "dimension",
    lambda study: (_VIEW,),
    lambda run, checkpoint: (_USUAL,),
    _add_to_report,
    Page("Dimensions", EPISODE_LIST, {"dimension": 1}, EPISODE_VIEWS, lead="dimension", tab=MEMORY),
    lambda run, checkpoint: [_QUESTION],
)
