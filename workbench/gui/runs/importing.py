"""Importing other tools' files into the user's runs, and updating earlier imports."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from workbench.core.files import readable
from workbench.core.paths import unused_run_folder
from workbench.gui import dialogs
from workbench.gui.job_runner import JobRunner
from workbench.gui.runs.catalogue import BUNDLED, Catalogue
from workbench.gui.runs.chooser import Chooser
from workbench.gui.runs.episode_chooser import EpisodeChooser
from workbench.gui.workspace import Workspace
from workbench.studies.importing import (
    Answers,
    Choices,
    Imported,
    Options,
    Question,
    choices_for,
    chosen_for,
    import_or_ask,
)

_TITLE = "Import logs or episodes"


class Importer(QObject):
    finished = Signal(Imported)

    def __init__(
        self, catalogue: Catalogue, jobs: JobRunner, workspace: Workspace, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._catalogue = catalogue
        self._jobs = jobs
        self._workspace = workspace
        self._owner = parent
        self._claimed: set[Path] = set()  # folders that queued imports will make

    def ask_for_file(self) -> None:
        dialogs.ask_for_file(self._owner, _TITLE, "import_folder", self.start)

    def ask_for_folder(self) -> None:
        dialogs.ask_for_folder(self._owner, _TITLE, "import_folder", self.start)

    def start(
        self, path: Path, options: Options | None = None, answers: Answers | None = None
    ) -> None:
        """Import a file or a folder, or update its earlier runs, and ask what is unclear."""
        options, answers = options or Options(), answers or Answers()
        out = unused_run_folder(_name_for(path), self._claimed)
        self._claimed.add(out)
        known = [
            entry.path
            for entry in self._catalogue.entries.values()
            if entry.group != BUNDLED and entry.collection in (None, entry.path)
        ]

        def done(outcome: Imported | Choices | Question) -> None:
            self._claimed.discard(out)
            if isinstance(outcome, Imported):
                self.finished.emit(outcome)
            elif isinstance(outcome, Question):
                chooser = EpisodeChooser(outcome, answers, self._owner)
                chooser.chosen.connect(partial(self.start, path, options))
                chooser.open()
            else:
                self._choose(path, options, outcome)

        work = partial(import_or_ask, path, known, out, options, answers)
        self._jobs.wait_for(f"Importing {readable(path.name)}", work, done, self._owner)

    def choose_again(self, path: Path) -> None:
        """Offer another reward, axis or grouping for the run on show, which came from `path`."""
        before = chosen_for(self._workspace.run) if self._workspace.run else Options()
        title = f"Reading {readable(path.name)}"
        choose = partial(self._choose, path, before)
        self._jobs.wait_for(title, partial(choices_for, path), choose, self._owner)

    def _choose(self, path: Path, before: Options, choices: Choices) -> None:
        chooser = Chooser(readable(path.name), choices, before, self._workspace.theme, self._owner)
        chooser.chosen.connect(partial(self.start, path))
        chooser.open()


def _name_for(path: Path) -> str:
    """The name of the run to make. It includes the folder's if many logs have the file's name."""
    name = path.name if path.is_dir() else re.sub(r"(?i)(\.monitor)?\.[a-z]+$", "", path.name)
    if re.fullmatch(r"(?i)progress|monitor|seed[ _-]?\d+|\d+|fit|events\.out\.tfevents.*", name):
        name = f"{path.parent.name}-{name.partition('.')[0]}"
    return readable(name).replace("\\", "").strip("-. ") or "imported"
