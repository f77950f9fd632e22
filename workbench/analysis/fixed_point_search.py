"""Solving update(state) = state from many guesses at once, by the Levenberg–Marquardt method."""

import numpy as np

from workbench.analysis.damped_steps import DampedSteps
from workbench.core.dynamics import Dynamics

FURTHER_STEPS = 60  # from one Jacobian, in a wide network

_MOST_ITERATIONS = 40
_LEAPS = (15, 28)  # the iterations at which a search that has stalled takes Newton's full step
_SHRINKINGS = (8, 64, 512)  # of the nudge
_AGREEMENT = 0.02  # between two estimates of the derivatives
_SETTLING_STEPS = 200
# These are shares of a variable's scale. Most networks are float32.
_NUDGE = 2e-3  # for the derivatives
_LARGEST_MOVE = 3e-6  # in one step, of a state that counts as fixed
_NEAR = 2e-2
_FARTHEST = 1e3  # beyond this, a counter that never stops would stop by rounding
_SMALLEST_SCALE = 0.03  # of the median variable's


class Solver:
    """Finds the fixed points of an update, and the eigenvalues there.

    Each variable is measured on its own scale, which is the largest value that it visits.
    """

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics, self._update = dynamics, dynamics.update
        largest = np.abs(dynamics.visited).max(axis=0).astype(float)
        typical = np.quantile(largest[largest > 0], 0.5, method="lower") if largest.any() else 1.0
        self.scale = np.where(largest > 0, np.maximum(largest, _SMALLEST_SCALE * typical), typical)
        # A small variable is often a difference of large ones, and so has their rounding.
        self._rounding_scale = np.maximum(largest, typical)

    def solve(self, guesses: np.ndarray) -> np.ndarray:
        """Return the fixed points [point, variable] that some of `guesses` lead to."""
        states = guesses.astype(float)
        moves = self._moves(states)
        damping = np.full(len(states), 1e-3)
        for iteration in range(_MOST_ITERATIONS):
            # Going well past the tolerance brings the searches for one point close together.
            is_open = (self._excess(states, moves) > 0.1) & np.isfinite(moves).all(axis=1)
            is_open &= self._is_in_reach(states)
            leaping = (self._excess(states, moves) > 1) & (iteration in _LEAPS)
            if not (active := np.flatnonzero(is_open & (leaping | (damping < 1e4)))).size:
                continue
            leaps = leaping[active]
            jacobians, held = self.jacobians(states[active]), np.where(leaps, 0, damping[active])
            damped = DampedSteps(self._dynamics, jacobians, held, self.scale)
            steps = damped.first(moves[active])
            # At a slow point the move is small but not 0, and only a leap leads out.
            steps[leaps] /= np.maximum(np.abs(steps[leaps]).max(axis=1, keepdims=True), 1)
            tried = states[active] + steps * self.scale
            tried_moves = self._moves(tried)
            is_better = self._size(tried_moves) < self._size(moves[active])
            if damped.can_go_on:
                tried = damped.go_on(tried, is_better, FURTHER_STEPS, FURTHER_STEPS)
                tried_moves = self._moves(tried)
            taken = is_better | leaps
            states[active[taken]], moves[active[taken]] = tried[taken], tried_moves[taken]
            damping[active] *= np.where(is_better, 0.1, 30)
            damping[active[leaps]] = 1e-3
        return np.asarray(states[(self._excess(states, moves) <= 1) & self._is_in_reach(states)])

    def is_fixed(self, states: np.ndarray) -> np.ndarray:
        """Return whether each of `states` [state, variable] moves too little to tell from none."""
        return self._excess(states, self._moves(states)) <= 1

    def jacobians(self, states: np.ndarray) -> np.ndarray:
        """Return the update's Jacobians [state, variable, variable], by central differences."""
        return np.asarray(np.nan_to_num(np.add(*self._slopes(states, 1)) / 2, posinf=0, neginf=0))

    def eigenvalues(self, point: np.ndarray) -> np.ndarray | None:
        """Return the eigenvalues of the update's Jacobian at a point, or None if it is on a kink.

        The nudge shrinks until a smaller one, and one to either side, give the same derivatives.
        """
        relative = self.scale / self.scale[:, None]
        above, below = self._slopes(point[None], 1)
        for shrinking in _SHRINKINGS:
            jacobian, two_sides = (above + below)[0] / 2, (above - below)[0]
            above, below = self._slopes(point[None], shrinking)
            doubts = np.array([two_sides / 2, jacobian - (above + below)[0] / 2]) * relative
            if np.linalg.norm(doubts, axis=2).max() < _AGREEMENT * max(
                1, np.abs(jacobian * relative).max()
            ):
                return np.linalg.eigvals(jacobian)
        return None

    def growth(self, point: np.ndarray) -> float:
        """Return the factor by which small nudges grow in a step, at most. It needs no Jacobian."""
        size = _NUDGE * self._local_scale(point[None]) / 8
        nudges = np.random.default_rng(0).standard_normal((32, len(point)))
        nudges[:2] = [[1], [-1]]
        rest, factors = self._update(point[None]), []
        for _ in range(_SETTLING_STEPS):
            nudges /= np.maximum(np.linalg.norm(nudges, axis=1, keepdims=True), 1e-300)
            nudges = np.nan_to_num((self._update(point + nudges * size) - rest) / size)
            factors.append(np.maximum(np.linalg.norm(nudges, axis=1), 1e-300))
        return float(np.exp(np.log(factors[len(factors) // 2 :]).mean(axis=0).max()))

    def drifts(self, point: np.ndarray) -> bool:
        """Whether a move that is too small to see in one step adds up over many."""
        later = point[None]
        for _ in range(_SETTLING_STEPS):
            later = self._update(later)
        return bool(self._excess(point[None], later - point)[0] > _SETTLING_STEPS / 6)

    def _slopes(self, states: np.ndarray, shrinking: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the forward and the backward differences, each [state, variable, variable]."""
        variables = states.shape[1]
        nudges = _NUDGE * self._local_scale(states) / shrinking
        around, diagonal = np.repeat(states[:, None], 2 * variables + 1, 1), np.arange(variables)
        around[:, diagonal, diagonal] += nudges
        around[:, variables + diagonal, diagonal] -= nudges
        after = self._update(around.reshape(-1, variables)).reshape(around.shape)
        slopes = np.subtract(after[:, :-1], after[:, -1:], dtype=float)
        slopes /= np.hstack([nudges, -nudges])[..., None]
        above, below = np.split(slopes.swapaxes(1, 2), 2, axis=2)
        return above, below

    def _local_scale(self, states: np.ndarray) -> np.ndarray:
        """Return the scale [state, variable] for finite differences around each state.

        Near 0, a variable that is large elsewhere may bend within 1.
        """
        near = np.maximum(np.abs(states), np.median(np.abs(states), axis=1, keepdims=True))
        largest = np.maximum(self.scale, np.abs(states) / 10)
        return np.asarray(np.clip(near, np.minimum(self.scale, 1), largest))

    def distances(self, state: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the largest scaled difference in any variable from each of `others`."""
        return np.asarray(np.abs((others - state) / self.scale).max(axis=1))

    def is_new(self, point: np.ndarray, known: np.ndarray) -> bool:
        """Whether a fixed point differs from all the `known` ones.

        Two points count as one if they are near, and the states between them are fixed too.
        """
        near = known[self.distances(point, known) < _NEAR]
        if not len(near):
            return True
        if self.distances(point, near).min() < _NEAR / 1000:
            return False
        between = point + (near - point) / 3  # the middle may hold a third point
        return bool((self._excess(between, self._moves(between)) > 10).all())

    def _moves(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(self._update(states) - states)

    def _size(self, moves: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.norm(moves / self.scale, axis=1))

    def _excess(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Return each state's move [state], in multiples of the largest that counts as none."""
        near = np.maximum(np.abs(states), np.median(np.abs(states), axis=1, keepdims=True))
        scale = np.clip(near, np.minimum(self._rounding_scale, 1), 10 * self._rounding_scale)
        return np.asarray((np.abs(moves) / scale).max(axis=1) / _LARGEST_MOVE)

    def _is_in_reach(self, states: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(states) < _FARTHEST * self._rounding_scale).all(axis=1))
