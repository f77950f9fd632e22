"""The commands `workbench train`, `workbench sweep` and `workbench resume`."""

import sys
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import TypeVar

from workbench import store, studies
from workbench.cli.changes import Changes, key_and_value
from workbench.cli.inspecting import experiment_summary, print_warnings, summary
from workbench.cli.printing import print_json, quote_path
from workbench.cli.signals import stop_on_signals
from workbench.compute.cluster import dask_executor
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress, duration, format_count
from workbench.core.progress_bar import progress_bar
from workbench.store.experiment import ONLY_ARM, Plan, holds_experiment
from workbench.studies import sweeps

Result = TypeVar("Result")

_STOPPED_STATUS = 130


def train(
    preset: str,
    /,
    *,
    out: Path,
    seed: int = 0,
    seeds: int | None = None,
    changes: Changes = None,
    workers: int | None = None,
    dask: str | None = None,
    json: bool = False,
) -> None:
    """Train a new run. Ctrl-C saves and stops.

    Parameters
    ----------
    preset
        gym, capture, capture-long, capture-paper, racing, racing-paper, racing-smoke,
        or a TOML file.
    out
        A new or empty folder for the run.
    seed
        Decides the first weights and every training episode.
    seeds
        Train this many, from --seed on, into seed-N inside the folder.
    changes
        KEY=VALUE, once for each setting to change. `workbench settings PRESET` lists them.
    workers
        Worker processes; one for each core unless given. The results do not depend on it.
    dask
        The address of a Dask scheduler, whose workers then do the work.
    json
        Print the summary as JSON.
    """
    chosen = studies.load_preset(preset).changed(map(key_and_value, changes or ()))
    if seeds is not None:
        plan = sweeps.new_plan(chosen, {ONLY_ARM: ()}, seeds, seed)
        _sweep(out.expanduser(), plan, workers, dask, json)
        return
    with (
        stop_on_signals() as stop,
        _executor(workers, dask) as executor,
        studies.new_run(chosen, out, seed) as writer,
    ):
        if not dask and (expected := chosen.expected_time(workers)):
            print(expected, file=sys.stderr)
        run = studies.Run(writer.path)
        _showing_progress(
            partial(studies.train, writer, stop, executor), lambda: run.progress, stop
        )
    _report(run, json)


def sweep(
    file: Path,
    /,
    *,
    out: Path,
    seed: int = 0,
    seeds: int | None = None,
    changes: Changes = None,
    workers: int | None = None,
    dask: str | None = None,
    json: bool = False,
) -> None:
    """Train named arms × seeds. Run it again to carry on, or after adding arms or seeds.

    Parameters
    ----------
    file
        A TOML file with a preset, seeds, and a table of settings for each arm.
    out
        The folder for all the runs.
    seed
        The first seed.
    seeds
        How many, for every arm, in place of the file's numbers.
    changes
        KEY=VALUE, for every arm that does not set it itself.
    workers
        Worker processes; one for each core unless given. The results do not depend on it.
    dask
        The address of a Dask scheduler, whose workers then do the work.
    json
        Print the summary as JSON.
    """
    base, arms, count = sweeps.read_sweep_file(file.expanduser())
    base = base.changed(map(key_and_value, changes or ()))
    if seeds is not None:
        arms = {name: sweeps.split_off_seeds(changes)[0] for name, changes in arms.items()}
    plan = sweeps.new_plan(base, arms, count if seeds is None else seeds, seed)
    _sweep(out.expanduser(), plan, workers, dask, json)


def resume(
    run: str, /, *, workers: int | None = None, dask: str | None = None, json: bool = False
) -> None:
    """Carry on after a stop or a crash. Does nothing to a finished run.

    Parameters
    ----------
    run
        The folder of a run or of a sweep.
    workers
        Worker processes; one for each core unless given.
    dask
        The address of a Dask scheduler, whose workers then do the work.
    json
        Print the summary as JSON.
    """
    if holds_experiment(folder := Path(run).expanduser()):
        _sweep(folder, None, workers, dask, json)
        return
    opened = studies.open_run(run)
    if opened.status == "finished":
        opened.verify_latest()
    else:
        with (
            stop_on_signals() as stop,
            _executor(workers, dask) as executor,
            store.reopen_run(opened) as writer,
        ):
            _showing_progress(
                partial(studies.train, writer, stop, executor), lambda: opened.progress, stop
            )
    _report(opened, json)


def _sweep(
    folder: Path, plan: Plan | None, workers: int | None, dask: str | None, as_json: bool
) -> None:
    with (
        stop_on_signals() as stop,
        _executor(workers, dask) as executor,
        sweeps.opening_experiment(folder, plan) as experiment,
    ):
        if not dask and (
            expected := sweeps.expected_time(experiment.plan, experiment.unfinished_arms(), workers)
        ):
            print(expected, file=sys.stderr)
        failures = _showing_progress(
            partial(sweeps.sweep, experiment, stop, executor),
            lambda: experiment.progress,
            stop,
            every=2,
        )
    if failures and not holds_experiment(folder):  # it was moved, which each failure says
        raise WorkbenchError(next(iter(failures.values())))
    progress = experiment.progress
    if as_json:
        print_json(experiment_summary(experiment))
    else:
        print(f"Finished {progress.count}.")
        print_warnings(experiment)
        print(
            f"Compare them with: workbench compare {quote_path(folder)}"
            if progress.done == progress.total
            else f"Carry on with: workbench resume {quote_path(folder)}"
        )
    if failures:
        raise WorkbenchError(sweeps.failure_summary(experiment, failures))
    if progress.done < progress.total:
        sys.exit(_STOPPED_STATUS)


def _executor(workers: int | None, dask: str | None) -> AbstractContextManager[Executor]:
    if dask is None:
        return Workers(workers)
    if workers is not None:
        raise WorkbenchError("Give --workers or --dask, not both")
    return dask_executor(dask)


def _showing_progress(
    work: Callable[[], Result], progress: Callable[[], Progress], stop: Event, every: float = 0.25
) -> Result:
    with ThreadPoolExecutor(1) as thread, progress_bar() as show:
        working = thread.submit(work)
        try:
            while not wait([working], timeout=every).done:
                with suppress(WorkbenchError):  # a damaged file is the trainer's to report
                    show(progress())
        finally:
            stop.set()  # if showing failed, training must not go on unseen
        return working.result()


def _report(run: studies.Run, as_json: bool) -> None:
    progress = run.progress
    folder = quote_path(run.path)
    finished = run.status == "finished"
    if as_json:
        print_json(summary(run))
    elif finished:
        done = format_count(progress.done, progress.unit)
        print(f"Finished {done} in {duration(progress.seconds)}.")
        for warning in run.study.training_plan.warnings(run):
            print(warning)
        print(f"Score it with: workbench evaluate {folder}")
    else:
        print(f"Stopped and saved at {progress.count}.")
        print(f"Carry on with: workbench resume {folder}")
    if not finished:
        sys.exit(_STOPPED_STATUS)
