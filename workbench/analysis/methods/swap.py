"""Swapping states between conditions, as a method of the lab."""

from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import swap_findings
from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import EPISODE_LIST, EPISODE_VIEWS, Method, with_runner_note
from workbench.analysis.progress import with_progress
from workbench.analysis.question import Bar, Question
from workbench.analysis.swap import SwapMap, swap_job
from workbench.analysis.swap_design import SwapRequest
from workbench.analysis.swap_pairs import CHANCE
from workbench.analysis.views import swap
from workbench.core.messages import Message
from workbench.core.statistics import UNBOUNDED
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport, ProbeOptions
from workbench.runs.study import AnyRun, Study


def _read(found: SwapMap, _: SwapMap) -> Reading:
    limits = swap_findings.swap_limits(found)
    if found.design is None:
        what = swap_findings.followed_words(found)
        return Reading(without_interval(np.nan), np.nan, what, limits, found.verdict)
    score = found.score(0, found.usual_column)
    return Reading(
        score.followed,
        score.control,
        swap.usual_words(found),
        limits,
        found.verdict_at(0, found.usual_column),
        (0, 1) if found.is_discrete else UNBOUNDED,
    )


def measure_for(request: SwapRequest) -> Measure:
    """Return the measure of a request's shared row, at its step or else at the usual one."""
    return Measure(
        "swap",
        "Share that follows a donor",
        swap.CONTROL,
        partial(swap_job, request=request.shared_row),
        _read,
        is_summarised=False,
        least=CHANCE,
        interval_note="The swap's interval is corrected for the steps that were tested.",
    )


def as_json(run: AnyRun, checkpoint: int, found: SwapMap) -> dict[str, Any]:
    """Return the JSON values of a map."""
    return with_runner_note(swap_findings.as_json(found), run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    """Add the whole map if the method was asked for, and otherwise only the quick one."""
    is_asked_for = "swap" in report.options.named
    request = SwapRequest(report.options.condition, detail="units" if is_asked_for else "groups")
    found = with_progress(swap_job(run, checkpoint, request), run)
    report.values["swap"] = as_json(run, checkpoint, found)
    report.add_findings(report.values["swap"]["finding"])


def _named_measures(options: ProbeOptions) -> list[Measure]:
    return [measure_for(SwapRequest(options.condition))]


def _bars(found: SwapMap) -> list[Bar]:
    if (place := swap_findings.telling_cell(found)) is None:
        return []
    score = found.score(*place)
    return [
        Bar("donor of another group", without_interval(score.changed)),
        Bar.control("donor of the same group", score.control),
    ]


def _example(run: AnyRun, selection: Selection, found: SwapMap) -> Selection:
    place = swap_findings.telling_cell(found)
    return selection if place is None else swap.with_example(selection, found, *place)


_quick_job = partial(swap_job, request=SwapRequest(detail="groups"))
_QUESTION = Question(
    Message("Does its choice follow a swapped memory?"),
    50,
    "swap",
    measure_for(SwapRequest()),
    lambda run, checkpoint: as_json(run, checkpoint, _quick_job(run, checkpoint).result()),
    "Change in the choice, as a share",
    _bars,
    _example,
    own_job=_quick_job,
)


def _views(study: Study[Any]) -> list[View]:
    return [
        View(
            "swap",
            "Where a condition is held",
            swap.swap_map,
            knobs=swap.KNOBS,
            choices=swap.CHOICES,
            needs=swap.needs,
            over_seeds="swap-seeds",
            of_seed=swap.swap_row,
            needs_of_seed=swap.needs_of_seed,
            shows_incomplete=True,
            waits_for_training=True,
        )
    ]


METHOD = Method(
    "swap",
    _views,
    lambda run, checkpoint: [measure_for(SwapRequest())],
    _add_to_report,
    Page("Swaps", EPISODE_LIST, {"swap": 1}, EPISODE_VIEWS, lead="swap", tab=MEMORY),
    lambda run, checkpoint: [_QUESTION],
    options=("condition",),
    named_measures=_named_measures,
)
