"""A cache of the files that were read lately. Each is kept until it changes on disk."""

from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache

from workbench.core.errors import explain_os_errors
from workbench.store.hdf5 import Arrays

Content = TypeVar("Content")

_MOST_BYTES = 300 * 2**20
_MOST_FILES = 1024


class _Entry(NamedTuple):
    version: tuple[int, int, int]
    content: Any


def _size_of(entry: _Entry) -> int:
    """Return the number of bytes that an entry counts for in the cache.

    A small file counts as a fixed share, which limits their number. A huge one is kept alone.
    """
    arrays = entry.content.values() if isinstance(entry.content, Arrays) else ()
    size = sum(array.nbytes for array in arrays)
    return min(max(size, _MOST_BYTES // _MOST_FILES), _MOST_BYTES)


_cache: LRUCache[Hashable, _Entry] = LRUCache(_MOST_BYTES, getsizeof=_size_of)
_lock = Lock()


def read_if_changed(read: Callable[..., Content], path: Path, *arguments: Hashable) -> Content:
    """Return `read(path, *arguments)`, from the cache if the file is as it was.

    Callers share the result, so they must not change it.
    """
    with explain_os_errors(f"read {path}"):
        stat = path.stat()
    version = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
    key = (read, path, arguments)
    with _lock:
        entry = _cache.get(key)
    if entry is None or entry.version != version:
        entry = _Entry(version, read(path, *arguments))
        with _lock:
            _cache[key] = entry
    return cast(Content, entry.content)
