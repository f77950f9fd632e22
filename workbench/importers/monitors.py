"""Stable-Baselines3's monitor files: a row for each episode, a file for each environment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.importers import names
from workbench.importers.logs import Log, LogTable

_WORKER = re.compile(r"(?i)[ _.-]?(?<![a-z])(env|rank|worker|proc|process)[ _-]?\d+\.?")
_LAUNCHED_TOGETHER = 60  # seconds


@dataclass(frozen=True, eq=False)
class Monitor:
    """One monitor file. Its columns `r`, `l` and `t` are reward, length and seconds.

    The seconds count from `started`.
    """

    path: Path
    columns: dict[str, np.ndarray]
    started: float
    environment: str
    remarks: tuple[str, ...]


def as_monitor(table: LogTable, text: str, remarks: Sequence[str]) -> Monitor | None:
    """Return a table, which was read from `text`, as a monitor file, or None if it is not one."""
    own = {key: names.first_named(table.names, [key]) for key in "rlt"}
    if not all(own.values()):
        return None
    for name in own.values():
        if name in table.problems:
            raise WorkbenchError(table.problems[name])
    renamed = {name: key for key, name in own.items()}
    columns = {renamed.get(name, name): column for name, column in table.numbers.items()}
    whole = ~np.isnan(columns["l"] + columns["t"])
    if not whole.all():
        remarks = [*remarks, f"Rows of {table.path.name} with no length or time were left out."]
    if len(columns["t"]) > 2 and (np.diff(columns["t"][whole]) < 0).all():  # the newest first
        columns = {name: column[::-1] for name, column in columns.items()}
        whole = whole[::-1]

    started = re.search(r'(?i)t_start"+: *([\d.]*\d)', text[:2000])
    environment = re.search(r'(?i)env_id"+: *"+(?!None")([\w/.:-]{1,80})', text[:2000])
    return Monitor(
        table.path,
        {name: column[whole] for name, column in columns.items()},
        float(started[1]) if started else 0.0,
        environment[1] if environment else "",
        tuple(remarks),
    )


def run_name(path: Path) -> str:
    """A monitor file's name without its worker: ppo_env_3.monitor.csv gives ppo.monitor.csv."""
    if not path.name.lower().endswith("monitor.csv"):
        return path.name
    return _WORKER.sub(".", path.name).lstrip(".")


def as_runs(monitors: Sequence[Monitor]) -> list[Log]:
    """The runs among the monitor files of one folder that a user has named."""
    by_run: dict[tuple[str, str], list[Monitor]] = {}
    for monitor in monitors:
        by_run.setdefault((run_name(monitor.path), monitor.environment), []).append(monitor)
    starts: dict[tuple[str, str], list[float]] = {}
    for (name, environment), (first, *_) in by_run.items():
        starts.setdefault((re.sub(r"\d+", "", name), environment), []).append(first.started)

    runs = []
    for (name, environment), workers in by_run.items():
        run = merge_monitors(workers)
        started = workers[0].started
        namesakes = np.array(starts[re.sub(r"\d+", "", name), environment])
        is_one_of_several = started and (abs(namesakes - started) < _LAUNCHED_TOGETHER).sum() > 1
        if len(workers) > 1:
            run = replace(run, path=run.path.with_name(name))
        elif is_one_of_several and not re.search(r"(?i)seed|(?<![a-z])(run|s)[ _=-]?\d", name):
            remark = (
                "Numbered monitor files that began together may be one run's environments, so they "
                "were not taken as seeds. Name them seed1, seed2 … or env1, env2 … to say which."
            )
            run = replace(run, is_no_seed=True, remarks=(*run.remarks, remark))
        runs.append(run)
    return runs


def merge_monitors(monitors: Sequence[Monitor]) -> Log:
    """Merge the episodes of one run's environments, in the order in which they ended.

    When training is continued into the same files, their clock starts again. Those later episodes
    go after the earlier ones, and their time goes on from there.
    """
    first_start = min(monitor.started for monitor in monitors)
    restarts_by_file = [
        np.cumsum(np.diff(monitor.columns["t"], prepend=-np.inf) < 0) for monitor in monitors
    ]
    restarts = np.concatenate(restarts_by_file)  # how many came before each episode
    seconds = np.concatenate(
        [monitor.columns["t"] + (monitor.started - first_start) for monitor in monitors]
    )
    durations = np.zeros(restarts.max(initial=0) + 1)
    np.maximum.at(durations, restarts, seconds)
    seconds += (np.cumsum(durations) - durations)[restarts]
    order = np.lexsort((seconds, restarts))

    columns = {}
    for name in dict.fromkeys(name for monitor in monitors for name in monitor.columns):
        parts = [
            monitor.columns.get(name, np.full(len(monitor.columns["t"]), np.nan))
            for monitor in monitors
        ]
        columns[name] = np.concatenate(parts)[order]
    columns["t"] = seconds[order]
    columns["total steps"] = np.cumsum(columns["l"])
    columns["episode number"] = np.arange(1.0, len(order) + 1)
    axes = {"steps": "total steps", "episodes": "episode number", "seconds": "t"}

    remarks = [remark for monitor in monitors for remark in monitor.remarks]
    if len(monitors) > 1:
        remarks.append(f"{len(monitors)} monitor files were merged by time, as one run.")
    if len(durations) > 1:
        remarks.append("The monitor's clock starts again, so training was taken as continued.")
    return Log(
        monitors[0].path,
        "monitor",
        (LogTable(monitors[0].path, columns, axes=axes),),
        environment=monitors[0].environment,
        usual_reward="r",
        remarks=tuple(remarks),
    )
