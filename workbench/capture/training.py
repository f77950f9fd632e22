"""Training a capture run. Starting and resuming are the same thing."""

import time
from concurrent.futures import Executor
from threading import Event

import numpy as np

from workbench.capture import learning
from workbench.capture.config import CaptureConfig, config_of
from workbench.capture.curve import read_curve
from workbench.capture.learning import Learnt
from workbench.capture.schedule import checkpoint_points, curve_points
from workbench.compute.workers import Stopped, result_of
from workbench.core.errors import WorkbenchError, damaged
from workbench.store import RunWriter
from workbench.store.events import EVENTS

_LONGEST_JOB = 32_768  # episodes; bounds a job's memory, and how long a stop has to wait


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Train from the last checkpoint to the end, or save and raise `Stopped`."""
    config, seed = config_of(run), run.manifest.seed
    points = curve_points(config)
    checkpoints = checkpoint_points(config.training, points)
    learnt = (
        learning.restored(config, run.checkpoint())
        if run.checkpoints()
        else learning.untrained(config, seed)
    )

    reached = [point for point in points if point <= learnt.trained]
    curve = read_curve(run)
    if curve["episodes"][: len(reached)].tolist() != reached:
        raise damaged(run.path / EVENTS, f"it lacks the curve up to episode {learnt.trained}")
    run.rewind(events=len(reached))
    seconds = float(curve["seconds"][len(reached) - 1]) if reached else 0.0

    if not run.checkpoints():
        run.add_checkpoint(0, *result_of(executor.submit(learning.snapshot, config, learnt), stop))
    # A job of one episode, thrown away, keeps compiling out of the measured pace.
    result_of(
        executor.submit(learning.advance, config, seed, learning.untrained(config, seed), 1), stop
    )

    def save() -> None:
        if learnt.trained not in run.checkpoints():
            run.add_checkpoint(
                learnt.trained, *executor.submit(learning.snapshot, config, learnt).result()
            )

    started = time.perf_counter() - seconds
    try:
        for point in points[len(reached) :]:
            further, reward = _train_until(point, config, seed, learnt, stop, executor)
            validation = result_of(executor.submit(learning.validate, config, further), stop)
            seconds = round(time.perf_counter() - started, 3)
            run.add_event({"episodes": point, "reward": reward, **validation, "seconds": seconds})
            learnt = further
            if point in checkpoints:
                save()
    except Stopped:
        save()
        raise


def _train_until(
    point: int, config: CaptureConfig, seed: int, learnt: Learnt, stop: Event, executor: Executor
) -> tuple[Learnt, float]:
    """The state at the next point of the curve, and the mean reward on the way there."""
    episodes, reward_sum = point - learnt.trained, 0.0
    job = _LONGEST_JOB - _LONGEST_JOB % getattr(config.learner, "batch", 1)
    while learnt.trained < point:
        until = min(point, learnt.trained + job)
        learnt, rewards = result_of(
            executor.submit(learning.advance, config, seed, learnt, until), stop
        )
        reward_sum += rewards
        if not np.isfinite(learnt.table).all():
            raise WorkbenchError(
                f"The weights overflowed before episode {until:,}; lower the learning rates"
            )
    return learnt, reward_sum / episodes
