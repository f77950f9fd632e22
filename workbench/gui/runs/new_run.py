"""The dialog that starts a run, or an experiment of arms and seeds."""

import os
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from workbench import studies
from workbench.comparison.arms import ENOUGH_SEEDS
from workbench.core.errors import WorkbenchError
from workbench.core.paths import unused_run_folder, user_runs
from workbench.core.settings import explain_sources
from workbench.gui import dialogs
from workbench.gui.notice import PROBLEM_STYLE
from workbench.gui.runs.arms_form import ArmsForm
from workbench.gui.runs.settings_form import SettingsForm
from workbench.gui.runs.trainers import Trainers
from workbench.gui.widgets import plain_label
from workbench.store.experiment import MOST_SEEDS, ONLY_ARM, Plan
from workbench.studies import sweeps
from workbench.studies.task_files import GYM


class NewRunDialog(QDialog):
    started = Signal(Path)

    def __init__(self, trainers: Trainers, parent: QWidget) -> None:
        super().__init__(parent)
        self._trainers = trainers
        self._set_aside: dict[str, tuple[studies.Preset, list[tuple[str, str]]]] = {}  # by preset
        self._is_edited = False
        self.setWindowTitle("New run")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(780, 600)

        self.preset = QComboBox()
        self.preset.addItems(studies.preset_names())
        self.own_task = QPushButton("Train on my own task…", autoDefault=False)
        self.own_task.clicked.connect(self._ask_for_own_task)
        self._tags = plain_label(wrap=True, muted=True)
        self._description = plain_label(wrap=True, muted=True)
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.seeds = QSpinBox(minimum=1, maximum=MOST_SEEDS)
        self.arms = ArmsForm()
        self.load = QPushButton("From a sweep file…", autoDefault=False)
        self.load.clicked.connect(self._ask_for_sweep_file)
        self.folder = QLineEdit()
        browse = QPushButton("Choose…", autoDefault=False)
        browse.clicked.connect(self._choose_folder)
        self.form = SettingsForm(self.arms)
        self.preset.setAccessibleName("Preset")
        self.seed.setAccessibleName("First seed")
        self.seeds.setAccessibleName("Seeds")
        self.folder.setAccessibleName("Folder")
        self.expected = plain_label()
        self.problem = plain_label(wrap=True)
        self.problem.setStyleSheet(PROBLEM_STYLE)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.train = buttons.addButton("Train", QDialogButtonBox.ButtonRole.AcceptRole)

        folder_row = QHBoxLayout()
        folder_row.addWidget(self.folder)
        folder_row.addWidget(browse)
        top = QFormLayout()
        preset_row = QHBoxLayout()
        preset_row.addWidget(self.preset, stretch=1)
        for button in (self.own_task, self.load):
            preset_row.addWidget(button)
        top.addRow("Preset", preset_row)
        top.addRow("", self._description)
        seed_row = QHBoxLayout()
        advice = f"A verdict on whether arms differ needs {ENOUGH_SEEDS} seeds or more."
        self.advice = plain_label(advice, muted=True)
        for part in (self.seeds, plain_label("starting at"), self.seed, self.advice):
            seed_row.addWidget(part)
        seed_row.addStretch()
        top.addRow("Seeds", seed_row)
        top.addRow("Folder", folder_row)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.form, stretch=1)
        for footer in (self._tags, self.expected, self.problem, buttons):
            layout.addWidget(footer)
        self.train.setDefault(True)  # only holds once the button is in the dialog

        self.preset.currentTextChanged.connect(self._change_preset)
        for signal in (
            self.seed.valueChanged,
            self.seeds.valueChanged,
            self.form.edited,
            self.arms.edited,
        ):
            signal.connect(self._check_settings)
        for signal in (self.form.edited, self.arms.edited):
            signal.connect(lambda: setattr(self, "_is_edited", True))
        self.form.arm_ticked.connect(self._suggest_seeds)
        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        self._load_preset()

    def reject(self) -> None:
        dialogs.ask_to_discard(self, "the settings and arms", self._is_edited)

    def start_from(
        self,
        preset: studies.Preset,
        arms: Mapping[str, Mapping[str, object]],
        seeds: int,
        seed: int,
    ) -> None:
        self.preset.setCurrentText(preset.name)
        self._base = preset
        self.form.show_config(preset.config)
        self.seed.setValue(seed)
        self.seeds.setValue(seeds)
        self.arms.show_arms(arms)
        self.form.setCurrentIndex(self.form.count() - 1 if arms else 0)
        self._check_settings()
        self._is_edited = False

    def _change_preset(self) -> None:
        """Show the chosen preset. Keep what was typed, in case the user switches back."""
        self._set_aside[self._preset_shown] = self._base, self.form.values()
        self._load_preset()

    def _load_preset(self) -> None:
        name = self._preset_shown = self.preset.currentText()
        self._base, typed = self._set_aside.get(name) or (studies.load_preset(name), [])
        self._description.setText(self._base.description)
        self._tags.setText(explain_sources(self._base.config))
        self._tags.setVisible(bool(self._tags.text()))
        self.form.show_config(self._base.config)
        self.form.show_values(typed)
        self._check_settings()

    def _ask_for_own_task(self) -> None:
        if not self.form.picker:
            self.preset.setCurrentText(GYM)
        if self.form.picker:
            self.form.setCurrentIndex(0)
            self.form.picker.ask_for_file()

    def _suggest_seeds(self) -> None:
        """Raise a single seed to enough for a verdict, when a tick has made a second arm."""
        if len(self.arms.rows) == 2 and self.seeds.value() == 1:
            self.seeds.setValue(ENOUGH_SEEDS)

    def _ask_for_sweep_file(self) -> None:
        dialogs.ask_for_file(
            self, "Open a sweep file", "sweep_folder", self._load_sweep_file, "Sweeps (*.toml)"
        )

    def _load_sweep_file(self, file: Path) -> None:
        with dialogs.report_errors(self):
            base, arms, seeds = sweeps.read_sweep_file(file)
            self.start_from(base, {name: dict(changes) for name, changes in arms.items()}, seeds, 0)

    def _suggest_folder(self, is_experiment: bool) -> None:
        if not self.folder.isModified():
            task = self.form.picker.task_name if self.form.picker else ""
            kind = "sweep" if is_experiment else f"seed{self.seed.value()}"
            name = f"{task or self._base.name}-{kind}"
            self.folder.setText(str(unused_run_folder(name)))

    def _choose_folder(self) -> None:
        def chosen(parent: Path) -> None:
            self.folder.setText(str(parent / Path(self.folder.text()).name))
            self.folder.setModified(True)

        dialogs.ask_for_folder(self, "Put the run inside", "run_folder", chosen)

    def _preset_and_plan(self) -> tuple[studies.Preset, Plan | None]:
        """The preset as edited, and a plan if the form asks for more than one run."""
        preset = self._base.changed(self.form.values())
        arms = self.arms.arms()
        if not arms and self.seeds.value() == 1:
            return preset, None
        return preset, sweeps.new_plan(
            preset, arms or {ONLY_ARM: []}, self.seeds.value(), self.seed.value()
        )

    def _check_settings(self) -> None:
        try:
            preset, plan = self._preset_and_plan()
        except WorkbenchError as error:
            self.expected.clear()
            self.problem.setText(str(error))
            return
        arms = [arm for arm in plan.arms for _ in plan.seeds_of(arm)] if plan else []
        self.expected.setText(
            f"{len(arms)} runs. {sweeps.expected_time(plan, arms)}"
            if plan
            else preset.expected_time()
        )
        self.problem.clear()
        self._suggest_folder(plan is not None)

    def _start(self) -> None:
        with dialogs.report_errors(self):
            preset, plan = self._preset_and_plan()
            if not (typed := self.folder.text().strip()):
                raise WorkbenchError("Name a folder for the run")
            # A bare name goes with the user's other runs, not wherever the window was started.
            folder = user_runs() / os.path.expanduser(typed)
            trainers = self._trainers
            self.started.emit(
                trainers.start_experiment(plan, folder)
                if plan
                else trainers.start(preset, folder, self.seed.value())
            )
            self.accept()
