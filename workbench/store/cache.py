"""Files that were read lately, kept until they change."""

from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from workbench.core.errors import explaining
from workbench.store.hdf5 import Arrays

Content = TypeVar("Content")

_MOST_FILES, _MOST_BYTES = 1024, 300 * 2**20

_kept: dict[object, tuple[object, Any, int]] = {}  # the least recently used comes first
_lock = Lock()


def read_if_changed(read: Callable[..., Content], path: Path, *arguments: Hashable) -> Content:
    with explaining(f"read {path}"):
        stat = path.stat()
    version = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
    key = (read, path, arguments)
    entry = _kept.get(key)
    if entry is None or entry[0] != version:
        content = read(path, *arguments)
        arrays = content.values() if isinstance(content, Arrays) else ()
        entry = (version, content, sum(array.nbytes for array in arrays))
    with _lock:
        _kept.pop(key, None)
        while _kept and (
            len(_kept) >= _MOST_FILES
            or entry[2] + sum(size for _, _, size in _kept.values()) > _MOST_BYTES
        ):
            del _kept[next(iter(_kept))]
        _kept[key] = entry
    return entry[1]
