"""From a recipe to what its panels show: each view, translated and with the user's edits."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from workbench.comparison.side_by_side import Pair, Side
from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.messages import asides_in, cautions_in
from workbench.export import scales, strips, translation
from workbench.export.markup import text_of
from workbench.export.palette import Shown
from workbench.export.paper_table import for_paper
from workbench.export.recipe import Panel, Recipe
from workbench.export.series import FigureSeries, Look
from workbench.export.styles import style_named
from workbench.export.tidying import tidy_plot
from workbench.plots.plot import Plot, Table
from workbench.runs.lab_types import Landmark
from workbench.runs.trust import trust_within
from workbench.studies import Run, study_of
from workbench.studies.references import Reference


class ViewResult(NamedTuple):
    """The plot or table that a panel's view gave, with the runs of the panel's `sources`."""

    runs: list[Run]
    content: Plot | Table


@dataclass(frozen=True)
class Drawn:
    """One panel, ready to be painted.

    Attributes:
        runs: The runs that the panel's `sources` name.
        content: Translated and edited.
        step: The one on show.
        original: As the view gave it.
        note: Translated. It is here for the caption, even if the content does not show it.
        strip: The steps of a filmstrip, with their captions.
        looks: Of all the figure's series before the user's edits, by their keys.
        names: What the figure calls each run and arm, by its folder.
        notices: Sentences on edits that could not be carried out as asked.
        asides: Translated sentences that the note leaves to the caption.
        exact: A table's content with all its digits.
    """

    panel: Panel
    runs: list[Run]
    content: Plot | Table
    step: int
    original: Plot | Table
    note: str = ""
    strip: Mapping[int, str] = field(default_factory=dict)
    looks: Mapping[str, Look] = field(default_factory=dict)
    names: Mapping[Path, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    asides: Sequence[str] = ()
    exact: Table | None = None

    @property
    def plot(self) -> Plot:
        assert isinstance(self.content, Plot)
        return self.content

    @property
    def unedited(self) -> ViewResult:
        """The view's own result, to which other edits can be applied."""
        return ViewResult(self.runs, self.original)

    @property
    def title(self) -> str:
        return text_of(self.panel.title)

    @property
    def steps(self) -> list[int]:
        """All the steps that the panel shows."""
        return list(self.strip) or [self.step]

    @property
    def is_filmstrip(self) -> bool:
        """Whether the panel is repeated for each step. A curve has the steps marked instead."""
        cursor = self.plot.cursor
        return bool(self.strip) and not (cursor and cursor.sets == "step")


def draw(recipe: Recipe, also_in: Iterable[Path] = (), trust: bool = False) -> list[Drawn]:
    """Find each panel's runs and call its view.

    Args:
        recipe: What to draw.
        also_in: Folders to which its runs have moved.
        trust: Whether the code that its runs name may be run.
    """
    style_named(recipe.style)
    folders = list(also_in)
    found = [[source.find(folders) for source in panel.sources] for panel in recipe.panels]
    for run in chain(*found):
        run.trusted = trust
    donors = {donor: Reference(**dict(donor)).find(folders).path for donor in recipe.donors}
    recipe = recipe.with_donors_at(donors)
    with trust_within(list(donors.values())) if trust and donors else nullcontext():
        return apply_edits(recipe, list(map(call_view, recipe.panels, found)))


def call_view(panel: Panel, found: list[Run]) -> ViewResult:
    """Call a panel's view on the runs of its `sources`."""
    found = [
        (run.as_left_out() if source.left_out else run).with_lab_episodes(source.episodes)
        for source, run in zip(panel.sources, found, strict=True)
    ]
    runs = found[: len(panel.runs)]
    view = study_of(runs).view(panel.view)
    if len(runs) > 1 and view.takes == "run":
        raise WorkbenchError(f"{view.name} shows one run, and {len(runs)} were given")
    if view.takes == "run" and runs[0].is_left_out:
        raise WorkbenchError(f"{view.name} shows one run, so it has no seed to leave out")
    shown = Side(runs[0], panel.selection)
    if panel.beside is None:
        return ViewResult(
            found, shown.draw(view) if view.takes == "run" else view.draw(runs, panel.selection)
        )
    if not view.beside:
        names = ", ".join(other.name for other in runs[0].study.views if other.beside)
        raise WorkbenchError(f"{view.name} cannot show two episodes; {names} can")
    pair = Pair.of(shown, found[-1], panel.beside.checkpoint, panel.beside.intervention)
    return ViewResult(found, pair.draw(view))


def apply_edits(recipe: Recipe, views: Sequence[ViewResult]) -> list[Drawn]:
    """Apply the recipe's language and edits to what its panels' views gave."""
    plots = []
    for panel, (runs, content) in zip(recipe.panels, views, strict=True):
        if isinstance(content, Plot):
            plots.append(tidy_plot(content, panel))
        elif len(views) > 1:
            raise WorkbenchError(
                f"A table cannot be a panel of a figure; export {panel.view} on its own"
            )
        else:
            return [_edited_table(recipe, runs, content)]
    if any(panel.table for panel in recipe.panels):
        raise WorkbenchError(f"{recipe.panels[0].view} is a plot, so it has no rows or columns")
    if any(panel.strip for panel in recipe.panels) and not any(plot.steps for plot in plots):
        raise WorkbenchError("This figure does not follow an episode, so it makes no filmstrip")

    steps = [
        _step_to_show(plot, panel.step) for plot, panel in zip(plots, recipe.panels, strict=True)
    ]
    shown = [
        Shown(panel, plot, plot.marks_at(step))
        for panel, plot, step in zip(recipe.panels, plots, steps, strict=True)
    ]
    series = FigureSeries(shown, recipe.series)
    drawn = [
        _edited_plot(recipe, index, views[index], shown[index], steps[index], series)
        for index in range(len(plots))
    ]
    for name, is_shared in (("x", recipe.share_x), ("y", recipe.share_y)):
        if not is_shared:
            continue
        if shared := scales.with_shared_axis(
            [panel.plot for panel in drawn], plots, recipe.panels, name
        ):
            drawn = [
                replace(panel, content=plot) for panel, plot in zip(drawn, shared, strict=True)
            ]
        else:
            notice = f"No two panels show the same quantity along {name}, so none share that axis."
            drawn[0] = replace(drawn[0], notices=(*drawn[0].notices, notice))
    return drawn


def notices_of(drawn: Sequence[Drawn]) -> list[str]:
    return list(dict.fromkeys(notice for shown in drawn for notice in shown.notices))


def landmarks_of(panel: Panel, runs: Sequence[Run]) -> list[Landmark]:
    """Return the events of the episode that a panel shows."""
    return runs[0].study.landmarks(runs[0], panel.selection)


def _edited_table(recipe: Recipe, runs: list[Run], original: Table) -> Drawn:
    panel, say = recipe.panels[0], translation.translator(recipe.language)
    if panel.tidy or panel.table:
        table, exact = for_paper(original, panel.table, say)
    else:
        table = exact = translation.reword_table(original, say)
    shown = table if recipe.notes and panel.note else replace(table, note="")
    return Drawn(panel, runs, shown, 0, original, table.note, exact=exact)


def _edited_plot(
    recipe: Recipe, index: int, view: ViewResult, shown: Shown, step: int, series: FigureSeries
) -> Drawn:
    panel, original, runs = shown.panel, shown.plot, view.runs
    say = translation.translator(recipe.language, series.names)

    def say_or_rename(text: str) -> str:
        renamed = panel.renamed.get(readable(text))
        return say(text) if renamed is None else text_of(renamed)

    plot = scales.rescale_plot(series.restyle(index, original), panel, shown.marks)
    notices = [*series.notices, *scales.doubts_about(panel, original, plot)]
    if hidden := cautions_in(plot.note).removeprefix(cautions_in(original.note)).strip():
        notices.append(hidden)
    plot = translation.reword_plot(plot, say, say_or_rename)
    note, left_out = plot.note, plot.left_out and say(plot.left_out)
    plot = replace(
        plot,
        x=replace(plot.x, label=plot.x.label if panel.x_label is None else text_of(panel.x_label)),
        y=replace(plot.y, label=plot.y.label if panel.y_label is None else text_of(panel.y_label)),
        note=note if recipe.notes and panel.note else left_out,
        left_out=left_out,
    )
    strip = {}
    if panel.strip and plot.steps:
        first = min(runs[0].browser.first_step(panel.selection), plot.steps - 1)
        span = panel.span or (first, plot.steps - 1)
        found = strips.steps_of(panel.strip, landmarks_of(panel, runs), span, plot.steps)
        strip = {step: say(caption) for step, caption in found.items()}
    asides = list(map(say, asides_in(view.content.note))) if panel.tidy else []
    looks, names = series.looks, series.names
    return Drawn(panel, runs, plot, step, view.content, note, strip, looks, names, notices, asides)


def _step_to_show(plot: Plot, step: int | None) -> int:
    if not plot.frames:
        return 0
    count = len(plot.frames)
    return plot.frames.poster % count if step is None else strips.existing_step(step, count)
