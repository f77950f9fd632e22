"""Training a capture run. Starting and resuming are the same thing."""

import time
from concurrent.futures import Executor
from threading import Event

import numpy as np

from workbench.capture import learning
from workbench.capture.config import CaptureConfig
from workbench.capture.curve import read_curve
from workbench.capture.learning import TrainingState
from workbench.capture.schedule import batch_size, checkpoint_points, curve_points
from workbench.compute.workers import Stopped, result_of
from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.settings import saved_config
from workbench.store import RunWriter
from workbench.store.events import EVENTS

_LONGEST_JOB = 32_768  # episodes; bounds a job's memory, and how long a stop has to wait


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Train from the last checkpoint to the end, or save and raise `Stopped`."""
    config = saved_config(CaptureConfig, run.manifest.config, run.path)
    seed = run.manifest.seed
    points = curve_points(config)
    checkpoints = checkpoint_points(config.training, points)
    state = (
        learning.restore_state(config, run.checkpoint())
        if run.checkpoints()
        else learning.untrained_state(config, seed)
    )

    reached = [point for point in points if point <= state.trained]
    curve = read_curve(run)
    if curve["episodes"][: len(reached)].tolist() != reached:
        raise damage_error(run.path / EVENTS, f"it lacks the curve up to episode {state.trained}")
    run.rewind(events=len(reached))
    seconds = float(curve["seconds"][len(reached) - 1]) if reached else 0.0

    if not run.checkpoints():
        run.add_checkpoint(0, *result_of(executor.submit(learning.snapshot, config, state), stop))
    # A job of one episode, thrown away, keeps compiling out of the measured pace.
    result_of(
        executor.submit(learning.advance, config, seed, learning.untrained_state(config, seed), 1),
        stop,
    )

    def save() -> None:
        if state.trained not in run.checkpoints():
            run.add_checkpoint(
                state.trained, *executor.submit(learning.snapshot, config, state).result()
            )

    started = time.perf_counter() - seconds
    try:
        for point in points[len(reached) :]:
            next_state, reward = _train_until(point, config, seed, state, stop, executor)
            validation = result_of(executor.submit(learning.validate, config, next_state), stop)
            seconds = round(time.perf_counter() - started, 3)
            run.add_event({"episodes": point, "reward": reward, **validation, "seconds": seconds})
            state = next_state
            if point in checkpoints:
                save()
    except Stopped:
        save()
        raise


def _train_until(
    point: int,
    config: CaptureConfig,
    seed: int,
    state: TrainingState,
    stop: Event,
    executor: Executor,
) -> tuple[TrainingState, float]:
    """Train to the curve's next point, and return the state and the mean reward on the way."""
    episodes = point - state.trained
    job_size = _LONGEST_JOB - _LONGEST_JOB % batch_size(config)
    reward_sum = 0.0
    while state.trained < point:
        until = min(point, state.trained + job_size)
        state, rewards = result_of(
            executor.submit(learning.advance, config, seed, state, until), stop
        )
        reward_sum += rewards
        if not np.isfinite(state.parameters).all():
            raise WorkbenchError(
                f"The weights overflowed before episode {until:,}; lower the learning rates"
            )
    return state, reward_sum / episodes
