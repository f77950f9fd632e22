"""The form that a log has between being read and being saved as a run."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from workbench.core.errors import WorkbenchError

MOST_TEXT_MEBIBYTES = 512
MOST_POINTS = 5_000_000  # in one series
MOST_NUMBERS = 25_000_000  # in one file, and in one run
MOST_SERIES = 5_000


@dataclass(frozen=True, eq=False)
class LogTable:
    """One table of a log, as named columns of equal length.

    Attributes:
        path: The file that it was read from.
        numbers: Each numeric column as floats [row], with NaN where a row has no value.
        texts: Each other column as strings [row].
        problems: For a column of `texts`, why it cannot be read as numbers.
        axes: Which column is each axis, such as {"steps": "Step"}. None leaves it to their names.
        from_trainer: Whether one trainer wrote it, so that a step back means a resumed run.
        prefix: Goes before its series' names, such as "eval/".
    """

    path: Path
    numbers: dict[str, np.ndarray]
    texts: dict[str, np.ndarray] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    axes: dict[str, str] | None = None
    from_trainer: bool = False
    prefix: str = ""

    def __post_init__(self) -> None:
        require_size(self.path, len(self), len(self.numbers))

    def __len__(self) -> int:
        return next((len(column) for column in (self.numbers | self.texts).values()), 0)

    @property
    def names(self) -> list[str]:
        """The names of all the columns, with the numeric ones first."""
        return [*self.numbers, *self.texts]

    def rows(self, chosen: np.ndarray | slice) -> Self:
        """A table of only the rows that a mask, indices or a slice choose."""
        return replace(
            self,
            numbers={name: column[chosen] for name, column in self.numbers.items()},
            texts={name: column[chosen] for name, column in self.texts.items()},
        )

    def without(self, names: list[str]) -> Self:
        """A table without these columns."""
        return replace(
            self,
            numbers={name: column for name, column in self.numbers.items() if name not in names},
            texts={name: column for name, column in self.texts.items() if name not in names},
        )


@dataclass(frozen=True, eq=False)
class Log:
    """The tables of one run.

    Attributes:
        path: The file, or the folder of a run that has several.
        kind: A word for the format, such as "monitor" or "tensorboard".
        part: Which run it is, of a file that holds several: a sheet, or a task and a method.
        seed: If the files give it.
        usual_reward: The series that this format calls the reward, if its name does not say so.
        settings: The hyperparameters, if a file gives them. The seeds of one arm share them.
        is_no_seed: Whether it continues another run, or may be a part of one.
        remarks: Sentences on what was left out or read in a special way.
    """

    path: Path
    kind: str
    tables: tuple[LogTable, ...]
    part: tuple[str, ...] = ()
    seed: int | None = None
    environment: str = ""
    usual_reward: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    is_no_seed: bool = False
    remarks: tuple[str, ...] = ()


def require_size(path: Path, rows: int, columns: int) -> None:
    """Raise `WorkbenchError` if a table of this size would pass a limit."""
    for count, limit, what in (
        (rows, MOST_POINTS, "rows"),
        (columns, MOST_SERIES, "series"),
        (rows * columns, MOST_NUMBERS, "cells"),
    ):
        if count > limit:
            raise too_large(path, f"{count:,} {what}", limit)


def too_large(path: Path, found: str, limit: int) -> WorkbenchError:
    return WorkbenchError(f"{path} has {found}; the limit is {limit:,}")
