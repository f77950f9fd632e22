"""How a recipe or a session names a run, so that the two can move together."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

from workbench.documents import Part
from workbench.errors import WorkbenchError
from workbench.paths import packaged, user_runs
from workbench.store import RunFolder, runs_below
from workbench.store.manifest import MANIFEST
from workbench.studies.runs import Run

_BUNDLED = "bundled:"


def _stored(path: Path, info: SerializationInfo) -> str:
    """Relative to the file, which also keeps the user's home folder out of what they share."""
    if path.is_relative_to(packaged("models")):
        return _BUNDLED + path.relative_to(packaged("models")).as_posix()
    if info.context is None or path.anchor != info.context.anchor:  # on another drive
        return path.as_posix()
    return Path(os.path.relpath(path, info.context)).as_posix()


def _restored(path: Path, info: ValidationInfo) -> Path:
    text = path.as_posix()
    if (
        "\0" in text
        or len(text) > 4096
        or (
            text.startswith(_BUNDLED)
            and not re.fullmatch(r"\w[\w-]*(/[\w-]+)*", text.removeprefix(_BUNDLED))
        )
    ):
        raise ValueError("not a path")
    if text.startswith(_BUNDLED):
        return packaged("models") / text.removeprefix(_BUNDLED)
    return Path(os.path.normpath(info.context / path)) if info.context else path


Place = Annotated[Path, AfterValidator(_restored), PlainSerializer(_stored, when_used="json")]


class MissingRun(WorkbenchError):
    pass


class Reference(Part):
    path: Place
    identity: str = ""  # empty: whatever run is there

    @classmethod
    def to(cls, run: RunFolder) -> Self:
        return cls(path=run.path.resolve(), identity=run.manifest.identity)

    def find(self, also_in: Iterable[Path] = ()) -> Run:
        """Where it was, or else the same run in these folders or among the user's runs."""
        for folder in (self.path, *also_in, user_runs()) if self.identity else (self.path,):
            with suppress(WorkbenchError):
                for path in runs_below(folder):
                    with suppress(WorkbenchError):
                        if self.identity in ("", RunFolder(path).manifest.identity):
                            return Run(path)
        if not os.path.exists(self.path / MANIFEST):
            raise MissingRun(f"The run {self.path} has gone")
        Run(self.path)  # or say why it cannot be read
        raise MissingRun(f"The run {self.path} has changed: another run has taken its place")
