"""All of a paper's figures and tables, and a report that sets its numbers beside ours."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench import studies
from workbench.core.errors import WorkbenchError
from workbench.core.messages import sentences
from workbench.export import formats, translation
from workbench.export.drawing import draw
from workbench.export.edits import Annotation
from workbench.export.recipe import Panel, Recipe
from workbench.export.reports import page
from workbench.export.reports.folder import ReportFolder
from workbench.export.reports.page import element
from workbench.export.styles import style_named
from workbench.export.writing import Replace
from workbench.runs.paper import PaperFigure, PaperTable, Reproduction, claims_table
from workbench.store import runs_inside
from workbench.studies.registry import study_named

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
    study = study_named(name)
    given = studies.open_runs(runs)
    style_named(style)
    if study.paper is None:
        raise WorkbenchError(f"The study {name} has no paper to reproduce")
    for run in given:
        if run.study is not study:
            raise WorkbenchError(f"{run.path} is a {run.study.name} run, not a {name} run")
    report = ReportFolder(folder, f"reproduce {name}")
    examples = [
        studies.Run(path)
        for example in study.paper.examples
        for bundled in studies.bundled_folders()
        if bundled.name == example
        for path in runs_inside(bundled)
    ]
    paper = study.paper.reproduce(given, examples)
    say = translation.translator(language)

    for figure in paper.figures:
        report.add_figure(figure.name, _recipe(figure, style, language), draw)

    files = {}
    for captioned in (*paper.tables, PaperTable("claims", "", claims_table(paper))):
        table = captioned.table
        if captioned.name not in ("claims", "assumptions"):
            table = translation.reword_table(table, say)
        for suffix, write in formats.TABLES.items():
            files[f"{captioned.name}.{suffix}"] = write(table)
    parts = _page_parts(paper, report.pictures, style_named(style).width)
    written = report.write(f"Reproducing {paper.authors}", parts, files, may_replace)
    return written | {"claims": [vars(claim) for claim in paper.claims], "method": paper.method}


def _page_parts(
    paper: Reproduction, pictures: Mapping[str, bytes | str], inches: float
) -> list[str]:
    """Return the HTML of a reproduction, whose figures are this wide."""

    def figure(shown: PaperFigure) -> str:
        number = shown.name.removeprefix("figure-")
        title = f"Figure {int(number)}. " if number.isdecimal() else ""
        return page.figure(pictures[shown.name], title, shown.caption, inches)

    def tables(are_assumptions: bool) -> list[str]:
        chosen = (own for own in paper.tables if (own.name == "assumptions") == are_assumptions)
        return [element("h3", own.caption) + page.table(own.table) for own in chosen]

    verdicts = [claim.verdict for claim in paper.claims]
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())
    return [
        element("p", paper.title, "cited"),
        *(element("p", paragraph) for paragraph in paper.summary),
        element("h2", "Published and ours"),
        element("p", f"Of {len(paper.claims)} claims: {counts}."),
        page.table(replace(claims_table(paper), note=paper.method), verdicts),
        element("h2", "Figures"),
        '<div class="figures">',
        *map(figure, paper.figures),
        "</div>",
        element("h2", "Tables"),
        *tables(are_assumptions=False),
        element("h2", "Assumptions"),
        page.bullets(paper.readings),
        *tables(are_assumptions=True),
    ]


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
