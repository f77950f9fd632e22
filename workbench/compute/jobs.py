"""Background jobs: analyses of a run that are too long to repeat, or to wait for in the window."""

import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, MutableMapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from workbench.compute import kept_results
from workbench.compute.blas import one_thread
from workbench.compute.sharing import with_lasting_workers, with_usual_workers
from workbench.store import RunFolder

Result = TypeVar("Result")
Results = LRUCache["Job[Any]", Any]

_MOST_BYTES = 256 * 2**20
SLICE_SECONDS = 0.4


@dataclass(frozen=True)
class Advance:
    """How far an analysis has come.

    Attributes:
        so_far: Makes the result as far as it is known, if there is anything to show yet.
    """

    done: int
    total: int
    so_far: Callable[[], Any] | None = None

    @classmethod
    def within(
        cls, start: int, end: int, done: int, total: int, so_far: Callable[[], Any] | None = None
    ) -> "Advance":
        """Return the progress of a stage that goes from `start` to `end` percent of an analysis."""
        return cls(start + (end - start) * done // total, 100, so_far)


Steps = Generator[Advance, None, Result]


@dataclass(frozen=True)
class Unfinished:
    """A worker's reply while its job is still under way. `so_far` may be None."""

    done: int
    total: int
    so_far: Any


class NotReady(Exception):
    """Raised within `without_waiting` when a job's result has not been computed yet."""

    def __init__(self, job: "Job[Any]") -> None:
        super().__init__(job.title)
        self.job = job


def _size_of(result: object) -> int:
    arrays: list[pickle.PickleBuffer] = []  # are not copied, which would hold the window's GIL
    rest = pickle.dumps(result, 5, buffer_callback=arrays.append)
    return min(len(rest) + sum(memoryview(array).nbytes for array in arrays), _MOST_BYTES)


_results: Results = LRUCache(48)
_analyses: Results = LRUCache(_MOST_BYTES, getsizeof=_size_of)
_large_results: defaultdict[object, Results] = defaultdict(lambda: LRUCache(1))  # by function
_under_way: LRUCache["Job[Any]", Steps[Any]] = LRUCache(32)
_incomplete: ContextVar[Mapping["Job[Any]", Any]] = ContextVar("incomplete")
_may_wait = ContextVar("may_wait", default=True)
_is_computing = ContextVar("is_computing", default=False)
_used: ContextVar[list["Job[Any]"]] = ContextVar("used")


@dataclass(frozen=True)
class OtherNetwork:
    """A further run and checkpoint, as an argument of a job that takes several runs.

    The job's result is then computed again whenever any of its runs has changed.
    """

    run: RunFolder = field(compare=False, repr=False)
    checkpoint: int
    _place: tuple[Path, str, Hashable] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_place", _place_of(self.run, self.checkpoint))


def _place_of(run: RunFolder, checkpoint: int) -> tuple[Path, str, Hashable]:
    """Return a key that differs if another run takes the folder, or other code may be run."""
    return run.path, run.manifest.identity, run.access(checkpoint)


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A call of `function(run, checkpoint, *arguments)`, made in this process or in a worker.

    Equal jobs share one cached result. A long function is a generator, which yields an `Advance`
    now and then and returns its result. It can then show progress, and let other jobs by.

    Attributes:
        title: What the window says while it waits.
        function: What to call. Define it at the top of a module, so that a worker can import it.
        checkpoint: The checkpoint's number, or any other number that changes with the data.
        arguments: Further arguments, among which an `OtherNetwork` stands for another run.
        large: Whether to keep only the function's latest result.
        lasts: Whether its result is also kept on disk, for later launches.
        warms_up: Whether the window then does it again on a thread, as to load machine code that
            the worker has compiled.
    """

    title: str
    function: Callable[..., Result | Steps[Result]]
    run: RunFolder = field(compare=False)
    checkpoint: int
    arguments: tuple[Hashable, ...] = ()
    large: bool = False
    lasts: bool = False
    warms_up: bool = False
    _place: tuple[Path, str, Hashable] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_place", _place_of(self.run, self.checkpoint))
        if self.lasts and any(held.run.own_results is not None for held in self._networks):
            object.__setattr__(self, "lasts", False)

    @property
    def ready(self) -> bool:
        """Whether the job's result is in the cache, or was kept on disk by an earlier launch."""
        if self.lasts and self not in self._cache:
            for result in kept_results.load(self._file):
                self.keep(result)
        return self in self._cache

    @property
    def is_portable(self) -> bool:
        """Whether another process could compute the job, since all its runs are on disk."""
        return all(held.run.is_portable for held in self._networks)

    @property
    def is_current(self) -> bool:
        """Whether the code that the job's runs may run is still what it was when it was made."""
        return all(held.run.access(held.checkpoint) == held._place[2] for held in self._networks)

    def keep_for_later(self, result: Result) -> None:
        """Put a new result into the cache, and if the job `lasts` also on disk."""
        self.keep(result)
        # If the user's files changed meanwhile, we cannot say which code gave the result.
        if self.lasts and self.is_current:
            kept_results.save(self._file, result)

    def keep(self, result: Result) -> None:
        """Put a result that a worker computed into the cache."""
        self._cache[self] = result

    def steps(self) -> Steps[Result]:
        """Compute the result if need be. Callers that take turns share one computation."""
        if self.lasts:
            _used.get([]).append(self)
        while not self.ready:
            computation = _under_way.pop(self, None) or self._compute()
            try:
                with one_thread(), _setting(_is_computing, True):
                    advance = next(computation)
            except StopIteration as end:
                self.keep_for_later(end.value)
            else:
                _under_way[self] = computation
                yield advance
        result: Result = self._cache[self]
        return result

    def result(self, show: Callable[[Advance], object] = lambda advance: None) -> Result:
        """Return the cached result, after computing it on the usual workers if need be."""
        with nullcontext() if self.ready else with_usual_workers():
            for advance in self.steps():
                show(advance)
        result: Result = self._cache[self]
        return result

    def awaited(self) -> Result:
        """Return the job's result, or within `without_waiting` raise `NotReady` if it has none.

        The window then computes the job in a worker, and draws the view again. A view that
        `shows_incomplete` is meanwhile given the result as far as it is known.
        """
        if self in _incomplete.get({}):
            return self.as_far_as_known()
        if not _may_wait.get() and not self.ready:
            raise NotReady(self)
        return self.result()

    def work_a_moment(self) -> Result | Unfinished:
        """Advance the job briefly in a worker, and return its result or its progress.

        Each call goes on from where the one before stopped.
        """
        started = time.monotonic()
        with with_lasting_workers():
            for advance in self.steps():
                if time.monotonic() - started > SLICE_SECONDS:
                    so_far = advance.so_far and advance.so_far()
                    return Unfinished(advance.done, advance.total, so_far)
        return self.result()

    def as_far_as_known(self) -> Result:
        """Return the job's incomplete result in the window, and elsewhere its whole result."""
        incomplete = _incomplete.get({})
        result: Result = incomplete[self] if self in incomplete else self.result()
        return result

    def _compute(self) -> Steps[Result]:
        for held in self._networks:
            held.run.require_same_run()
        outcome: Any = self.function(self.run, self.checkpoint, *self.arguments)
        result: Result = (yield from outcome) if isinstance(outcome, Generator) else outcome
        return result

    @property
    def _networks(self) -> list["Job[Any] | OtherNetwork"]:
        return [self, *(other for other in self.arguments if isinstance(other, OtherNetwork))]

    @property
    def _cache(self) -> MutableMapping["Job[Any]", Any]:
        if self.run.own_results is not None:
            return self.run.own_results
        if self.lasts:
            return _analyses
        return _large_results[self.function] if self.large else _results

    @cached_property
    def _file(self) -> Path:
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        inputs = (name, self.checkpoint, self.arguments, self._place)
        return kept_results.file_for(
            inputs, *(held.run.stamp(held.checkpoint) for held in self._networks)
        )


def job(
    title: str,
    function: Callable[..., Result | Steps[Result]],
    run: RunFolder,
    checkpoint: int | None,
    *arguments: Hashable,
) -> Job[Result]:
    """Make the `Job` for `function(run, checkpoint, *arguments)`. None is the latest checkpoint."""
    return Job(title, function, run, run.resolve(checkpoint), arguments)


def analysis(
    title: str,
    function: Callable[..., Any],
    run: RunFolder,
    checkpoint: int | None,
    *arguments: Hashable,
) -> Job[Any]:
    """Make a `Job` whose result is kept on disk between launches.

    The arguments are those of `job`. Each one's repr must identify it, since it goes into the key.
    """
    return Job(title, function, run, run.resolve(checkpoint), arguments, lasts=True)


def showing_incomplete(results: Mapping[Job[Any], Any]) -> AbstractContextManager[object]:
    """Make `Job.as_far_as_known` return these incomplete results within the block."""
    return _setting(_incomplete, results)


def without_waiting() -> AbstractContextManager[object]:
    """Make `Job.awaited` raise `NotReady` within the block, in place of computing a result.

    The window then hands the job to a worker, and draws again later.
    """
    return _setting(_may_wait, False)


def noting_analyses() -> AbstractContextManager[list[Job[Any]]]:
    """Give a list, which gains each job that `lasts` whose result is asked for within the block."""
    return _setting(_used, [])


def is_within_job() -> bool:
    """Whether the caller is part of a job's computation."""
    return _is_computing.get()


@contextmanager
def _setting(variable: ContextVar[Result], value: Result) -> Iterator[Result]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def convert_progress(steps: Steps[Result], convert: Callable[[Any], Any] | None) -> Steps[Result]:
    """Run another analysis's steps, and pass each of its incomplete results through `convert`."""
    while True:
        try:
            advance = next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
        if convert and advance.so_far:
            yield replace(advance, so_far=partial(_convert_so_far, convert, advance.so_far))
        else:
            yield replace(advance, so_far=None)


def as_stage(steps: Steps[Result], start: int, end: int) -> Steps[Result]:
    """Run one stage of an analysis, whose progress goes from `start` to `end` percent of it all.

    The stage's incomplete results are dropped, since they are not the analysis's own.
    """
    while True:
        try:
            advance = next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        yield Advance.within(start, end, advance.done, advance.total)


def _convert_so_far(convert: Callable[[Any], Any], so_far: Callable[[], Any]) -> Any:
    return convert(so_far())


def run_to_completion(steps: Steps[Result]) -> Result:
    """Run an analysis to its end, outside any job."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
