"""`LabSetup`, which a study subclasses to describe its network to the lab."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.events import events_of
from workbench.core.info_words import word_signals
from workbench.core.runner import Runner
from workbench.plots.selection import Knob, Selection
from workbench.runs.lab_types import LabReport, NeuronColumns, ProbeData, Trajectories, TrialSource
from workbench.runs.parts import StudyPart, lack_error


class LabSetup(StudyPart):
    """Tells the lab a run's neurons and signals, and whether its task can be played again.

    Attributes:
        has_own_signals: Whether each run has its own signals, and not the study's `probe_targets`.
        checkpoints_share_neurons: Whether its checkpoints differ only in how they read the neurons.
        conditions: The names of the facts and signals of `trials` to offer for grouping, or None
            for those of the saved episodes.
    """

    has_own_signals = False
    checkpoints_share_neurons = False
    conditions: Sequence[str] | None = None

    def units(self) -> Sequence[UnitGroup]:
        """Return the groups of the hidden state, or raise `WorkbenchError` if it has none."""
        run, study = self.run, self.run.study
        units: Sequence[UnitGroup] = ()
        if study.has("episodes"):
            units = study.episodes(run, run.resolve(None)).units
        if not units:
            raise lack_error(run, "hidden states")
        return units

    def targets(self, checkpoint: int) -> Sequence[str]:
        """Return the names of the signals that probes read."""
        return list(self.run.study.probe_targets)

    def steerable_signals(self, checkpoint: int) -> Sequence[str]:
        """Return the names of the signals, in the runner's `steering_episodes`, to steer along."""
        return self.targets(checkpoint)

    def true_signals(self, checkpoint: int) -> Sequence[str]:
        """Return the names of the signals from which the state can be rebuilt."""
        if not self.has_own_signals:
            return self.targets(checkpoint)
        episodes = self.run.study.episodes(self.run, checkpoint)
        return [*self.targets(checkpoint), *word_signals(episodes)]

    def events(self, episodes: Episodes) -> dict[str, np.ndarray]:
        """Return the events to which views align these episodes, each with its step [episode]."""
        return events_of(episodes)

    def require_runner(self, checkpoint: int) -> None:
        """Raise `WorkbenchError` if the run cannot play its task again."""
        if not self.run.study.has("runner"):
            raise lack_error(self.run, "way to play its task again")

    def untrained_runner(self) -> Runner | None:
        """Return a runner for the run's network before any training, or None if it is unknown."""
        checkpoints = self.run.checkpoints()
        is_known = 0 in checkpoints and len(checkpoints) > 1 and not self.run.why_no_runner(0)
        return self.run.runner(0) if is_known else None

    def needs_much_memory(self, checkpoint: int) -> bool:
        """Whether each worker would take so much memory that `probe` starts none unless asked."""
        return False

    def access(self, checkpoint: int) -> Hashable:
        """Return a key for cached results, which changes with the user code that may run."""
        return None

    def prepare(self) -> Job[Any] | None:
        """Return a job, such as compiling, that a worker should do before `trajectories`."""
        return None

    def probe_data(self, checkpoint: int) -> ProbeData | None:
        """Return the rows to fit probes to, or None for the held-out or the saved episodes."""
        return None

    def neuron_columns(self, checkpoint: int) -> NeuronColumns | None:
        """Return columns for the table of neurons, or None for the correlations with signals."""
        return None

    def trajectories(self, selection: Selection) -> Trajectories | None:
        """Return the episodes to draw beside the selected one, or None for the first saved."""
        return None

    def trials(self, checkpoint: int) -> TrialSource | None:
        """Return the episodes for grouped views, or None for the saved ones. A worker calls it."""
        return None

    def steered_trials(self, checkpoint: int) -> TrialSource | None:
        """Return the runner's `test_starts` with the columns of `trials`, or None for a rollout."""
        return None

    def donor(self, selection: Selection) -> Knob:
        """Return the control for a patch's `donor`. Its default is what None stands for."""
        episode = self.run.study.episode(self.run, selection)
        start = self.run.runner(selection.checkpoint).start_of(episode)
        return Knob("seed", 0, 2**31 - 1, min(int(start[0]) + 1, 2**31 - 1), step=1)

    def lab_report(self, checkpoint: int, shared: LabReport) -> LabReport:
        """Add the study's own results to the `shared` ones that `workbench probe` gives."""
        return shared
