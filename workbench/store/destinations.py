"""Where an export or a saved session really goes, and where it must never go."""

import os
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.store.experiment import PLAN, holds_experiment
from workbench.store.finding import holds_run
from workbench.store.folder import PARTS_OF_A_RUN

_PROTECTED = (*PARTS_OF_A_RUN, PLAN)


def destination(path: Path) -> Path:
    """Return the file to write for a path that the user chose, following symbolic links.

    Raises:
        WorkbenchError: If it belongs to a run or a sweep, or is not a plain file. Also if it is
            a link inside a run folder, since whoever made the run chose where that leads.
    """
    real_folder = Path(os.path.realpath(path.parent))
    if os.path.islink(path) and any(map(holds_run, (real_folder, *real_folder.parents))):
        raise WorkbenchError(
            f"{path} is a link inside a run, which could lead anywhere; choose another name"
        )
    target = Path(os.path.realpath(path))
    for part in (target, *target.parents):
        folder = part.parent
        if part.name.lower() in _PROTECTED and (holds_run(folder) or holds_experiment(folder)):
            raise WorkbenchError(f"{path} would change the run in {folder}; choose another name")
    if os.path.isdir(target):
        raise WorkbenchError(f"Cannot write {path}: Is a directory")
    if os.path.lexists(target) and not os.path.isfile(target):
        raise WorkbenchError(f"Cannot write {path}: it is not a plain file")
    return target
