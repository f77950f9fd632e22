"""Renaming a run, moving it to the trash, and showing its settings."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from PySide6.QtCore import QFile, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QInputDialog, QVBoxLayout, QWidget

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.files import readable
from workbench.core.paths import is_reserved_on_windows
from workbench.core.settings import describe, explain_sources
from workbench.gui import dialogs
from workbench.gui.panels.table_view import TableView, widest_texts
from workbench.gui.runs.catalogue import Entry
from workbench.gui.widgets import plain_label
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.store import runs_inside
from workbench.store.lock import has_trainer
from workbench.studies import Run


def may_move(entry: Entry) -> bool:
    """Whether an entry may be renamed or moved to the trash.

    A sweep moves only as a whole. A plain folder may hold other work, and is left alone.
    """
    return not entry.is_bundled and entry.is_collection == entry.in_sweep


def ask_to_rename(parent: QWidget, path: Path, renamed: Callable[[Path, Path], object]) -> None:
    def rename(typed: str) -> None:
        with dialogs.report_errors(parent):
            name = typed.strip()
            if name != readable(path.name):
                renamed(path, _rename(path, name))

    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Rename")
    dialog.setLabelText("Its folder's new name:")
    dialog.setTextValue(readable(path.name))
    dialog.textValueSelected.connect(rename)
    dialog.open()


def _rename(path: Path, name: str) -> Path:
    if not re.fullmatch(
        r'[^\x00-\x1f<>:"/\\|?*.]([^\x00-\x1f<>:"/\\|?*]*)(?<!\.)', name
    ) or is_reserved_on_windows(name):
        raise WorkbenchError(f"{name!r} cannot be a folder's name on every system")
    _require_idle(path)
    new = path.with_name(name)
    with explain_os_errors(f"rename {path}"):
        # On a disk that ignores case, `Run` seems to exist when only `run` does.
        is_itself = name.casefold() == path.name.casefold() and name not in os.listdir(path.parent)
        if os.path.lexists(new) and not is_itself:
            raise WorkbenchError(f"There is already a {name} in {path.parent}")
        return path.rename(new)


def ask_to_trash(parent: QWidget, path: Path, trashed: Callable[[], object]) -> None:
    def trash() -> None:
        with dialogs.report_errors(parent):
            _require_idle(path)
            if sys.platform == "linux":  # Qt makes the trash, but not the folder that holds it
                with suppress(OSError):
                    platformdirs.user_data_path().mkdir(0o700, parents=True, exist_ok=True)
            if not QFile(path).moveToTrash():  # Qt's reason is that of an unrelated system call
                cause = (
                    "Its disk has no trash that can be written to"
                    if os.access(path.parent, os.W_OK)
                    else f"{path.parent} is read-only"
                )
                raise WorkbenchError(
                    f"{path} cannot be moved to the trash, and is still there. {cause}"
                )
            trashed()

    question = f"Move {readable(str(path))} to the trash, with all that is in it?"
    dialogs.ask(parent, question, {"Move to the trash": trash})


def _require_idle(path: Path) -> None:
    if has_trainer(path) or any(map(has_trainer, runs_inside(path))):
        raise WorkbenchError(f"{path.name} is training. Stop it first")


class SettingsDialog(QDialog):
    def __init__(self, run: Run, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Settings of {run.full_name}")
        self.resize(980, 560)
        rows: list[tuple[str, ...]] = [
            (item.key, str(item.value), item.source, item.help) for item in describe(run.config)
        ]
        if run.scoring.has_real_seed():
            rows.insert(0, ("seed", str(run.manifest.seed), "", ""))
        titles = ["Setting", "Value", "Source", "Meaning"]
        if not (tags := explain_sources(run.config)):
            titles.remove("Source")
            rows = [(*row[:2], row[3]) for row in rows]
        self.table = TableView()
        table = Table([Column(title, numeric=False) for title in titles], rows)
        self.table.show_table(table, widest_texts(table), Selection())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (self.table, plain_label(tags, wrap=True, muted=True), buttons):
            column.addWidget(widget)
