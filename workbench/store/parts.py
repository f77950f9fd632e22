"""Episodes that are saved in several files as they come, and read only where they are needed.

`episodes/N.h5` is then an index, with all that is known of each episode as a whole. The rows are
in `episodes/N/steps-K.h5`, each of which holds whole episodes, and the frames in `frames-K.h5`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from workbench.core.episodes import (
    MOST_EPISODE_BYTES,
    Episodes,
    Event,
    UnitGroup,
    joined_columns,
    too_large_episode,
)
from workbench.core.errors import WorkbenchError, damage_error
from workbench.store import hdf5
from workbench.store.cache import read_if_changed

PARTS = "parts/episodes"  # in the index: how many episodes each file has
MOST_FRAMES = 5000

_PART_BYTES = 4 * 2**20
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


class _LazyColumns(Mapping[str, np.ndarray]):
    """The columns of episodes in several files. Asking for one column reads them all."""

    def __init__(self, names: list[str], read: Callable[[], Mapping[str, np.ndarray]]) -> None:
        self._names = names
        self._read = read

    @cached_property
    def _columns(self) -> Mapping[str, np.ndarray]:
        return self._read()

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EpisodesInParts(Episodes):
    """Episodes in several files. `episode` and `frame` read one file, and `steps` reads all."""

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

        def read_all() -> dict[str, np.ndarray]:
            return joined_columns([saved._part(number) for number in range(len(index[PARTS]))])

        steps = _LazyColumns(index["names/columns"].tolist(), read_all)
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
        length = self.lengths[index]
        part = self._part(number)
        steps = {
            name: part[name][first : first + length] if name in part else np.full(length, np.nan)
            for name in self.steps
        }
        facts = {name: values[[index]] for name, values in self.episodes.items()}
        events = [Event(event.name, event.steps[[index]]) for event in self.events]
        return Episodes(self.lengths[[index]], steps, facts, self.units, events)

    def frame(self, row: int) -> np.ndarray:
        """Read the frame [row, column, 3] of a step. `row` must be below `frame_count`."""
        number, place = divmod(row, _FRAMES_IN_FILE)
        first = place - place % _FRAMES_IN_CHUNK
        path = self.index.path.with_suffix("") / _file_name("frames", number)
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
        for number in range(len(self._first_episodes)):
            self._part(number)
        for row in range(0, self.frame_count, _FRAMES_IN_CHUNK):
            self.frame(row)

    @cached_property
    def _first_episodes(self) -> np.ndarray:
        """The index of each part's first episode, as [part]."""
        return np.asarray(np.cumsum(self.index[PARTS]) - self.index[PARTS])

    def _part(self, number: int) -> dict[str, np.ndarray]:
        path = self.index.path.with_suffix("") / _file_name("steps", number)
        first = self._first_episodes[number]
        rows = self.lengths[first : first + self.index[PARTS][number]].sum()
        arrays = read_if_changed(hdf5.read, path)
        if any(array.shape[:1] != (rows,) for array in arrays.values()):
            raise damage_error(path, f"it should have {rows} rows")
        return {name.removeprefix("steps/"): array for name, array in arrays.items()}


def _file_name(kind: str, number: int) -> str:
    return f"{kind}-{number:06d}.h5"


def _limits_in(path: Path, sizes: tuple[int, ...]) -> list[float]:
    """Return the limit of each group's colour scale. The index holds only the first group's."""
    hidden = read_if_changed(hdf5.read, path)["steps/hidden"]
    return [_round_up(_scale_of(group)) for group in np.hsplit(hidden, np.cumsum(sizes)[:-1])]


def _scale_of(activity: np.ndarray) -> float:
    return float(np.quantile(np.abs(activity[:: 1 + activity.size // 50_000]), 0.99))


def _round_up(value: float) -> float:
    """Round a value up to 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(value or 1))
    return float(next(digit * power for digit in (1, 2, 5, 10) if digit * power >= value))
