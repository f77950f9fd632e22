"""Reading a run folder, which a trainer may be writing at the same time."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from workbench.core.errors import WorkbenchError, damaged, explaining
from workbench.core.files import readable
from workbench.store import hdf5
from workbench.store.cache import read_if_changed
from workbench.store.events import EVENTS, Event, read_columns, read_events
from workbench.store.finding import holds_run, not_a_run
from workbench.store.lock import LOCK, has_trainer
from workbench.store.manifest import MANIFEST, Manifest, SavedStatus, read_manifest
from workbench.store.numbering import numbered_file, numbers_in
from workbench.store.safety import require_plain
from workbench.store.series import SERIES, read_series
from workbench.store.stages import LOG, STAGES, Stage

CHECKPOINTS, EPISODES = "checkpoints", "episodes"

Status = SavedStatus | Literal["interrupted"]


def replaced(path: Path) -> WorkbenchError:
    return WorkbenchError(f"The run {path} has changed: another run has taken its place")


def change_stamp(path: Path) -> object:
    """A cheap value that differs whenever a trainer has written to the run."""
    stamp = []
    watched = [path / name for name in (MANIFEST, EVENTS, SERIES, CHECKPOINTS, EPISODES)]
    for each in (*watched, *path.glob(f"{STAGES}/*"), *path.glob(f"{STAGES}/*/{LOG}")):
        with suppress(OSError):
            stat = each.stat()
            stamp.append((each, stat.st_mtime_ns, stat.st_size))
    return stamp


class RunFolder:
    """One run. Every call gives what is on disk now, and fails if another run took the folder."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        if not holds_run(self.path):
            raise not_a_run(path)
        require_plain(
            self.path, (MANIFEST, EVENTS, SERIES, LOCK, CHECKPOINTS, EPISODES, STAGES), depth=2
        )
        self._identity = ""  # of the run that was here when we first looked

    @property
    def name(self) -> str:
        return readable(self.path.name)

    @property
    def manifest(self) -> Manifest:
        manifest = read_manifest(self.path)
        self._identity = self._identity or manifest.identity
        if manifest.identity != self._identity:
            raise replaced(self.path)
        return manifest

    @property
    def status(self) -> Status:
        if self.manifest.status == "training" and has_trainer(self.path):
            return "training"
        status = self.manifest.status  # again: the trainer may have ended in between
        return "interrupted" if status == "training" else status

    def events(self) -> list[Event]:
        events = read_if_changed(read_events, self.path / EVENTS)
        self.require_same_run()
        return events

    def event_columns(self) -> hdf5.Arrays:
        """The same as `events`, as one array of floats for each name."""
        columns = read_if_changed(read_columns, self.path / EVENTS)
        self.require_same_run()
        return columns

    def require_same_run(self) -> None:
        _ = self.manifest

    def checkpoints(self) -> list[int]:
        """Each is numbered by how much training came before it."""
        return numbers_in(self.path / CHECKPOINTS)

    def resolve(self, checkpoint: int | None) -> int:
        """Check a checkpoint's number; None stands for the latest."""
        saved = self.checkpoints()
        if checkpoint is None:
            self._require_last_checkpoint(saved)
        else:
            self.require_same_run()
        if not saved:
            kept = (
                "keeps only its curves and scores"
                if self.manifest.pruned
                else "has no checkpoint yet"
            )
            raise WorkbenchError(f"{self.name} {kept}")
        if checkpoint is not None and checkpoint not in saved:
            listed = ", ".join(map(str, saved))
            raise WorkbenchError(f"{self.name} has no checkpoint {checkpoint}; it has {listed}")
        return saved[-1] if checkpoint is None else checkpoint

    def _require_last_checkpoint(self, saved: list[int]) -> None:
        # Otherwise a lost file would pass an earlier network off as the finished one.
        last = None if self.manifest.pruned else self.manifest.last_checkpoint
        if last is not None and last > max(saved, default=-1) and last not in self.checkpoints():
            raise self._missing(last)

    def _missing(self, checkpoint: int) -> WorkbenchError:
        return damaged(self.path, f"{numbered_file(Path(CHECKPOINTS), checkpoint)} is missing")

    def checkpoint(self, number: int | None = None) -> hdf5.Arrays:
        return read_if_changed(
            hdf5.read, numbered_file(self.path / CHECKPOINTS, self.resolve(number))
        )

    def episodes(self, number: int | None = None) -> hdf5.Arrays:
        rest = self.episodes_without_frames(number)
        whole = hdf5.Arrays(rest.path)
        whole.update(rest | read_if_changed(hdf5.read, rest.path, hdf5.ALL_FRAMES))
        return whole

    def episodes_without_frames(self, number: int | None = None) -> hdf5.Arrays:
        path = numbered_file(self.path / EPISODES, self.resolve(number))
        return read_if_changed(hdf5.read, path, hdf5.NO_FRAMES)

    def stage(self, name: str) -> Stage:
        return Stage(self.path, name)

    def fingerprint(self) -> str:
        """Differs once the run has trained further, or its results have been changed."""
        logs = [
            self.events(),
            *(
                self.stage(log.parent.name).lines()
                for log in sorted(self.path.glob(f"{STAGES}/*/{LOG}"))
            ),
        ]
        digest = hashlib.sha256(json.dumps(logs).encode())
        with explaining(f"read {self.path}"):
            if (self.path / SERIES).exists():
                digest.update((self.path / SERIES).read_bytes())
            for number in self.checkpoints():
                digest.update(numbered_file(self.path / CHECKPOINTS, number).read_bytes())
                digest.update(b"%d" % numbered_file(self.path / EPISODES, number).stat().st_size)
        return digest.hexdigest()[:16]

    def verify_latest(self) -> None:
        """Read the curve and the latest checkpoint's files, so that a damaged one is named."""
        self.event_columns()
        saved = self.checkpoints()
        self._require_last_checkpoint(saved)
        if saved:
            self.checkpoint(saved[-1])
            self.episodes_without_frames(saved[-1])

    def verify(self) -> None:
        """Likewise for every file."""
        self.verify_latest()
        for table in read_series(self.path / SERIES) if (self.path / SERIES).exists() else ():
            _ = table.size  # which reads every column
        saved = self.checkpoints()
        # Episodes after the last checkpoint are a crash's leftovers; earlier ones had a checkpoint.
        for number in numbers_in(self.path / EPISODES):
            if saved and number < saved[-1] and number not in saved:
                raise self._missing(number)
        for number in saved:
            self.checkpoint(number)
            self.episodes(number)
        if self.status != "training":  # a trainer removes parts that it has superseded
            for stage in (self.stage(each.name) for each in self.path.glob(f"{STAGES}/*")):
                stage.log()
                for done in stage.parts():
                    stage.load(done)
