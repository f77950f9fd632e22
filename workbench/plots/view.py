"""A view is a pure function from runs and a selection to a plot or a table."""

import os
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from workbench.core.files import full_name, readable
from workbench.core.messages import Message, Name, caution, sentences
from workbench.plots.cards import Card
from workbench.plots.colours import series_style
from workbench.plots.plot import Line, Plot, Table
from workbench.plots.selection import Knob, Selection


@dataclass(frozen=True)
class View:
    """One panel of the window, and one name for `workbench figure`.

    Attributes:
        function: Takes a run, or a list of runs unless `takes` is "run", and the selection.
        takes: "overlay" adds the runs that are ticked, and "experiment" also the run's whole sweep.
        knobs: The view's controls, which `--set` may change.
        choices: The names of the selection's choices that `--set` may make.
        reads_series: Whether it shows the selection's series.
        reads_signal: Whether it shows the selection's signal.
        intervenes: Whether it shows the selection's intervention.
        needs: From a run and the selection, the slow `Job` that `function` will ask for, if any.
            The window runs it in the background first. A view of an experiment is asked for each
            of its finished runs.
        over_seeds: The name of the view that takes its place when it is given several runs.
        of_seed: What that view draws for each seed, if it is not `function`.
        needs_of_seed: The job that `of_seed` will ask for, if it is not that of `needs`.
        shows_incomplete: Whether `function` asks its job only `as_far_as_known`.
        meanwhile: What the window shows, as incomplete, until the job has anything to show.
        shows_episode: Whether it shows the selected episode, if it has no steps to tell by.
        varies_task: Whether it changes the task itself, whatever the selection's episode plays.
        waits_for_training: Whether the window starts its job only once the run is not training.
        beside: For a view of one episode, how it shows two. "together" overlays curves and maps,
            and sets pictures next to each other. "apart" sets one above the other.
        cards: From its runs and the selection, the cards that the window shows in its place.
    """

    name: str
    title: str
    function: Callable[[Any, Selection], Plot | Table]
    kind: Literal["plot", "table"] = "plot"
    takes: Literal["run", "overlay", "experiment"] = "run"
    knobs: tuple[Knob, ...] = ()
    reads_series: bool = False
    reads_signal: bool = False
    intervenes: bool = False
    needs: Callable[[Any, Selection], Any] | None = None
    choices: tuple[str, ...] = ()
    over_seeds: str = ""
    shows_incomplete: bool = False
    meanwhile: Callable[[Any, Selection], Plot | Table] | None = None
    waits_for_training: bool = False
    beside: Literal["", "together", "apart"] = ""
    shows_episode: bool = False
    varies_task: bool = False
    of_seed: Callable[[Any, Selection], Plot] | None = None
    needs_of_seed: Callable[[Any, Selection], Any] | None = None
    cards: Callable[[Sequence[Any], Selection], Sequence[Card]] | None = None

    def draw(self, runs: Sequence[Any], selection: Selection) -> Plot | Table:
        """Call `function`, with only the first of `runs` if it takes one run."""
        return self.function(runs[0] if self.takes == "run" else runs, selection)


@dataclass(frozen=True)
class Page:
    """A default layout of the window. A column gives its views' names and shares of the height.

    Attributes:
        title: Its name, by which sessions and notes know it.
        follows_training: Whether a new run opens on it.
        compares: Whether a sweep opens on it.
        lead: The name of the view whose finding stands at the top.
        tab: The tab that it is under, if it has none of its own. A tab lists its pages at its side.
        label: What that list calls it, if not its title.
        is_listed: If not, only a saved session or note leads to it.
        needs_seeds: Whether it is offered only for several runs.
    """

    title: str
    left: Mapping[str, int]
    centre: Mapping[str, int]
    right: Mapping[str, int]
    follows_training: bool = False
    compares: bool = False
    lead: str = ""
    tab: str = ""
    label: str = ""
    is_listed: bool = True
    needs_seeds: bool = False

    @property
    def views(self) -> list[str]:
        return [*self.left, *self.centre, *self.right]

    @property
    def main(self) -> str:
        """The view that the page is about."""
        return next(iter(self.centre), "")

    def for_one_run(self, views: Sequence[View]) -> "Page":
        """Return the page without any view over seeds that would repeat one of its others."""
        repeats = {view.over_seeds for view in views if view.name in self.views}
        return self.with_only({*self.views, self.lead} - repeats)

    def with_only(self, names: Container[str]) -> "Page":
        """Return the page with only the views that are among `names`."""
        left, centre, right = (
            {name: share for name, share in column.items() if name in names}
            for column in (self.left, self.centre, self.right)
        )
        lead = self.lead if self.lead in names else ""
        return replace(self, left=left, centre=centre, right=right, lead=lead)


def marked_as_saved(view: View) -> View:
    """Make a view that ignores interventions say so, whenever one is selected."""

    def draw(run: Any, selection: Selection) -> Plot | Table:
        drawn = view.function(run, selection)
        if selection.intervention or selection.scenario:
            return replace(drawn, note=sentences(caution("Without the what-if."), drawn.note))
        return drawn

    return view if view.intervenes or view.takes != "run" else replace(view, function=draw)


def at_checkpoint(make_job: Callable[[Any, int | None], Any]) -> Callable[[Any, Selection], Any]:
    """Adapt a job that depends only on the checkpoint, for use as a view's `needs`."""
    return lambda run, selection: make_job(run, selection.checkpoint)


def run_curve(name: Name, index: int, x: np.ndarray, y: np.ndarray, label: str = "") -> Line:
    """The line of one among several runs. Its label is the run's name unless given."""
    return Line(
        x, y, *series_style(index), 1, label=label or name, run=str(name.folder), owner=name
    )


def run_names(runs: Sequence[Any]) -> list[Name]:
    """Return a name for each run that tells it from the others."""
    texts = distinct_names([run.path for run in runs])
    return [
        Name(text, run.path, run.manifest.identity) for text, run in zip(texts, runs, strict=True)
    ]


def distinct_names(folders: Sequence[Path]) -> list[str]:
    """Return the folders' full names, or as much of their paths as tells them apart."""
    names = list(map(full_name, folders))
    if len(set(folders)) == len(set(names)):
        return names
    shared = os.path.commonpath([folder.parent for folder in folders])
    paths = [readable(folder.relative_to(shared).as_posix()) for folder in folders]
    return [max(name, path, key=len) for name, path in zip(names, paths, strict=True)]


def run_labels(names: Sequence[Name], settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Label each run with its name, and with any of its `settings` that differ between runs."""
    differing = [key for key in settings[0] if len({values[key] for values in settings}) > 1]
    labels: list[str] = []
    for name, values in zip(names, settings, strict=True):
        listed = ", ".join(f"{key} = {values[key]}" for key in differing)
        labels.append(Message("{name} ({listed})", name=name, listed=listed) if listed else name)
    return labels
