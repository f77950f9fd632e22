"""Reading everything in a file or a folder of logs, before anything is written."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.importers import SUPPORTED, NotALog, Unclear, folders, formats
from workbench.importers.axes import ROW, find_axes, possible_axes
from workbench.importers.choosing import (
    Curve,
    NoReward,
    choose,
    format_list,
    numeric_series,
    series_of,
)
from workbench.importers.logs import Log, too_large
from workbench.importers.long_tables import MOST_RUNS
from workbench.importers.seeds import Grouping

_PREVIEW_POINTS = 600


@dataclass(frozen=True)
class Options:
    """The user's choices for an import. None leaves one to the log, or to the first import.

    Attributes:
        reward: The series to take as the reward.
        x: The column to plot it against, or "row".
        grouping: Which runs are seeds of one arm; see `seeds.place`.
        seed: The number for a run whose files give no seed.
    """

    reward: str | None = None
    x: str | None = None
    grouping: Grouping | None = None
    seed: int | None = None


@dataclass(frozen=True, eq=False)
class Choices:
    """The series and axes that the user can choose from, with a preview of each.

    Attributes:
        question: Why they are asked, or "" if they need not be.
        previews: For each series, and for each axis that it may have, x [point] and y [point].
    """

    question: str
    previews: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]]


class MustChoose(Unclear):
    """Raised when the user must choose a log's reward or axis.

    It carries the choices, so that the files need not be read again.
    """

    def __init__(self, message: str, choices: Choices) -> None:
        super().__init__(message, choices)
        self.choices = choices

    def __str__(self) -> str:
        return str(self.args[0])


def find_logs(source: Path) -> folders.Found:
    """Read the logs in a file or a folder, without yet choosing their rewards and axes."""
    if not source.is_dir():
        return folders.Found(formats.read_logs(source))
    found = folders.read_folder(folders.files_below(source))
    if len(found.logs) > MOST_RUNS:
        raise too_large(source, f"{len(found.logs):,} runs", MOST_RUNS)
    if not found.logs:
        files = format_list(skipped_files(found.skipped, source), 6) or "no file"
        raise WorkbenchError(f"{source} holds no log; it has {files}. {SUPPORTED}")
    return found


def read_curves(source: Path, options: Options) -> tuple[list[Curve], list[str]]:
    """The runs in a file or a folder, and what was skipped there."""
    found = find_logs(source)
    skipped = skipped_files(found.skipped, source)
    curves: list[Curve] = []
    unusable: list[tuple[Log, WorkbenchError]] = []
    for log in found.logs:
        try:
            curves.append(choose(log, options.reward, options.x))
        except (NoReward, NotALog) as error:
            unusable.append((log, error))
            name = "/".join([log.path.relative_to(source).as_posix(), *log.part]).removeprefix("./")
            skipped.append(f"{name} (no {options.reward or 'reward'})")
        except Unclear as error:
            raise MustChoose(str(error), choices_in(log, str(error))) from error
    if curves:
        return curves, skipped
    for log, fault in unusable:
        if isinstance(fault, NoReward):
            raise MustChoose(str(fault), choices_in(log, str(fault))) from fault
    raise unusable[0][1]


def skipped_files(skipped: dict[Path, str], source: Path) -> list[str]:
    """Name the skipped files, grouped by reason. Files that might have been logs come first."""
    by_reason: dict[str, list[str]] = {}
    for path, why in skipped.items():
        by_reason.setdefault(why, []).append(path.relative_to(source).as_posix())
    others = by_reason.pop("", [])
    return [f"{format_list(files, 8)} ({why})" for why, files in by_reason.items()] + others


def choices_in(log: Log, question: str = "") -> Choices:
    """The series and axes of a log, with previews. `question` says why the user is asked."""
    series = series_of(log)
    axes_by_table = {}
    previews = {}
    for name in numeric_series(log, series):
        index, column = series[name]
        table = log.tables[index]
        if index not in axes_by_table:
            own = find_axes(table)
            columns = table.numbers | {ROW: np.arange(1.0, len(table) + 1)}
            axes_by_table[index] = {
                axis: columns[own.get(axis, axis)] for axis in possible_axes(table)
            }
        rows = np.flatnonzero(np.isfinite(table.numbers[column]))
        rows = rows[:: 1 + len(rows) // _PREVIEW_POINTS]
        previews[name] = {
            axis: (x[rows], table.numbers[column][rows])
            for axis, x in axes_by_table[index].items()
            if axis != column
        }
    return Choices(question, previews)
