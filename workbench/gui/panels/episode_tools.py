"""What stands above a table of episodes: Worst first, a filter, a seed, and a histogram."""

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from workbench.gui.theme import LIGHT
from workbench.gui.widgets import plain_label, smaller

_BINS = 30  # of the histogram of scores
_BARS_HEIGHT = 28  # pixels
_LEAST_HEIGHT = 2  # so that one failure in 10,000 shows


class Histogram(QWidget):
    """A histogram of the scores. A click on a bar gives the filter that keeps its episodes."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__(mouseTracking=True)
        self.setFont(smaller(self.font()))
        self.setFixedHeight(_BARS_HEIGHT + self.fontMetrics().height())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Histogram of the scores")
        self.theme = LIGHT
        self.counts = np.zeros(0, int)
        self.edges = np.zeros(1)
        self.summary = ""
        self._hovered: int | None = None

    def show_scores(self, scores: np.ndarray, summary: str) -> None:
        """Draw the scores in bars with round edges, so that a filter can name them exactly."""
        self.summary = summary
        self.counts = np.zeros(0, int)
        self._hovered = None
        if len(scores) and np.ptp(scores) > 1e-9 * np.abs(scores).max():  # or there is no spread
            least = np.ptp(scores) / _BINS
            widths = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
            width = widths[widths >= least][0]
            first, last = np.floor(np.array([scores.min(), scores.max()]) / width)
            edges = np.array([float(f"{at * width:.12g}") for at in np.arange(first - 1, last + 3)])
            bins = np.searchsorted(edges, scores, "right") - 1
            self.counts = np.bincount(bins - bins.min())
            self.edges = edges[bins.min() : bins.max() + 2]
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = self._bin_at(event)
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._bin_at(event)) is not None:
            low, high = self.edges[index : index + 2]
            self.chosen.emit(f">= {low:z.12g}, < {high:z.12g}")

    def paintEvent(self, event: QPaintEvent) -> None:
        words = QRectF(0, _BARS_HEIGHT, self.width(), self.height() - _BARS_HEIGHT)
        middle = self.summary
        with QPainter(self) as painter:
            width = self.width() / max(len(self.counts), 1)
            for index in np.flatnonzero(self.counts).tolist():
                height = max(_BARS_HEIGHT * self.counts[index] / self.counts.max(), _LEAST_HEIGHT)
                colour = self.theme.colour("blue", 1 if index == self._hovered else 0.6)
                painter.fillRect(
                    QRectF(index * width, _BARS_HEIGHT - height, width - 1, height), colour
                )
            painter.setPen(self.theme.muted)
            if self._hovered is not None:
                low, high = self.edges[self._hovered : self._hovered + 2]
                middle = f"{self.counts[self._hovered]:,} from {low:zg} to under {high:zg}"
            painter.drawText(words, Qt.AlignmentFlag.AlignCenter, middle)
            if len(self.counts):
                painter.drawText(words, Qt.AlignmentFlag.AlignLeft, f"{self.edges[0]:zg}")
                painter.drawText(words, Qt.AlignmentFlag.AlignRight, f"{self.edges[-1]:zg}")

    def _bin_at(self, event: QMouseEvent) -> int | None:
        index = int(event.position().x() / self.width() * len(self.counts))
        return index if 0 <= index < len(self.counts) else None


class EpisodeTools(QWidget):
    seed_typed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.worst = QPushButton("Worst first")
        self.worst.setToolTip("Sort by score, and open the worst episode where it goes wrong")
        self.worst.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.filter = QLineEdit(placeholderText="Filter, such as < 0.5", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the episodes")
        self.filter.setToolTip(
            "Words, a score such as < 0.5, or a column such as steps > 100. Commas join them."
        )
        self.seed = QLineEdit()
        self.seed.setFixedWidth(100)
        self.seed.setAccessibleName("Seed to play")
        for field in (self.filter, self.seed):
            field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.problem = plain_label(wrap=True, muted=True)
        self.problem.hide()
        self.histogram = Histogram()
        row = QHBoxLayout()
        for widget in (self.worst, self.filter, self.seed):
            row.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 2, 6, 0)
        column.setSpacing(4)
        column.addLayout(row)
        column.addWidget(self.problem)
        column.addWidget(self.histogram)
        self.histogram.chosen.connect(self.filter.setText)
        self.seed.returnPressed.connect(self._give_seed)

    def offer_seed(self, name: str) -> None:
        """Offer a field for a seed, which the study calls `name`. An empty name offers none."""
        self.seed.setVisible(bool(name))
        self.seed.setPlaceholderText(f"Any {name}…")
        self.seed.setToolTip(f"Type any {name}'s number and press Enter to play it")

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))

    def _give_seed(self) -> None:
        if text := self.seed.text().strip().replace(",", "").replace("_", ""):
            self.seed.clear()
            self.seed_typed.emit(text)
