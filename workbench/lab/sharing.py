"""`lab.workers`: which processes do the lab's work."""

from contextlib import AbstractContextManager

from workbench.compute.sharing import with_workers


def workers(count: int | None = None, *, dask: str | None = None) -> AbstractContextManager[None]:
    """Choose who does the work of the lab's functions and of `probe` within a `with` block.

    Without it, each call uses one process for each core. The results do not depend on the number.
    Workers stay for the whole block, so several calls pay for their start only once. A runner, or
    a run that this process has just recorded, always plays in this process.

    Args:
        count: How many processes to use, this one included. The default is one for each core.
        dask: The address of a Dask scheduler, whose workers must see the runs at the same paths.

    Example:
        >>> with lab.workers(1):
        ...     lab.memory_test("capture", episodes=50).verdict
        'shown'
    """
    return with_workers(count, dask)
