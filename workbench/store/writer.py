"""Writing a run folder so that a kill at any moment leaves it resumable."""

import platform
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.errors import CannotStart, WorkbenchError, explain_os_errors, retry_while_busy
from workbench.core.version import __version__
from workbench.store import hdf5
from workbench.store.atomic import remove_partials, write_whole
from workbench.store.events import EVENTS, Event, append_event, as_line, sync_events
from workbench.store.experiment import holds_experiment
from workbench.store.finding import holds_run
from workbench.store.folder import CHECKPOINTS, EPISODES, RunFolder
from workbench.store.lock import LOCK, LockedFolder, already_training, has_trainer, sole_trainer
from workbench.store.manifest import (
    FORMAT,
    MANIFEST,
    Manifest,
    SavedStatus,
    checked_seed,
    write_manifest,
)
from workbench.store.numbering import numbered_file, numbers_in
from workbench.store.stages import StageWriter


class RunWriter(RunFolder):
    """Writes a run while holding its lock. `Study.train` is given one.

    It also reads, as a `RunFolder` does. A trainer resumes from `checkpoint()` if there is one,
    calls `rewind`, and then calls `add_event` and `add_checkpoint` as it goes.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._locked_folder = LockedFolder(self.path)
        self.require_same_run()

    def require_same_run(self) -> None:
        """Raise `WorkbenchError` if the folder was moved or replaced. Every write checks this.

        The lock moves with the folder, but our path does not.
        """
        self._locked_folder.require_in_place()
        super().require_same_run()

    def set_status(self, status: SavedStatus, error: str = "") -> None:
        """Record the status in run.json. `studies.train` does this, so a study need not.

        Args:
            status: "training", "stopped", "finished" or "failed".
            error: Why it failed.
        """
        self.require_same_run()
        last = max(self.checkpoints(), default=None) if status == "finished" else None
        changes = {"status": status, "error": error, "last_checkpoint": last}
        write_manifest(self.path, self.manifest.model_copy(update=changes))

    def add_event(self, event: Event) -> None:
        """Add a point to the learning curve.

        Args:
            event: Python numbers by name, such as {"steps": 1000, "reward": 3.5}. Every event of
                a run must have the same names. None stands for a value that was not measured.
        """
        self.require_same_run()
        append_event(self.path / EVENTS, event)

    def sync_events(self) -> None:
        """Wait until the events so far are on the disk. `add_checkpoint` does this itself."""
        self.require_same_run()
        sync_events(self.path / EVENTS)

    def stage(self, name: str) -> StageWriter:
        """The writer of a stage of training that has its own log and files, in stages/NAME."""
        return StageWriter(self.path, name, self.require_same_run)

    def add_checkpoint(
        self, number: int, checkpoint: Mapping[str, np.ndarray], episodes: Mapping[str, np.ndarray]
    ) -> None:
        """Save the network and some of its episodes. A checkpoint appears whole or not at all.

        Args:
            number: How much training came before it, in the study's `unit`.
            checkpoint: The weights and whatever else resuming needs, by name. A slash in a name
                makes an HDF5 group, as in "weights/input". Each array needs at least one
                dimension and one element, and holds numbers or strings.
            episodes: Episodes that this network played, as arrays named "steps/…" [row, ...] and
                "episodes/…" [episode].
        """
        # The checkpoint goes last: whoever sees it can rely on the events and episodes before it.
        self.sync_events()
        with explain_os_errors(f"write to {self.path}"):
            for folder, arrays in ((EPISODES, episodes), (CHECKPOINTS, checkpoint)):
                self.require_same_run()
                (self.path / folder).mkdir(exist_ok=True)
                hdf5.write(numbered_file(self.path / folder, number), arrays)

    def add_part(self, number: int, name: str, content: bytes) -> None:
        """Save a file that a `PartWriter` made, before `add_checkpoint` is given its index."""
        self.require_same_run()
        folder = numbered_file(self.path / EPISODES, number).with_suffix("")
        with explain_os_errors(f"write to {self.path}"):
            folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)

    @contextmanager
    def adding_parts(self) -> Iterator[None]:
        """Remove the parts that were added in this block if it fails.

        Put the calls of `add_part` and `add_checkpoint` inside it.
        """
        self._remove_unfinished_parts()  # what a killed writer left
        try:
            yield
        finally:
            self._remove_unfinished_parts()

    def _remove_unfinished_parts(self) -> None:
        """Delete the episodes of every checkpoint that was never saved."""
        saved = self.checkpoints()
        for parts in (self.path / EPISODES).glob("[0-9]" * 10):
            if int(parts.name) not in saved:
                shutil.rmtree(parts, ignore_errors=True)
                parts.with_suffix(".h5").unlink(missing_ok=True)

    def rewind(self, events: int) -> None:
        """Drop what a crash left after the last checkpoint, so that training can write it again.

        Args:
            events: How many points the curve had when that checkpoint was saved; 0 if none was.
        """
        write_whole(self.path / EVENTS, b"".join(map(as_line, self.events()[:events])))
        last = max(self.checkpoints(), default=-1)
        with explain_os_errors(f"write to {self.path}"):
            for number in numbers_in(self.path / EPISODES):
                if number > last:
                    retry_while_busy(numbered_file(self.path / EPISODES, number).unlink)
            self._remove_unfinished_parts()
            for folder in (self.path, self.path / CHECKPOINTS, self.path / EPISODES):
                remove_partials(folder)


@contextmanager
def create_run(
    path: Path, study: str, preset: str, seed: int, config: dict[str, Any]
) -> Iterator[RunWriter]:
    """Create a run, and yield its writer while holding its lock.

    Args:
        path: A new or empty folder.
        study: The study's name.
        preset: The name of the preset that the run starts from.
        seed: The run's seed.
        config: Every setting, by section and name.
    """
    names = ("numpy", "numba", "h5py", "gymnasium", "torch", "cma")
    libraries = {}
    for name in names:
        with suppress(PackageNotFoundError):  # some platforms have no torch
            libraries[name] = version(name)
    manifest = Manifest(
        format=FORMAT,
        id=secrets.token_hex(16),
        study=study,
        preset=preset,
        seed=checked_seed(seed),
        status="training",
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"workbench": __version__, "python": platform.python_version(), **libraries},
        config=config,
    )
    with new_folder(path, (MANIFEST, EVENTS)), sole_trainer(path):
        require_unused(path)  # again: another trainer may have come and gone
        write_whole(path / EVENTS, b"")
        write_manifest(path, manifest)
        writer = RunWriter(path)
        writer.trusted = True  # its settings are the caller's own
        yield writer


@contextmanager
def new_folder(path: Path, files: Sequence[str]) -> Iterator[None]:
    """Make the folder of a run or a sweep. After `CannotStart`, remove these files, and it too."""
    with explain_os_errors(f"create {path}"):
        require_unused(path)
        existed = path.exists()
        path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except CannotStart:
        with suppress(OSError):
            for name in (*files, LOCK):
                retry_while_busy(partial((path / name).unlink, missing_ok=True))
            if not existed:
                path.rmdir()
        raise


@contextmanager
def reopen_run(folder: RunFolder) -> Iterator[RunWriter]:
    """Yield the writer of an existing run while holding its lock."""
    with sole_trainer(folder.path):
        folder.require_same_run()
        writer = RunWriter(folder.path)
        writer.trusted = folder.trusted
        yield writer


def require_unused(path: Path) -> None:
    """Raise `WorkbenchError` unless `path` is a new or empty folder."""
    if holds_experiment(path):
        raise WorkbenchError(f"{path} already holds a sweep; resume it, or choose another folder")
    if holds_run(path):
        if has_trainer(path):
            raise already_training(path)
        raise WorkbenchError(f"{path} already holds a run; resume it, or choose another folder")
    with explain_os_errors(f"use {path}"):
        if path.exists() and not all(map(_holds_nothing, path.iterdir())):
            raise WorkbenchError(f"{path} is not empty; choose a new or empty folder")


def _holds_nothing(path: Path) -> bool:
    """Whether a folder has only hidden files, or what a trainer left before its run.json."""
    return (
        path.name.startswith(".")
        or path.name == LOCK
        or (path.name == EVENTS and not path.stat().st_size)
    )
