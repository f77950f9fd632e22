"""Leaving seeds out of a comparison by name, as `--leave-out` does."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from workbench.core.errors import WorkbenchError
from workbench.plots.view import distinct_names
from workbench.runs.study import AnyRun

SeedName = int | str | os.PathLike[str]
SeedNames = SeedName | Iterable[SeedName]
_Run = TypeVar("_Run", bound=AnyRun)

_MOST_NAMED = 3


def leave_out_seeds(runs: Sequence[_Run], names: SeedNames) -> list[_Run]:
    """Return all the runs, with the named ones marked as left out.

    Args:
        runs: All the runs of a comparison.
        names: A number names that seed in every arm. A run's folder names one run, and so does
            the end of its path, such as "no-gap/seed-3".

    Raises:
        WorkbenchError: If a name fits no run, or if no run would remain.
    """
    named = {run.path for name in seed_names(names) for run in _runs_named(name, runs)}
    marked = [run.as_left_out() if run.path in named else run for run in runs]
    if named:
        require_kept(marked)
    return marked


def seed_names(names: SeedNames) -> tuple[str, ...]:
    """Return one seed's name, or several, as a tuple of texts."""
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(map(str, several))


def require_kept(runs: Sequence[AnyRun]) -> None:
    """Raise `WorkbenchError` if every run is left out."""
    if runs and all(run.is_left_out for run in runs):
        raise WorkbenchError("Every seed is left out, so there is nothing to show.")


def _runs_named(name: str, runs: Sequence[AnyRun]) -> list[AnyRun]:
    numbers = [part.strip() for part in name.split(",")]
    if len(numbers) > 1 and all(map(str.isdecimal, numbers)):
        return [run for number in numbers for run in _runs_named(number, runs)]
    if name.strip().isdecimal():
        found = [run for run in runs if str(run.manifest.seed) == name.strip()]
    else:
        path = Path(os.path.expanduser(name))
        found = [run for run in runs if run.path == Path(os.path.abspath(path))] or [
            run for run in runs if run.path.parts[-len(path.parts) :] == path.parts
        ]
    if not found:
        examples = distinct_names(list(dict.fromkeys(run.path for run in runs)))[:_MOST_NAMED]
        raise WorkbenchError(
            f"There is no seed {name!r} to leave out. Give its number, or a run such as "
            + ", ".join(examples)
        )
    return found
