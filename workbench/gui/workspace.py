"""The one selection that every panel follows."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from workbench.core.errors import WorkbenchError
from workbench.gui.analyst import Analyst
from workbench.gui.theme import Theme
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.runs.study import IMPORTED
from workbench.studies import Run, study_of


class Workspace(QObject):
    changed = Signal()  # views must be drawn again
    stepped = Signal()  # only the step moved
    restyled = Signal()

    def __init__(self, theme: Theme, parent: QObject) -> None:
        super().__init__(parent)
        self.theme = theme
        self.analyst = Analyst(self)
        self.analyst.changed.connect(self.changed)
        self.changed.connect(self.analyst.forget_wishes)  # before any panel draws
        self.run: Run | None = None
        self.ticked: list[Run] = []
        self.kin: list[Run] = []  # the runs of its experiment
        self.problem = ""  # why there is no run
        self.selection = Selection()
        self.checkpoints: list[int] = []
        self.step = 0
        self.steps = 0

    @property
    def checkpoint(self) -> int | None:
        """The one on show. While a run trains and the selection follows it, this moves on."""
        if self.selection.checkpoint is None and self.checkpoints:
            return self.checkpoints[-1]
        return self.selection.checkpoint

    @property
    def checkpoint_index(self) -> int:
        return 0 if self.checkpoint is None else self.checkpoints.index(self.checkpoint)

    @property
    def pinned(self) -> Selection:
        return replace(self.selection, checkpoint=self.checkpoint)

    def draw(self, view: View) -> Plot | Table:
        if self.run is None:
            raise WorkbenchError(self.problem)
        if view.needs and (job := view.needs(self.run, self.pinned)):
            self.analyst.require(job)
        runs = self.runs_for(view)
        leading = {shared.name: shared for shared in study_of(runs).views}
        return leading.get(view.name, view).draw(runs, self.pinned)

    def runs_for(self, view: View) -> list[Run]:
        if view.takes == "experiment":
            return self.compared()
        return self._same_study([self.run, *self.ticked * (view.takes == "overlay")])

    def compared(self) -> list[Run]:
        return self._same_study([*self.kin, self.run, *self.ticked])

    def _same_study(self, runs: list[Run | None]) -> list[Run]:
        """Beside an imported curve, the first of our studies that is ticked."""
        known = {each.path: each for each in runs if each}.values()
        ours = [
            each.study.name for each in (self.run, *known) if each and each.study.name != IMPORTED
        ]
        return [each for each in known if each.study.name in (IMPORTED, *ours[:1])]

    def restore(self, selection: Selection, step: int) -> None:
        self.selection = selection
        self.refresh()
        self.go_to_step(step)

    def show_run(self, run: Run | None, problem: str = "") -> None:
        self.run, self.problem, self.step, self.steps = run, problem, 0, 0
        self.selection = Selection(episode=run.study.first_episode(run) if run else 0)
        self.refresh()

    def select(self, selection: Selection) -> None:
        """Take what a view proposes. The checkpoint stays, and so does following the latest."""
        proposed = replace(selection, checkpoint=self.selection.checkpoint, opens_at=None)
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
        step = max(min(step, self.steps - 1), 0)
        if step != self.step:
            self.step = step
            self.stepped.emit()

    def refresh(self) -> None:
        """Take in a new selection, or what a trainer has written since."""
        at_end = self.steps > 0 and self.step == self.steps - 1
        self.checkpoints = self.run.checkpoints() if self.run else []
        if self.selection.checkpoint not in self.checkpoints:
            self.selection = replace(self.selection, checkpoint=None)
        try:
            self.steps = self.run.study.steps(self.run, self.pinned) if self.run else 0
        except Exception:
            self.steps = 0  # the panels that need this episode say what is wrong
        # Someone who is looking at how an episode ends wants to see how the next one does.
        self.step = max(self.steps - 1 if at_end else min(self.step, self.steps - 1), 0)
        self.changed.emit()
