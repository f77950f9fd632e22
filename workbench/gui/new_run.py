"""The dialog that starts a run."""

import os
from itertools import count
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from workbench import studies
from workbench.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.settings_form import SettingsForm
from workbench.gui.trainers import Trainers
from workbench.gui.widgets import plain_label
from workbench.paths import user_runs
from workbench.settings import SOURCES_EXPLAINED


class NewRunDialog(QDialog):
    started = Signal(Path)

    def __init__(self, trainers: Trainers, parent: QWidget) -> None:
        super().__init__(parent)
        self._trainers = trainers
        self.setWindowTitle("New run")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(780, 600)

        self.preset = QComboBox()
        self.preset.addItems(studies.preset_names())
        self._description = plain_label(wrap=True, muted=True)
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.folder = QLineEdit()
        browse = QPushButton("Choose…", autoDefault=False)
        browse.clicked.connect(self._choose_folder)
        self.form = SettingsForm()
        self.expected = plain_label()
        self.problem = plain_label(wrap=True)
        self.problem.setStyleSheet("color: #d55e00; font-weight: bold")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.train = buttons.addButton("Train", QDialogButtonBox.ButtonRole.AcceptRole)

        folder_row = QHBoxLayout()
        folder_row.addWidget(self.folder)
        folder_row.addWidget(browse)
        top = QFormLayout()
        top.addRow("&Preset", self.preset)
        top.addRow("", self._description)
        top.addRow("&Seed", self.seed)
        top.addRow("Folder", folder_row)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.form, stretch=1)
        for widget in (
            plain_label(SOURCES_EXPLAINED, wrap=True, muted=True),
            self.expected,
            self.problem,
            buttons,
        ):
            layout.addWidget(widget)
        self.train.setDefault(True)  # only holds once the button is in the dialog

        self.preset.currentTextChanged.connect(self._load_preset)
        self.seed.valueChanged.connect(self._suggest_folder)
        self.form.edited.connect(self._check_settings)
        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        self._load_preset()

    def _load_preset(self) -> None:
        self._base = studies.load_preset(self.preset.currentText())
        self._description.setText(self._base.description)
        self.form.show_config(self._base.config)
        self._check_settings()
        self._suggest_folder()

    def _suggest_folder(self) -> None:
        if not self.folder.isModified():
            name = f"{self._base.name}-seed{self.seed.value()}"
            names = (name if copy == 1 else f"{name}-{copy}" for copy in count(1))
            self.folder.setText(
                str(
                    user_runs()
                    / next(each for each in names if not os.path.exists(user_runs() / each))
                )
            )

    def _choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Put the run inside", str(user_runs())):
            self.folder.setText(str(Path(chosen) / Path(self.folder.text()).name))
            self.folder.setModified(True)

    def _check_settings(self) -> None:
        try:
            self.expected.setText(self._base.changed(self.form.values()).expected_time())
            self.problem.clear()
        except WorkbenchError as error:
            self.expected.clear()
            self.problem.setText(str(error))

    def _start(self) -> None:
        with dialogs.reporting(self):
            preset = self._base.changed(self.form.values())
            if not (typed := self.folder.text().strip()):
                raise WorkbenchError("Name a folder for the run")
            # A bare name goes with the user's other runs, not wherever the window was started.
            self.started.emit(
                self._trainers.start(
                    preset, user_runs() / os.path.expanduser(typed), self.seed.value()
                )
            )
            self.accept()
