"""Running a user's Python file. The caller has checked that it is trusted."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from workbench.core.errors import WorkbenchError, explaining
from workbench.core.user_errors import blaming
from workbench.gym.config import split_source

_modules: dict[Path, tuple[bytes, ModuleType]] = {}  # with the text that each was made from
_pinned: dict[Path, bytes] = {}


@contextmanager
def pinned(texts: Mapping[Path, bytes]) -> Iterator[None]:
    """Take these texts for these files, whatever is on the disk by now."""
    _pinned.update({path.resolve(): text for path, text in texts.items()})
    try:
        yield
    finally:
        _pinned.clear()


def named_in_file(source: str) -> Any:
    """What "file.py:name" names. The file may import the modules beside it."""
    if not (parts := split_source(source)) or not parts[1].isidentifier():
        raise WorkbenchError(f"{source!r} must name a file and a function, as in agent.py:make")
    path, name = parts
    module = _module(path.resolve())
    if not hasattr(module, name):
        raise WorkbenchError(f"{path} defines no {name}")
    return getattr(module, name)


def _module(path: Path) -> ModuleType:
    """Made from the text itself, which is what the user was shown, and never from a .pyc file."""
    with explaining(f"read {path}"):
        text = _pinned[path] if path in _pinned else path.read_bytes()
    if path in _modules and _modules[path][0] == text:
        return _modules[path][1]
    # Pickles of its classes look for it by its own name, unless another module has that.
    name = path.stem
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name = f"{name}_of_user_{len(_modules)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with blaming(path.name):
        exec(compile(text, str(path), "exec"), vars(module))
    _modules[path] = text, module
    return module
