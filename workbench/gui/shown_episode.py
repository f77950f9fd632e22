"""What the window itself says of the selected episode. It is read on the drawing thread."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from workbench.analysis.neuron_table import suggested_neuron
from workbench.comparison.side_by_side import Pair, Side
from workbench.compute.jobs import NotReady, without_waiting
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.export.recipe import Beside, RunSource
from workbench.gui.playback.marks import EpisodeMarks, marks_of
from workbench.plots.selection import Selection
from workbench.studies import Run


@dataclass(frozen=True)
class Second:
    """The network that plays beside the run on show, from the same start."""

    run: Run
    saved: Beside  # with its checkpoint named

    @classmethod
    def of(cls, run: Run, checkpoint: int | None, intervention: Intervention | None) -> "Second":
        number = run.resolve(checkpoint)
        return cls(run, Beside(run=RunSource.to(run), checkpoint=number, intervention=intervention))

    @classmethod
    def found(cls, saved: Beside) -> "Second":
        return cls.of(saved.run.find(), saved.checkpoint, saved.intervention)


class ShownEpisode(NamedTuple):
    """The selected episode, as the bars around the panels show it.

    Attributes:
        pair: The two episodes, if something is pinned that is not what is on show anyway.
        pair_words: A line that says which two they are, or why they cannot be shown.
        marks: What happens in them, for the timeline. None until they have been played.
        alteration: How the selection departs from what was saved.
    """

    pair: Pair | None = None
    pair_words: str = ""
    marks: EpisodeMarks | None = EpisodeMarks()
    alteration: str = ""


def read_episode(side: Side, second: Second | None) -> ShownEpisode:
    """Read the selected episode, and the same start of whatever is pinned."""
    pair, words, alteration = None, "", ""
    try:
        if second and (pair := _pair_with(side, second)):
            words = "A: {}. B: {}.".format(*pair.names)
    except WorkbenchError as error:
        words = f"What is pinned cannot be shown. {error}"
    with suppress(WorkbenchError):  # its folder has gone, which the panels say
        wording = side.run.wording
        notes = wording.task_note(side.selection), wording.alteration(side.selection)
        alteration = " ".join(filter(None, notes))
    marks = _marks_if_played(pair or side)
    return ShownEpisode(pair, (marks and marks.summary) or words, marks, alteration)


def same_start(side: Side, before: Side) -> Selection | None:
    """Return the selection of the start that was on show in another run, if this run has it."""
    with suppress(WorkbenchError):
        if side.run.study is before.run.study:
            return side.run.browser.same_start(side.selection, before.run, before.selection)
    return None


def neuron_to_show(side: Side) -> tuple[int, bool]:
    """Return the most interesting neuron, and whether that choice is final."""
    # It may have no hidden states. Any other fault is for the panels to report.
    with suppress(Exception), without_waiting():
        return suggested_neuron(side.run, side.selection)
    return side.selection.neuron, False


def _pair_with(side: Side, second: Second) -> Pair | None:
    checkpoint, intervention = second.saved.checkpoint, second.saved.intervention
    shown = side.run.path, side.selection.checkpoint, side.selection.intervention
    if shown == (second.run.path, checkpoint, intervention):
        return None
    return Pair.of(side, second.run, checkpoint, intervention)


def _marks_if_played(shown: Side | Pair) -> EpisodeMarks | None:
    try:
        with without_waiting():
            return marks_of(shown)
    except NotReady:
        return None
    except Exception:
        return EpisodeMarks()  # the panels that need this episode say what is wrong
