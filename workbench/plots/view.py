"""A view is a pure function from runs and a selection to a plot or a table."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from workbench.compute.jobs import Job
from workbench.plots.plot import Plot, Table, Verbatim
from workbench.plots.selection import Knob, Selection
from workbench.store import RunFolder
from workbench.core.files import readable


@dataclass(frozen=True)
class View:
    name: str
    title: str
    draw: Callable[[Sequence[RunFolder], Selection], Plot | Table]
    kind: Literal["plot", "table"] = "plot"
    # One run; or that and the ticked ones; or all those of their experiments too.
    takes: Literal["run", "overlay", "experiment"] = "run"
    knobs: tuple[Knob, ...] = ()
    reads_series: bool = False  # whether it shows the selection's series
    intervenes: bool = False  # whether it shows the selection's intervention
    # The analysis that `draw` asks for, if any. The window runs it in the background first.
    needs: Callable[[RunFolder, Selection], Job[Any] | None] | None = None


@dataclass(frozen=True)
class Page:
    """A default layout of the window. A column gives its views' names and shares of the height."""

    title: str
    left: Mapping[str, int]
    centre: Mapping[str, int]
    right: Mapping[str, int]
    follows_training: bool = False  # a new run opens on it
    compares: bool = False  # an experiment does

    @property
    def views(self) -> list[str]:
        return [*self.left, *self.centre, *self.right]


def owning_up(view: View) -> View:
    """A view that shows what was saved says so, while the selection asks what if."""

    def draw(runs: Sequence[RunFolder], selection: Selection) -> Plot | Table:
        drawn = view.draw(runs, selection)
        altered = selection.intervention or selection.scenario
        return replace(drawn, note=f"Without the what-if. {drawn.note}") if altered else drawn

    return view if view.intervenes else replace(view, draw=draw)


def at_checkpoint(
    make: Callable[[RunFolder, int | None], Job[Any]],
) -> Callable[[RunFolder, Selection], Job[Any]]:
    """For `needs`, where the analysis depends on the checkpoint alone."""
    return lambda run, selection: make(run, selection.checkpoint)


def distinct_names(folders: Sequence[Path]) -> list[str]:
    """Their own names, or else as much of their paths as differs."""
    if len(set(folders)) == len({folder.name for folder in folders}):
        return [readable(folder.name) for folder in folders]
    shared = os.path.commonpath([folder.parent for folder in folders])
    return [readable(folder.relative_to(shared).as_posix()) for folder in folders]


def run_labels(runs: Sequence[RunFolder], settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Names that tell the runs apart, with those of `settings` that make a comparison unfair."""
    names = distinct_names([run.path for run in runs])
    differing = [name for name in settings[0] if len({each[name] for each in settings}) > 1]
    listed = [", ".join(f"{name} = {each[name]}" for name in differing) for each in settings]
    return [
        Verbatim(f"{name} ({each})" if each else name)
        for name, each in zip(names, listed, strict=True)
    ]
