"""The search for fixed points, as a method of the lab."""

from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import fixed_points
from workbench.analysis.fixed_points import FixedPoints, fixed_points_job
from workbench.analysis.grouping import ALIGNED_CHOICES
from workbench.analysis.method import (
    EPISODE_LIST,
    Measure,
    Method,
    Reading,
    with_runner_note,
    without_interval,
)
from workbench.analysis.views import trajectories
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study


def _read_count(search: FixedPoints, _: FixedPoints) -> Reading:
    """Count the fixed points. Marginal ones may lie on a continuum, and then have no count."""
    count = np.nan if search.why_not or search.count("marginal") > 1 else len(search.points)
    caveat = search.limits if np.isnan(count) or search.is_cut_short else []
    what = "number of fixed points found with no input"
    return Reading(without_interval(count), np.nan, what, caveat, search.verdict, (0, np.inf))


COUNT = Measure("fixed_points", "Fixed points found", "", fixed_points_job, _read_count)


def as_json(search: FixedPoints, run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Return the JSON values of the verdict, with the points themselves under "points"."""
    judged = {"finding": search.finding, "verdict": search.verdict, "limits": search.limits}
    return with_runner_note(judged, run, checkpoint) | {"points": fixed_points.as_json(search)}


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    values = as_json(fixed_points_job(run, checkpoint).result(), run, checkpoint)
    report.values["fixed_points"] = values.pop("points")
    report.values.update({f"fixed_points_{key}": value for key, value in values.items()})
    report.add_findings(values["finding"])


def _views(study: Study[Any]) -> list[View]:
    of_points = partial(
        View,
        knobs=(*trajectories.KNOBS, *study.browser.episode_knobs),
        needs=trajectories.needs,
        shows_incomplete=True,
    )
    replays = study.browser.replays_episode
    return [
        of_points(
            "fixed-points",
            "Fixed points",
            trajectories.fixed_points,
            knobs=(*trajectories.KNOBS, *trajectories.GROUPED_KNOBS, *study.browser.episode_knobs),
            choices=ALIGNED_CHOICES,
            intervenes=replays,
        ),
        of_points("eigenvalues", "Its eigenvalues", trajectories.eigenvalues),
    ]


METHOD = Method(
    "fixed_points",
    _views,
    lambda run, checkpoint: (COUNT,),
    _add_to_report,
    Page(
        "Fixed points",
        EPISODE_LIST,
        {"fixed-points": 1},
        {"eigenvalues": 3, "scree": 2},
        lead="fixed-points",
    ),
)
