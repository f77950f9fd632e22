"""Whether the code that a run names may be run. Nothing in a run's folder can say so.

It may if the run was opened with `trust=True`, if the command was given `--trust`, or if the user
has said so in the window. The window's answers are kept with the user's preferences, and each holds
for one folder and for a file as it was then.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.paths import trusted_folder
from workbench.store.atomic import write_whole
from workbench.store.cache import read_if_changed
from workbench.store.experiment import holds_experiment

_VARIABLE = "WORKBENCH_TRUSTING"  # worker processes inherit it
_EVERYWHERE = "everywhere"


@dataclass(frozen=True)
class Code:
    """Something that a run would have us run.

    Attributes:
        name: Such as "/project/agent.py:make_policy" or "popgym:popgym-RepeatPreviousEasy-v0".
        file: The file, unless it is a module.
    """

    name: str
    file: Path | None = None

    def digest(self) -> str:
        """Return the hash of the code's file, or "" if there is no file."""
        return read_if_changed(_digest, self.file) if self.file and self.file.is_file() else ""


HOW_TO_TRUST = "give --trust, or in Python open_run(…, trust=True)"


class NeedsUser(WorkbenchError):
    """The task cannot be played again until the user does something for the run in `folder`."""

    def __init__(self, message: str, folder: Path, code: Sequence[Code] = ()) -> None:
        super().__init__(message, folder, code)
        self.folder = folder
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class Untrusted(NeedsUser):
    """The user has not allowed `code` to run."""


class NoSource(NeedsUser):
    """The user has not said where a run's policy and task come from."""


def require_trust(folder: Path, code: Sequence[Code], given: bool = False) -> None:
    """Raise `Untrusted` unless this code may be run for a run or a sweep.

    Args:
        folder: The folder of the run or the sweep.
        code: What it names.
        given: Whether the caller was told to trust it.
    """
    if given or not code or _is_allowed(folder):
        return
    place = _place_of(folder)
    if unknown := [item for item in code if not _is_remembered(place, item)]:
        names = " and ".join(item.name for item in unknown)
        raise Untrusted(
            f"{place.name} would have to run {names}, which is code. "
            f"If you trust it, {HOW_TO_TRUST}",
            place,
            unknown,
        )


def remember(folder: Path, code: Sequence[Code], digests: Sequence[str] | None = None) -> None:
    """Allow this code for a run or a sweep from now on. `digests` are those that were shown."""
    for item, digest in zip(code, digests or [item.digest() for item in code], strict=True):
        with explain_os_errors(f"write to {trusted_folder()}"):
            trusted_folder().mkdir(parents=True, exist_ok=True)
        write_whole(_answer_file(folder, item), f"trusted {digest}".encode())


def extend_trust(folder: Path, named: Sequence[Code], found: Sequence[Code]) -> None:
    """Extend the trust in some code to the files that it imports, as they first were.

    Args:
        folder: The run's.
        named: The code that has just been run.
        found: The files that it turned out to import or read.
    """
    place = _place_of(folder)
    if named and all(_is_remembered(place, item) for item in named):
        remember(place, [item for item in found if not _answer_file(place, item).exists()])


@contextmanager
def trust_within(folders: Sequence[Path] | None = None) -> Iterator[None]:
    """Allow all code within the block, as `--trust` does, or only that of runs in `folders`."""
    before = os.environ.get(_VARIABLE, "")
    listed = _EVERYWHERE if folders is None else json.dumps([str(p.resolve()) for p in folders])
    os.environ[_VARIABLE] = listed
    try:
        yield
    finally:
        os.environ[_VARIABLE] = before


def is_trusting() -> bool:
    """Whether all code is allowed."""
    return os.environ.get(_VARIABLE) == _EVERYWHERE


def _place_of(folder: Path) -> Path:
    """Return the folder to which trust applies: a run's sweep, or else the run's own."""
    return next(filter(holds_experiment, folder.parents[:2]), folder)


def _is_allowed(folder: Path) -> bool:
    listed = os.environ.get(_VARIABLE) or "[]"
    return listed == _EVERYWHERE or any(map(folder.resolve().is_relative_to, json.loads(listed)))


def _is_remembered(folder: Path, item: Code) -> bool:
    with suppress(OSError):
        return _answer_file(folder, item).read_bytes() == f"trusted {item.digest()}".encode()
    return False


def _answer_file(folder: Path, item: Code) -> Path:
    key = json.dumps([str(folder.resolve()), item.name])
    return trusted_folder() / hashlib.sha256(key.encode()).hexdigest()


def _digest(path: Path) -> str:
    with explain_os_errors(f"read {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
