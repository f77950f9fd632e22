"""Messages and questions. None of them blocks playback or training."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from workbench.core.errors import WorkbenchError
from workbench.gui.preferences import preferences


def show_message(
    parent: QWidget, title: str, text: str, icon: QMessageBox.Icon, details: str = ""
) -> None:
    if any(box.isVisible() and box.text() == text for box in parent.findChildren(QMessageBox)):
        return  # a fault in a timer would otherwise bury the window
    box = QMessageBox(icon, title, text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def show_error(parent: QWidget, error: BaseException) -> None:
    if isinstance(error, WorkbenchError):
        details = getattr(error, "details", "")
        show_message(parent, "workbench", str(error), QMessageBox.Icon.Warning, details)
    else:
        details = "".join(traceback.format_exception(error))
        show_message(
            parent, "workbench", f"Unexpected error: {error}", QMessageBox.Icon.Critical, details
        )


def ask(
    parent: QWidget,
    text: str,
    answers: Mapping[str, Callable[[], object]],
    otherwise: str = "Cancel",
) -> None:
    """Offer a button for each of `answers`, which calls it, and one that does nothing."""
    box = QMessageBox(QMessageBox.Icon.Question, "workbench", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    actions = {
        box.addButton(label, QMessageBox.ButtonRole.AcceptRole): action
        for label, action in answers.items()
    }
    box.setDefaultButton(box.addButton(otherwise, QMessageBox.ButtonRole.RejectRole))
    box.finished.connect(lambda: actions.get(box.clickedButton(), lambda: None)())  # type: ignore[call-overload]
    box.open()


def ask_to_discard(dialog: QDialog, what: str, is_edited: bool) -> None:
    """Cancel a dialog, after asking if the user has typed `what` into it."""
    discard = partial(QDialog.reject, dialog)
    if is_edited:
        ask(dialog, f"Discard {what} that you typed?", {"Discard": discard}, "Go on editing")
    else:
        discard()


def replace_question(paths: Sequence[Path]) -> str:
    """Word the question whether to replace these files, which are in one folder."""
    if not paths:
        return "Write it anyway?"
    names = ", ".join(path.name for path in paths[:5])
    if len(paths) > 5:
        names += f" and {len(paths) - 5} more"
    return f"Replace {names} in {paths[0].parent}?"


def file_dialog(parent: QWidget, title: str, purpose: str) -> QFileDialog:
    """A dialog that starts in the folder where the last one for this `purpose` ended."""
    dialog = QFileDialog(parent, title, str(preferences().value(purpose, Path.cwd())))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def remember(chosen: str) -> None:  # a typed path leaves the dialog's own folder as it was
        is_folder = dialog.fileMode() == QFileDialog.FileMode.Directory
        preferences().setValue(purpose, chosen if is_folder else str(Path(chosen).parent))

    dialog.fileSelected.connect(remember)
    return dialog


def ask_for_folder(
    parent: QWidget, title: str, purpose: str, chosen: Callable[[Path], object]
) -> None:
    dialog = file_dialog(parent, title, purpose)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda folder: chosen(Path(folder)))
    dialog.open()


def ask_for_file(
    parent: QWidget, title: str, purpose: str, chosen: Callable[[Path], object], kinds: str = ""
) -> None:
    """Ask for a file that exists. `kinds` is a Qt name filter, such as "Sweeps (*.toml)"."""
    dialog = file_dialog(parent, title, purpose)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    if kinds:
        dialog.setNameFilter(kinds)
    dialog.fileSelected.connect(lambda file: chosen(Path(file)))
    dialog.open()


@contextmanager
def report_errors(parent: QWidget) -> Iterator[None]:
    """Show a `WorkbenchError` in a message, and carry on after the block."""
    try:
        yield
    except WorkbenchError as error:
        show_error(parent, error)
