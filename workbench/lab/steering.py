"""Steering: push the state along a quantity's direction, and measure how the behaviour follows.

The direction is fitted on some episodes and tested on others, beside random directions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from workbench.compute.jobs import Advance, Job, Steps, analysis, finished
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.interventions import Steer, moment_name
from workbench.core.messages import Message, translatable
from workbench.core.names import as_key, matching
from workbench.core.runner import FULL_REACH, Reach, Runner
from workbench.core.statistics import Estimate, correlations, round_number
from workbench.core.steering import FEWEST_EPISODES, START, Direction, Moments, event_steps
from workbench.lab.ablations import CONTROLS, estimates, in_random_directions
from workbench.lab.paired import mean_difference, with_interval
from workbench.runs.study import AnyRun

NEXT_ACTION, WHOLE_EPISODE = WATCHES = ("the next action", "the whole episode")
DOSES = (-3, -2, -1, 1, 2, 3)  # in units of about one standard deviation of the quantity
TEST_DOSE = 2  # at which, both ways, the slope is taken and random directions are played

_MOST_COLUMNS = 8  # of an action

Outcomes = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Response:
    """How one measure of behaviour changes. Each episode is paired with itself unaltered.

    Attributes:
        effect: [mean or low or high, dose]
        slope: The change for one unit of the quantity, between the two test doses.
        episodes: How many have the measure at both of those.
        random: [direction, test dose]: the mean change in random directions.
        random_slopes: [direction]
    """

    effect: np.ndarray
    slope: Estimate
    episodes: int
    random: np.ndarray
    random_slopes: np.ndarray

    @property
    def rivals(self) -> int:
        """How many random directions have a slope as steep, either way."""
        return int((~(np.abs(self.random_slopes) < abs(self.slope.value))).sum())

    @property
    def steepest_random(self) -> float:
        return float(np.fmax.reduce(np.abs(self.random_slopes), initial=np.nan))

    @property
    def follows(self) -> bool:
        """Whether the slope's interval excludes 0, and no random direction's is as steep."""
        is_complete = len(self.random) == CONTROLS
        return is_complete and not self.rivals and (self.slope.low > 0 or self.slope.high < 0)


@dataclass(frozen=True, eq=False)
class Steering:
    """The dose and the response for one quantity at one moment.

    Attributes:
        step_limits: By event, the first and the last step from it that most episodes have.
        watch: One of `WATCHES`.
        watches: Those that this runner allows.
        why_not: If there is no result.
        asked: [dose], in the quantity's units.
        tested: How many episodes were steered.
        usual: The name of the response to show first.
        reach: How far a push reaches in this network.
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
    responses: Mapping[str, Response] = field(default_factory=dict)
    usual: str = ""
    reach: Reach = FULL_REACH

    @property
    def unit(self) -> float:
        return float(self.asked[DOSES.index(1)])

    def by(self, amount: float) -> Steer:
        return Steer(self.quantity, amount, self.step, self.event)

    def finding(self, name: str = "") -> str:
        """One sentence on a response, which is the usual one unless it is named."""
        slots = {
            "quantity": translatable(self.quantity),
            "moment": moment_name(self.event, self.step),
        }
        if self.why_not:
            template = "There is no steering of {quantity} {moment}. {why}"
            return Message(template, why=translatable(self.why_not), **slots)
        name = name or self.usual
        response = self.responses[name]
        if len(response.random) < CONTROLS:
            return ""
        if response.follows:
            template = (
                "Steering {quantity} {moment} moves {response} by {slope} for each unit asked, "
                "while the steepest of {total} random directions gives {steepest:.2g}."
            )
        else:
            template = (
                "Steering {quantity} {moment} is not shown to move {response} more than a random "
                "push does: the slope is {slope}, and {rivals} of {total} random directions have "
                "one as steep."
            )
        finding = Message(
            template,
            response=translatable(name),
            slope=with_interval(
                response.slope, "#.2g" if abs(response.slope.value) < 10 else ".0f"
            ),
            total=CONTROLS,
            steepest=response.steepest_random,
            rivals=response.rivals,
            **slots,
        )
        return self.reach.added_to(finding)


def steering_job(
    run: AnyRun,
    checkpoint: int | None,
    quantity: str = "",
    event: str = "",
    step: int | None = None,
    watch: str = "",
) -> Job[Steering]:
    """What is not given is chosen as `steering` does, and the quantity is the study's first."""
    checkpoint = run.resolve(checkpoint)
    run.study.require_runner(run, checkpoint)
    if not (quantities := run.study.steered(run, checkpoint)):
        raise WorkbenchError("These episodes have no signal to steer along.")
    quantity = matching(quantity or quantities[0], quantities, "quantity")
    watch = watch and matching(watch, WATCHES, "watch")
    return analysis("Steering", _steering, run, checkpoint, quantity, event, step, watch)


def steering(
    runner: Runner, quantity: str, event: str = "", step: int | None = None, watch: str = ""
) -> Steering:
    """Measure the dose and the response.

    Args:
        runner: The network under test.
        quantity: A signal of its `steering_episodes`.
        event: With `step`, the moment, as in `Steer`.
        watch: Where to look for the response. Unless given, that is the whole episode for a
            quantity that is constant within episodes, and otherwise the next action.
    """
    return finished(_measuring(runner, quantity, event, step, watch))


def _steering(run: AnyRun, checkpoint: int, *arguments: Any) -> Steps[Steering]:
    return _measuring(run.runner(checkpoint), *arguments)


def _measuring(
    runner: Runner, quantity: str, event: str, step: int | None, watch: str
) -> Steps[Steering]:
    limits = _step_limits(runner)
    event, step = runner.moment_of(event and matching(event, list(limits), "event"), step)
    found = Steering(quantity, event, step, limits)
    try:
        direction = runner.direction(quantity, event, step)
        moments = runner.moments(runner.test_starts, event, step)
    except Unanswerable as error:
        return replace(found, why_not=error.args[0])
    reached = moments.steps >= 0
    if reached.sum() < FEWEST_EPISODES:
        few = Message("Only {count} test episodes reach that moment.", count=reached.sum())
        return replace(found, why_not=few)

    watches = WATCHES if moments.action else (WHOLE_EPISODE,)
    watch = matching(watch or _usual_watch(runner, quantity, watches), watches, "watch")
    unit = round_number(0.8 * direction.deviation)
    found = replace(
        found,
        watch=watch,
        watches=watches,
        direction=direction,
        asked=np.round(unit * np.array(DOSES), 12),
        tested=int(reached.sum()),
        reach=runner.reach,
    )
    pushes = [found.by(amount) for amount in (0.0, *found.asked)]
    for steer in in_random_directions(found.by(0), runner):
        pushes += [replace(steer, amount=side * TEST_DOSE * unit) for side in (-1, 1)]

    play = _player(runner, moments, watch)
    along = moments.activity[reached] @ direction.vector
    played: list[Outcomes] = []
    for steer in pushes:
        so_far = partial(_with_responses, found, runner, played[:], along)
        yield Advance(len(played), len(pushes), so_far if len(played) > len(DOSES) else None)
        played.append({name: values[reached] for name, values in play(steer).items()})
    return _with_responses(found, runner, played, along)


def _step_limits(runner: Runner) -> dict[str, tuple[int, int]]:
    episodes = runner.steering_episodes
    limits = {}
    for event in [*(known.name for known in episodes.events), START]:
        steps = event_steps(episodes, event)
        before, after = steps[steps >= 0], (episodes.lengths - 1 - steps)[steps >= 0]
        limits[event] = (-int(np.median(before)), int(np.median(after))) if len(before) else (0, 0)
    return limits


def _usual_watch(runner: Runner, quantity: str, watches: Sequence[str]) -> str:
    episodes = runner.steering_episodes
    values = episodes.steps[quantity]
    is_constant = (values == values[episodes.first_rows][episodes.episode_of_row]).all()
    return WHOLE_EPISODE if is_constant or runner.usual_outcome(quantity) else watches[0]


def _player(runner: Runner, moments: Moments, watch: str) -> Callable[[Steer], Outcomes]:
    def play(steer: Steer) -> Outcomes:
        override = runner.pushing(moments, steer)
        if watch == NEXT_ACTION and moments.action:
            return {"action": moments.action(override.values[:, 0])}
        return runner.outcomes(runner.test_starts, override)

    return play


def _with_responses(
    found: Steering, runner: Runner, played: Sequence[Outcomes], along: np.ndarray
) -> Steering:
    """`played` is unaltered, each dose, and then each random direction at both test doses."""
    measures = {name: np.array([outcomes[name] for outcomes in played]) for name in played[0]}
    if "action" in measures:
        actions = _action_measures(measures.pop("action"), runner.action_names, found.watch)
        measures = {**actions, **measures}
    measures = {name: values.astype(float) for name, values in measures.items()}
    responses = {name: _response(values, found.unit) for name, values in measures.items()}

    usual = runner.usual_outcome(found.quantity)
    if usual not in responses:
        # From the unaltered episodes alone, or we would be picking the luckiest result.
        unaltered = np.column_stack([values[0] for values in measures.values()])
        usual = list(measures)[np.nan_to_num(np.abs(correlations(unaltered, along))).argmax()]
    return replace(found, responses=responses, usual=usual)


def _action_measures(actions: np.ndarray, names: Sequence[str], watch: str) -> Outcomes:
    """From [push, episode, ...] to measures [push, episode]: numbers, or shares of choices."""
    components = np.moveaxis(actions.reshape(*actions.shape[:2], -1), 2, 0)
    measures: dict[str, np.ndarray] = {}
    for index, values in enumerate(components[:_MOST_COLUMNS]):
        if values.dtype.kind != "f":
            prefix = f"{index} = " if len(components) > 1 else ""
            measures |= _shares(values.astype(int), () if prefix else names, prefix)
        elif len(names) == len(components):
            measures[names[index]] = values
        else:
            measures[Message("action {number}", number=index)] = values
    if watch == NEXT_ACTION:
        return measures
    return {
        Message("{name} at the end", name=translatable(name)): values
        for name, values in measures.items()
    }


def _shares(chosen: np.ndarray, names: Sequence[str], prefix: str) -> dict[str, np.ndarray]:
    """Of the commonest choices. Of just two, the second says it all."""
    choices, counts = np.unique(chosen, return_counts=True)
    if 0 <= choices[0] <= choices[-1] < len(names):
        labels = dict(enumerate(map(translatable, names)))
    else:
        commonest = sorted(choices[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]].tolist())
        labels = {n: Message("action {number}", number=f"{prefix}{n}") for n in commonest}
    return {
        Message("the share of {action}", action=label): chosen == choice
        for choice, label in list(labels.items())[1 if len(labels) == 2 else 0 :]
    }


def _response(values: np.ndarray, unit: float) -> Response:
    """From one measure's values [push, episode]."""
    changes = values[1:] - values[0]
    doses, random = changes[: len(DOSES)], changes[len(DOSES) :]
    random = random[: len(random) // 2 * 2].reshape(-1, 2, values.shape[1])
    span = 2 * TEST_DOSE * unit
    slopes = (doses[DOSES.index(TEST_DOSE)] - doses[DOSES.index(-TEST_DOSE)]) / span
    slopes = slopes[~np.isnan(slopes)]
    return Response(
        effect=estimates(doses),
        slope=mean_difference(slopes),
        episodes=len(slopes),
        random=estimates(random)[0],
        random_slopes=estimates((random[:, 1] - random[:, 0]) / span)[0],
    )


def as_json(found: Steering) -> dict[str, Any]:
    """The usual response stands at the top level, and every one under `responses`."""
    values: dict[str, Any] = {"event": found.event, "step": found.step, "finding": found.finding()}
    if not found.direction:
        return values | {"why_not": found.why_not}
    responses = {
        as_key(name): {
            "effect": response.effect[0],
            "effect_interval": response.effect[1:].T,
            "slope": response.slope.value,
            "slope_interval": response.slope[1:],
            "episodes": response.episodes,
            "random_effect": response.random,
            "random_slopes": response.random_slopes,
            "follows": response.follows,
        }
        for name, response in found.responses.items()
    }
    return values | {
        "direction": found.direction.vector,
        "held_fixed": found.direction.held_fixed,
        "entangled": found.direction.entangled,
        "asked": found.asked,
        "random_asked": TEST_DOSE * found.unit * np.array([-1, 1]),
        "tested": found.tested,
        "watch": found.watch,
        "response": as_key(found.usual),
        **responses[as_key(found.usual)],
        "responses": responses,
    }
