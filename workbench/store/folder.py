"""Reading a run folder, which a trainer may be writing at the same time."""

import hashlib
import json
import os
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.core.files import full_name, read_bytes, readable
from workbench.store import hdf5
from workbench.store.cache import read_if_changed
from workbench.store.events import EVENTS, Event, read_columns, read_events
from workbench.store.finding import holds_run, not_a_run
from workbench.store.lock import LOCK, has_trainer
from workbench.store.manifest import MANIFEST, Manifest, SavedStatus, read_manifest
from workbench.store.numbering import numbered_file, numbers_in
from workbench.store.parts import PARTS, EpisodesInParts
from workbench.store.safety import require_plain
from workbench.store.series import SERIES, read_series
from workbench.store.stages import LOG, STAGES, Stage

CHECKPOINTS = "checkpoints"
EPISODES = "episodes"
SOURCES = "sources.json"
PARTS_OF_A_RUN = (MANIFEST, EVENTS, SERIES, SOURCES, LOCK, CHECKPOINTS, EPISODES, STAGES)
_STAGE_LOGS = f"{STAGES}/*/{LOG}"

Status = SavedStatus | Literal["interrupted"]


def replaced_error(path: Path) -> WorkbenchError:
    """The error for a run that was deleted or moved, and whose folder now holds another."""
    return WorkbenchError(f"The run {path} has changed: another run has taken its place")


def change_stamp(path: Path) -> object:
    """A cheap value that differs whenever a trainer has written to the run."""
    stamp = []
    watched = [path / name for name in (MANIFEST, EVENTS, SERIES, SOURCES, CHECKPOINTS, EPISODES)]
    for part in (*watched, *path.glob(f"{STAGES}/*"), *path.glob(_STAGE_LOGS)):
        with suppress(OSError):
            stat = part.stat()
            stamp.append((part, stat.st_mtime_ns, stat.st_size))
    return stamp


class RunFolder:
    """Reads one run, which may still be training. docs/run-format.md describes its files.

    Every call gives what is on disk now. It raises `WorkbenchError` if a file is damaged, or if
    another run has taken the folder. Results are cached and shared, so copy one to change it.

    Attributes:
        path: The run's folder, as an absolute path.
        trusted: Whether whoever opened it allows the code that it names to be run.
        upgrade: The study's correction to episodes and stages that were saved in an older format.
        own_results: For a run that has no folder, its jobs' results, which no cache may drop.
    """

    trusted = False
    upgrade: hdf5.Upgrade | None = None
    own_results: dict[Any, Any] | None = None

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        if not holds_run(self.path):
            raise not_a_run(path)
        require_plain(self.path, PARTS_OF_A_RUN, depth=2)
        self._checked_manifest: bytes | None = None
        self._identity = ""  # of the run that was here when we first looked

    @property
    def is_portable(self) -> bool:
        """Whether another process would find all that this object has."""
        return self.own_results is None

    @property
    def name(self) -> str:
        """The folder's name, for showing to the user."""
        return readable(self.path.name)

    @property
    def full_name(self) -> str:
        """The run's name for messages. A seed's has its arm in front, as in "cut/seed-0"."""
        return full_name(self.path)

    @property
    def manifest(self) -> Manifest:
        """The contents of run.json, such as the study, the `seed` and the saved `config`."""
        manifest = read_manifest(self.path)
        self._identity = self._identity or manifest.identity
        if manifest.identity != self._identity:
            raise replaced_error(self.path)
        return manifest

    @property
    def status(self) -> Status:
        """The run's status: "training", "stopped", "finished", "failed" or "interrupted".

        A run is interrupted if its trainer died without recording how it ended.
        """
        if self.manifest.status == "training" and has_trainer(self.path):
            return "training"
        status = self.manifest.status  # again: the trainer may have ended in between
        return "interrupted" if status == "training" else status

    def events(self) -> list[Event]:
        """The points of the learning curve, as `RunWriter.add_event` was given them."""
        events = read_if_changed(read_events, self.path / EVENTS)
        self.require_same_run()
        return events

    def event_columns(self) -> hdf5.Arrays:
        """The learning curve as one array of floats [point] for each name, with NaN for None."""
        columns = read_if_changed(read_columns, self.path / EVENTS)
        self.require_same_run()
        return columns

    def require_same_run(self) -> None:
        """Raise `WorkbenchError` if the folder no longer holds the run that was opened."""
        content = read_bytes(self.path / MANIFEST)
        if content != self._checked_manifest:  # every read of a run comes here, so parse it seldom
            _ = self.manifest
            self._checked_manifest = content

    def checkpoints(self) -> list[int]:
        """The checkpoints' numbers, in ascending order. Each says how much training came before."""
        return numbers_in(self.path / CHECKPOINTS)

    def resolve(self, checkpoint: int | None) -> int:
        """Return the number of a checkpoint that exists.

        Args:
            checkpoint: A number to check, or None for the latest.

        Raises:
            WorkbenchError: If the run has no such checkpoint. The message lists those it has.
        """
        saved = self.checkpoints()
        if checkpoint is None:
            self._require_last_checkpoint(saved)
        else:
            self.require_same_run()
        if not saved and self.manifest.pruned:
            raise WorkbenchError(f"{self.full_name} keeps only its curves and scores")
        if not saved:
            raise WorkbenchError(f"{self.full_name} has no checkpoint yet")
        if checkpoint is not None and checkpoint not in saved:
            listed = ", ".join(map(str, saved))
            raise WorkbenchError(
                f"{self.full_name} has no checkpoint {checkpoint}; it has {listed}"
            )
        return saved[-1] if checkpoint is None else checkpoint

    def _require_last_checkpoint(self, saved: list[int]) -> None:
        # Otherwise a lost file would pass an earlier network off as the finished one.
        last = None if self.manifest.pruned else self.manifest.last_checkpoint
        if last is not None and last > max(saved, default=-1) and last not in self.checkpoints():
            raise self._missing_error(last)

    def _missing_error(self, checkpoint: int) -> WorkbenchError:
        return damage_error(self.path, f"{numbered_file(Path(CHECKPOINTS), checkpoint)} is missing")

    def checkpoint(self, number: int | None = None) -> hdf5.Arrays:
        """Read a checkpoint.

        Args:
            number: Which one. The default is the latest.

        Returns:
            The arrays that `RunWriter.add_checkpoint` was given as `checkpoint`, read-only.
        """
        path = numbered_file(self.path / CHECKPOINTS, self.resolve(number))
        return read_if_changed(hdf5.read, path)

    def episodes(self, number: int | None = None) -> hdf5.Arrays:
        """Read the episodes that were saved with a checkpoint.

        Args:
            number: Which checkpoint. The default is the latest.

        Returns:
            The arrays that `RunWriter.add_checkpoint` was given as `episodes`, read-only.
        """
        rest = self.episodes_without_frames(number)
        if PARTS in rest:
            return EpisodesInParts.of(rest).whole()
        whole = hdf5.Arrays(rest.path)
        whole.update(rest | read_if_changed(hdf5.read, rest.path, hdf5.ALL_FRAMES))
        return whole

    def episodes_without_frames(self, number: int | None = None) -> hdf5.Arrays:
        """Read a checkpoint's episodes without `steps/frames`, which is slow to read.

        Of episodes that are saved in several files, this is only their index.
        """
        path = numbered_file(self.path / EPISODES, self.resolve(number))
        return read_if_changed(hdf5.read, path, hdf5.NO_FRAMES, self.upgrade)

    def access(self, checkpoint: int) -> Hashable:
        """Return a cache key that changes whenever the code that may be run does."""
        return None

    def stamp(self, checkpoint: int) -> object:
        """Return a cache key that changes whenever a file behind this checkpoint does."""
        earlier = [number for number in self.checkpoints() if number <= checkpoint]
        files = [numbered_file(self.path / CHECKPOINTS, number) for number in earlier]
        files += [numbered_file(self.path / EPISODES, checkpoint)]
        files += sorted(self.path.glob(f"{STAGES}/*/*.h5"))
        stamps = []
        for file in files:
            with suppress(OSError):
                stat = file.stat()
                stamps.append((file, stat.st_size, stat.st_mtime_ns))
        return stamps, self.manifest.config, self.manifest.seed

    def stage(self, name: str) -> Stage:
        """The log and the files of one stage of training. It is empty until the stage begins."""
        return Stage(self.path, name, self.upgrade)

    def fingerprint(self) -> str:
        """A hash that differs once the run has trained further, or its results have changed."""
        stages = [self.stage(log.parent.name) for log in sorted(self.path.glob(_STAGE_LOGS))]
        logs = [self.events(), *(stage.lines() for stage in stages)]
        digest = hashlib.sha256(json.dumps(logs).encode())
        with explain_os_errors(f"read {self.path}"):
            if (self.path / SERIES).exists():
                digest.update((self.path / SERIES).read_bytes())
            for number in self.checkpoints():
                digest.update(numbered_file(self.path / CHECKPOINTS, number).read_bytes())
                digest.update(b"%d" % numbered_file(self.path / EPISODES, number).stat().st_size)
        return digest.hexdigest()[:16]

    def verify_latest(self) -> None:
        """Read the curve and the latest checkpoint, and raise `WorkbenchError` if damaged."""
        self.event_columns()
        saved = self.checkpoints()
        self._require_last_checkpoint(saved)
        if saved:
            self.checkpoint(saved[-1])
            self.episodes_without_frames(saved[-1])

    def verify(self) -> None:
        """Read every file, and raise a `WorkbenchError` that names any damaged or missing one."""
        self.verify_latest()
        if (self.path / SERIES).exists():
            for table in read_series(self.path / SERIES):
                _ = table.size  # which reads every column
        saved = self.checkpoints()
        # Episodes after the last checkpoint are a crash's leftovers; earlier ones had a checkpoint.
        for number in numbers_in(self.path / EPISODES):
            if saved and number < saved[-1] and number not in saved:
                raise self._missing_error(number)
        for number in saved:
            self.checkpoint(number)
            if PARTS in (index := self.episodes_without_frames(number)):
                EpisodesInParts.of(index).verify()
            else:
                self.episodes(number)
        if self.status != "training":  # a trainer removes parts that it has superseded
            for folder in self.path.glob(f"{STAGES}/*"):
                stage = self.stage(folder.name)
                stage.log()
                for done in stage.parts():
                    stage.load(done)
