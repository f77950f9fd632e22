"""The place of a run, as a saved file gives it: relative to that file, or as a bundled name."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)

from workbench.core.documents import Part
from workbench.core.paths import packaged

_BUNDLED = "bundled:"


def _store_path(path: Path, info: SerializationInfo) -> str:
    """Write a run's path relative to the saved file, which keeps the home folder out of it."""
    if path.is_relative_to(packaged("models")):
        return _BUNDLED + path.relative_to(packaged("models")).as_posix()
    if info.context is None:
        return path.as_posix()
    for ancestor in path.parents:
        # Links that lead to the file are resolved. Those below it name the run and its arm.
        if info.context.is_relative_to(shared := ancestor.resolve()):
            relative = os.path.relpath(shared / path.relative_to(ancestor), info.context)
            return Path(relative).as_posix()
    return path.as_posix()  # on another drive


def _as_path(value: object) -> object:
    """Convert text to a `Path`, since Pydantic itself refuses a name that is not UTF-8."""
    return Path(value) if isinstance(value, str) else value


def _restore_path(path: Path, info: ValidationInfo) -> Path:
    text = path.as_posix()
    if "\0" in text or len(text) > 4096:
        raise ValueError("not a path")
    if text.startswith(_BUNDLED):
        name = text.removeprefix(_BUNDLED)
        if not re.fullmatch(r"\w[\w-]*(/[\w-]+)*", name):
            raise ValueError("not a path")
        return packaged("models") / name
    return Path(os.path.normpath(info.context / path)) if info.context else path


Place = Annotated[
    Path,
    BeforeValidator(_as_path),
    AfterValidator(_restore_path),
    PlainSerializer(_store_path, when_used="json"),
]


class RunPlace(Part):
    """Names a run in a saved file.

    Attributes:
        path: Where the run was.
        identity: Finds it again if it has moved. If this is empty, any run at `path` will do.
    """

    path: Place
    identity: str = ""
