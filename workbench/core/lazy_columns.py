"""Columns that stay on disk, or compressed, until they are asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np


class LazyColumns(Mapping[str, np.ndarray]):
    """Columns [row, ...] by name. Each is read when it is first asked for, and then kept.

    They are pickled as a plain dict, which reads them all.

    Args:
        names: The names of the columns.
        read: Returns a whole column.
        read_blocks: Yields a column's rows in order, a few megabytes at a time.
        row_shape: Returns the shape of one row of a column.
    """

    def __init__(
        self,
        names: Sequence[str],
        read: Callable[[str], np.ndarray],
        read_blocks: Callable[[str], Iterator[np.ndarray]],
        row_shape: Callable[[str], tuple[int, ...]],
    ) -> None:
        self._columns: dict[str, np.ndarray | None] = dict.fromkeys(names)
        self._read = read
        self.read_blocks = read_blocks
        self.row_shape = row_shape

    def __getitem__(self, name: str) -> np.ndarray:
        if (column := self._columns[name]) is None:
            column = self._columns[name] = self._read(name)
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def row_blocks(columns: Mapping[str, np.ndarray], name: str) -> Iterator[np.ndarray]:
    """Yield a column's rows in order, as blocks [row, ...]. A saved one is never held whole."""
    return columns.read_blocks(name) if isinstance(columns, LazyColumns) else iter([columns[name]])


def row_shape(columns: Mapping[str, np.ndarray], name: str) -> tuple[int, ...]:
    """Return the shape of one row of a column. A saved one is not read."""
    return columns.row_shape(name) if isinstance(columns, LazyColumns) else columns[name].shape[1:]


def number_columns(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the columns [row] that hold one number in each row. No others are read."""
    flat = {name: columns[name] for name in columns if not row_shape(columns, name)}
    return {name: rows for name, rows in flat.items() if rows.dtype.kind in "biuf"}
