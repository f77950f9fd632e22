"""Writing a recipe's figure, with its numbers and the recipe itself beside it."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.export import tables
from workbench.export.recipe import SUFFIX, Drawn, Recipe, Source, draw
from workbench.plot import Table
from workbench.store import RunFolder, runs_below
from workbench.store.atomic import write_together

PAGES, VIDEOS = ("pdf", "svg", "png"), ("mp4", "gif")
TABLES = {"csv": tables.as_csv, "md": tables.as_markdown, "tex": tables.as_latex}


def format_of(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def files_of(path: Path) -> list[Path]:
    """All that exporting to this path writes."""
    beside = [path.with_suffix(".csv")] * (format_of(path) != "csv")
    return [path, *beside, path.with_suffix(SUFFIX)]


def export(recipe: Recipe, path: Path, replacing: bool = False) -> None:
    """`replacing`: the user has agreed to lose whichever of `files_of(path)` exist."""
    export_all({path: recipe}, replacing)


def export_all(recipes: Mapping[Path, Recipe], replacing: bool = False) -> None:
    """Writes all of them, or nothing."""
    files: dict[Path, bytes] = {}
    for path, recipe in recipes.items():
        _check_place(recipe, path, replacing)
        try:
            files |= contents(recipe, draw(recipe), path)
        except WorkbenchError as error:
            if len(recipes) == 1:
                raise
            raise WorkbenchError(
                f"Nothing was exported, because of {path.stem}: {error}"
            ) from error
    write_together(files)


def rebuild(file: Path, path: Path, also_in: Iterable[Path] = (), **changes: object) -> bool:
    """Export a saved recipe. False if the numbers differ, though its runs are unchanged."""
    recipe = Recipe.read(file)
    _check_place(recipe, path, replacing=False)
    drawn = draw(recipe, folders := list(also_in))
    used = {run.manifest.identity for each in drawn for run in each.runs}
    for folder in folders:
        if not used & {RunFolder(each).manifest.identity for each in runs_below(folder)}:
            raise WorkbenchError(f"{folder} holds none of the runs that {file.name} was made from")
    same = recipe.numbers in ("", _hash(drawn))
    for each in drawn if not same else ():
        for source, run in zip(each.panel.runs, each.runs, strict=True):
            if source.contents != run.fingerprint():
                raise WorkbenchError(
                    f"The run {run.path} has changed since {file.name} was written, "
                    "and the figure would too"
                )
    if changes:
        recipe = _found(recipe, drawn).model_copy(update=changes)
        drawn = draw(recipe)
    write_together(contents(recipe, drawn, path))
    return same


def contents(recipe: Recipe, drawn: Sequence[Drawn], path: Path) -> dict[Path, bytes]:
    first, file_format = drawn[0].content, format_of(path)
    allowed = [*TABLES] if isinstance(first, Table) else [*PAGES, *VIDEOS]
    if file_format not in allowed:
        raise WorkbenchError(f"{path.name} must end in {', '.join(f'.{each}' for each in allowed)}")
    if isinstance(first, Table):
        main = TABLES[file_format](first)
    elif file_format in VIDEOS:
        from workbench.export.video import film

        main = film(recipe, drawn, file_format)
    else:
        from workbench.export.sheet import render

        (main,) = render(recipe, drawn, file_format)
    *pages, beside = files_of(path)
    return {
        pages[-1]: tables.plotted_numbers(drawn),
        path: main,
        beside: _found(recipe, drawn).as_bytes(beside),
    }


def _found(recipe: Recipe, drawn: Sequence[Drawn]) -> Recipe:
    """With its runs as they are now."""
    panels = [
        each.panel.model_copy(
            update={
                "runs": tuple(
                    Source.to(run).model_copy(update={"contents": run.fingerprint()})
                    for run in each.runs
                )
            }
        )
        for each in drawn
    ]
    return recipe.model_copy(update={"panels": tuple(panels), "numbers": _hash(drawn)})


def _hash(drawn: Sequence[Drawn]) -> str:
    """Of the numbers alone, so that edited words do not pass for a change in a run."""
    return hashlib.sha256(
        tables.plotted_numbers([replace(each, content=each.original) for each in drawn])
    ).hexdigest()[:16]


def _check_place(recipe: Recipe, path: Path, replacing: bool) -> None:
    """Before the slow part. A CSV that has no recipe beside it may be the user's own data."""
    if not path.suffix:
        raise WorkbenchError(f"{path} needs a suffix that gives its format, such as .pdf")
    if not os.path.isdir(path.parent):
        raise WorkbenchError(f"Cannot write {path}: there is no folder {path.parent}")
    *pages, beside = files_of(path)
    if (
        not replacing
        and pages[-1] != path
        and os.path.lexists(pages[-1])
        and not os.path.exists(beside)
    ):
        raise WorkbenchError(
            f"{pages[-1]} is not a figure's, and would be replaced; choose another name"
        )
    if not replacing and not os.path.exists(path) and os.path.isfile(beside):
        others = [
            each
            for suffix in (*PAGES, *VIDEOS, "md", "tex")
            if (each := path.with_suffix(f".{suffix}")).exists()
        ]
        if others and _subject(Recipe.read(beside)) != _subject(recipe):
            raise WorkbenchError(
                f"{others[0]} is another figure, and would lose its numbers and recipe; "
                "choose another name"
            )


def _subject(recipe: Recipe) -> object:
    return [
        (each.view, each.selection, each.step, [run.identity for run in each.runs])
        for each in recipe.panels
    ]
