"""Steering, as a method of the lab."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.dose_response import DOSES, TEST_DOSE
from workbench.analysis.grouping import BINS, GROUPING_CHOICES
from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import (
    EPISODE_LIST,
    MOST_SUMMARISED,
    Method,
    has_signals,
    limits_about,
    with_runner_note,
)
from workbench.analysis.question import Bar, Question
from workbench.analysis.steering import Steering, as_json, slope_name, steering_job
from workbench.analysis.views import grouped_steering, intervening, steering
from workbench.core.messages import Message, translatable
from workbench.core.names import as_key, match_name
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study

_CONTROL = "largest slope with the signal shuffled"


def _read_slope(response_name: str, result: Steering, first: Steering) -> Reading:
    name = (
        match_name(response_name, list(first.responses), "response")
        if response_name and first.responses
        else first.usual
    )
    what = result.reach.qualify_measure(slope_name(result.quantity, name))
    other_limits = [limit for limit in result.limits(name) if limit != result.reach.note]
    caveats = [result.reach.note, limits_about(result.quantity, other_limits)]
    if (response := result.responses.get(name)) is None:
        return Reading(without_interval(np.nan), np.nan, what, caveats, result.verdict(name))
    return Reading(
        response.slope,
        response.steepest_random,
        what,
        caveats,
        result.verdict(name),
        explanation=Message("A slope is the {what}.", what=what),
    )


def measure_for(
    quantity: str, is_summarised: bool = True, response: str = "", **moment: Any
) -> Measure:
    """Return the measure of a quantity's slope. `moment` has more arguments of `steering_job`."""
    return Measure(
        f"steering.{as_key(quantity)}",
        Message("Steering slope for {target}", target=translatable(quantity)),
        _CONTROL,
        partial(steering_job, quantity=quantity, **moment),
        partial(_read_slope, response),
        is_summarised,
        least=None,
    )


def _measures(run: AnyRun, checkpoint: int) -> list[Measure]:
    quantities = run.lab_setup.steerable_signals(checkpoint)
    return [measure_for(name, number < MOST_SUMMARISED) for number, name in enumerate(quantities)]


def _as_json(quantity: str, run: AnyRun, checkpoint: int) -> dict[str, Any]:
    result = steering_job(run, checkpoint, quantity).result()
    return with_runner_note(as_json(result), run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    report.values["steering"] = {}
    for quantity in run.lab_setup.steerable_signals(checkpoint)[:MOST_SUMMARISED]:
        values = report.values["steering"][as_key(quantity)] = _as_json(quantity, run, checkpoint)
        report.add_findings(values["finding"])


def _bars(result: Steering) -> list[Bar]:
    """Return the slope, and the steepest control with the same sign."""
    if (response := result.responses.get(result.usual)) is None:
        return []
    steepest = np.copysign(response.steepest_random, response.slope.value)
    return [
        Bar(Message("along {quantity}", quantity=translatable(result.quantity)), response.slope),
        Bar.control(_CONTROL, steepest),
    ]


def _example(run: AnyRun, selection: Selection, result: Steering) -> Selection:
    """Steer the first saved episode that reaches the moment, by the more effective test dose."""
    if (response := result.responses.get(result.usual)) is None:
        return selection
    changes = np.abs(np.nan_to_num(response.effect[0]))
    dose = max((-TEST_DOSE, TEST_DOSE), key=lambda dose: changes[DOSES.index(dose)])
    saved = run.study.episodes(run, run.resolve(selection.checkpoint))
    at_event = run.lab_setup.events(saved).get(result.event, np.zeros(len(saved.lengths), int))
    steps = at_event + result.step
    episode = int(((at_event >= 0) & (steps >= 0) & (steps < saved.lengths)).argmax())
    steer, step = result.by(dose * result.unit), max(int(steps[episode]), 0)
    return replace(selection.with_episode(episode), intervention=steer, opens_at=step)


def _questions(run: AnyRun, checkpoint: int) -> list[Question]:
    return [
        Question(
            Message("Does it act on {target}?", target=translatable(quantity)),
            40,
            "steering",
            measure_for(quantity),
            partial(_as_json, quantity),
            "Change in behaviour for each unit steered",
            _bars,
            _example,
            partial(Selection.with_choices, quantity=quantity),
        )
        for quantity in run.lab_setup.steerable_signals(checkpoint)[:MOST_SUMMARISED]
    ]


def _views(study: Study[Any]) -> list[View]:
    if not has_signals(study):
        return []
    return [
        View(
            "steering",
            "Effect of steering",
            grouped_steering.steering_by_group,
            knobs=(steering.STEP, BINS),
            choices=(*steering.CHOICES, *GROUPING_CHOICES),
            needs=steering.needs,
            over_seeds="steering-seeds",
            of_seed=steering.steering,
            shows_incomplete=True,
        ),
        View(
            "steered-episode",
            "The steered episode",
            intervening.steered_episode,
            knobs=(intervening.COMPONENT,),
            intervenes=True,
            needs=intervening.replays_job,
        ),
    ]


METHOD = Method(
    "steering",
    _views,
    _measures,
    _add_to_report,
    Page(
        "Steer",
        EPISODE_LIST,
        {"steering": 1},
        {"steered-episode": 1, "field": 1},
        lead="steering",
        tab=MEMORY,
        label="Steering",
    ),
    _questions,
    seeds_panel="steering-seeds",
    changes_neurons=True,
)
