"""The arms of a new experiment: a name for each, and what it changes."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPushButton, QWidget

from workbench.core.errors import WorkbenchError
from workbench.gui.widgets import plain_label


class ArmsForm(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[QLineEdit, QLineEdit]] = []
        self._grid = QGridLayout(self)
        self.add = QPushButton("Add an arm", autoDefault=False)
        self.add.clicked.connect(lambda: self._add_row("" if self.rows else "baseline", ""))
        hint = (
            "An arm is a variant to compare. Each trains every seed, with "
            "its changes to the other tabs. The first is the baseline. Empty rows are ignored."
        )
        self._grid.addWidget(self.add, 0, 0)
        self._grid.addWidget(plain_label(hint, wrap=True, muted=True), 0, 1)
        self._grid.setColumnStretch(1, 1)
        self._grid.setRowStretch(1000, 1)

    def show_arms(self, arms: Mapping[str, Mapping[str, object]]) -> None:
        self._show_rows(
            (name, "; ".join(f"{key} = {value}" for key, value in changes.items()))
            for name, changes in arms.items()
        )

    def has_arm(self, key: str, value: str) -> bool:
        """Whether there is an arm that only sets this setting to this value."""
        return any(changes.text() == f"{key} = {value}" for _, changes in self.rows)

    def set_arm(self, key: str, value: str, is_wanted: bool) -> None:
        """Add or remove the arm that only sets this setting. It is named after the value."""
        own = f"{key} = {value}"
        kept = [(name.text(), changes.text()) for name, changes in self.rows]
        self._show_rows([row for row in kept if row[1] != own] + [(value, own)] * is_wanted)

    def arms(self) -> dict[str, list[tuple[str, str]]]:
        arms: dict[str, list[tuple[str, str]]] = {}
        for name, text in ((name.text().strip(), changes.text()) for name, changes in self.rows):
            changes = [change.partition("=") for change in text.split(";") if change.strip()]
            if not all(equals for _, equals, _ in changes):
                raise WorkbenchError(
                    f"Write an arm's changes as key = value; key = value, not {text!r}"
                )
            if name in arms or (changes and not name):
                raise WorkbenchError("Each arm needs a name of its own")
            if name:
                arms[name] = [(key, value) for key, _, value in changes]
        return arms

    def _show_rows(self, rows: Iterable[tuple[str, str]]) -> None:
        for field in (line_edit for row in self.rows for line_edit in row):
            field.hide()
            field.deleteLater()
        self.rows = []
        with QSignalBlocker(self):
            for name, changes in rows:
                self._add_row(name, changes)
        self.edited.emit()

    def _add_row(self, name: str, changes: str) -> None:
        row = (
            QLineEdit(name, placeholderText="name"),
            QLineEdit(changes, placeholderText="key = value; key = value"),
        )
        self.rows.append(row)
        for column, field in enumerate(row):
            field.setAccessibleName(("Arm's name", "Arm's changes")[column])
            field.setCursorPosition(0)
            field.textChanged.connect(self.edited)
            self._grid.addWidget(field, len(self.rows), column)
        self.edited.emit()
