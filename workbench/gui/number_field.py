"""A field for a number, which keeps exactly what is typed."""

import math
from decimal import Decimal, InvalidOperation

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox

from workbench.core.errors import WorkbenchError
from workbench.core.settings import without_grouping


class NumberField(QAbstractSpinBox):
    """A field for a number that never rounds or clamps it, as Qt's own would.

    The arrows change the last digit that is not 0.
    """

    def __init__(self, value: float) -> None:
        super().__init__()
        self._is_whole = isinstance(value, int)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.lineEdit().setText(self._text_of(value))
        self.textChanged = self.lineEdit().textChanged
        self._step = self._step_for(Decimal(str(value)))
        self.lineEdit().textEdited.connect(self._retune)

    def number(self) -> float:
        if (typed := self._typed_number()) is None:
            raise WorkbenchError(f"{self.text()!r} is not a number")
        return float(typed)

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def stepBy(self, steps: int) -> None:
        if (typed := self._typed_number()) is not None:
            value = typed + steps * self._step
            is_whole = self._is_whole and value == int(value)
            self.lineEdit().setText(self._text_of(int(value) if is_whole else float(value)))

    @staticmethod
    def _text_of(value: float) -> str:
        return f"{value:,}" if isinstance(value, int) else str(value)

    def _retune(self) -> None:
        if (typed := self._typed_number()) is not None:
            self._step = self._step_for(typed)

    def _step_for(self, value: Decimal) -> Decimal:
        exponent = int(value.normalize().as_tuple().exponent)
        if len(value.normalize().as_tuple().digits) == 1:  # or one step down from 100 would be 0
            exponent -= 1
        return Decimal(1).scaleb(max(exponent, 0) if self._is_whole else exponent)

    def _typed_number(self) -> Decimal | None:
        text = self.text().strip().replace("−", "-")
        try:
            typed = Decimal(without_grouping(text) if self._is_whole else text)
        except InvalidOperation:
            return None
        return typed if typed.is_finite() and math.isfinite(typed) else None
