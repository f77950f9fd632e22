"""The runs and experiments that the window knows of, and their state on disk."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from workbench import studies
from workbench.errors import WorkbenchError
from workbench.paths import user_runs
from workbench.progress import Progress
from workbench.store import change_stamp, listed_in, runs_inside
from workbench.store.experiment import holds_experiment
from workbench.store.lock import has_trainer
from workbench.studies.sweeps import Experiment

_POLL_MS = 500

BUNDLED, YOURS, OPENED = "Bundled", "Your runs", "Opened"


@dataclass(frozen=True)
class Entry:
    path: Path
    group: str
    status: str
    stamp: object = None  # differs whenever its files do
    progress: Progress | None = None
    identity: object = None  # differs when another run takes the same folder
    problem: str = ""
    run: studies.Run | None = field(default=None, compare=False)  # an experiment's first
    experiment: Path | None = None  # that it is, or belongs to

    @property
    def is_experiment(self) -> bool:
        return self.path == self.experiment

    @property
    def resumable(self) -> bool:
        return self.group != BUNDLED and self.status in ("stopped", "interrupted", "failed")


class Catalogue(QObject):
    """Polls the folders, so a run from a terminal is followed exactly like the window's own."""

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
        """List a run, an experiment or a folder of them, and return the entry to show."""
        folder = studies.folder_named(name).resolve()
        found = listed_in(folder) or studies.find_runs(name)
        if found == [folder]:
            (Experiment if holds_experiment(folder) else studies.Run)(folder)  # or raise why not
        self.poll()
        if any(self.entry_for(path) is None for path in found):
            self.add(
                [
                    next(
                        (
                            each
                            for each in folder.parents[:2]
                            if folder in _runs_of_experiment(each)
                        ),
                        folder,
                    )
                ]
            )
        entry = self.entry_for(found[0])
        if entry is None:
            raise WorkbenchError(f"{folder} has gone")
        return entry.path

    def add(self, folders: Iterable[Path]) -> None:
        self.opened = list(dict.fromkeys([*self.opened, *folders]))
        self.poll()

    def entry_for(self, path: Path) -> Entry | None:
        """A bundled experiment stands for its runs."""
        places = (
            path := path.resolve(),
            *(each for each in path.parents[:2] if each in studies.bundled()),
        )
        return next((self.entries[each] for each in places if each in self.entries), None)

    def members(self, entry: Entry) -> list[studies.Run]:
        """The runs of its experiment, or else its own."""
        if entry.experiment and entry.group == BUNDLED:
            return studies.open_runs([entry.experiment])
        kin = [
            each
            for each in self.entries.values()
            if each.experiment == entry.experiment and not each.is_experiment
        ]
        return [each.run for each in (kin if entry.experiment else [entry]) if each.run]

    def forget(self, path: Path) -> None:
        """Take it off the list. Its files stay."""
        holders = [folder for folder in self.opened if path in _listed(folder)]
        self.opened = [folder for folder in self.opened if folder not in holders]
        self.add(each for folder in holders for each in _listed(folder) if each != path)

    def poll(self) -> None:
        entries: dict[Path, Entry] = {}
        places = [(BUNDLED, path) for path in studies.bundled()]
        places += [(YOURS, path) for path in _listed(user_runs())]
        places += [(OPENED, path) for folder in self.opened for path in _listed(folder)]
        for group, path in places:
            if path not in entries:
                found = (
                    self._experiment(path, group)
                    if holds_experiment(path)
                    else [self._run(path, group)]
                )
                entries |= {entry.path: entry for entry in found}
        if entries != self.entries:
            self.entries = entries
            self.changed.emit()

    def _run(self, path: Path, group: str, experiment: Path | None = None) -> Entry:
        stamp, known = change_stamp(path), self.entries.get(path)
        # A killed trainer changes no file, so its run is read again each time.
        if (
            known
            and (known.stamp, known.group, known.experiment) == (stamp, group, experiment)
            and known.status != "training"
        ):
            return known
        try:
            run = studies.Run(path)
            return Entry(
                path,
                group,
                run.status,
                stamp,
                run.progress,
                run.manifest.identity,
                run.manifest.error,
                run,
                experiment,
            )
        except WorkbenchError as error:
            return Entry(path, group, "damaged", stamp, problem=str(error), experiment=experiment)

    def _experiment(self, path: Path, group: str) -> list[Entry]:
        """Its own entry, then its runs'. A bundled one has only curves and scores, so no more."""
        if group == BUNDLED:
            if path in self.entries:
                return [self.entries[path]]
            inside = runs_inside(path)
            whole = Progress.steady(len(inside), len(inside), "runs", 0)
            return [
                Entry(
                    path,
                    group,
                    "finished",
                    progress=whole,
                    run=studies.Run(inside[0]),
                    experiment=path,
                )
            ]
        try:
            experiment = Experiment(path)
            runs = [self._run(each.resolve(), group, path) for each in runs_inside(path)]
        except WorkbenchError as error:
            return [Entry(path, group, "damaged", problem=str(error), experiment=path)]
        progress = experiment.progress_from([each.progress for each in runs if each.progress])
        failed = [each for each in runs if each.status in ("failed", "damaged")]
        idle = "failed" if failed else "finished" if progress.done == progress.total else "stopped"
        first = next((each for each in runs if each.run), None)
        problem = failed[0].problem if failed else "" if first else "No run has begun yet."
        stamp = [(each.stamp, each.status) for each in runs]
        status = "training" if has_trainer(path) else idle
        return [
            Entry(
                path,
                group,
                status,
                stamp,
                progress,
                first and first.identity,
                problem,
                first.run if first else None,
                path,
            ),
            *runs,
        ]


def _listed(folder: Path) -> list[Path]:
    with suppress(WorkbenchError):  # unreadable now, such as an unplugged drive
        return [path.resolve() for path in listed_in(folder)]
    return []


def _runs_of_experiment(folder: Path) -> list[Path]:
    with suppress(WorkbenchError):
        return runs_inside(folder) if holds_experiment(folder) else []
    return []
