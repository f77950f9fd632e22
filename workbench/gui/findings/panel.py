"""The panel that holds the cards, and fills them as their analyses finish."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QPushButton, QScrollArea, QWidget

from workbench.comparison.arms import arms_of
from workbench.comparison.notes import seeds_note
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.findings import answers
from workbench.gui.findings.answers import CardState
from workbench.gui.findings.card import CardWidget
from workbench.gui.panels.docks import ViewPanel
from workbench.gui.panels.placeholder import Placeholder
from workbench.gui.turns import Task
from workbench.gui.widgets import plain_label, tight_column
from workbench.gui.workspace import Workspace
from workbench.plots.cards import Card
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.studies import Run

_LEAST_WIDTH = 400  # of a card, in pixels
_GAP = 8  # pixels
_OBSTACLE_LINES = 6
_KEY = (
    "“Shown” means that an effect passed its test against a control, which is drawn in grey. "
    "“Not shown” does not mean that it is absent."
)


class CardsPanel(ViewPanel):
    """Shows a view's cards in as many columns as fit.

    Attributes:
        opening: Emitted with a view's name and a selection, after a click on a card.
        reporting: Emitted when the user asks for a report, with whether it is of all seeds.
        cards: The widgets on show, in their order.
        obstacle: Says why some questions are left out, and offers the remedy.
    """

    opening = Signal(str, Selection)
    reporting = Signal(bool)

    def __init__(self, view: View, workspace: Workspace) -> None:
        self._is_of_seeds = view.takes == "experiment"
        self._widgets: list[CardWidget] = []
        self.cards: list[CardWidget] = []
        self._columns = 0
        self.subject = plain_label(wrap=True)
        self.numbers = QPushButton("Table of the numbers…")
        self.report = QPushButton("Write report and methods…")
        self.obstacle = Placeholder(workspace.analyst)
        self.obstacle.setFixedHeight(_OBSTACLE_LINES * self.obstacle.fontMetrics().height())
        row = QHBoxLayout(heading := QWidget())
        row.setContentsMargins(_GAP, 2, _GAP, 0)
        row.addWidget(self.subject, stretch=1)
        row.addWidget(self.numbers)
        row.addWidget(self.report)
        self._grid = QGridLayout(cards := QWidget())
        tight_column(sheet := QWidget(), cards).addStretch(1)
        self._grid.setContentsMargins(_GAP, _GAP, _GAP, _GAP)
        self._grid.setSpacing(_GAP)
        self.area = QScrollArea(widgetResizable=True)
        self.area.setFrameShape(QFrame.Shape.NoFrame)
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.area.setWidget(sheet)
        sheet.setAutoFillBackground(False)
        self.area.viewport().setAutoFillBackground(False)
        content = QWidget()
        key = plain_label(_KEY, wrap=True, muted=True)
        key.setContentsMargins(_GAP, 0, _GAP, 0)
        tight_column(content, heading, key, self.obstacle, self.area).setStretch(3, 1)
        super().__init__(view, workspace, content)
        self.area.installEventFilter(self)
        self.obstacle.needs_user.connect(self.placeholder.needs_user)
        self.numbers.clicked.connect(self._export_numbers)
        self.report.clicked.connect(lambda: self.reporting.emit(self._is_of_seeds))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self.area and event.type() == QEvent.Type.Resize:
            self._arrange(self.cards)
        return False

    def _draw(self) -> Task[None]:
        workspace = self._workspace
        if workspace.run is None:
            raise WorkbenchError(workspace.problem)
        runs, selection = workspace.runs_for(self.view), workspace.pinned
        read = partial(answers.read_cards, workspace.analyst.analyses, self.view, runs, selection)
        subject, obstacle = yield from workspace.compute(partial(self._describe, runs, selection))
        states = yield from workspace.compute(read)
        if waiting := answers.next_to_compute(states):
            workspace.analyst.require(waiting, self.redraw)
        self.subject.setText(subject)
        self.obstacle.setVisible(obstacle is not None)
        if obstacle:
            self.obstacle.explain(obstacle, lead="Some questions are left out.")
        elif not states:
            raise WorkbenchError("The lab has no question that these episodes can answer.")
        for index, state in enumerate(states):
            yield from self._show_card(index, state, state.outcome is not waiting)
        self._arrange(self._widgets[: len(states)])

    def _describe(self, runs: list[Run], selection: Selection) -> tuple[str, Exception | None]:
        """Return words for what the cards are about, and why some are left out if they are."""
        run = runs[0]
        if self._is_of_seeds:
            finished = [own for own in runs if own.status == "finished" and not own.is_left_out]
            reasons = (answers.why_not_played(own, None) for own in finished if own.checkpoints())
            words = f"{len(finished)} of {len(runs)} runs, each at the end of its training. "
            words += seeds_note(arms_of(runs))
            return words, next(filter(None, reasons), None)
        if run.status == "training" and self._workspace.selection.checkpoint is None:
            raise WorkbenchError(
                "The findings wait for the end of training, so as not to slow it. To have them "
                "sooner, choose an earlier checkpoint."
            )
        checkpoint = run.wording.checkpoint_name(run.resolve(selection.checkpoint))
        return f"{run.full_name}, {checkpoint}", answers.why_not_played(run, selection.checkpoint)

    def _show_card(self, index: int, state: CardState, is_later: bool) -> Task[None]:
        workspace = self._workspace
        yield from workspace.compute(lambda: None)  # the window may take its turn between cards
        if index == len(self._widgets):
            self._widgets.append(new := CardWidget(workspace.analyst))
            new.opened.connect(lambda card: workspace.do_for_run(partial(self._open, card)))
        self._widgets[index].show_state(state, workspace.theme, is_later and state.is_waiting)

    def _arrange(self, cards: list[CardWidget]) -> None:
        columns = max(self.area.width() // (_LEAST_WIDTH + _GAP), 1)
        if (cards, columns) == (self.cards, self._columns):
            return
        for widget in self.cards:
            self._grid.removeWidget(widget)
            widget.setVisible(widget in cards)
        for column in range(max(columns, self._columns)):
            self._grid.setColumnStretch(column, column < columns)
        self.cards, self._columns = cards, columns
        for index, widget in enumerate(cards):
            self._grid.addWidget(widget, *divmod(index, columns))
            widget.show()

    def _open(self, card: Card) -> Task[None]:
        with dialogs.report_errors(self):
            example = yield from self._workspace.compute(card.example)
            self.opening.emit(card.opens or card.view, example)

    def _export_numbers(self) -> None:
        if run := self._workspace.run:
            view = run.study.view("summary-seeds" if self._is_of_seeds else "summary")
            self.exporting.emit(view, False)

    def _mark(self, neuron: int | None, run: str) -> None:
        """Mark nothing, since a card shows no neuron."""
