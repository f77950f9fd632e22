"""A verdict as the window shows it: a coloured symbol, and its words."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.gui.theme import Theme
from workbench.gui.widgets import smaller
from workbench.plots.cards import in_a_phrase
from workbench.plots.colours import Colour

_MARKS: dict[str, tuple[str, Colour, str]] = {
    SHOWN: ("●", "green", "The effect is there, and its control does not explain it."),
    NOT_SHOWN: ("○", "ink", "The test was made. The effect may be absent, or too small to see."),
    CANNOT_TELL: ("◆", "orange", "The test could not be made, or would not be fair."),
}
_MIXED: tuple[str, Colour, str] = ("◐", "green", "It is shown for some signals or arms only.")


class VerdictMark(QLabel):
    """A label for one verdict or several, whose tooltip says what that means."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText)
        self.setFont(smaller(self.font()))
        self.phrase = ""

    def show_verdicts(self, verdicts: Sequence[Verdict], theme: Theme) -> None:
        self.phrase = in_a_phrase(verdicts)
        symbol, colour, meaning = _MARKS.get(self.phrase, _MIXED)
        marked = f"<span style='color:{theme.marks[colour]}'>{symbol}</span> {self.phrase}"
        self.setText(marked if verdicts else "")
        self.setToolTip(meaning if verdicts else "")
