"""How the studies' kernels are compiled and cached."""

import hashlib
import inspect
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without reference counts, which would dominate their time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


@cache
def _cache_folder(kernels: Path) -> Path:
    # numba notices an edit only in a kernel's own file, and would keep stale copies of its callees
    # and constants. So an edit to the kernels, or to anything that they import, gives a new folder.
    sources, waiting = {}, list(kernels.glob("*.py"))
    while waiting:
        if (path := waiting.pop()) not in sources and path.exists():
            sources[path] = path.read_bytes()
            for module, names in re.findall(
                r"(?m)^from workbench\.(\S+) import (.*)", sources[path].decode()
            ):
                place = Path(__file__).parents[1].joinpath(*module.split("."))
                waiting += [
                    place.with_suffix(".py"),
                    *(place / f"{name}.py" for name in names.split(", ")),
                ]
    digest = hashlib.sha256(b"".join(sources[path] for path in sorted(sources)))
    return user_cache_path("workbench") / "kernels" / digest.hexdigest()[:16]


class _CheckedFiles:
    """One kernel's files in numba's cache, with a checksum. Damaged machine code must not run."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: object) -> Any:
        """Return a kernel's cached machine code, or None to make numba compile it again."""
        with suppress(Exception):  # unpickling a damaged file can raise anything
            if (saved := self._files.load(key)) is None:
                return None
            checksum, content = saved
            if checksum == hashlib.sha256(content).digest():
                saved_key, compiled = pickle.loads(content)
                if saved_key == key:  # a damaged index can name another signature's file
                    return compiled
        self.flush()
        return None

    def save(self, key: object, compiled: object) -> None:
        content = dumps((key, compiled))
        with suppress(Exception):  # on a full disk, the next process compiles again
            self._files.save(key, (hashlib.sha256(content).digest(), content))

    def flush(self) -> None:
        with suppress(OSError):
            self._files.flush()


def kernel(function: Function) -> Function:
    """Compile an entry point, and keep its machine code on disk."""
    config: Any = numba.config
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    compiled: Any = numba.njit(**_OPTIONS)(function)
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        on_disk: Any = FunctionCache(function)
    except RuntimeError:  # no folder can be written, so each process compiles the kernel
        return cast(Function, compiled)
    finally:
        config.CACHE_DIR = previous
    on_disk._cache_file = _CheckedFiles(on_disk._cache_file)
    compiled._cache = on_disk  # as cache=True does
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a part of a kernel into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
