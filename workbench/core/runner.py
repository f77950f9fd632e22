"""Playing a task again, with or without an intervention."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from workbench.core.episodes import Episodes, UnitGroup, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Clamp, Cut, Forget, Intervention, Patch, require_valid
from workbench.core.policy import Connection, Weights

Starts = np.ndarray  # [episode]: seeds, or records that fix all that is random about an episode


@dataclass(frozen=True)
class Metric:
    """One number for each episode, by which an intervention is judged.

    Attributes:
        name: Its key in JSON.
        title: Its heading in a table.
        values: Gives [episode], with NaN where it does not apply.
        format: Of its values in a table, after they have been multiplied by `scale`.
    """

    name: str
    title: str
    values: Callable[[Episodes], np.ndarray]
    format: str = ".2f"
    scale: float = 1


def returns(episodes: Episodes) -> np.ndarray:
    return episodes.episodes["reward"]


@dataclass(frozen=True, eq=False)
class Override:
    """What a clamp, a patch or `Forget` does to the hidden state.

    Attributes:
        values: [episode, step, len(neurons)]. NaN leaves a neuron unchanged. An episode axis of
            length 1 is broadcast, and steps past the end reuse the last step.
        resets: Whether the state goes back to the first one before each update within its steps.
    """

    neurons: Sequence[int]
    values: np.ndarray
    first_step: int = 0
    last_step: int | None = None
    resets: bool = False

    def _covers(self, steps: np.ndarray | int) -> np.ndarray:
        last = np.inf if self.last_step is None else self.last_step
        return np.asarray((self.first_step <= steps) & (steps <= last))

    def resets_at(self, steps: np.ndarray | int) -> np.ndarray:
        """For each of `steps`, whether the state is reset before its update."""
        return np.asarray(self._covers(steps) & self.resets)

    def at(self, steps: np.ndarray, count: int) -> np.ndarray:
        """[episode, one of `steps`, neuron] for a network of `count` neurons; NaN where free."""
        active = self._covers(steps)
        values = self.values[:, np.minimum(steps, self.values.shape[1] - 1)]
        imposed = np.full((len(values), len(steps), count), np.nan, np.float32)
        imposed[:, :, list(self.neurons)] = np.where(active[:, None], values, np.nan)
        return imposed


class Runner(ABC):
    """One network, ready to play its task. A subclass supplies `play`, and this does the rest.

    Attributes:
        units: The groups of its hidden state.
        held_out: Starts that training never saw, by the name of their condition. The lab uses the
            last, and an intervention's effect is given for each.
        metrics: The return first, then the study's own.
        weights: The arrays that `connections` name.
        connections: Those that can be drawn and cut.
    """

    units: Sequence[UnitGroup]
    held_out: Mapping[str, Starts]
    metrics: Sequence[Metric] = (Metric("reward", "Return", returns),)
    weights: Mapping[str, np.ndarray] = {}
    connections: Sequence[Connection] = ()

    @abstractmethod
    def play(
        self, starts: Starts, override: Override | None, weights: Weights | None, record: bool
    ) -> Episodes:
        """Play one episode from each start.

        Args:
            starts: [episode]
            override: When to reset the state before its update, and what to impose between the
                update and the choice of action.
            weights: To use in place of `self.weights`. An episode's first update keeps the
                original ones, because there is no earlier activity for a cut to remove.
            record: Whether to keep every step.
        """

    def rollout(
        self, starts: Starts, intervention: Intervention | None = None, *, record: bool = False
    ) -> Episodes:
        """Play one episode from each of `starts`. With `record`, every step is kept."""
        starts = np.asarray(starts)
        return self.play(starts, *self.resolve_intervention(starts, intervention), record)

    def resolve_intervention(
        self, starts: Starts, intervention: Intervention | None
    ) -> tuple[Override | None, Weights | None]:
        """For `play`: changed weights for a cut, and otherwise an override."""
        if intervention is None:
            return None, None
        require_valid(intervention, len(self.neuron_names))
        neurons = list(intervention.neurons)
        match intervention:
            case Cut():
                return None, self._cut(intervention)
            case Forget(first, last):
                return Override((), np.empty((1, 1, 0)), first, last, resets=True), None
            case Clamp(value=None):
                values = self.neuron_means[neurons][None, None]
            case Clamp(value=value):
                values = np.full((1, 1, len(neurons)), value)
            case Patch(donor=donor):
                donors = self._recorded(self.donor_starts(starts, donor))
                activity = donors.by_episode(donors.steps["hidden"][:, neurons])
                # An override repeats its last step, so this NaN ends the patch with its donor.
                values = np.pad(activity, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        return Override(neurons, values, intervention.first_step, intervention.last_step), None

    @property
    def lab_starts(self) -> Starts:
        """The starts from which the lab's numbers come."""
        return list(self.held_out.values())[-1]

    @cached_property
    def neuron_names(self) -> list[str]:
        return neuron_names(self.units)

    @cached_property
    def baseline(self) -> Episodes:
        """The recorded episodes from `lab_starts`, with no intervention."""
        return self.rollout(self.lab_starts, record=True)

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """[neuron], over all steps of the baseline."""
        return np.asarray(self.baseline.steps["hidden"].mean(axis=0, dtype=float))

    def start_of(self, episode: Episodes) -> Starts:
        """[1]: from where to play a saved episode again."""
        return episode.episodes["seed"]

    def donor_starts(self, starts: Starts, donor: float | None) -> Starts:
        """The starts that a patch copies from: the seed `donor` for all, or else each seed + 1."""
        if donor is None:
            return np.asarray(starts + 1)
        if donor < 0 or not float(donor).is_integer():
            raise WorkbenchError(
                f"A donor is a seed, which is a whole number from 0, not {donor:g}"
            )
        return np.array([int(donor)])

    @cached_property
    def _recent_recordings(self) -> LRUCache[bytes, Episodes]:
        return LRUCache(2)

    def _recorded(self, starts: Starts) -> Episodes:
        """A patch and all its controls copy from the same episodes."""
        if (key := starts.tobytes()) not in self._recent_recordings:
            self._recent_recordings[key] = self.rollout(starts, record=True)
        return self._recent_recordings[key]

    def _cut(self, cut: Cut) -> Weights:
        for connection in self.connections:
            if cut.receiver in connection.receivers:
                break
        else:
            receivers = [name for connection in self.connections for name in connection.receivers]
            outputs = ", ".join(name for name in receivers if isinstance(name, str)) or "none"
            raise WorkbenchError(f"There is no output {cut.receiver!r} to cut; they are {outputs}")
        weights = {name: array.copy() for name, array in self.weights.items()}
        row, senders = list(connection.receivers).index(cut.receiver), list(cut.neurons)
        if not cut.zero:
            mean_drive = weights[connection.weight][row, senders] @ self.neuron_means[senders]
            weights[connection.bias][row] += mean_drive
        weights[connection.weight][row, senders] = 0
        return weights
