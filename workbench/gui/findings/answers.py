"""Reading the cards' answers, on the drawing thread, as far as their analyses have come."""

from collections.abc import Container
from typing import NamedTuple

from workbench.compute.jobs import NotReady, without_waiting
from workbench.core.errors import WorkbenchError
from workbench.gui.drawing import Analyses, Waiting
from workbench.plots.cards import Card, CardAnswer
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.studies import Run


class CardState(NamedTuple):
    """A card with its answer, or else with what it waits for or what went wrong."""

    card: Card
    outcome: CardAnswer | Exception

    @property
    def is_waiting(self) -> bool:
        """Whether its analysis is still to be done."""
        return isinstance(self.outcome, Waiting) and not self.outcome.halted


def read_cards(
    analyses: Analyses,
    view: View,
    runs: list[Run],
    selection: Selection,
    leading_to: Container[str] | None = None,
) -> list[CardState]:
    """Return the state of each of a view's cards, or of those that lead to the named views."""
    assert view.cards
    cards = view.cards(runs, selection)
    wanted = [card for card in cards if leading_to is None or card.view in leading_to]
    return [CardState(card, _outcome(analyses, card)) for card in wanted]


def next_to_compute(states: list[CardState]) -> Waiting | None:
    """Return what the first unanswered card waits for. Free workers may begin on the later ones.

    The first analysis runs alone. It may find further files of the user's, which go into the key of
    every later one.
    """
    outcomes = [state.outcome for state in states if state.is_waiting]
    waiting = [outcome for outcome in outcomes if isinstance(outcome, Waiting)]
    if not waiting:
        return None
    first = waiting[0]
    if len(waiting) < len(states):
        jobs = [job for own in waiting for job in (own.job, *own.later)]
        first.later = list(dict.fromkeys(jobs))[1:]
    first.is_urgent = True
    return first


def why_not_played(run: Run, checkpoint: int | None) -> WorkbenchError | None:
    """Return the reason why the questions that play the task again are left out, if they are."""
    try:
        run.lab_setup.require_runner(run.resolve(checkpoint))
    except WorkbenchError as error:
        return error
    return None


def _outcome(analyses: Analyses, card: Card) -> CardAnswer | Exception:
    missing = [job for job in card.jobs if not job.ready]
    try:
        if not missing:
            with without_waiting():
                return card.answer()
    except NotReady as error:
        missing = [error.job]
    except WorkbenchError as error:
        return error
    job, *later = missing
    waiting = Waiting(job, analyses.why_halted.get(job), analyses.progress.get(job))
    waiting.later = later
    return waiting
