"""Exporting a recipe's figure, with its numbers and the recipe itself beside it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.export.assembly import assemble
from workbench.export.drawing import draw
from workbench.export.formats import files_of
from workbench.export.recipe import Recipe
from workbench.export.request import FigureRequest
from workbench.export.writing import Export, Replace
from workbench.store.destinations import destination


class Written(NamedTuple):
    """The files of an export, and sentences on anything that the user should know of them."""

    files: list[Path]
    notices: list[str]


def export(recipe: Recipe, path: Path, may_replace: Replace = Replace.REPRODUCIBLE) -> Written:
    """Write one figure to `path`, whose suffix gives the format."""
    return export_all({path: recipe}, may_replace)


def export_all(
    recipes: Mapping[Path, Recipe], may_replace: Replace = Replace.REPRODUCIBLE
) -> Written:
    """Write each recipe's figure to its path: all of them, or none."""
    batch = Export()
    for path, recipe in recipes.items():
        _check_place(path)
        try:
            batch.add_figure(recipe, draw(recipe), path)
        except WorkbenchError as error:
            if len(recipes) == 1:
                raise
            raise WorkbenchError(
                f"Nothing was exported, because of {path.stem}: {error}"
            ) from error
    batch.write(may_replace)
    return Written(batch.paths, batch.notices)


def export_request(
    request: FigureRequest, path: Path, may_replace: Replace = Replace.REPRODUCIBLE
) -> Written:
    """Write the figure that a request describes, or the saved recipe that it names, to `path`."""
    _check_place(path)
    recipe, drawn, notices, source = assemble(request)
    batch = Export()
    batch.add_figure(recipe, drawn, path, source)
    batch.write(may_replace)
    return Written(batch.paths, [*notices, *batch.notices])


def _check_place(path: Path) -> None:
    """Refuse an impossible path before the slow part."""
    files = files_of(path)
    if not os.path.isdir(path.parent):
        raise WorkbenchError(f"Cannot write {path}: there is no folder {path.parent}")
    for file in files:
        destination(file)
