"""The base of a study's optional parts, which each answer one kind of question about a run."""

from typing import Any

from workbench.core.errors import WorkbenchError

IMPORTED = "log"  # the study of imported logs, whose curves go beside any other study's


class StudyPart:
    """A part of a study, bound to one run. A study names a subclass where the defaults do not suit.

    Attributes:
        run: The `StudyRun`. A subclass may declare its own study's type for it.
    """

    run: Any

    def __init__(self, run: Any) -> None:
        self.run = run


def lack_error(run: Any, what: str) -> WorkbenchError:
    """Make the error that says that a run's study has no `what`, such as "weights"."""
    study = run.manifest.study
    kind = "an imported learning curve" if study == IMPORTED else f"a {study} run"
    return WorkbenchError(f"{run.full_name} is {kind}, which has no {what}")
