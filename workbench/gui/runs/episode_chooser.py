"""The dialog that asks how a file of episodes is to be read, where the file does not show it."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.widgets import plain_label
from workbench.importers.episode_roles import roles_of
from workbench.studies.importing import Answers, Question

_ROLES = {
    "hidden": "&Hidden state",
    "observation": "&Observation",
    "action": "&Action",
    "reward": "&Reward",
    "done": "&Dones",
}


class EpisodeChooser(QDialog):
    """Asks how to read an ambiguous file, and which array is the hidden state, the action, etc.

    Attributes:
        choices: The list of answers.
        roles: For each role, the box in which its array is chosen.
    """

    chosen = Signal(Answers)

    def __init__(self, question: Question, before: Answers, parent: QWidget) -> None:
        """Make the dialog. `before` has the answers to earlier questions about the same file."""
        super().__init__(parent)
        self.setWindowTitle("Import episodes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(680, 400)
        self._question = question
        self._before = before

        self.choices = QListWidget()
        self.choices.setAccessibleName("How to read the file")
        self.choices.setWordWrap(True)
        self.choices.setSpacing(3)
        self.choices.addItems(list(question.choices.values()))
        self._by_name = {
            role: name for name, role in roles_of(question.shapes, before.arrays).items()
        }
        self.roles: dict[str, QComboBox] = {}
        form = QFormLayout()
        for role, label in _ROLES.items():
            if role == "hidden" and question.option == "array":  # the list asks for it
                continue
            box = self.roles[role] = QComboBox()
            if role not in self._by_name:
                box.addItem("by its name, if there is one")
            for name, shape in question.shapes.items():
                box.addItem(f"{name}  {shape}", name)
            box.setCurrentIndex(max(box.findData(self._by_name.get(role)), 0))
            form.addRow(label, box)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)
        self.start.setEnabled(False)

        column = QVBoxLayout(self)
        column.addWidget(plain_label(f"{question.text} Which is right?", wrap=True))
        column.addWidget(self.choices, stretch=1)
        column.addLayout(form)
        column.addWidget(buttons)
        self.start.setDefault(True)

        self.choices.itemSelectionChanged.connect(
            lambda: self.start.setEnabled(bool(self.choices.selectedItems()))
        )
        buttons.accepted.connect(self._import)
        buttons.rejected.connect(self.reject)

    def _import(self) -> None:
        arrays = dict(self._before.arrays)
        for role, box in self.roles.items():
            if box.currentData() != self._by_name.get(role):
                arrays[role] = box.currentData()
        value = list(self._question.choices)[self.choices.currentRow()]
        answer: dict[str, Any] = {self._question.option: value}
        if self._question.option == "array":
            role, _, array_name = value.partition("=")
            arrays[role] = array_name
            answer = {}
        self.accept()
        self.chosen.emit(replace(self._before, arrays=arrays, **answer))
