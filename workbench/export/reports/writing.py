"""`workbench report`: the answers to the lab's questions, with figures, a table and methods."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from workbench.comparison import notes
from workbench.comparison.leaving_out import SeedNames, leave_out_seeds
from workbench.compute.jobs import Job
from workbench.compute.shared_jobs import compute_all
from workbench.compute.sharing import with_usual_workers
from workbench.core.errors import WorkbenchError
from workbench.core.files import as_json_values, readable
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.core.verdicts import SHOWN
from workbench.export import tables, translation
from workbench.export.drawing import Drawn, apply_edits, call_view
from workbench.export.formats import TABLES, table_file
from workbench.export.recipe import Recipe
from workbench.export.reports import findings_page, page
from workbench.export.reports.folder import ReportFolder
from workbench.export.reports.methods import (
    MAIN_TEXT,
    SUPPLEMENT,
    Paragraphs,
    methods_of,
    settings_table,
)
from workbench.export.reports.page import element
from workbench.export.reports.sections import Section, jobs_of, sections_of
from workbench.export.reports.subject import Subject
from workbench.export.reports.table import table_of
from workbench.export.styles import DEFAULT_STYLE, style_named, styles
from workbench.export.writing import Replace
from workbench.plots.plot import Plot, Table
from workbench.runs.wording import TO_DO
from workbench.studies.opening import Run, RunName
from workbench.studies.sources import networks_in
from workbench.studies.unsaved import UnsavedRun

METHODS, OVERVIEW = "methods.md", "overview"

_OVERVIEW_PANELS = 4
_SUMMARY_PERCENT, _ANALYSES_PERCENT = 55, 75  # of the progress, at the end of those stages
_DRAFT = f"A draft, from the runs' own settings. Check it, and complete each “{TO_DO}”."

Show = Callable[[int, int], object]  # takes how many parts are done, and how many there are


def report(
    runs: Run | RunName | Iterable[Run | RunName],
    out: str | os.PathLike[str],
    *,
    checkpoint: int | None = None,
    only: str | Iterable[str] | None = None,
    condition: str | None = None,
    episodes: int | None = None,
    leave_out: SeedNames = (),
    style: str = DEFAULT_STYLE,
    language: str = "en",
    replace: bool = False,
    trust: bool = False,
) -> dict[str, Any]:
    """Write a run's or a sweep's report: a page, figures, a table and a draft of the methods.

    Args:
        runs: A run, a sweep, a folder of seeds or a bundled name, or a list of those.
        out: A new or empty folder, or one that holds an earlier report.
        checkpoint: Which saved network of a single run to use. The default is the latest.
        only: The names of the methods to run, as for `probe`.
        condition: What "swap" sorts the episodes by. The default is the task's first.
        episodes: How many to play for each measurement. The default depends on the study.
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        style: The figures' style, such as "ieee-single".
        language: Of the figures and the table, "en" or "ja".
        replace: Whether to write even over files of the report that you have edited.
        trust: Whether the code that a run names may be run.

    Returns:
        The values that `workbench report --json` prints.

    Example:
        >>> written = workbench.report("capture", "capture-report", only="memory", episodes=50)
        >>> written["figures"]
        ['learning-curve.pdf', 'memory-costs.pdf', 'overview.pdf']
    """
    opened, are_several = networks_in(runs, episodes, trust)
    if isinstance(opened[0], UnsavedRun):
        raise WorkbenchError("A report's recipes name saved runs, so first record these episodes")
    chosen = only if only is None or isinstance(only, str) else list(only)
    subject = Subject(
        leave_out_seeds(opened, leave_out), are_several, checkpoint, chosen, condition
    )
    may_replace = Replace.ANYTHING if replace else Replace.REPRODUCIBLE
    started = time.monotonic()
    with progress_bar() as bar:

        def show(done: int, total: int) -> None:
            bar(Progress.steady(done, total, "parts", time.monotonic() - started))

        return write_report(subject, Path(out).expanduser(), style, language, show, may_replace)


@with_usual_workers()
def write_report(
    subject: Subject, path: Path, style: str, language: str, show: Show, may_replace: Replace
) -> dict[str, Any]:
    """Do the work of `report` on runs that are open, and tell `show` of its progress."""
    subject.check()
    style_named(style := style.strip().lower())
    if language not in translation.LANGUAGES:
        raise WorkbenchError(f"language must be en or ja, not {language!r}")
    folder = ReportFolder(path, "report")
    _compute(subject.summary_jobs(), 0, _SUMMARY_PERCENT, show)
    _compute(jobs_of(subject), _SUMMARY_PERCENT, _ANALYSES_PERCENT, show)
    sections = sections_of(subject)

    seeds_note = notes.seeds_note(subject.arms) if subject.are_several else ""
    figures = _Figures(folder, style, language, seeds_note)
    evidence = []
    for done, section in enumerate(sections):
        show(_ANALYSES_PERCENT + (100 - _ANALYSES_PERCENT) * done // (len(sections) + 1), 100)
        evidence.append(findings_page.evidence(section, figures.add(section), seeds_note))
    overview = figures.add_overview(sections)
    table = table_of(subject, language)
    table_files = {f"table.{kind}": table_file(table, kind) for kind in TABLES} if table else {}

    paragraphs, settings = methods_of(subject), settings_table(subject.arms[0])
    of_whom = f"All settings of “{subject.arms[0].name}”"
    failed = {name: why for name, why in folder.pictures.items() if isinstance(why, str)}
    not_done = subject.not_done()
    not_done += [f"The figure {name} was not drawn. {failed[name]}" for name in failed]
    parts = [
        element("p", _subtitle(subject), "cited"),
        *findings_page.answers(sections, seeds_note),
        *([element("h2", "What was not done"), page.bullets(not_done)] if not_done else []),
        *([element("h2", "Evidence"), *evidence] if evidence else []),
        *([element("h2", "Overview"), overview] if overview else []),
        *([element("h2", "Table"), page.table(table.printed)] if table else []),
        element("h2", "Methods"),
        element("p", _DRAFT, "note"),
        *findings_page.methods(paragraphs),
        findings_page.folded(of_whom, page.table(settings)) if settings else "",
    ]
    files = {**table_files, METHODS: _as_markdown(paragraphs, of_whom, settings)}
    written = folder.write(f"Report on {subject.name}", parts, files, may_replace)
    values = {
        "tables": list(table_files),
        "methods": str(path / METHODS),
        "methods_text": paragraphs,
        "questions": [section.as_json() for section in sections],
        "not_done": not_done,
        "notices": list(dict.fromkeys(folder.export.notices)),
    }
    return dict(as_json_values(written | values))


def _compute(jobs: Sequence[Job[Any]], first: int, last: int, show: Show) -> None:
    for advance in compute_all(jobs):
        show(first + (last - first) * advance.done // advance.total, 100)


class _Figures:
    """Adds each section's figure to a folder, and then one that combines the chief ones."""

    def __init__(self, folder: ReportFolder, style: str, language: str, said: str) -> None:
        self._folder = folder
        self._said = said  # sentences that no caption need repeat
        self._look = {"style": style, "language": language, "notes": False}
        self._drawn: dict[str, Drawn] = {}

    def add(self, section: Section) -> str:
        """Add a section's figure, and return its HTML. It is empty if there is no plot."""
        if (evidence := section.evidence) is None:
            return ""
        recipe = Recipe.model_validate({"panels": [evidence.panel], **self._look})
        if recipe.is_table:
            return ""

        def draw(recipe: Recipe) -> list[Drawn]:
            view = call_view(recipe.panels[0], list(evidence.runs))
            if isinstance(view.content, Plot) and not view.content.has_axes:
                raise WorkbenchError("Its test gave nothing to plot, as the finding explains.")
            return apply_edits(recipe, [view])

        caption = ""
        for drawn in self._folder.add_figure(section.name, recipe, draw):
            self._drawn[section.name] = drawn
            said = f"{section.finding} {drawn.original.finding} {self._said}"
            caption = findings_page.without(drawn.original.note, said)
        return self._html(section.name, recipe, caption)

    def add_overview(self, sections: Sequence[Section]) -> str:
        """Combine the first figure of each view, preferring those whose effect is shown."""
        drawn = [section for section in sections if section.name in self._drawn]
        by_view: dict[str, Section] = {}
        for section in sorted(drawn, key=_is_not_shown):
            by_view.setdefault(section.name.partition("-")[0], section)
        chosen = sorted(list(by_view.values())[:_OVERVIEW_PANELS], key=sections.index)
        if len(chosen) < 2:
            return ""
        say = translation.translator(str(self._look["language"]))
        panels = [
            self._drawn[section.name].panel.model_copy(update={"title": say(section.question)})
            for section in chosen
        ]
        wide = str(self._look["style"]).replace("-single", "-double")
        look = self._look | ({"style": wide} if wide in styles() else {})
        recipe = Recipe.model_validate({"panels": panels, "columns": 2, **look})
        views = [self._drawn[section.name].unedited for section in chosen]
        self._folder.add_figure(OVERVIEW, recipe, partial(apply_edits, views=views))
        return self._html(OVERVIEW, recipe, "Some of the figures above, as one for a paper.")

    def _html(self, name: str, recipe: Recipe, caption: str) -> str:
        picture = self._folder.pictures[name]
        title = f"{name}.pdf. " if isinstance(picture, bytes) else ""
        return page.figure(picture, title, caption, recipe.page.width)


def _is_not_shown(section: Section) -> bool:
    verdicts = [section.verdict, *(answer.verdict for answer in section.arms)]
    return any(verdicts) and SHOWN not in verdicts


def _subtitle(subject: Subject) -> str:
    first = subject.runs[0]
    if subject.are_several:
        arms, runs = len(subject.arms), len(subject.counted)
        return f"{runs} finished run{'s' * (runs != 1)} in {arms} arm{'s' * (arms != 1)}"
    if not subject.networks:
        return "One run"
    return f"One network, {first.wording.checkpoint_name(first.resolve(subject.checkpoint))}"


def _as_markdown(paragraphs: Paragraphs, of_whom: str, settings: Table | None) -> bytes:
    parts = ["# Methods", tables.for_markdown(_DRAFT)]
    for heading, text in paragraphs.items():
        parts += [f"## {tables.for_markdown(heading)}", tables.for_markdown(text)]
        parts += [f"# {SUPPLEMENT}"] * (heading == MAIN_TEXT)
    if settings:
        parts += [f"## {tables.for_markdown(of_whom)}", tables.as_markdown(settings).decode()]
    return readable("\n\n".join(parts).rstrip() + "\n").encode()
