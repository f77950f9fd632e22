"""How the studies' kernels are compiled and cached."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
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


def kernel(function: Function) -> Function:
    """Compile an entry point, and keep its machine code on disk."""
    config: Any = numba.config
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = previous


def inlined(function: Function) -> Function:
    """Compile a part of a kernel into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
