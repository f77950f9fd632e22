"""The commands that inspect a run: `info`, `evaluate`, `filter`, `probe` and `settings`."""

import sys
import time
from dataclasses import asdict
from functools import partial
from itertools import groupby
from json import dumps
from typing import Any, Literal

from workbench import studies
from workbench.analysis.methods import method_faults
from workbench.analysis.report import lab_report
from workbench.cli.changes import Changes, LeaveOut, key_and_value
from workbench.cli.intervening import Options, intervention_from
from workbench.cli.printing import print_json, print_table
from workbench.cli.workers import apart_if_trusting, reporting_death, workers_for
from workbench.comparison.lab_report import report_over_seeds
from workbench.comparison.leaving_out import leave_out_seeds
from workbench.compute.workers import Workers
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import EvaluationOptions
from workbench.core.progress import Progress, duration
from workbench.core.progress_bar import progress_bar
from workbench.core.settings import describe, explain_sources
from workbench.plots.plot import Column, Table
from workbench.runs.parts import lack_error
from workbench.store.experiment import holds_experiment
from workbench.store.manifest import checked_seed
from workbench.studies.opening import evaluation
from workbench.studies.sweeps import Experiment


def info(run: str, /, *, json: bool = False) -> None:
    """Show a run's status, progress and settings, and check its files.

    Parameters
    ----------
    run
        The folder of a run or of a sweep, or the name of a bundled one.
    json
        Print JSON.
    """
    if holds_experiment(folder := studies.folder_named(run)):
        _print_experiment(Experiment(folder), json)
        return
    opened = studies.open_run(run)
    if json:
        opened.verify()
        print_json(summary(opened))
        return
    for title, fact in _facts(opened):
        print(f"{title:<13}{fact}")
    print()
    columns = [Column("Setting", numeric=False), Column("Value"), Column("Source", numeric=False)]
    rows: list[tuple[str, ...]] = [
        (setting.key, str(setting.value), setting.source) for setting in describe(opened.config)
    ]
    if not (tags := explain_sources(opened.config)):
        columns, rows = columns[:2], [row[:2] for row in rows]
    print_table(Table(columns, rows, note=tags))
    opened.verify()  # last, so that a damaged file does not hide the rest


def _facts(run: studies.Run) -> list[tuple[str, object]]:
    """The lines that `info` prints above the settings, each with its title."""
    manifest = run.manifest
    progress = run.progress
    status = run.status
    facts: dict[str, object] = {"Run": run.path, "Study": manifest.study}
    if manifest.preset:
        facts["Study"] = f"{manifest.study}, from the preset {manifest.preset}"
        facts["Seed"] = manifest.seed
    done = progress.count
    if progress.seconds:
        done += f" in {duration(progress.seconds)}"
    if status == "training":
        done += f", {progress.time_left}"
    facts |= {
        "Created": manifest.created,
        "Status": f"{status}: {manifest.error}" if manifest.error else status,
        "Progress": done,
        "Checkpoints": ", ".join(map(str, run.checkpoints())) or "none yet",
    }
    return [
        *facts.items(),
        *(("Warning", warning) for warning in run.study.training_plan.warnings(run)),
    ]


def experiment_summary(experiment: Experiment) -> dict[str, Any]:
    """Return the values that `info --json` prints for a sweep."""
    unplanned = experiment.unplanned_runs()
    statuses = experiment.statuses(place for _, _, place in unplanned)
    warnings = experiment.warnings()
    runs = [
        {
            "arm": arm,
            "seed": seed,
            "path": str(place),
            "status": statuses[place][0],
            "error": statuses[place][1],
            "warnings": warnings.get(place, []),
            "planned": (arm, seed, place) not in unplanned,
        }
        for arm, seed, place in (*experiment.places, *unplanned)
    ]
    return {
        "path": str(experiment.path),
        "study": experiment.study.name,
        "progress": asdict(experiment.progress),
        "runs": runs,
    }


def _print_experiment(experiment: Experiment, as_json: bool) -> None:
    report = experiment_summary(experiment)
    if as_json:
        print_json(report)
        return
    columns = [
        Column(title, numeric=title == "Seed") for title in ("Arm", "Seed", "Status", "Error")
    ]
    rows = [[run[column.title.lower()] for column in columns] for run in report["runs"]]
    note = f"{experiment.path}: {experiment.progress.count} finished."
    if unplanned := [run["path"] for run in report["runs"] if not run["planned"]]:
        note += f" Not in its plan, and not resumed with it: {', '.join(unplanned)}."
    print_table(Table(columns, rows, note=note))
    print_warnings(experiment)


def print_warnings(experiment: Experiment) -> None:
    for place, warnings in experiment.warnings().items():
        for warning in warnings:
            print(f"{place.relative_to(experiment.path).as_posix()}: {warning}")


def summary(run: studies.Run) -> dict[str, Any]:
    """Return the values that `--json` prints for a run."""
    described = describe(run.config)
    return run.manifest.model_dump() | {
        "path": str(run.path),
        "status": run.status,
        "progress": asdict(run.progress),
        "checkpoints": run.checkpoints(),
        "assumptions": [setting.key for setting in described if setting.source == "assumed"],
        "changed": [setting.key for setting in described if setting.source == "changed"],
        "warnings": run.study.training_plan.warnings(run),
    }


def evaluate(
    run: str,
    /,
    *,
    episodes: int | None = None,
    seed: int = 0,
    checkpoint: int | None = None,
    simulator: Literal["gymnasium", "fast"] | None = None,
    changes: Changes = None,
    sample: bool = False,
    workers: int | None = None,
    json: bool = False,
) -> None:
    """Score a run on held-out episodes, beside any published results.

    Parameters
    ----------
    run
        A run folder, or the name of a bundled run.
    episodes
        Unless given: 10,000 in each condition for capture; otherwise 100, or 500 if fast.
    seed
        Chooses the episodes. No seed gives those of training or validation.
    checkpoint
        One of those that `info` lists; the latest unless given.
    simulator
        For racing: stock Gymnasium unless given. Publish only scores from there.
    changes
        KEY=VALUE, once for each setting of the task to change, such as speed=0.9 or gravity=20.
    sample
        For a gym run: draw each action from the policy's distribution. It is --set sample=true.
    workers
        Worker processes; one for each core unless given.
    json
        Print JSON.
    """
    opened = studies.open_run(run)
    started: float | None = None
    with reporting_death(), Workers(workers) as executor, progress_bar() as show:

        def report(done: int, total: int) -> None:
            nonlocal started
            if started is None:  # the wait before the first report was for compiling
                started = time.monotonic()
            show(Progress.steady(done, total, "episodes", time.monotonic() - started))

        options = EvaluationOptions(
            checkpoint,
            episodes,
            checked_seed(seed),
            simulator,
            executor,
            report=report,
            changes=tuple(map(key_and_value, [*(changes or []), *["sample=true"] * sample])),
        )
        values, table = evaluation(opened, options)
    _print_report(values, [table], json)


def filter(run: str, /, *, json: bool = False) -> None:
    """Show what the nine-point filter cuts from a run's rollouts, scored against wheel contact.

    Parameters
    ----------
    run
        A racing run's folder, or the name of a bundled one.
    json
        Print JSON.
    """
    opened = studies.open_run(run)
    if not (audit := opened.study.paper and opened.study.paper.audit):
        raise lack_error(opened, "filter")
    report, table = audit(opened)
    _print_report(report, [table], json)


def probe(
    *runs: str,
    checkpoint: int | None = None,
    only: str | None = None,
    condition: str | None = None,
    episodes: int | None = None,
    leave_out: LeaveOut = None,
    intervention: Options = None,
    workers: int | None = None,
    dask: str | None = None,
    json: bool = False,
) -> None:
    """Test the memory, rank the neurons, fit probes, steer, prune and find fixed points.

    It takes any run that has hidden states. For capture it also looks for the paper's circuit.
    For a sweep or several runs, it gives each seed and the interval over seeds.

    Parameters
    ----------
    runs
        Run folders, sweeps or folders of seeds, or the names of bundled ones.
    checkpoint
        One of those that `info` lists; the latest unless given.
    only
        Some of memory, neurons, probes, steering, pruning, dimension, rebuild, swap, fixed-points
        and any installed method, with commas between.
    condition
        What swap sorts the episodes by, such as cue; the task's first condition unless given.
    episodes
        How many to play for each measurement. Unless given: 2,000 for capture, 24 for racing, and
        otherwise 200, or 100 if they are long.
    leave_out
        A seed to leave out: its number, for every arm, or one run such as no-gap/seed-3. Give it
        once for each.
    workers
        Processes; unless given, one for each core, or just one for a run of very many images. The
        results do not depend on it.
    dask
        The address of a Dask scheduler, whose workers then do the work. They must see the runs.
    json
        Print JSON.
    """
    if not runs:
        raise WorkbenchError("probe needs a run, as in: probe capture")
    opened = [run.with_lab_episodes(episodes) for run in studies.open_runs(runs)]
    opened = leave_out_seeds(opened, leave_out or ())
    arguments = checkpoint, intervention_from(intervention), only
    if len(opened) == 1 and not holds_experiment(studies.folder_named(runs[0])):
        work = partial(lab_report, opened[0], *arguments, condition=condition)
        if workers is None and dask is None:
            workers = workers_for(opened[0], checkpoint)
    else:
        work = partial(report_over_seeds, opened, *arguments, condition=condition)
    report = apart_if_trusting(work, workers, dask)
    _print_report(report.values, list(report.tables.values()), json)
    for fault in method_faults():
        print(fault, file=sys.stderr)
    by_run = report.values.get("runs", [report.values])
    for why in {values.get("not_played_again") for values in by_run} - {None}:
        print(f"Nothing was clamped, and the memory test was not made: {why}", file=sys.stderr)


def _print_report(report: dict[str, Any], tables: list[Table], as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    if "run" in report:
        print(report["run"])
    for table in tables:
        print()
        print_table(table)


def settings(preset: str, /, *, json: bool = False) -> None:
    """List a preset's settings with their help, as a TOML file that you can edit and train.

    Parameters
    ----------
    preset
        A preset's name, or a TOML file that changes one.
    json
        Print JSON.
    """
    chosen = studies.load_preset(preset)
    if json:
        print_json({setting.key: asdict(setting) for setting in describe(chosen.config)})
        return
    if tags := explain_sources(chosen.config):
        print(f"# {tags}")
    print(f'preset = "{chosen.name}"')
    for section, members in groupby(describe(chosen.config), key=lambda setting: setting.section):
        print(f"\n[{section}]")
        for setting in members:
            value = dumps(setting.value, ensure_ascii=False)  # which is TOML too
            source = f"{setting.source}; " if tags else ""
            print(f"# {setting.help} ({source}{setting.allowed})")
            print(f"{setting.name} = {value}")
