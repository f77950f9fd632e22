"""A stage of training that has files of its own: a log, and parts that are written once."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from workbench.core.errors import damage_error, explain_os_errors, retry_while_busy
from workbench.store import hdf5
from workbench.store.atomic import remove_partials, write_whole
from workbench.store.cache import read_if_changed
from workbench.store.events import Event, append_event, as_line, read_events, sync_events
from workbench.store.numbering import numbered_file, numbers_in

STAGES = "stages"
LOG = "log.jsonl"


class Stage:
    """Reads one stage of a run. Get one from `RunFolder.stage`.

    Each part, and each line of the log, is numbered by how much of the stage was `done`.
    """

    def __init__(self, run: Path, name: str, upgrade: hdf5.Upgrade | None = None) -> None:
        self.path = run / STAGES / name
        self._upgrade = upgrade

    def log(self, *names: str) -> dict[str, np.ndarray]:
        """Return the named columns of the log as floats [line], with NaN for a missing value."""
        lines = self.lines()
        if lines and (absent := [name for name in names if name not in lines[0]]):
            raise damage_error(self.path / LOG, f"it has no {absent[0]}")
        return {name: np.array([line[name] for line in lines], float) for name in names}

    def total(self, name: str) -> float:
        """The sum of a column; NaN if the log does not have it."""
        return float(np.array([line.get(name) for line in self.lines()], float).sum())

    def parts(self) -> list[int]:
        """Return the numbers of the stage's parts, in ascending order."""
        return numbers_in(self.path)

    def part(self, done: int) -> hdf5.Arrays:
        """Read the arrays of the part with this number, and keep them in the cache."""
        return read_if_changed(hdf5.read, numbered_file(self.path, done), None, self._upgrade)

    def load(self, done: int) -> hdf5.Arrays:
        """Read a part without caching it, for one that is large or is needed only once."""
        return hdf5.read(numbered_file(self.path, done), upgrade=self._upgrade)

    def lines(self) -> list[Event]:
        """The lines of the log, as `StageWriter.add_line` was given them."""
        return read_if_changed(read_events, self.path / LOG) if (self.path / LOG).exists() else []


class StageWriter(Stage):
    """Writes one stage of a run. Get one from `RunWriter.stage`, and call `rewind` first."""

    def __init__(self, run: Path, name: str, require_same_run: Callable[[], None]) -> None:
        super().__init__(run, name)
        self._require_same_run = require_same_run

    def rewind(self) -> int:
        """Drop the lines that a crash left after the last part, and return how much is done."""
        done = max(self.parts(), default=0)
        self.keep_whole_lines(int((self.log("done")["done"] <= done).sum()))
        return done

    def keep_whole_lines(self, count: int | None = None) -> None:
        """Create the stage's folder, and end its log after `count` lines, or before a torn one."""
        self._require_same_run()
        with explain_os_errors(f"write to {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
            remove_partials(self.path)
        if (self.path / LOG).exists():
            lines = self.lines()
            write_whole(self.path / LOG, b"".join(map(as_line, lines[:count])))

    def add_line(self, line: Event) -> None:
        """Add a line to the log. All lines need the same names, and `rewind` needs `done`."""
        self._require_same_run()
        append_event(self.path / LOG, line)

    def sync(self) -> None:
        """Wait until the lines so far are on the disk."""
        self._require_same_run()
        if (self.path / LOG).exists():
            sync_events(self.path / LOG)

    def add_part(self, done: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Save arrays as the part numbered `done`, from which the stage can resume."""
        self.sync()  # whoever sees the part can rely on the lines before it
        hdf5.write(numbered_file(self.path, done), arrays)

    def copy_from(self, other: Stage) -> None:
        """Copy another run's stage, whole or not at all, unless this one has begun."""
        self._require_same_run()
        partial = self.path.parent.parent / f".{self.path.name}.copy"
        with explain_os_errors(f"copy {other.path}"):
            self.path.parent.mkdir(exist_ok=True)
            shutil.rmtree(partial, ignore_errors=True)
            if not self.path.exists():
                shutil.copytree(other.path, partial)
                retry_while_busy(lambda: partial.rename(self.path))

    def drop_earlier_parts(self) -> None:
        """Delete every part but the latest."""
        self._require_same_run()
        for done in self.parts()[:-1]:
            with suppress(OSError):  # Windows refuses while it is being read; it goes next time
                numbered_file(self.path, done).unlink()
