"""Which rows of a table a typed filter keeps."""

import operator
import re

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.plots.plot import RowsOfColumns, Table

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_CONDITION = re.compile(r"(.*?)\s*(<=|>=|!=|<|>|=)\s*(.*)")


def columns_of(table: Table) -> list[np.ndarray]:
    """One array [row] for each column: of numbers if it has only those, and otherwise of text."""
    if isinstance(table.rows, RowsOfColumns):
        return list(table.rows.columns)
    return [np.array([row[index] for row in table.rows]) for index in range(len(table.columns))]


def kept_rows(table: Table, text: str) -> np.ndarray:
    """Return a mask [row] of the table's rows that meet every condition in `text`.

    Conditions stand between commas. Each is a comparison such as "steps > 100", a comparison of
    the score such as "< 0.5", or else words that a column of text must contain.
    """
    columns = columns_of(table)
    kept = np.ones(len(table.rows), bool)
    for part in filter(None, map(str.strip, text.lower().replace("−", "-").split(","))):
        if found := _CONDITION.fullmatch(part):
            index = _column_named(table, found[1])
            kept &= _compare_column(table, columns[index], index, found[2], found[3])
        else:
            texts = [column for column in columns if column.dtype.kind == "U"]
            kept &= np.any([_contains(column, part) for column in texts] or [~kept], axis=0)
    return kept


def _column_named(table: Table, name: str) -> int:
    titles = [column.title.lower() for column in table.columns]
    if name in titles:
        return titles.index(name)
    if name in ("", "score") and table.scores is not None:
        return table.score_column
    raise WorkbenchError(f"There is no column {name!r}; there are {', '.join(titles)}")


def _compare_column(
    table: Table, values: np.ndarray, index: int, sign: str, typed: str
) -> np.ndarray:
    title = table.columns[index].title
    if values.dtype.kind == "U":
        if sign not in ("=", "!="):
            raise WorkbenchError(f"{title} holds words, so compare it with = or !=")
        words, of_row = np.unique(values, return_inverse=True)
        return np.asarray(_COMPARISONS[sign](np.char.lower(words), typed)[of_row])
    try:
        number = int(typed) if typed.isdecimal() and len(typed) < 19 else float(typed)
    except ValueError:
        raise WorkbenchError(f"Compare {title} with a number") from None
    if sign in ("=", "!=") and values.dtype.kind == "f":  # equal as far as the table shows
        shown = table.columns[index].text
        is_equal = np.array([shown(value) == shown(number) for value in values.tolist()], bool)
        return is_equal if sign == "=" else ~is_equal
    return np.asarray(_COMPARISONS[sign](values, number))


def _contains(column: np.ndarray, part: str) -> np.ndarray:
    words, of_row = np.unique(column, return_inverse=True)
    return np.asarray((np.char.find(np.char.lower(words), part) >= 0)[of_row])
