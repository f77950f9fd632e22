"""A row of check boxes, one for each of some names."""

from collections.abc import Collection, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

_LETTERS_IN_A_LINE = 40


class TickRow(QWidget):
    toggled = Signal(str, bool)  # by the user

    def __init__(self, names: Sequence[str] = ()) -> None:
        super().__init__()
        self.boxes: dict[str, QCheckBox] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(_LETTERS_IN_A_LINE, 1)
        self.offer(names)

    def offer(self, names: Sequence[str]) -> None:
        if list(names) == list(self.boxes):
            return
        for box in self.boxes.values():
            box.hide()
            box.deleteLater()
        self.boxes = {name: QCheckBox(name) for name in names}
        in_a_line = max(_LETTERS_IN_A_LINE // (4 + max(map(len, names), default=0)), 1)
        for index, (name, box) in enumerate(self.boxes.items()):
            box.clicked.connect(partial(self._report, name))
            self._grid.addWidget(box, *divmod(index, in_a_line))

    def tick(self, names: Collection[str]) -> None:
        for name, box in self.boxes.items():
            box.setChecked(name in names)

    def _report(self, name: str, _: bool = False) -> None:
        self.toggled.emit(name, self.boxes[name].isChecked())
