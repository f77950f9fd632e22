"""A run may come from a colleague. Nothing in it may lead us to other files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError, explaining


def require_plain(folder: Path, names: Iterable[str], depth: int) -> None:
    """These entries, and those within them to this depth, must be plain files and folders."""
    wanted = set(names)
    with explaining(f"read {folder}"), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in wanted:
                _check(entry, depth)


def _check(entry: os.DirEntry[str], depth: int) -> None:
    if entry.is_dir(follow_symlinks=False):
        if depth:
            # A trainer may rename it meanwhile.
            with suppress(FileNotFoundError), os.scandir(entry) as inner:
                for child in inner:
                    _check(child, depth - 1)
    elif not entry.is_file(follow_symlinks=False):
        raise WorkbenchError(
            f"{entry.path} is a link or a device, which could lead outside the run; "
            "put a copy in its place"
        )
