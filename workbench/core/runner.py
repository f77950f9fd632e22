"""Playing a task again, with or without an intervention."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import ClassVar

import numpy as np
from cachetools import LRUCache

from workbench.core.dynamics import Dynamics
from workbench.core.edits import NO_EDITS, Edits, StateFunction, StateMap
from workbench.core.episodes import Episodes, UnitGroup, neuron_names
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.places import RunPlace
from workbench.core.policy import Connection, Weights
from workbench.core.reach import FULL_REACH, Reach
from workbench.core.starts import HeldOutStarts
from workbench.core.starts import Starts as Starts
from workbench.core.steering_support import SteeringSupport
from workbench.core.watching_support import WatchingSupport


@dataclass(frozen=True)
class Metric:
    """One number for each episode, by which an intervention is judged.

    Attributes:
        name: The metric's key in JSON.
        title: The metric's heading in a table.
        values: Gives [episode], with NaN where it does not apply.
        format: The format of its values in a table, once they are multiplied by `scale`.
    """

    name: str
    title: str
    values: Callable[[Episodes], np.ndarray]
    format: str = ".2f"
    scale: float = 1


def returns(episodes: Episodes) -> np.ndarray:
    """Return each episode's total reward, as [episode]."""
    return episodes.episodes["reward"]


class BaseIntervention(ABC):
    """What a runner asks of an intervention. `core/interventions.py` has the kinds.

    Attributes:
        sets_neurons: Whether it changes neurons inside the step, and so is limited by a `Reach`.
        is_added_last: Whether its edits depend on what the others do to the episode.
    """

    sets_neurons: ClassVar[bool] = False
    is_added_last: ClassVar[bool] = False

    @abstractmethod
    def require_valid(self, count: int) -> None:
        """Raise `WorkbenchError` unless the intervention suits a network of `count` neurons."""

    @abstractmethod
    def edits(self, runner: "Runner", starts: Starts, others: Edits) -> Edits:
        """Return the edits to add to `others`, for the episodes from `starts`."""


Change = BaseIntervention | StateMap | Edits | StateFunction | None
Changed = Change | Sequence[Change]  # one change, or several at once


class Runner(HeldOutStarts, SteeringSupport, WatchingSupport):
    """One network, ready to play its task. A subclass supplies `play`, and this does the rest.

    Attributes:
        units: The groups of its hidden state.
        held_out: Starts that training never saw, by the name of their condition.
        metrics: The return first, then the study's own.
        weights: The arrays that `connections` name.
        connections: The weight matrices that can be drawn and cut.
        action_names: Names for its discrete actions, or a continuous one's numbers, if known.
        forces_actions: Whether its `play` obeys an override's forced actions.
        maps_state: Whether its `play` obeys an override's `maps`, and not only `resets_at`.
        calls_functions: Whether its `play` obeys an override's `functions`.
        has_followers: Whether its `play` obeys an override's `followers`.
        has_saved_signals: Whether its `steering_episodes` may have signals that playing lacks.
        held_steps: How many of the task's steps each of its decisions lasts.
        open_runner: Gives the runner of another saved run's checkpoint. A saved run's has this.
        memory_event: The event at which experiments edit the memory, or "" for every step.
        memory_step: How many steps after that event they do so by default.
        timed_choice: The one of `outcomes`, a step, that is its choice in place of the last action.
        choice_step: The step whose action is its choice, if its task ends with no decision.
    """

    units: Sequence[UnitGroup]
    metrics: Sequence[Metric] = (Metric("reward", "Return", returns),)
    weights: Mapping[str, np.ndarray] = {}
    connections: Sequence[Connection] = ()
    action_names: Sequence[str] = ()
    forces_actions = False
    maps_state = False
    calls_functions = False
    has_followers = False
    has_saved_signals = False
    held_steps = 1
    open_runner: "Callable[[RunPlace, int], Runner] | None" = None
    memory_event = ""
    memory_step = 0
    timed_choice = ""
    choice_step: int | None = None
    _mean_precision: type = np.float64  # in which donors' states are added up

    def __init_subclass__(cls) -> None:
        """Reset the abilities of a subclass that has its own `play`, unless it declares them."""
        super().__init_subclass__()
        if "play" in vars(cls):
            for ability in {"maps_state", "calls_functions", "has_followers"} - vars(cls).keys():
                setattr(cls, ability, False)

    @abstractmethod
    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        """Play one episode from each start. Call `rollout`, which checks its arguments first.

        Args:
            starts: [episode]
            override: What to change, if anything. Every runner resets the state before the updates
                that `resets_at` names, and imposes `at` between the update and the action.
            weights: To use in place of `self.weights`. An episode's first update keeps the
                original ones, because there is no earlier activity for a cut to remove.
            record: Whether to keep every step.
        """

    def rollout(
        self, starts: Starts, intervention: Changed = None, *, record: bool = False
    ) -> Episodes:
        """Play one episode from each start, and return the episodes.

        Args:
            starts: [episode]: seeds, or for capture scenarios.
            intervention: A `Clamp`, a `Cut` and so on, or a list of them, which all act at once.
                Two that set the same neuron, or force an action, at the same step are refused.
                The plain runner also takes a function `f(step, state)`, which returns the state
                to carry into that step, as a dict of arrays [episode, unit].
            record: Whether to keep every step.

        Example:
            >>> from workbench import Clamp, Forget, open_run
            >>> runner = open_run("capture").runner()
            >>> changes = [Clamp(3, value=0), Forget(5, 5)]
            >>> episodes = runner.rollout(runner.lab_starts[:10], changes, record=True)
            >>> len(episodes), float(episodes.steps["hidden"][:, 3].max())
            (10, 0.0)
        """
        starts = np.atleast_1d(starts)
        edits = self.edits_for(starts, intervention)
        return self.play(starts, edits or None, edits.weights, record)

    def replay(self, starts: Starts, intervention: Changed = None) -> Episodes:
        """Play as `rollout` does, and keep every step. Outputs such as the value may be left out.

        Example:
            >>> from workbench import open_run
            >>> runner = open_run("capture").runner()
            >>> runner.replay(runner.lab_starts[:2]).steps["hidden"].shape[1]
            40
        """
        return self.rollout(starts, intervention, record=True)

    def replay_with_signals(self, starts: Starts, edits: Edits) -> Episodes | None:
        """Return `replay` with a column for each true signal, or None if followers read them."""
        return None

    def rollouts(self, starts: Starts, interventions: Iterable[Changed]) -> Iterator[Episodes]:
        """Yield `rollout` for each intervention in turn. A runner may play the next ones meanwhile.

        Example:
            >>> from workbench import Clamp, open_run
            >>> runner = open_run("capture").runner()
            >>> played = runner.rollouts(runner.lab_starts[:10], map(Clamp, range(3)))
            >>> [len(episodes) for episodes in played]
            [10, 10, 10]
        """
        return self.rollouts_from((np.atleast_1d(starts), each) for each in interventions)

    def rollouts_from(self, rollouts: Iterable[tuple[Starts, Changed]]) -> Iterator[Episodes]:
        """Yield `rollout` for each `(starts, intervention)`. A runner may play several at once."""
        return starmap(self.rollout, rollouts)

    def edits_for(self, starts: Starts, intervention: Changed) -> Edits:
        """Return the edits that some interventions stand for, if this runner can make them all."""
        changes = intervention if isinstance(intervention, list | tuple) else [intervention]
        if sum(map(_is_added_last, changes)) > 1:
            raise WorkbenchError("A rollout can steer only once. Add up the directions instead")
        edits = NO_EDITS
        for change in sorted(changes, key=_is_added_last):
            edits += self._edits_of(change, starts, edits)
            self._require_able(edits, len(starts))
        return edits

    def _edits_of(self, change: object, starts: Starts, others: Edits) -> Edits:
        if isinstance(change, BaseIntervention):
            change.require_valid(len(self.neuron_names))
            return change.edits(self, starts, others)
        if isinstance(change, StateMap):
            return Edits(maps=(change,))
        if change is None or isinstance(change, Edits):
            return change or NO_EDITS
        if callable(change) and not isinstance(change, type):
            return Edits(functions=(change,))
        raise WorkbenchError(f"{change!r} is not an intervention, such as Clamp(3) or Forget()")

    def _require_able(self, edits: Edits, episodes: int) -> None:
        """Refuse any edit that `play` would ignore."""
        if edits.forced and not self.forces_actions:
            raise WorkbenchError("This study's runner cannot force an action")
        if edits.functions and not self.calls_functions:
            raise Unanswerable("This study's runner cannot apply a function to its state.")
        if edits.followers and not self.has_followers:
            raise Unanswerable(
                "This study's runner cannot replace its state as an episode unfolds."
            )
        for edit in edits.maps:
            if not self.maps_state and not (edit.is_reset and edit.only_at is None):
                raise Unanswerable("This study's runner cannot apply a map to its state.")
            edit.require_valid(episodes, sum(group.size for group in self.carried_units))

    def cached_replay(self, starts: Starts, edits: Edits = NO_EDITS) -> Episodes:
        """Return `replay`, with the last unaltered episodes cached, since controls reuse them."""
        if edits:
            return self.replay(starts, edits)
        if (key := starts.tobytes()) not in self._recent_recordings:
            self._recent_recordings[key] = self.replay(starts)
        return self._recent_recordings[key]

    @property
    def carried_units(self) -> Sequence[UnitGroup]:
        """The groups of variables that go from one step to the next, on which a `StateMap` acts."""
        return self.units

    def carried_states(self, starts: Starts) -> np.ndarray:
        """Return [episode, step, variable]: the state that an unaltered episode carries into steps.

        It is NaN at step 0 and once the episode is over, so it can be a `StateMap`'s offset.

        Example:
            >>> from workbench import open_run
            >>> runner = open_run("capture").runner()
            >>> runner.carried_states(runner.lab_starts[:3])[:, 5].shape
            (3, 40)
        """
        if self.carried_units != self.units:
            raise Unanswerable("This study's runner cannot give an episode the state of another.")
        episodes = self.cached_replay(starts)
        states = episodes.by_episode(episodes.steps["hidden"])
        return np.pad(states, ((0, 0), (1, 1), (0, 0)), constant_values=np.nan)

    def play_with_memory_of(
        self, starts: Starts, donors: Starts, averaged: bool = False
    ) -> Episodes:
        """Play each start with the state that its donor carried into the same step.

        The present observation still enters. Once a donor has ended, the state runs on from there.
        With `averaged`, the state is the mean over all donors that reach that step.

        Example:
            >>> from workbench import open_run
            >>> runner = open_run("capture").runner()
            >>> len(runner.play_with_memory_of(runner.lab_starts[:10], runner.other_starts(10)))
            10
        """
        if not self.maps_state:
            raise Unanswerable("This study's runner cannot give an episode the state of another.")
        states = self.carried_states(donors)
        if averaged:
            playing = np.isfinite(states[:, :, :1]).sum(axis=0)
            total: np.ndarray = np.nansum(states, axis=0, dtype=self._mean_precision)
            states = (total / np.where(playing, playing, np.nan))[None]
        return self.rollout(starts, StateMap(offset=states))

    @cached_property
    def reach(self) -> Reach:
        """How far a change to the neurons reaches. Finding that out may run the user's code."""
        return FULL_REACH

    def reach_of(self, intervention: BaseIntervention | None) -> Reach:
        """Return `reach` for an intervention that sets neurons. No other is limited."""
        return self.reach if intervention and intervention.sets_neurons else FULL_REACH

    @cached_property
    def neuron_names(self) -> list[str]:
        """The name of each column of the hidden state."""
        return neuron_names(self.units)

    @cached_property
    def baseline(self) -> Episodes:
        """The recorded episodes from `lab_starts`, with no intervention."""
        return self.rollout(self.lab_starts, record=True)

    @cached_property
    def steering_episodes(self) -> Episodes:
        return self.baseline

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """Each neuron's mean activity [neuron] over all steps of the baseline."""
        return np.asarray(self.baseline.steps["hidden"].mean(axis=0, dtype=float))

    def ideal_returns(self, starts: Starts) -> np.ndarray | None:
        """Return the most that any agent could earn from each start, or None if it is unknown."""
        return None

    def timed_out(self, episodes: Episodes) -> np.ndarray:
        """Return whether a time limit ended each episode, as [episode]."""
        never = np.zeros(len(episodes), bool)
        facts = episodes.episodes
        return np.asarray(facts.get("truncated", never) > facts.get("terminated", never))

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        """Return the update under a constant input: that of an episode's step, or else 0."""
        raise Unanswerable("This study's runner does not give its network's update.")

    def outcomes(self, starts: Starts, edits: Edits) -> dict[str, np.ndarray]:
        """Return what steering may change in a whole episode, each as [episode] with NaN for none.

        Under "action" there may also be the last actions, as [episode, ...].
        """
        episodes = self.rollout(starts, edits, record=True)
        actions, last_rows = episodes.steps.get("action"), np.cumsum(episodes.lengths) - 1
        return self._outcomes_of(episodes, None if actions is None else actions[last_rows])

    def _outcomes_of(self, episodes: Episodes, last: np.ndarray | None) -> dict[str, np.ndarray]:
        outcomes = {metric.title.lower(): metric.values(episodes) for metric in self.metrics}
        return outcomes | ({} if last is None else {"action": last}) | {"length": episodes.lengths}

    def actions_at(self, starts: Starts, edits: Edits, steps: np.ndarray | None) -> np.ndarray:
        """Return the action [episode, number] at each one's step, or with None its last action.

        It is NaN for an episode that does not reach its step among `steps` [episode].
        """
        episodes = self.replay(starts, edits)
        if "action" not in episodes.steps:
            raise Unanswerable("This study's runner does not record its actions.")
        steps = episodes.lengths - 1 if steps is None else steps
        is_reached = (steps >= 0) & (steps < episodes.lengths)
        actions = episodes.steps["action"][episodes.first_rows + np.where(is_reached, steps, 0)]
        return np.where(is_reached[:, None], actions.reshape(len(starts), -1), np.nan)

    @cached_property
    def has_discrete_actions(self) -> bool:
        """Whether its actions are categories, and not numbers."""
        return self.replay(self.lab_starts[:1]).steps["action"].dtype.kind != "f"

    @cached_property
    def _recent_recordings(self) -> LRUCache[bytes, Episodes]:
        return LRUCache(2)


def _is_added_last(change: object) -> bool:
    return isinstance(change, BaseIntervention) and change.is_added_last
