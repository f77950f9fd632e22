"""What the export dialog shows, from the painter that writes the file."""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from workbench.core.files import readable
from workbench.core.messages import Name
from workbench.export import translation
from workbench.export.caption import caption_draft
from workbench.export.drawing import Drawn, ViewResult, apply_edits, call_view, landmarks_of
from workbench.export.edits import TableLayout
from workbench.export.formats import paint_file
from workbench.export.paper_table import TableChoices, table_choices
from workbench.export.recipe import MOST_PANELS, Panel, Recipe
from workbench.export.scales import is_category
from workbench.export.series import Look
from workbench.export.styles import DPI, MM_PER_INCH
from workbench.export.tidying import has_selection_marks
from workbench.plots.plot import Axis, HeatMap, Plot, Table, Text
from workbench.store import change_stamp

_MOST_ROWS = 60  # of a table's preview
# An edit changes no view, so the worker keeps them while their runs stay as they are.
_views: LRUCache[object, ViewResult] = LRUCache(MOST_PANELS)


@dataclass(frozen=True)
class PanelFacts:
    """The facts about one painted panel that the export dialog needs.

    Attributes:
        x: As it is painted, but with the label that it has unless that is edited. So is `y`.
        box: The left, top, width and height of its axes, as shares of the page.
        words: Categories, texts and colour bars: in English, and in the recipe's language.
        steps: How many it follows.
        events: The names of those in its episode.
        has_selection_marks: Whether its view has any, even if they are left out.
    """

    x: Axis
    y: Axis
    box: tuple[float, float, float, float]
    words: dict[str, str]
    steps: int
    events: list[str]
    has_selection_marks: bool


@dataclass(frozen=True)
class Preview:
    """A painted page, or else a table.

    Attributes:
        pixels: [row, column, RGBA]
        text: A page's draft of a caption.
        table: A table's first rows, as they print. It has `row_count` in all.
        millimetres: The page's width and height.
        looks: Of the series before the user's edits, by their keys.
    """

    pixels: np.ndarray | None = None
    text: str = ""
    millimetres: tuple[float, float] = (0, 0)
    panels: list[PanelFacts] = field(default_factory=list)
    looks: dict[str, Look] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    has_filmstrip: bool = False
    table: Table | None = None
    row_count: int = 0
    choices: TableChoices | None = None

    @property
    def moves(self) -> bool:
        return any(panel.steps for panel in self.panels) and not self.has_filmstrip


def preview(recipe: Recipe, room: tuple[int, int] | None = None) -> Preview:
    """Paint a recipe without writing any file.

    Args:
        recipe: What to paint.
        room: The width and the height in pixels to fill. Without it, the page is as in a PNG file.
    """
    drawn = _drawn(recipe)
    if isinstance(table := drawn[0].content, Table):
        original = drawn[0].original
        assert isinstance(original, Table)
        return Preview(
            table=replace(table, rows=table.rows[:_MOST_ROWS]),
            row_count=len(table.rows),
            choices=table_choices(original, recipe.panels[0].table or TableLayout()),
        )
    from workbench.export.page import paint_page

    page = paint_page(recipe, drawn)
    _leave_imports_uncollected()
    inches = page.get_size_inches()
    # A whole number, so that the pictures of its texts serve again when the page grows a little.
    dpi = max(int(min(np.divide(room, inches))), 1) if room else DPI
    boxes = [subplot.axes.get_position() for subplot in page.panels]
    return Preview(
        np.asarray(page.render_pixels(dpi, is_exact=not room).buffer_rgba()),
        caption_draft(recipe, drawn),
        (inches[0] * MM_PER_INCH, inches[1] * MM_PER_INCH),
        [
            facts_of(shown, recipe.language, (box.x0, 1 - box.y1, box.width, box.height))
            for shown, box in zip(drawn, boxes, strict=True)
        ],
        dict(drawn[0].looks),
        page.notices,
        any(shown.strip for shown in drawn),
    )


def table_text(recipe: Recipe, file_format: str) -> str:
    """Return a recipe's table in the format "md" or "tex"."""
    return paint_file(recipe, _drawn(recipe), Path(f"table.{file_format}")).content.decode()


def _drawn(recipe: Recipe) -> list[Drawn]:
    paths = {source.path for panel in recipe.panels for source in panel.sources}
    stamps = {path: repr(change_stamp(path)) for path in paths}
    return apply_edits(recipe, [_cached_view(panel, stamps) for panel in recipe.panels])


def facts_of(drawn: Drawn, language: str, box: tuple[float, float, float, float]) -> PanelFacts:
    original = drawn.original
    assert isinstance(original, Plot)
    say = translation.translator(language, drawn.names)
    marks = original.marks_at(drawn.step)
    # Runs and arms are renamed as series, for all the panels at once.
    words = [
        text
        for axis in (original.x, original.y)
        for _, text in axis.ticks
        if is_category(text) and not isinstance(text, Name)
    ]
    words += [mark.text for mark in marks if isinstance(mark, Text) and is_category(mark.text)]
    words += [mark.scale.label for mark in marks if isinstance(mark, HeatMap)]
    x, y = (
        Axis(say(own.label), shown.limits, is_logarithmic=shown.is_logarithmic)
        for own, shown in ((original.x, drawn.plot.x), (original.y, drawn.plot.y))
    )
    return PanelFacts(
        x,
        y,
        box,
        {str(readable(text)): say(text) for text in (*words, *drawn.panel.renamed) if text},
        drawn.plot.steps,
        _events_of(drawn) if original.steps else [],
        has_selection_marks(original),
    )


def _events_of(drawn: Drawn) -> list[str]:
    landmarks = landmarks_of(drawn.panel, drawn.runs)
    return list(dict.fromkeys(str(mark.name) for mark in sorted(landmarks)))


@cache
def _leave_imports_uncollected() -> None:
    """Exempt the imported modules from garbage collection.

    Searching all the modules for garbage would add a tenth of a second to every few previews.
    """
    gc.freeze()


def _cached_view(panel: Panel, stamps: Mapping[Path, str]) -> ViewResult:
    own_stamps = tuple(stamps[source.path] for source in panel.sources)
    key = (panel.view, panel.runs, panel.selection, panel.beside, own_stamps)
    if key in _views:
        return _views[key]
    found = call_view(panel, [source.find() for source in panel.sources])
    if [run.path for run in found.runs] == [source.path for source in panel.sources]:
        _views[key] = found
    return found
