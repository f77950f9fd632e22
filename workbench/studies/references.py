"""How a recipe or a session names a run, so that the two can move together."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Self

from workbench.core.errors import WorkbenchError
from workbench.core.paths import packaged, user_runs
from workbench.core.places import RunPlace
from workbench.runs.study import IMPORTED
from workbench.store import RunFolder, runs_inside
from workbench.store.finding import DEEPEST
from workbench.store.folder import replaced_error
from workbench.store.manifest import MANIFEST
from workbench.studies.opening import Run, retired_folder


class MissingRun(WorkbenchError):
    """A run that a recipe or a session names cannot be found."""


class Reference(RunPlace):
    """A run's place, from which the run can be found and opened."""

    @classmethod
    def to(cls, run: RunFolder) -> Self:
        """Make a reference to a run."""
        return cls(path=run.path, identity=run.manifest.identity)

    def known_contents(self) -> str:
        """Return the run's fingerprint, or "" if none was recorded."""
        return ""

    def find(self, also_in: Iterable[Path] = ()) -> Run:
        """Open the run where it was, or else find it in `also_in` or among the user's runs.

        A bundled run that has since been trained again is found among the retired ones.

        Raises:
            MissingRun: If it is in none of these places.
        """
        if matches := self._matches(self.path, depth=0 if self.identity else 1):
            return matches[0]
        if self.identity and self.path.is_relative_to(packaged("models")):
            place = self.path.relative_to(packaged("models"))
            for release in sorted(retired_folder().glob("*")):
                if matches := self._matches(release / place, depth=0):
                    return matches[0]
        named = [Path(os.path.abspath(folder)) for folder in also_in]
        searched = [*named, user_runs()] if self.identity else []
        for depth, folder in product((1, DEEPEST), searched):
            matches = self._matches(folder, depth)
            if matches and _may_have_twins(matches[0]) and matches[0].path != folder:
                matches = self._told_from_twins(matches, folder in named)
            if matches:
                return matches[0]
        if not os.path.exists(self.path / MANIFEST):
            raise MissingRun(f"The run {self.path} has gone")
        Run(self.path)  # or say why it cannot be read
        raise MissingRun(str(replaced_error(self.path)))

    def _matches(self, folder: Path, depth: int) -> list[Run]:
        matches = []
        with suppress(WorkbenchError):
            for path in runs_inside(folder, depth):
                with suppress(WorkbenchError):
                    if self.identity in ("", RunFolder(path).manifest.identity):
                        matches.append(Run(path))
        return matches

    def _told_from_twins(self, candidates: list[Run], folder_was_named: bool) -> list[Run]:
        """Return the candidates that are certainly this run. With none, the user is asked."""
        if contents := self.known_contents():
            return [run for run in candidates if run.fingerprint() == contents]
        namesakes = [run for run in candidates if run.path.name == self.path.name]
        return namesakes if folder_was_named and len(namesakes) == 1 else []


def _may_have_twins(run: Run) -> bool:
    """Whether other runs may share this run's identity.

    In format 1, all curves that were imported in the same second got the same identity.
    """
    return not run.manifest.id and run.study.name == IMPORTED
