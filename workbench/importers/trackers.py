"""The files of two experiment trackers, Sacred and MLflow. Each metric has steps of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.errors import damage_error
from workbench.core.files import read_text
from workbench.importers import NotALog
from workbench.importers.events import scalar_tables
from workbench.importers.logs import MOST_TEXT_MEBIBYTES, Log
from workbench.importers.tool_settings import with_values

MLFLOW_FOLDER = re.compile(r"([^/]+/)?[0-9a-f]{32}$")  # the ids of an experiment and of its run


def read_sacred(path: Path, content: dict[str, Any]) -> Log | None:
    """Read the `content` of Sacred's metrics.json or PyMARL's info.json. Other JSON gives None."""
    scalars = {}
    for name, metric in content.items():
        if f"{name}_T" in content:  # as PyMARL names the steps
            metric = {"values": metric, "steps": content[f"{name}_T"]}
        if not isinstance(metric, dict) or not all(
            metric.get(key) and isinstance(metric[key], list) for key in ("steps", "values")
        ):
            continue
        try:
            times = np.array(metric.get("timestamps") or ["NaT"] * len(metric["steps"]), "M8[us]")
            seconds = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            steps, values = (list(map(_unwrap_number, metric[key])) for key in ("steps", "values"))
            scalars[name] = np.array([steps, seconds, values], float).T
        except (TypeError, ValueError, OverflowError):
            raise damage_error(path, f"{name} does not have one number for each step") from None
    return Log(path, "sacred", scalar_tables(path, [scalars])) if scalars else None


def _unwrap_number(number: Any) -> Any:
    """Return a plain number for one that Sacred saved as a record of its type and its value."""
    return number.get("value", number.get("values", "")) if isinstance(number, dict) else number


def read_mlflow(folder: Path) -> Log:
    """Read the metrics and parameters in one run's folder of MLflow's `mlruns`."""
    if _meta_value(folder, "lifecycle_stage") == "deleted":
        raise NotALog(folder, "deleted in MLflow")
    scalars = {}
    for name, path in _named_files(folder / "metrics"):
        if text := read_text(path, MOST_TEXT_MEBIBYTES).strip():
            try:
                rows = np.loadtxt(text.split("\n"), usecols=(2, 0, 1), ndmin=2, comments=None)
            except ValueError:
                raise damage_error(path, "each line must have a time, a value and a step") from None
            scalars[name] = rows / [1, 1000, 1]  # the time is in milliseconds
    if not scalars:
        raise NotALog(folder, "an MLflow run with no metrics")

    parameters = _named_files(folder / "params")
    log = with_values(
        Log(folder, "mlflow", scalar_tables(folder, [scalars])),
        [(name.rpartition("/")[2], read_text(path).strip()) for name, path in parameters],
    )
    experiment = _meta_value(folder.parent, "name") or f"experiment{folder.parent.name}"
    name = _meta_value(folder, "run_name") or folder.name
    needs_seed = log.seed is not None and str(log.seed) not in re.findall(r"\d+", name)
    return replace(log, part=(experiment, name, *([f"seed-{log.seed}"] if needs_seed else [])))


def _named_files(root: Path) -> Iterator[tuple[str, Path]]:
    """Yield each metric's or parameter's name, with its file.

    MLflow keeps the metric train/loss as the file loss in the folder train.
    """
    for path in sorted(root.rglob("[!.]*")):
        if path.is_file():
            yield path.relative_to(root).as_posix(), path


def _meta_value(folder: Path, key: str) -> str:
    """The value of `key` in the meta.yaml of an MLflow run or experiment, or "" if it has none."""
    path = folder / "meta.yaml"
    found = path.is_file() and re.search(rf"(?m)^{key}: (.*)", read_text(path))
    return found[1].strip("'\" ") if found else ""
