"""The plain runner: any policy in any Gymnasium environment."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import spaces

from workbench.core.actor import Actor, Inputs
from workbench.core.carried_state import Carry, StatesAlong, from_donors, mean_donor, without_memory
from workbench.core.dynamics import Dynamics
from workbench.core.edits import NO_EDITS, Edits, with_weights
from workbench.core.env_batch import EnvBatch, env_batches, open_envs
from workbench.core.episodes import MOST_STEPS, Episodes, UnitGroup
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.memoryless import has_only_neurons, sampled_activity
from workbench.core.messages import Message
from workbench.core.moments import START, Moments
from workbench.core.nests import map_arrays
from workbench.core.observation_features import reduced_observations, small_observations
from workbench.core.packing import Part, play_in_parts
from workbench.core.paused import Paused, held_at, moments_of
from workbench.core.playing import Play, Recorder
from workbench.core.policy import Policy, Weights
from workbench.core.policy_trials import OTHER_MEMORY, reach_of, trial_inputs
from workbench.core.reach import Reach
from workbench.core.runner import Changed, Runner, Starts
from workbench.core.signals import Signals, require_signals
from workbench.core.task_names import action_names_of
from workbench.core.user_errors import user_code
from workbench.core.watching import Showing, Shown, TaskDescription, Watcher

FIRST_HELD_OUT_SEED = 1_000_000
LAB_EPISODES = 200
BATCH = 64  # episodes that are played side by side

_WIDE_BATCH = 200  # if nothing is recorded, and the network and its observation are small
_MOST_IN_WIDE_BATCH = 512  # neurons and numbers of the observation
_MOST_TRIAL_STEPS = 200


class GymRunner(Runner):
    """Plays any policy in any Gymnasium environment. Each fast runner is tested against it.

    A start is a seed for `reset`, or a record whose fields are its `options`. The numbers in an
    environment's `info` are recorded as signals, beside the observation that they came with.
    `info["event"]` names events, and any other text in `info` is a fact of the episode.

    Args:
        make_env: A Gymnasium id, or a function that makes a new environment.
        policy: The policy to play.
        units: The groups of the policy's state that are neurons. Unless given, they are all those
            whose names do not begin with an underscore.
        episodes: How many held-out episodes the lab plays. Their seeds begin at 1,000,000.
        sample: Whether to draw each action from the policy's distribution, with a random stream
            for each episode. Otherwise the most likely action is taken.
        signals: Functions of the environment, by name, that give the truth behind each
            observation. The lab reads them from the state, and steers along them.

    Example:
        >>> from workbench import open_run
        >>> from workbench.capture.environment import ObjectCaptureEnv
        >>> from workbench.capture.network import ElmanPolicy
        >>> runner = GymRunner(ObjectCaptureEnv, ElmanPolicy(open_run("capture").weights()))
        >>> def halve(step, state):
        ...     return {"hidden": state["hidden"] / 2}
        >>> len(runner.rollout([0, 1, 2], halve))
        3
    """

    forces_actions = maps_state = calls_functions = has_followers = True
    usual_event = START

    def __init__(
        self,
        make_env: Callable[[], Any] | str,
        policy: Policy,
        units: Sequence[UnitGroup] = (),
        episodes: int = LAB_EPISODES,
        sample: bool = False,
        signals: Signals | None = None,
    ) -> None:
        if isinstance(make_env, str):
            import gymnasium

            make_env = partial(gymnasium.make, make_env)
        if hasattr(make_env, "unwrapped") and not callable(make_env):
            raise WorkbenchError(
                "GymRunner opens an environment for each episode, so give a function that makes "
                'one, such as lambda: gymnasium.make("CartPole-v1"), and not the environment itself'
            )
        if not callable(make_env):
            raise WorkbenchError(
                "GymRunner takes a Gymnasium id or a function that makes the environment, "
                f"and not a {type(make_env).__name__}"
            )
        require_signals(signals or {})
        self.make_env = make_env
        self.signal_functions = signals or {}
        self.followers_signals: Signals = {}  # further ones, which are read for followers alone
        self.policy = policy
        self.actor = Actor(policy, units)
        self.units = self.actor.units
        self.sample = sample
        self.held_out = {"": FIRST_HELD_OUT_SEED + np.arange(episodes)}
        self.weights = getattr(policy, "weights", {})
        self.connections = getattr(policy, "connections", ())

    @property
    def carried_units(self) -> Sequence[UnitGroup]:
        return self.actor.carried_units

    @cached_property
    def action_names(self) -> Sequence[str]:  # type: ignore[override]
        """The names in the environment's `metadata["action_names"]`, if it has any."""
        with ExitStack() as stack:
            return action_names_of(open_envs(self.make_env, 1, stack)[0])

    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        edits = with_weights(override, weights)
        if not record:
            (played,) = self._play_each([Part(starts, edits)])
            return played
        recorder = Recorder(self.signal_functions)
        return Episodes.concatenate(list(self.one_by_one(starts, edits, recorder)))

    def replay(self, starts: Starts, intervention: Changed = None) -> Episodes:
        """Play as `rollout` does, and keep every step, but no observation of over 512 numbers."""
        if getattr(self.policy, "hidden_entries", ()):  # which become signals
            return super().replay(starts, intervention)
        return self._recorded(np.atleast_1d(starts), intervention, small_observations)

    @cached_property
    def baseline(self) -> Episodes:
        """The recorded episodes from `lab_starts`. Each image is reduced to 512 numbers."""
        return self._recorded(
            self.lab_starts,
            None,
            lambda seen: reduced_observations(seen) | small_observations(seen),
        )

    def _recorded(self, starts: Starts, intervention: Changed, observed: Any) -> Episodes:
        if type(self).play is not GymRunner.play:  # a subclass's own must see every rollout
            return self.rollout(starts, intervention, record=True)
        recorder = Recorder(self.signal_functions, observed=observed)
        edits = self.edits_for(starts, intervention)
        return Episodes.concatenate(list(self.one_by_one(starts, edits, recorder)))

    def rollouts_from(self, rollouts: Iterable[tuple[Starts, Changed]]) -> Iterator[Episodes]:
        """Yield each `rollout`. Several clamps are played in one batch."""
        if type(self).play is not GymRunner.play:  # a subclass's own must see every rollout
            return super().rollouts_from(rollouts)
        return self._play_each(
            Part(starts, self.edits_for(starts, one)) for starts, one in rollouts
        )

    def play_part(self, part: Part) -> Episodes:
        """Play one part of a rollout, and return its episodes without their steps."""
        size = BATCH if part.is_local else len(part.starts)
        with self._plays(part.starts, part.edits, size) as plays:
            return Episodes.concatenate([play.to_the_end() for play, _ in plays])

    def one_by_one(
        self, starts: Starts, edits: Edits = NO_EDITS, recorder: Recorder | None = None
    ) -> Iterator[Episodes]:
        """Record as `play` does, but yield each episode in turn, so that they need not all fit."""
        with self._plays(starts, edits) as plays:
            for play, _ in plays:
                yield from play.recorded(recorder or Recorder())

    def play_with_memory_of(
        self, starts: Starts, donors: Starts, averaged: bool = False
    ) -> Episodes:
        """Play each start with its donor's whole state, which may exceed a map's variables."""
        mean = None
        if averaged:
            with self._plays(donors) as plays:
                mean = mean_donor(_states_along(play) for play, _ in plays)
        endings = []
        with self._plays(starts) as plays:
            for play, batch in plays:
                envs = play.envs.envs
                donated = mean or _states_along(replace(play, envs=EnvBatch(envs, donors[batch])))
                carry = from_donors(self.actor, donated)
                endings.append(play.to_the_end(carry))
        return Episodes.concatenate(endings)

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        self.watcher()  # which refuses a policy that has no neurons
        showing = Showing()
        with self._plays(starts, Edits(followers=(showing,))) as plays:
            for play, _ in plays:
                next(islice(play.decisions(), most_steps, None), None)
        return showing.shown

    def watcher(self) -> Watcher:
        return Watcher(self.actor)

    def describe_task(self) -> TaskDescription:
        with ExitStack() as stack:
            env = open_envs(self.make_env, 1, stack)[0]
            spec = env.spec
            settings = {"task": spec.id if spec else type(env.unwrapped).__name__}
            if spec:
                arguments = {**spec.kwargs, "max_episode_steps": spec.max_episode_steps}
                settings |= {
                    name: value
                    for name, value in arguments.items()
                    if isinstance(value, int | float | str) and name != "render_mode"
                }
            both = (getattr(env, f"{kind}_space", None) for kind in ("observation", "action"))
            return TaskDescription(next(both), next(both), settings)

    def outcomes(self, starts: Starts, edits: Edits) -> dict[str, np.ndarray]:
        """Return the outcomes without recording the steps, unless a metric may read them."""
        if self.metrics is not Runner.metrics or type(self).play is not GymRunner.play:
            return super().outcomes(starts, edits)
        endings, last_actions = [], []
        with self._plays(starts, edits, size=self.part_size) as plays:
            for play, _ in plays:
                for now in play.decisions():
                    if not now.step:
                        last_actions.append(now.made.actions.copy())
                    last_actions[-1][now.playing] = now.made.actions[now.playing]
                endings.append(play.envs.endings(self.units))
        return self._outcomes_of(Episodes.concatenate(endings), np.concatenate(last_actions))

    def actions_at(self, starts: Starts, edits: Edits, steps: np.ndarray | None) -> np.ndarray:
        """Return the actions without recording the episodes, and play no further than they need."""
        chosen = np.zeros((0, 0))
        with self._plays(starts, edits) as plays:
            for play, batch in plays:
                for now in play.decisions():
                    actions, rows = now.made.actions.reshape(len(play.envs), -1), now.playing
                    if not chosen.size:
                        chosen = np.full((len(starts), actions.shape[1]), np.nan)
                    rows = rows if steps is None else rows[steps[batch][rows] == now.step]
                    chosen[batch][rows] = actions[rows]
                    if steps is not None and now.step >= steps[batch].max():
                        break
        return chosen

    def activity_along(
        self,
        starts: Starts,
        actions: Sequence[np.ndarray],
        means: np.ndarray | None,
        wanted: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield each episode's activity [step, neuron], when the task is given these actions.

        Args:
            starts: [episode]
            actions: Each episode's [step, ...], so that the task shows what it showed before.
            means: [step, neuron]: if given, the policy plays `without_memory`, from these.
            wanted: [step, episode]: with `means`, the only rows that need to be right.
        """
        with self._plays(starts) as plays:
            for play, batch in plays:
                longest = max(map(len, actions[batch]))
                padded = [
                    taken[np.minimum(range(longest), len(taken) - 1)] for taken in actions[batch]
                ]
                imitated = np.stack(padded, axis=1)
                if means is not None and wanted is not None and has_only_neurons(self.actor):
                    own = wanted[:longest, batch]
                    activity = sampled_activity(self.actor, play.envs, imitated, means, own)
                    lengths = play.envs.lengths
                else:
                    carry = None if means is None else without_memory(self.actor, means)
                    states = _states_along(play, carry, imitated)
                    activity = np.stack([self.actor.activity(state) for state, _ in states], axis=1)
                    lengths = np.sum([is_playing for _, is_playing in states], axis=0)
                if lengths.tolist() != list(map(len, actions[batch])):
                    raise Unanswerable("The task does not repeat its episodes.")
                yield from (rows[:length] for rows, length in zip(activity, lengths, strict=True))

    @cached_property
    def memoryless_activity(self) -> np.ndarray:
        actions = np.split(self.baseline.steps["action"], self.baseline.first_rows[1:])
        means = self.baseline.mean_by_step(self.baseline.steps["hidden"])
        return np.concatenate(list(self.activity_along(self.lab_starts, actions, means)))

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self.actor, self.trials(self.lab_starts[:1]))

    def trials(self, start: Starts) -> list[Inputs]:
        """Return a few steps of inputs on which to try the policy, from the episode of `start`."""
        with self._plays(start[:1]) as plays:
            play, _ = next(plays)
            met = [now.inputs for now in islice(play.decisions(), _MOST_TRIAL_STEPS + 1)]
        return trial_inputs(met)

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        return self.dynamics_from(self.steering_episodes, start, step)

    def dynamics_from(self, recorded: Episodes, start: Starts | None, step: int) -> Dynamics:
        """Return `dynamics`, with the visited states of these episodes."""
        if self.reach.has_other_memory:
            raise Unanswerable(OTHER_MEMORY)
        paused = self._play_until(self.lab_starts[:1] if start is None else start, step)
        if not paused:
            raise Unanswerable(Message("This episode does not reach step {step}.", step=step))
        return held_at(self.actor, paused[0], start is None, recorded.steps["hidden"])

    def _moments(self, starts: Starts, event: str, step: int, edits: Edits) -> Moments:
        if event != START or edits:
            return super()._moments(starts, event, step, edits)
        moments = moments_of(self.actor, self._play_until(starts, step), len(starts), step)
        return replace(moments, action=None) if self.reach.is_carried_only else moments

    def _play_until(self, starts: Starts, step: int) -> list[Paused]:
        """Play no further than this step. Batches that have all ended by then are left out."""
        with self._plays(starts) as plays:
            return [
                Paused(batch, now.inputs, now.before, now.made.state, now.playing)
                for play, batch in plays
                for now in islice(play.decisions(), max(step, 0), max(step + 1, 0))
            ]

    def _play_each(self, rollouts: Iterable[Part]) -> Iterator[Episodes]:
        neurons, play_parts = len(self.neuron_names), partial(map, self.play_part)
        return play_in_parts(rollouts, neurons, self.part_size, play_parts)

    def _plays(
        self, starts: Starts, edits: Edits = NO_EDITS, size: int | None = None
    ) -> AbstractContextManager[Iterator[tuple[Play, slice]]]:
        """Open each batch of the episodes in turn, and say which of the `starts` it plays."""
        changed, signals = None, {**self.signal_functions, **self.followers_signals}
        if edits.weights:
            with user_code("The policy"):
                policy = self.actor.policy.with_weights({**self.weights, **edits.weights})
                changed = Actor(policy, self.units)

        def each() -> Generator[tuple[Play, slice]]:
            with closing(env_batches(self.make_env, starts, size or BATCH)) as batches:
                for envs, batch in batches:
                    own = edits.of_episodes(batch)
                    yield Play(envs, self.actor, self.sample, own, changed, signals), batch

        return closing(each())

    @cached_property
    def part_size(self) -> int:
        """How many unrecorded episodes to play at once. Ended ones still cost the network time."""
        numbers = math.inf
        with ExitStack() as stack, suppress(AttributeError, ValueError, NotImplementedError):
            numbers = spaces.flatdim(open_envs(self.make_env, 1, stack)[0].observation_space)
        return _WIDE_BATCH if numbers + len(self.neuron_names) <= _MOST_IN_WIDE_BATCH else BATCH


def _states_along(
    play: Play, carry: Carry | None = None, imitated: np.ndarray | None = None
) -> StatesAlong:
    """Play a batch, and return each step's updated state and who was playing [episode]."""
    states = []
    for now in islice(play.decisions(carry, imitated), None if imitated is None else len(imitated)):
        is_playing = np.zeros(len(play.envs), bool)
        is_playing[now.playing] = True
        states.append((map_arrays(np.copy, now.made.state), is_playing))
    return states
