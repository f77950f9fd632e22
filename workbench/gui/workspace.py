"""The one selection that every panel follows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from workbench.comparison.side_by_side import Pair, Side
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.gui import shown_episode
from workbench.gui.analyst import Analyst, Redraw
from workbench.gui.drawing import Waiting, draw_or_wait
from workbench.gui.playback.marks import EpisodeMarks
from workbench.gui.runs.colours import RunColours
from workbench.gui.shown_episode import Second, ShownEpisode
from workbench.gui.theme import Theme
from workbench.gui.turns import Outdated, Result, Task, Turns
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Branch, Selection
from workbench.plots.view import View
from workbench.runs.study import IMPORTED
from workbench.studies import Run


class Workspace(QObject):
    """The run, the selection and the step that are on show.

    A new selection takes effect at once, and `outdated` says so. Its episode is then read on the
    drawing thread, and `changed` follows when that is done.

    Attributes:
        turns: Does the window's reading and drawing, without holding it.
        subject: A value that differs whenever views would be drawn of something else.
        analyst: Runs the analyses that the views need.
        ticked: The runs that are ticked in the list.
        experiment_runs: All the runs of the experiment that `run` belongs to.
        left_out: The folders of the seeds that the user has left out.
        steps: The length of the episode on show, or of the longer of two; 0 if there is none.
        second: What is pinned, if anything.
        episode: What was last read of the selected episode, and of the one beside it.
        span: The steps that are looped and exported.
        colours: Of the runs and the arms.
    """

    outdated = Signal(bool)  # what is drawn is of an earlier subject; and whether of another run
    pages_found = Signal(list)  # for which the run has something
    changed = Signal()  # views must be drawn again
    stepped = Signal()  # only the step moved
    restyled = Signal()
    pointed = Signal()  # the mouse has come to another neuron or run
    span_changed = Signal()
    run_wanted = Signal(Selection)  # by its `opens_run`

    def __init__(self, theme: Theme, parent: QObject) -> None:
        super().__init__(parent)
        self.theme = theme
        self.turns = Turns(self)
        self.analyst = Analyst(self.turns, self)
        self.analyst.finished.connect(lambda: self.turns.do(self._read, first=True))
        self.analyst.interrupted.connect(self._take_in)
        self.changed.connect(self.analyst.forget_required)  # before any panel draws
        self.subject: tuple[object, ...] = ()
        self._runs_shown = 0
        self._needs_pages = self._needs_redraw = False
        self._start_of: Side | None = None  # another run's episode, whose start is to be kept
        self.run: Run | None = None
        self.ticked: list[Run] = []
        self.experiment_runs: list[Run] = []
        self.left_out: frozenset[Path] = frozenset()
        self.problem = ""  # why there is no run
        self.selection = Selection()
        self._neuron_is_settled = False
        self.checkpoints: list[int] = []
        self.step = 0
        self.steps = 0
        # The step to go to, once the episode has been played.
        self._wanted_step: int | Literal["opening", "failure", "parting"] | None = None
        self.second: Second | None = None
        self.episode = ShownEpisode()
        self.span: tuple[int, int] | None = None
        self.colours = RunColours()
        self.pointed_neuron: int | None = None
        self.pointed_run = ""

    @property
    def checkpoint(self) -> int | None:
        """The checkpoint on show. It moves on while the selection follows a run in training."""
        if self.selection.checkpoint is None and self.checkpoints:
            return self.checkpoints[-1]
        return self.selection.checkpoint

    @property
    def checkpoint_index(self) -> int:
        return 0 if self.checkpoint is None else self.checkpoints.index(self.checkpoint)

    @property
    def pinned(self) -> Selection:
        """The selection, with its checkpoint named even if it follows the latest."""
        return replace(self.selection, checkpoint=self.checkpoint)

    @property
    def pair(self) -> Pair | None:
        return self.episode.pair

    @property
    def marks(self) -> EpisodeMarks:
        return self.episode.marks or EpisodeMarks()

    def compute(self, function: Callable[[], Result]) -> Task[Result]:
        """Have the drawing thread call `function`. Raises `Outdated` if the subject has changed."""
        subject = self.subject
        try:
            result: Result = yield function
        except Exception:
            if subject is self.subject:
                raise
        if subject is not self.subject:
            raise Outdated
        return result

    def do_for_run(self, work: Callable[[], Task[None]]) -> None:
        """Queue what a click asks of the run on show. It is dropped if another run comes first."""
        shown = self._runs_shown
        self.turns.do(lambda: work() if shown == self._runs_shown else None)

    def draw(
        self, view: View, redraw: Redraw = lambda: None, urgently: bool = False
    ) -> Task[Plot | Table]:
        """Draw a view of what is on show, on the drawing thread.

        Until its analyses are ready, this starts them, raises `Waiting`, and calls `redraw` later.
        """
        if self.run is None:
            raise WorkbenchError(self.problem)
        arguments = self.analyst.analyses, view, self.runs_for(view), self.pinned, self.pair
        try:
            drawn = yield from self.compute(partial(draw_or_wait, *arguments))
        except Waiting as waiting:
            waiting.is_urgent |= urgently
            self.analyst.require(waiting, redraw)
            if isinstance(waiting.so_far, Plot):
                waiting.so_far = self.colours.apply_to(waiting.so_far)
            raise
        return self.colours.apply_to(drawn) if isinstance(drawn, Plot) else drawn

    def runs_for(self, view: View) -> list[Run]:
        if view.takes == "experiment":
            return self.compared_runs()
        overlaid = self.ticked if view.takes == "overlay" else []
        runs = self._same_study([self.run, *overlaid])
        return runs[:1] + self._mark_left_out(runs[1:])  # the run on show is always drawn

    def compared_runs(self) -> list[Run]:
        return self._mark_left_out(
            self._same_study([*self.experiment_runs, self.run, *self.ticked])
        )

    def _mark_left_out(self, runs: list[Run]) -> list[Run]:
        return [run.as_left_out() if run.path in self.left_out else run for run in runs]

    def _same_study(self, runs: list[Run | None]) -> list[Run]:
        """Keep the imported curves, and the runs of the first other study, without repeats."""
        known = {run.path: run for run in runs if run}.values()
        ours = [run.study.name for run in (self.run, *known) if run and run.study.name != IMPORTED]
        return [run for run in known if run.study.name in (IMPORTED, *ours[:1])]

    def restore(
        self, selection: Selection, step: int, second: Second | None, span: tuple[int, int] | None
    ) -> None:
        self.selection = replace(selection, opens_run="")
        self.second = second
        self.span = span
        self._neuron_is_settled = True
        self._start_of = None
        self._wanted_step = step
        self.refresh()

    def show_example(self, example: Selection) -> None:
        """Show an episode afresh. A `Branch` opens where its two episodes part."""
        self.second = self.span = None
        if isinstance(example, Branch) and self.run:
            self.second = Second.of(self.run, self.checkpoint, example.intervention)
            example = example.unaltered
        self._wanted_step = "parting" if example.opens_at is None else example.opens_at
        self.selection = replace(example, checkpoint=self.selection.checkpoint, opens_at=None)
        self._neuron_is_settled = True
        self.refresh()

    def show_run(self, run: Run | None, problem: str = "") -> None:
        """Show another run.

        While something is pinned, a run that can have the same start keeps it, and the step.
        """
        before = self._start_of or (Side(self.run, self.pinned) if self.run else None)
        self._start_of = before if run and self.second else None
        self._runs_shown += 1
        self.problem = problem
        self.selection = Selection(episode=run.browser.first_episode() if run else 0)
        self._neuron_is_settled = False
        if not self._start_of:
            self._go_to_opening()
        self.follow_run(run)

    def follow_run(self, run: Run | None) -> None:
        """Take the run on show as it is on disk now, when it may have other pages than before."""
        self.run = run
        self._needs_pages = True
        self.refresh()

    def _go_to_opening(self) -> None:
        self.step = self.steps = 0
        self.span = None
        self._wanted_step = "opening"

    def pin(self) -> None:
        """Keep what is on show as the second player, beside whatever is shown next."""
        if self.run and self.checkpoint is not None:
            self.second = Second.of(self.run, self.checkpoint, self.selection.intervention)
            self.refresh()

    def branch(self, intervention: Intervention) -> None:
        """Show the episode as it was, and beside it as it goes with this intervention."""
        if self.run and self.checkpoint is not None:
            self.second = Second.of(self.run, self.checkpoint, intervention)
            self.selection = replace(self.selection, intervention=None)
            self.refresh()

    def unpin(self) -> None:
        self.second = None
        self.refresh()

    def set_span(self, first: int, last: int) -> None:
        """Select the steps from `first` to `last`, in either order. Equal steps leave no span."""
        first, last = sorted(min(max(step, 0), self.steps - 1) for step in (first, last))
        self.span = (first, last) if first < last else None
        self.span_changed.emit()

    def point_at(self, neuron: int | None = None, run: str = "") -> None:
        if (neuron, run) != (self.pointed_neuron, self.pointed_run):
            self.pointed_neuron = neuron
            self.pointed_run = run
            self.pointed.emit()

    def open_at_failure(self, key: int) -> None:
        """Select an episode, and go to the step where it goes wrong."""
        self.selection = self.selection.with_episode(key)
        self._wanted_step = "failure"
        self.refresh()

    def open_seed(self, seed: int) -> Task[None]:
        if self.run:
            opening = partial(self.run.browser.opening_seed, self.pinned, seed)
            self.select((yield from self.compute(opening)))

    def select(self, selection: Selection) -> None:
        """Take the selection that a view proposes, but keep the checkpoint as it is."""
        if selection.opens_run:
            self.run_wanted.emit(selection)
            return
        if isinstance(selection, Branch) and selection.intervention:
            self.selection = replace(selection.unaltered, checkpoint=self.selection.checkpoint)
            self.branch(selection.intervention)
            return
        proposed = replace(selection, checkpoint=self.selection.checkpoint, opens_at=None)
        played = self.pair.a.selection.seed if self.pair and not proposed.task_changes else None
        if played is not None and proposed.seed == played and not self.selection.task_changes:
            # A saved episode is played again for as long as it is in a pair, but stays selected.
            proposed = replace(proposed, episode=self.selection.episode, seed=self.selection.seed)
        if proposed.neurons != self.selection.neurons or proposed.intervention:
            self._neuron_is_settled = True
        if proposed != self.selection:
            self.selection = proposed
            self.refresh()
        if selection.opens_at is not None:
            self.go_to_step(selection.opens_at)

    def select_episode(self, episode: int) -> None:
        self.select(self.selection.with_episode(episode))

    def select_checkpoint(self, index: int) -> None:
        index = min(max(index, 0), len(self.checkpoints) - 1)
        if self.checkpoints and index != self.checkpoint_index:
            latest = index == len(self.checkpoints) - 1
            self.selection = replace(
                self.selection, checkpoint=None if latest else self.checkpoints[index]
            )
            self.refresh()

    def go_to_step(self, step: int) -> None:
        is_unread = self._needs_redraw or self.episode.marks is None  # so `steps` is another's
        self._wanted_step = step if is_unread else None
        step = max(min(step, self.steps - 1), 0)
        if step != self.step:
            self.step = step
            self.stepped.emit()

    def refresh(self) -> None:
        """Take in a new selection, or what a trainer has written since."""
        self.checkpoints = self.run.checkpoints() if self.run else []
        if self.selection.checkpoint not in self.checkpoints:
            self.selection = replace(self.selection, checkpoint=None)
        self._take_in()

    def _take_in(self) -> None:
        self._needs_redraw = True
        self._note_subject()
        self.turns.do(self._read, first=True)

    def _note_subject(self) -> None:
        others = [[run.path for run in runs] for runs in (self.ticked, self.experiment_runs)]
        second = self.second and self.second.saved
        subject = self._runs_shown, self.pinned, second, others, self.left_out
        if subject != self.subject:
            is_other_run = subject[:1] != self.subject[:1]
            self.subject = subject
            self._needs_redraw = True
            self.outdated.emit(is_other_run)

    def _read(self) -> Task[None]:
        """Read what the panels and the bars need to know first, and then have them draw."""
        run, before = self.run, self.episode
        if run is None:
            self.episode = ShownEpisode()
        else:
            yield from self._find_pages(run)
            yield from self._settle_selection(run)
            reading = partial(shown_episode.read_episode, Side(run, self.pinned), self.second)
            self.episode = yield from self.compute(reading)
        if self._needs_redraw or self.episode.marks != before.marks:
            self._needs_redraw = False
            if self.episode.marks:  # or else the step stays for when it has been played
                self._fit_step(self.episode.marks)
            self.changed.emit()

    def _find_pages(self, run: Run) -> Task[None]:
        if self._needs_pages:
            try:
                pages = yield from self.compute(run.browser.pages_of)
            except WorkbenchError:  # the panels say what is wrong
                pages = run.study.pages
            self._needs_pages = run is not self.run  # it has trained on meanwhile
            self.pages_found.emit(list(pages))

    def _settle_selection(self, run: Run) -> Task[None]:
        """Keep the start of the run before, and suggest a neuron until the user selects one."""
        if self._start_of:
            finding = partial(shown_episode.same_start, Side(run, self.selection), self._start_of)
            if kept := (yield from self.compute(finding)):
                self.selection = kept
            else:
                self._go_to_opening()
            self._start_of = None
        if self.checkpoints and not self._neuron_is_settled:
            suggesting = partial(shown_episode.neuron_to_show, Side(run, self.pinned))
            neuron, is_final = yield from self.compute(suggesting)
            if not self._neuron_is_settled:
                self._neuron_is_settled = is_final
                self.selection = self.selection.with_neuron(neuron)
        self._note_subject()

    def _fit_step(self, marks: EpisodeMarks) -> None:
        """Take the episode's length, and keep the step and the span within it."""
        at_end = self.steps > 0 and self.step == self.steps - 1
        self.steps = marks.steps
        wanted = self._wanted_step
        if self.steps and wanted is not None:
            named = {"opening": marks.opening, "failure": marks.failure, "parting": marks.parting}
            self.step = wanted if isinstance(wanted, int) else named[wanted]
            self._wanted_step = None
        elif at_end:  # someone who is looking at how an episode ends wants to see how the next does
            self.step = self.steps - 1
        self.step = max(min(self.step, self.steps - 1), 0)
        if self.span and self.span[1] >= self.steps:
            self.span = (self.span[0], self.steps - 1) if self.span[0] < self.steps - 1 else None
