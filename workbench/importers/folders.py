"""Which files in a folder belong to which run.

The files that a tool writes under its own fixed names are one run, named after their folder. Any
other file is a run of its own.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.importers import NotALog, events, formats, monitors, names, tool_settings
from workbench.importers.logs import Log, too_large
from workbench.importers.monitors import Monitor
from workbench.importers.trackers import MLFLOW_FOLDER, read_mlflow
from workbench.store.finding import holds_run, in_natural_order

MOST_FILES = 100_000
DEEPEST = 8  # levels of folders
_OF_THE_FOLDERS_RUN = re.compile(
    r"(?i)(\d+\.)*monitor\.csv|evaluations\.npz|progress\.(csv|txt|json)|result\.json"
    r"|(metrics|scores)\.jsonl|(outcmaes)?fit\.dat"
)
_OF_SACRED = ("info.json", "metrics.json")  # beside a config.json
_NO_LOGS = (*tool_settings.FILE_NAMES, "run.json", "cout.txt")
_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")  # a fault in one of these is an error
_PERHAPS_LOGS = (".txt", ".dat", ".json", ".npz")
_HYPERPARAMETERS = re.compile(r"\d{10}\.\d+")  # the folder that add_hparams makes
_PART_OF_A_RUN = re.compile(
    r"(?i)\.?(eval|evaluation|test|validation|train|tb|tensorboard|monitor|log|outcmae)s?"
    r"([_-]?(log|dir)s?)?|\.summary"  # the last is Sample Factory's
)


@dataclass
class Found:
    """The logs in a folder, and for each other file, why it was skipped."""

    logs: list[Log] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)


def files_below(root: Path) -> dict[Path, list[Path]]:
    """Each folder's files, parents first, without workbench's own runs.

    What is hidden is passed over too, unless it is named as a folder of logs, such as `.summary`.
    """
    files: dict[Path, list[Path]] = {}
    count = 0

    def walk(folder: Path, above: tuple[Path, ...]) -> None:
        nonlocal count
        with explain_os_errors(f"read {folder}"):
            entries = [
                path
                for path in folder.iterdir()
                if not path.name.startswith(".") or _PART_OF_A_RUN.fullmatch(path.name)
            ]
        if (count := count + len(entries)) > MOST_FILES:
            raise too_large(root, f"over {MOST_FILES:,} files", MOST_FILES)
        entries.sort(key=lambda path: in_natural_order(path.name))
        subfolders = [path for path in entries if os.path.isdir(path)]
        files[folder] = [path for path in entries if not os.path.isdir(path)]
        for subfolder in subfolders:
            if (target := subfolder.resolve()) not in above and not holds_run(subfolder):
                if len(above) > DEEPEST:
                    raise too_large(root, f"more than {DEEPEST} levels of folders", DEEPEST)
                walk(subfolder, (*above, target))

    walk(root, (root.resolve(),))
    return files


def read_folder(files: dict[Path, list[Path]]) -> Found:
    """Read every run's log among `files`, which is what `files_below` returns."""
    found = Found()
    subfolders: dict[Path, list[Path]] = {}
    for folder in files:
        subfolders.setdefault(folder.parent, []).append(folder)

    def read(folder: Path) -> list[Log]:
        if MLFLOW_FOLDER.fullmatch(folder.name) and folder / "meta.yaml" in files[folder]:
            with _skip_if_unreadable(folder, found.skipped):
                return [read_mlflow(folder)]
            return []
        own, others = _read_files(files[folder], found.skipped)
        below = {child: read(child) for child in subfolders.get(folder, []) if child != folder}
        if any("tfevents" in path.name.lower() for path in files[folder]):
            own += _take_summaries(folder, below, found.skipped)
        only_events = [child for child, logs in below.items() if _kinds(logs) == ["tensorboard"]]
        for child, logs in below.items():
            is_one_run = len(logs) == 1 and logs[0].path.is_dir()
            is_its_events = only_events == [child] and own and "tensorboard" not in _kinds(own)
            if is_one_run and (_PART_OF_A_RUN.fullmatch(child.name) or is_its_events):
                own.append(_as_part(logs[0], child.name))
            elif child.name == ".summary":  # several policies that were trained together
                others += [replace(log, is_no_seed=True) for log in logs]
            else:
                others += logs
        return [_one_run(folder, own, files[folder]), *others] if own else others

    found.logs = read(next(iter(files)))
    return found


def _take_summaries(
    folder: Path, below: dict[Path, list[Log]], skipped: dict[Path, str]
) -> list[Log]:
    """Take out of `below` the subfolders that this folder's SummaryWriter made for itself."""
    parts = []
    for logs in below.values():
        for log in [log for log in logs if log.kind == "tensorboard"]:
            name = log.path.relative_to(folder).as_posix()
            table = log.tables[0]
            *axes, tag = table.numbers
            is_named_after_tag = name.replace("/", "_").startswith(f"{tag}_".replace("/", "_"))
            if _HYPERPARAMETERS.fullmatch(name):
                skipped[log.path] = "TensorBoard's table of hyperparameters"
                logs.remove(log)
            elif len(log.tables) == 1 and is_named_after_tag:  # as add_scalars names it
                columns = {axis: table.numbers[axis] for axis in axes} | {name: table.numbers[tag]}
                parts.append(replace(log, tables=(replace(table, numbers=columns),)))
                logs.remove(log)
    return parts


def _read_files(paths: list[Path], skipped: dict[Path, str]) -> tuple[list[Log], list[Log]]:
    """Read a folder's files, and return the parts of its own run, and the other runs."""
    own: list[Log] = []
    others: list[Log] = []
    environments: list[Monitor] = []
    named_monitors: list[Monitor] = []
    event_files = [path for path in paths if "tfevents" in path.name.lower()]
    for path in paths:
        is_sacreds = path.name in _OF_SACRED and path.with_name("config.json") in paths
        is_own = is_sacreds or bool(_OF_THE_FOLDERS_RUN.fullmatch(monitors.run_name(path)))
        suffix = path.suffix.lower()
        if path in event_files:
            continue
        may_be_log = suffix in (*_TABLES, *_PERHAPS_LOGS)
        if not may_be_log or path.name.lower() in _NO_LOGS:
            skipped[path] = ""
            continue
        with _skip_if_unreadable(
            path, skipped, even_if_damaged=not is_own and suffix in _PERHAPS_LOGS
        ):
            content = formats.read_file(path)
            if isinstance(content, Monitor) and is_own:
                environments.append(content)
            elif isinstance(content, Monitor):
                named_monitors.append(content)
            elif is_own and len(content) == 1:
                own += content
            else:
                others += content

    others += monitors.as_runs(named_monitors)
    if len({monitor.environment for monitor in environments} - {""}) > 1:
        others += [monitors.merge_monitors([monitor]) for monitor in environments]
    elif environments:
        own.insert(0, monitors.merge_monitors(environments))
    if event_files:
        with _skip_if_unreadable(event_files[0], skipped):
            scalars = events.read_events(event_files)
            copies = [log for log in others if _shares_rewards(log, scalars)]
            if len(copies) == 1:
                others.remove(copies[0])
                own += copies
            own.append(scalars)
    return own, others


def _shares_rewards(log: Log, other: Log) -> bool:
    """Whether two logs have the same rewards, though one may be rounded or not yet as long."""
    ours, theirs = (
        [
            table.numbers[name][np.isfinite(table.numbers[name])]
            for table in each.tables
            for name in names.possible_rewards(table.numbers)
        ]
        for each in (log, other)
    )
    return any(
        min(len(a), len(b)) > 1 and np.allclose(a[: len(b)], b[: len(a)], atol=1e-4)
        for a, b in product(ours, theirs)
    )


@contextmanager
def _skip_if_unreadable(
    path: Path, skipped: dict[Path, str], even_if_damaged: bool = False
) -> Iterator[None]:
    try:
        yield
    except NotALog as error:
        skipped[path] = error.found
    except WorkbenchError as error:
        if not even_if_damaged:
            raise
        skipped[path] = str(error).removeprefix(str(path)).lstrip(":, ")


def _kinds(logs: list[Log]) -> list[str]:
    return [log.kind for log in logs]


def _as_part(log: Log, folder_name: str) -> Log:
    """Prepare a log as part of a run, so that an evaluation's series cannot pass for training's."""
    if not names.is_evaluation(folder_name):
        return log
    tables = tuple(replace(table, prefix=f"eval/{table.prefix}") for table in log.tables)
    if log.kind == "monitor":  # its counts are the evaluation's own, and not training's
        axes = {"evaluation episodes": "episode number", "evaluation steps": "total steps"}
        tables = (replace(tables[0], axes=axes | {"seconds": "t"}), *tables[1:])
    return replace(log, tables=tables, usual_reward=log.usual_reward and f"eval/{log.usual_reward}")


def _one_run(folder: Path, parts: list[Log], files: list[Path]) -> Log:
    parts = sorted(parts, key=lambda log: (bool(log.tables[0].prefix), log.kind != "monitor"))
    main = next((log for log in parts if log.kind != "evaluations"), parts[0])
    has_own_reward = main.usual_reward and not main.tables[0].prefix
    run = Log(
        folder,
        main.kind,
        tuple(table for log in parts for table in log.tables),
        seed=next((log.seed for log in parts if log.seed is not None), None),
        environment=next((log.environment for log in parts if log.environment), ""),
        usual_reward=main.usual_reward if has_own_reward or len(parts) == 1 else "",
        is_no_seed=any(log.is_no_seed for log in parts),
        remarks=tuple(remark for log in parts for remark in log.remarks),
    )
    return tool_settings.with_settings(run, files)
