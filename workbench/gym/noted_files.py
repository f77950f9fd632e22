"""The user's files that a run's code turns out to read, although its sources.json lacks them.

`workbench source` runs nothing, so it cannot know what a file imports, and an edit can add an
import. The lab notes such files when it first meets them. The note lies beside the kept analyses,
since the lab never writes into a run.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from workbench.core.errors import WorkbenchError
from workbench.core.paths import analyses_folder
from workbench.gym.sources import Source
from workbench.gym.user_files import UserFiles
from workbench.runs.trust import extend_trust
from workbench.store import RunFolder
from workbench.store.atomic import write_whole
from workbench.store.cache import read_if_changed

_DIGESTS = TypeAdapter(dict[str, str])


def with_noted_files(run: RunFolder, source: Source) -> Source:
    """Return the source with the files that have been noted for it."""
    if source.code and (path := _note_of(run, source)).exists():
        with suppress(WorkbenchError, ValidationError):
            return source.model_copy(update={"files": read_if_changed(_read, path) | source.files})
    return source


def note_files(run: RunFolder, source: Source, files: UserFiles) -> None:
    """Note the files that the code has read and that the source does not list."""
    extended = source.with_files(files.digests)
    if extended.files != source.files:
        with suppress(OSError, WorkbenchError):  # then no analysis can be kept there either
            extend_trust(run.path, source.code, extended.code)
            analyses_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(_note_of(run, source), _DIGESTS.dump_json(extended.files))


def _note_of(run: RunFolder, source: Source) -> Path:
    key = ascii((run.manifest.identity, source.policy, source.env))
    return analyses_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.files"


def _read(path: Path) -> dict[str, str]:
    return _DIGESTS.validate_json(path.read_bytes())
