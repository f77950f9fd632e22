"""Playing a task again, with or without an intervention."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from workbench.core.directions import Direction, fit_direction
from workbench.core.dynamics import Dynamics
from workbench.core.episodes import Episodes, UnitGroup, neuron_names
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.interventions import (
    Clamp,
    Cut,
    Force,
    Forget,
    Intervention,
    Patch,
    Steer,
    require_valid,
)
from workbench.core.messages import Message, sentences, translatable
from workbench.core.moments import START, Moments, moments_in
from workbench.core.policy import Connection, Weights
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, Verdict

Starts = np.ndarray  # [episode]: seeds, or records that fix all that is random about an episode


@dataclass(frozen=True)
class Metric:
    """One number for each episode, by which an intervention is judged.

    Attributes:
        name: Its key in JSON.
        title: Its heading in a table.
        values: Gives [episode], with NaN where it does not apply.
        format: Of its values in a table, after they have been multiplied by `scale`.
    """

    name: str
    title: str
    values: Callable[[Episodes], np.ndarray]
    format: str = ".2f"
    scale: float = 1


def returns(episodes: Episodes) -> np.ndarray:
    return episodes.episodes["reward"]


@dataclass(frozen=True, eq=False)
class Override:
    """What any intervention but a cut does to the hidden state.

    Attributes:
        values: [episode, step, len(neurons)]. NaN leaves a neuron unchanged. An episode axis of
            length 1 is broadcast, and steps past the end reuse the last step.
        resets: Whether the state goes back to the first one before each update within its steps.
        only_at: [episode]: if given, the one step at which each episode's values are imposed.
        action: [number]: if given, it is taken within its steps.
    """

    neurons: Sequence[int]
    values: np.ndarray
    first_step: int = 0
    last_step: int | None = None
    resets: bool = False
    only_at: np.ndarray | None = None
    action: np.ndarray | None = None

    def of_episodes(self, which: slice) -> "Override":
        """For a runner that plays its starts in batches."""
        return replace(
            self,
            values=self.values[which] if len(self.values) > 1 else self.values,
            only_at=None if self.only_at is None else self.only_at[which],
        )

    def _covers(self, steps: np.ndarray | int) -> np.ndarray:
        last = np.inf if self.last_step is None else self.last_step
        return np.asarray((self.first_step <= steps) & (steps <= last))

    def resets_at(self, steps: np.ndarray | int) -> np.ndarray:
        """For each of `steps`, whether the state is reset before its update."""
        return np.asarray(self._covers(steps) & self.resets)

    def forces_at(self, steps: np.ndarray | int) -> np.ndarray:
        """For each of `steps`, whether `action` is taken there."""
        return np.asarray(self._covers(steps) & (self.action is not None))

    def each_step(self, count: int) -> Iterator[np.ndarray | None]:
        """Yield `at` for step 0, 1 and so on, as [episode, neuron]; None where all are free.

        Steps that impose the same values share one array.
        """
        imposed, is_constant = None, self.only_at is None and self.values.shape[1] == 1
        last = math.inf if self.last_step is None else self.last_step
        for step in itertools.count():
            is_covered = self.first_step <= step <= last and len(self.neurons) > 0
            if not is_covered or (self.only_at is not None and step not in self.only_at):
                imposed = None
            elif imposed is None or not is_constant:
                imposed = self.at(np.array([step]), count)[:, 0]
            yield imposed

    def at(self, steps: np.ndarray, count: int) -> np.ndarray:
        """[episode, one of `steps`, neuron] for a network of `count` neurons; NaN where free."""
        imposed = np.full((len(self.values), len(steps), count), np.nan, np.float32)
        neurons = np.array(self.neurons, int)
        if self.only_at is not None:
            episodes, places = np.nonzero(self.only_at[:, None] == steps)
            imposed[episodes[:, None], places[:, None], neurons] = self.values[episodes, 0]
            return imposed
        values = self.values[:, np.minimum(steps, self.values.shape[1] - 1)]
        imposed[:, :, neurons] = np.where(self._covers(steps)[:, None], values, np.nan)
        return imposed


@dataclass(frozen=True)
class Reach:
    """How far a change to a network's neurons reaches. Usually, all that reads them sees it.

    Attributes:
        note: If that is not so, the sentences that must go with any result of changing neurons.
        is_carried_only: Whether the change misses the action of its own step, and acts only on
            the state that is carried to the next step.
        has_other_memory: Whether the policy also remembers in a part of its state that has no
            neurons.
    """

    note: str = ""
    is_carried_only: bool = False
    has_other_memory: bool = False

    def limited(self, verdict: Verdict) -> Verdict:
        """Where a change misses part of the memory, finding no effect says nothing."""
        return CANNOT_TELL if verdict == NOT_SHOWN and self.has_other_memory else verdict

    def added_to(self, finding: str) -> str:
        """Return a finding, followed by the note."""
        return sentences(finding, self.note) if self.note else finding

    def qualified(self, measure: str) -> str:
        """Return the words for a measure, so that unlike changes are never averaged."""
        if not self.is_carried_only:
            return measure
        return Message(
            "{measure}, with only the carried state changed", measure=translatable(measure)
        )


FULL_REACH = Reach()


class Runner(ABC):
    """One network, ready to play its task. A subclass supplies `play`, and this does the rest.

    Attributes:
        units: The groups of its hidden state.
        held_out: Starts that training never saw, by the name of their condition. The lab uses the
            last, and an intervention's effect is given for each.
        metrics: The return first, then the study's own.
        weights: The arrays that `connections` name.
        connections: Those that can be drawn and cut.
        signals: The names of those, among `steering_episodes.steps`, that are held fixed when the
            direction of another is fitted.
        action_names: Of its discrete actions, or of the numbers in a continuous one, if known.
        forces_actions: Whether its `play` obeys an override's `forces_at`.
        activity_limit: The largest activity, either way, that a neuron can have.
    """

    units: Sequence[UnitGroup]
    held_out: Mapping[str, Starts]
    metrics: Sequence[Metric] = (Metric("reward", "Return", returns),)
    weights: Mapping[str, np.ndarray] = {}
    connections: Sequence[Connection] = ()
    signals: Sequence[str] = ()
    action_names: Sequence[str] = ()
    forces_actions = False
    activity_limit = math.inf

    @abstractmethod
    def play(
        self, starts: Starts, override: Override | None, weights: Weights | None, record: bool
    ) -> Episodes:
        """Play one episode from each start.

        Args:
            starts: [episode]
            override: When to reset the state before its update, and what to impose between the
                update and the choice of action.
            weights: To use in place of `self.weights`. An episode's first update keeps the
                original ones, because there is no earlier activity for a cut to remove.
            record: Whether to keep every step.
        """

    def rollout(
        self, starts: Starts, intervention: Intervention | None = None, *, record: bool = False
    ) -> Episodes:
        """Play one episode from each of `starts`. With `record`, every step is kept."""
        starts = np.asarray(starts)
        return self.play(starts, *self.resolve_intervention(starts, intervention), record)

    def replay(self, starts: Starts, intervention: Intervention | None = None) -> Episodes:
        """`rollout` with every step kept. A runner may leave out outputs, such as the value."""
        return self.rollout(starts, intervention, record=True)

    def rollouts(
        self, starts: Starts, interventions: Iterable[Intervention | None]
    ) -> Iterator[Episodes]:
        """`rollout` with each intervention in turn. A runner may play the next ones meanwhile."""
        for intervention in interventions:
            yield self.rollout(starts, intervention)

    def play_with_memory_of(
        self, starts: Starts, donors: Starts, averaged: bool = False
    ) -> Episodes:
        """Play each start with the state that its donor carried into the same step.

        The present observation still enters. Once a donor has ended, the state runs on from there.
        With `averaged`, the state is the mean over all donors that reach that step.
        """
        raise Unanswerable("This study's runner cannot give an episode the state of another.")

    def resolve_intervention(
        self, starts: Starts, intervention: Intervention | None
    ) -> tuple[Override | None, Weights | None]:
        """For `play`: changed weights for a cut, and otherwise an override."""
        if intervention is None:
            return None, None
        require_valid(intervention, len(self.neuron_names))
        neurons = list(intervention.neurons)
        match intervention:
            case Cut():
                return None, self._cut(intervention)
            case Forget(first, last):
                return Override((), np.empty((1, 1, 0)), first, last, resets=True), None
            case Force(action, first, last):
                if not self.forces_actions:
                    raise WorkbenchError("This study's runner cannot force an action")
                return Override((), np.empty((1, 1, 0)), first, last, action=np.array(action)), None
            case Steer():
                event, step = self.moment_of(intervention.event, intervention.step)
                return self.edit_for(self.moments(starts, event, step), intervention), None
            case Clamp(value=None):
                values = self.neuron_means[neurons][None, None]
            case Clamp(value=value):
                values = np.full((1, 1, len(neurons)), value)
            case Patch(donor=donor):
                donors = self._recorded(self.donor_starts(starts, donor))
                activity = donors.by_episode(donors.steps["hidden"][:, neurons])
                # An override repeats its last step, so this NaN ends the patch with its donor.
                values = np.pad(activity, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        return Override(neurons, values, intervention.first_step, intervention.last_step), None

    @cached_property
    def reach(self) -> Reach:
        """How far a change to the neurons reaches. Finding that out may run the user's code."""
        return FULL_REACH

    def reach_of(self, intervention: Intervention | None) -> Reach:
        """`reach` for an intervention that sets neurons. No other is limited."""
        return self.reach if isinstance(intervention, Clamp | Patch | Steer) else FULL_REACH

    @property
    def lab_starts(self) -> Starts:
        """The starts from which the lab's numbers come."""
        return list(self.held_out.values())[-1]

    def use_episodes(self, count: int) -> None:
        """Make the lab play this many episodes. Call it before anything has been played."""
        self.held_out = {name: _seeds(starts, 0, count) for name, starts in self.held_out.items()}

    def other_starts(self, count: int) -> Starts:
        """Return held-out starts that are not among the lab's."""
        return _seeds(self.lab_starts, int(np.ptp(_checked(self.lab_starts))) + 1, count)

    @cached_property
    def test_starts(self) -> Starts:
        """As many other held-out starts. What was fitted or chosen on the lab's is tested here."""
        return self.other_starts(len(self.lab_starts))

    @cached_property
    def neuron_names(self) -> list[str]:
        return neuron_names(self.units)

    @cached_property
    def baseline(self) -> Episodes:
        """The recorded episodes from `lab_starts`, with no intervention."""
        return self.rollout(self.lab_starts, record=True)

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """[neuron], over all steps of the baseline."""
        return np.asarray(self.baseline.steps["hidden"].mean(axis=0, dtype=float))

    def start_of(self, episode: Episodes) -> Starts:
        """[1]: from where to play a saved episode again."""
        return episode.episodes["seed"]

    def donor_starts(self, starts: Starts, donor: float | None) -> Starts:
        """The starts that a patch copies from: the seed `donor` for all, or else each seed + 1."""
        if donor is None:
            return np.asarray(starts + 1)
        if donor < 0 or not float(donor).is_integer():
            raise WorkbenchError(
                f"A donor is a seed, which is a whole number from 0, not {donor:g}"
            )
        return np.array([int(donor)])

    def ideal_returns(self, starts: Starts) -> np.ndarray | None:
        """[episode]: the most that any agent could earn, if that is known."""
        return None

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        """The update under a constant input: that of one episode's step, or with no `start`, 0."""
        raise Unanswerable("This study's runner does not give its network's update.")

    # Steering

    @cached_property
    def steering_episodes(self) -> Episodes:
        """The recorded episodes to which directions are fitted."""
        return self.baseline

    @cached_property
    def memoryless_activity(self) -> np.ndarray | None:
        """[row, neuron]: what each step of `steering_episodes` gives with no memory."""
        return None

    def moment_of(self, event: str | None, step: int | None) -> tuple[str, int]:
        """An event and a step, with the defaults that `Steer` describes filled in."""
        episodes = self.steering_episodes
        event = event or (episodes.events[0].name if episodes.events else START)
        if step is None:
            step = int(np.median(episodes.lengths)) // 2 if event == START else 0
        return event, step

    def direction(self, quantity: str, event: str, step: int) -> Direction:
        """Along which the state carries a signal, so many steps after an event."""
        if (key := (quantity, event, step)) not in self._directions:
            self._directions[key] = fit_direction(
                self.steering_episodes,
                quantity,
                self.signals,
                event,
                step,
                self.memoryless_activity,
            )
        return self._directions[key]

    def moments(self, starts: Starts, event: str, step: int) -> Moments:
        """The unaltered episodes from these starts, so many steps after an event."""
        if (key := (starts.tobytes(), event, step)) not in self._recent_moments:
            self._recent_moments[key] = self._moments(starts, event, step)
        return self._recent_moments[key]

    def edit_for(self, moments: Moments, steer: Steer) -> Override:
        """Return the edit that a `Steer` stands for, in episodes that are paused at its moment."""
        if not isinstance(steer.along, str):
            return self.steering_edit(moments, np.array([steer.amount]), np.array(steer.along))
        direction = self.direction(steer.along, *self.moment_of(steer.event, steer.step))
        amounts = direction.within_range(moments.activity, steer.amount)
        return self.steering_edit(moments, amounts, direction.vector)

    def steering_edit(self, moments: Moments, amounts: np.ndarray, vector: np.ndarray) -> Override:
        """Return the edit that adds `amounts` [episode or 1] of `vector` at each episode's moment.

        An episode is unaltered up to its moment, so the pushed state is known beforehand.
        """
        pushed = moments.activity + amounts[:, None] * vector
        pushed = np.clip(pushed, -self.activity_limit, self.activity_limit)
        return Override(range(len(vector)), pushed[:, None], only_at=moments.steps)

    def outcomes(self, starts: Starts, override: Override) -> dict[str, np.ndarray]:
        """What steering may change in a whole episode, each as [episode], with NaN for no value.

        Under "action" there may also be the last actions, as [episode, ...].
        """
        episodes = self.play(starts, override, None, True)
        outcomes = {metric.title.lower(): metric.values(episodes) for metric in self.metrics}
        if "action" in episodes.steps:
            last_rows = episodes.first_rows + episodes.lengths - 1
            outcomes["action"] = episodes.steps["action"][last_rows]
        return outcomes | {"length": episodes.lengths}

    def usual_outcome(self, quantity: str) -> str:
        """The one of `outcomes` that should follow a quantity; empty if the lab is to choose."""
        return ""

    def _moments(self, starts: Starts, event: str, step: int) -> Moments:
        return moments_in(self._recorded(starts), event, step)

    @cached_property
    def _directions(self) -> LRUCache[tuple[str, str, int], Direction]:
        return LRUCache(16)

    @cached_property
    def _recent_moments(self) -> LRUCache[tuple[bytes, str, int], Moments]:
        return LRUCache(4)

    @cached_property
    def _recent_recordings(self) -> LRUCache[bytes, Episodes]:
        return LRUCache(2)

    def _recorded(self, starts: Starts) -> Episodes:
        """A patch and all its controls copy from the same episodes."""
        if (key := starts.tobytes()) not in self._recent_recordings:
            self._recent_recordings[key] = self.replay(starts)
        return self._recent_recordings[key]

    def _cut(self, cut: Cut) -> Weights:
        for connection in self.connections:
            if cut.receiver in connection.receivers:
                break
        else:
            receivers = [name for connection in self.connections for name in connection.receivers]
            outputs = ", ".join(name for name in receivers if isinstance(name, str)) or "none"
            raise WorkbenchError(f"There is no output {cut.receiver!r} to cut; they are {outputs}")
        weights = {name: array.copy() for name, array in self.weights.items()}
        row, senders = list(connection.receivers).index(cut.receiver), list(cut.neurons)
        if not cut.zero:
            mean_drive = weights[connection.weight][row, senders] @ self.neuron_means[senders]
            weights[connection.bias][row] += mean_drive
        weights[connection.weight][row, senders] = 0
        return weights


def _checked(starts: Starts) -> Starts:
    if starts.dtype.kind not in "iu":
        raise Unanswerable("This runner's starts are not seeds, and it gives no others.")
    return starts


def _seeds(starts: Starts, offset: int, count: int) -> Starts:
    """Return `count` seeds in a row, which begin `offset` after the lowest of `starts`."""
    return np.asarray(_checked(starts).min() + offset + np.arange(count))
