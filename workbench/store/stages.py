"""A stage of training that has files of its own: a log, and parts that are written once."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from workbench.core.errors import damaged, explaining, retrying
from workbench.store import hdf5
from workbench.store.atomic import remove_partials, write_whole
from workbench.store.cache import read_if_changed
from workbench.store.events import Event, append_event, as_line, read_events, sync_events
from workbench.store.numbering import numbered_file, numbers_in

STAGES, LOG = "stages", "log.jsonl"


class Stage:
    """Each part and each line of the log is numbered by how much of the stage was `done`."""

    def __init__(self, run: Path, name: str) -> None:
        self.path = run / STAGES / name

    def log(self, *names: str) -> dict[str, np.ndarray]:
        """These columns of the log. Where a line has no value, it is NaN."""
        lines = self.lines()
        if lines and (absent := [name for name in names if name not in lines[0]]):
            raise damaged(self.path / LOG, f"it has no {absent[0]}")
        return {name: np.array([line[name] for line in lines], float) for name in names}

    def total(self, name: str) -> float:
        """The sum of a column; NaN if the log does not have it."""
        return float(np.array([line.get(name) for line in self.lines()], float).sum())

    def parts(self) -> list[int]:
        return numbers_in(self.path)

    def part(self, done: int) -> hdf5.Arrays:
        return read_if_changed(hdf5.read, numbered_file(self.path, done))

    def load(self, done: int) -> hdf5.Arrays:
        """As `part`, for one that is not worth keeping in memory."""
        return hdf5.read(numbered_file(self.path, done))

    def lines(self) -> list[Event]:
        return read_if_changed(read_events, self.path / LOG) if (self.path / LOG).exists() else []


class StageWriter(Stage):
    def __init__(self, run: Path, name: str, require_same_run: Callable[[], None]) -> None:
        super().__init__(run, name)
        self._require_same_run = require_same_run

    def rewind(self) -> int:
        """Drop what a crash left after the last part, and say how much is done."""
        done = max(self.parts(), default=0)
        self.keep_whole_lines(int((self.log("done")["done"] <= done).sum()))
        return done

    def keep_whole_lines(self, count: int | None = None) -> None:
        """Ready the folder, and end the log after `count` lines or else before a torn one."""
        self._require_same_run()
        with explaining(f"write to {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
            remove_partials(self.path)
        if (self.path / LOG).exists():
            lines = self.lines()
            write_whole(self.path / LOG, b"".join(map(as_line, lines[:count])))

    def add_line(self, line: Event) -> None:
        self._require_same_run()
        append_event(self.path / LOG, line)

    def sync(self) -> None:
        self._require_same_run()
        if (self.path / LOG).exists():
            sync_events(self.path / LOG)

    def add_part(self, done: int, arrays: Mapping[str, np.ndarray]) -> None:
        self.sync()  # whoever sees the part can rely on the lines before it
        hdf5.write(numbered_file(self.path, done), arrays)

    def copy_from(self, other: Stage) -> None:
        """All at once or not at all, where this stage has nothing yet."""
        self._require_same_run()
        partial = self.path.parent.parent / f".{self.path.name}.copy"
        with explaining(f"copy {other.path}"):
            self.path.parent.mkdir(exist_ok=True)
            shutil.rmtree(partial, ignore_errors=True)
            if not self.path.exists():
                shutil.copytree(other.path, partial)
                retrying(lambda: partial.rename(self.path))

    def drop_earlier_parts(self) -> None:
        self._require_same_run()
        for done in self.parts()[:-1]:
            with suppress(OSError):  # Windows refuses while it is being read; it goes next time
                numbered_file(self.path, done).unlink()
