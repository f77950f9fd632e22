"""Numbers from the cells of a table, as people and spreadsheets really write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "–", "<na>")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_AS_ASCII = _FULL_WIDTH | str.maketrans("\u2212\u00a0\u202f", "-  ")
_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '\u2019_]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_ENOUGH_EVIDENCE = 200  # cells that can be read with only one of the decimal marks


class BadCell(Exception):
    """Raised for a cell that is no number, with its row's index and what is wrong with it."""


def is_blank(cell: str) -> bool:
    """Whether a cell stands for no value, as an empty one and "n/a" do."""
    return _clean_cell(cell) in _BLANKS


def is_number(cell: str) -> bool:
    """Whether a cell can be read as a number, with a decimal point or a decimal comma."""
    return any(_read(_clean_cell(cell), mark) is not None for mark in ".,")


def decimal_marks(columns: Sequence[Sequence[str]], separator: str) -> list[str | None]:
    """Return each column's decimal mark, or None where the file does not show it."""
    if separator != ",":
        return [_likelier_mark(columns)] * len(columns)
    # Between commas, a quoted "64,64" may be a pair of sizes, and says little of other columns.
    with_commas = [
        column
        for column in columns
        if "," in "".join(column) and any("," in cell and is_number(cell) for cell in column)
    ]
    if not with_commas:
        return ["."] * len(columns)
    varying = [column for column in with_commas if len(set(column)) > 1]
    with_dots = "." if _likelier_mark(varying) != "," else None
    shared = _likelier_mark(columns)
    return [
        _likelier_mark([column]) or (shared if "," in "".join(column) else with_dots)
        for column in columns
    ]


def _likelier_mark(columns: Sequence[Sequence[str]]) -> str | None:
    """The mark with which most cells can be read, or None if every cell suits both."""
    votes = {".": 0, ",": 0}
    for cell in _cells_with_marks(columns):
        suits = [mark for mark in votes if _read(_clean_cell(cell), mark) is not None]
        if len(suits) == 1:
            votes[suits[0]] += 1
            if sum(votes.values()) >= _ENOUGH_EVIDENCE:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def as_numbers(cells: Sequence[str], mark: str | None) -> np.ndarray:
    """Parse cells as floats [row], with NaN for a blank. Raises `BadCell` for anything else."""
    together = "\n".join(cells)
    if mark == "," and "." not in together:
        plain = together.replace(",", ".").split("\n")
    else:
        plain = list(cells) if mark == "." or "." not in together else []
    if len(plain) == len(cells) and "_" not in together:
        with suppress(ValueError):  # numpy reads the usual case ten times as fast
            return np.array([cell or "nan" for cell in plain], float)

    values: dict[str, float] = {}
    for row, cell in enumerate(cells):
        if cell not in values:
            values[cell] = _number(_clean_cell(cell), mark, row)
    return np.array([values[cell] for cell in cells], float)


def _cells_with_marks(columns: Sequence[Sequence[str]]) -> Iterable[str]:
    return (
        cell for row in zip(*columns, strict=True) for cell in row if "." in cell or "," in cell
    )


def _number(cell: str, mark: str | None, row: int) -> float:
    if cell in _BLANKS:
        return np.nan
    value = _read(cell, mark or ".")
    if value is None:
        raise BadCell(row, f"is {cell[:40]!r}, which is not a number like the others")
    if mark is None and (other := _read(cell, ",")) != value:
        raise BadCell(
            row,
            f"is ambiguous: {cell} could be {value:g} or {other:g}; save the numbers without "
            "thousands separators, with commas between cells",
        )
    return value


def _clean_cell(cell: str) -> str:
    return cell.strip().lower().translate(_AS_ASCII)


def _read(cell: str, mark: str) -> float | None:
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+{mark}-]", "", cell)
    elif mark == "," and "." in cell:
        return None
    cell = cell.replace(mark, ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None
