"""Choosing a task from a user's file, and ticking what to record of it, without typing."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QPushButton, QWidget

from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.runs.tick_row import TickRow
from workbench.studies.task_files import names_in, split_source, tasks_in

_MOST_OFFERED = 16  # attributes; others can be typed


class TaskPicker(QWidget):
    """Fills in the fields of the settings `env` and `record`, which stay the only truth.

    Attributes:
        tasks: The environments in the file, shown if it has several.
        signals: The attributes that can be recorded. The form places them below `record`.
    """

    def __init__(self, env: QLineEdit, record: QLineEdit) -> None:
        super().__init__()
        self._env, self._record = env, record
        self._file: Path | None = None
        self._found: dict[str, list[str]] = {}
        self.choose = QPushButton("Choose a task file…", autoDefault=False)
        self.tasks = QComboBox()
        self.tasks.setAccessibleName("Environment in the file")
        self.signals = TickRow()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.choose)
        row.addWidget(self.tasks)
        row.addStretch()
        self.choose.clicked.connect(self.ask_for_file)
        self.tasks.textActivated.connect(self._use_task)
        self.signals.toggled.connect(self._record_signal)
        env.textChanged.connect(self._follow_fields)
        record.textChanged.connect(self._follow_fields)
        self._follow_fields()

    @property
    def task_name(self) -> str:
        """The class or function that `env` names in a file, or "" if it names none."""
        _, name = split_source(self._env.text().strip()) or (None, "")
        return name if name.isidentifier() else ""

    def ask_for_file(self) -> None:
        ask = partial(dialogs.ask_for_file, self.window(), "Choose a task file", "source_folder")
        ask(self._use_file, "Python (*.py)")

    def _use_file(self, file: Path) -> None:
        with dialogs.report_errors(self.window()):
            self._found, self._file = tasks_in(file), file
            self._use_task(next(iter(self._found)))

    def _use_task(self, name: str) -> None:
        kept = [own for own in names_in(self._record.text()) if own in self._found[name]]
        self._env.setText(f"{self._file}:{name}")
        self._record.setText(", ".join(kept))
        self._follow_fields()

    def _record_signal(self, name: str, is_ticked: bool) -> None:
        others = [own for own in names_in(self._record.text()) if own != name]
        self._record.setText(", ".join([*others, name] if is_ticked else others))

    def _follow_fields(self) -> None:
        file, name = split_source(self._env.text().strip()) or (None, "")
        if file != self._file:
            self._file, self._found = file, {}
            with suppress(WorkbenchError):  # it may be half typed
                self._found = tasks_in(file) if file and file.is_file() else {}
        self.tasks.clear()
        self.tasks.addItems(list(self._found))
        self.tasks.setCurrentIndex(self.tasks.findText(name))
        self.tasks.setVisible(len(self._found) > 1)
        self.signals.offer(self._found.get(name, [])[:_MOST_OFFERED])
        self.signals.tick(names_in(self._record.text()))
