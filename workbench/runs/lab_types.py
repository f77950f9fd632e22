"""What a study can hand to the lab, where the lab's own defaults do not suit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    """

    episode: np.ndarray
    step: np.ndarray
    activity: np.ndarray
    controls: Mapping[str, np.ndarray]
    targets: Mapping[str, np.ndarray]
    window: int = 1
    note: str = ""
    clips: bool = False


@dataclass(frozen=True, eq=False)
class NeuronColumns:
    """Columns of the table of neurons, each with its values [neuron].

    Attributes:
        before: They show correlation, and stand before what a clamp costs.
        after: They stand after it.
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


class LabReport(NamedTuple):
    """The lab's results as JSON values, and as tables for people, by the tables' names."""

    values: dict[str, Any]
    tables: dict[str, Table]
    intervention: Intervention | None = None
