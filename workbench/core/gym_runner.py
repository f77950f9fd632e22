"""The plain runner: any policy in any Gymnasium environment."""

from collections.abc import Callable, Container, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from workbench.core import policy_checks as checks
from workbench.core.actor import Actor, Inputs
from workbench.core.carried_state import (
    Carry,
    StatesAlong,
    edited_state,
    followed_state,
    from_donors,
    mean_donor,
    without_memory,
)
from workbench.core.distributions import RandomStreams
from workbench.core.dynamics import Dynamics
from workbench.core.edits import NO_EDITS, Edits, with_weights
from workbench.core.env_calls import reset, running_environment
from workbench.core.episodes import MOST_STEPS, Episodes, UnitGroup, never_ends
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.followers import Witnessed
from workbench.core.info_words import EpisodeWords, Vocabulary, texts_now
from workbench.core.messages import Message
from workbench.core.moments import START, Moments
from workbench.core.nests import map_arrays
from workbench.core.observations import named_arrays, stack_observations
from workbench.core.paused import Paused, held_at, moments_of
from workbench.core.policy import Policy, State, Weights
from workbench.core.policy_trials import OTHER_MEMORY, reach_of, trial_inputs
from workbench.core.previous import Previous
from workbench.core.runner import Reach, Runner, Starts
from workbench.core.signals import OWN_COLUMNS, Signals, numbers_in, read_signals, require_signals
from workbench.core.tape import Tape
from workbench.core.task_names import action_names_of
from workbench.core.user_errors import user_code
from workbench.core.watching import Showing, Shown, TaskDescription, Watcher

FIRST_HELD_OUT_SEED = 1_000_000
LAB_EPISODES = 200
BATCH = 64  # episodes that are played side by side

_MOST_TRIAL_STEPS = 200

Pause = Callable[[int, Inputs, State, State, np.ndarray], bool]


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
    """

    signals: Signals = field(default_factory=dict)
    watch: Callable[[Any], None] | None = None
    signal_names: dict[str, None] = field(default_factory=dict)
    imitated: np.ndarray | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)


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
            return action_names_of(self._new_envs(1, stack)[0])

    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        edits, recorder = (
            with_weights(override, weights),
            Recorder(self.signal_functions) if record else None,
        )
        return Episodes.concatenate(list(self.one_by_one(starts, edits, recorder)))

    def one_by_one(
        self, starts: Starts, edits: Edits = NO_EDITS, recorder: Recorder | None = None
    ) -> Iterator[Episodes]:
        """Play as `play` does, but yield each episode in turn, so that they need not all fit."""
        actor, imitated = self.actor, recorder.imitated if recorder else None
        if edits.weights:
            with user_code("The policy"):
                changed = self.actor.policy.with_weights({**self.weights, **edits.weights})
                actor = Actor(changed, self.units)
        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                with closing(Tape()) as tape:
                    batch_edits = edits.of_episodes(batch)
                    taken = None if imitated is None else imitated[:, None]
                    endings = self._play_batch(
                        envs, starts[batch], actor, batch_edits, recorder, tape, imitated=taken
                    )
                    for index, ended in enumerate(endings):
                        yield replace(ended, steps=tape.rows_of(index)) if recorder else ended

    def play_with_memory_of(
        self, starts: Starts, donors: Starts, averaged: bool = False
    ) -> Episodes:
        """Play each start with its donor's whole state, which may exceed a map's variables."""
        endings, mean = [], None
        if averaged:
            with closing(self._batches(len(donors))) as batches:
                mean = mean_donor(
                    self._states_along(envs, donors[batch_of_donors], None)
                    for envs, batch_of_donors in batches
                )
        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                donated = mean or self._states_along(envs, donors[batch], None)
                carry = from_donors(self.actor, donated)
                endings += self._play_batch(envs, starts[batch], self.actor, carry=carry)
        return Episodes.concatenate(endings)

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        self.watcher()  # which refuses a policy that has no neurons
        showing = Showing()
        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                self._play_batch(
                    envs,
                    starts[batch],
                    self.actor,
                    Edits(followers=(showing,)),
                    pause=lambda step, *_: step >= most_steps,
                )
        return showing.shown

    def watcher(self) -> Watcher:
        return Watcher(self.actor)

    def describe_task(self) -> TaskDescription:
        with ExitStack() as stack:
            env = self._new_envs(1, stack)[0]
            spec = env.spec
            settings = {"task": spec.id if spec else type(env.unwrapped).__name__}
            if spec:
                arguments = {**spec.kwargs, "max_episode_steps": spec.max_episode_steps}
                settings |= {
                    name: value
                    for name, value in arguments.items()
                    if isinstance(value, int | float | str) and name != "render_mode"
                }
            spaces = (getattr(env, f"{kind}_space", None) for kind in ("observation", "action"))
            return TaskDescription(next(spaces), next(spaces), settings)

    def actions_at(self, starts: Starts, edits: Edits, steps: np.ndarray | None) -> np.ndarray:
        """Return the actions without recording the episodes, and play no further than they need."""
        if edits.weights:
            return super().actions_at(starts, edits, steps)
        chosen = np.zeros((0, 0))

        def keep(batch: slice, step: int, actions: np.ndarray, playing: np.ndarray) -> bool:
            nonlocal chosen
            if not chosen.size:
                chosen = np.full((len(starts), actions[0].size), np.nan)
            now = playing if steps is None else playing[steps[batch][playing] == step]
            chosen[batch][now] = actions.reshape(len(actions), -1)[now]
            return steps is not None and step >= steps[batch].max()

        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                own, acted = edits.of_episodes(batch), partial(keep, batch)
                self._play_batch(envs, starts[batch], self.actor, own, acted=acted)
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
        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                own = None if wanted is None else wanted[:, batch]
                carry = None if means is None else without_memory(self.actor, means, own)
                longest = max(map(len, actions[batch]))
                padded = [
                    taken[np.minimum(range(longest), len(taken) - 1)] for taken in actions[batch]
                ]
                states = self._states_along(envs, starts[batch], carry, np.stack(padded, axis=1))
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

    def _states_along(
        self,
        envs: list[Any],
        starts: Starts,
        carry: Carry | None,
        imitated: np.ndarray | None = None,
    ) -> StatesAlong:
        """Play a batch, and return each step's updated state and who was playing [episode]."""
        states = []

        def keep(step: int, _: Inputs, __: State, state: State, playing: np.ndarray) -> bool:
            states.append((map_arrays(np.copy, state), np.isin(range(len(envs)), playing)))
            return imitated is not None and step + 1 == len(imitated)

        self._play_batch(envs, starts, self.actor, pause=keep, carry=carry, imitated=imitated)
        return states

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self.actor, self.trials(self.lab_starts[:1]))

    def trials(self, start: Starts) -> list[Inputs]:
        """Return a few steps of inputs on which to try the policy, from the episode of `start`."""
        met: list[Inputs] = []

        def pause(at: int, inputs: Inputs, *_: object) -> bool:
            met.append(inputs)
            return at >= _MOST_TRIAL_STEPS

        with closing(self._batches(1)) as batches:
            for envs, _ in batches:
                self._play_batch(envs, start, self.actor, pause=pause)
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
        paused: list[Paused] = []

        def pause(batch: slice, at: int, *moment: Any) -> bool:
            if at == step:
                paused.append(Paused(batch, *moment))
            return at >= step

        with closing(self._batches(len(starts))) as batches:
            for envs, batch in batches:
                at_step = partial(pause, batch)
                self._play_batch(envs, starts[batch], self.actor, pause=at_step)
        return paused

    def _true_signals(
        self,
        envs: list[Any],
        infos: list[Any],
        playing: np.ndarray,
        taken: Container[str],
        inputs: Inputs,
    ) -> dict[str, np.ndarray]:
        """Return what followers are told. A policy that hides entries of its input names them."""
        name_entries = getattr(self.policy, "entries_as_signals", None)
        entries = name_entries(inputs.observations) if name_entries else {}
        recorder = Recorder({**self.signal_functions, **self.followers_signals})
        signals = texts_now(infos) | _signals(recorder, envs, infos, playing, taken)
        return {f"env_{n}" if n in entries else n: signals[n] for n in signals} | entries

    def _batches(self, count: int) -> Generator[tuple[list[Any], slice]]:
        """Yield open environments, and which of the `count` episodes they are to play."""
        done = 0
        while done < count:
            with ExitStack() as stack:
                envs = self._new_envs(min(BATCH, count - done), stack)
                yield envs, slice(done, done + len(envs))
            done += len(envs)

    def _new_envs(self, count: int, stack: ExitStack) -> list[Any]:
        """Open `count` environments, or just one if `make_env` always gives the same object."""
        envs: list[Any] = []
        while len(envs) < count:
            with user_code("Making the environment"):
                env = self.make_env()
            if not hasattr(env, "__enter__"):  # a vector environment, for example
                raise WorkbenchError(
                    "GymRunner's function must return a single gymnasium.Env, "
                    f"and not a {type(env).__name__}"
                )
            if envs and env.unwrapped is envs[0].unwrapped:
                break
            envs.append(stack.enter_context(env))
        return envs

    def _play_batch(
        self,
        envs: list[Any],
        starts: Starts,
        actor: Actor,
        edits: Edits = NO_EDITS,
        recorder: Recorder | None = None,
        tape: Tape | None = None,
        pause: Pause | None = None,
        carry: Carry | None = None,
        imitated: np.ndarray | None = None,
        acted: Callable[[int, np.ndarray, np.ndarray], bool] | None = None,
    ) -> list[Episodes]:
        """Play a batch until all have ended, and return each episode without its steps.

        `pause` is given each step's number, its inputs, the state before and after its update,
        and who still plays. It ends the batch by returning True. `carry` gives the state that a
        step's update starts from. The task takes any `imitated` actions [step, episode, ...] in
        place of the policy's. `acted` is a `pause` that gets the step, the actions and who plays.
        """
        count = len(envs)
        lengths, returns = np.zeros(count, int), np.zeros(count)
        terminated, truncated = np.zeros((2, count), bool)
        space = getattr(envs[0], "action_space", None)
        with running_environment():
            seen, infos = map(list, zip(*map(reset, envs, starts), strict=True))
        streams = RandomStreams(starts.tolist(), space) if self.sample else None
        step_before = partial(Previous.at_start, space, infos)
        state = self.actor.first_state(count)
        playing = np.arange(count)
        words = [EpisodeWords(recorder.vocabulary) for _ in envs] if recorder else []
        impositions = edits.each_step(len(self.neuron_names))
        for step, imposed in zip(range(MOST_STEPS), impositions, strict=False):
            with running_environment():
                observations = stack_observations(seen)
            uniforms = streams.next_uniforms() if streams else None
            previous = step_before() if actor.takes_previous else None
            inputs = Inputs(count, observations, previous, space, uniforms)
            before = carry(step, inputs, state) if carry else state
            before = edited_state(actor, edits, step, before, count)
            # The first update has no earlier activity for a cut to remove.
            updater = None if step else self.actor
            made = actor.step(
                inputs, before, imposed, bool(recorder), updater, edits.action_at(step)
            )
            state, actions = made.state, made.actions
            activity = self.actor.activity(state) if self.units else None
            if activity is not None and not np.isfinite(activity).all():
                groups = {f"The state {group.name!r}": state[group.name] for group in self.units}
                checks.require_finite(groups, playing, starts, step)
            checks.require_finite({"The action": actions}, playing, starts, step)
            if pause and pause(step, inputs, before, state, playing):
                break
            if acted and acted(step, actions, playing):
                break
            if recorder:
                columns = named_arrays(observations) | {"action": actions}
                columns |= {} if activity is None else {"hidden": activity}
                columns |= made.outputs
                columns |= _signals(recorder, envs, infos, playing, columns)
                for i in playing.tolist():
                    words[i].read(infos[i], step)
            if edits.followers:
                taken = {*made.outputs, *named_arrays(observations)}
                truth = partial(self._true_signals, envs, infos, playing, taken, inputs)
                seen_now = Witnessed(
                    step, inputs, actions, actor.carried(state), playing, truth, step_before
                )
                state = followed_state(actor, edits, seen_now, state)
            if imitated is not None:
                actions = imitated[step]

            rewards = np.zeros(count)
            given = actions.copy()  # an environment may clip its action in place
            with running_environment():
                for i in playing.tolist():
                    outcome = envs[i].step(given[i])
                    seen[i], rewards[i], terminated[i], truncated[i], infos[i] = outcome
            step_before = partial(_previous, envs, actions, rewards, infos)
            checks.require_finite({"The reward": rewards}, playing, starts, step)
            if recorder and tape:
                tape.add(playing, columns | {"reward": rewards})
            lengths[playing] += 1
            returns += rewards
            playing = np.flatnonzero(~(terminated | truncated))
            if not len(playing):
                break
        else:
            raise never_ends(starts[playing[0]])

        names = starts.dtype.names
        facts = {name: starts[name] for name in names} if names else {"seed": starts}
        facts |= {"reward": returns, "terminated": terminated, "truncated": truncated}
        ended = []
        for index, info in enumerate(infos):
            own = {name: values[[index]] for name, values in facts.items()}
            own |= {name: np.array([n]) for name, n in numbers_in(info or {}, "final_").items()}
            events = []
            if recorder:
                # The last observation has no row, so its events count as the last step's.
                words[index].read(info, int(lengths[index]) - 1)
                own |= words[index].facts(taken=own)
                events = words[index].events()
            ended.append(Episodes(lengths[[index]], {}, own, self.units, events))
        return ended


def _previous(
    envs: list[Any], actions: np.ndarray, rewards: np.ndarray, infos: list[Any]
) -> Previous:
    told = list(map(_reward_as_trained, envs, rewards))
    return Previous.of(actions, np.array(told, float), infos)


def _reward_as_trained(env: Any, reward: float) -> float:
    """Return the reward as the policy saw it in training, which a wrapper may have scaled."""
    is_scaled = env.has_wrapper_attr("scaled_reward")
    return float(env.get_wrapper_attr("scaled_reward") if is_scaled else reward)


def _signals(
    recorder: Recorder,
    envs: list[Any],
    infos: list[dict[str, Any]],
    playing: np.ndarray,
    taken: Container[str],
) -> dict[str, np.ndarray]:
    """Return each signal as [episode], with NaN for no value. A `taken` name gains a prefix."""
    columns: dict[str, np.ndarray] = {}
    for index in playing.tolist():
        if recorder.watch:
            recorder.watch(envs[index])
        if not infos[index] and not recorder.signals:
            continue
        from_functions = read_signals(recorder.signals, envs[index])
        for name, value in (
            from_functions | numbers_in(infos[index] or {}) | from_functions
        ).items():
            if name in taken or name in OWN_COLUMNS:
                name = f"env_{name}"
            if name not in columns:
                columns[name] = np.full(len(envs), np.nan)
                recorder.signal_names[name] = None
            columns[name][index] = value
    return columns
