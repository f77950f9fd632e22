"""One network watches another's episodes: it is given their inputs, and plays no environment.

`Runner.show` plays some episodes once and keeps their inputs, and any runner's `watch` then gives
its own states along them. A `Watcher` does the same one step at a time, as a follower must.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workbench.core.actor import Actor, Inputs, impose
from workbench.core.compression import Packed, is_worth_packing
from workbench.core.episodes import MOST_EPISODE_BYTES, Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.followers import Witnessed
from workbench.core.messages import Message, Verbatim, joined
from workbench.core.nests import leaves, map_arrays
from workbench.core.policy import State

_LONGEST_SPACE = 90  # characters of a space's description in an error


class ShownStep(NamedTuple):
    """One update of the playing network, for a batch of episodes.

    Attributes:
        inputs: Their images may be `Packed`.
        actions: [episode, ...]: the actions that the task was then given.
        playing: The indices of the episodes that have not ended. The other rows are stale.
    """

    inputs: Inputs
    actions: np.ndarray
    playing: np.ndarray

    def unpacked_inputs(self) -> Inputs:
        """Return the inputs as a policy takes them."""
        observations = map_arrays(
            lambda part: np.array(part) if isinstance(part, Packed) else part,
            self.inputs.observations,
        )
        return self.inputs._replace(observations=observations)


@dataclass(frozen=True, eq=False)
class Shown:
    """All that some episodes gave the network that played them.

    Attributes:
        batches: For each batch of episodes, its steps. In racing, a step is a decision.
    """

    batches: Sequence[Sequence[ShownStep]]

    @classmethod
    def from_rows(cls, episodes: Episodes, action_space: Any) -> "Shown":
        """Make one batch from the `observation` and `action` of recorded episodes."""
        observations, actions = episodes.steps["observation"], episodes.steps["action"]
        steps = []
        for step in range(episodes.lengths.max()):
            rows = episodes.first_rows + np.minimum(step, episodes.lengths - 1)
            inputs = Inputs(len(episodes), observations[rows], None, action_space)
            steps.append(ShownStep(inputs, actions[rows], np.flatnonzero(step < episodes.lengths)))
        return cls([steps])

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each episode's number of steps, as [episode]."""
        return np.concatenate([_is_playing(batch).sum(axis=1) for batch in self.batches])


class Showing:
    """A follower that collects the `Shown` of the episodes that it follows."""

    def __init__(self) -> None:
        self._batches: list[list[ShownStep]] = []
        self._bytes = 0

    def __call__(self, now: Witnessed) -> None:
        if now.step == 0:
            self._batches.append([])
        observations = map_arrays(
            lambda part: Packed(part) if is_worth_packing(part) else part, now.inputs.observations
        )
        inputs = now.whole_inputs()._replace(observations=observations)
        self._batches[-1].append(ShownStep(inputs, now.actions.copy(), now.playing))
        self._bytes += sum(part.nbytes for part in leaves(observations).values())
        if self._bytes > MOST_EPISODE_BYTES:
            raise WorkbenchError(
                f"These episodes' observations take more than {MOST_EPISODE_BYTES // 2**20} MiB, "
                "which is the limit. Use fewer episodes"
            )

    @property
    def shown(self) -> Shown:
        """The steps that have been followed so far."""
        return Shown(self._batches)


class Watched(NamedTuple):
    """A watching network's state after one step.

    Attributes:
        activity: [episode, neuron]
        carried: [episode, variable]: what it carries into the next step.
    """

    activity: np.ndarray
    carried: np.ndarray


class Watcher:
    """Gives a network the inputs of episodes that another plays, and keeps its state meanwhile.

    Args:
        actor: The watching network.
        running: Gives the block within which the network's code may run.
    """

    def __init__(
        self, actor: Actor, running: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        if not actor.units:
            raise Unanswerable("This policy has no neurons.")
        self._actor = actor
        self._running = running
        self._state: State = {}

    def see(self, now: Witnessed) -> Watched:
        """Take in one step, from within a follower. Step 0 begins a new batch."""
        inputs = now.whole_inputs() if self._actor.takes_previous else now.inputs
        with self._running():
            return self._update(now.step, ShownStep(inputs, now.actions, now.playing))

    def watch(self, shown: Shown) -> Episodes:
        """Return the episodes with this network's `hidden` and `carried`, each [row, ...]."""
        hidden, carried = [], []
        with self._running():
            for batch in shown.batches:
                states = [self._update(step, given) for step, given in enumerate(batch)]
                is_playing = _is_playing(batch)
                hidden.append(np.stack([state.activity for state in states], axis=1)[is_playing])
                carried.append(np.stack([state.carried for state in states], axis=1)[is_playing])
        steps = {"hidden": np.concatenate(hidden), "carried": np.concatenate(carried)}
        return Episodes(shown.lengths, steps, {}, self._actor.units)

    def actions_along(self, shown: Shown, supplied: np.ndarray) -> np.ndarray:
        """Return the actions [row, ...] that this network would take in the shown episodes.

        Args:
            supplied: [episode, step, variable]: the state that each step hands on in place of the
                network's own, or NaN to leave that.
        """
        actor, chosen, first = self._actor, [], 0
        with self._running():
            for batch in shown.batches:
                count, actions = batch[0].inputs.episodes, []
                state = actor.first_state(count)
                for step, given in enumerate(batch):
                    made = actor.step(given.unpacked_inputs(), state)
                    actions.append(made.actions)
                    state = actor.after_other_action(given.actions, made.state)
                    state = impose(
                        state, supplied[first : first + count, step], actor.carried_units
                    )
                chosen.append(np.stack(actions, axis=1)[_is_playing(batch)])
                first += count
        return np.concatenate(chosen)

    def _update(self, step: int, given: ShownStep) -> Watched:
        actor, inputs, actions = self._actor, given.unpacked_inputs(), given.actions
        if actor.takes_previous and inputs.previous is None:
            raise Unanswerable(
                "The watching policy takes the previous action, reward and info, which the "
                "playing runner does not give."
            )
        state = actor.update(inputs, self._state if step else actor.first_state(inputs.episodes))
        self._state = actor.after_other_action(actions, state)
        return Watched(actor.activity(self._state), actor.carried(self._state))


class ForgetfulWatcher(Watcher):
    """Gives the state that a watcher would have if it remembered only the clock and this step.

    Each step's inputs update the state of another episode of the batch, drawn at random.
    """

    def __init__(self, watcher: Watcher) -> None:
        super().__init__(watcher._actor, watcher._running)

    def _update(self, step: int, given: ShownStep) -> Watched:
        if not step:
            return super()._update(step, given)
        others = np.arange(given.inputs.episodes)
        cycle = np.random.default_rng(step).permutation(given.playing)
        others[cycle] = np.roll(cycle, 1)
        swapped = {name: part[others] for name, part in self._state.items()}
        super()._update(step, given)
        true, self._state = self._state, swapped
        forgetful = super()._update(step, given)
        self._state = true
        return forgetful


def _is_playing(batch: Sequence[ShownStep]) -> np.ndarray:
    """Return [episode, step]."""
    is_playing = np.zeros((batch[0].inputs.episodes, len(batch)), bool)
    for step, shown in enumerate(batch):
        is_playing[shown.playing, step] = True
    return is_playing


@dataclass(frozen=True, eq=False)
class TaskDescription:
    """What must agree for one network to watch another, and what else defines its task.

    Attributes:
        observation_space: A Gymnasium space, or None if the task declares none.
        action_space: The same, for its actions.
        settings: Values by name. Two tasks are compared on the names that both have.
    """

    observation_space: Any
    action_space: Any
    settings: Mapping[str, object] = field(default_factory=dict)


def compare_tasks(tasks: Mapping[str, TaskDescription]) -> str:
    """Return a sentence that names each setting in which these tasks differ, or "" if none does.

    Args:
        tasks: By the name of the network that plays each.

    Raises:
        WorkbenchError: If two have different observation spaces or action spaces.
    """
    (first_name, first), *others = tasks.items()
    for name, task in others:
        for kind, own, other in (
            ("observations", first.observation_space, task.observation_space),
            ("actions", first.action_space, task.action_space),
        ):
            if own != other:
                raise WorkbenchError(
                    f"{first_name} and {name} cannot be given the same episodes, since their "
                    f"{kind} differ: {_describe(own)} and {_describe(other)}"
                )
    values: dict[str, dict[str, None]] = {}
    for task in tasks.values():
        for setting, value in task.settings.items():
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            values.setdefault(setting, {})[text or "–"] = None
    differences = [
        Verbatim(f"{setting} ({' / '.join(texts)})")
        for setting, texts in values.items()
        if len(texts) > 1
    ]
    if not differences:
        return ""
    return Message("Their tasks differ in {settings}.", settings=joined(", ", *differences))


def _describe(space: Any) -> str:
    text = " ".join(str(space).split())
    return text if len(text) <= _LONGEST_SPACE else f"{text[: _LONGEST_SPACE - 45]}…{text[-44:]}"
