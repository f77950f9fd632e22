"""The principal components of the carried state, and the intervention that keeps only some."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np

from workbench.core.arguments import as_items, as_whole_number
from workbench.core.edits import Edits, StateMap
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.memory_moment import When, carried_rows
from workbench.core.messages import Message, joined
from workbench.core.runner import BaseIntervention, Runner, Starts

if TYPE_CHECKING:
    from workbench.core.interventions import Names

MOST_VARIABLES = 2048

_ENOUGH_EPISODES, _ENOUGH_STEPS = 1000, 20_000  # on which to fit
_ROUNDING = 1e-6  # of a group's values, below which its spread is not magnified


@dataclass(frozen=True, eq=False)
class StateComponents:
    """The principal components of the states that other starts than the lab's carry at a moment.

    Attributes:
        means: [step, variable] at every step, so that a clock is in no component. At a single
            moment it is [1, variable].
        scale: [variable]: the spread of the variable's group, in which units the axes are given.
            An LSTM's c then weighs as much as its h, and rotating a group changes nothing.
        axes: [variable, component], orthonormal, with the largest variance first.
        shares: [component] of the variance.
    """

    means: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    shares: np.ndarray

    def keeping(self, axes: np.ndarray, only_at: np.ndarray | None) -> StateMap:
        """Return the map that keeps what lies along orthonormal `axes` [variable, k].

        The rest of the state is set to the mean. `only_at` is as in `StateMap`.
        """
        if not axes.shape[1]:
            return StateMap(offset=self.means[None], only_at=only_at)
        matrix = (self.scale[:, None] * axes) @ (axes.T / self.scale)
        return StateMap(matrix, (self.means - self.means @ matrix.T)[None], only_at=only_at)


_fitted: WeakKeyDictionary[Runner, dict[When, StateComponents]] = WeakKeyDictionary()


def state_components(runner: Runner, when: When) -> StateComponents:
    """Return the components at a resolved moment. The runner's last ones are cached."""
    if when not in _fitted.get(runner, {}):
        _fitted[runner] = {when: _fit(runner, when)}
    return _fitted[runner][when]


def usual_length(runner: Runner) -> float:
    """Return the mean number of steps in a few of the test starts' episodes."""
    return float(runner.rollout(runner.test_starts[:4]).lengths.mean())


def _fitting_starts(runner: Runner) -> Starts:
    """Return the test starts, or more if episodes are short.

    A chance correlation among few episodes tilts the components, so that dropping an unused one
    also damages the memory.
    """
    usual = len(runner.test_starts)
    if usual >= _ENOUGH_EPISODES:
        return runner.test_starts
    count = min(5 * usual, _ENOUGH_EPISODES, int(_ENOUGH_STEPS / usual_length(runner)))
    return runner.other_starts(count) if count > usual else runner.test_starts


def _fit(runner: Runner, when: When) -> StateComponents:
    sizes = [group.size for group in runner.carried_units]
    if sum(sizes) > MOST_VARIABLES:
        template = "The state has {count:,} variables, and the search takes up to {most:,}."
        raise Unanswerable(Message(template, count=sum(sizes), most=MOST_VARIABLES))
    rows = carried_rows(runner, _fitting_starts(runner), when)
    steps = rows.step if when.is_every_step else np.zeros_like(rows.step)
    states = rows.states.astype(float)
    means = np.zeros((steps.max() + 1, states.shape[1]))
    np.add.at(means, steps, states)
    means /= np.maximum(np.bincount(steps), 1)[:, None]
    states -= means[steps]
    covariance = states.T @ states / len(states)

    variances, largest = np.diag(covariance), np.abs(means).max(axis=0)
    groups = np.split(np.arange(len(variances)), np.cumsum(sizes)[:-1])
    spreads = np.array([np.sqrt(variances[group].mean()) for group in groups])
    varies = spreads > [_ROUNDING * largest[group].max() for group in groups]
    scale = np.repeat(np.where(varies, spreads, max(largest.max(), 1)), sizes)
    values, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
    values = np.maximum(values[::-1], 0)
    return StateComponents(means, scale, axes[:, ::-1], values / (values.sum() or 1))


@dataclass(frozen=True)
class KeepComponents(BaseIntervention):
    """Keeps some principal components of the carried state, and sets the rest to their means.

    Attributes:
        components: Their indices, from 0 for the one of the largest variance.
        event: With `step`, the moment, as in `When`.
    """

    components: tuple[int, ...]
    event: str = ""
    step: int = 0
    kind: Literal["keep components"] = field(default="keep components", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def __post_init__(self) -> None:
        given = {as_whole_number(item, "A component") for item in as_items(self.components)}
        object.__setattr__(self, "components", tuple(sorted(given)))

    def require_valid(self, count: int) -> None:
        if min(self.components, default=0) < 0:
            raise WorkbenchError(f"There is no component {self.components[0]}; the first is 0")

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        when = When(self.event, self.step).resolved(runner)
        fitted = state_components(runner, when)
        if (last := max(self.components, default=0)) >= (count := len(fitted.shares)):
            raise WorkbenchError(f"There is no component {last}; this state has 0 to {count - 1}")
        axes = fitted.axes[:, list(self.components)]
        return Edits(maps=(fitted.keeping(axes, when.steps_in(runner, starts)),))

    def words(self, names: "Names") -> str:
        """Describe what is kept in words, with the components numbered from 1."""
        kept = Message("only the mean state kept")
        if self.components:
            kept = Message("only PC {numbers} kept", numbers=_as_ranges(self.components))
        return joined(", ", kept, When(self.event, self.step).words if self.event else "")


def _as_ranges(indices: Sequence[int]) -> str:
    """Write rising indices as numbers from 1, such as "1–3, 5"."""
    runs = np.split(np.add(indices, 1), np.flatnonzero(np.diff(indices) > 1) + 1)
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
