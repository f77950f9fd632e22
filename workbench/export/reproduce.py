"""All of a paper's figures and tables, and a report that sets its numbers beside ours."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench import studies
from workbench.errors import WorkbenchError, explaining
from workbench.export import formats, report, wording
from workbench.export.recipe import Panel, Recipe, draw
from workbench.export.styles import style_named
from workbench.export.writing import Export, Replace
from workbench.paper import PaperTable, claims_table
from workbench.plot import Plot
from workbench.store import runs_inside
from workbench.studies.registry import study_named

REPORT = "report.html"
DEFAULT_STYLE = "ieee-single"


def reproduce(
    name: str,
    folder: Path,
    runs: Sequence[str] = (),
    style: str = DEFAULT_STYLE,
    language: str = "en",
    may_replace: Replace = Replace.REPRODUCIBLE,
) -> dict[str, object]:
    """The notes that stand under a figure in the window go to its caption in the report."""
    from workbench.export.sheet import render

    study, given = study_named(name), studies.open_runs(runs)
    style_named(style)
    if study.paper is None:
        raise WorkbenchError(f"The study {name} has no paper to reproduce")
    for run in (each for each in given if each.study is not study):
        raise WorkbenchError(f"{run.path} is a {run.study.name} run, not a {name} run")
    with explaining(f"use {folder}"):
        if (
            os.path.exists(folder)
            and not report.is_ours(folder / REPORT, name)
            and any(not each.name.startswith(".") for each in folder.iterdir())
        ):
            raise WorkbenchError(f"{folder} holds other files; choose a new or empty folder")
    examples = [
        studies.Run(path)
        for example in study.examples
        for each in studies.bundled()
        if each.name == example
        for path in runs_inside(each)
    ]
    paper, say = study.paper(given, examples), wording.translator(language)

    export = Export()
    files, shown = dict[Path, bytes](), []
    for figure in paper.figures:
        panels = [
            Panel.of(shot.view, shot.runs, shot.selection, shot.step).model_copy(
                update={"note": False}
            )
            for shot in figure.shots
        ]
        recipe = Recipe.model_validate({"panels": panels, "style": style, "language": language})
        drawn = draw(recipe)
        export.add_figure(recipe, drawn, folder / f"{figure.name}.pdf")
        notes = dict.fromkeys(
            each.original.note.strip() for each in drawn if isinstance(each.original, Plot)
        )
        shown.append(
            (
                replace(figure, caption=" ".join([figure.caption, *notes])),
                render(recipe, drawn, "png")[0],
            )
        )
    for each in (*paper.tables, PaperTable("claims", "", claims_table(paper.claims))):
        table = (
            each.table
            if each.name in ("claims", "assumptions")
            else wording.reworded_table(each.table, say)
        )
        files |= {
            folder / f"{each.name}.{suffix}": write(table)
            for suffix, write in formats.TABLES.items()
        }
    files[folder / REPORT] = report.as_html(name, paper, shown, style_named(style).width).encode()
    with explaining(f"create {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    export.add_files(files, record=folder / ".reproduce.json")
    export.write(may_replace)
    return {
        "report": str(folder / REPORT),
        "figures": [f"{each.name}.pdf" for each in paper.figures],
        "claims": [vars(each) for each in paper.claims],
    }
