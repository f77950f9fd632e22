"""Importing other tools' files into the user's runs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from workbench.gui import dialogs
from workbench.paths import unused_run_folder
from workbench.studies.importing import import_files

if TYPE_CHECKING:
    from workbench.gui.window import MainWindow


def ask_to_import(window: "MainWindow", is_folder: bool) -> None:
    dialog = dialogs.file_dialog(window, "Import a learning curve or rollouts", "import_folder")
    dialog.setFileMode(
        QFileDialog.FileMode.Directory if is_folder else QFileDialog.FileMode.ExistingFile
    )
    dialog.fileSelected.connect(lambda chosen: import_path(window, Path(chosen)))
    dialog.open()


def import_path(window: "MainWindow", path: Path) -> None:
    def imported(report: str) -> None:
        window.open_path(out)
        if window.workspace.steps:
            window.pages.tabs.setCurrentIndex(0)
        window.notice.announce(report)

    out = unused_run_folder(
        (path.name if path.is_dir() else path.stem).strip(". ") or "imported",
        window.errands.claimed,
    )
    window.errands.claimed.add(out)
    window.errands.wait_for(
        f"Importing {path.name}",
        partial(import_files, path, out),
        imported,
        window,
    )
