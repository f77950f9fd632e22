"""From a panel, or from the menu, to files for a paper."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from workbench.core.errors import WorkbenchError
from workbench.core.files import full_name
from workbench.export.rebuilding import reopen_recipe
from workbench.export.recipe import SUFFIX, Panel, Recipe
from workbench.export.reports.folder import REPORT
from workbench.export.reports.subject import Subject
from workbench.export.reproduce import DEFAULT_STYLE as PAPER_STYLE
from workbench.export.reproduce import reproduce
from workbench.export.styles import DEFAULT_STYLE, styles
from workbench.export.translation import LANGUAGES
from workbench.gui import dialogs
from workbench.gui.drawing import Waiting
from workbench.gui.figures.consent import export_with_consent
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.figures.reporting import ask_for_report
from workbench.gui.figures.tray import Tray
from workbench.gui.job_runner import JobRunner
from workbench.gui.preferences import preferences
from workbench.gui.turns import Task
from workbench.gui.workspace import Workspace
from workbench.plots.plot import Plot
from workbench.plots.view import View


class Exporter(QObject):
    """Starts the exports of what the workspace shows."""

    reported = Signal(str)

    def __init__(self, workspace: Workspace, tray: Tray, jobs: JobRunner, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._tray = tray
        self._jobs = jobs
        self._owner = parent

    def export_view(self, view: View, straight_to_tray: bool = False) -> None:
        self._workspace.do_for_run(partial(self._export, view, straight_to_tray))

    def _export(self, view: View, straight_to_tray: bool) -> Task[None]:
        workspace = self._workspace
        with dialogs.report_errors(self._owner):
            panel = yield from self._panel(view)
            runs = workspace.runs_for(view)
            style, language = _last_style_and_language(DEFAULT_STYLE)
            recipe = Recipe.model_validate(
                {"panels": [panel], "style": style, "language": language}
            )
            of_run = full_name(runs[0].path).replace("/", "-")
            name = view.name if len(runs) > 1 else f"{of_run}-{view.name}"
            if straight_to_tray:
                self._tray.add(name, recipe)
            else:
                self._edit(recipe, name)

    def ask_for_recipe(self) -> None:
        kinds = f"Recipes (*{SUFFIX})"
        dialogs.ask_for_file(self._owner, "Open a figure", "export_folder", self.open_recipe, kinds)

    def open_recipe(self, file: Path) -> None:
        """Edit a figure that was exported earlier."""

        def opened(outcome: tuple[Recipe, list[str]]) -> None:
            self._edit(outcome[0], file.name[: -len(SUFFIX)], outcome[1])

        self._jobs.wait_for(
            "Opening the figure", partial(_reopen_recipe, file), opened, self._owner
        )

    def _edit(self, recipe: Recipe, name: str, notices: Sequence[str] = ()) -> None:
        dialog = ExportDialog(recipe, name, self._jobs, self._owner, notices=notices)
        dialog.kept.connect(partial(self._tray.add, name))
        dialog.reported.connect(self.reported)
        dialog.open()

    def _panel(self, view: View) -> Task[Panel]:
        """Return a recipe's panel for what the window shows of a view. Raises if it is empty."""
        workspace = self._workspace
        drawn = None
        try:
            drawn = yield from workspace.draw(view)
        except Waiting as waiting:  # the dialog's own worker will finish a table
            if waiting.halted or view.kind != "table":
                raise
        steps = drawn.steps if isinstance(drawn, Plot) else 0
        step = min(workspace.step, steps - 1) if steps else workspace.step
        owners = drawn.owners if isinstance(drawn, Plot) else []
        selection = replace(
            workspace.pinned, colours=tuple((name.key, colour) for name, colour in owners)
        )
        panel = Panel.of(view.name, workspace.runs_for(view), selection, step)
        first, last = workspace.span or (0, 0)
        last = min(last, steps - 1)
        beside = (
            workspace.second.saved if workspace.second and workspace.pair and view.beside else None
        )
        return panel.model_copy(
            update={"beside": beside, "span": (first, last) if first < last else None}
        )

    def write_report(self, whole_sweep: bool) -> None:
        """Write a report on the run on show, or on all the runs that Compare sets beside it."""
        workspace = self._workspace
        if workspace.run is None:
            dialogs.show_error(self._owner, WorkbenchError("First choose a run to report on."))
            return
        runs = workspace.compared_runs() if whole_sweep else []
        if len(runs) > 1:
            subject = Subject(runs, are_several=True)
            shared = Path(os.path.commonpath([run.path.parent for run in runs])).name
        else:
            subject = Subject([workspace.run], False, workspace.selection.checkpoint)
            shared = full_name(workspace.run.path).replace("/", "-")
        look = _last_style_and_language(DEFAULT_STYLE)
        ask_for_report(subject, f"{shared or 'runs'}-report", look, self._jobs, self._owner)

    def reproduce_paper(self, study: str, runs: list[str]) -> None:
        """Ask for a folder, and write the study's paper there from `runs` or the bundled ones."""

        def write(parent: Path) -> None:
            folder = parent / f"{study}-paper"
            work = partial(reproduce, study, folder, runs, *_last_style_and_language(PAPER_STYLE))
            show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder / REPORT))
            news = f"The figures, the tables and the report are in {folder}"
            done = partial(dialogs.ask, self._owner, news, {"Open the report": show}, "Close")
            export_with_consent(self._jobs, self._owner, "Reproducing the paper", work, done)

        title = f"Make the folder {study}-paper inside"
        dialogs.ask_for_folder(self._owner, title, "export_folder", write)

    def reproduce_from_shown(self) -> None:
        run = self._workspace.run
        if run and run.study.paper:
            runs = [str(compared.path) for compared in self._workspace.compared_runs()]
            self.reproduce_paper(run.study.name, runs)
        else:
            problem = WorkbenchError("First choose a run of a study that has a paper.")
            dialogs.show_error(self._owner, problem)


def _reopen_recipe(file: Path) -> tuple[Recipe, list[str]]:
    recipe, _, notices = reopen_recipe(file)
    return recipe, notices


def _last_style_and_language(default_style: str) -> tuple[str, str]:
    """Return the style and the language of the last export, if they are still on offer."""
    saved = preferences()
    style = str(saved.value("style"))
    language = str(saved.value("language"))
    return (
        style if style in styles() else default_style,
        language if language in LANGUAGES else "en",
    )
