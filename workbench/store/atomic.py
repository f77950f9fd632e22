"""Files that appear whole or not at all."""

import os
from pathlib import Path

from workbench.errors import explaining

_PARTIAL = ".partial"


def remove_partials(folder: Path) -> None:
    """What a killed writer left."""
    for partial in folder.glob(f".*{_PARTIAL}"):
        partial.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with explaining(f"write {path}"):
        partial = path.with_name(f".{path.name}{_PARTIAL}")
        partial.unlink(missing_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if os.name == "posix":  # Windows cannot open a folder
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
