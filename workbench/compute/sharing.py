"""Sharing an analysis's work between the calling process and helpers.

The caller puts some calls on offer, and works through them itself. A helper, which is a worker
process or a Dask worker, takes one whenever it is free. So nobody waits for a helper to start.
Whatever a helper cannot do, as when a task was registered only in the user's notebook, goes back to
the caller, which then gives the result or the error that it would have given alone.
"""

import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Generic, NamedTuple

from workbench.compute.blas import one_thread
from workbench.compute.workers import MOST_WORKERS, Result, Workers, cores, slots_of
from workbench.core.errors import WorkbenchError

WORKERS_VARIABLE = "WORKBENCH_WORKERS"

_QUICK_SECONDS = 0.25  # an analysis that ends sooner starts no process
_ABANDONED_SECONDS = 3.0  # after which helpers leave an offer whose caller has turned away
_IDLE_SECONDS = 60.0  # after which the window's helpers end
_POLL_SECONDS = 0.1


class Preparation(NamedTuple):
    """A slow call, such as loading a network, that a helper makes once before it takes any work."""

    key: Hashable
    call: Callable[[], object]


@dataclass(eq=False)
class _Helper:
    executor: Executor
    is_busy: bool = False
    prepared: dict[Hashable, bool] = field(default_factory=dict)  # whether each one succeeded


class _Pool:
    """The helpers and the offers. Callbacks come on other threads, so `changed` guards them all."""

    def __init__(self, workers: int, cluster: Executor | None = None, delay: float = 0.0) -> None:
        self.changed = threading.Condition()
        self.offers: list[Offer[Any]] = []
        self.is_remote = cluster is not None
        self.helpers = [_Helper(cluster) for _ in range(slots_of(cluster))] if cluster else []
        self.most_processes = 0 if cluster else workers - 1
        self._processes: list[Workers] = []
        self._start_after = time.monotonic() + delay

    def start_helpers(self) -> None:
        """Start as many as there is work for. Call it on the caller's thread, outside user code."""
        waiting = sum(len(offer.unclaimed) for offer in self.offers)
        wanted = min(self.most_processes, waiting) if time.monotonic() >= self._start_after else 0
        while len(self._processes) < wanted:
            self._processes.append(process := Workers(1, imports_main=False))
            try:
                process.start()
            except OSError:  # such as a limit on processes
                self.most_processes = 0
                return
            self.helpers.append(_Helper(process))

    def hand_out(self) -> None:
        """Give each free helper some work. The newest offer is the one that others wait for."""
        for helper in list(self.helpers):
            for offer in reversed(self.offers):
                if not helper.is_busy and helper in self.helpers and offer.suits(helper):
                    self._lend(offer, helper)

    def end_processes(self) -> None:
        """End the helpers. What they had taken goes back to its caller."""
        with self.changed:
            processes, self._processes, self.helpers = self._processes, [], []
        for process in processes:
            process.shutdown()

    def _lend(self, offer: "Offer[Any]", helper: _Helper) -> None:
        index = None
        if offer.preparation.key in helper.prepared:
            index = offer.unclaimed.pop() if offer.from_end else offer.unclaimed.popleft()
        settings = {name: os.environ[name] for name in os.environ if name.startswith("WORKBENCH_")}
        helper.is_busy = True
        try:
            future = helper.executor.submit(_help, offer.pickled[index], settings)
        except RuntimeError as error:  # it has been shut down
            future = Future()
            future.set_exception(error)
        future.add_done_callback(partial(self._receive, offer, helper, index))

    def _receive(
        self, offer: "Offer[Any]", helper: _Helper, index: int | None, future: Future[bytes]
    ) -> None:
        error = BrokenExecutor() if future.cancelled() else future.exception()
        with self.changed:
            helper.is_busy = False
            if error and self.is_remote and helper in self.helpers:
                print(f"A Dask worker failed, so its work is done here: {error}", file=sys.stderr)
            if isinstance(error, BrokenExecutor) and helper in self.helpers:
                self.helpers.remove(helper)
            if index is None:
                helper.prepared[offer.preparation.key] = not error
            elif error:
                offer.returned.append(index)
            else:
                offer.replies[index] = future.result()
            self.changed.notify_all()
            self.hand_out()


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


class Offer(Generic[Result]):
    """Calls that either the caller or a helper may make. They are on offer within a `with` block.

    Args:
        calls: Functions of no arguments. They and their results must be picklable to be shared.
        preparation: What a helper does first.
        from_end: Whether helpers begin with the last call. The caller begins with the first.
    """

    def __init__(
        self, calls: Sequence[Callable[[], Result]], preparation: Preparation, from_end: bool
    ) -> None:
        self.preparation, self.from_end = preparation, from_end
        self.unclaimed, self.returned = deque(range(len(calls))), deque[int]()
        self.replies: dict[int, bytes] = {}
        # They are pickled now, since a user's code changes `sys.modules` while it runs.
        self.pickled: dict[int | None, bytes] = {}
        if calls and has_helpers():
            with suppress(pickle.PicklingError, TypeError, AttributeError):  # such as a lambda
                every = [(None, preparation.call), *enumerate(calls)]
                self.pickled = {index: pickle.dumps(call) for index, call in every}
        self._pool = (self.pickled and _pool.get()) or _Pool(1)
        self._paused_at: float | None = None

    def __enter__(self) -> "Offer[Result]":
        with self._pool.changed:
            self._pool.offers.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with self._pool.changed:
            self._pool.offers.remove(self)

    def advertise(self) -> None:
        """Let helpers begin, while the caller has other work."""
        with self._pool.changed:
            self._pool.start_helpers()
            self._pool.hand_out()

    def take(self) -> int | None:
        """Return the index of a call for the caller to make, or wait a moment and return None."""
        pool, key = self._pool, self.preparation.key
        with pool.changed:
            is_spared = pool.is_remote and any(one.prepared.get(key, True) for one in pool.helpers)
            own = self.returned or (None if is_spared else self.unclaimed)
            index = own.popleft() if own else None
            self.advertise()
            if index is None and not self.replies and not self.returned:
                pool.changed.wait(_POLL_SECONDS)
        return index

    def collect(self) -> dict[int, Result]:
        """Return the results that helpers have sent since the last time, by their calls' index."""
        with self._pool.changed:
            replies, self.replies = self.replies, {}
        return {index: pickle.loads(reply) for index, reply in replies.items()}

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Wrap a generator's `yield`, so that helpers stop if it is not resumed."""
        self._paused_at = time.monotonic()
        yield
        self._paused_at = None
        self.advertise()

    def suits(self, helper: _Helper) -> bool:
        """Whether there is work here that this helper may take."""
        paused_for = 0.0 if self._paused_at is None else time.monotonic() - self._paused_at
        is_wanted = bool(self.unclaimed) and paused_for < _ABANDONED_SECONDS
        return is_wanted and helper.prepared.get(self.preparation.key, True)


def shared_results(
    here: Callable[[int], Result], calls: Sequence[Callable[[], Result]], preparation: Preparation
) -> Iterator[Result]:
    """Yield the result of each call in order. For its own share, the caller runs `here(index)`."""
    results: dict[int, Result] = {}
    with Offer(calls, preparation, from_end=False) as offer:
        for index in range(len(calls)):
            while index not in results:
                if (own := offer.take()) is not None:
                    results[own] = here(own)
                results |= offer.collect()
            with offer.paused():
                yield results.pop(index)


def prepare_helpers(preparation: Preparation) -> None:
    """Let a helper begin a slow preparation, such as an import, while the caller makes its own."""
    with Offer([bool], preparation, from_end=False) as offer:
        offer.advertise()


def has_helpers() -> bool:
    """Whether anything that is put on offer now could be taken by a helper."""
    return (pool := _pool.get()) is not None and bool(pool.helpers or pool.most_processes)


def usual_workers() -> int:
    """Return how many processes an analysis uses, the calling one included, if nobody says."""
    given = os.environ.get(WORKERS_VARIABLE, "").strip()
    if not given:
        return cores()
    return checked_workers(int(given) if given.isdecimal() else given, WORKERS_VARIABLE)


def checked_workers(count: object, name: str = "workers") -> int:
    """Return a number of workers, or raise an error that calls it `name`."""
    if not isinstance(count, int) or not 1 <= count <= MOST_WORKERS:
        raise WorkbenchError(
            f"{name} must be a whole number from 1 to {MOST_WORKERS}, not {count!r}"
        )
    return count


@contextmanager
def with_workers(count: int | None = None, dask: str | None = None) -> Iterator[None]:
    """Share the analyses of this block among `count` processes, or the Dask cluster at `dask`."""
    if count is not None and dask is not None:
        raise WorkbenchError("Give --workers or --dask, not both")
    with ExitStack() as stack:
        if dask is None:
            pool = _Pool(usual_workers() if count is None else checked_workers(count))
        else:
            from workbench.compute.cluster import dask_executor

            pool = _Pool(1, stack.enter_context(dask_executor(dask)))
        with _using(pool):
            yield


@contextmanager
def with_usual_workers() -> Iterator[None]:
    """Share the analyses of this block among the usual workers, unless an outer block has chosen.

    A process that is itself one of a pool's workers, ours or the user's, works alone.
    """
    if _pool.get() is not None:
        yield
        return
    count = 1 if multiprocessing.parent_process() else usual_workers()
    with _using(_Pool(count, delay=_QUICK_SECONDS)):
        yield


@contextmanager
def with_lasting_workers() -> Iterator[None]:
    """Share analyses among helpers that outlast the block, for a process that serves the window."""
    pool, timers = _lasting_pool()
    while timers:
        timers.pop().cancel()
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)
        if pool.helpers:
            timers.append(timer := threading.Timer(_IDLE_SECONDS, pool.end_processes))
            timer.daemon = True
            timer.start()


@cache
def _lasting_pool() -> tuple[_Pool, list[threading.Timer]]:
    return _Pool(usual_workers()), []


@contextmanager
def _using(pool: _Pool) -> Iterator[None]:
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)
        pool.most_processes = 0
        pool.end_processes()


def _help(call: bytes, settings: dict[str, str]) -> bytes:
    """Make a call in a helper, with the caller's environment variables for workbench."""
    for name in [name for name in os.environ if name.startswith("WORKBENCH_")]:
        if name not in settings:
            del os.environ[name]
    os.environ.update(settings)
    with with_workers(1), one_thread():
        return pickle.dumps(pickle.loads(call)())
