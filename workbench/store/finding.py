"""Finding the runs in a folder. Symbolic links are followed, and keep the link's own name."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.files import read_json
from workbench.store.experiment import PLAN, Plan, holds_experiment
from workbench.store.manifest import MANIFEST

DEEPEST = 5  # levels of folders
MOST_FOLDERS = 20_000  # that are searched and hold no run themselves


def holds_run(path: Path) -> bool:
    """Whether this folder is a run's. Sacred's logs have a run.json too, beside a config.json."""
    if os.path.exists(path / "config.json"):
        with suppress(WorkbenchError, TypeError):
            return "command" not in read_json(path / MANIFEST)
    return os.path.exists(path / MANIFEST)


def not_a_run(path: Path) -> WorkbenchError:
    """The error for a path that should have been a run."""
    why = f"it has no {MANIFEST}" if os.path.isdir(path) else "there is no folder of that name"
    return WorkbenchError(f"{path} is not a run: {why}")


def runs_inside(path: Path, depth: int = DEEPEST) -> list[Path]:
    """The run at `path`, or else all runs and sweeps' runs up to `depth` folders below it.

    A sweep gives its planned runs in their order, and then any others in its folder.
    """
    runs = []
    for found in runs_and_sweeps(path, depth):
        if holds_run(found):
            runs.append(found)
        else:
            planned = [place for _, _, place in Plan.read(found / PLAN).places(found)]
            runs += filter(holds_run, planned)
            # A link to a planned run, such as `latest`, is no further run.
            targets = set(map(os.path.realpath, planned))
            inside = _search(found, DEEPEST, holds_run)
            runs += [run for run in inside if os.path.realpath(run) not in targets]
    return runs


def broken_links(path: Path, depth: int = DEEPEST) -> list[Path]:
    """The symbolic links that lead nowhere, among the runs up to `depth` folders below `path`."""
    found = _search(path, depth, lambda place: holds_run(place) or _is_broken_link(place))
    return list(filter(_is_broken_link, found))


def runs_and_sweeps(path: Path, depth: int = DEEPEST) -> list[Path]:
    """The run or sweep at `path`, or else those up to `depth` folders below it."""
    return _search(path, depth, lambda folder: holds_run(folder) or holds_experiment(folder))


def _search(path: Path, depth: int, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The wanted places at or below `path`. The search does not go into them."""
    searched = itertools.count(1)

    def walk(folder: Path, levels_left: int, above: tuple[str, ...]) -> Iterator[Path]:
        if is_wanted(folder):
            yield folder
        elif levels_left and (target := os.path.realpath(folder)) not in above:
            if next(searched) > MOST_FOLDERS:
                raise WorkbenchError(
                    f"{path} holds over {MOST_FOLDERS:,} folders; name the one with your runs"
                )
            if folder == path or os.access(folder, os.R_OK):
                for child in _subfolders(folder):
                    yield from walk(child, levels_left - 1, (*above, target))

    return list(walk(path, depth, ()))


def in_natural_order(name: str) -> str:
    """A key that sorts seed-2 before seed-10, and 0.01 before 0.1."""
    return re.sub(r"(?<![0-9.])[0-9]+", lambda number: number[0].zfill(20), name)


def _is_broken_link(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def _subfolders(folder: Path) -> list[Path]:
    """List a folder's subfolders and broken links. Hidden ones, such as imports, are skipped."""
    if not os.path.isdir(folder):
        return []
    with explain_os_errors(f"read {folder}"), os.scandir(folder) as entries:
        names = [
            entry.name for entry in entries if os.path.isdir(entry) or _is_broken_link(Path(entry))
        ]
    return [
        folder / name for name in sorted(names, key=in_natural_order) if not name.startswith(".")
    ]
