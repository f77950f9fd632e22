"""Checking that a run, which may come from a colleague, holds no links to other files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors


def require_plain(folder: Path, names: Iterable[str], depth: int) -> None:
    """Raise `WorkbenchError` unless these entries are plain files and folders, down to `depth`."""
    wanted = set(names)
    with explain_os_errors(f"read {folder}"), os.scandir(folder) as entries:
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
