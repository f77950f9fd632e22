"""One card: a question, its verdict, the answer, a small plot and the evidence."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout

from workbench.gui.analyst import Analyst
from workbench.gui.findings.answers import CardState
from workbench.gui.panels.canvas import PlotCanvas
from workbench.gui.panels.placeholder import Placeholder
from workbench.gui.theme import Theme
from workbench.gui.verdict_mark import VerdictMark
from workbench.gui.widgets import plain_label
from workbench.plots.cards import Card, CardAnswer

_PLOT_LINES = 3.2  # of text, for the axis and the margins
_LANE_LINES = 1.45
_PLACEHOLDER_LINES = 7


class CardWidget(QFrame):
    """Shows a `CardState`. A click anywhere on an answered card emits `opened`."""

    opened = Signal(Card)

    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self.setObjectName("card")
        self.state: CardState | None = None
        self._theme: Theme | None = None
        self.question = plain_label(wrap=True)
        font = self.question.font()
        font.setBold(True)
        self.question.setFont(font)
        self.verdict = VerdictMark()
        self.answer = plain_label(wrap=True)
        self.evidence = plain_label(wrap=True, muted=True)
        self.canvas = PlotCanvas()
        self.canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.link = QPushButton(flat=True)
        self.link.setObjectName("link")
        self.link.clicked.connect(self._open)
        self.placeholder = Placeholder(analyst)
        self.placeholder.setMinimumHeight(_PLACEHOLDER_LINES * self.fontMetrics().height())
        heading = QHBoxLayout()
        heading.addWidget(self.question, stretch=1)
        heading.addWidget(self.verdict, alignment=Qt.AlignmentFlag.AlignTop)
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 10, 12, 6)
        column.addLayout(heading)
        for widget in (self.answer, self.canvas, self.evidence, self.placeholder):
            column.addWidget(widget)
        column.addStretch()
        column.addWidget(self.link, alignment=Qt.AlignmentFlag.AlignRight)

    @property
    def is_answered(self) -> bool:
        return self.state is not None and isinstance(self.state.outcome, CardAnswer)

    def show_state(self, state: CardState, theme: Theme, is_queued: bool) -> None:
        """Show an answer, or why there is none yet. A queued card waits for an earlier one."""
        before, self.state = self.state, state
        card, outcome = state
        if before and theme is self._theme and _same_answer(before, state):
            return
        self._theme = theme
        self.question.setText(card.question)
        self.link.setText(f"{card.link} →")
        answered = outcome if isinstance(outcome, CardAnswer) else CardAnswer("", ())
        answer, evidence = answered.answer_and_evidence
        self.verdict.show_verdicts(answered.verdicts, theme)
        for label, text in ((self.answer, answer), (self.evidence, evidence)):
            label.setText(text)
            label.setVisible(bool(text))
        if plot := answered.plot:
            self.canvas.show_plot(plot, theme)
            lanes = len(plot.y.ticks) * _LANE_LINES + 2 * bool(self.canvas.legend.entries)
            self.canvas.setFixedHeight(round((_PLOT_LINES + lanes) * self.fontMetrics().height()))
        self.canvas.setVisible(plot is not None)
        if is_queued:
            self.placeholder.clear()
            self.placeholder.message.setText("Waiting for its turn…")
        elif isinstance(outcome, Exception):
            self.placeholder.explain(outcome)
        self.placeholder.setVisible(not self.is_answered)
        self.link.setVisible(self.is_answered)
        shapes = Qt.CursorShape
        self.setCursor(shapes.PointingHandCursor if self.is_answered else shapes.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_inside = self.rect().contains(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and is_inside:
            self._open()

    def _open(self) -> None:
        if self.state and self.is_answered:
            self.opened.emit(self.state.card)


def _same_answer(one: CardState, other: CardState) -> bool:
    """Whether two states are the same answer of the same analyses, and so look the same."""
    if not isinstance(one.outcome, CardAnswer) or not isinstance(other.outcome, CardAnswer):
        return False
    cards = [(own.card.question, own.card.jobs) for own in (one, other)]
    return bool(one.card.jobs) and cards[0] == cards[1] and one.outcome[:2] == other.outcome[:2]
