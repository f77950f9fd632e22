"""An analysis of a run that is too long to repeat, or to wait for in the window."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from workbench.compute.blas import one_thread
from workbench.store import RunFolder

Result = TypeVar("Result")
Results = LRUCache["Job[Any]", Any]

_results: Results = LRUCache(48)
_large_results: defaultdict[object, Results] = defaultdict(lambda: LRUCache(1))  # by function


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Calling it computes `function(run, checkpoint, *arguments)`, in this process or a worker.

    Equal jobs share one cached result.

    Attributes:
        title: What the window says while it waits.
        function: It must be defined at the top of a module, so that a worker can import it.
        checkpoint: The checkpoint's number, or any other number that changes with the data.
        large: Whether to keep only the function's latest result.
        parts: Above 0, `function` takes a further argument from 0 to `parts - 1`, and then gives a
            result that is only so far complete. Each call goes on from the one before.
    """

    title: str
    function: Callable[..., Result]
    run: RunFolder = field(compare=False)
    checkpoint: int
    arguments: tuple[Hashable, ...] = ()
    large: bool = False
    parts: int = 0
    # It differs when another run takes the same folder, or other code may be run for it.
    _place: tuple[Path, str, Hashable] = field(init=False)

    def __post_init__(self) -> None:
        place = (self.run.path, self.run.manifest.identity, self.run.access(self.checkpoint))
        object.__setattr__(self, "_place", place)

    def __call__(self) -> Result:
        self.run.require_same_run()
        with one_thread():
            return self.function(self.run, self.checkpoint, *self.arguments)

    def part(self, number: int) -> Result:
        """The result as far as this part, which is not kept."""
        return replace(self, arguments=(*self.arguments, number))()

    @property
    def _cache(self) -> Results:
        return _large_results[self.function] if self.large else _results

    @property
    def ready(self) -> bool:
        """Whether its result is in the cache."""
        return self in self._cache

    def keep(self, result: Result) -> None:
        """Put a result that a worker computed into the cache."""
        self._cache[self] = result

    def result(self) -> Result:
        """Return the cached result, after computing it in this process if need be."""
        if not self.ready:
            self.keep(self())
        result: Result = self._cache[self]
        return result


def job(
    title: str,
    function: Callable[..., Result],
    run: RunFolder,
    checkpoint: int | None,
    *arguments: Hashable,
) -> Job[Result]:
    """Make the `Job` for `function(run, checkpoint, *arguments)`. None is the latest checkpoint."""
    return Job(title, function, run, run.resolve(checkpoint), arguments)
