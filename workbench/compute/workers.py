"""Worker processes that never outlive their parent, and waiting for them with a stop flag."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from queue import Empty, PriorityQueue
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from workbench.core.errors import WorkbenchError
from workbench.core.garbage import collect_garbage_rarely

Result = TypeVar("Result")

MOST_WORKERS = 256
_ENDING_SECONDS = 2.0


class Stopped(Exception):
    """Raised when the stop flag is set before the work has finished."""


def cores() -> int:
    """How many cores this process may use, which a scheduler may have limited."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MOST_WORKERS)


def slots_of(executor: Executor) -> int:
    """How many jobs the executor runs at once."""
    return getattr(executor, "slots", 1)


def result_of(future: Future[Result], stop: threading.Event) -> Result:
    """Wait for a job's result. Once `stop` is set, cancel the job and raise `Stopped`."""
    while not stop.is_set():
        if wait([future], timeout=0.05).done and not stop.is_set():
            return future.result()
    future.cancel()
    raise Stopped


def in_order(
    executor: Executor, jobs: Iterable[Callable[[], Result]], stop: threading.Event
) -> Iterator[Result]:
    """Yield each job's result in order. Only a few are under way at once, so memory stays flat.

    Args:
        executor: Runs the jobs.
        jobs: Functions of no arguments that can be pickled. They are taken as they are needed.
        stop: Once it is set, the remaining jobs are cancelled and `Stopped` is raised.
    """
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(job))
            if len(pending) > 2 * slots_of(executor):
                yield result_of(pending.popleft(), stop)
        while pending:
            yield result_of(pending.popleft(), stop)
    finally:
        for future in pending:
            future.cancel()


class Threads(ThreadPoolExecutor):
    """A pool of threads, for jobs that release the GIL."""

    def __init__(self, count: int) -> None:
        self.slots = count
        super().__init__(count)

    def results(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Yield each job's result in order. `jobs` is iterated in the caller's thread."""
        if self.slots == 1:  # handing a job to another thread would only slow it
            return (job() for job in jobs)
        return in_order(self, jobs, threading.Event())


def in_threads(jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Yield each job's result in order, from a thread for each core."""
    with Threads(cores()) as threads:
        yield from threads.results(jobs)


class Workers(ThreadPoolExecutor):
    """Worker processes, started as they are needed. Leaving the `with` block ends them at once.

    Each has a pipe of its own. The standard pool shares one, and hangs if a worker dies mid-reply.
    """

    def __init__(self, count: int | None = None, imports_main: bool = True) -> None:
        """Without `imports_main`, a user's script needs no `if __name__ == "__main__"`."""
        self._imports_main = imports_main
        if count is not None and not 1 <= count <= MOST_WORKERS:
            raise WorkbenchError(
                f"workers must be at least 1 and at most {MOST_WORKERS}, not {count}"
            )
        self.slots = count or cores()
        super().__init__(self.slots)
        self._context = multiprocessing.get_context("spawn")  # forking after torch can hang
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        # Jobs that come one at a time all go to one worker, so only it has to import torch.
        self._idle: PriorityQueue[tuple[int, Connection]] = PriorityQueue()
        self._started: list[Any] = []
        self._starting = threading.Lock()
        self._ended = False
        self._abandoned = False

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        """Run `job(*args, **kwargs)` in a worker. It and its result must be picklable."""
        return super().submit(self._delegate, (job, args, kwargs))

    def start(self) -> None:
        """Start a worker now and on this thread, unless one is idle."""
        self._idle.put(self._idle_or_new())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Kill the workers. It returns within seconds whatever they do, so the window may call it.

        A job that was under way ends with `BrokenExecutor`. Any thread may call this, or several.
        """
        super().shutdown(wait=False, cancel_futures=True)
        self._kill()

    def abandon(self) -> None:
        """Kill the workers, and make every job raise `Stopped`, so that no run fails."""
        self._abandoned = True
        self._kill()

    def _kill(self) -> None:
        deadline = time.monotonic() + _ENDING_SECONDS
        self._ended = True
        for process in self._started:
            if process.is_alive():
                _kill_with_descendants(process.pid)
        # A worker that takes longer than this to start is killed by the thread that starts it.
        if self._starting.acquire(timeout=_ENDING_SECONDS):
            self._held_end.close()
            self._lifeline.close()
            self._starting.release()
        for process in self._started:
            process.kill()
        for process in self._started:
            process.join(max(deadline - time.monotonic(), 0))

    def _delegate(self, call: object) -> Any:
        try:
            pid, pipe = self._idle_or_new()
            pipe.send(call)
            result, error = pipe.recv()
        except (EOFError, OSError) as cause:
            raise (Stopped if self._abandoned else BrokenExecutor) from cause
        self._idle.put((pid, pipe))
        if error:
            raise error
        return result

    def _idle_or_new(self) -> tuple[int, Connection]:
        with suppress(Empty):
            return self._idle.get_nowait()
        ours, theirs = self._context.Pipe()
        with theirs, self._starting:
            process = self._context.Process(target=_serve, args=(theirs, self._lifeline))
            with nullcontext() if self._imports_main else _hiding_main_module():
                process.start()  # raises OSError once the lifeline is closed
            self._started.append(process)
        if self._ended:
            process.kill()
        return process.pid or 0, ours


@contextmanager
def _hiding_main_module() -> Iterator[None]:
    """Keep a process that is spawned within this block from running the main script again."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _kill_with_descendants(pid: int) -> None:
    """Kill a worker and whatever it has started, such as ffmpeg or a user's simulator."""
    import psutil  # only now, since most commands never need it

    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        descendants = worker.children(recursive=True)
        # The worker goes first, so that it starts no more, unless it is the one that does this.
        for process in [*descendants, worker] if pid == os.getpid() else [worker, *descendants]:
            with suppress(psutil.Error):
                process.kill()


def _exit_as_orphan() -> NoReturn:
    try:
        _kill_with_descendants(os.getpid())
    finally:
        os._exit(0)


def _serve(pipe: Connection, lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        with suppress(OSError):  # Windows raises BrokenPipeError if the parent has already gone
            lifeline.poll(None)
        _exit_as_orphan()

    # Ctrl-C and schedulers signal the whole group; the parent needs us for its last checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # training takes every core, and the window must stay smooth
    with suppress(OSError):  # standard output is for the command's result, not for a user's print
        os.dup2(2, 1)
    sys.stdout = sys.stderr
    collect_garbage_rarely()
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        while True:
            pipe.send(outcome_of(*pipe.recv()))
    except (EOFError, OSError):  # the parent has gone
        _exit_as_orphan()


def outcome_of(job: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Exception | None]:
    """Call a job, and return its result or its exception as a value.

    An exception that travels as a value is never taken for a lost worker.
    """
    try:
        return job(*args, **kwargs), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # pickling drops the traceback itself
        return None, error
