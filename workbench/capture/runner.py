"""The fast runner: a checkpoint's network, playing the task in a compiled kernel."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from workbench.capture import network
from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.constants import (
    ACTIONS,
    CATCH,
    CAUGHT,
    CONDITIONS,
    MISSED,
    OUTCOMES,
    VANISHING,
    Condition,
)
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.planner import best_rewards, ideal_distances
from workbench.capture.scenarios import FIELDS, SCENARIO, CaptureStream, arrivals, draw, generator
from workbench.capture.signals import given_true_signals, true_signals
from workbench.compute.jobs import Job
from workbench.core.actor import Actor
from workbench.core.dynamics import Dynamics
from workbench.core.edits import Edits, StateMap, with_weights
from workbench.core.episodes import MOST_STEPS, Episodes, Event, UnitGroup
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.events import named_events
from workbench.core.followers import Witnessed
from workbench.core.gym_runner import GymRunner
from workbench.core.messages import Message
from workbench.core.moments import Moments, moments_in
from workbench.core.policy import Weights
from workbench.core.runner import Metric, Runner, Starts, returns
from workbench.core.watching import Shown, TaskDescription, Watcher

EPISODES = 2000  # in each held-out condition
STEERED = {"arrival step": "the step of the catch", "arrival y": "the agent's y at the catch"}
CAPTURE_RATE = 1  # its index in `CaptureRunner.metrics`

_loaded_sizes: set[int] = set()  # of the networks whose kernel this process has loaded


def units_of(neurons: int) -> list[UnitGroup]:
    """Return the network's single group of neurons, whose activity lies within ±0.5."""
    return [UnitGroup("hidden", neurons, limit=0.5)]


def caught(episodes: Episodes) -> np.ndarray:
    """Whether the agent caught the object in each episode, as [episode]."""
    return np.asarray(episodes.episodes["outcome"] == "caught")


def unseen(episodes: Episodes) -> np.ndarray:
    """Whether the object is in the invisible region at each step, as [row]."""
    x = episodes.steps["object_x"]
    left = episodes.episodes["invisible_from"][episodes.episode_of_row]
    right = episodes.episodes["invisible_to"][episodes.episode_of_row]
    return np.asarray((left <= x) & (x <= right))


def with_vanishing(episodes: Episodes) -> Episodes:
    """Return the episodes with the first unseen step as their one event."""
    is_unseen = episodes.by_episode(unseen(episodes)) == 1
    steps = np.where(is_unseen.any(axis=1), is_unseen.argmax(axis=1), -1)
    return replace(episodes, events=[Event(VANISHING, steps)])


def _catch_distance(episodes: Episodes) -> np.ndarray:
    return np.where(caught(episodes), episodes.episodes["distance"], np.nan)


class CaptureRunner(Runner):
    """Plays the capture task in a compiled kernel.

    A start is a scenario, and a patch's donor is a speed: the same launch at that speed.

    Args:
        task: The rules.
        parameters: All the weights, as `network.py` lays them out.
    """

    metrics = (
        Metric("reward", "Reward", returns, ".3f"),
        Metric("capture_rate", "Caught, %", caught, scale=100),
        Metric("distance", "Distance", _catch_distance),
        Metric("last_step", "Last step", lambda episodes: episodes.lengths - 1),
    )
    signals = (*STEERED, "agent y")
    action_names = ACTIONS
    forces_actions = maps_state = has_followers = True
    memory_event = VANISHING
    timed_choice = STEERED["arrival step"]
    memory_step = 1  # the state that is computed at the vanishing is carried into the next step
    activity_limit = 0.5

    def __init__(self, task: CaptureTaskConfig, parameters: np.ndarray) -> None:
        self.task = task
        self.parameters = parameters
        self.neurons = int(parameters.shape[1])
        self.units = units_of(self.neurons)
        self.weights = network.named_weights(parameters)
        self.connections = network.connections(self.neurons)
        self.use_episodes(EPISODES)

    def use_episodes(self, count: int) -> None:
        """Use the first `count` launches that `evaluate` plays. The lab's condition is `max`."""
        self.held_out = {condition: self._launches(condition, count) for condition in CONDITIONS}

    def _launches(self, condition: Condition, count: int) -> Starts:
        return draw(self.task, condition, count, generator(CaptureStream.HELD_OUT, 0))

    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        if override and override.followers:
            return self._play_followed(starts, with_weights(override, weights), record)
        endings, steps = self._in_kernel(
            starts, with_weights(override, weights), record, lingering=False
        )
        facts = {name: starts[name] for name in FIELDS} | {
            "reward": endings["reward"],
            "distance": endings["distance"],
            "outcome": np.array(OUTCOMES)[endings["outcome"]],
        }
        columns = steps._asdict() if len(steps.action) else {}
        return Episodes(endings["length"], columns, facts, self.units)

    def _play_followed(self, starts: Starts, edits: Edits, record: bool) -> Episodes:
        """Play in the plain runner, which alone has followers, and then again in the kernel.

        The kernel is given the states that the followers supplied, so its episodes are the same
        ones, with all the columns that views need.
        """
        states = np.full((len(starts), self.task.max_steps + 2, self.neurons), np.nan, np.float32)
        batch = slice(0, 0)

        def keep(now: Witnessed) -> None:
            nonlocal batch
            if now.step == 0:
                batch = slice(batch.stop, batch.stop + len(now.carried))
            states[batch, now.step + 1] = now.carried

        make_env = partial(ObjectCaptureEnv, **self.task.model_dump())
        plain = GymRunner(make_env, network.ElmanPolicy(dict(self.weights)), self.units)
        followers = (*map(given_true_signals, edits.followers), keep)
        plain.rollout(starts, replace(edits, followers=followers))
        supplied = replace(edits, maps=(StateMap(offset=states), *edits.maps), followers=())
        return self.play(starts, supplied, edits.weights, record)

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        (steps,) = Shown.from_rows(
            self.cached_replay(starts), self.describe_task().action_space
        ).batches
        return Shown([steps[:most_steps]])

    def watcher(self) -> Watcher:
        return Watcher(Actor(network.ElmanPolicy(dict(self.weights)), self.units))

    def describe_task(self) -> TaskDescription:
        env = ObjectCaptureEnv(**self.task.model_dump())
        return TaskDescription(env.observation_space, env.action_space, dict(self.task))

    def replay_with_signals(self, starts: Starts, edits: Edits) -> Episodes:
        played = self.replay(starts, edits)
        episode, (when, where) = played.episode_of_row, arrivals(self.task, starts)
        info = {name: starts[name][episode] for name in ("speed", "angle")} | {
            "arrival step": when[episode] - played.step_of_row,
            "arrival y": where[episode],
        }
        return replace(played, steps={**played.steps, **true_signals({**played.steps, **info})})

    def lingering_endings(self, starts: Starts, edits: Edits) -> np.ndarray:
        """Return each episode's `greedy.ENDING`, when the object waits at the field's end."""
        return self._in_kernel(starts, edits, record=False, lingering=True)[0]

    def _in_kernel(
        self, starts: Starts, edits: Edits, record: bool, lingering: bool
    ) -> tuple[np.ndarray, Any]:
        from workbench.capture.kernels import greedy

        for forced in edits.forced:
            if forced.action.tolist() not in [[number] for number in range(len(ACTIONS))]:
                raise WorkbenchError(f"An action is 0 to 3, for {', '.join(ACTIONS)}")
        played = greedy.play(self.parameters, self.task, starts, record, edits, lingering)
        _loaded_sizes.add(self.neurons)
        return played

    def other_starts(self, count: int) -> Starts:
        """Return the launches that follow the lab's among those that `evaluate` plays."""
        return self._launches("max", len(self.lab_starts) + count)[len(self.lab_starts) :]

    @cached_property
    def test_starts(self) -> Starts:
        return self.other_starts(len(self.lab_starts) // 2)

    def ideal_returns(self, starts: Starts) -> np.ndarray:
        return best_rewards(self.task, ideal_distances(self.task, starts))

    def timed_out(self, episodes: Episodes) -> np.ndarray:
        return np.asarray(episodes.episodes["outcome"] == "timed out")

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        observation = np.zeros(self.task.inputs)
        if start is not None:
            seen = self.cached_replay(start).steps["observation"]
            if step >= len(seen):
                raise Unanswerable(Message("This episode does not reach step {step}.", step=step))
            observation = seen[step]
        policy = network.ElmanPolicy(dict(self.weights))
        return Dynamics(
            lambda states: policy.update(observation, {"hidden": states})["hidden"],
            self.baseline.steps["hidden"],
        )

    @cached_property
    def steering_episodes(self) -> Episodes:
        """The baseline with its signals. The arrival step is counted from the present step."""
        baseline = with_vanishing(self.baseline)
        when, where = arrivals(self.task, self.lab_starts)
        steps = {
            "hidden": baseline.steps["hidden"],
            "observation": baseline.steps["observation"],
            "arrival step": when[baseline.episode_of_row] - baseline.step_of_row,
            "arrival y": where[baseline.episode_of_row],
            "agent y": baseline.steps["agent_y"],
            "step": baseline.step_of_row,
        }
        return replace(baseline, steps=steps)

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        return named_events(self.steering_episodes)

    @cached_property
    def memoryless_activity(self) -> np.ndarray:
        return self.activity_without_memory(self.baseline)

    def activity_without_memory(self, episodes: Episodes) -> np.ndarray:
        """Return each observation's activity [row, neuron], from the last step's mean state."""
        means = np.pad(episodes.mean_by_step(episodes.steps["hidden"]), ((1, 0), (0, 0)))
        state = {"hidden": means[episodes.step_of_row]}
        policy = network.ElmanPolicy(dict(self.weights))
        return policy.update(episodes.steps["observation"], state)["hidden"]

    def outcomes(self, starts: Starts, edits: Edits) -> dict[str, np.ndarray]:
        """Return when and where the agent tries to catch. The object waits for a late try."""
        endings = self.lingering_endings(starts, edits)
        tries = np.isin(endings["outcome"], (CAUGHT, MISSED))
        values = (endings["length"] - 1, endings["agent_y"])
        return {
            name: np.where(tries, value, np.nan)
            for name, value in zip(STEERED.values(), values, strict=True)
        }

    def usual_outcome(self, quantity: str) -> str:
        return STEERED.get(quantity, "")

    def _moments(self, starts: Starts, event: str, step: int, edits: Edits) -> Moments:
        policy = network.ElmanPolicy(dict(self.weights))
        return replace(
            moments_in(with_vanishing(self.cached_replay(starts, edits)), event, step),
            action=lambda activity: policy.action(activity, {"hidden": activity}),
        )

    def start_of(self, episode: Episodes) -> Starts:
        return np.array([tuple(episode.fact(name) for name in FIELDS)], SCENARIO)

    def donor_starts(self, starts: Starts, donor: float | None) -> Starts:
        """Return the same launches at the speed `donor`, which is the slowest by default."""
        speed = self.task.speed_min if donor is None else donor
        check_speed(self.task, speed)
        donors = starts.copy()
        donors["speed"] = speed
        return donors

    @cached_property
    def neuron_deviations(self) -> np.ndarray:
        """Each neuron's standard deviation [neuron] over all steps of the baseline."""
        return np.asarray(self.baseline.steps["hidden"].std(axis=0, dtype=float))

    def without_catch(self) -> "CaptureRunner":
        """Return a runner whose network takes its next best action where it would catch."""
        parameters = self.parameters.copy()
        network.named_weights(parameters)["output_bias"][CATCH] = -1e4
        return CaptureRunner(self.task, parameters)


def check_speed(task: CaptureTaskConfig, speed: float) -> None:
    """Raise `WorkbenchError` unless the object can be launched at this speed."""
    if not 0 < speed <= task.field_height:  # or the object would cross both walls in one step
        raise WorkbenchError(
            f"A speed must be above 0 and at most {task.field_height:g}, not {speed:g}"
        )


def runner_of(run: CaptureRun, checkpoint: int | None, changes: Changes = ()) -> CaptureRunner:
    """Return `run.runner_on(checkpoint, changes)`, typed as a `CaptureRunner`."""
    runner = run.runner_on(checkpoint, changes)
    assert isinstance(runner, CaptureRunner)
    return runner


def compile_job(run: CaptureRun) -> Job[None] | None:
    """Return the job that compiles the kernel in a worker, unless this process has loaded it."""
    if run.config.network.neurons in _loaded_sizes:
        return None
    first = run.resolve(min(run.checkpoints(), default=None))
    return Job("Preparing", _compile, run, first, warms_up=True)


def ready_runner(run: CaptureRun, checkpoint: int | None, changes: Changes = ()) -> CaptureRunner:
    """Return the runner once its kernel is compiled, so that the window never waits for that."""
    if preparing := compile_job(run):
        preparing.awaited()
    return runner_of(run, checkpoint, changes)


def _compile(run: CaptureRun, checkpoint: int) -> None:
    runner = run.study.runner(run, checkpoint)
    runner.rollout(runner.lab_starts[:1])
