"""Files that appear whole or not at all."""

import errno
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from workbench.errors import explaining

_PARTIAL = ".partial"


def remove_partials(folder: Path) -> None:
    """What a killed writer left."""
    for partial in folder.glob(f".*{_PARTIAL}"):
        partial.unlink()


def write_whole(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """None takes its name until all are on the disk."""
    partials = {path: path.with_name(f".{path.name}{_PARTIAL}") for path in files}
    try:
        for path, partial in partials.items():
            with explaining(f"write {path}"):
                if path.is_dir():
                    raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
                partial.unlink(missing_ok=True)
                with partial.open("xb") as file:
                    file.write(files[path])
                    file.flush()
                    os.fsync(file.fileno())
        for path, partial in partials.items():
            with explaining(f"write {path}"):
                partial.replace(path)
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()
    for parent in (
        {path.parent for path in files} if os.name == "posix" else ()
    ):  # Windows cannot open a folder
        with explaining(f"write to {parent}"):
            folder = os.open(parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
