"""The table in a CSV file or in a workbook's sheet, below any title lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import format_count
from workbench.importers import NotALog, cells, names
from workbench.importers.logs import LogTable, require_size

Row = Sequence[str]

_SEPARATORS = ("\t", ";", ",", "|", " ")
_MOST_TITLE_LINES = 30
_SAMPLED_LINES = 60
_MOST_SUMMARY_ROWS = 10
_SUMMARY = re.compile(r"(?i)(total|sum|average|mean|合計|平均):?")
_REMARK = re.compile(
    r"\s*(```|%|sep=|#(?!N/A|[A-Z/0]+[!?]))"
)  # but #DIV/0! is a spreadsheet's cell


@dataclass(frozen=True)
class Layout:
    """Where a table is. `header` is empty if it has none, and `first` indexes the line after it."""

    separator: str
    header: Row
    first: int


def read_text_table(path: Path, text: str, header: Row = ()) -> tuple[LogTable, list[str]]:
    """Read a text's table, with remarks on what was left out.

    `header` names the first columns, if they are known.
    """
    sample = _first_lines(text)
    splits = {
        separator: {index: next(_split(path, [line], separator)) for index, line in sample.items()}
        for separator in _SEPARATORS
    }
    layout = _without_header(splits) if header else _layout(splits)
    if layout is None:
        first_line = next(iter(sample.values()), "").strip()[:60]
        raise NotALog(path, f"text that begins {first_line!r}, with no table of numbers")
    require_size(path, text.count("\n", 0, -1) - layout.first, len(layout.header))
    # As tuples, which the garbage collector soon stops visiting.
    rows = list(map(tuple, _split(path, text.split("\n")[layout.first :], layout.separator)))
    return _table(path, layout, rows, header)


def read_sheet_table(path: Path, rows: list[list[str]]) -> tuple[LogTable, list[str]]:
    """Read a table from a sheet's rows of cells, with remarks on what was left out."""
    filled = ((index, row) for index, row in enumerate(rows) if any(row))
    layout = _layout({",": dict(islice(filled, _SAMPLED_LINES))})
    if layout is None:
        raise NotALog(path, "a workbook with no table of numbers")
    width = max(map(len, rows))  # a workbook leaves out the empty cells that end a row
    return _table(path, layout, [row + [""] * (width - len(row)) for row in rows[layout.first :]])


def _first_lines(text: str) -> dict[int, str]:
    numbered = enumerate(text[: 2**22].split("\n", 20 * _SAMPLED_LINES)[: 20 * _SAMPLED_LINES])
    filled = ((index, line) for index, line in numbered if line.strip(" \t;,|"))
    return dict(islice(filled, _SAMPLED_LINES))


def _split(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = map(str.strip, lines)
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield row or [""]
    except csv.Error as error:
        raise WorkbenchError(f"{path} cannot be read as CSV: {error}") from error


def _layout(splits: dict[str, dict[int, Row]]) -> Layout | None:
    """The line and separator that most look like a header, from a sample of each way to split."""
    best: tuple[tuple[int, ...], Layout] | None = None
    is_empty = not any(_has_numbers(row) for rows in splits.values() for row in rows.values())
    for separator, rows in splits.items():
        data = {index: row for index, row in rows.items() if _has_numbers(row)}
        width = _usual_width(data.values())
        numbers = sum(cells.is_number(cell) for row in data.values() for cell in row)
        indices = list(rows)
        for place, index in enumerate(indices[:_MOST_TITLE_LINES]):
            header = _as_header(rows[index])
            known = _known_names(header)
            fits = len(_trim_row(header)) <= width <= len(header) or is_empty
            before_data = place + 1 < len(indices) and indices[place + 1] in data
            plausible = fits and before_data and index < min(data) and _may_be_names(header)
            is_prose = separator == " " and not (is_empty or (fits and before_data))
            if plausible or (known and not is_prose and header[0][:1] not in ("{", "%")):
                rank = (known, fits, before_data, numbers)
                if best is None or rank > best[0]:
                    best = rank, Layout(separator, header, index + 1)
    return best[1] if best else _without_header(splits)


def _without_header(splits: dict[str, dict[int, Row]]) -> Layout | None:
    """The separator that gives the most columns of nothing but numbers."""
    widths = {}
    for separator, rows in splits.items():
        data = [_trim_row(row) for row in rows.values() if not _REMARK.match(row[0])]
        whole = data[:-1] or data  # the last may be half written
        numeric = all(
            cells.is_number(cell) or cells.is_blank(cell) for row in whole for cell in row
        )
        if numeric and len({len(row) for row in whole}) == 1:
            widths[separator] = len(whole[0])
    if not widths:
        return None
    separator = max(widths, key=widths.__getitem__)
    rows = splits[separator]
    return Layout(separator, (), min(rows) + 1 if _has_pandas_header(list(rows.values())) else 0)


def _has_pandas_header(rows: list[Row]) -> bool:
    """Whether the first row is the header that pandas gives to unnamed columns.

    pandas heads unnamed columns 0, 1, …, and would write a reward of zero as 0.0.
    """
    first, *others = rows
    numbered = [str(number) for number in range(len(first))]
    has_floats = any(row[-1].endswith(".0") for row in others)
    return list(first) == ["", *numbered[:-1]] or (list(first) == numbered and has_floats)


def _as_header(row: Row) -> Row:
    """Return a row as a header, without the # that numpy's savetxt puts before it."""
    header = [cell.strip() for cell in row]
    if header[0] == "#" and len(header) > 1:
        return header[1:]
    return [header[0].lstrip("# "), *header[1:]]


def _may_be_names(header: Row) -> bool:
    return not _REMARK.match(header[0]) and not all(map(cells.is_blank, header))


def _known_names(header: Row) -> int:
    if {"r", "l", "t"} <= set(map(names.tidy, header)):
        return 3
    return sum(names.is_known(name) and not re.search("[\t;|]", name) for name in header)


def _has_numbers(row: Row) -> bool:
    return not _REMARK.match(row[0]) and any(map(cells.is_number, row))


def _usual_width(rows: Iterable[Row]) -> int:
    return max(Counter(map(len, rows)).most_common(1), default=(0, 0))[0]


def _trim_row(row: Row) -> Row:
    """Return a row without the empty cells at its end."""
    return row[: max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)]


def _table(
    path: Path, layout: Layout, rows: Sequence[Row], known_header: Row = ()
) -> tuple[LogTable, list[str]]:
    kept = [index for index, row in enumerate(rows) if _is_data(row, layout.header)]
    header = _trim_row(layout.header)
    if not header and kept:
        header = [*known_header, *[""] * len(rows[kept[0]])][: len(_trim_row(rows[kept[0]]))]
    remarks = _drop_last_rows(path, rows, kept, len(header))
    require_size(path, len(kept), len(header))
    lines = np.array(kept, int) + layout.first + 1
    data = [rows[index] for index in kept]
    _require_width(path, layout, len(header), data, lines)

    columns = [[row[index] for row in data] for index in range(len(header))]
    marks = cells.decimal_marks(columns, layout.separator)
    numbers, texts, problems = {}, {}, {}
    for name, column, mark in zip(_distinct(header), columns, marks, strict=True):
        try:
            numbers[name] = cells.as_numbers(column, mark)
        except cells.BadCell as error:
            row, what = error.args
            texts[name] = np.array(column, object)
            problems[name] = f"{path}, line {lines[row]}: {name} {what}"
    return LogTable(path, numbers, texts, problems), remarks


def _is_data(row: Row, header: Row) -> bool:
    if row[0][:1].isdigit():  # as nearly all do, so a long table is not slowed by the rest
        return True
    if _REMARK.match(row[0]) or all(map(cells.is_blank, row)):
        return False
    return [cell.strip().lower() for cell in row] != [name.lower() for name in header]


def _drop_last_rows(path: Path, rows: Sequence[Row], kept: list[int], width: int) -> list[str]:
    """Take a half-written last line, and rows such as "Average", out of `kept`."""
    remarks = []
    if kept and len(rows[kept[-1]]) < width:
        kept.pop()
        remarks.append(f"The last line of {path.name} is unfinished, and was left out.")
    for _ in range(_MOST_SUMMARY_ROWS):
        if len(kept) < 2:
            break
        column = next((place for place, cell in enumerate(rows[kept[0]]) if cell.strip()), 0)
        first, previous, label = (
            "".join(rows[kept[place]][column : column + 1]).strip() for place in (0, -2, -1)
        )
        is_word = label[:1].isalpha() and not cells.is_blank(label) and not cells.is_number(label)
        under_numbers = is_word and cells.is_number(first)
        is_lone_summary = _SUMMARY.fullmatch(label) and previous != label
        if not (under_numbers or is_lone_summary):
            break
        kept.pop()
        remarks.append(f"The row {label[:40]!r} at the end of {path.name} was left out.")
    return remarks


def _require_width(
    path: Path, layout: Layout, width: int, rows: Sequence[Row], lines: np.ndarray
) -> None:
    for index in np.flatnonzero(np.fromiter(map(len, rows), int, len(rows)) != width):
        row = rows[int(index)]
        if len(row) < width or len(_trim_row(row)) > max(width, len(layout.header)):
            found = format_count(len(row), "cells")
            message = f"{path}, line {lines[index]}: {found} under {width} columns"
            if len(row) > width and layout.separator == "," and "." not in "".join(row):
                message += "; with commas between cells, decimal commas need quotes"
            raise WorkbenchError(message)


def _distinct(header: Row) -> list[str]:
    """Make a header's names distinct, by adding the number of a nameless or repeated column."""
    distinct: dict[str, str] = {}
    for number, name in enumerate(header, start=1):
        if not name:
            name = f"column {number}"
        elif name.lower() in distinct:
            name = f"{name} (column {number})"
        distinct[name.lower()] = name
    return list(distinct.values())
