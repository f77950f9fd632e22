"""A Dask cluster as the executor. Jobs and results travel as values, so it needs no shared disk."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from workbench import __version__
from workbench.errors import WorkbenchError

_CONNECT_SECONDS, _JOIN_SECONDS = 3, 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        version("distributed")
    except PackageNotFoundError as error:
        raise WorkbenchError(
            "--dask needs the extra: pip install 'rnn-rl-workbench[cluster]'"
        ) from error
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we name each fault ourselves
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        threads = _threads_once_joined(client)
        if not threads:
            raise WorkbenchError(f"The Dask cluster at {address} has no workers yet")
        if max(threads.values()) > 1:  # torch's seed and Box2D's world belong to a process
            raise WorkbenchError(
                "Each Dask worker must have one thread; start them with --nthreads 1"
            )
        # By name, since a worker without workbench could not unpickle a function of ours.
        found = client.run(version, "rnn-rl-workbench", on_error="return")
        if any(each != __version__ for each in found.values()):
            raise WorkbenchError(f"Every Dask worker needs workbench {__version__} installed")
        executor: Any = client.get_executor(pure=False)
        executor.slots = len(threads)
        yield executor


def _threads_once_joined(client: Any) -> dict[str, int]:
    """Workers may have been started only a moment ago."""
    threads: dict[str, int] = client.nthreads()
    for _ in range(_JOIN_SECONDS):
        time.sleep(1)
        before, threads = threads, client.nthreads()
        if threads and threads == before:
            break
    return threads
