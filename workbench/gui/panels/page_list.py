"""The list, at the side of a tab, of the pages that it holds, each with its method's verdict."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QPushButton, QToolBar, QWidget

from workbench.core.verdicts import Verdict
from workbench.gui.findings.answers import CardState, next_to_compute, read_cards
from workbench.gui.turns import Task
from workbench.gui.verdict_mark import VerdictMark
from workbench.gui.widgets import ElidedLabel, plain_tip, tight_column
from workbench.gui.workspace import Workspace
from workbench.plots.cards import CardAnswer
from workbench.plots.view import Page

VERDICTS_AFTER_MS = 1500  # of rest, after which the other pages' analyses begin
_WIDTH = 122  # pixels


class PageButton(QPushButton):
    """A page's name above its verdict."""

    def __init__(self) -> None:
        super().__init__(flat=True)
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setObjectName("page")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.name = ElidedLabel()
        self.verdict = VerdictMark()
        for label in (self.name, self.verdict):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        tight_column(self, self.name, self.verdict).setContentsMargins(9, 3, 2, 3)
        self.setFixedSize(_WIDTH, 2 * self.fontMetrics().height() + 8)


class PageList(QToolBar):
    """Lists a tab's pages if it has several.

    A verdict that is not known yet is computed once the page on show has all that it needs. One
    over seeds is not, since that can take minutes.
    """

    chosen = Signal(Page)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("The tab's pages", movable=False)
        self.setObjectName("page-list")
        self.toggleViewAction().setVisible(False)
        self._workspace = workspace
        self.pages: Sequence[Page] = ()
        self.buttons: list[PageButton] = []
        self._column = tight_column(holder := QWidget())
        self.addWidget(holder)
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._compute_if_idle)
        self._may_compute = False
        self.hide()
        workspace.outdated.connect(self._forget_verdicts)
        for signal in (workspace.changed, workspace.restyled, workspace.analyst.finished):
            signal.connect(self._redraw)

    def follow(self, pages: Sequence[Page], current: Page | None) -> None:
        """List these pages, with the one on show marked."""
        while len(self.buttons) < len(pages):
            self._column.addWidget(button := PageButton())
            button.clicked.connect(partial(self._choose, len(self.buttons)))
            self.buttons.append(button)
        if pages != self.pages:
            self.pages = pages
            self._forget_verdicts(True)
        for index, button in enumerate(self.buttons):
            button.setVisible(index < len(pages))
        for page, button in zip(pages, self.buttons, strict=False):
            button.name.setText(page.label or page.title)
            button.setAccessibleName(button.name.text())
            button.setChecked(page == current)
        self.setVisible(len(pages) > 1)
        self._may_compute = False
        self._redraw()

    def _choose(self, index: int) -> None:
        self.chosen.emit(self.pages[index])

    def _forget_verdicts(self, is_other_run: bool) -> None:
        self._may_compute = False
        if is_other_run:
            for button in self.buttons:
                button.verdict.show_verdicts((), self._workspace.theme)

    def _compute_if_idle(self) -> None:
        if self._workspace.analyst.busy:
            self._rest.start(VERDICTS_AFTER_MS)
        else:
            self._may_compute = True
            self._redraw()

    def _redraw(self) -> None:
        if len(self.pages) > 1:
            self._workspace.turns.do(self._draw_now)

    def _draw_now(self) -> Task[None]:
        workspace, pages = self._workspace, self.pages
        is_of_seeds = any(page.compares for page in pages)
        name = "findings-seeds" if is_of_seeds else "findings"
        states = yield from self._read(name, {page.lead for page in pages})
        if pages is not self.pages:
            return
        for page, button in zip(pages, self.buttons, strict=False):
            own = [state for state in states if state.card.view == page.lead]
            answers = [state.outcome for state in own if isinstance(state.outcome, CardAnswer)]
            verdicts: list[Verdict] = [verdict for a in answers for verdict in a.verdicts]
            button.verdict.show_verdicts(
                verdicts if own[len(answers) :] == [] else (), workspace.theme
            )
            button.setToolTip(plain_tip("\n".join(a.answer_and_evidence[0] for a in answers)))
        is_training = workspace.run is None or workspace.run.status == "training"
        if not (is_training or is_of_seeds) and (waiting := next_to_compute(states)):
            if self._may_compute:
                waiting.is_urgent, waiting.later = False, []
                workspace.analyst.require(waiting, self._redraw)
            else:
                self._rest.start(VERDICTS_AFTER_MS)

    def _read(self, name: str, views: set[str]) -> Task[list[CardState]]:
        workspace, run = self._workspace, self._workspace.run
        if run is None or not run.study.has("episodes"):
            return []
        view, analyses = run.study.view(name), workspace.analyst.analyses
        read = partial(
            read_cards, analyses, view, workspace.runs_for(view), workspace.pinned, views
        )
        try:
            return (yield from workspace.compute(read))
        except Exception:  # the panels say what is wrong
            return []
