"""A recipe is everything that makes a figure: runs, selection, style and the user's edits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from workbench.core.documents import Document, Part
from workbench.core.interventions import Intervention
from workbench.core.places import RunPlace
from workbench.core.transplanting import Transplant
from workbench.export.edits import Annotation, Label, Series, TableLayout, Tick, Words
from workbench.export.styles import DEFAULT_STYLE, MM_PER_INCH, SCREEN, Style, style_named
from workbench.plots.selection import Selection
from workbench.runs.study import StudyRun
from workbench.store import RunFolder
from workbench.studies import all_studies
from workbench.studies.references import Reference

SUFFIX = ".recipe.json"
MOST_PANELS = 26
MOST_FRAMES = 40  # of a filmstrip
MOST_TICKS = 100
MOST_ANNOTATIONS = 100  # in a panel
SMALLEST_MM, LARGEST_MM = 40, 600
NARROWEST, WIDEST = 0.2, 5  # a panel's relative width

# What the export dialog or an editor can set, and no option of the command line.
_PANEL_EDITS = (
    *("title", "legend", "renamed", "annotations"),
    *(f"{axis}_{edit}" for axis in "xy" for edit in ("label", "range", "log", "ticks")),
)
_PAGE_EDITS = ("width_mm", "height_mm", "series")


def _check_increasing(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] < limits[1]:
        raise ValueError("its first number must be below its second")
    return limits


def _in_order(steps: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= steps[0] < steps[1]:
        raise ValueError("its first step must be at least 0, and before its last")
    return steps


Span = Annotated[tuple[int, int], AfterValidator(_in_order)]
Range = Annotated[tuple[float, float], AfterValidator(_check_increasing)]
Size = Annotated[float, Field(ge=SMALLEST_MM, le=LARGEST_MM)]


class RunSource(Reference):
    """A run that a figure is made from."""

    contents: str = ""  # the run's fingerprint when the figure was written
    left_out: bool = False  # the figure only names this seed
    episodes: int | None = None  # how many the lab plays, if not the study's own number

    @classmethod
    def to(cls, run: RunFolder) -> Self:
        """The reference to this run, which keeps the choices that the user made for it."""
        source = cls(path=run.path, identity=run.manifest.identity)
        if not isinstance(run, StudyRun):
            return source
        return source.model_copy(update={"left_out": run.is_left_out, "episodes": run.lab_episodes})

    def known_contents(self) -> str:
        return self.contents


class Beside(Part):
    """A second network that plays the same start. Its checkpoint is the latest unless given."""

    run: RunSource
    checkpoint: int | None = None
    intervention: Intervention | None = None


def donors_of(selection: Selection, beside: Beside | None) -> list[RunPlace]:
    """Return the runs from which either side's intervention transplants a state."""
    changes = selection.intervention, beside and beside.intervention
    return [change.donor for change in changes if isinstance(change, Transplant)]


class Panel(Part):
    """One view of some runs, with the user's edits to it."""

    view: str
    runs: tuple[RunSource, ...] = Field(min_length=1, max_length=5000)
    selection: Selection = Selection()
    step: int | None = None  # None: the view's own choice
    beside: Beside | None = None
    span: Span | None = None  # the steps that a curve or a video is cut to
    strip: tuple[int | Words, ...] = Field(default=(), max_length=MOST_FRAMES)  # steps or events
    width: float = Field(default=1, ge=NARROWEST, le=WIDEST)  # relative to the others in its row
    title: Label = ""
    x_label: Label | None = None  # None: the view's own
    y_label: Label | None = None
    x_range: Range | None = None
    y_range: Range | None = None
    x_log: bool = False
    y_log: bool = False
    x_ticks: tuple[Tick, ...] = Field(default=(), max_length=MOST_TICKS)  # empty: the view's own
    y_ticks: tuple[Tick, ...] = Field(default=(), max_length=MOST_TICKS)
    legend: bool = True
    # Categories, texts, colour bars and legend entries, by their English words. "" removes one.
    renamed: dict[str, Label] = Field(default_factory=dict)
    annotations: tuple[Annotation, ...] = Field(default=(), max_length=MOST_ANNOTATIONS)
    note: bool = True
    # Whether it drops repeated marks, has asides in the caption, and rounds a table for a paper.
    tidy: bool = False
    selection_marks: bool = True  # whether it marks what the window had selected
    table: TableLayout | None = None

    @property
    def sources(self) -> tuple[RunSource, ...]:
        """All the runs that the panel is made from, with the one beside it last."""
        return (*self.runs, self.beside.run) if self.beside else self.runs

    @classmethod
    def of(
        cls, view: str, runs: Sequence[RunFolder], selection: Selection, step: int | None = None
    ) -> Self:
        """Make a panel with its checkpoint pinned, so that further training leaves it as it is."""
        if selection.checkpoint is not None or runs[0].checkpoints():
            selection = replace(selection, checkpoint=runs[0].resolve(selection.checkpoint))
        is_played = bool(selection.intervention or selection.scenario) or selection.seed is not None
        return cls(
            view=view,
            runs=tuple(map(RunSource.to, runs)),
            selection=selection,
            step=step,
            tidy=True,
            selection_marks=is_played,
        )


class Recipe(Document):
    """The panels of a figure, and the page that they are on."""

    KIND = "recipe"
    FORMAT = 4

    panels: tuple[Panel, ...] = Field(min_length=1, max_length=MOST_PANELS)
    style: str = DEFAULT_STYLE
    language: Literal["en", "ja"] = "en"
    columns: int | None = Field(default=None, ge=1, le=MOST_PANELS)  # None: as suits the width
    width_mm: Size | None = None  # None: the style's
    height_mm: Size | None = None
    series: dict[str, Series] = Field(default_factory=dict)  # by their keys
    share_x: bool = False
    share_y: bool = False
    shared_legend: bool = False
    notes: bool = True
    screen_video: bool = True  # whether a video takes the style for screens, in place of `style`
    any_height: bool = False  # whether it may be higher than the journal allows
    numbers: str = ""  # a hash of the plotted numbers when it was written
    # Hashes of what was exported, by format or as "numbers" and "recipe". They reveal later edits.
    written: dict[str, str] = Field(default_factory=dict)

    @property
    def page(self) -> Style:
        style = style_named(self.style)
        width = self.width_mm / MM_PER_INCH if self.width_mm else style.width
        if self.height_mm:
            return replace(style, width=width, height=self.height_mm / MM_PER_INCH)
        return replace(
            style, width=width, height=style.height and style.height * width / style.width
        )

    @property
    def for_video(self) -> Self:
        """The recipe in the style in which it makes a video."""
        if not self.screen_video:
            return self
        print_only = {"width_mm": None, "height_mm": None}
        return self.model_copy(
            update={"style": SCREEN} | (print_only if self.style != SCREEN else {})
        )

    @property
    def edits(self) -> dict[str, object]:
        """The titles, ranges and other edits that the user has made in the dialog or by hand."""
        edits = self.model_dump(include=set(_PAGE_EDITS), exclude_defaults=True)
        for index, panel in enumerate(self.panels):
            changed = panel.model_dump(include=set(_PANEL_EDITS), exclude_defaults=True)
            edits |= {f"{index}.{name}": value for name, value in changed.items()}
        return edits

    @property
    def donors(self) -> list[RunPlace]:
        """The runs from which the panels' interventions transplant a state."""
        return [
            donor for panel in self.panels for donor in donors_of(panel.selection, panel.beside)
        ]

    def with_donors_at(self, folders: Mapping[RunPlace, Path]) -> Self:
        """Return the recipe with each of its `donors` named by its folder among these."""

        def moved(change: Intervention | None) -> Intervention | None:
            if not isinstance(change, Transplant):
                return change
            place = RunPlace(path=folders[change.donor], identity=change.donor.identity)
            return replace(change, donor=place)

        panels = []
        for panel in self.panels:
            selection = replace(panel.selection, intervention=moved(panel.selection.intervention))
            if beside := panel.beside:
                beside = beside.model_copy(update={"intervention": moved(beside.intervention)})
            panels.append(panel.model_copy(update={"selection": selection, "beside": beside}))
        return self.model_copy(update={"panels": tuple(panels)})

    @property
    def is_table(self) -> bool:
        views = (view for study in all_studies() for view in study.views)
        return any(view.name == self.panels[0].view and view.kind == "table" for view in views)
