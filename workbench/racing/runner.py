"""The fast runner: a checkpoint's agent, driving in the fast simulator."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from gymnasium import spaces

from workbench.compute.blas import one_thread
from workbench.compute.workers import cores, in_threads
from workbench.core.actor import Actor
from workbench.core.dynamics import Dynamics
from workbench.core.edits import NO_EDITS, Edits, with_weights
from workbench.core.episodes import MOST_STEPS, Episodes, UnitGroup
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.messages import Message
from workbench.core.moments import START, Moments
from workbench.core.policy import Weights
from workbench.core.runner import Changed, Metric, Runner, Starts, returns
from workbench.core.watching import Shown, TaskDescription, Watcher
from workbench.racing.agent import (
    CONNECTIONS,
    EncodedPolicy,
    WorldModelPolicy,
    as_controller,
    carried_units_of,
    named_weights,
    units_of,
)
from workbench.racing.config import RacingRun
from workbench.racing.constants import CONTROLS, EPISODE_STEPS
from workbench.racing.frames import STOCK_SIZE
from workbench.racing.lab import recording
from workbench.racing.world_model import WorldModel

_FOLLOWING = threading.RLock()  # a follower may keep a state, and serve several of `rollouts`


class RacingRunner(Runner):
    """Drives CarRacing in a compiled kernel. A start is a track's seed, and so is a patch's donor.

    A clamp, a patch or a forced action acts at the decisions within its steps. A map acts on the
    LSTM's h and then its cell, and one between two decisions acts before the next. A follower
    is shown each decision, and what it supplies is carried into the next one.

    Args:
        model: The trained VAE and MDN-RNN.
        controller: [3, z + h + 1]: a row each for steer, gas and brake, with the bias last.
    """

    metrics = (Metric("score", "Score", returns, ".1f"),)
    connections = CONNECTIONS
    action_names = CONTROLS
    forces_actions = maps_state = has_followers = True
    choice_step = 200  # the car is up to speed by then, and few have left the road
    has_discrete_actions = False
    _mean_precision = np.float32

    def __init__(self, model: WorldModel, controller: np.ndarray) -> None:
        self.model = model
        self.controller = controller
        self.units = units_of(model.config)
        self.weights = named_weights(controller)
        self.held_steps = model.config.training.held_steps
        self.held_out = {"": np.array(recording.TRACKS)}

    @property
    def carried_units(self) -> Sequence[UnitGroup]:
        return carried_units_of(self.model.config)

    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        from workbench.racing.kernels.layers import CARS

        edits = with_weights(override, weights)
        if record:
            drives = recording.drives(
                self.model, self.controller_with(edits), starts.tolist(), edits
            )
            names = ("hidden", "action", "position", *recording.TARGETS)
            return Episodes.concatenate([self._by_step(drive, names) for drive in drives])

        if edits.followers:  # they must see the batches in order
            return self._score_tracks(starts, edits)

        # The kernel releases the GIL, and a car's result is the same in any batch.
        size = CARS * math.ceil(len(starts) / cores() / CARS)
        batches = [slice(first, first + size) for first in range(0, len(starts), size)]
        jobs = (
            partial(self._score_tracks, starts[batch], edits.of_episodes(batch))
            for batch in batches
        )
        return Episodes.concatenate(list(in_threads(jobs)))

    def rollouts_from(self, rollouts: Iterable[tuple[Starts, Changed]]) -> Iterator[Episodes]:
        """Yield each `rollout`, with one on each core."""
        return in_threads(
            partial(self._score_tracks, starts, self.edits_for(starts, intervention))
            for starts, intervention in rollouts
        )

    def carried_states(self, starts: Starts) -> np.ndarray:
        """Return h and the cell [episode, step, variable] as the next decision starts from them."""
        from workbench.racing.kernels.layers import CARS

        batches = (starts[first : first + CARS] for first in range(0, len(starts), CARS))
        jobs = (partial(self._states_by_decision, tracks) for tracks in batches)
        states = np.concatenate(list(in_threads(jobs)))
        states = np.pad(states, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        states[:, 0] = np.nan
        decisions = -(-np.arange(EPISODE_STEPS) // self.model.config.training.held_steps)
        return states.take(decisions, axis=1)

    def _states_by_decision(self, tracks: Starts) -> np.ndarray:
        """Return h and the cell [track, decision, variable] before each decision, or NaN."""
        from workbench.racing import fast_driving

        model, config = self.model, self.model.config
        most = math.ceil(EPISODE_STEPS / config.training.held_steps)
        log = fast_driving.decisions(model, self.controller, tracks.tolist(), NO_EDITS, most)
        with one_thread():
            states = model.lstm_states(log[:, :, : config.vae.latent], log[:, :, -len(CONTROLS) :])
        states[~log.any(axis=2)] = np.nan  # the drive has ended
        if config.controller.h_after == "this-frame":  # its LSTM steps before the decision
            states = np.pad(states[:, :-1], ((0, 0), (1, 0), (0, 0)))
        return np.ascontiguousarray(states, np.float32)

    def _score_tracks(self, starts: Starts, edits: Edits) -> Episodes:
        from workbench.racing import fast_driving

        controllers = np.array([self.controller_with(edits)] * len(starts))
        tracks = starts.tolist()
        with _FOLLOWING if edits.followers else nullcontext():
            cars = fast_driving.drive(self.model, controllers, tracks, EPISODE_STEPS, edits)
        return Episodes(cars.steps, {}, {"seed": starts, "reward": cars.scores}, self.units)

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        """Return a step for each decision, with whole frames, which each watcher crops itself."""
        from workbench.racing import fast_driving
        from workbench.racing.simulator import FastSimulator, replay

        held_steps, tracks = self.model.config.training.held_steps, starts.tolist()
        most = min(math.ceil(EPISODE_STEPS / held_steps), most_steps)
        log = fast_driving.decisions(self.model, self.controller, tracks, NO_EDITS, most)
        actions = log[:, :, -len(CONTROLS) :]
        drives = replay(FastSimulator.on(tracks), actions, held_steps=held_steps, as_saved=False)
        episodes = [
            Episodes.single({"observation": drive.steps["frames"], "action": drive.steps["action"]})
            for drive in drives
        ]
        return Shown.from_rows(Episodes.concatenate(episodes), self.describe_task().action_space)

    def watcher(self) -> Watcher:
        return Watcher(Actor(WorldModelPolicy(self.model, self.controller), self.units), one_thread)

    def show_itself(self, starts: Starts) -> tuple[Shown, Watcher]:
        """Show z in place of the frames, since encoding them again would be slow."""
        from workbench.racing import fast_driving

        config = self.model.config
        most = math.ceil(EPISODE_STEPS / config.training.held_steps)
        log = fast_driving.decisions(self.model, self.controller, starts.tolist(), NO_EDITS, most)
        rows = log[is_driving := log.any(axis=2)]
        steps = {"observation": rows[:, : config.vae.latent], "action": rows[:, -len(CONTROLS) :]}
        shown = Shown.from_rows(Episodes(is_driving.sum(axis=1), steps, {}), None)
        policy = EncodedPolicy(self.model, self.controller)
        return shown, Watcher(Actor(policy, self.units), one_thread)

    def describe_task(self) -> TaskDescription:
        return TaskDescription(
            spaces.Box(0, 255, (STOCK_SIZE, STOCK_SIZE, 3), np.uint8),
            spaces.Box(np.array([-1, 0, 0], np.float32), np.ones(3, np.float32)),
            {"held_steps": self.model.config.training.held_steps},
        )

    def controller_with(self, edits: Edits) -> np.ndarray:
        """Return the controller, with any weights that the edits change."""
        return as_controller(edits.weights) if edits.weights else self.controller

    def start_of(self, episode: Episodes) -> Starts:
        if "seed" not in episode.episodes:
            raise WorkbenchError("An imported rollout has no track and no positions.")
        return episode.episodes["seed"]

    @cached_property
    def lab_drives(self) -> Episodes:
        """The drives on the lab's tracks, with a row for each decision."""
        return recording.lab_drives(self.model, self.controller, self.lab_starts.tolist())

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """Each neuron's mean activity [neuron] over all decisions on the lab's tracks."""
        return np.asarray(self.lab_drives.steps["hidden"].mean(axis=0))

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        """Return the update of h and the cell with z held. A scaled z of 0 is the default."""
        config = self.model.config
        latent = config.vae.latent
        z = np.zeros(latent)
        if start is not None:
            paused = self.moments(start, START, step)
            if paused.steps[0] < 0:
                raise Unanswerable(Message("This episode does not reach step {step}.", step=step))
            z = paused.activity[0, :latent]
        policy = WorldModelPolicy(self.model, self.controller)
        visited = [np.zeros((1, 2 * config.rnn.hidden))]
        for seen in self.lab_drives.episode(0).steps["hidden"][:, :latent]:
            visited.append(policy.with_z_held(seen, visited[-1]))
        return Dynamics(
            partial(policy.with_z_held, z),
            np.vstack(visited),
            lambda states: np.hstack([np.tile(z, (len(states), 1)), np.hsplit(states, 2)[0]]),
            steps_per_update=config.training.held_steps,
        )

    @cached_property
    def steering_episodes(self) -> Episodes:
        """The lab's drives by step, with z as the observation, since the agent sees only that."""
        drives = [self.lab_drives.episode(index) for index in range(len(self.lab_drives))]
        names = ("hidden", *recording.TARGETS)
        joined = Episodes.concatenate([self._by_step(drive, names) for drive in drives])
        z = joined.steps["hidden"][:, : self.model.config.vae.latent]
        return replace(joined, steps={**joined.steps, "observation": z})

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        """Only the start, since a drive is paused by the number of its step."""
        return {START: np.zeros(len(self.lab_starts), int)}

    def outcomes(self, starts: Starts, edits: Edits) -> dict[str, np.ndarray]:
        episodes = self.rollout(starts, edits)
        return {"score": returns(episodes), "length": episodes.lengths}

    def actions_at(self, starts: Starts, edits: Edits, steps: np.ndarray | None) -> np.ndarray:
        """Return the controls at each one's step. Nothing is drawn, and no car drives further."""
        from workbench.racing import fast_driving

        if steps is None:
            return super().actions_at(starts, edits, steps)
        decisions = np.maximum(steps, 0) // self.model.config.training.held_steps
        controller, most = self.controller_with(edits), int(decisions.max()) + 1
        log = fast_driving.decisions(self.model, controller, starts.tolist(), edits, most)
        rows = log[np.arange(len(starts)), decisions]
        is_reached = (steps >= 0) & rows.any(axis=1)
        return np.where(is_reached[:, None], rows[:, -len(CONTROLS) :], np.nan)

    def moments_of_drives(self, activities: Sequence[np.ndarray], step: int) -> Moments:
        """Pause drives at a step's decision, given each one's activity [decision, neuron]."""
        held_steps = self.model.config.training.held_steps
        decision = step // held_steps
        steps = np.full(len(activities), -1)
        activity = np.full((len(activities), len(self.neuron_names)), np.nan)
        for index, rows in enumerate(activities):
            if 0 <= decision < len(rows):
                steps[index] = decision * held_steps
                activity[index] = rows[decision]
        policy = WorldModelPolicy(self.model, self.controller)

        def action(other: np.ndarray) -> np.ndarray:
            z, h = np.hsplit(other, [self.model.config.vae.latent])
            return policy.action(z, {"z": z, "h": h})

        return Moments(steps, activity, action)

    def _moments(self, starts: Starts, event: str, step: int, edits: Edits) -> Moments:
        drives = recording.drives(
            self.model, self.controller_with(edits), starts.tolist(), edits, last_step=max(step, 0)
        )
        return self.moments_of_drives([drive.steps["hidden"] for drive in drives], step)

    def _by_step(self, drive: Episodes, names: Sequence[str]) -> Episodes:
        """Return a drive with each decision's row repeated for each of its steps."""
        rows = np.arange(drive.fact("steps")) // self.model.config.training.held_steps
        return Episodes(
            drive.episodes["steps"],
            {name: drive.steps[name][rows] for name in names},
            {name: drive.episodes[name] for name in ("seed", "reward")},
            self.units,
        )


def runner_of(run: RacingRun, checkpoint: int | None, changes: Changes = ()) -> RacingRunner:
    """Return `run.runner_on(checkpoint, changes)`, typed as a `RacingRunner`."""
    runner = run.runner_on(checkpoint, changes)
    assert isinstance(runner, RacingRunner)
    return runner
