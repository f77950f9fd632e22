"""Computing several jobs at once, such as one for each seed, with the help of other workers."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from cachetools import LRUCache

from workbench.compute.jobs import (
    SLICE_SECONDS,
    Advance,
    Job,
    Result,
    Steps,
    Unfinished,
    noting_analyses,
    run_to_completion,
)
from workbench.compute.sharing import (
    Offer,
    Preparation,
    has_helpers,
    with_lasting_workers,
    with_usual_workers,
)
from workbench.core.errors import WorkbenchError

Computed = list[tuple[Job[Any], Any]]

_ahead: LRUCache[tuple[Job[Any], ...], Steps[None]] = LRUCache(8)  # `compute_all` under way


def compute_all(jobs: Iterable[Job[Any]], here: Collection[Job[Any]] = ()) -> Steps[None]:
    """Compute the jobs that are not ready, and leave their results in the cache.

    Args:
        here: Those that the caller computes itself, and first, since they share out their episodes.
    """
    every = list(dict.fromkeys(jobs))
    missing = [job for job in every if not job.ready]
    is_shared = len(missing) > 1 and has_helpers()
    offered = [job for job in missing if is_shared and job.is_portable and job not in here]
    own = [job for job in missing if job not in offered]
    done, total = len(every) - len(missing), 100 * len(every)
    calls = [partial(_compute_for_caller, job) for job in offered]
    imports = Preparation(None, partial(len, offered[:1]))  # to unpickle a job imports its code
    # Jobs at opposite ends are the least likely to need the same further analysis.
    with Offer(calls, imports, from_end=True) as offer:
        while done < len(every):
            index = None
            if own:
                offer.advertise()
            else:
                index = offer.take()
            if own or index is not None:
                for advance in (own.pop(0) if index is None else offered[index]).steps():
                    with offer.paused():
                        yield Advance(100 * done + 100 * advance.done // advance.total, total)
                done += 1
            for computed in offer.collect().values():
                done += 1
                for job, result in computed:
                    if (ours := replace(job)) == job and not ours.ready:
                        ours.keep_for_later(result)
            with offer.paused():
                yield Advance(100 * done, total)


def work_a_moment_ahead(job: Job[Result], later: Sequence[Job[Any]]) -> Result | Unfinished:
    """Do as `job.work_a_moment`, while helpers begin on the jobs that are needed next."""
    started, jobs = time.monotonic(), (job, *later)
    with with_lasting_workers(), suppress(WorkbenchError):  # which may be a later job's
        key = next((key for key in _ahead if _are_left(jobs, key)), jobs)
        if len(key) > 1 and has_helpers():
            for _ in (steps := _ahead.pop(key, None) or compute_all(jobs)):
                if job.ready or time.monotonic() - started > SLICE_SECONDS:
                    _ahead[key] = steps
                    return job.result() if job.ready else Unfinished(0, 1, None)
    return job.work_a_moment()


def _are_left(jobs: Collection[Job[Any]], of_all: Collection[Job[Any]]) -> bool:
    """Whether `jobs` are among `of_all`, and all the others are ready."""
    return set(jobs) <= set(of_all) and all(job in jobs or job.ready for job in of_all)


def compute_now(jobs: Iterable[Job[Any]]) -> None:
    """Run `compute_all` to its end, on the usual workers."""
    with with_usual_workers():
        run_to_completion(compute_all(jobs))


def job_for_all(jobs: Iterable[Job[Any]]) -> Job[None]:
    """Make one job that computes all of these, and has the title of the first."""
    first, *_ = every = tuple(jobs)
    return Job(first.title, _compute_arguments, first.run, first.checkpoint, every)


def _compute_arguments(_: object, __: int, *jobs: Job[Any]) -> Steps[None]:
    return compute_all(jobs)


def _compute_for_caller(job: Job[Any]) -> Computed:
    """Return a job's result, with that of each analysis on its way, since no disk may be shared."""
    if not job.is_current:
        raise WorkbenchError(f"The code of {job.run.full_name} differs here, or is not trusted")
    with noting_analyses() as used:
        (ours := replace(job)).result()
    return [(each, each.result()) for each in dict.fromkeys([*used, ours])]
