"""A view is a pure function from runs and a selection to a plot or a table."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from workbench.jobs import Job
from workbench.plot import Plot, Table
from workbench.selection import Knob, Selection
from workbench.store import RunFolder


@dataclass(frozen=True)
class View:
    name: str
    title: str
    draw: Callable[[Sequence[RunFolder], Selection], Plot | Table]
    kind: Literal["plot", "table"] = "plot"
    overlays_runs: bool = False  # otherwise it is given exactly one
    knobs: tuple[Knob, ...] = ()
    # The analysis that `draw` asks for. The window runs it in the background first.
    needs: Callable[[RunFolder, Selection], Job[Any]] | None = None


@dataclass(frozen=True)
class Page:
    """A default layout of the window. A column gives its views' names and shares of the height."""

    title: str
    left: Mapping[str, int]
    centre: Mapping[str, int]
    right: Mapping[str, int]
    follows_training: bool = False  # a new run opens on it

    @property
    def views(self) -> list[str]:
        return [*self.left, *self.centre, *self.right]


def at_checkpoint(
    make: Callable[[RunFolder, int | None], Job[Any]],
) -> Callable[[RunFolder, Selection], Job[Any]]:
    """For `needs`, where the analysis depends on the checkpoint alone."""
    return lambda run, selection: make(run, selection.checkpoint)


def run_labels(runs: Sequence[RunFolder], settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Names that tell the runs apart, with those of `settings` that make a comparison unfair."""
    names = [run.name for run in runs]
    if len({run.path for run in runs}) != len(set(names)):
        shared = os.path.commonpath([run.path for run in runs])
        names = [str(run.path.relative_to(shared)) for run in runs]
    differing = [name for name in settings[0] if len({each[name] for each in settings}) > 1]
    listed = [", ".join(f"{name} = {each[name]}" for name in differing) for each in settings]
    return [f"{name} ({each})" if each else name for name, each in zip(names, listed, strict=True)]
