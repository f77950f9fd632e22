"""The search for the fewest components of the carried state that still earn the return."""

from collections.abc import Iterator

import numpy as np

from workbench.analysis.paired import mean_difference
from workbench.analysis.pruning_order import ENOUGH
from workbench.compute.jobs import Advance, Steps
from workbench.core.memory_moment import When
from workbench.core.runner import Runner, Starts
from workbench.core.state_components import state_components

RANDOM_SUBSPACES = 4

_ONE_BY_ONE = 8  # up to this many components, every number is tried
_NEARLY_ALL = 0.97  # of the return, for the components among which effects are measured
_MOST_BLOCKS = 16  # of components, whose effects are measured in one round
_USUAL_PLAYS = 20  # for the progress bar


class Player:
    """Plays some starts with only part of the carried state kept, and no set of components twice.

    An *order* is [component], with the first to be kept first. Returns are [episode].

    Args:
        unaltered: The returns with the whole state, if they are known.
    """

    def __init__(
        self, runner: Runner, starts: Starts, when: When, unaltered: np.ndarray | None = None
    ) -> None:
        self._runner, self._starts = runner, starts
        self._fitted = state_components(runner, when)
        self._only_at = when.steps_in(runner, starts)
        self.count = len(self._fitted.shares)
        if unaltered is None:
            unaltered = runner.metrics[0].values(runner.rollout(starts))
        self.whole = unaltered
        self.none = self._play(self._fitted.axes[:, :0])
        self._known = {frozenset(range(self.count)): self.whole, frozenset[int](): self.none}

    def _play(self, axes: np.ndarray, episodes: slice = np.s_[:]) -> np.ndarray:
        edit = self._fitted.keeping(axes, self._only_at).of_episodes(episodes)
        return self._runner.metrics[0].values(self._runner.rollout(self._starts[episodes], edit))

    def returns(self, kept: np.ndarray) -> Steps[np.ndarray]:
        """Return what is earned with these components."""
        if (key := frozenset(kept.tolist())) not in self._known:
            yield Advance(len(self._known), len(self._known) + _USUAL_PLAYS)
            self._known[key] = self._play(self._fitted.axes[:, sorted(key)])
        return self._known[key]

    def random_returns(self, size: int) -> np.ndarray:
        """Return what is earned in random subspaces, each of which has its share of the starts."""
        if size in (0, self.count):
            return self.whole if size else self.none
        parts = min(RANDOM_SUBSPACES, len(self._starts))
        returns = np.empty(len(self._starts))
        for part in range(parts):
            drawn = np.random.default_rng(part).standard_normal((size, self.count))
            returns[part::parts] = self._play(np.linalg.qr(drawn.T)[0], np.s_[part::parts])
        return returns

    def earns(self, kept: np.ndarray, share: float) -> Steps[bool]:
        """Whether these components earn `share` of what lies between none and all."""
        earned = (yield from self.returns(kept)).mean() - self.none.mean()
        return bool(earned >= share * (self.whole.mean() - self.none.mean()))

    def fewest(self, order: np.ndarray, tried: set[int] | None = None) -> Steps[int]:
        """Return the fewest components that are enough, and add each number that it tries.

        Past `_ONE_BY_ONE` it doubles the number and then bisects, so one fewer is never enough.
        """
        tried = set() if tried is None else tried
        short, enough = 0, self.count
        while enough - short > 1:
            size = short + 1 if short < _ONE_BY_ONE else min(2 * short, (short + enough) // 2)
            tried.add(size)
            if (yield from self.earns(order[:size], ENOUGH)):
                enough = size
            else:
                short = size
        return enough

    def order_of_effect(self) -> Steps[np.ndarray]:
        """Sort the leading components by the return that is lost without each.

        Leading components are those that together earn nearly everything. If they are many, they
        are first sorted in blocks. Those with no clear effect stay in the order of variance.
        """
        order, before = np.arange(self.count), self.count + 1
        while True:
            for size in doublings(self.count):
                if (yield from self.earns(order[:size], _NEARLY_ALL)):
                    break
            if not 1 < size < before:
                return order
            leading, costs = np.sort(order[:size]), []
            blocks = np.array_split(leading, min(size, _MOST_BLOCKS))
            with_all = yield from self.returns(leading)
            for block in blocks:
                without = yield from self.returns(np.setdiff1d(leading, block))
                cost = mean_difference(with_all - without)
                costs.append(cost.value if cost.value > (cost.high - cost.value) / 2 else 0)
            by_cost = np.argsort(np.negative(costs), kind="stable")
            order[:size] = np.concatenate([blocks[index] for index in by_cost])
            if len(blocks) == size:
                return order
            before = size


def doublings(count: int) -> Iterator[int]:
    """Yield 1, 2, 4 and so on, and last `count`."""
    yield from (2**power for power in range((count - 1).bit_length()))
    yield count
