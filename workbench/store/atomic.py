"""Files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from workbench.core.errors import WorkbenchError, explain_os_errors, retry_while_busy

_PARTIAL = ".partial"


def remove_partials(folder: Path) -> None:
    """Remove the partial files of a killed writer. The caller must be the folder's only one."""
    for leftover in folder.glob(f".*{_PARTIAL}"):
        leftover.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Write one file so that it appears whole or not at all."""
    write_together({path: content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """Write all of these files, or leave them all as they were.

    A replaced file keeps its permissions. A symbolic link is replaced and never followed, so
    that nothing in a run folder can lead a writer outside it. For a path that the user chose,
    `destinations.destination` gives the file to write.
    """
    partials: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            with explain_os_errors(f"write {path}"):
                if path.is_dir():
                    raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
                partials[path], file = _new_partial(path)
                with file:
                    _copy_permissions(path, partials[path])
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        _rename_all(partials)
    finally:
        for leftover in partials.values():
            with suppress(OSError):
                leftover.unlink()
    if os.name == "posix":  # Windows cannot open a folder
        for folder in {path.parent for path in files}:
            _sync_folder(folder)


def _new_partial(path: Path) -> tuple[Path, BinaryIO]:
    """Create a hidden file beside `path`, under a name that no other writer is using."""
    for number in count():
        suffix = f".{number}{_PARTIAL}" if number else _PARTIAL
        hidden = path.with_name(f".{path.name}{suffix}")
        with suppress(FileExistsError):
            return hidden, hidden.open("xb")
    raise AssertionError("count() never ends")


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):  # there is no old file, or the file system has no permissions
        mode = old.lstat().st_mode
        if stat.S_ISREG(mode):
            new.chmod(stat.S_IMODE(mode))


def _rename_all(partials: dict[Path, Path]) -> None:
    """Give each partial file its name, and take it out of `partials`. Undo it all if one fails."""
    before: dict[Path, bytes | None] = {}
    try:
        for path in list(partials):
            with explain_os_errors(f"write {path}"):
                may_be_undone = len(partials) > 1
                old = (
                    retry_while_busy(path.read_bytes) if may_be_undone and path.is_file() else None
                )
                retry_while_busy(partial(partials[path].replace, path))
            del partials[path]  # its name is now free for another writer
            before[path] = old
    except WorkbenchError:
        for path, old in before.items():
            with suppress(OSError, WorkbenchError):
                if old is None:
                    path.unlink()
                else:
                    write_whole(path, old)
        raise


def _sync_folder(folder: Path) -> None:
    with explain_os_errors(f"write to {folder}"):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
