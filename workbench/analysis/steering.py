"""Steering: push the state along a quantity's direction, and measure how the behaviour follows.

The direction is fitted on some episodes and tested on others. Its controls are directions that
were fitted in the same way, with the quantity shuffled between episodes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.dose_response import (
    DOSES,
    TEST_DOSE,
    Outcomes,
    Response,
    measures_of,
    pushes_for,
    responses_of,
)
from workbench.analysis.paired import with_interval
from workbench.compute.jobs import Advance, Job, Steps, analysis, run_to_completion
from workbench.core.directions import CONTROLS, FEWEST_EPISODES, Direction
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.interventions import Steer
from workbench.core.messages import Message, joined, sentences, translatable
from workbench.core.moments import Moments, moment_name
from workbench.core.names import as_key, match_name
from workbench.core.reach import FULL_REACH, Reach
from workbench.core.runner import Runner
from workbench.core.statistics import correlations, round_number
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, shown_if
from workbench.runs.study import AnyRun

NEXT_ACTION, WHOLE_EPISODE = WATCHES = ("the next action", "the whole episode")

_FEW_REACH = 0.8  # the share of episodes, below which those that last may be a biased sample
_OTHER_SIGNALS = "A signal that goes with it may be the real cause, as we held fixed only {names}."


@dataclass(frozen=True, eq=False)
class Steering:
    """The dose and the response for one quantity at one moment.

    Attributes:
        step_limits: By event, the first and the last step from it that most episodes have.
        watch: One of `WATCHES`.
        watches: The `WATCHES` that this runner allows.
        why_not: Why there is no result; empty if there is one.
        asked: [dose], in the quantity's units.
        tested: How many episodes were steered.
        reaching: The share of the played episodes that reach the moment.
        usual: The name of the response to show first.
        reach: How far a push reaches in this network.
        moment_steps: [test episode]: when each is steered, or -1 if it never gets there.
        given: [dose, steered episode]: as much of each dose as stays in range.
        measures: Each response's values, as [push, steered episode] in the order of `pushes_for`.
    """

    quantity: str
    event: str
    step: int
    step_limits: Mapping[str, tuple[int, int]]
    watch: str = WHOLE_EPISODE
    watches: Sequence[str] = WATCHES
    why_not: str = ""
    direction: Direction | None = None
    asked: np.ndarray = field(default_factory=lambda: np.zeros(0))
    tested: int = 0
    reaching: float = 1.0
    responses: Mapping[str, Response] = field(default_factory=dict)
    usual: str = ""
    reach: Reach = FULL_REACH
    moment_steps: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    given: np.ndarray = field(default_factory=lambda: np.zeros((len(DOSES), 0)))
    measures: Outcomes = field(default_factory=dict)

    @property
    def unit(self) -> float:
        """The size of one dose, in the quantity's units."""
        return float(self.asked[DOSES.index(1)])

    def by(self, amount: float) -> Steer:
        """Return the intervention that steers this quantity by `amount`, at this moment."""
        return Steer(self.quantity, amount, self.step, self.event)

    @property
    def confounds_left(self) -> list[str]:
        """A sentence for each reason why another signal may be what the direction carries."""
        if not self.direction:
            return []
        reasons = (
            ("It cannot be told apart from: {names}.", self.direction.entangled),
            ("Too few episodes were fitted to hold this fixed: {names}.", self.direction.not_held),
        )
        return [Message(text, names=joined(", ", *names)) for text, names in reasons if names]

    def limits(self, name: str = "") -> list[str]:
        """Return the caveats that go with the verdict on the response `name`."""
        limits = [self.why_not, *self.confounds_left]
        if self.direction and self.verdict(name) == SHOWN:
            held = joined(", ", *self.direction.held_fixed)
            limits.append(Message(_OTHER_SIGNALS, names=held or Message("the step")))
        if self.direction and self.reaching < _FEW_REACH:
            template = "Only the {share:.0%} of episodes that reach that moment were used."
            limits.append(Message(template, share=self.reaching))
        return list(filter(None, [*limits, self.reach.note]))

    def verdict(self, name: str = "") -> Verdict:
        """Whether the quantity moves a response, which is the usual one unless it is named."""
        response = self.responses.get(name or self.usual)
        if response is None or self.confounds_left or np.isnan(response.slope.low):
            return CANNOT_TELL
        return shown_if(response.beats_controls)

    def finding(self, name: str = "") -> str:
        """Put the verdict on a response into words, or return "" until all controls are played."""
        slots: dict[str, object] = {
            "quantity": translatable(self.quantity),
            "moment": moment_name(self.event, self.step),
        }
        if self.why_not:
            template = "We cannot tell what changing {quantity} in the state {moment} does. {why}"
            return Message(template, why=translatable(self.why_not), **slots)
        name = name or self.usual
        response = self.responses[name]
        if len(response.random) < CONTROLS:
            return ""
        if (verdict := self.verdict(name)) == SHOWN:
            answer = "Changing {quantity} in the state moves {response}."
            control = (
                "The best of {total} directions fitted to shuffled values gives {steepest:.2g}."
            )
        elif verdict == CANNOT_TELL:
            answer = "We cannot tell whether {quantity} in the state is what moves {response}."
            control = ""
        elif response.is_tiny and not response.rivals:
            answer = (
                "Changing {quantity} in the state is not shown to move {response} enough to matter."
            )
            control = ""
        else:
            answer = "Changing {quantity} in the state is not shown to move {response}."
            control = "Of {total} directions fitted to shuffled values, {rivals} do as much."
        style = "#.2g" if abs(response.slope.value) < 10 else ".0f"
        slots |= {
            "response": translatable(name),
            "slope": with_interval(response.slope, style),
            "total": CONTROLS,
            "steepest": response.steepest_random,
            "rivals": response.rivals,
        }
        evidence = "Steered {moment}, it moves by {slope} for each unit."
        parts = (Message(part, **slots) for part in (answer, evidence, control))
        return sentences(*parts, *self.limits(name))


def steering_job(
    run: AnyRun,
    checkpoint: int | None,
    quantity: str = "",
    event: str = "",
    step: int | None = None,
    watch: str = "",
) -> Job[Steering]:
    """Make the background job that measures steering. Defaults are as in `steering`."""
    checkpoint = run.resolve(checkpoint)
    run.lab_setup.require_runner(checkpoint)
    if not (quantities := run.lab_setup.steerable_signals(checkpoint)):
        raise WorkbenchError("These episodes have no signal to steer along.")
    quantity = match_name(quantity or quantities[0], quantities, "quantity")
    watch = watch and match_name(watch, WATCHES, "watch")
    return analysis("Steering", _steering, run, checkpoint, quantity, event, step, watch)


def steering(
    runner: Runner, quantity: str, event: str = "", step: int | None = None, watch: str = ""
) -> Steering:
    """Measure the dose and the response.

    Args:
        runner: The network under test.
        quantity: A signal of its `steering_episodes`.
        event: With `step`, the moment, as in `Steer`.
        watch: Where to look for the response. Unless given, that is the next action. It is the
            whole episode if the quantity is constant within episodes, or all take one next action.
    """
    return run_to_completion(_measure_dose_response(runner, quantity, event, step, watch))


def _steering(run: AnyRun, checkpoint: int, *arguments: Any) -> Steps[Steering]:
    return _measure_dose_response(run.runner(checkpoint), *arguments)


def _measure_dose_response(
    runner: Runner, quantity: str, event: str, step: int | None, watch: str
) -> Steps[Steering]:
    limits = _step_limits(runner)
    event, step = runner.moment_of(event and match_name(event, list(limits), "event"), step)
    result = Steering(quantity, event, step, limits)
    try:
        direction = runner.direction(quantity, event, step)
        moments = runner.moments(runner.test_starts, event, step)
    except Unanswerable as error:
        return replace(result, why_not=error.args[0])
    reached = moments.steps >= 0
    if reached.sum() < FEWEST_EPISODES:
        few = Message("Only {count} test episodes reach that moment.", count=reached.sum())
        return replace(result, why_not=few)

    watches = WATCHES if moments.action else (WHOLE_EPISODE,)
    watch = match_name(watch or _usual_watch(runner, quantity, moments), watches, "watch")
    unit = round_number(0.8 * direction.deviation)
    if direction.between:
        unit = (direction.between[1] - direction.between[0]) / TEST_DOSE
    measured = replace(
        result,
        watch=watch,
        watches=watches,
        direction=direction,
        asked=unit * np.array(DOSES),
        tested=int(reached.sum()),
        reaching=float(reached.mean()),
        reach=runner.reach,
        moment_steps=moments.steps,
    )
    given = np.array([direction.within_range(moments.activity, dose) for dose in measured.asked])
    pushes = pushes_for(direction, given)

    along = moments.activity[reached] @ direction.vector
    played: list[Outcomes] = []
    with_responses = partial(_with_responses, measured, runner, given[:, reached], along)
    for amounts, vector in pushes:
        so_far = partial(with_responses, played[:]) if len(played) > len(DOSES) else None
        yield Advance(len(played), len(pushes), so_far)
        pushed = runner.pushed_activity(moments, amounts, vector)
        try:
            if watch == NEXT_ACTION and moments.action:
                outcomes = {"action": moments.action(pushed)}
            else:
                outcomes = runner.outcomes(runner.test_starts, moments.edits_setting(pushed))
        except WorkbenchError as error:
            if not played:  # the first play is unaltered
                raise
            why = Message("The agent cannot play from a pushed state: {error}", error=str(error))
            return replace(result, why_not=why)
        played.append({name: values[reached] for name, values in outcomes.items()})
    return with_responses(played)


def _step_limits(runner: Runner) -> dict[str, tuple[int, int]]:
    episodes = runner.steering_episodes
    limits = {}
    for event in dict.fromkeys([runner.usual_event, *runner.events]):
        steps = runner.events[event]
        before, after = steps[steps >= 0], (episodes.lengths - 1 - steps)[steps >= 0]
        limits[event] = (-int(np.median(before)), int(np.median(after))) if len(before) else (0, 0)
    return limits


def _usual_watch(runner: Runner, quantity: str, moments: Moments) -> str:
    episodes = runner.steering_episodes
    values = episodes.steps[quantity]
    is_constant = (values == values[episodes.first_rows][episodes.episode_of_row]).all()
    if is_constant or runner.usual_outcome(quantity) or not moments.action:
        return WHOLE_EPISODE
    actions = moments.action(moments.activity)[moments.steps >= 0]
    return WHOLE_EPISODE if (actions == actions[0]).all() else NEXT_ACTION


def _with_responses(
    result: Steering, runner: Runner, given: np.ndarray, along: np.ndarray, played: list[Outcomes]
) -> Steering:
    """Add the responses to the pushes that have been played so far."""
    assert result.direction
    measures = measures_of(played, runner.action_names, at_end=result.watch != NEXT_ACTION)
    responses = responses_of(measures, result.asked, given, result.direction.deviation)
    usual = runner.usual_outcome(result.quantity)
    if usual not in responses:
        unaltered = np.column_stack([values[0] for values in measures.values()])
        likeness = dict(zip(measures, np.nan_to_num(correlations(unaltered, along)), strict=True))
        # The controls allow for picking, among several responses, one that is moved.
        usual = max(measures, key=lambda n: (responses[n].beats_controls, abs(likeness[n])))
    return replace(result, responses=responses, usual=usual, given=given, measures=measures)


def as_json(result: Steering) -> dict[str, Any]:
    """Return the JSON values of a steering result.

    The usual response stands at the top level, and every response under "responses".
    """
    values: dict[str, Any] = {
        "event": result.event,
        "step": result.step,
        "finding": result.finding(),
        "verdict": result.verdict(),
        "follows": result.verdict() == SHOWN,
        "limits": result.limits(),
    }
    if not result.direction:
        return values | {"why_not": result.why_not}
    responses = {
        as_key(name): {
            "effect": response.effect[0],
            "effect_interval": response.effect[1:].T,
            "slope": response.slope.value,
            "slope_interval": response.slope.interval,
            "episodes": response.episodes,
            "random_effect": response.random,
            "random_slopes": response.random_slopes,
            "verdict": result.verdict(name),
            "follows": result.verdict(name) == SHOWN,
        }
        for name, response in result.responses.items()
    }
    return values | {
        "direction": result.direction.vector,
        "between": result.direction.between,
        "held_fixed": result.direction.held_fixed,
        "entangled": result.direction.entangled,
        "not_held": result.direction.not_held,
        "asked": result.asked,
        "random_asked": TEST_DOSE * result.unit * np.array([-1, 1]),
        "tested": result.tested,
        "watch": result.watch,
        "response": as_key(result.usual),
        **responses[as_key(result.usual)],
        "responses": responses,
    }


def slope_name(quantity: str, response: str) -> str:
    """Say in words what the slope of a response against a quantity is."""
    return Message(
        "change in {response} for each unit by which {quantity} is steered",
        response=translatable(response),
        quantity=translatable(quantity),
    )
