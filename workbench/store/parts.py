"""Episodes that are saved in several files as they come, and read only where they are needed.

`episodes/N.h5` is then an index, with all that is known of each episode as a whole. The rows are
in `episodes/N/steps-K.h5`, each of which holds whole episodes, and the frames in `frames-K.h5`.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, pairwise, repeat
from pathlib import Path

import numpy as np

from workbench.core.episodes import (
    MOST_EPISODE_BYTES,
    Episodes,
    Event,
    UnitGroup,
    too_large_episode,
)
from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.lazy_columns import LazyColumns
from workbench.store import hdf5
from workbench.store.cache import read_if_changed

PARTS = "parts/episodes"  # in the index: how many episodes each file has
PREVIOUS_INPUTS = "names/previous"
MOST_FRAMES = 5000

_PART_BYTES = 4 * 2**20
_MOST_CACHED_NUMBERS = 512  # in a row of a column that is read in blocks
_FRAMES_IN_FILE = 32
_FRAMES_IN_CHUNK = 8


class PartWriter:
    """Packs episodes into files as they come, and holds only a few megabytes at a time.

    Args:
        put: Takes the name and the bytes of each file that is ready.
    """

    def __init__(self, put: Callable[[str, bytes], object]) -> None:
        self._put = put
        self._waiting: list[Episodes] = []
        self._waiting_bytes = 0
        self._frames: list[np.ndarray] = []
        self._written: list[Episodes] = []  # one for each file, without its steps
        self._shapes: dict[str, tuple[int, ...]] = {}  # of a row of each column
        self._hidden_sum: np.ndarray | float = 0.0
        self._activity_scale = 0.0
        self.frame_count = 0

    def add(self, episode: Episodes) -> None:
        steps = dict(episode.steps)
        if "hidden" in steps:
            hidden = steps["hidden"] = steps["hidden"].astype(np.float32, copy=False)
            self._hidden_sum += hidden.sum(axis=0, dtype=float)
        for name, rows in steps.items():
            if self._shapes.setdefault(name, rows.shape[1:]) != rows.shape[1:]:
                raise WorkbenchError(
                    f"{name} has the shape {self._shapes[name]} in one episode, "
                    f"and {rows.shape[1:]} in another"
                )
        size = sum(rows.nbytes for rows in steps.values())
        if size > MOST_EPISODE_BYTES:
            raise too_large_episode()
        self._waiting.append(replace(episode, steps=steps))
        self._waiting_bytes += size
        if self._waiting_bytes > _PART_BYTES:
            self._write_steps()

    def add_frame(self, pixels: np.ndarray) -> None:
        """Add the next step's frame [row, column, 3]. Only a run's first steps have frames."""
        self._frames.append(pixels)
        self.frame_count += 1
        if len(self._frames) == _FRAMES_IN_FILE:
            self._write_frames()

    def index(self, signals: Sequence[str], remarks: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Write what is left, and return the arrays for `episodes/N.h5`.

        Args:
            signals: The columns that probes may read.
            remarks: Sentences on what was left out, or assumed.
        """
        self._write_steps()
        self._write_frames()
        whole = Episodes.concatenate(self._written)
        arrays = whole.as_arrays() | {
            PARTS: np.array([len(part) for part in self._written]),
            "parts/frames": np.array([self.frame_count]),
            "names/columns": np.array(list(self._shapes)),
            "names/signals": np.array(signals),
            "names/remarks": np.array(remarks),
        }
        if whole.units:
            arrays |= {
                "units/name": np.array([group.name for group in whole.units]),
                "units/size": np.array([group.size for group in whole.units]),
                "units/mean": np.asarray(self._hidden_sum / whole.total_steps),
                "units/limit": np.array([_round_up(self._activity_scale)]),
            }
        return {name: array for name, array in arrays.items() if array.size}

    def _write_steps(self) -> None:
        if not self._waiting:
            return
        part = Episodes.concatenate(self._waiting)
        if part.units:
            first_group = part.steps["hidden"][:, : part.units[0].size]
            self._activity_scale = max(self._activity_scale, _scale_of(first_group))
        arrays = {f"steps/{name}": rows for name, rows in part.steps.items()}
        self._put(_file_name("steps", len(self._written)), hdf5.encode(arrays, quickly=True))
        self._written.append(replace(part, steps={}))
        self._waiting = []
        self._waiting_bytes = 0

    def _write_frames(self) -> None:
        if self._frames:
            name = _file_name("frames", (self.frame_count - 1) // _FRAMES_IN_FILE)
            self._put(name, hdf5.encode({hdf5.FRAMES: np.array(self._frames)}, quickly=True))
            self._frames = []


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EpisodesInParts(Episodes):
    """Episodes in several files. A column is read only when it is asked for.

    Those of `steps` come from every file, and those of an `episode` from one.
    """

    index: hdf5.Arrays

    @classmethod
    def of(cls, index: hdf5.Arrays) -> "EpisodesInParts":
        lengths = index["episodes/length"]
        if index[PARTS].sum() != len(lengths) or lengths.min() < 1:
            raise damage_error(index.path, "its parts do not fit its episodes")
        units = []
        if "units/name" in index:
            names, sizes = index["units/name"].tolist(), index["units/size"].tolist()
            limits = [float(index["units/limit"][0])]
            if len(sizes) > 1:
                first_part = index.path.with_suffix("") / _file_name("steps", 0)
                limits += read_if_changed(_limits_in, first_part, tuple(sizes))[1:]
            units = list(map(UnitGroup, names, sizes, limits))

        def read_blocks(name: str) -> Iterator[np.ndarray]:
            for number in range(len(index[PARTS])):
                yield from saved._blocks(number, slice(0, saved._part_rows[number]), name)

        def read(name: str) -> np.ndarray:
            parts = map(saved._read, range(len(index[PARTS])), repeat(name))
            return np.concatenate(list(parts))

        steps = LazyColumns(
            index["names/columns"].tolist(),
            read,
            read_blocks,
            lambda name: saved._row_shape(0, name),
        )
        if "events/name" in index:
            index.require_shape("events/step", (len(index["events/name"]), len(lengths)))
        known = Episodes.from_arrays(index)
        # Words come first, so that a table shows an outcome before the many final numbers.
        facts = dict(sorted(known.episodes.items(), key=lambda fact: fact[1].dtype.kind != "U"))
        saved = cls(lengths, steps, facts, units, known.events, index=index)
        return saved

    @property
    def signals(self) -> list[str]:
        """The columns that probes may read."""
        return list(self.index.get("names/signals", np.array([])).tolist())

    @property
    def previous_inputs(self) -> list[str]:
        """The columns, of "action" and "reward", whose last value the network was given."""
        return list(self.index.get(PREVIOUS_INPUTS, np.array([])).tolist())

    @property
    def remarks(self) -> list[str]:
        return list(self.index.get("names/remarks", np.array([])).tolist())

    @property
    def frame_count(self) -> int:
        """How many of the first rows have a frame."""
        return int(self.index["parts/frames"][0])

    def episode(self, index: int) -> Episodes:  # type: ignore[override]
        self.require_episode(index)
        number = int(np.searchsorted(self._first_episodes, index, "right")) - 1
        first = self.first_rows[index] - self.first_rows[self._first_episodes[number]]
        rows = slice(first, first + self.lengths[index])
        steps = LazyColumns(
            list(self.steps),
            lambda name: self._read(number, name)[rows],
            partial(self._blocks, number, rows),
            partial(self._row_shape, number),
        )
        facts = {name: values[[index]] for name, values in self.episodes.items()}
        events = [Event(event.name, event.steps[[index]]) for event in self.events]
        return Episodes(self.lengths[[index]], steps, facts, self.units, events)

    def blocks_at(self, name: str, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield some rows of a column, given in rising order, as blocks [row, ...]."""
        firsts = self.first_rows[self._first_episodes]
        part = np.searchsorted(firsts, rows, "right") - 1
        breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(part) > 0)) + 1
        for start, stop in pairwise([0, *breaks, len(rows)]):
            first = rows[start] - firsts[part[start]]
            yield from self._blocks(int(part[start]), slice(first, first + stop - start), name)

    def frame(self, row: int) -> np.ndarray:
        """Read the frame [row, column, 3] of a step. `row` must be below `frame_count`."""
        number, place = divmod(row, _FRAMES_IN_FILE)
        first = place - place % _FRAMES_IN_CHUNK
        path = self._path("frames", number)
        chunk = read_if_changed(hdf5.read, path, (first, first + _FRAMES_IN_CHUNK))[hdf5.FRAMES]
        if place - first >= len(chunk):
            raise damage_error(path, "it has too few frames")
        return np.asarray(chunk[place - first])

    def whole(self) -> hdf5.Arrays:
        """Read all the arrays, named as if they were in one file."""
        arrays = hdf5.Arrays(self.index.path)
        arrays.update(self.as_arrays())
        if self.frame_count:
            arrays[hdf5.FRAMES] = np.array([self.frame(row) for row in range(self.frame_count)])
        return arrays

    def verify(self) -> None:
        """Read every file in turn, and raise `WorkbenchError` for a damaged or a missing one."""
        for number, rows in enumerate(self._part_rows):
            for name in self._shapes(number):
                deque(hdf5.read_blocks(self._path("steps", number), name, 0, rows), maxlen=0)
        for row in range(0, self.frame_count, _FRAMES_IN_CHUNK):
            self.frame(row)

    @cached_property
    def _first_episodes(self) -> np.ndarray:
        """The index of each part's first episode, as [part]."""
        return np.asarray(np.cumsum(self.index[PARTS]) - self.index[PARTS])

    @cached_property
    def _part_rows(self) -> np.ndarray:
        """How many rows each part has, as [part]."""
        ends = np.cumsum(np.r_[0, self.lengths])[np.r_[self._first_episodes, -1]]
        return np.asarray(np.diff(ends))

    def _path(self, kind: str, number: int) -> Path:
        return self.index.path.with_suffix("") / _file_name(kind, number)

    def _shapes(self, number: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes of a part's datasets, after checking their rows."""
        path, rows = self._path("steps", number), self._part_rows[number]
        shapes = read_if_changed(hdf5.read_shapes, path)
        if any(shape[:1] != (rows,) for shape in shapes.values()):
            raise damage_error(path, f"it should have {rows} rows")
        return shapes

    def _read(self, number: int, name: str) -> np.ndarray:
        """Return one column of a part. It is NaN if none of that part's episodes had it."""
        if (dataset := f"steps/{name}") in self._shapes(number):
            return read_if_changed(hdf5.read_named, self._path("steps", number), dataset)[dataset]
        return np.full((self._part_rows[number], *self._row_shape(number, name)), np.nan)

    def _row_shape(self, number: int, name: str) -> tuple[int, ...]:
        """Return the shape of a column's rows in this part, or else in the first that has it."""
        parts = chain([number], range(len(self._part_rows)))
        shapes = (self._shapes(part).get(f"steps/{name}") for part in parts)
        return next(filter(None, shapes), ())[1:]

    def _blocks(self, number: int, rows: slice, name: str) -> Iterator[np.ndarray]:
        """Yield some rows of a part's column. Large rows, such as images, bypass the cache."""
        dataset = f"steps/{name}"
        if math.prod(self._shapes(number).get(dataset, ())[1:]) <= _MOST_CACHED_NUMBERS:
            return iter([self._read(number, name)[rows]])
        return hdf5.read_blocks(self._path("steps", number), dataset, rows.start, rows.stop)


def _file_name(kind: str, number: int) -> str:
    return f"{kind}-{number:06d}.h5"


def _limits_in(path: Path, sizes: tuple[int, ...]) -> list[float]:
    """Return the limit of each group's colour scale. The index holds only the first group's."""
    hidden = read_if_changed(hdf5.read_named, path, "steps/hidden")["steps/hidden"]
    return [_round_up(_scale_of(group)) for group in np.hsplit(hidden, np.cumsum(sizes)[:-1])]


def _scale_of(activity: np.ndarray) -> float:
    return float(np.quantile(np.abs(activity[:: 1 + activity.size // 50_000]), 0.99))


def _round_up(value: float) -> float:
    """Round a value up to 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(value or 1))
    return float(next(digit * power for digit in (1, 2, 5, 10) if digit * power >= value))
