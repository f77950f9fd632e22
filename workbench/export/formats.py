"""The formats of an export, and the names and contents of its files."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.export import tables
from workbench.export.drawing import Drawn
from workbench.export.latex import as_latex
from workbench.export.paper_table import PaperTables
from workbench.export.recipe import SUFFIX, Recipe
from workbench.plots.plot import Table

CAPTION = ".caption.txt"
PAGES = ("pdf", "svg", "png")
VIDEOS = ("mp4", "gif")
TABLES = {"csv": tables.as_csv, "md": tables.as_markdown, "tex": as_latex}


class Files(NamedTuple):
    """The files that one export writes. For a table in CSV, `figure` and `numbers` are one."""

    figure: Path
    numbers: Path
    recipe: Path

    @property
    def caption(self) -> Path:
        """Where the draft of a caption goes, if the notes are switched off."""
        return self.recipe.with_name(self.recipe.name.removesuffix(SUFFIX) + CAPTION)


class Painted(NamedTuple):
    """A figure's file, and sentences on anything that is not as its recipe asks."""

    content: bytes
    notices: Sequence[str] = ()


def format_of(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def files_of(path: Path) -> Files:
    """Name the files of an export to `path`.

    The numbers and the recipe go beside `path`. If it is a symbolic link to an earlier export,
    they go beside that one, whose own numbers and recipe would otherwise be out of date.
    """
    if not path.suffix:
        raise WorkbenchError(f"{path} needs a suffix that gives its format, such as .pdf")
    anchor = path
    if os.path.islink(path) and not os.path.lexists(path.with_suffix(SUFFIX)):
        target = Path(os.path.realpath(path))
        if format_of(target) == format_of(path) and os.path.isfile(target.with_suffix(SUFFIX)):
            anchor = target
    numbers = path if format_of(path) == "csv" else anchor.with_suffix(".csv")
    return Files(path, numbers, anchor.with_suffix(SUFFIX))


def paint_file(recipe: Recipe, drawn: Sequence[Drawn], path: Path) -> Painted:
    """Paint the page, the video or the table in the format that the suffix of `path` names."""
    content = drawn[0].content
    file_format = format_of(path)
    allowed = [*TABLES] if isinstance(content, Table) else [*PAGES, *VIDEOS]
    if file_format not in allowed:
        suffixes = ", ".join(f".{name}" for name in allowed)
        raise WorkbenchError(f"{path.name} must end in {suffixes}")
    if isinstance(content, Table):
        return Painted(table_file(PaperTables(content, drawn[0].exact or content), file_format))
    if file_format in VIDEOS:
        from workbench.export.video import film

        return Painted(*film(recipe.for_video, drawn, file_format))
    from workbench.export.page import paint_page

    page = paint_page(recipe, drawn)
    return Painted(page.as_bytes(file_format), page.notices)


def table_file(table: PaperTables, file_format: str) -> bytes:
    """Write a table in one of the formats of `TABLES`. Only CSV has all its digits."""
    return TABLES[file_format](table.exact if file_format == "csv" else table.printed)


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def numbers_hash(drawn: Sequence[Drawn]) -> str:
    """Hash the numbers alone, so that edited words do not pass for a change in a run."""
    unedited = [replace(panel, content=panel.original, exact=None) for panel in drawn]
    return short_hash(tables.plotted_numbers(unedited))


def design_hash(recipe: Recipe) -> str:
    """Hash what a recipe shows and how, leaving out where its runs are and what it recorded."""
    places = {"path", "contents"}
    if not recipe.notes:  # which shows the same as switching each one off
        panels = tuple(panel.model_copy(update={"note": False}) for panel in recipe.panels)
        recipe = recipe.model_copy(update={"panels": panels, "notes": True})
    design = recipe.model_dump(
        exclude_defaults=True,
        exclude={
            **dict.fromkeys(("numbers", "written", "screen_video", "any_height"), True),
            "panels": {"__all__": {"runs": {"__all__": places}, "beside": {"run": places}}},
        },
    )
    # As JSON reads it back, a setting of 1 may become 1.0.
    as_floats = json.loads(json.dumps(design), parse_int=float)
    return short_hash(json.dumps(as_floats, sort_keys=True).encode())
