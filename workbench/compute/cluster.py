"""A Dask cluster as the executor. Jobs and results travel as values, so it needs no shared disk."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from workbench.compute.workers import Result, outcome_of
from workbench.core.errors import WorkbenchError
from workbench.core.version import __version__

_CONNECT_SECONDS = 3
_JOIN_SECONDS = 10
_POLL_SECONDS = 2
_DESERTED_SECONDS = 120
_FETCH_SECONDS = 300


class _Cluster(ThreadPoolExecutor):
    """An executor that runs jobs on a Dask cluster.

    A job that Dask loses, in whatever way, ends with a `BrokenExecutor` that names the cause.

    Dask's own executor raises errors of many kinds, and waits for ever once the workers have gone.
    """

    def __init__(self, client: Any, slots: int) -> None:
        super().__init__(4 * slots)  # so that every worker has its next job waiting
        self.slots = slots
        self._client = client
        self._deserted_at: float | None = None

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._delegate, partial(outcome_of, job, args, kwargs))

    def _delegate(self, call: Callable[[], Any]) -> Any:
        try:
            result, error = self._fetch(self._client.submit(call, pure=False))
        except Exception as cause:
            raise BrokenExecutor(_why_lost(cause)) from cause
        self._deserted_at = None
        if error:
            raise error
        return result

    def _fetch(self, job: Any) -> Any:
        while True:
            try:
                job.exception(timeout=_POLL_SECONDS)  # waits for the job, and transfers nothing
                return job.result(timeout=_FETCH_SECONDS)
            except TimeoutError:
                self._require_workers()

    def _require_workers(self) -> None:
        if self._client.nthreads():
            self._deserted_at = None
            return
        self._deserted_at = since = self._deserted_at or time.monotonic()
        if time.monotonic() - since >= _DESERTED_SECONDS:
            raise BrokenExecutor(
                f"The Dask cluster has had no workers for {_DESERTED_SECONDS} seconds"
            )


def _why_lost(error: Exception) -> str:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    if isinstance(error, BrokenExecutor):
        return str(error)
    if isinstance(error, KilledWorker):
        return "Every Dask worker that tried one job died, perhaps for lack of memory"
    if isinstance(error, OSError | ClosedClientError):
        return "The connection to the Dask scheduler was lost"
    return f"Dask lost a job ({' '.join(str(error).split()) or type(error).__name__})"


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Yield an executor that runs jobs on the Dask scheduler at `address`.

    Raises:
        WorkbenchError: If nothing answers there, or its workers cannot run our jobs.
    """
    try:
        version("distributed")
    except PackageNotFoundError as error:
        raise WorkbenchError(
            "--dask needs the extra: pip install 'rnn-rl-workbench[cluster]'"
        ) from error
    from distributed.client import Client, ClosedClientError

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we name each fault ourselves
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            executor = _Cluster(client, _count_usable_workers(client, address))
        except (OSError, ClosedClientError) as error:
            raise WorkbenchError(f"The Dask cluster at {address} stopped answering") from error
        try:
            yield executor
        finally:  # closing the client then ends the jobs that are under way
            executor.shutdown(wait=False, cancel_futures=True)


def _count_usable_workers(client: Any, address: str) -> int:
    threads = _threads_once_joined(client)
    if not threads:
        raise WorkbenchError(f"The Dask cluster at {address} has no workers yet")
    if max(threads.values()) > 1:  # torch's seed and Box2D's world belong to a process
        raise WorkbenchError("Each Dask worker must have one thread; start them with --nthreads 1")
    # By name, since a worker without workbench could not unpickle a function of ours.
    found = client.run(version, "rnn-rl-workbench", on_error="return")
    if any(installed != __version__ for installed in found.values()):
        raise WorkbenchError(f"Every Dask worker needs workbench {__version__} installed")
    return len(threads)


def _threads_once_joined(client: Any) -> dict[str, int]:
    """Return each worker's number of threads, after waiting for workers that are still starting."""
    threads: dict[str, int] = client.nthreads()
    for _ in range(_JOIN_SECONDS):
        time.sleep(1)
        before, threads = threads, client.nthreads()
        if threads and threads == before:
            break
    return threads
