"""Logs in JSON: a list of records, a record on each line, or lists of numbers."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.importers import NotALog, names
from workbench.importers.cells import is_blank
from workbench.importers.logs import MOST_NUMBERS, Log, LogTable, require_size, too_large
from workbench.importers.trackers import read_sacred

_HISTORY = (
    "generations",
    "seconds",
    "reward",
    "worst",
    "best",
    "reward_std",
    "sigma",
    "mean_steps",
    "most_steps",
)
_LINES = (".jsonl", ".ndjson")  # such a file may have just one record so far
_DOWNLOAD = ("Wall time", "Step", "Value")  # TensorBoard's
_DREAMER_NAMES = {"xs": "steps", "ys": "score"}  # in the files of its published scores
_EARLIEST_WALL_TIME = 1e9  # seconds since 1970


def is_json(text: str) -> bool:
    """Whether the text begins as a JSON log does."""
    return bool(re.match(r'\s*(\[\s*[-\[\]\d{"]|\{)', text))


def read_json_log(path: Path, text: str) -> Log:
    """Read the `text` of a JSON or JSON Lines file. `path` is what errors name."""
    if (values := text.count(",") + text.count("}\n")) > MOST_NUMBERS:
        raise too_large(path, f"about {values:,} values", MOST_NUMBERS)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if not text.lstrip().startswith('{"'):
            raise WorkbenchError(f"{path} is not valid JSON: {error}") from error
        remarks: list[str] = []
        require_size(path, text.count("\n", 0, -1), 1)
        tables = _tables_of(path, _lines(path, text, remarks))
        return Log(path, "json", tables, remarks=tuple(remarks))

    if isinstance(content, dict):
        if log := read_sacred(path, content):
            return log
        content = [content]
        if path.suffix.lower() not in _LINES and not any(map(_is_series, content[0].values())):
            raise NotALog(path, "JSON, but not a log: it has no list of numbers or of records")
    require_size(path, len(content), 1)
    if all(isinstance(item, dict) for item in content):
        records = (row for record in content for row in _rows_in(record))
        return Log(path, "json", _tables_of(path, records))
    if all(isinstance(item, list) for item in content):
        return _read_lists(path, content)
    if _is_series(content):
        return Log(path, "json", _tables_of(path, ({"column 1": item} for item in content)))
    raise NotALog(path, "JSON, but not a list of numbers, of rows or of records")


def _read_lists(path: Path, rows: list[list[Any]]) -> Log:
    """Read lists of numbers: World Models' and estool's histories, or TensorBoard's download."""
    widths = {len(row) for row in rows}
    header: tuple[str, ...]
    if all("curr" in row[2:-1] for row in rows):
        rows = [[*row[:2], row[row.index("curr") + 1]] for row in rows]
        kind, header = "evaluations", _HISTORY[:3]
    elif widths == {len(_HISTORY)}:
        kind, header = "history", _HISTORY
    elif widths == {3} and _is_number(rows[0][0]) and rows[0][0] > _EARLIEST_WALL_TIME:
        kind, header = "json", _DOWNLOAD
    elif len(widths) == 1 and _is_series(rows[0]):
        kind, header = "json", tuple(f"column {index + 1}" for index in range(len(rows[0])))
    else:
        raise NotALog(path, "JSON, but not a list of rows of numbers")
    tables = _tables_of(path, (dict(zip(header, row, strict=True)) for row in rows))
    return Log(path, kind, tables, usual_reward="reward" if kind != "json" else "")


def _lines(path: Path, text: str, remarks: list[str]) -> Iterator[dict[str, Any]]:
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield record
        elif 1 < number == len(lines):
            remarks.append(f"The last line of {path.name} is unfinished, and was left out.")
        else:
            raise WorkbenchError(f"{path} is not valid JSON: line {number} is not a record")


def _rows_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a record's rows: one for each item, if it holds lists of one length.

    Its other values are repeated in every row.
    """
    lists = {key: value for key, value in record.items() if _is_series(value)}
    if len({len(values) for values in lists.values()}) != 1:
        yield record
        return
    shared = {key: value for key, value in record.items() if key not in lists}
    keys = [_DREAMER_NAMES.get(key, key) for key in lists]
    for values in zip(*lists.values(), strict=True):
        yield shared | dict(zip(keys, values, strict=True))


def _tables_of(path: Path, records: Iterable[dict[str, Any]]) -> tuple[LogTable, ...]:
    """Make tables of records, whose keys may differ. Nested keys are joined by a slash.

    There is one table, unless its empty cells would take it past the limit. Then the keys that are
    logged together have a table each, with the axes.
    """
    rows: defaultdict[str, list[int]] = defaultdict(list)
    values: defaultdict[str, list[Any]] = defaultdict(list)
    count = 0
    for count, record in enumerate(records, start=1):
        for key, value in _flatten_record(record):
            rows[key].append(count - 1)
            values[key].append(value)
    is_one_run = not names.first_named(rows, (*names.TASKS, *names.METHODS, *names.SEEDS))
    if count * len(rows) <= MOST_NUMBERS or not is_one_run:
        return (_table(path, count, rows, values),)

    require_size(path, 1, len(rows))
    axes = _table(path, count, {key: rows[key] for key in rows if names.axis_named(key)}, values)
    together: dict[bytes, list[str]] = {}
    for key in rows:
        if not names.axis_named(key):
            together.setdefault(np.array(rows[key]).tobytes(), []).append(key)
    tables = []
    for keys in together.values():
        logged = np.array(rows[keys[0]])
        table = _table(path, len(logged), dict.fromkeys(keys, range(len(logged))), values)
        numbers = axes.rows(logged).numbers | table.numbers
        tables.append(replace(table, numbers=numbers, from_trainer=True))
    return tuple(tables)


def _table(
    path: Path, count: int, rows: Mapping[str, Sequence[int]], values: Mapping[str, list[Any]]
) -> LogTable:
    """Make a table of `count` rows. For each key, `rows` says where its `values` stand."""
    require_size(path, count, len(rows))
    numbers, texts, problems = {}, {}, {}
    for key in rows:
        column = values[key]
        try:
            numbers[key] = np.full(count, np.nan)
            numbers[key][rows[key]] = np.array(column, float)
        except (ValueError, OverflowError):
            del numbers[key]
            texts[key] = np.full(count, "", object)
            texts[key][rows[key]] = list(map(str, column))
            index = next(index for index, value in enumerate(column) if not _is_number(value))
            problems[key] = (
                f"{path}: row {rows[key][index] + 1} has {str(column[index])[:40]!r} "
                f"in place of a number for {key}"
            )
    return LogTable(path, numbers, texts, problems)


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}/")
        elif isinstance(value, str):
            if not is_blank(value):
                yield prefix + key, value
        elif value is not None and not isinstance(value, list):
            yield prefix + key, value


def _is_series(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and _is_number(value[0])


def _is_number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) < 1e300)
