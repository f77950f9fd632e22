"""All of a paper's figures and tables, and a report that sets its numbers beside ours."""

import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench import studies
from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.messages import sentences
from workbench.export import formats, report, translation
from workbench.export.drawing import draw
from workbench.export.edits import Annotation
from workbench.export.recipe import Panel, Recipe
from workbench.export.styles import style_named
from workbench.export.writing import Export, Replace
from workbench.runs.paper import PaperFigure, PaperTable, claims_table
from workbench.store import runs_inside
from workbench.studies.registry import study_named

REPORT = "report.html"
DEFAULT_STYLE = "ieee-single"
_LONGEST_CAVEAT = 400  # characters; a title may have 500


def reproduce(
    name: str,
    folder: Path,
    runs: Sequence[str] = (),
    style: str = DEFAULT_STYLE,
    language: str = "en",
    may_replace: Replace = Replace.REPRODUCIBLE,
) -> dict[str, Any]:
    """Write a paper's figures, its tables and the report into a folder.

    Args:
        name: The study.
        folder: A new or empty folder, or one that an earlier call wrote.
        runs: The user's runs. The default is the bundled ones.
        style: The figures' style.
        language: Of the figures' labels.
        may_replace: Which existing files may be replaced.

    Returns:
        The values that `workbench reproduce --json` prints.
    """
    from workbench.export.page import paint_page

    study = study_named(name)
    given = studies.open_runs(runs)
    style_named(style)
    if study.paper is None:
        raise WorkbenchError(f"The study {name} has no paper to reproduce")
    for run in given:
        if run.study is not study:
            raise WorkbenchError(f"{run.path} is a {run.study.name} run, not a {name} run")
    with explain_os_errors(f"use {folder}"):
        if (
            os.path.exists(folder)
            and not report.is_ours(folder / REPORT, name)
            and any(not path.name.startswith(".") for path in folder.iterdir())
        ):
            raise WorkbenchError(f"{folder} holds other files; choose a new or empty folder")
    examples = [
        studies.Run(path)
        for example in study.paper.examples
        for bundled in studies.bundled_folders()
        if bundled.name == example
        for path in runs_inside(bundled)
    ]
    paper = study.paper.reproduce(given, examples)
    say = translation.translator(language)

    export = Export()
    pictures: dict[str, bytes] = {}
    not_drawn: dict[str, str] = {}
    for figure in paper.figures:
        path = folder / f"{figure.name}.pdf"
        recipe = _recipe(figure, style, language)
        try:
            drawn = draw(recipe)
        except WorkbenchError as error:  # a weak network, say, has no catches to plot
            if os.path.exists(path):
                raise WorkbenchError(
                    f"{path} is from other runs, and these cannot replace it: {error} "
                    "Choose a new or empty folder"
                ) from error
            not_drawn[figure.name] = str(error)
            continue
        export.add_figure(recipe, drawn, path)
        pictures[figure.name] = paint_page(recipe, drawn).as_bytes("png")

    files: dict[Path, bytes] = {}
    for captioned in (*paper.tables, PaperTable("claims", "", claims_table(paper))):
        table = captioned.table
        if captioned.name not in ("claims", "assumptions"):
            table = translation.reword_table(table, say)
        for suffix, write in formats.TABLES.items():
            files[folder / f"{captioned.name}.{suffix}"] = write(table)
    page = report.as_html(name, paper, pictures, not_drawn, style_named(style).width)
    files[folder / REPORT] = page.encode()
    with explain_os_errors(f"create {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    export.add_files(files, record=folder / ".reproduce.json")
    export.write(may_replace)
    return {
        "report": str(folder / REPORT),
        "figures": [f"{figure}.pdf" for figure in pictures],
        "not_drawn": not_drawn,
        "claims": [vars(claim) for claim in paper.claims],
        "method": paper.method,
    }


def _recipe(figure: PaperFigure, style: str, language: str) -> Recipe:
    """Return the recipe for one of the paper's figures.

    The caveat is the first panel's title, so that it stays when the figure is made again.
    """
    say = translation.translator(language)
    panels = []
    for index, shot in enumerate(figure.shots):
        title = sentences(figure.warning if figure.caveat and not index else "", shot.title)
        edits = {
            "title": textwrap.shorten(say(title), _LONGEST_CAVEAT),
            "y_range": shot.y_range,
            "annotations": tuple(
                Annotation(kind="line", y=y, text=say(text)) for y, text in shot.published
            ),
        }
        panels.append(
            Panel.of(shot.view, shot.runs, shot.selection, shot.step).model_copy(update=edits)
        )
    return Recipe.model_validate({"panels": panels, "style": style, "language": language})
