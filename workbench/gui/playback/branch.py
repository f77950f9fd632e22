"""The dialog that asks what to do otherwise, from the step on show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from workbench.compute.jobs import without_waiting
from workbench.core.episodes import neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import (
    Clamp,
    Force,
    Forget,
    Intervention,
    Patch,
    Steer,
    numbers_in,
)
from workbench.gui import dialogs
from workbench.gui.number_field import NumberField
from workbench.gui.widgets import plain_label
from workbench.gui.workspace import Workspace
from workbench.plots.selection import Selection
from workbench.studies import Run

_NUDGES = 50  # at first, a change lasts for 1 / _NUDGES of the episode
_FORCE = "Force an action"
_FORGET = "Reset the memory"
_STEER = "Steer a quantity"


class BranchOptions(NamedTuple):
    """What a branch of one episode can change.

    Attributes:
        steps: The episode's length.
        repeats: For how many steps the agent repeats each action.
        actions: [step, ...]: those that it took, or None if none can be forced.
        discrete_actions: The actions' names, if they are discrete.
        action_names: The names of the numbers of a continuous action.
        neurons: The names of all the neurons.
        quantities: The signals that can be steered.
    """

    steps: int
    repeats: int
    actions: np.ndarray | None
    discrete_actions: Sequence[str]
    action_names: Sequence[str]
    neurons: Sequence[str]
    quantities: list[str]


def read_options(run: Run, selection: Selection) -> BranchOptions:
    """Read the options for the selected episode. Raises if it cannot be played again."""
    with without_waiting():
        runner = run.runner(selection.checkpoint)
        run.browser.same_start(selection, run, selection)
        run.browser.to_be_played(selection)
        episode = run.study.episode(run, selection)
        return BranchOptions(
            episode.total_steps,
            run.browser.steps_per_decision(),
            episode.steps.get("action") if runner.forces_actions else None,
            run.browser.discrete_actions(),
            runner.action_names,
            neuron_names(runner.units),
            list(runner.signals),
        )


class BranchDialog(QDialog):
    """The dialog that branches an episode with an intervention."""

    def __init__(self, workspace: Workspace, options: BranchOptions, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        repeats = options.repeats
        self._step = min(workspace.step, options.steps - 1) // repeats * repeats
        self._neurons = workspace.selection.neurons
        self._names = options.neurons
        self.setWindowTitle(f"Branch from step {self._step:,}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        self.kind = QComboBox()
        self.action = QComboBox()
        self.numbers = QLineEdit()
        self.quantity = QComboBox()
        self.amount = NumberField(1.0)
        self.duration = QSpinBox(maximum=10**6, suffix=" steps", singleStep=repeats)
        self.duration.setSpecialValueText("to the end")
        self.duration.setValue(max(options.steps // _NUDGES // repeats, 1) * repeats)
        self._repeats = repeats
        numbers_label = "Action"
        if options.actions is not None:
            self.kind.addItem(_FORCE)
            taken = np.asarray(options.actions[self._step])
            self.numbers.setText(", ".join(f"{number:z.3g}" for number in taken.ravel().tolist()))
            if names := options.discrete_actions:
                self.action.addItems(names)
                self.action.setCurrentIndex((int(taken) + 1) % self.action.count())
            elif options.action_names:
                numbers_label = ", ".join(options.action_names).capitalize()
        if self._names:
            self._offer_neurons(options.quantities)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.branch = buttons.addButton("Branch", QDialogButtonBox.ButtonRole.AcceptRole)
        self._form = QFormLayout(self)
        self._form.addRow("From here", self.kind)
        self._form.addRow("Action", self.action)
        self._form.addRow(plain_label(numbers_label), self.numbers)
        self._form.addRow("Quantity", self.quantity)
        self._form.addRow("By", self.amount)
        self._form.addRow("For", self.duration)
        hint = "It is shown as B, beside the unaltered episode."
        if repeats > 1:
            hint += (
                f"\nThe agent decides once in {repeats} steps, so a change covers whole decisions."
            )
        self._form.addRow(plain_label(hint, muted=True))
        self._form.addRow(buttons)
        self.branch.setDefault(True)
        self.kind.currentIndexChanged.connect(self._show_fields)
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        self._show_fields()

    def _offer_neurons(self, quantities: list[str]) -> None:
        count = len(self._neurons)
        who = f"the selected neuron, {self._names[self._neurons[0]]},"
        if count > 1:
            who = f"the {count} selected neurons"
        self.kind.addItem(f"Clamp {who} at the mean", "clamp")
        self.kind.addItem(f"Patch {who} from another episode", "patch")
        self.kind.addItem(_FORGET)
        if quantities:
            self.kind.addItem(_STEER)
            self.quantity.addItems(quantities)

    def _show_fields(self) -> None:
        kind = self.kind.currentText()
        has_names = self.action.count() > 0
        self._form.setRowVisible(self.action, kind == _FORCE and has_names)
        self._form.setRowVisible(self.numbers, kind == _FORCE and not has_names)
        self._form.setRowVisible(self.quantity, kind == _STEER)
        self._form.setRowVisible(self.amount, kind == _STEER)
        self._form.setRowVisible(self.duration, kind != _STEER)

    def _intervention(self) -> Intervention:
        kind, first = self.kind.currentText(), self._step
        steps = math.ceil(self.duration.value() / self._repeats) * self._repeats
        last = first + steps - 1 if steps else None
        if kind == _FORCE and self.action.count():
            return Force((float(self.action.currentIndex()),), first, last)
        if kind == _FORCE:
            return Force(numbers_in(self.numbers.text()), first, last)
        if kind == _FORGET:
            return Forget(first, last)
        if kind == _STEER:
            return Steer(self.quantity.currentText(), self.amount.number(), first, "start")
        if not kind:
            raise WorkbenchError("This run has neither actions to force nor neurons to change")
        timed = Clamp if self.kind.currentData() == "clamp" else Patch
        return timed(self._neurons, first, last)

    def _apply(self) -> None:
        with dialogs.report_errors(self):
            intervention = self._intervention()
            intervention.require_valid(len(self._names))
            self._workspace.branch(intervention)
            self.accept()
