"""The one selection that every panel follows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from workbench.analysis.neuron_table import suggested_neuron
from workbench.comparison.side_by_side import Pair, Side
from workbench.compute.jobs import NotReady, without_waiting
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.export.recipe import Beside, RunSource
from workbench.gui.drawing import draw_or_wait
from workbench.gui.job_runner import JobRunner, Waiting
from workbench.gui.playback.marks import EpisodeMarks, marks_of
from workbench.gui.runs.colours import RunColours
from workbench.gui.theme import Theme
from workbench.gui.turns import Turns
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Branch, Selection
from workbench.plots.view import View
from workbench.runs.study import IMPORTED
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


class Workspace(QObject):
    """The run, the selection and the step that are on show.

    Attributes:
        turns: Spreads the panels' drawing over the turns of the event loop.
        analyst: Runs the analyses that the views need.
        ticked: The runs that are ticked in the list.
        experiment_runs: All the runs of the experiment that `run` belongs to.
        left_out: The folders of the seeds that the user has left out.
        steps: The length of the episode on show, or of the longer of two; 0 if there is none.
        second: What is pinned, if anything.
        pair: The two episodes, unless the second is what is on show anyway.
        pair_problem: Why what is pinned cannot be shown.
        marks: What happens in them, for the timeline.
        span: The steps that are looped and exported.
        colours: Of the runs and the arms.
    """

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
        self.analyst = JobRunner(self, is_asking=lambda: self.turns.busy)
        self.analyst.analysis_ended.connect(self._take_in)
        self.changed.connect(self.analyst.forget_required)  # before any panel draws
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
        self._wanted_step: int | Literal["opening", "failure"] | None = None  # once it is played
        self.second: Second | None = None
        self.pair: Pair | None = None
        self.pair_problem = ""
        self.marks = EpisodeMarks()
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

    def draw(self, view: View, urgently: bool = False) -> Plot | Table:
        """Draw a view of what is on show. Raises `Waiting` until its analyses are ready."""
        if self.run is None:
            raise WorkbenchError(self.problem)
        runs = self.runs_for(view)
        try:
            drawn = draw_or_wait(self.analyst, view, runs, self.pinned, self.pair, urgently)
        except Waiting as waiting:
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
        self._wanted_step = step
        self.refresh()

    def show_run(self, run: Run | None, problem: str = "") -> None:
        """Show another run.

        While something is pinned, a run that can have the same start keeps it, and the step.
        """
        before = Side(self.run, self.pinned) if self.run and self.second else None
        self.run = run
        self.problem = problem
        self.selection = Selection(episode=run.browser.first_episode() if run else 0)
        self._neuron_is_settled = False
        if not (before and self._keep_start(before)):
            self.step = 0
            self.steps = 0
            self.span = None
            self._wanted_step = "opening"
        self.refresh()

    def _keep_start(self, before: Side) -> bool:
        with suppress(WorkbenchError):
            if self.run and self.run.study is before.run.study:
                start = self.run.browser.same_start
                self.selection = start(self.selection, before.run, before.selection)
                return True
        return False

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

    def open_seed(self, seed: int) -> None:
        if self.run:
            self.select(self.run.browser.opening_seed(self.pinned, seed))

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
        self._wanted_step = None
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
        self.turns.begin()
        self._suggest_neuron()
        self._make_pair()
        self._measure()
        self.changed.emit()

    def _make_pair(self) -> None:
        self.pair = None
        self.pair_problem = ""
        second = self.second
        if not (self.run and second):
            return
        shown = self.run.path, self.checkpoint, self.selection.intervention
        if shown != (second.run.path, second.saved.checkpoint, second.saved.intervention):
            try:
                side = Side(self.run, self.pinned)
                self.pair = Pair.of(
                    side, second.run, second.saved.checkpoint, second.saved.intervention
                )
            except WorkbenchError as error:
                self.pair_problem = str(error)

    def _measure(self) -> None:
        """Find the episode's length and its marks, and keep the step and the span within it."""
        at_end = self.steps > 0 and self.step == self.steps - 1
        self.marks = EpisodeMarks()
        try:
            with without_waiting():
                if self.run:
                    self.marks = marks_of(self.pair or Side(self.run, self.pinned))
        except NotReady:
            return  # the step stays for when it has been played
        except Exception:
            self.marks = EpisodeMarks()  # the panels that need this episode say what is wrong
        self.steps = self.marks.steps
        wanted = self._wanted_step
        if self.steps and wanted is not None:
            named = {"opening": self.marks.opening, "failure": self.marks.failure}
            self.step = wanted if isinstance(wanted, int) else named[wanted]
            self._wanted_step = None
        elif at_end:  # someone who is looking at how an episode ends wants to see how the next does
            self.step = self.steps - 1
        self.step = max(min(self.step, self.steps - 1), 0)
        if self.span and self.span[1] >= self.steps:
            self.span = (self.span[0], self.steps - 1) if self.span[0] < self.steps - 1 else None

    def _suggest_neuron(self) -> None:
        """Show the most interesting neuron, until the user selects one."""
        if self.run and self.checkpoints and not self._neuron_is_settled:
            # It may have no hidden states. Any other fault is for the panels to report.
            with suppress(Exception), without_waiting():
                neuron, self._neuron_is_settled = suggested_neuron(self.run, self.pinned)
                self.selection = self.selection.with_neuron(neuron)
