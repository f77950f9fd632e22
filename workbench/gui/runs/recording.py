"""Dialogs for a user's code: recording a policy, giving a run its source, and trusting it."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from workbench import studies
from workbench.compute.reporting import Reporter
from workbench.core.episodes import MOST_STEPS
from workbench.core.errors import WorkbenchError
from workbench.core.files import read_bytes, readable
from workbench.core.paths import unused_run_folder, user_runs
from workbench.gui import dialogs
from workbench.gui.job_runner import JobRunner
from workbench.gui.widgets import plain_label
from workbench.runs.trust import Code, NeedsUser, Untrusted, remember
from workbench.store.staging import remove_abandoned
from workbench.studies.recording import RecordingRequest, code_of, give_source, record_request

_POLICY = "file.py:function that returns a policy, or a Stable-Baselines3 model's .zip"
_ENV = "a Gymnasium id such as CartPole-v1, package:id, or file.py:function"


class _SourceForm(QDialog):
    """Fields for a policy and a task. It stays open until what it asks for has succeeded."""

    submitted = Signal()

    def __init__(self, title: str, intro: str, action: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(680)
        self.rows = QFormLayout()
        self._sources: list[QLineEdit] = []
        self.policy = self.add_file_row("&Policy", _POLICY, "Policies (*.py *.zip)")
        self.env = self.add_file_row("&Task", _ENV, "Python (*.py)")
        self.normalisation = self.add_file_row(
            "&Normalisation",
            "for Stable-Baselines3: a VecNormalize file that is not beside the model, or none",
            "*.pkl",
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.submit = buttons.addButton(action, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.submitted)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(plain_label(intro, wrap=True))
        column.addLayout(self.rows)
        column.addWidget(buttons)
        self.submit.setDefault(True)

    def reject(self) -> None:
        typed = any(field.text().strip() for field in self._sources)
        dialogs.ask_to_discard(self, "the sources", typed)

    def add_file_row(self, label: str, hint: str, kinds: str) -> QLineEdit:
        field = QLineEdit(placeholderText=hint)
        field.setAccessibleName(label.replace("&", ""))
        self._sources.append(field)

        def chosen(file: Path) -> None:
            field.setText(f"{file}:" if file.suffix.lower() == ".py" else str(file))
            field.setFocus()  # for the function's name

        browse = QPushButton("Choose…", autoDefault=False)
        browse.clicked.connect(
            lambda: dialogs.ask_for_file(self, "Choose a file", "source_folder", chosen, kinds)
        )
        row = QHBoxLayout()
        row.addWidget(field)
        row.addWidget(browse)
        self.rows.addRow(label.replace("&", ""), row)
        return field


class RecordDialog(_SourceForm):
    def __init__(self, parent: QWidget) -> None:
        intro = (
            "Plays your policy in a Gymnasium task, and saves its episodes and hidden states. "
            "This runs the files that you name, in a process of their own."
        )
        super().__init__("Record a policy", intro, "Record", parent)
        self.signals = self.add_file_row(
            "&Signals", "optional: file.py:name of a dict of functions of the environment", "*.py"
        )
        self.episodes = self._add_number(
            "Episodes", QSpinBox(minimum=1, maximum=100_000, value=100)
        )
        self.seed = self._add_number("First seed", QSpinBox(maximum=2**31 - 1))
        self.max_steps = self._add_number(
            "Time limit", QSpinBox(maximum=MOST_STEPS, suffix=" steps")
        )
        self.max_steps.setSpecialValueText("the task's own")
        self.sample = QCheckBox("Sample them from the policy's distribution")
        self.sample.setToolTip("Otherwise the most likely action is taken.")
        self.rows.addRow("&Actions", self.sample)
        self.folder = QLineEdit(str(unused_run_folder("recording")))
        self.folder.setToolTip("An earlier recording's folder gains a checkpoint.")
        self.rows.addRow("&Folder", self.folder)

    def request(self) -> RecordingRequest:
        if not (typed := self.folder.text().strip()):
            raise WorkbenchError("Name a folder for the run")
        return RecordingRequest(
            self.policy.text(),
            self.env.text(),
            user_runs() / os.path.expanduser(typed),
            self.episodes.value(),
            self.seed.value(),
            self.signals.text().strip() or None,
            max_steps=self.max_steps.value(),
            normalisation=self.normalisation.text().strip(),
            sample=self.sample.isChecked(),
        )

    def _add_number(self, label: str, box: QSpinBox) -> QSpinBox:
        box.setMaximumWidth(140)
        self.rows.addRow(label, box)
        return box


class SourceDialog(_SourceForm):
    def __init__(self, name: str, parent: QWidget) -> None:
        intro = (
            f"To clamp its neurons, the lab must play the task of {name} again. Say where its code "
            "is; an empty field stays as it was. The code must repeat a saved episode before any "
            "result is shown."
        )
        super().__init__("Give its source", intro, "Use this code", parent)


class TrustDialog(QDialog):
    """Shows the code that a run names. Nothing is trusted unless the user presses the button."""

    def __init__(self, question: Untrusted, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Run this code?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 480)
        digests = [item.digest() for item in question.code]  # of the files as they are shown
        self.accepted.connect(partial(self._remember, question, digests))
        intro = (
            f"To play its task again, {readable(question.folder.name)} must run the code below. "
            "It can do anything that you can. Your answer holds until a file changes."
        )
        self.code = QPlainTextEdit("\n\n".join(map(_code_listing, question.code)), readOnly=True)
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.trust = buttons.addButton("Trust and run", QDialogButtonBox.ButtonRole.AcceptRole)
        self.trust.setAutoDefault(False)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for part in (plain_label(intro, wrap=True), self.code, buttons):
            column.addWidget(part)
        buttons.button(QDialogButtonBox.StandardButton.Cancel).setDefault(True)

    def _remember(self, question: Untrusted, digests: list[str]) -> None:
        with dialogs.report_errors(self.parentWidget() or self):
            remember(question.folder, question.code, digests)


def _code_listing(code: Code) -> str:
    if code.file is None:
        return f"# {code.name}\n# This imports the module {code.name.partition(':')[0]}."
    if code.file.suffix.lower() != ".py":
        return f"# {code.name}\n# This file is read. If it holds pickles, loading them runs code."
    try:
        text = read_bytes(code.file).decode(errors="replace")
    except WorkbenchError as error:
        text = f"# {error}"
    return f"# {readable(code.name)}\n# It may also import the files beside it.\n\n{text}"


class PolicyRecorder(QObject):
    """Records a user's policy in a worker. Code that the user has typed here is trusted."""

    finished = Signal(Path)

    def __init__(self, jobs: JobRunner, parent: QWidget) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._owner = parent

    def ask_to_record(self) -> None:
        dialog = RecordDialog(self._owner)
        dialog.submitted.connect(partial(self._record, dialog))
        dialog.open()

    def ask_about(
        self, need: NeedsUser, checkpoint: int | None, then: Callable[[], object]
    ) -> None:
        """Ask for trust or for a source, and call `then` once it has been given."""
        dialog: QDialog
        if isinstance(need, Untrusted):
            dialog = TrustDialog(need, self._owner)
        else:
            dialog = form = SourceDialog(readable(need.folder.name), self._owner)
            form.submitted.connect(partial(self._give_source, form, need.folder, checkpoint))
        dialog.accepted.connect(then)
        dialog.open()

    def _record(self, dialog: RecordDialog) -> None:
        def done(checkpoint: int) -> None:
            dialog.accept()
            with dialogs.report_errors(self._owner):
                remember(request.out, code_of(studies.Run(request.out), checkpoint))
            self.finished.emit(request.out)

        with dialogs.report_errors(dialog):
            request = dialog.request()
            reporter = Reporter()

            def clean_up() -> None:
                reporter.close()
                remove_abandoned(request.out.resolve().parent)

            work = partial(record_request, request, reporter)
            self._jobs.renew_worker()  # so that nothing is left of the code that ran before
            self._jobs.wait_for("Recording", work, done, dialog, reporter.latest, clean_up)

    def _give_source(self, form: SourceDialog, folder: Path, checkpoint: int | None) -> None:
        with dialogs.report_errors(form):
            run = studies.Run(folder)
            before = code_of(run, checkpoint)
            typed = (field.text().strip() for field in (form.policy, form.env, form.normalisation))
            policy, env, normalisation = typed
            give_source(run, policy, env, checkpoint, normalisation)
            remember(folder, [item for item in code_of(run, checkpoint) if item not in before])
            form.accept()
