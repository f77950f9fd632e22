"""Tables that hold several runs: one above another, or side by side as W&B exports them."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.importers import NotALog, names
from workbench.importers.axes import find_axes
from workbench.importers.logs import Log, LogTable, too_large
from workbench.store.manifest import LARGEST_SEED

MOST_RUNS = 5_000
_MOST_KEYS = 6  # columns that are tried as an unnamed key
_MOST_VALUES = 50  # different values in such a column
_REPEATED = re.compile(r" \(column \d+\)$")  # as a second column of one name is called
# Tianshou names a column after its file: "rew:seed_1/test_rew.csv", or "reward:1/test_reward.csv".
_SEED_IN_A_COLUMN = re.compile(r"(?i)(?<![a-z])(seed|run)[ _=-]?\d+|(?<=:)\d+(?=/)")


def runs_in(log: Log) -> list[Log]:
    """Split a log of one table into its runs."""
    return [_by_tag(run) for column in _side_by_side(log) for run in _one_above_another(column)]


def _side_by_side(log: Log) -> list[Log]:
    """Split a table whose columns are named "RUN - SERIES", as W&B names them, or after seeds."""
    (table,) = log.tables
    owners = {name: owner for name in table.names if (owner := _run_and_series(name))}
    shared = [name for name in table.names if name not in owners]
    means = names.possible_rewards(shared)
    if not owners or not _are_runs(table, owners, shared):
        return [log]
    for name in owners.keys() & table.problems.keys():
        raise WorkbenchError(table.problems[name])

    by_run: dict[str, dict[str, np.ndarray]] = {}
    copies: Counter[tuple[str, str]] = Counter()
    for column, (run, series) in owners.items():
        copies[run, series] += 1  # W&B lets two runs have one name
        name = run if copies[run, series] == 1 else f"{run} (namesake{copies[run, series]})"
        by_run.setdefault(name, {})[series] = table.numbers[column]
    rest = table.without([*owners, *means])
    if shared and any(series == names.WANDB_STEP for _, series in owners.values()):
        rest = replace(rest, axes={names.axis_named(shared[0]) or shared[0]: shared[0]})
    if means:
        log = replace(log, remarks=(*log.remarks, f"{means[0]} is of all seeds, and was left out."))
    runs = []
    for name, columns in by_run.items():
        logged = np.flatnonzero(~np.isnan(list(columns.values())).all(axis=0))
        own = replace(rest, numbers=columns | rest.numbers, from_trainer=False)
        runs.append(replace(log, tables=(own.rows(logged),), part=(*log.part, name)))
    return runs if len(runs) > 1 else [replace(runs[0], part=log.part)]


def _run_and_series(column: str) -> tuple[str, str] | None:
    """The run and the series that a column's name gives, such as "seed1" and "reward"."""
    column = _REPEATED.sub("", column)
    run, dash, series = column.partition(" - ")
    if dash:
        return run, series
    if seed := _SEED_IN_A_COLUMN.search(column):
        series = column.replace(seed[0], "").partition(":")[0]
        return seed[0], series.strip(" _-/.()[]") or "reward"
    return None


def _are_runs(table: LogTable, owners: dict[str, tuple[str, str]], shared: list[str]) -> bool:
    """Whether the `owners` of columns are runs. If not, the `shared` columns are one run's."""
    series = {series for _, series in owners.values()}
    if any(not names.is_mean(n) and n not in series for n in names.possible_rewards(shared)):
        return False
    if set(shared) <= set(list(table.numbers)[:1]):
        return True
    several = len({run for run, _ in owners.values()}) > 1
    return several and not table.from_trainer and not any(" - " in name for name in owners)


def _one_above_another(log: Log) -> list[Log]:
    (table,) = log.tables
    task = names.first_named(table.texts, names.TASKS)
    methods = [name for name in table.texts if _names_a_method(table, name)]
    seed = names.first_named(table.names, names.SEEDS)
    keys = [name for name in (task, *methods, seed) if name]
    unnamed = _unnamed_keys(table, [*keys, *filter(None, [_tag_column(table)])])
    if not len(table) or not (keys or unnamed):
        return [log]

    groups = _groups(table, keys + unnamed)
    if len(groups) > 1 and max(map(len, groups)) == 1:
        listed = " and ".join(keys + unnamed)
        raise NotALog(log.path, f"a table with one row for each {listed}, which is not a curve")
    if len(groups) > MOST_RUNS:
        raise too_large(log.path, f"{len(groups):,} runs", MOST_RUNS)
    varying = [key for key in keys + unnamed if _codes(table, key).max() > 0]
    remarks = log.remarks
    if varying:
        remarks += (f"{log.path.name} was split into runs by {' and '.join(varying)}.",)

    runs = []
    rest = table.without(keys + unnamed)
    for rows in groups:
        values = {key: _text(table, key, rows[0]) for key in keys + unnamed}
        number = _seed_number(table, seed, rows[0]) if seed in table.numbers else None
        part = [
            f"{key}={values[key]}" if key in unnamed else values[key]
            for key in varying
            if key != seed or number is None
        ]
        runs.append(
            replace(
                log,
                tables=(rest.rows(rows),),
                part=(*log.part, *part, *([f"seed-{number}"] if number is not None else [])),
                seed=number,
                environment=values[task] if task else "",
                remarks=remarks,
            )
        )
    return runs


def _names_a_method(table: LogTable, name: str) -> bool:
    if names.tidy(name) not in names.RUN_NAMES:
        return names.tidy(name) in names.METHODS
    is_filled = all(cell.strip() for cell in table.texts[name])
    return is_filled and name != _tag_column(table) and _repeats(_codes(table, name))


def _repeats(codes: np.ndarray) -> bool:
    """Whether a column has several values, and each of them has several rows."""
    counts = np.bincount(codes)
    return len(counts) > 1 and bool(counts.min() > 1)


def _unnamed_keys(table: LogTable, keys: list[str]) -> list[str]:
    """Find columns, such as a learning rate, without which several runs would pass for one."""
    axes = find_axes(table)
    x = next((name for name in axes.values() if name in table.numbers), None)
    if x is None:
        return [] if keys else _block_column(table)
    if table.from_trainer and (reward := names.tools_reward(table.numbers)):
        rewarded = ~np.isnan(table.numbers[reward])
        if (np.diff(table.numbers[x][rewarded]) > 0).all():
            return []
    if not len(table):
        return []

    def rises_within(chosen: list[str], fewest_rows: int) -> bool:
        return all(
            len(rows) >= fewest_rows and not (np.diff(table.numbers[x][rows]) <= 0).any()
            for rows in _groups(table, chosen)
        )

    def begin_alike(chosen: list[str]) -> bool:
        """A resumed run has a new process id, for one, but it does not begin anew."""
        steps = table.numbers[x]
        starts = np.array([steps[rows[0]] for rows in _groups(table, chosen)])
        return bool(10 * np.ptp(starts) <= np.ptp(steps))

    if rises_within(keys, 1):
        return []
    rewards = names.possible_rewards(table.numbers)
    filled = [name for name, column in table.numbers.items() if not np.isnan(column).any()]
    candidates = [
        name
        for name in (*table.texts, *(filled if table.from_trainer else table.numbers))
        if name not in (*keys, *axes.values(), *rewards)
        and 0 < _codes(table, name).max() < _MOST_VALUES
    ][:_MOST_KEYS]
    for count in (1, 2, 3):
        for chosen in combinations(candidates, count):
            together = [*keys, *chosen]
            if rises_within(together, 2) and (not table.from_trainer or begin_alike(together)):
                return list(chosen)
    return []


def _block_column(table: LogTable) -> list[str]:
    """Find a column of words that each head one block of rows, in a table with no axis."""
    for name, cells in table.texts.items():
        codes = _codes(table, name)
        are_words = all(cell.strip()[:1].isalpha() for cell in cells)
        if are_words and _repeats(codes) and (np.diff(codes) >= 0).all():
            return [name]
    return []


def _tag_column(table: LogTable) -> str | None:
    """Find the column that names each row's series, in a table as tbparse and MLflow write it."""
    has_values = names.first_named(table.numbers, ["value"])
    return names.first_named(table.texts, ["tag", "metric", "key"]) if has_values else None


def _by_tag(log: Log) -> Log:
    (table,) = log.tables
    if not (tag := _tag_column(table)):
        return log
    values = table.numbers[names.first_named(table.numbers, ["value"]) or ""]
    axes = {
        name: table.numbers[name] for name in find_axes(table).values() if name in table.numbers
    }
    tables = [
        LogTable(table.path, axes | {_text(table, tag, rows[0]): values}).rows(rows)
        for rows in _groups(table, [tag])
    ]
    return replace(log, tables=tuple(tables))


def _codes(table: LogTable, name: str) -> np.ndarray:
    """A whole number for each row, which is the same where the column's value is."""
    if name in table.numbers:
        return np.unique(table.numbers[name], return_inverse=True)[1]
    cells = table.texts[name].tolist()
    codes: dict[str, int] = {}
    of_cell = {cell: codes.setdefault(_spelling(cell), len(codes)) for cell in dict.fromkeys(cells)}
    return np.array([of_cell[cell] for cell in cells], int)


def _spelling(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()


def _groups(table: LogTable, keys: list[str]) -> list[np.ndarray]:
    """The rows of each combination of these columns' values."""
    if not keys:
        return [np.arange(len(table))]
    codes = np.array([_codes(table, key) for key in keys])
    order = np.lexsort(codes[::-1])
    return np.split(order, 1 + np.flatnonzero(np.diff(codes[:, order]).any(axis=0)))


def _text(table: LogTable, name: str, row: int) -> str:
    if name in table.numbers:
        return f"{table.numbers[name][row]:.12g}"
    if not (text := str(table.texts[name][row]).strip()):
        raise WorkbenchError(f"{table.path} has a row with no {name}; fill it in on every row")
    return text


def _seed_number(table: LogTable, name: str, row: int) -> int:
    value = float(table.numbers[name][row])
    if not (value.is_integer() and 0 <= value <= LARGEST_SEED):
        raise WorkbenchError(
            f"{table.path} must have a whole number for each row's {name}, "
            f"from 0 to {LARGEST_SEED:,}; one row has {value:g}"
        )
    return int(value)
