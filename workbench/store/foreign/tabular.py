"""Columns of numbers from a CSV file, as people and spreadsheets really save it."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from workbench.errors import WorkbenchError

_SEPARATORS = ("\t", ";", ",", "|")
_MOST_TITLE_LINES = 30
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "–")
_REMARK = re.compile(r"\s*(```|#(?!N/A|[A-Z/0]+[!?]))")  # but #DIV/0! is a spreadsheet's cell
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_AS_ASCII = _FULL_WIDTH | str.maketrans("\u2212\u00a0\u202f", "-  ")
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '\u2019_]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Sheet:
    def __init__(
        self, path: Path, separator: str, header: list[str], rows: list[tuple[int, list[str]]]
    ) -> None:
        self.header, self._path, self._separator, self._rows = header, path, separator, rows

    @classmethod
    def find(cls, path: Path, text: str, is_header: Callable[[list[str]], bool]) -> "Sheet | None":
        """The header is the first line that `is_header` accepts, with any of the separators."""
        lines = text.split("\n")
        for number, line in [(k, each) for k, each in enumerate(lines) if each.strip()][
            :_MOST_TITLE_LINES
        ]:
            for separator in sorted(_SEPARATORS, key=lambda each: each not in line):
                header = [tidy(cell) for cell in _cells(path, [line], separator)[0]]
                if is_header(header):
                    rows = enumerate(_cells(path, lines[number + 1 :], separator), start=number + 2)
                    kept = [(at, row) for at, row in rows if _has_data(row, header)]
                    return cls(path, separator, header, kept)
        return None

    def columns(self, names: Sequence[str]) -> list[np.ndarray]:
        """An empty cell is NaN. All of them must use the same decimal mark."""
        for name in names:
            if self.header.count(name) > 1:
                raise WorkbenchError(f"{self._path} has two columns named {name}; rename one")
        width = max(index for index, name in enumerate(self.header) if name) + 1
        for line, row in self._rows:
            if any(map(str.strip, row[max(width, len(self.header)) :])) or len(row) < width:
                hint = "; with commas between cells, decimal commas need quotes" * (
                    len(row) > width and self._separator == ","
                )
                raise WorkbenchError(
                    f"{self._path}, line {line}: {len(row)} cells under {width} column names{hint}"
                )
        cells = [
            [_cleaned(row[self.header.index(name)]) for _, row in self._rows] for name in names
        ]
        mark = self._decimal_mark([each for column in cells for each in column])
        return [
            np.array(
                [
                    self._number(cell, mark, line, name)
                    for cell, (line, _) in zip(column, self._rows, strict=True)
                ],
                float,
            )
            for name, column in zip(names, cells, strict=True)
        ]

    def _decimal_mark(self, cells: list[str]) -> str:
        """The one with which every number can be read. If both can, they must agree."""
        marked = [cell for cell in cells if "," in cell or "." in cell]
        if self._separator == "," and not any("," in cell for cell in marked):
            return "."
        readings = {mark: [_read(cell, mark) for cell in marked] for mark in ".,"}
        fewest = min(readings, key=lambda mark: readings[mark].count(None))
        if marked and not any(None in each for each in readings.values()):
            raise WorkbenchError(
                f"{self._path}: {marked[0]} could be {readings['.'][0]:g} or {readings[','][0]:g}; "
                "save the numbers without thousands separators, with commas between cells"
            )
        return fewest

    def _number(self, cell: str, mark: str, line: int, name: str) -> float:
        if cell in _BLANKS:
            return np.nan
        if (value := _read(cell, mark)) is None or not np.isfinite(value):
            raise WorkbenchError(
                f"{self._path}, line {line}: {name} is {cell[:40]!r}, "
                "which is not a number like the others"
            )
        return value


def tidy(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.strip().strip('"').lower())


def _cells(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    try:
        return [
            row or [""] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
        ]
    except csv.Error as error:
        raise WorkbenchError(f"{path} cannot be read as CSV: {error}") from error


def _has_data(row: list[str], header: list[str]) -> bool:
    repeats = tidy(row[0]) == header[0] and list(map(tidy, row)) == header
    return not (repeats or _REMARK.match(row[0]) or all(_cleaned(each) in _BLANKS for each in row))


def _cleaned(cell: str) -> str:
    return cell.strip().lower().translate(_AS_ASCII)


def _read(cell: str, mark: str) -> float | None:
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+{mark}-]", "", cell)
    elif mark == "," and "." in cell:
        return None
    cell = cell.replace(mark, ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None
