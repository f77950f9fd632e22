"""What a study can hand to the lab, where the lab's own defaults do not suit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.interventions import Intervention
from workbench.plots.plot import Column, Table


@dataclass(frozen=True, eq=False)
class ProbeData:
    """The rows that probes are fitted to.

    Attributes:
        episode: [row]
        step: [row]
        activity: [row, neuron]
        controls: What is probed in place of the activity, each [row, feature], by its label.
        targets: What is read out, each [row], by its name.
        window: How many steps share one probe.
        note: Sentences on how the rows were made.
        clips: Whether to keep each prediction within the range of the targets that were fitted.
        events: Besides the start, by name: the step [episode] of each, or -1. The first is the one
            to which probes are aligned at first.
        clock: [row]: equal where a clock reads the same, if that takes more than the step.
        untrained_units: [row, unit]: the control for a neuron's correlation.
        memoryless_activity: [row, feature]: what the network makes of each row's inputs with no
            memory, if it could be played again.
        needs_code: Whether only `memoryless_activity` can rule the observation out, because that is
            very large or never changes.
        focus: [row]: those of the probe that sums the others up, if not all.
        focus_name: Words for them.
    """

    episode: np.ndarray
    step: np.ndarray
    activity: np.ndarray
    controls: Mapping[str, np.ndarray]
    targets: Mapping[str, np.ndarray]
    window: int = 1
    note: str = ""
    clips: bool = False
    events: Mapping[str, np.ndarray] = field(default_factory=dict)
    clock: np.ndarray | None = None
    untrained_units: np.ndarray | None = None
    memoryless_activity: np.ndarray | None = None
    needs_code: bool = False
    focus: np.ndarray | None = None
    focus_name: str = "over whole episodes"


@dataclass(frozen=True)
class TaskSetting:
    """A number of the task that can be changed after training.

    Attributes:
        name: As `evaluate --set` takes it.
        trained: The lowest and the highest value that training had.
        values: The values to try, in ascending order.
    """

    name: str
    trained: tuple[float, float]
    values: Sequence[float]


@dataclass(frozen=True, eq=False)
class NeuronColumns:
    """Columns of the table of neurons, each with its values [neuron].

    Attributes:
        before: Columns of correlations, which stand before what a clamp costs.
        after: Columns that stand after that cost.
        note: Sentences that explain them.
    """

    before: Sequence[tuple[Column, np.ndarray]]
    after: Sequence[tuple[Column, np.ndarray]] = ()
    note: str = ""


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Recorded episodes, a legend's label for each, and a sentence on what they are."""

    episodes: Episodes
    labels: Sequence[str]
    note: str


@dataclass(frozen=True, eq=False)
class TrialSource:
    """The many unaltered episodes over which grouped views average.

    Attributes:
        episodes: With `hidden` and signals [row] among their steps, and conditions as their facts.
        keys: [episode]: the number with which `Selection.with_episode` opens each.
        note: A sentence that says which episodes they are.
        steps_per_row: For how many of the task's steps each row stands.
    """

    episodes: Episodes
    keys: np.ndarray
    note: str
    steps_per_row: int = 1


class LabReport(NamedTuple):
    """The lab's results as JSON values, and as tables for people, by the tables' names."""

    values: dict[str, Any]
    tables: dict[str, Table]
    intervention: Intervention | None = None

    def add_findings(self, *findings: str) -> None:
        """Add rows to the table of findings, which then stands after all the others so far."""
        earlier = self.tables.pop("findings", None)
        if rows := [*(earlier.rows if earlier else ()), *([finding] for finding in findings)]:
            self.tables["findings"] = Table([Column("Findings", numeric=False)], rows)


class Landmark(NamedTuple):
    """A step to mark on the timeline. `is_failure` is for the one where the episode goes wrong."""

    step: int
    name: str
    is_failure: bool = False
