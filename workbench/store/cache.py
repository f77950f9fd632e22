"""Files that were read lately, kept until they change."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from workbench.errors import explaining
from workbench.store.hdf5 import Arrays

Content = TypeVar("Content")

_MOST_FILES, _MOST_BYTES = 256, 300 * 2**20

_kept: dict[Path, tuple[object, Any, int]] = {}  # the least recently used comes first
_lock = Lock()


def read_if_changed(read: Callable[[Path], Content], path: Path) -> Content:
    with explaining(f"read {path}"):
        stat = path.stat()
    version = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
    entry = _kept.get(path)
    if entry is None or entry[0] != version:
        content = read(path)
        arrays = content.values() if isinstance(content, Arrays) else ()
        entry = (version, content, sum(array.nbytes for array in arrays))
    with _lock:
        _kept.pop(path, None)
        while _kept and (
            len(_kept) >= _MOST_FILES
            or entry[2] + sum(size for _, _, size in _kept.values()) > _MOST_BYTES
        ):
            del _kept[next(iter(_kept))]
        _kept[path] = entry
    return entry[1]
