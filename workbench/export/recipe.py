"""A recipe is everything that makes a figure: runs, selection, style and the user's edits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from workbench.core.documents import Document, Part
from workbench.core.errors import WorkbenchError
from workbench.export import translation
from workbench.export.styles import DEFAULT_STYLE, MM_PER_INCH, Style, style_named
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.store import RunFolder
from workbench.studies import Run, study_of
from workbench.studies.references import Reference

SUFFIX = ".recipe.json"
MOST_PANELS = 26
SMALLEST_MM, LARGEST_MM = 40, 600


def _increasing(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] < limits[1]:
        raise ValueError("its first number must be below its second")
    return limits


Range = Annotated[tuple[float, float], AfterValidator(_increasing)]
Words = Annotated[str, Field(max_length=500), AfterValidator(lambda text: text.expandtabs(1))]
Size = Annotated[float, Field(ge=SMALLEST_MM, le=LARGEST_MM)]


class Source(Reference):
    contents: str = ""  # the run's fingerprint when the figure was written

    def known_contents(self) -> str:
        return self.contents


class Panel(Part):
    view: str
    runs: tuple[Source, ...] = Field(min_length=1, max_length=5000)
    selection: Selection = Selection()
    step: int | None = None  # None: the view's own choice
    title: Words = ""
    x_label: Words | None = None  # None: the view's own
    y_label: Words | None = None
    x_range: Range | None = None
    y_range: Range | None = None
    legend: bool = True
    renamed: dict[str, Words] = Field(default_factory=dict)  # legend entries; to "" removes one
    note: bool = True

    @classmethod
    def of(
        cls, view: str, runs: Sequence[RunFolder], selection: Selection, step: int | None = None
    ) -> Self:
        """With the checkpoint pinned, so that further training leaves the figure as it is."""
        if selection.checkpoint is not None or runs[0].checkpoints():
            selection = replace(selection, checkpoint=runs[0].resolve(selection.checkpoint))
        return cls(view=view, runs=tuple(map(Source.to, runs)), selection=selection, step=step)


class Recipe(Document):
    KIND = "recipe"
    FORMAT = 2

    panels: tuple[Panel, ...] = Field(min_length=1, max_length=MOST_PANELS)
    style: str = DEFAULT_STYLE
    language: Literal["en", "ja"] = "en"
    columns: int | None = Field(
        default=None, ge=1, le=MOST_PANELS
    )  # None: as many as suit the width
    width_mm: Size | None = None  # None: the style's
    height_mm: Size | None = None
    numbers: str = ""  # a hash of the plotted numbers when it was written
    # Hashes of what was exported, by format or as "numbers" and "recipe". They reveal later edits.
    written: dict[str, str] = Field(default_factory=dict)

    @property
    def page(self) -> Style:
        style = style_named(self.style)
        width = self.width_mm / MM_PER_INCH if self.width_mm else style.width
        height = style.height and style.height * width / style.width
        return replace(
            style, width=width, height=self.height_mm / MM_PER_INCH if self.height_mm else height
        )


@dataclass(frozen=True)
class Drawn:
    """A panel's view, translated and edited."""

    panel: Panel
    runs: list[Run]
    content: Plot | Table
    step: int
    original: Plot | Table  # as the view gave it


def draw(recipe: Recipe, also_in: Iterable[Path] = ()) -> list[Drawn]:
    style_named(recipe.style)
    drawn = [_draw(panel, recipe.language, list(also_in)) for panel in recipe.panels]
    if len(drawn) > 1 and any(isinstance(each.content, Table) for each in drawn):
        raise WorkbenchError("A table cannot be a panel of a figure; export it on its own")
    return drawn


def _draw(panel: Panel, language: str, also_in: list[Path]) -> Drawn:
    runs = [source.find(also_in) for source in panel.runs]
    view = study_of(runs).view(panel.view)
    if len(runs) > 1 and view.takes == "run":
        raise WorkbenchError(f"{view.name} shows one run, and {len(runs)} were given")
    original = view.draw(runs, panel.selection)
    say = translation.translator(language)
    if isinstance(original, Table):
        table = translation.reworded_table(original, say)
        return Drawn(panel, runs, replace(table, note=table.note * panel.note), 0, original)

    step, frames = 0, original.frames
    if frames:
        step = frames.poster % len(frames) if panel.step is None else panel.step
        if not 0 <= step < len(frames):
            raise WorkbenchError(
                f"There is no step {step}; this episode has 0 to {len(frames) - 1}"
            )
    plot = translation.reworded(
        original, say, lambda label: panel.renamed[label] if label in panel.renamed else say(label)
    )
    x, y = (
        replace(axis, label=axis.label if label is None else label, limits=limits or axis.limits)
        for axis, label, limits in (
            (plot.x, panel.x_label, panel.x_range),
            (plot.y, panel.y_label, panel.y_range),
        )
    )
    return Drawn(panel, runs, replace(plot, x=x, y=y, note=plot.note * panel.note), step, original)
