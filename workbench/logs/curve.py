"""An imported log as a run: where it came from, its series and its score."""

import json
from typing import Any

import numpy as np

from workbench.core.errors import damage_error
from workbench.core.progress import Progress
from workbench.core.settings import Settings, saved_config, setting
from workbench.store import RunFolder
from workbench.store.events import EVENTS, count_and_last
from workbench.store.series import REWARD, SERIES, SeriesTable, read_series

_AXES_OF_FORMAT_1 = ("generations", "episodes", "steps", "seconds")


def _text(help: str) -> str:
    declared: str = setting("", help, "ours", form="text")
    return declared


class SourceConfig(Settings):
    """Where an imported run came from, and what was chosen. It is saved as the run's config."""

    kind: str = _text("The format that it was read from.")
    environment: str = _text("As the files name it.")
    path: str = _text("The file or folder that was imported.")
    file: str = _text("The run's own file or folder within that.")
    part: str = _text("Which run it is, of a file that holds several.")
    reward: str = _text("The series that was taken as the reward.")
    x: str = _text("What it is plotted against.")
    seed: str = _text("Its real seed, if the files give it.")
    pattern: str = _text("Its path with * for the seed, which the seeds of one arm share.")
    options: str = _text("What the user chose, as JSON. An update chooses the same.")
    remarks: str = _text("What was left out, or read in a special way.")
    points: int = setting(0, "How many rewards it has.", "ours", ge=0)
    seconds: float = setting(0.0, "How long it trained, if it says.", "ours")


class LogConfig(Settings):
    ADDED = {"source": SourceConfig().model_dump(exclude={"kind", "environment"})}  # noqa: RUF012

    source: SourceConfig


def source_of(run: RunFolder) -> SourceConfig:
    """The record of where an imported run came from."""
    return saved_config(LogConfig, run.manifest.config, run.path).source


def tables_of(run: RunFolder) -> list[SeriesTable]:
    """All the series of an imported run. The first table has the reward."""
    if run.manifest.format > 1:
        return read_series(run.path / SERIES)
    columns = run.event_columns()
    axes = {name: columns[name] for name in _AXES_OF_FORMAT_1 if name in columns}
    if REWARD not in columns or not axes:
        raise damage_error(run.path / EVENTS, "it has no curve")
    return [SeriesTable(axes, {name: columns[name] for name in columns if name not in axes})]


def read_curve(run: RunFolder) -> dict[str, np.ndarray]:
    """The reward, its axes and every other series.

    A series that was logged only with rewards has a value or NaN for each of them. Any other has
    just its own values.
    """
    first, *others = tables_of(run)
    rewarded = ~np.isnan(first.series[REWARD])
    curve = {name: values[rewarded] for name, values in first.axes.items()}
    for table in (first, *others):
        for name, values in table.series.items():
            logged = ~np.isnan(values)
            beside_rewards = table is first and not (logged & ~rewarded).any()
            curve[name] = values[rewarded if beside_rewards else logged]
    return curve


def progress(run: RunFolder) -> Progress:
    """Return the number of points in the curve, without reading any series, which is slow."""
    source = source_of(run)
    points, seconds = source.points, source.seconds
    if run.manifest.format == 1:
        points, last = count_and_last(run.path / EVENTS)
        seconds = last.get("seconds") or 0.0
    return Progress(points, points, "points", seconds, 0.0, 100)


def options_of(run: RunFolder) -> dict[str, Any]:
    """The fields of `Options` that the user set when importing this run."""
    try:
        return dict(json.loads(source_of(run).options or "{}"))
    except (ValueError, TypeError) as error:
        raise damage_error(run.path / "run.json", "source.options is not a JSON object") from error
