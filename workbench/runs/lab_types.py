"""What a study can hand to the lab, where the lab's own defaults do not suit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.plots.plot import Column, Table
from workbench.runs.task_values import BOOLEANS, Value, require_distinct, value_text

_NEAR = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)  # times the trained value
_FROM_ZERO = {int: (0, 1, 2, 4, 8), float: (0.0, 0.1, 0.25, 0.5, 1.0)}
_YES_OR_NO = {"0": "false", "no": "false", "off": "false", "1": "true", "yes": "true", "on": "true"}

ALL_STEPS = "with one probe for all steps"  # as against a probe for each step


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
        previous_inputs: Which of "action" and "reward", of the step before, are inputs too.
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
    focus_name: str = ALL_STEPS
    previous_inputs: Sequence[str] = ()


@dataclass(frozen=True)
class TaskSetting:
    """A number or a category of the task that can be changed after training.

    Attributes:
        name: As `evaluate --set` takes it.
        trained: The lowest and the highest value that training had, or twice its category.
        values: The values to try unless the user gives others. Numbers are in ascending order.
    """

    name: str
    trained: tuple[Value, Value]
    values: Sequence[Value]

    @classmethod
    def around(cls, name: str, value: Value | None, choices: Sequence[str] = ()) -> Self:
        """Make a setting that was trained at one value. `choices` are a category's known words."""
        if value is None or isinstance(value, bool | str):
            word = value_text(value)
            words = BOOLEANS if isinstance(value, bool) else dict.fromkeys([*choices, word])
            return cls(name, (word, word), list(words))
        zero = _FROM_ZERO[int if isinstance(value, int) else float]
        setting = cls(name, (value, value), zero)
        return replace(setting, values=setting.multiples(_NEAR)) if value else setting

    @property
    def scale(self) -> float:
        """The trained number that is farthest from 0, or 0 for a category."""
        return max((end for end in self.trained if not isinstance(end, str)), key=abs, default=0)

    @property
    def is_categorical(self) -> bool:
        """Whether any value is a word, so that the values have no order."""
        return any(isinstance(value, str) for value in (*self.trained, *self.values))

    def multiples(self, factors: Sequence[float]) -> list[float]:
        """Return these multiples of the trained number. Those of an integer are integers."""
        scale = self.scale
        values = {float(value_text(float(scale * factor))) for factor in factors}
        return sorted({round(at) or scale for at in values} if isinstance(scale, int) else values)

    def is_trained_at(self, value: Value) -> bool:
        """Whether training had this value."""
        low, high = self.trained
        if isinstance(value, str) or isinstance(low, str) or isinstance(high, str):
            return value_text(value) == value_text(low)
        return low <= value <= high

    def with_values(self, values: Sequence[Value]) -> Self:
        """Return the setting with a user's values. Numbers are sorted; words keep their order."""
        own = replace(self, values=require_distinct(list(map(self._as_known, values))))
        has_words = any(isinstance(value, str) for value in own.values)
        return own if has_words else replace(own, values=sorted(own.values))

    def _as_known(self, value: Value) -> Value:
        """Spell a value as the task does. Any word is true in Python, so a switch takes few."""
        text = value_text(value).lower()
        if self.trained[0] in BOOLEANS:
            if (text := _YES_OR_NO.get(text, text)) not in BOOLEANS:
                raise WorkbenchError(f"{self.name} is true or false, not {value_text(value)}")
            return text
        if isinstance(value, str):
            alike = (known for known in self.values if str(known).lower() == text)
            return value if value in self.values else next(alike, value)
        return float(value) if isinstance(self.trained[0], float) else value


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


class ProbeOptions(NamedTuple):
    """What the user has told `probe`, for the methods that list it among their `options`.

    Attributes:
        named: The methods that were asked for, by name or by an option. They may do more work.
        condition: What sorts the episodes into groups, or "" for the method's default.
    """

    named: frozenset[str] = frozenset()
    condition: str = ""


class LabReport(NamedTuple):
    """The lab's results as JSON values, and as tables for people, by the tables' names."""

    values: dict[str, Any]
    tables: dict[str, Table]
    intervention: Intervention | None = None
    options: ProbeOptions = ProbeOptions()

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
