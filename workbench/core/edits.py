"""The edits that a runner makes while it plays. Every intervention comes down to these.

A step of an episode goes as follows, and there are only two ways to edit its state.

1. A `StateMap` changes the state that is carried in from the step before.
2. The network updates its state. `NeuronValues` replace some neurons before anything reads them.
3. The network chooses an action, which a `ForcedAction` may replace.

`Edits` holds any number of them, together with a cut's changed weights.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.followers import Follower, told_task_steps
from workbench.core.policy import State, Weights

StateFunction = Callable[[int, State], State]  # from a step and the state that is carried into it


@dataclass(frozen=True, eq=False, kw_only=True)
class Timed:
    """When an edit acts.

    Attributes:
        first_step: Where it begins.
        last_step: Where it ends; None is the episode's end.
        only_at: [episode]: if given, each episode's one step within that range, or -1 for none.
    """

    first_step: int = 0
    last_step: int | None = None
    only_at: np.ndarray | None = None

    def acts_at(self, step: int) -> bool:
        """Return whether the edit acts at this step in any episode."""
        is_within = self.first_step <= step and (self.last_step is None or step <= self.last_step)
        return is_within and (self.only_at is None or step in self.only_at)

    def covers(self, steps: np.ndarray) -> np.ndarray:
        """Return [episode or 1, one of `steps`]: whether the edit acts there."""
        last = np.inf if self.last_step is None else self.last_step
        is_within = ((self.first_step <= steps) & (steps <= last))[None]
        return is_within if self.only_at is None else is_within & (self.only_at[:, None] == steps)

    def overlaps(self, other: "Timed") -> bool:
        """Return whether both edits act at some step of the same episode."""
        steps = np.array([max(self.first_step, other.first_step)])
        for edit in (self, other):
            if edit.only_at is not None:
                steps = np.unique(edit.only_at)
        return bool((self.covers(steps) & other.covers(steps)).any())

    def of_episodes(self, which: slice) -> Self:
        """Return the edit for one batch of the episodes."""
        return self if self.only_at is None else replace(self, only_at=self.only_at[which])

    def in_decisions(self, held_steps: int) -> Self:
        """Return the edit for an agent that decides once in `held_steps`, counted in decisions."""
        last, only_at = self.last_step, self.only_at
        if only_at is not None:
            only_at = np.where(only_at % held_steps == 0, only_at // held_steps, -1)
        return replace(
            self,
            first_step=-(-self.first_step // held_steps),
            last_step=None if last is None else last // held_steps,
            only_at=only_at,
        )


@dataclass(frozen=True, eq=False)
class NeuronValues(Timed):
    """Sets single neurons inside the step, so that all that reads them sees these values.

    Attributes:
        neurons: Columns of the hidden state.
        values: [episode or 1, step, len(neurons)]. NaN leaves a neuron as it is. Steps past the
            end reuse the last step.
    """

    neurons: Sequence[int]
    values: np.ndarray

    def of_episodes(self, which: slice) -> Self:
        return replace(super().of_episodes(which), values=_of_episodes(self.values, which))

    def in_decisions(self, held_steps: int) -> Self:
        return replace(super().in_decisions(held_steps), values=_every(self.values, held_steps))


@dataclass(frozen=True, eq=False)
class StateMap(Timed):
    """Replaces the state that is carried into a step by `matrix @ state + offset`.

    The step's own observation still enters, so only memory is changed. Nothing is carried into
    step 0. The variables are the runner's `carried_units`, which are usually its neurons.

    Attributes:
        matrix: [variable, variable]. None is a matrix of zeros, which discards the state.
        offset: [variable], [episode, variable] or [episode, step, variable]. Steps past the end
            reuse the last step, and where it has NaN the map does not act. None is 0, but with
            no matrix either, the map is a reset: the network forgets in its own way.

    Example:
        >>> import numpy as np, workbench
        >>> runner = workbench.open_run("capture").runner()
        >>> starts = runner.lab_starts[:50]
        >>> fading = StateMap(np.eye(40) / 2, first_step=5)
        >>> earned = [runner.rollout(starts, edit).episodes["reward"] for edit in (None, fading)]
        >>> bool(earned[1].mean() < earned[0].mean())
        True
    """

    matrix: np.ndarray | None = None
    offset: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("matrix", "offset", "only_at"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(given))

    @property
    def is_reset(self) -> bool:
        """Whether the map resets the state, as it does with neither a matrix nor an offset."""
        return self.matrix is None and self.offset is None

    def offsets_at(self, steps: np.ndarray) -> np.ndarray:
        """Return the offsets at `steps`, as [episode or 1, len(steps) or 1, variable or 1]."""
        offsets = self._offsets
        return offsets if offsets.shape[1] == 1 else _at_steps(offsets, steps)

    def covers(self, steps: np.ndarray) -> np.ndarray:
        has_offset = ~np.isnan(self.offsets_at(steps)).any(axis=2)
        return np.asarray(super().covers(steps) & has_offset)

    def of_episodes(self, which: slice) -> Self:
        offset = None if self.offset is None else _of_episodes(self._offsets, which)
        return replace(super().of_episodes(which), offset=offset)

    def in_decisions(self, held_steps: int) -> Self:
        """Return the map counted in decisions. Between two, it acts before the later one."""
        first, last, only_at = self.first_step, self.last_step, self.only_at
        if only_at is not None:
            is_kept = (first <= only_at) & (only_at <= (np.inf if last is None else last))
            only_at = np.where(is_kept, -(-only_at // held_steps), -1)
        return replace(
            self,
            offset=None if self.offset is None else _every(self._offsets, held_steps),
            first_step=-(-first // held_steps),
            last_step=None if last is None else -(-last // held_steps),
            only_at=only_at,
        )

    def require_valid(self, episodes: int, variables: int) -> None:
        """Raise `WorkbenchError` unless the map suits these numbers of episodes and variables."""
        require_range(self.first_step, self.last_step)
        matrix, offset, only_at = self.matrix, self.offset, self.only_at
        if any(part is not None and part.dtype.kind not in "biuf" for part in (matrix, offset)):
            raise WorkbenchError("A map's matrix and offset must be real numbers")
        if matrix is not None and matrix.shape != (variables, variables):
            raise WorkbenchError(
                f"A map's matrix must have the shape {(variables, variables)}, not {matrix.shape}"
            )
        if offset is not None and not (
            1 <= offset.ndim <= 3
            and offset.size
            and offset.shape[-1] == variables
            and len(self._offsets) in (1, episodes)
        ):
            raise WorkbenchError(
                f"A map's offset must have the shape ({variables},), ({episodes}, {variables}) or "
                f"({episodes}, steps, {variables}), not {offset.shape}"
            )
        if (matrix is not None and not np.isfinite(matrix).all()) or np.isinf(self._offsets).any():
            raise WorkbenchError("A map's matrix and offset must be finite")
        if only_at is not None and (only_at.shape != (episodes,) or only_at.dtype.kind != "i"):
            raise WorkbenchError(f"only_at needs a whole step for each of {episodes} episodes")

    @property
    def _offsets(self) -> np.ndarray:
        """The offset as [episode or 1, step, variable or 1]."""
        offset = np.zeros(1) if self.offset is None else self.offset
        return offset if offset.ndim == 3 else offset.reshape(-1, 1, offset.shape[-1])


@dataclass(frozen=True, eq=False)
class ForcedAction(Timed):
    """Gives the task this `action` [number] in place of the network's, in every episode."""

    action: np.ndarray


class EditTables(NamedTuple):
    """`Edits` as plain arrays for a compiled kernel. Those that it does not need have length 0.

    Attributes:
        imposed: [episode or 1, step, neuron], with NaN where a neuron is free.
        mapped: [map, episode or 1, step]: whether that map acts before the step.
        has_matrix: [map]
        matrices: [map, variable, variable]
        offsets: [map, episode or 1, step or 1, variable]
        forced: [step, number]: the action to take, or NaN.
    """

    imposed: np.ndarray
    mapped: np.ndarray
    has_matrix: np.ndarray
    matrices: np.ndarray
    offsets: np.ndarray
    forced: np.ndarray


@dataclass(frozen=True, eq=False)
class Edits:
    """All that is changed in some episodes. `Runner.play` gets this as its `override`.

    Attributes:
        values: Values to impose. No two set the same neuron at the same step.
        maps: Maps of the carried state, which act in this order.
        functions: A user's own changes to the carried state, which act in order after the maps.
        forced: Forced actions. No two act at the same step.
        weights: To use in place of the runner's, if any differ.
        followers: Are shown each step, in order, and may replace the state that it hands on.
    """

    values: tuple[NeuronValues, ...] = ()
    maps: tuple[StateMap, ...] = ()
    functions: tuple[StateFunction, ...] = ()
    forced: tuple[ForcedAction, ...] = ()
    weights: Weights | None = None
    followers: tuple[Follower, ...] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __add__(self, other: "Edits") -> "Edits":
        """Return both at once, or raise `WorkbenchError` if they contradict each other."""
        for ours, theirs in itertools.product(self.values, other.values):
            if (shared := set(ours.neurons) & set(theirs.neurons)) and ours.overlaps(theirs):
                raise WorkbenchError(f"Two interventions set neuron {min(shared)} at the same step")
        if any(ours.overlaps(theirs) for ours in self.forced for theirs in other.forced):
            raise WorkbenchError("Two interventions force an action at the same step")
        return Edits(
            self.values + other.values,
            self.maps + other.maps,
            self.functions + other.functions,
            self.forced + other.forced,
            other.weights or self.weights,
            self.followers + other.followers,
        )

    def at(self, steps: np.ndarray, count: int) -> np.ndarray:
        """Return the values to impose, as [episode or 1, one of `steps`, each of `count` neurons].

        They are NaN where a neuron is free.
        """
        covered = [edit.covers(steps) for edit in self.values]
        episodes = max(map(len, [*covered, *(edit.values for edit in self.values)]), default=1)
        imposed = np.full((episodes, len(steps), count), np.nan, np.float32)
        for edit, covers in zip(self.values, covered, strict=True):
            neurons, (rows, places) = np.array(edit.neurons, int), np.nonzero(covers)
            if edit.only_at is None:
                imposed[:, places[:, None], neurons] = _at_steps(edit.values, steps[places])
            else:
                sources = (
                    rows % len(edit.values),
                    np.minimum(steps[places], edit.values.shape[1] - 1),
                )
                imposed[rows[:, None], places[:, None], neurons] = edit.values[sources]
        return imposed

    def each_step(self, count: int) -> Iterator[np.ndarray | None]:
        """Yield `at` for step 0, 1 and so on, as [episode or 1, neuron]; None where all are free.

        Steps that impose the same values share one array.
        """
        imposed, before = None, list[NeuronValues]()
        for step in itertools.count():
            acting = [edit for edit in self.values if len(edit.neurons) and edit.acts_at(step)]
            varies = any(edit.only_at is not None or edit.values.shape[1] > 1 for edit in acting)
            if varies or acting != before:
                imposed = self.at(np.array([step]), count)[:, 0] if acting else None
            before = acting
            yield imposed

    def resets_at(self, steps: np.ndarray | int) -> np.ndarray:
        """Return, for each of `steps`, whether the state is reset before its update."""
        return _any_acts([edit for edit in self.maps if edit.is_reset], steps)

    def forces_at(self, steps: np.ndarray | int) -> np.ndarray:
        """Return, for each of `steps`, whether an action is forced there."""
        return _any_acts(self.forced, steps)

    def action_at(self, step: int) -> np.ndarray | None:
        """Return the action [number] that is forced at this step, if any."""
        return next((edit.action for edit in self.forced if edit.acts_at(step)), None)

    @property
    def action(self) -> np.ndarray | None:
        """The action [number] to take where `forces_at`, for a runner that can force only one."""
        if len({tuple(edit.action) for edit in self.forced}) > 1:
            raise WorkbenchError("This study's runner cannot force two different actions")
        return self.forced[0].action if self.forced else None

    def of_episodes(self, which: slice) -> "Edits":
        """Return the edits for one batch of the episodes."""
        return replace(
            self,
            values=tuple(edit.of_episodes(which) for edit in self.values),
            maps=tuple(edit.of_episodes(which) for edit in self.maps),
        )

    def in_decisions(self, held_steps: int) -> "Edits":
        """Return the edits for an agent that decides once in `held_steps`, counted in decisions."""
        return replace(
            self,
            values=tuple(edit.in_decisions(held_steps) for edit in self.values),
            maps=tuple(edit.in_decisions(held_steps) for edit in self.maps),
            forced=tuple(edit.in_decisions(held_steps) for edit in self.forced),
            followers=tuple(told_task_steps(each, held_steps) for each in self.followers),
        )

    def as_tables(self, steps: int, neurons: int, variables: int, numbers: int) -> EditTables:
        """Return the arrays for a kernel whose state has `variables`, and its action `numbers`."""
        every_step = np.arange(steps)
        covered = [edit.covers(every_step) & (every_step > 0) for edit in self.maps]
        offsets = [edit.offsets_at(every_step) for edit in self.maps]
        matrices = [np.zeros(1) if edit.matrix is None else edit.matrix for edit in self.maps]
        forced = np.full((steps if self.forced else 0, numbers), np.nan, np.float32)
        for edit in self.forced:
            forced[edit.covers(every_step)[0]] = edit.action
        return EditTables(
            self.at(every_step, neurons) if self.values else np.zeros((0, 0, 0), np.float32),
            _broadcast_and_stack(covered, (1, steps), bool),
            np.array([edit.matrix is not None for edit in self.maps], bool),
            _broadcast_and_stack(matrices, (variables, variables), np.float32),
            _broadcast_and_stack(offsets, (1, 1, variables), np.float32),
            forced,
        )


NO_EDITS = Edits()


def with_weights(override: Edits | None, weights: Weights | None) -> Edits:
    """Return the two arguments of `Runner.play` as one value."""
    return replace(override or NO_EDITS, weights=weights)


def require_range(first_step: int, last_step: int | None) -> None:
    """Raise `WorkbenchError` unless these steps are a range. A `last_step` of None has no end."""
    if first_step < 0 or (last_step is not None and last_step < first_step):
        raise WorkbenchError(f"Steps {first_step} to {last_step} are not a range")


def _any_acts(edits: Sequence[Timed], steps: np.ndarray | int) -> np.ndarray:
    acts = np.zeros(np.size(steps), bool)
    for edit in edits:
        acts |= edit.covers(np.ravel(steps)).any(axis=0)
    return acts.reshape(np.shape(steps))


def _at_steps(array: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Index [episode, step, ...] by `steps`. Those past the end reuse the last step."""
    return np.asarray(array[:, np.minimum(steps, array.shape[1] - 1)])


def _every(array: np.ndarray, held_steps: int) -> np.ndarray:
    """Return one step in `held_steps` of [episode, step, ...], far enough to include the last."""
    return _at_steps(array, np.arange(0, array.shape[1] + held_steps - 1, held_steps))


def _of_episodes(array: np.ndarray, which: slice) -> np.ndarray:
    return array[which] if len(array) > 1 else array


def _broadcast_and_stack(
    arrays: Sequence[np.ndarray], least: tuple[int, ...], dtype: type
) -> np.ndarray:
    """Stack arrays, after broadcasting them against each other and the shape `least`."""
    shape = np.broadcast_shapes(least, *(array.shape for array in arrays))
    stacked: np.ndarray = np.empty((len(arrays), *shape), dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[:] = array
    return stacked
