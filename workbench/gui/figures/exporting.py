"""From a panel, or from the menu, to files for a paper."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from workbench.export.recipe import Panel, Recipe
from workbench.export.reproduce import DEFAULT_STYLE as PAPER_STYLE
from workbench.export.reproduce import REPORT, reproduce
from workbench.export.styles import DEFAULT_STYLE, styles
from workbench.export.translation import LANGUAGES
from workbench.gui import dialogs
from workbench.gui.figures.consent import export_with_consent
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.preferences import preferences
from workbench.plots.view import View

if TYPE_CHECKING:
    from workbench.gui.window import MainWindow


def export_view(window: "MainWindow", view: View, straight_to_tray: bool = False) -> None:
    workspace = window.workspace
    with dialogs.reporting(window):
        workspace.draw(view)  # or say why there is nothing to export
        runs = workspace.runs_for(view)
        panel = Panel.of(view.name, runs, workspace.pinned, workspace.step)
        recipe = Recipe.model_validate(
            {
                "panels": [panel],
                "style": _last("style", DEFAULT_STYLE),
                "language": _last("language", "en"),
            }
        )
        name = view.name if len(runs) > 1 else f"{runs[0].name}-{view.name}"
        if straight_to_tray:
            window.tray.add(name, recipe)
            return
        dialog = ExportDialog(recipe, view.kind == "table", name, window.errands, window)
        dialog.kept.connect(partial(window.tray.add, name))
        dialog.reported.connect(window.notice.announce)
        dialog.open()


def reproduce_paper(window: "MainWindow", study: str, from_shown: bool) -> None:
    def chosen(parent: str) -> None:
        folder = Path(parent) / f"{study}-paper"
        work = partial(
            reproduce, study, folder, runs, _last("style", PAPER_STYLE), _last("language", "en")
        )
        show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder / REPORT))
        done = partial(
            dialogs.ask,
            window,
            f"The figures, the tables and the report are in {folder}",
            {"Open the report": show},
            "Close",
        )
        export_with_consent(window.errands, window, "Reproducing the paper", work, done)

    runs = [str(run.path) for run in window.workspace.compared()] if from_shown else []
    dialog = dialogs.file_dialog(window, f"Make the folder {study}-paper inside", "export_folder")
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(chosen)
    dialog.open()


def _last(name: str, default: str) -> str:
    """As in the last export."""
    value = str(preferences().value(name, default))
    choices = styles() if name == "style" else LANGUAGES
    return value if value in choices else default
