"""Assembling and drawing the recipe that `workbench figure` or `workbench.figure` asks for."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from workbench import studies
from workbench.core.documents import first_fault
from workbench.core.errors import WorkbenchError
from workbench.export.drawing import Drawn, apply_edits, call_view
from workbench.export.rebuilding import reopen_recipe
from workbench.export.recipe import Panel, Recipe
from workbench.export.request import FigureRequest, OneRun
from workbench.export.styles import style_named
from workbench.studies import Run

_PAGE_EDITS = Recipe.model_fields.keys() - {"panels", "numbers", "written", "screen_video"}
_PANEL_CONTENT = {"view", "runs", "selection", "step", "beside", "span", "strip"}
_PANEL_EDITS = Panel.model_fields.keys() - _PANEL_CONTENT


class Assembled(NamedTuple):
    """A recipe with its panels drawn.

    Attributes:
        notices: A sentence, if a saved recipe's numbers have changed.
        source: The file that the recipe was read from, if any.
    """

    recipe: Recipe
    drawn: list[Drawn]
    notices: list[str]
    source: Path | None


def is_recipe_file(name: str | os.PathLike[str]) -> bool:
    """Whether a figure's name is the path of a saved recipe, and not a list of views."""
    return os.fspath(name).lower().endswith(".json")


def assemble(request: FigureRequest, trust: bool = False) -> Assembled:
    """Make the recipe that a request describes, or read the one that it names, and draw it.

    A `Run` in the request is drawn as it is, and its folder is not opened again.

    Args:
        request: What to show, and how.
        trust: Whether the code that a run names may be run.
    """
    if is_recipe_file(request.name):
        return _assemble_saved(request, trust)
    runs = [run for given in request.runs for run in _open_runs(given, trust)]
    if not runs:
        raise WorkbenchError('figure needs a name and a run, as in figure("q-values", "capture")')
    beside = None
    if request.beside is not None:
        beside, *others = _open_runs(request.beside, trust)
        if others:
            raise WorkbenchError(
                f"beside takes one run, and {request.beside} holds {1 + len(others)}"
            )
    panels, runs_of_panels = zip(*request.panels(runs, beside), strict=True)
    recipe = _recipe_with_edits({"panels": panels, "notes": len(panels) == 1}, request)
    views = list(map(call_view, recipe.panels, runs_of_panels))
    return Assembled(recipe, apply_edits(recipe, views), [], None)


def _assemble_saved(request: FigureRequest, trust: bool) -> Assembled:
    if replace(request, runs=(), edits={}, widths=None) != FigureRequest(request.name):
        raise WorkbenchError(
            "A recipe holds its own selection; it takes only changes to its look, "
            "such as the style or the language"
        )
    file = Path(request.name).expanduser()
    folders = [
        run.path if isinstance(run, Run) else studies.folder_named(run) for run in request.runs
    ]
    recipe, drawn, notices = reopen_recipe(file, folders, trust)
    if request.edits or request.widths is not None:
        recipe = _recipe_with_edits(dict(recipe), request)
        drawn = apply_edits(recipe, [panel.unedited for panel in drawn])
    return Assembled(recipe, drawn, notices, file)


def _open_runs(given: OneRun, trust: bool) -> list[Run]:
    return [given] if isinstance(given, Run) else studies.open_runs(given, trust=trust)


def _recipe_with_edits(fields: Mapping[str, Any], request: FigureRequest) -> Recipe:
    """Return the recipe that has these fields, with the request's edits and widths."""
    edits = request.edits
    if unknown := edits.keys() - _PAGE_EDITS - _PANEL_EDITS:
        known = ", ".join(sorted(_PAGE_EDITS | _PANEL_EDITS))
        raise WorkbenchError(f"figure has no option {min(unknown)!r}; its edits are {known}")
    of_panels = {key: value for key, value in edits.items() if key in _PANEL_EDITS}
    of_page = {
        key: value for key, value in edits.items() if key in _PAGE_EDITS and value is not None
    }
    if "style" in of_page:
        of_page["screen_video"] = False  # a video takes a style that was asked for by name
    if isinstance(table := edits.get("table"), Mapping):  # which adds to a saved recipe's choices
        of_panels["table"] = {**dict(fields["panels"][0].table or ()), **table}
    panels = [dict(panel) | of_panels for panel in fields["panels"]]
    if request.widths is not None:
        if len(request.widths) != len(panels):
            raise WorkbenchError(f"widths needs a number for each of the {len(panels)} panels")
        pairs = zip(panels, request.widths, strict=True)
        panels = [panel | {"width": width} for panel, width in pairs]
    try:
        recipe = Recipe.model_validate({**fields, **of_page, "panels": panels})
    except ValidationError as error:
        raise WorkbenchError(first_fault(error).removeprefix("panels.0.")) from error
    style_named(recipe.style)
    return recipe
