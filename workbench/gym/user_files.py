"""Running a user's Python files as they are on disk. The caller has checked that they are trusted.

Python imports a module once, so a process would keep an edited `model.py` as it was, and give one
project's `model.py` to the next. Each `UserFiles` therefore has modules of its own, which are in
`sys.modules` only while its code runs. Installed libraries are shared.
"""

import hashlib
import importlib
import multiprocessing
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import gymnasium

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_bytes
from workbench.core.user_errors import user_code
from workbench.gym.config import split_source
from workbench.runs.trust import Code

# We share classes with these, so they stay as they are even where they run from a checkout.
_SHARED = {"__main__", "__mp_main__", "workbench", "gymnasium", "numpy", "torch", "jax"}
_SHARED |= {"stable_baselines3", "sb3_contrib"}
_MOST_DATA_FILES = 200
_MOST_DATA_BYTES = 256 * 2**20

_lock = threading.RLock()
_running: list["UserFiles"] = []
_library_modules: set[str] = set()


class UserFiles:
    """The user's files behind one policy and task, imported afresh and apart from all others.

    Args:
        folder: A further folder from which to import, such as the working folder.
        texts: Take these for these Python files, whatever is on the disk by now.

    Attributes:
        texts: The Python files that have run.
        digests: A hash of each of those, and of each file in their folders that they have read,
            such as weights.
    """

    def __init__(self, folder: str = "", texts: Mapping[Path, bytes] | None = None) -> None:
        importlib.invalidate_caches()
        _watch_opened_files()
        self.texts = dict(texts or {})
        self.digests: dict[Path, str] = {}
        self._path = [str(Path(folder).expanduser().resolve())] if folder else []
        self._named: dict[Path, ModuleType] = {}
        self._modules: dict[str, ModuleType] = {}
        self._registered: dict[str, Any] = {}
        self._written: set[Path] = set()
        self._thread = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make these files' modules importable within the block, and hide the user's others."""
        with _lock:
            if _running and _running[-1] is self:
                yield
                return
            self._thread = threading.get_ident()
            _running.append(self)
            try:
                with self._own_tasks(), self._own_modules(), self._own_path(), _as_new_process():
                    yield
            finally:
                _running.pop()

    def named(self, source: str) -> Any:
        """Return what "file.py:name" names. The file may import the modules beside it."""
        if not (parts := split_source(source)) or not parts[1].isidentifier():
            raise WorkbenchError(f"{source!r} must name a file and a function, as in agent.py:make")
        path, name = parts[0].resolve(), parts[1]
        if path not in self._named:
            with self.running():
                self._named[path] = self._run(path)
        if not hasattr(self._named[path], name):
            raise WorkbenchError(f"{parts[0]} defines no {name}")
        return getattr(self._named[path], name)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """As the first of `sys.meta_path`, give the user's modules a loader that stamps them."""
        finders = [finder for finder in sys.meta_path if not isinstance(finder, UserFiles)]
        spec = next(filter(None, (other.find_spec(name, path, target) for other in finders)), None)
        is_source = spec and type(spec.loader) is SourceFileLoader
        if spec and spec.origin and is_source and _is_users(name, spec.origin):
            spec.loader = _TextLoader(name, spec.origin, self)
        return spec

    def text_of(self, path: Path) -> bytes:
        """Read a Python file once, and stamp it."""
        if path not in self.texts:
            self.texts[path] = read_bytes(path)
        self.digests[path] = hashlib.sha256(self.texts[path]).hexdigest()
        return self.texts[path]

    def stamp(self, path: Path) -> None:
        """Note a file of data as it is now."""
        self.digests[path] = ""  # reading it calls `_opened` again
        self.digests[path] = Code(str(path), path).digest()

    def _run(self, path: Path) -> ModuleType:
        folder = str(path.parent)
        self._require_no_twin(path)
        self._path.insert(0, folder)
        sys.path.insert(0, folder)
        # Pickles of its classes look for it by its own name, unless another module has that.
        name = path.stem
        if name in sys.modules:
            if _file_of(sys.modules[name]) == str(path):
                return sys.modules[name]
            name = f"{name}_of_user_{len(self._named)}"
        spec = spec_from_file_location(name, path, loader=_TextLoader(name, str(path), self))
        assert spec and spec.loader
        module = sys.modules[name] = module_from_spec(spec)
        self._modules[name] = module
        arguments, sys.argv = sys.argv, [str(path)]  # our options are not for its own parser
        try:
            with user_code(path.name):
                spec.loader.exec_module(module)
        finally:
            sys.argv = arguments
        return module

    def _require_no_twin(self, path: Path) -> None:
        """Refuse a file that would import another folder's module in place of its own.

        The policy and the task may come from two folders that each have a `utils.py`.
        """
        for name, module in _modules_of_user().items():
            if "." in name or module in self._named.values() or name == path.stem:
                continue
            twin, first = PathFinder.find_spec(name, [str(path.parent)]), _file_of(module)
            if first and twin and twin.origin and not os.path.samefile(twin.origin, first):
                raise WorkbenchError(
                    f"{first} has been imported, so {path.name} would get it in place of "
                    f"{twin.origin}. Rename one of the two"
                )

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        others = _modules_of_user()
        for name in others:
            del sys.modules[name]
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in [*self._modules, *_modules_of_user()]:
                if name in sys.modules:
                    self._modules[name] = sys.modules.pop(name)
            sys.modules.update(others)

    @contextmanager
    def _own_path(self) -> Iterator[None]:
        before = list(sys.path)
        sys.path[:0] = self._path
        try:
            yield
        finally:
            added = [entry for entry in sys.path if entry not in (*before, *self._path)]
            by_libraries = [entry for entry in added if _is_in_library(os.fspath(entry))]
            self._path += [entry for entry in added if entry not in by_libraries]
            sys.path[:] = before + by_libraries

    @contextmanager
    def _own_tasks(self) -> Iterator[None]:
        """Keep these files' Gymnasium ids to themselves, since two projects may register one id."""
        registry = gymnasium.registry
        before = dict(registry)
        registry.update(self._registered)
        try:
            yield
        finally:
            self._registered = {
                k: spec for k, spec in registry.items() if spec is not before.get(k)
            }
            for key, spec in self._registered.items():  # a library registers its tasks only once
                module = getattr(spec.entry_point, "__module__", spec.entry_point)
                if str(module).partition(":")[0] in self._modules:
                    del registry[key]
            registry.update(before)

    def _opened(self, file: object, flags: int) -> None:
        """Stamp a file that the user's code reads from its own folders, unless it writes it too."""
        if not isinstance(file, str | os.PathLike) or threading.get_ident() != self._thread:
            return
        path = Path(os.path.realpath(file))
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
            self.digests.pop(path, None)
        is_new = path not in self.digests and path not in self._written
        if not is_new or len(self.digests) - len(self.texts) >= _MOST_DATA_FILES:
            return
        folders = [folder for folder in map(Path, self._path) if folder.name]
        inside = [path.relative_to(top).parts for top in folders if path.is_relative_to(top)]
        is_own = any(not part.startswith((".", "__pycache__")) for part, *_ in filter(None, inside))
        if is_own and not _is_in_library(str(path)) and self._is_on_stack():
            with suppress(OSError, WorkbenchError):
                if path.is_file() and path.stat().st_size <= _MOST_DATA_BYTES:
                    self.stamp(path)

    def _is_on_stack(self) -> bool:
        """Whether the call came from the user's code, and not from us or from an import."""
        frame: Any = sys._getframe(3)
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if Path(frame.f_code.co_filename) in self.texts:
                return True
            frame = frame.f_back
        return False


class _TextLoader(SourceFileLoader):
    """Compiles the text itself. A .pyc file can miss an edit that came within a second."""

    def __init__(self, name: str, path: str, files: UserFiles) -> None:
        super().__init__(name, path)
        self._files = files

    def get_code(self, fullname: str) -> CodeType:
        path = Path(self.path).resolve()
        return compile(self._files.text_of(path), str(path), "exec", dont_inherit=True)


def named_in_file(source: str) -> Any:
    """Return what "file.py:name" names, among the `UserFiles` that are running, or new ones."""
    with _lock:
        return (_running[-1] if _running else UserFiles()).named(source)


@contextmanager
def _as_new_process() -> Iterator[None]:
    """Unset multiprocessing's start method, since some libraries set it when they are imported."""
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(None, force=True)
    try:
        yield
    finally:
        multiprocessing.set_start_method(method, force=True)


@cache
def _watch_opened_files() -> None:
    def on_event(event: str, arguments: Sequence[Any]) -> None:
        if event == "open" and _running:
            with suppress(IndexError, ValueError):  # they have just ended, or it is no path
                _running[-1]._opened(arguments[0], arguments[2])

    sys.addaudithook(on_event)


def _modules_of_user() -> dict[str, ModuleType]:
    modules = {}
    for name in sys.modules.keys() - _library_modules:
        module = sys.modules.get(name)
        place = _file_of(module) or _folder_of_namespace(module)
        if module and place and _is_users(name, place):
            modules[name] = module
        elif place or "." in name:
            _library_modules.add(name)
    return modules


def _file_of(module: object) -> str:
    """Return a module's file, or "". This reads its dict, so that a lazy module stays unloaded."""
    file = object.__getattribute__(module, "__dict__").get("__file__") if _is_module(module) else ""
    return file if isinstance(file, str) and os.path.isabs(file) else ""


def _folder_of_namespace(module: object) -> str:
    """Return the folder of a package that has no `__init__.py`."""
    names = object.__getattribute__(module, "__dict__") if _is_module(module) else {}
    with suppress(KeyError, TypeError):  # its parent is not in `sys.modules`, or it is no package
        return str(next(iter(names["__path__"]), ""))
    return ""


def _is_module(module: object) -> bool:
    return issubclass(type(module), ModuleType)


@cache
def _is_users(name: str, place: str) -> bool:
    """Whether a module is the user's. A compiled extension is not: it cannot be imported again."""
    is_shared = name.partition(".")[0] in _SHARED or place.endswith(tuple(EXTENSION_SUFFIXES))
    return not is_shared and os.path.isabs(place) and not _is_in_library(place)


def _is_in_library(place: str) -> bool:
    is_installed = "site-packages" in place or "dist-packages" in place
    return is_installed or place.startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), os.path.dirname(os.__file__), *site.getsitepackages()]
    folders.append(str(Path(__file__).parents[1]))
    return tuple(os.path.join(folder, "") for folder in folders)
