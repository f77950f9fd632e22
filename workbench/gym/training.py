"""Training a gym run. Starting and resuming are the same thing."""

import time
from concurrent.futures import BrokenExecutor, Executor
from importlib import import_module
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from workbench.compute.workers import Stopped, result_of
from workbench.core.errors import CannotStart, WorkbenchError, damaged
from workbench.core.files import read_bytes
from workbench.core.paths import with_tilde
from workbench.core.settings import saved_config
from workbench.gym.config import GymConfig, TrainedConfig
from workbench.gym.loading import require_torch
from workbench.gym.sources import Source, read_sources, write_sources
from workbench.gym.user_files import pinned
from workbench.store import RunWriter
from workbench.store.events import EVENTS

_SAVING_SECONDS = 20  # after a stop, for the last checkpoint's episodes


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Train from the last checkpoint to the end, or save and raise `Stopped`."""
    saved = saved_config(GymConfig, run.manifest.config, run.path)
    if saved.origin:
        raise WorkbenchError(f"{run.name} was {saved.origin.kind}, and cannot be trained here")
    config = TrainedConfig.of(saved)
    seed = run.manifest.seed
    source = Source(env=config.task.env).stamped()
    first_digest = read_sources(run).get(0, Source()).digest
    if source.digest and first_digest not in ("", source.digest):
        raise WorkbenchError(
            f"{config.task.title} has been edited since {run.name} began, and its curve would mix "
            "two tasks. Undo the edit. Or, if the task is the same, say so with: workbench source "
            f"RUN --env {config.task.env}"
        )
    # The jobs carry the task's file, so that the user can edit it meanwhile.
    texts = {
        item.file: read_bytes(item.file) for item in source.code if item.digest() and item.file
    }

    def submit(job: str, *arguments: object) -> Any:
        return executor.submit(_in_worker, job, texts, config, *arguments)

    def save(checkpoint: Any, index: Any, files: dict[str, bytes]) -> None:
        number = _updates(checkpoint) * config.ppo.steps_per_update
        for name, content in files.items():
            run.add_part(number, name, content)
        run.add_checkpoint(number, checkpoint, index)

    if not run.checkpoints():
        try:
            untrained = result_of(submit("untrained", seed), stop)
            first = result_of(submit("snapshot", untrained), stop)
        except (WorkbenchError, BrokenExecutor) as error:
            details = getattr(error, "details", "")
            cause = str(error) or "The worker process died while it first played the task"
            raise CannotStart(cause, details) from error
        run.rewind(events=0)
        if source.digest:
            write_sources(run, {0: source.model_copy(update={"run_folder": with_tilde(run.path)})})
        save(*first)

    state = dict(run.checkpoint())
    events = run.events()[: _updates(state)]
    if len(events) < _updates(state):
        raise damaged(run.path / EVENTS, f"it lacks the curve up to step {run.resolve(None)}")
    run.rewind(events=len(events))
    started = time.perf_counter() - (events[-1]["seconds"] or 0 if events else 0)
    points = np.linspace(0, config.updates, config.training.checkpoints + 1).round().astype(int)
    try:
        for point in sorted({*points[points > _updates(state)].tolist()}):
            while _updates(state) < point:
                state, new_events = result_of(submit("advance", seed, state, point), stop)
                job_started = time.perf_counter() - started - new_events[-1]["seconds"]
                for event in new_events:
                    run.add_event(event | {"seconds": round(job_started + event["seconds"], 3)})
            save(*result_of(submit("snapshot", state), stop))
    except Stopped:
        if _updates(state) * config.ppo.steps_per_update not in run.checkpoints():
            try:
                save(*submit("snapshot", state).result(_SAVING_SECONDS))
            except TimeoutError:  # the user's code hangs, so it resumes from the checkpoint before
                raise Stopped from None
        raise


def _updates(state: Any) -> int:
    return int(state["learner/updates"][0])


def _in_worker(job: str, texts: dict[Path, bytes], *arguments: object) -> Any:
    """Call a function of `learning`, which only the worker imports, since it needs torch."""
    require_torch()
    with pinned(texts):
        return getattr(import_module("workbench.gym.learning"), job)(*arguments)
