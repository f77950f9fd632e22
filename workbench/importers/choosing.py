"""Choosing a log's reward and axis, and naming all its other series."""

from dataclasses import dataclass

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.progress import format_count
from workbench.importers import NotALog, Unclear, names
from workbench.importers.axes import ROW, find_axes, with_axes
from workbench.importers.logs import MOST_NUMBERS, Log, LogTable, too_large
from workbench.store.series import REWARD, SeriesTable

_MOST_LISTED = 40


class NoReward(Unclear):
    """Raised when no series of a log sounds like a reward. Among other logs, it is skipped."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A log that is ready to be saved as a run.

    Attributes:
        reward: The name in the log of the series that is saved as "reward".
        tables: The first holds the reward. Its first axis is the one to plot against.
    """

    log: Log
    reward: str
    tables: tuple[SeriesTable, ...]
    remarks: tuple[str, ...]

    @property
    def x(self) -> str:
        """The name of the axis to plot against."""
        return next(iter(self.tables[0].axes))

    @property
    def rewards(self) -> np.ndarray:
        """The rewards as [point], without the rows that have none."""
        values = self.tables[0].series[REWARD]
        return np.asarray(values[~np.isnan(values)])


def series_of(log: Log) -> dict[str, tuple[int, str]]:
    """Each series' name, with the index of its table and its column there. Axes are not series."""
    found: dict[str, tuple[int, str]] = {}
    for index, table in enumerate(log.tables):
        axes = find_axes(table).values()
        for column in table.names:
            if column not in axes:
                name = column if column.startswith(table.prefix) else table.prefix + column
                if (name := readable(name)) not in found:
                    found[name] = index, column
                elif not _is_copy(table.numbers.get(column), log, *found[name]):
                    origin = "TensorBoard" if "tfevents" in table.path.name else table.path.name
                    found[_unused_name(name, found, origin)] = index, column
    return found


def _is_copy(values: np.ndarray | None, log: Log, index: int, column: str) -> bool:
    """Whether `values` repeat a series that another of the log's tables has.

    A logger may write one series to several files, and TensorBoard's has fewer digits.
    """
    earlier = log.tables[index].numbers.get(column)
    if values is None or earlier is None:
        return False
    values, earlier = values[~np.isnan(values)], earlier[~np.isnan(earlier)]
    return len(values) == len(earlier) and np.allclose(values, earlier, rtol=1e-6, atol=0)


def choose(log: Log, reward: str | None = None, x: str | None = None) -> Curve:
    """Turn a log into a curve.

    Args:
        log: One run's tables.
        reward: The series to take as the reward. None takes the usual or the only likely one.
        x: The column to plot it against. None takes the usual one.

    Raises:
        Unclear: If the user must name the reward or the axis.
    """
    series = series_of(log)
    reward = _reward_name(log, series, reward)
    reward_table, column = series[reward]
    if column in log.tables[reward_table].problems:
        raise WorkbenchError(log.tables[reward_table].problems[column])
    _require_rewards(log, reward, log.tables[reward_table].numbers[column])

    remarks = list(log.remarks)
    tables = {reward_table: with_axes(log.tables[reward_table], column, x, remarks)}
    rewards = tables[reward_table].numbers[column]
    _require_rewards(log, reward, rewards)
    if (missing := int(np.isnan(rewards).sum())) and not tables[reward_table].from_trainer:
        remarks.append(f"Left out {format_count(missing, 'rows')} with no reward.")
    for index, table in enumerate(log.tables):
        if index != reward_table:
            try:
                tables[index] = with_axes(table, None, None, [])
            except WorkbenchError:  # its disorder is no reason to refuse the reward
                tables[index] = with_axes(table, None, ROW, [])

    saved = _named_series(log, series, reward, tables)
    if (count := sum(table.size for table in saved)) > MOST_NUMBERS:
        raise too_large(log.path, f"{count:,} numbers", MOST_NUMBERS)
    if texts := [name for table in log.tables for name in table.texts]:
        remarks.append(f"Columns that are not numbers were left out: {format_list(texts, 6)}.")
    return Curve(log, reward, tuple(saved), tuple(remarks))


def _named_series(
    log: Log, series: dict[str, tuple[int, str]], reward: str, tables: dict[int, LogTable]
) -> list[SeriesTable]:
    """Give each series a name of its own. `tables` are the log's, by index, with their axes set."""
    named = {place: name for name, place in series.items()}
    reward_table, _ = series[reward]
    taken = {REWARD, *names.AXES, *find_axes(tables[reward_table])}
    saved = []
    for index, table in tables.items():
        axes = find_axes(table)
        columns = {}
        for name, values in table.numbers.items():
            if (index, name) == series[reward]:
                columns[REWARD] = values
            elif name in axes.values() or not np.isfinite(values).any():
                continue
            elif (index, name) in named or name in find_axes(log.tables[index]).values():
                wanted = named.get((index, name), readable(name).strip("\0"))
                distinct = _unused_name(wanted, taken, "column")
                taken.add(distinct)
                columns[distinct] = values
        if columns:
            axis_values = {readable(axis): table.numbers[name] for axis, name in axes.items()}
            saved.append(SeriesTable(axis_values, columns))
    return saved


def format_list(items: list[str], most: int = _MOST_LISTED) -> str:
    """Join the first `most` items with commas, and say how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return readable(", ".join(items[:most]) + more)


def numeric_series(log: Log, series: dict[str, tuple[int, str]]) -> list[str]:
    """The names of the series that have values, with the likely rewards first."""
    filled = [
        name
        for name, (index, column) in series.items()
        if np.isfinite(log.tables[index].numbers.get(column, [])).any()
    ]
    return list(dict.fromkeys([*names.possible_rewards(filled), *filled]))


def _reward_name(log: Log, series: dict[str, tuple[int, str]], wanted: str | None) -> str:
    choices = numeric_series(log, series)
    if wanted is not None:
        name = wanted if wanted in series else names.first_named(series, [names.tidy(wanted)])
        if name:
            return name
        raise NoReward(
            f"{log.path} has no series {wanted!r}; --reward takes {format_list(choices)}"
        )

    if log.usual_reward in series and (log.usual_reward in choices or len(log.tables) == 1):
        return log.usual_reward
    # One bad cell in the usual reward must be an error, and no reason to take another series.
    unreadable = [
        name for name, (index, column) in series.items() if column in log.tables[index].problems
    ]
    if name := names.tools_reward([*choices, *unreadable]) or names.tools_reward(series):
        return name
    damaged_or_empty = [name for name in series if name not in choices]
    candidates = names.possible_rewards([*choices, *damaged_or_empty])
    if len(candidates) > 1:
        candidates = [
            name for name in candidates if name in choices or _has_digits(log, *series[name])
        ]
    if not candidates:
        candidates = _unnamed_reward(log, choices)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise Unclear(
            f"{log.path} has several series that could be the reward. "
            f"Choose one with --reward: {format_list(choices)}"
        )
    if not choices:
        raise NotALog(log.path, "a table with no series of numbers")
    raise NoReward(
        f"{log.path} has no series named like a reward, a return or a score. "
        f"Choose one with --reward: {format_list(choices)}"
    )


def _has_digits(log: Log, index: int, column: str) -> bool:
    """Whether a column of text has numbers in it, as one with a single bad cell does."""
    return any(cell[-1:].isdigit() for cell in log.tables[index].texts.get(column, [])[:20])


def _unnamed_reward(log: Log, choices: list[str]) -> list[str]:
    """Choose the reward of a table with no header: its only column, or the second of two."""
    if len(log.tables[0]) < 2:
        return []
    if choices == ["column 2"] or choices == ["column 1"]:
        return choices
    if choices == ["column 1", "column 2"]:
        second = log.tables[0].numbers["column 2"]
        # A few rows such as 1,5 may be one column with decimal commas.
        return ["column 2"] if len(second) >= 10 or (second % 1).any() else []
    return []


def _require_rewards(log: Log, name: str, values: np.ndarray) -> None:
    if np.isnan(values).all():
        raise NotALog(log.path, f"a log that has 0 rewards under {name} so far")
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax()) + 1
        raise WorkbenchError(f"{log.path}: in row {row}, {name} is infinite, and not a number")


def _unused_name(name: str, taken: set[str] | dict[str, tuple[int, str]], origin: str) -> str:
    """Return `name`, with the series' origin added if another series has that name."""
    while name in taken:
        name = f"{name} ({readable(origin)})"
    return name
