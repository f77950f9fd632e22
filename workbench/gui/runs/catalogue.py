"""The runs, sweeps and folders of runs that the window knows of, and their state on disk."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from workbench import studies
from workbench.core.errors import WorkbenchError
from workbench.core.paths import packaged, same_place, user_runs
from workbench.core.progress import Progress
from workbench.store import change_stamp, runs_and_sweeps, runs_inside
from workbench.store.experiment import holds_experiment
from workbench.store.finding import holds_run
from workbench.store.lock import has_trainer
from workbench.studies.sweeps import Experiment

_POLL_MS = 500
_BUSY_SHARE = 0.05  # of the window's time, the most that searching large folders may take
BUNDLED = "Bundled examples"
YOURS = "Your runs"
OPENED = "Opened"


@dataclass(frozen=True)
class Entry:
    """A row of the list: a run, or a collection of runs, which is a sweep or a plain folder."""

    path: Path
    group: str
    status: str
    stamp: object = None  # differs whenever its files do
    progress: Progress | None = None
    identity: str = ""  # differs when another run takes the same folder
    problem: str = ""
    runs: tuple[studies.Run, ...] = field(default=(), compare=False)  # those that can be read
    collection: Path | None = None  # that it is, or belongs to
    in_sweep: bool = False

    @property
    def run(self) -> studies.Run | None:
        """The run to show for this row, if any."""
        return self.runs[0] if self.runs else None

    @property
    def shows(self) -> tuple[Path, Path | None, str]:
        """A key that stays the same while this row stands for one run in one folder."""
        return self.path, self.run.path if self.run else None, self.identity

    @property
    def is_collection(self) -> bool:
        return self.path == self.collection

    @property
    def is_bundled(self) -> bool:
        """Whether the folder comes with the program, as a retired run under Opened also does."""
        return self.path.parent.resolve().is_relative_to(packaged("models").resolve())

    @property
    def trained_as(self) -> Path:
        """The folder that stops and resumes this run: its sweep's, or else its own."""
        return self.collection if self.collection and self.in_sweep else self.path

    @property
    def resumable(self) -> bool:
        if self.is_bundled or (self.is_collection and not self.in_sweep):
            return False
        return self.status in ("stopped", "interrupted", "failed")


class Catalogue(QObject):
    """The known runs. It polls their folders, so it follows a terminal's run as our own.

    Paths keep their symbolic links, as in the commands, so that both find the same arms.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.opened: list[Path] = []
        self.entries: dict[Path, Entry] = {}
        self.timer = QTimer(self, interval=_POLL_MS)
        self.timer.timeout.connect(self.poll)
        self.timer.start()
        self.poll()

    def open(self, name: str | Path) -> Path:
        """List a run, a sweep or a folder of them, and return the entry to show."""
        folder = Path(os.path.abspath(studies.folder_named(name)))
        found = _rows_for(folder) or studies.find_runs(name)
        if found == [folder]:
            (Experiment if holds_experiment(folder) else studies.Run)(folder)  # or raise why not
        self.poll()
        if entry := self.entry_for(folder):
            return entry.path
        if any(self.entry_for(path) is None for path in found):
            sweeps = (parent for parent in folder.parents[:2] if folder in _runs_of_sweep(parent))
            self.add([next(sweeps, folder)])
        entry = self.entry_for(found[0])
        if entry is None:
            raise WorkbenchError(f"{folder} has gone")
        return entry.path

    def add(self, folders: Iterable[Path]) -> None:
        for folder in folders:
            if not any(same_place(folder, known) for known in self.opened):
                self.opened.append(folder)
        self.poll()

    def entry_for(self, path: Path) -> Entry | None:
        """Find a path's entry, however the path is spelt. A sweep stands for unlisted runs."""
        if path in self.entries:
            return self.entries[path]
        places = (
            path,
            *(parent for parent in path.parents[:2] if parent in studies.bundled_folders()),
        )
        matches = (
            entry
            for place in places
            for entry in self.entries.values()
            if same_place(entry.path, place)
        )
        return next(matches, None)

    def members(self, entry: Entry) -> list[studies.Run]:
        """Return the runs of an entry's collection, or else the entry's own run."""
        if entry.collection and entry.group == BUNDLED:
            return studies.open_runs([entry.collection])
        return list(self.entries[entry.collection or entry.path].runs)

    def forget(self, path: Path) -> None:
        """Take a run or a collection off the list. Its files stay."""
        holders = [folder for folder in self.opened if path in _list_folder(folder)]
        self.opened = [folder for folder in self.opened if folder not in holders]
        self.add(other for folder in holders for other in _list_folder(folder) if other != path)

    def poll(self) -> None:
        started = time.monotonic()
        places = [(BUNDLED, path) for path in studies.bundled_folders()]
        places += [(YOURS, path) for path in _list_folder(user_runs())]
        places += [(OPENED, path) for folder in self.opened for path in _list_folder(folder)]
        interval = max(_POLL_MS, round(1000 * (time.monotonic() - started) / _BUSY_SHARE))
        if interval != self.timer.interval():
            self.timer.setInterval(interval)

        entries: dict[Path, Entry] = {}
        for group, path in places:
            if path not in entries:
                found = (
                    [self._run(path, group)] if holds_run(path) else self._collection(path, group)
                )
                for entry in found:
                    entries.setdefault(entry.path, entry)
        if entries != self.entries:
            self.entries = entries
            self.changed.emit()

    def _run(
        self, path: Path, group: str, collection: Path | None = None, in_sweep: bool = False
    ) -> Entry:
        stamp = change_stamp(path)
        known = self.entries.get(path)
        # A killed trainer changes no file, so its run is read again each time.
        if (
            known
            and (known.stamp, known.group, known.collection) == (stamp, group, collection)
            and known.status != "training"
        ):
            return known
        entry = Entry(path, group, "damaged", stamp, collection=collection, in_sweep=in_sweep)
        try:
            run = studies.Run(path)
            manifest = run.manifest
            return replace(
                entry,
                status=run.status,
                progress=run.progress,
                identity=manifest.identity,
                problem=manifest.error,
                runs=(run,),
            )
        except WorkbenchError as error:
            return replace(entry, problem=str(error))

    def _collection(self, path: Path, group: str) -> list[Entry]:
        """Return the entry of a sweep or a folder, followed by those of its runs."""
        if group == BUNDLED:
            known = [entry for entry in self.entries.values() if entry.collection == path]
            return known or self._bundled_rows(path)
        in_sweep = holds_experiment(path)
        entry = Entry(path, group, "damaged", collection=path, in_sweep=in_sweep)
        try:
            sweep = Experiment(path) if in_sweep else None
            planned = {place for _, _, place in sweep.places} if sweep else set()
            members = [
                self._run(place, group, path, place in planned) for place in runs_inside(path)
            ]
        except WorkbenchError as error:
            return [replace(entry, problem=str(error))]

        counted = [member for member in members if member.path in planned or not sweep]
        begun = [member.progress for member in counted if member.progress]
        progress = Progress.of_runs(begun, len(sweep.places) if sweep else len(members))
        failed = [member for member in members if member.status in ("failed", "damaged")]
        readable = [member for member in members if member.run]
        if has_trainer(path) or any(member.status == "training" for member in members):
            status = "training"
        elif failed:
            status = "failed"
        else:
            status = "finished" if progress.done == progress.total else "stopped"
        problem = "" if readable else "No run has begun yet."
        entry = replace(
            entry,
            status=status,
            stamp=[(member.stamp, member.status) for member in members],
            progress=progress,
            identity=readable[0].identity if readable else "",
            problem=failed[0].problem if failed else problem,
            runs=tuple(run for member in readable for run in member.runs),
        )
        return [entry, *members]

    def _bundled_rows(self, path: Path) -> list[Entry]:
        """Return a bundled collection's entry, and its runs' if it keeps their networks."""
        entry = _bundled_sweep(path)
        if entry.runs[0].manifest.pruned:
            return [entry]
        return [entry, *(self._run(place, BUNDLED, path, True) for place in runs_inside(path))]


def _bundled_sweep(path: Path) -> Entry:
    """Return a bundled sweep's entry, for which the launch reads only one of its runs."""
    inside = runs_inside(path)
    first = studies.Run(inside[0])
    return Entry(
        path,
        BUNDLED,
        "finished",
        progress=Progress.steady(len(inside), len(inside), "runs", 0),
        identity=first.manifest.identity,
        runs=(first,),
        collection=path,
        in_sweep=True,
    )


def _rows_for(folder: Path) -> list[Path]:
    """Return the paths to list for a folder. A sweep trains as one, so it always gets a row."""
    by_subfolder: dict[Path, list[Path]] = {}
    for path in runs_and_sweeps(folder):
        subfolder = folder.joinpath(*path.relative_to(folder).parts[:1])
        by_subfolder.setdefault(subfolder, []).append(path)
    rows = []
    for subfolder, found in by_subfolder.items():
        rows += found if any(map(holds_experiment, found)) else [subfolder]
    return rows


def _list_folder(folder: Path) -> list[Path]:
    with suppress(WorkbenchError):  # unreadable now, such as an unplugged drive
        return _rows_for(folder)
    return []


def _runs_of_sweep(folder: Path) -> list[Path]:
    with suppress(WorkbenchError):
        return runs_inside(folder) if holds_experiment(folder) else []
    return []
