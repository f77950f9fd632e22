"""The commands `workbench train`, `workbench sweep` and `workbench resume`."""

import sys
from pathlib import Path

from workbench import store, studies
from workbench.cli.changes import Changes, key_and_value
from workbench.cli.inspecting import experiment_summary, print_warnings, summary
from workbench.cli.printing import print_json, quote_path
from workbench.cli.signals import stop_on_signals
from workbench.core.errors import WorkbenchError
from workbench.core.progress import duration, format_count
from workbench.store.experiment import ONLY_ARM, Plan, holds_experiment
from workbench.studies import sweeps
from workbench.studies.launching import executor_for, sweep_with_progress, train_with_progress

_STOPPED_STATUS = 130  # the shell's exit status for Ctrl+C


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
        executor_for(workers, dask) as executor,
        studies.new_run(chosen, out, seed) as writer,
    ):
        if not dask and (expected := chosen.expected_time(workers)):
            print(expected, file=sys.stderr)
        run = train_with_progress(writer, stop, executor)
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
    plan = sweeps.plan_from_file(file.expanduser(), map(key_and_value, changes or ()), seeds, seed)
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
            executor_for(workers, dask) as executor,
            store.reopen_run(opened) as writer,
        ):
            train_with_progress(writer, stop, executor)
    _report(opened, json)


def _sweep(
    folder: Path, plan: Plan | None, workers: int | None, dask: str | None, as_json: bool
) -> None:
    with (
        stop_on_signals() as stop,
        executor_for(workers, dask) as executor,
        sweeps.open_experiment(folder, plan) as experiment,
    ):
        if not dask and (
            expected := sweeps.expected_time(experiment.plan, experiment.unfinished_arms(), workers)
        ):
            print(expected, file=sys.stderr)
        failures = sweep_with_progress(experiment, stop, executor)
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
