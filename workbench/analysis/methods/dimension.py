"""The dimension of the memory, as a method of the lab."""

from functools import partial
from typing import Any

from workbench.analysis import dimension
from workbench.analysis.dimension import UPPER_BOUND, Dimension, dimension_job
from workbench.analysis.method import EPISODE_LIST, Measure, Method, Reading, with_runner_note
from workbench.analysis.views import dimension as views
from workbench.analysis.views.shares import WHEN, WHEN_STEP
from workbench.core.memory_moment import When
from workbench.core.statistics import Estimate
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
    return Measure("dimensions_needed", "Dimensions needed", "random subspaces", job, _read_needed)


_USUAL = dimensions_needed()


def as_json(run: AnyRun, checkpoint: int, when: When | None = None) -> dict[str, Any]:
    """Return the JSON values of the memory's dimension."""
    result = dimension_job(run, checkpoint, when).result()
    return with_runner_note(dimension.as_json(result), run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    report.values["dimension"] = as_json(run, checkpoint)
    report.add_findings(report.values["dimension"]["finding"])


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
    Page(
        "Memory",
        EPISODE_LIST,
        {"dimension": 1, "rebuild": 1},
        {"swap": 1, "field": 1, "track": 1, "actions": 1},  # a study has one of the last three
        lead="dimension",
    ),
)
