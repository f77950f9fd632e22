"""The results of long analyses, kept between launches in the user's cache folder.

A file's name is a hash of all that its result depends on, this program's code included, so a
result is never out of date. The folder is the user's own, and nothing in it comes with a run.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.paths import analyses_folder
from workbench.store.atomic import write_whole

_MOST_BYTES = 500 * 2**20
_SUFFIX = ".result"
_CHECKSUM_BYTES = 32


def file_for(*inputs: object) -> Path:
    """Return the cache file for the result of these inputs, which are told apart by their repr."""
    everything = ascii((inputs, code_stamp("workbench"), _libraries()))
    return analyses_folder() / f"{hashlib.sha256(everything.encode()).hexdigest()}{_SUFFIX}"


def load(file: Path) -> list[Any]:
    """Return a list that holds the file's result, or an empty list if it is absent or damaged."""
    try:
        saved = file.read_bytes()
    except OSError:
        return []
    checksum, content = saved[:_CHECKSUM_BYTES], memoryview(saved)[_CHECKSUM_BYTES:]
    if checksum != hashlib.sha256(content).digest():
        return []
    with suppress(OSError):
        os.utime(file)  # those that were used least lately are removed first
    return [pickle.loads(content)]


def save(file: Path, result: object) -> None:
    """Write a result to its cache file, if the disk allows it.

    On a full or a read-only disk, nothing is kept, and the next launch computes it again.
    """
    content = pickle.dumps(result)
    with suppress(OSError, WorkbenchError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(file, hashlib.sha256(content).digest() + content)
        _remove_oldest(file.parent)


@cache
def code_stamp(module: str) -> str:
    """Return a stamp that changes whenever a file of this module's package does."""
    package = sys.modules[module.partition(".")[0]]
    files = [file for top in getattr(package, "__path__", ()) for file in Path(top).rglob("*.py")]
    stats = [(file, file.stat()) for file in sorted(files) or [Path(package.__file__ or ".")]]
    stamps = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()


@cache
def _libraries() -> list[str]:
    return [sys.version, *map(version, ("numpy", "scipy", "gymnasium"))]


def _remove_oldest(folder: Path) -> None:
    stats = [(file.stat(), file) for file in folder.glob(f"*{_SUFFIX}")]
    total = 0
    for stat, file in sorted(stats, key=lambda pair: pair[0].st_mtime, reverse=True):
        total += stat.st_size
        if total > _MOST_BYTES:
            file.unlink()
