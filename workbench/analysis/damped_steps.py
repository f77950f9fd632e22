"""Levenberg–Marquardt steps towards the states that an update moves least."""

import numpy as np

from workbench.compute.blas import one_scipy_thread
from workbench.core.dynamics import Dynamics

WIDE = 256  # variables, beyond which each Jacobian is used for several steps

_LEAST_GAIN = 0.01  # of the move, for which a further step from an old Jacobian counts as progress
_PATIENCE = 3  # further steps without progress


class DampedSteps:
    """The damped Gauss–Newton steps of some searches, from the update's Jacobians.

    Args:
        dynamics: The update.
        jacobians: [search, variable, variable], at each search's state.
        damping: [search]
        scale: [variable]: the units in which steps and moves are measured.

    Attributes:
        can_go_on: Whether the network is wide enough for `go_on` to pay.
    """

    def __init__(
        self, dynamics: Dynamics, jacobians: np.ndarray, damping: np.ndarray, scale: np.ndarray
    ) -> None:
        self._update, self._scale = dynamics.update, scale
        self.can_go_on = len(scale) > WIDE
        diagonal = np.arange(len(scale))
        slopes = jacobians * (scale / scale[:, None])
        slopes[:, diagonal, diagonal] -= 1
        self._across = slopes.swapaxes(1, 2)
        self._normal = self._across @ slopes
        floor = 1e-12 * (1 + self._normal[:, diagonal, diagonal].max(axis=1))
        self._normal[:, diagonal, diagonal] += np.maximum(damping, floor)[:, None]

    def first(self, moves: np.ndarray) -> np.ndarray:
        """Return the steps [search, variable], in units of the scale, for these moves."""
        gradients = self._across @ (moves / self._scale)[..., None]
        return np.asarray(-np.linalg.solve(self._normal, gradients)[..., 0])

    def go_on(self, states: np.ndarray, which: np.ndarray, most: int, memory: int) -> np.ndarray:
        """Take further steps from the same Jacobians.

        A Jacobian takes two updates for each variable, and a further step takes one. Anderson's
        acceleration makes up for the Jacobian's age, from what the last steps did to the move.

        Args:
            states: [search, variable], after the first steps.
            which: [search]: whether each is to go on.
            most: How many further steps each may take.
            memory: How many steps the acceleration draws on. With 0 there is none.

        Returns:
            The slowest state [search, variable] that each search has been at.
        """
        states = states.copy()
        for search in np.flatnonzero(which).tolist():
            states[search] = self._go_on(search, states[search], most, memory)
        return states

    @one_scipy_thread()
    def _go_on(self, search: int, state: np.ndarray, most: int, memory: int) -> np.ndarray:
        from scipy.linalg import lu_factor, lu_solve

        def move_at(state: np.ndarray) -> np.ndarray:
            return np.asarray((self._update(state[None])[0] - state) / self._scale)

        factor = lu_factor(self._normal[search], check_finite=False)
        path, moves = state[None], move_at(state)[None]
        best, least, stalls = state, np.linalg.norm(moves), 0
        for _ in range(most):
            shifts, changes = (np.diff(rows[-memory - 1 :], axis=0) for rows in (path, moves))
            mix = np.linalg.lstsq(changes.T, -moves[-1], rcond=1e-6)[0]
            gradient = self._across[search] @ (moves[-1] + mix @ changes)
            step = lu_solve(factor, gradient, check_finite=False)
            tried = path[-1] + mix @ shifts - step * self._scale
            size = np.linalg.norm(move := move_at(tried))
            stalls = 0 if size < (1 - _LEAST_GAIN) * least else stalls + 1
            if size < least:
                best, least = tried, size
            if stalls == _PATIENCE or not np.isfinite(size):
                break
            path, moves = np.vstack([path, tried]), np.vstack([moves, move])
        return best
