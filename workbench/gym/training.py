"""Training a gym run. Starting and resuming are the same thing."""

import secrets
import time
from concurrent.futures import BrokenExecutor, Executor, Future
from importlib import import_module
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from cachetools import LRUCache

from workbench.compute.workers import Stopped, result_of
from workbench.core.errors import CannotStart, WorkbenchError, damage_error
from workbench.core.files import read_bytes
from workbench.core.paths import with_tilde
from workbench.core.settings import saved_config
from workbench.gym.config import GymConfig, TrainedConfig
from workbench.gym.loading import require_torch
from workbench.gym.noted_files import with_noted_files
from workbench.gym.sources import Source, read_source, read_sources, write_sources
from workbench.gym.user_files import UserFiles
from workbench.runs.trust import extend_trust, require_trust
from workbench.store import RunWriter
from workbench.store.events import EVENTS

_SAVING_SECONDS = 20  # after a stop, for the last checkpoint's episodes

_user_files: LRUCache[str, UserFiles] = LRUCache(16)  # in a worker, by the token of a training


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Train from the last checkpoint to the end, or save and raise `Stopped`."""
    saved = saved_config(GymConfig, run.manifest.config, run.path)
    if saved.origin:
        raise WorkbenchError(f"{run.full_name} was {saved.origin.kind}, and cannot be trained here")
    config = TrainedConfig.of(saved)
    seed = run.manifest.seed
    source = _unedited_source(run, config)
    # The jobs carry the task's Python files, so that the user can edit them meanwhile.
    files = [item.file.resolve() for item in source.code if item.file and item.digest()]
    texts = {file: read_bytes(file) for file in files if file.suffix.lower() == ".py"}
    token = secrets.token_hex() if source.code else ""

    def submit(job: str, *arguments: object) -> Future[Any]:
        return executor.submit(_in_worker, job, token, dict(texts), config, *arguments)

    def take_result(outcome: tuple[Any, dict[Path, bytes], dict[Path, str]]) -> Any:
        """Return a job's result, after stamping the user's files that it has read."""
        nonlocal source
        result, new_texts, digests = outcome
        texts.update(new_texts)
        if (extended := source.with_files(digests)) != source:
            extend_trust(run.path, source.code, extended.code)
            source = extended
            if run.checkpoints():
                write_sources(run, read_sources(run) | {0: source})
        data = {name: digest for name, digest in source.files.items() if not name.endswith(".py")}
        if edited := [n for n in Source(files=data).code if n.digest() != data[n.name]]:
            raise _mixed_tasks_error(run, config, [Path(item.name).name for item in edited])
        return result

    def run_job(job: str, *arguments: object) -> Any:
        return take_result(result_of(submit(job, *arguments), stop))

    def save(checkpoint: Any, index: Any, files: dict[str, bytes]) -> None:
        number = _updates(checkpoint) * config.ppo.steps_per_update
        for name, content in files.items():
            run.add_part(number, name, content)
        run.add_checkpoint(number, checkpoint, index)

    if not run.checkpoints():
        try:
            untrained = run_job("untrained_state", seed)
            first = run_job("snapshot", untrained)
        except (WorkbenchError, BrokenExecutor) as error:
            details = getattr(error, "details", "")
            cause = str(error) or "The worker process died while it first played the task"
            raise CannotStart(cause, details) from error
        run.rewind(events=0)
        if source.digest or source.files:
            write_sources(run, {0: source})
        save(*first)

    state = dict(run.checkpoint())
    events = run.events()[: _updates(state)]
    if len(events) < _updates(state):
        raise damage_error(run.path / EVENTS, f"it lacks the curve up to step {run.resolve(None)}")
    run.rewind(events=len(events))
    started = time.perf_counter() - (events[-1]["seconds"] or 0 if events else 0)
    points = np.linspace(0, config.updates, config.training.checkpoints + 1).round().astype(int)
    try:
        for point in sorted({*points[points > _updates(state)].tolist()}):
            while _updates(state) < point:
                state, new_events = run_job("advance", seed, state, point)
                job_started = time.perf_counter() - started - new_events[-1]["seconds"]
                for event in new_events:
                    run.add_event(event | {"seconds": round(job_started + event["seconds"], 3)})
            save(*run_job("snapshot", state))
    except Stopped:
        if _updates(state) * config.ppo.steps_per_update not in run.checkpoints():
            try:
                save(*take_result(submit("snapshot", state).result(_SAVING_SECONDS)))
            except TimeoutError:  # the user's code hangs, so it resumes from the checkpoint before
                raise Stopped from None
        raise


def _updates(state: Any) -> int:
    return int(state["learner/updates"][0])


def _unedited_source(run: RunWriter, config: TrainedConfig) -> Source:
    """Return the task's source with its files, which must be as they were when the run began."""
    known = read_source(run, 0).model_copy(update={"env": config.task.env})
    known = with_noted_files(run, known)
    if known.edited:
        raise _mixed_tasks_error(run, config, known.edited)
    require_trust(run.path, known.code, run.trusted)
    return known.with_file_hashes().model_copy(update={"run_folder": with_tilde(run.path)})


def _mixed_tasks_error(run: RunWriter, config: TrainedConfig, edited: list[str]) -> WorkbenchError:
    return WorkbenchError(
        f"{' or '.join(edited)} has been edited since {run.full_name} began, and its curve would "
        "mix two tasks. Undo the edit, and resume. Or, if the task is the same, say so with: "
        f"workbench source RUN --env {config.task.env}"
    )


def _in_worker(
    job: str, token: str, texts: dict[Path, bytes], *arguments: object
) -> tuple[Any, dict[Path, bytes], dict[Path, str]]:
    """Call a function of `learning`, which only the worker imports, since it needs torch.

    Args:
        token: Tells one call of `train` from all others. It is empty if the task has no code.
        texts: The user's Python files, as the earlier jobs read them.

    Returns:
        The function's result, any further Python files, and a hash of each file that was read.
    """
    require_torch()
    function = getattr(import_module("workbench.gym.learning"), job)
    if not token:
        return function(*arguments), {}, {}
    files = _user_files[token] = _user_files.get(token) or UserFiles()
    files.texts |= texts
    with files.running():
        result = function(*arguments)
    new_texts = {path: text for path, text in files.texts.items() if path not in texts}
    return result, new_texts, dict(files.digests)
