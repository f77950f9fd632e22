"""The dose-response plot, with the controls that steer the episode on show."""

from dataclasses import replace

import numpy as np

from workbench.analysis.dose_response import TEST_DOSE, Response
from workbench.analysis.grouping import CONDITION
from workbench.analysis.plotting import message_plot
from workbench.analysis.steering import Steering, slope_name, steering_job
from workbench.compute.jobs import Job
from workbench.core.episodes import MOST_STEPS
from workbench.core.interventions import Steer
from workbench.core.messages import Message, joined, sentences, translatable
from workbench.core.names import match_name
from workbench.core.verdicts import SHOWN
from workbench.plots.controls import Choice, Control, Number, Slider
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Mark,
    Plot,
    Points,
    error_bars,
    padded_limits,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

STEP = Knob("moment_step", -MOST_STEPS, MOST_STEPS, step=1)
CHOICES = ("quantity", "moment", "watch", "response")

_SLIDER_STOPS = 10  # for each unit of dose
_UNGROUPED = "All groups are taken together."


def needs(run: AnyRun, selection: Selection) -> Job[Steering]:
    """Return the job that measures steering for the selected quantity and moment.

    The job does not depend on the slider, so dragging the slider never waits for it.
    """
    step = selection.read(STEP)
    return steering_job(
        run,
        selection.checkpoint,
        selection.choice("quantity"),
        selection.choice("moment"),
        None if np.isnan(step) else int(step),
        selection.choice("watch"),
    )


def steering(run: AnyRun, selection: Selection) -> Plot:
    """Plot the change in behaviour against the dose, beside the control directions."""
    result = needs(run, selection).as_far_as_known()
    controls = _moment_controls(run, selection, result)
    if not result.direction:
        return message_plot(result.finding(), controls)
    name = chosen_response(selection, result)
    response = result.responses[name]
    amount = _amount(selection, result)

    mean, low, high = response.effect
    middle = len(mean) // 2
    label = Message("along {quantity}", quantity=translatable(result.quantity))
    effect = Line(
        np.insert(result.asked, middle, 0), np.insert(mean, middle, 0), "blue", label=label
    )
    random_x = TEST_DOSE * result.unit * np.array([-1, 0, 1, np.nan])
    random_y = np.insert(response.random, [1, 2], [0, np.nan], axis=1)
    random = Line(np.tile(random_x, len(random_y)), random_y.ravel(), "grey", width=1, opacity=0.6)
    y = Axis(
        Message("Change in {response}", response=translatable(name)),
        padded_limits(np.r_[0, response.effect.ravel(), response.random.ravel()]),
    )
    marks: list[Mark] = [
        replace(random, label="shuffled fits"),
        error_bars(result.asked, low, high, "blue", "95% interval"),
        replace(effect, width=2),
        Points(result.asked, mean, "blue", size=6),
    ]
    if amount:
        marks.append(Line([amount] * 2, y.limits, "red", "dotted", label="episode on show"))

    controls += _response_controls(selection, result, name)
    finding = run.with_caveat(result.finding(name), selection.checkpoint)
    return Plot(
        x=Axis(
            Message(
                "Amount by which {quantity} is steered", quantity=translatable(result.quantity)
            ),
            padded_limits(result.asked),
        ),
        y=y,
        marks=marks,
        controls=controls,
        note=sentences(finding, _method(result, name)),
        finding=finding,
        comparable=Comparable(
            [effect, *_steepest(response, random_x[:3], random_y[:, :3])],
            result.reach.qualify_measure(slope_name(result.quantity, name)),
            response.slope.value,
            response.steepest_random,
            selection.with_choices(response=name),
            (response.slope.high - response.slope.low) / 2,
            sentences(*result.limits(name), _UNGROUPED if selection.choice(CONDITION) else ""),
        ),
    )


def chosen_response(selection: Selection, result: Steering) -> str:
    """Return the name of the response on show."""
    typed = selection.choice("response") or result.usual
    return match_name(typed, list(result.responses), "response")


def _amount(selection: Selection, result: Steering) -> float:
    steer = selection.intervention
    return steer.amount if isinstance(steer, Steer) and steer == result.by(steer.amount) else 0.0


def _moment_controls(run: AnyRun, selection: Selection, result: Steering) -> list[list[Control]]:
    """Return the controls that choose the quantity and the moment.

    Another quantity or moment has another direction, so choosing one ends the steering.
    """
    if isinstance(selection.intervention, Steer):
        selection = replace(selection, intervention=None)
    quantities = list(run.lab_setup.steerable_signals(run.resolve(selection.checkpoint)))
    events = list(result.step_limits)
    first, last = result.step_limits[result.event]

    def choose_quantity(index: int) -> Selection:
        return selection.with_choices(quantity=quantities[index], response="", watch="")

    def choose_event(index: int) -> Selection:
        return selection.reset(STEP).with_choices(moment=events[index])

    return [
        [
            Choice("Steer", quantities, quantities.index(result.quantity), choose_quantity),
            Choice("at", events, events.index(result.event), choose_event),
            Number(
                "+",
                result.step,
                min(first, result.step),
                max(last, result.step),
                1,
                lambda step: selection.with_knob(STEP, step),
            ),
        ]
    ]


def _response_controls(selection: Selection, result: Steering, name: str) -> list[list[Control]]:
    names, watches = list(result.responses), list(result.watches)
    amount = _amount(selection, result)
    most = float(result.asked[-1])
    count = round(2 * most / result.unit * _SLIDER_STOPS) + 1
    stops = sorted(
        {amount, *(float(f"{stop:.3g}") for stop in np.linspace(-most, most, count).round(12))}
    )

    def choose_watch(index: int) -> Selection:
        return selection.with_choices(watch=watches[index], response="")

    def choose_response(index: int) -> Selection:
        return selection.with_choices(response=names[index])

    def steer(amount: float) -> Selection:
        return replace(selection, intervention=result.by(amount) if amount else None)

    return [
        [
            Choice("Watch", watches, watches.index(result.watch), choose_watch),
            Choice("for", names, names.index(name), choose_response),
        ],
        [Slider("Steer this episode by", amount, -most, most, result.unit, steer, stops)],
    ]


def _steepest(response: Response, x: np.ndarray, y: np.ndarray) -> list[Line]:
    """Return the steepest control's line, with the sign that makes it most like the effect."""
    if np.isnan(response.steepest_random):
        return []
    index = np.nanargmax(np.abs(response.random_slopes))
    agrees = response.random_slopes[index] * response.slope.value >= 0
    return [Line(x, y[index] if agrees else y[index, ::-1], "grey", label="steepest shuffled fit")]


def _method(result: Steering, name: str) -> str:
    assert result.direction
    notes: list[str] = [
        Message(
            "The direction is fitted on {fitted:,} episodes and tested on {tested:,} others. "
            "A point has the episodes that stay in range at that dose. Bars: 95% intervals. The "
            "slope is between ±{dose:g}.",
            fitted=result.direction.episodes,
            tested=result.tested,
            dose=TEST_DOSE * result.unit,
        )
    ]
    if result.direction.held_fixed and result.verdict(name) != SHOWN:
        names = joined(", ", *result.direction.held_fixed)
        notes.append(Message("Held fixed: {names}.", names=names))
    if result.direction.between:
        low, high = result.direction.between
        notes.append(Message("The direction leads from {low:g} to {high:g}.", low=low, high=high))
    if lacking := result.tested - result.responses[name].episodes:
        notes.append(
            Message("The slope leaves out {count:,} that lack this measure.", count=lacking)
        )
    return sentences(*notes)
