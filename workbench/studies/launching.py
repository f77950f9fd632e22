"""Training and sweeping from Python, and what the commands that do so share with it."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from workbench import store
from workbench.comparison.arms import ENOUGH_SEEDS
from workbench.compute.cluster import dask_executor
from workbench.compute.workers import Threads, Workers
from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.runs.trust import trust_within
from workbench.store.experiment import ONLY_ARM, Plan, holds_experiment
from workbench.studies import sweeps, training
from workbench.studies.opening import Run, RunName, open_run, open_runs
from workbench.studies.presets import Preset, load_preset

Result = TypeVar("Result")
SettingValues = Mapping[str, Any]


def executor_for(workers: int | None, dask: str | None) -> AbstractContextManager[Executor]:
    """Return the worker processes, or the Dask cluster, that are to train."""
    if dask is None:
        return Workers(workers)
    if workers is not None:
        raise WorkbenchError("Give --workers or --dask, not both")
    return dask_executor(dask)


def train_with_progress(writer: store.RunWriter, stop: Event, executor: Executor) -> Run:
    """Train a run until it finishes or `stop` is set, and show its progress meanwhile."""
    run = Run(writer.path, writer.trusted)
    _show_progress(partial(training.train, writer, stop, executor), lambda: run.progress, stop)
    return run


def sweep_with_progress(
    experiment: sweeps.Experiment, stop: Event, executor: Executor
) -> dict[Path, str]:
    """Train a sweep's unfinished runs, and return why any failed, by its folder."""
    work = partial(sweeps.sweep, experiment, stop, executor)
    return _show_progress(work, lambda: experiment.progress, stop, every=2)


def _show_progress(
    work: Callable[[], Result], progress: Callable[[], Progress], stop: Event, every: float = 0.25
) -> Result:
    with ThreadPoolExecutor(1) as thread, progress_bar() as show:
        working = thread.submit(work)
        try:
            while not wait([working], timeout=every).done:
                with suppress(WorkbenchError):  # a damaged file is the trainer's to report
                    show(progress())
        finally:
            stop.set()  # after an interrupt, training saves and ends
        return working.result()


def train(
    preset: RunName,
    out: RunName,
    *,
    seed: int = 0,
    settings: SettingValues | None = None,
    workers: int | None = None,
    dask: str | None = None,
) -> Run:
    """Train a new run, as `workbench train` does. An interrupt saves the run and stops.

    Args:
        preset: A preset's name, such as "gym" or "capture", or a TOML file of settings.
        out: A new or empty folder for the run.
        seed: Decides the first weights and every training episode.
        settings: The settings to change, by name, such as `{"env": "CartPole-v1", "hide": [1, 3]}`.
        workers: How many worker processes train. The default is one for each core, and the
            results do not depend on it. With 0 this process trains, and so knows any task that
            it has registered with Gymnasium.
        dask: The address of a Dask scheduler, whose workers then train.

    Example:
        >>> run = workbench.train("capture", "runs/mine", seed=1, settings={"episodes": 6400})
        >>> run.status
        'finished'
    """
    chosen = _preset(preset, settings)
    with (
        _executor(workers, dask) as executor,
        training.new_run(chosen, _folder(out), _whole(seed, "seed")) as writer,
    ):
        return train_with_progress(writer, Event(), executor)


def sweep(
    preset: RunName,
    out: RunName,
    *,
    arms: Mapping[str, SettingValues] | None = None,
    seeds: int | None = None,
    seed: int = 0,
    settings: SettingValues | None = None,
    workers: int | None = None,
    dask: str | None = None,
) -> list[Run]:
    """Train arms × seeds, as `workbench sweep` does. Call it again to carry on, or to add to it.

    Args:
        preset: A preset's name or a file of settings, or a sweep's TOML file with its own arms.
        out: The folder for all the runs.
        arms: Each arm's changes to the settings, by the arm's name. The first is the baseline.
        seeds: How many seeds each arm trains with. The default is the file's number, or 5.
        seed: The first seed.
        settings: Changes for every arm that does not make its own.
        workers: As for `train`.
        dask: As for `train`.

    Returns:
        Every run of the sweep. If any failed, the others finish, and an error then says why.

    Example:
        >>> arms = {"usual": {}, "no gap": {"gap": 0}}
        >>> short = {"episodes": 6400}
        >>> len(workbench.sweep("capture", "runs/gap", arms=arms, seeds=2, settings=short))
        4
    """
    if arms is None and sweeps.is_sweep_file(_folder(preset)):
        plan = sweeps.plan_from_file(
            _folder(preset), _changes(settings), seeds, _whole(seed, "seed")
        )
    else:
        if arms is not None and not isinstance(arms, Mapping):
            raise WorkbenchError('arms takes each arm\'s settings, as in {"gru": {"cell": "gru"}}')
        changes = {str(name): _changes(arm) for name, arm in (arms or {ONLY_ARM: {}}).items()}
        count = ENOUGH_SEEDS if seeds is None else _whole(seeds, "seeds")
        plan = sweeps.new_plan(_preset(preset, settings), changes, count, _whole(seed, "seed"))
    return _run_sweep(_folder(out), plan, workers, dask)


def resume(
    run: Run | RunName, *, workers: int | None = None, dask: str | None = None, trust: bool = False
) -> list[Run]:
    """Carry on with a run or a sweep after a stop or a crash, as `workbench resume` does.

    Args:
        run: A run, or the folder of a run or of a sweep.
        workers: As for `train`.
        dask: As for `train`.
        trust: Whether the code that its settings name may be run.

    Returns:
        The run, or every run of the sweep, in a list.

    Example:
        >>> [run.status for run in workbench.resume("capture")]
        ['finished']
    """
    if not isinstance(run, Run) and holds_experiment(folder := _folder(run)):
        with trust_within([folder]) if trust else nullcontext():
            return _run_sweep(folder, None, workers, dask)
    opened = run if isinstance(run, Run) else open_run(run, trust=trust)
    if opened.status != "finished":
        with _executor(workers, dask) as executor, store.reopen_run(opened) as writer:
            train_with_progress(writer, Event(), executor)
    return [opened]


def _run_sweep(folder: Path, plan: Plan | None, workers: int | None, dask: str | None) -> list[Run]:
    with _executor(workers, dask) as executor, sweeps.open_experiment(folder, plan) as opened:
        failures = sweep_with_progress(opened, Event(), executor)
    if failures:
        raise WorkbenchError(sweeps.failure_summary(opened, failures))
    return open_runs(folder, trust=True)  # its settings are the caller's, or were trusted to train


def _executor(workers: int | None, dask: str | None) -> AbstractContextManager[Executor]:
    if dask is not None:
        return executor_for(workers, dask)
    if workers == 0:
        return Threads(1)
    return Workers(None if workers is None else _whole(workers, "workers"), imports_main=False)


def _preset(name: RunName, settings: SettingValues | None) -> Preset:
    return load_preset(str(_folder(name))).changed(_changes(settings))


def _changes(settings: SettingValues | None) -> list[tuple[str, Any]]:
    """Return settings as `--set` would give them, with a list or a dict written out as text."""
    if not isinstance(settings or {}, Mapping):
        raise WorkbenchError(f'Settings are a dict such as {{"steps": 1000}}, not {settings!r}')
    return [(str(key), _as_typed(value)) for key, value in (settings or {}).items()]


def _as_typed(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={item!r}" for key, item in value.items())
    if isinstance(value, list | tuple | range):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else value


def _folder(name: object) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise WorkbenchError(f"A name or a path is needed, and not {name!r}")
    return Path(name).expanduser()


def _whole(number: Any, name: str) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise WorkbenchError(f"{name} must be a whole number, not {number!r}")
    return int(number)
