"""series.h5: all the series of an imported log. A column is read only when it is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.core.errors import damage_error
from workbench.store import hdf5
from workbench.store.cache import read_if_changed

SERIES = "series.h5"
REWARD = "reward"


@dataclass(frozen=True, eq=False)
class SeriesTable:
    """Series that were logged together. Every column is floats [row], with NaN for no value.

    Attributes:
        axes: What the rows are counted by, such as "steps". The usual one is first.
        series: The values, by name.
    """

    axes: Mapping[str, np.ndarray]
    series: Mapping[str, np.ndarray]

    @property
    def size(self) -> int:
        """The number of values in all the table's columns."""
        return sum(map(len, (*self.axes.values(), *self.series.values())))


def write_series(path: Path, tables: Sequence[SeriesTable]) -> None:
    """Write the tables. Names may hold any character, so an index names the numbered columns."""
    index: list[tuple[str, int, bool]] = []
    columns = {}
    for number, table in enumerate(tables):
        for is_axis, named in ((True, table.axes), (False, table.series)):
            for name, values in named.items():
                columns[f"column-{len(index)}"] = values
                index.append((name, number, is_axis))
    names, numbers, are_axes = map(np.array, zip(*index, strict=True))
    hdf5.write(
        path, {"name": names, "table": numbers, "is_axis": are_axes, **columns}, shuffle=True
    )


def read_series(path: Path) -> list[SeriesTable]:
    """Read the index, and return tables whose columns are read on use. The first has the reward."""
    index = read_if_changed(hdf5.read_named, path, "name", "table", "is_axis")
    shape = (index["name"].size,)
    rows = zip(*(index.require_shape(name, shape).tolist() for name in index), strict=True)
    axes: defaultdict[int, dict[str, int]] = defaultdict(dict)  # each column's number, by table
    series: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for column, (name, table, is_axis) in enumerate(rows):
        (axes if is_axis else series)[table][str(name)] = column
    if not series.keys() <= axes.keys() or REWARD not in series[0]:
        raise damage_error(path, "it has no curve")
    return [
        SeriesTable(_Columns(path, own_axes, own_axes), _Columns(path, series[table], own_axes))
        for table, own_axes in axes.items()
    ]


class _Columns(Mapping[str, np.ndarray]):
    def __init__(self, path: Path, numbers: dict[str, int], axes: dict[str, int]) -> None:
        self._path = path
        self._numbers = numbers
        self._first_axis = next(iter(axes.values()))

    def __getitem__(self, name: str) -> np.ndarray:
        values = self._read(self._numbers[name])
        if values.dtype != float or values.shape != (self._read(self._first_axis).size,):
            raise damage_error(self._path, f"{name} does not fit its axis")
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def _read(self, number: int) -> np.ndarray:
        return read_if_changed(hdf5.read_named, self._path, f"column-{number}")[f"column-{number}"]
