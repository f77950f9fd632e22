"""The search for fixed points, as a method of the lab."""

from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import fixed_points, slow_dynamics
from workbench.analysis.fixed_points import FixedPoints, fixed_points_job
from workbench.analysis.grouping import ALIGNED_CHOICES
from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import EPISODE_LIST, Method, with_runner_note
from workbench.analysis.question import Bar, Question
from workbench.analysis.slow_dynamics import SlowDynamics, slow_dynamics_job
from workbench.analysis.views import flow, trajectories
from workbench.core.messages import Message, sentences
from workbench.plots.tabs import DYNAMICS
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


def _read_slowest(search: FixedPoints, _: FixedPoints) -> Reading:
    is_unknown = np.isnan(search.slowest_decay)
    caveats = [search.slowest_decay_note or search.finding] if is_unknown else []
    what = "slowest time constant of decay at a fixed point with no input"
    return Reading(without_interval(search.slowest_decay), np.nan, what, caveats, None, (0, np.inf))


SLOWEST = Measure(
    "slowest_time_constant", "Slowest time constant, steps", "", fixed_points_job, _read_slowest
)


def as_json(found: SlowDynamics, run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Return the JSON values of the verdict, with the points themselves under "points"."""
    search = found.fixed
    finding = sentences(search.finding, found.finding)
    judged = {"finding": finding, "verdict": search.verdict, "limits": search.limits}
    points = {"points": fixed_points.as_json(search), "dynamics": slow_dynamics.as_json(found)}
    return with_runner_note(judged, run, checkpoint) | points


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    values = as_json(slow_dynamics_job(run, checkpoint).result(), run, checkpoint)
    report.values["fixed_points"] = values.pop("points")
    report.values["dynamics"] = values.pop("dynamics")
    report.values.update({f"fixed_points_{key}": value for key, value in values.items()})
    report.add_findings(values["finding"])


def _bars(found: SlowDynamics) -> list[Bar]:
    kinds = fixed_points.STABILITIES if found.fixed.points else ()
    return [Bar(kind, without_interval(found.fixed.count(kind))) for kind in kinds]


_QUESTION = Question(
    Message("Does its state have fixed points?"),
    70,
    "flow",
    COUNT,
    lambda run, checkpoint: as_json(slow_dynamics_job(run, checkpoint).result(), run, checkpoint),
    "Fixed points found",
    _bars,
    own_job=slow_dynamics_job,
)


def _views(study: Study[Any]) -> list[View]:
    knobs = (*trajectories.KNOBS, *study.browser.episode_knobs)
    among_paths = partial(
        View,
        knobs=(*trajectories.KNOBS, *trajectories.GROUPED_KNOBS, *study.browser.episode_knobs),
        choices=ALIGNED_CHOICES,
        intervenes=study.browser.replays_episode,
    )
    fixed, slow = trajectories.needs, trajectories.needs_slow
    return [
        among_paths(
            "fixed-points",
            "Fixed points",
            trajectories.fixed_points,
            needs=fixed,
            shows_incomplete=True,
        ),
        View(
            "eigenvalues",
            "Eigenvalues at the fixed point",
            trajectories.eigenvalues,
            knobs=knobs,
            needs=fixed,
            shows_incomplete=True,
        ),
        among_paths("flow", "Flow and slow points", flow.flow, needs=slow),
        View(
            "time-constants",
            "Time constants",
            flow.time_constants,
            "table",
            knobs=knobs,
            needs=slow,
        ),
    ]


METHOD = Method(
    "fixed_points",
    _views,
    lambda run, checkpoint: (COUNT, SLOWEST),
    _add_to_report,
    Page(
        "Fixed points",
        EPISODE_LIST,
        {"fixed-points": 1, "flow": 1},
        {"eigenvalues": 3, "time-constants": 2, "scree": 2},
        lead="flow",
        tab=DYNAMICS,
    ),
    lambda run, checkpoint: [_QUESTION],
)
