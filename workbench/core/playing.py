"""The loop of the plain runner: a policy plays a batch of environments, under some edits."""

from collections.abc import Callable, Container, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.core import policy_checks as checks
from workbench.core.actor import Actor, Inputs, Step
from workbench.core.carried_state import Carry, edited_state, followed_state
from workbench.core.distributions import RandomStreams
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.env_batch import EnvBatch
from workbench.core.episodes import MOST_STEPS, Episodes, never_ends
from workbench.core.followers import Witnessed
from workbench.core.info_words import EpisodeWords, Vocabulary, texts_now
from workbench.core.observations import named_arrays
from workbench.core.policy import State
from workbench.core.signals import Signals
from workbench.core.tape import Tape


@dataclass(frozen=True)
class Recorder:
    """What to record besides the rows that every episode has.

    Attributes:
        signals: Functions that are read before each step, and so describe its observation.
        watch: A function that is called with each environment before its step, as to render it.
        signal_names: Gains the name of each signal, also of those that come from `info`.
        imitated: [step, ...]: actions that the task is given in place of the policy's own, which
            are still the ones that are recorded.
        vocabulary: Gains the names of the events and the texts in `info`.
        observed: Takes the parts of a step's observations, and returns what to record of them.
    """

    signals: Signals = field(default_factory=dict)
    watch: Callable[[Any], None] | None = None
    signal_names: dict[str, None] = field(default_factory=dict)
    imitated: np.ndarray | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    observed: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]] = dict


class Decision(NamedTuple):
    """One step of a batch, once the policy has chosen and before the task takes the actions.

    Attributes:
        before: The state that the update started from.
        made: The updated state and the actions.
        activity: [episode, neuron] of the updated state, or None if it has no neurons.
        playing: The indices of the episodes that have not ended. The other rows are stale.
    """

    step: int
    inputs: Inputs
    before: State
    made: Step
    activity: np.ndarray | None
    playing: np.ndarray


@dataclass(frozen=True)
class Play:
    """A policy in a batch of environments.

    Attributes:
        actor: The policy, with its own weights.
        sample: Whether to draw the actions, and not take the most likely ones.
        edits: For these episodes.
        changed_actor: The policy with the edits' weights, if they have any.
        true_signals: The functions whose values followers are told.
    """

    envs: EnvBatch
    actor: Actor
    sample: bool
    edits: Edits = NO_EDITS
    changed_actor: Actor | None = None
    true_signals: Signals = field(default_factory=dict)

    def decisions(
        self,
        carry: Carry | None = None,
        imitated: np.ndarray | None = None,
        with_outputs: bool = False,
        rewarded: Callable[[np.ndarray], None] | None = None,
    ) -> Iterator[Decision]:
        """Yield each step until all episodes have ended. Leave the loop to play no further.

        Args:
            carry: Gives the state that a step's update starts from.
            imitated: [step, episode, ...]: the actions that the task takes, in place of the chosen.
            with_outputs: Whether to compute the policy's outputs, such as its value.
            rewarded: Is given the rewards [episode] that follow each decision.
        """
        envs, edits, actor = self.envs, self.edits, self.changed_actor or self.actor
        count, starts, space = len(envs), envs.starts, envs.action_space
        envs.reset()
        streams = RandomStreams(starts.tolist(), space) if self.sample else None
        state = self.actor.first_state(count)
        impositions = edits.each_step(sum(group.size for group in actor.units))
        for step, imposed in zip(range(MOST_STEPS), impositions, strict=False):
            playing, observations = envs.playing, envs.observations()
            uniforms = streams.next_uniforms() if streams else None
            previous = envs.previous() if actor.takes_previous else None
            inputs = Inputs(count, observations, previous, space, uniforms)
            before = carry(step, inputs, state) if carry else state
            before = edited_state(actor, edits, step, before, count)
            # The first update has no earlier activity for a cut to remove.
            updater = None if step else self.actor
            made = actor.step(inputs, before, imposed, with_outputs, updater, edits.action_at(step))
            state = made.state
            activity = actor.activity(state) if actor.units else None
            if activity is not None and not np.isfinite(activity).all():
                groups = {f"The state {group.name!r}": state[group.name] for group in actor.units}
                checks.require_finite(groups, playing, starts, step)
            checks.require_finite({"The action": made.actions}, playing, starts, step)
            yield Decision(step, inputs, before, made, activity, playing)

            if edits.followers:
                truth = partial(self._truth, inputs, {*made.outputs, *named_arrays(observations)})
                carried = actor.carried(state)
                now = Witnessed(step, inputs, made.actions, carried, playing, truth, envs.previous)
                state = followed_state(actor, edits, now, state)
            rewards = envs.step(made.actions if imitated is None else imitated[step])
            checks.require_finite({"The reward": rewards}, playing, starts, step)
            if rewarded:
                rewarded(rewards)
            if not len(envs.playing):
                return
        raise never_ends(starts[envs.playing[0]])

    def to_the_end(self, carry: Carry | None = None) -> Episodes:
        """Play every episode out, and return them without their steps."""
        for _ in self.decisions(carry):
            pass
        return self.envs.endings(self.actor.units)

    def recorded(self, recorder: Recorder) -> Iterator[Episodes]:
        """Play every episode out, and then yield each in turn with all its steps."""
        envs = self.envs
        words = [EpisodeWords(recorder.vocabulary) for _ in range(len(envs))]
        imitated = None if recorder.imitated is None else recorder.imitated[:, None]
        with closing(Tape()) as tape:

            def add_row(rewards: np.ndarray) -> None:
                tape.add(now.playing, columns | {"reward": rewards})

            for now in self.decisions(None, imitated, with_outputs=True, rewarded=add_row):
                columns = recorder.observed(named_arrays(now.inputs.observations))
                columns |= {"action": now.made.actions}
                columns |= {} if now.activity is None else {"hidden": now.activity}
                columns |= now.made.outputs
                for index in now.playing.tolist():
                    if recorder.watch:
                        recorder.watch(envs.envs[index])
                    words[index].read(envs.infos[index], now.step)
                signals = envs.signals(recorder.signals, columns)
                recorder.signal_names.update(dict.fromkeys(signals))
                columns |= signals
            for index, own in enumerate(words):
                # The last observation has no row, so its events count as the last step's.
                own.read(envs.infos[index], int(envs.lengths[index]) - 1)
            for index, own in enumerate(words):
                ended = envs.endings(self.actor.units, slice(index, index + 1))
                facts = {**ended.episodes, **own.facts(taken=ended.episodes)}
                yield replace(ended, steps=tape.rows_of(index), episodes=facts, events=own.events())

    def _truth(self, inputs: Inputs, taken: Container[str]) -> dict[str, np.ndarray]:
        """Return what followers are told. A policy that hides entries of its input names them."""
        name_entries = getattr(self.actor.policy, "entries_as_signals", None)
        entries = name_entries(inputs.observations) if name_entries else {}
        signals = texts_now(self.envs.infos) | self.envs.signals(self.true_signals, taken)
        return {f"env_{n}" if n in entries else n: signals[n] for n in signals} | entries
