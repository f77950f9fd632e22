"""An analysis of a checkpoint that is too long to repeat, or to wait for in the window."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from workbench.compute.blas import one_thread
from workbench.store import RunFolder
from workbench.store.folder import replaced

Result = TypeVar("Result")

_MOST_KEPT = 48
_kept: dict["Job[Any]", Any] = {}  # the least recently used comes first


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Calling it computes `function(run, checkpoint, *arguments)`, in this process or a worker."""

    title: str
    function: Callable[..., Result]
    path: Path
    identity: str  # differs when another run takes the same folder
    checkpoint: int  # or whatever else numbers its data
    arguments: tuple[Hashable, ...]
    large: bool = False  # then only the function's latest result is kept

    def __call__(self) -> Result:
        run = RunFolder(self.path)
        if run.manifest.identity != self.identity:
            raise replaced(self.path)
        with one_thread():
            return self.function(run, self.checkpoint, *self.arguments)

    @property
    def ready(self) -> bool:
        return self in _kept

    def keep(self, result: Result) -> None:
        for old in [
            each
            for each in _kept
            if each == self or (self.large and each.function is self.function)
        ]:
            del _kept[old]
        _kept[self] = result
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]

    def result(self) -> Result:
        result: Result = _kept[self] if self.ready else self()
        self.keep(result)
        return result


def job(
    title: str,
    function: Callable[..., Result],
    run: RunFolder,
    checkpoint: int | None,
    *arguments: Hashable,
) -> Job[Result]:
    return Job(title, function, run.path, run.manifest.identity, run.resolve(checkpoint), arguments)
