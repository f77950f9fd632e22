"""CMA-ES on the controller. Its course follows from the seed and the results that it is told."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.compute.blas import one_thread
from workbench.racing.config import RacingConfig
from workbench.racing.stages.common import RacingStream, generator
from workbench.racing.track_pool import TrackPool


class Evolution:
    """The search over controllers.

    Args:
        config: The run's settings.
        seed: The run's seed.
        tracks: The seeds of the tracks from which each generation draws its own.
        basis: [control, input, input]. CMA-ES varies a solution, and each row of the controller
            is the solution's times that control's matrix. With None they are the same.
    """

    def __init__(
        self,
        config: RacingConfig,
        seed: int,
        tracks: Sequence[int],
        basis: np.ndarray | None = None,
    ) -> None:
        self._config = config
        controls, inputs = config.controller_shape
        self._basis = np.array([np.eye(inputs)] * controls) if basis is None else basis
        self.pool = TrackPool(config.controller, seed, tracks)
        self._rng = generator(seed, RacingStream.SOLUTIONS)
        self.generation = 0
        self.restart(np.zeros(config.controller_shape), config.controller.sigma)

    @property
    def mean(self) -> np.ndarray:
        """The search's mean, as a controller [control, input]."""
        return np.asarray(self._controllers(self._cma.mean)[0])

    @property
    def sigma(self) -> float:
        """The search's step size."""
        return float(self._cma.sigma)

    def restart(self, mean: np.ndarray, sigma: float) -> None:
        """Start CMA-ES afresh around the controller `mean`, with the step size `sigma`."""
        with warnings.catch_warnings(action="ignore"):
            import cma

        options: dict[str, Any] = {
            "popsize": self._config.controller.population,
            "seed": np.nan,  # any number would set numpy's global state
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "signals_filename": "",
            "verb_log": 0,
            "verbose": -9,
        }
        if self._config.controller.sampling == "mirrored":
            options |= {"CMA_mirrors": options["popsize"] // 2, "CMA_mirrormethod": 0}
        solution = np.linalg.solve(self._basis.swapaxes(1, 2), mean[:, :, None])
        self._cma = cma.CMAEvolutionStrategy(solution.ravel(), sigma, options)

    def ask(self) -> tuple[np.ndarray, list[int]]:
        """Return the next generation's controllers, and the tracks that they all drive."""
        with one_thread():
            self._asked = self._cma.ask()
        return self._controllers(self._asked).astype(np.float32), self.pool.draw(self.generation)

    def tell(self, fitness: np.ndarray) -> None:
        """Update the search with the `fitness` [track, solution] of the last `ask`."""
        with one_thread(), warnings.catch_warnings(action="ignore"):  # of ties, which are no fault
            self._cma.tell(self._asked, (-fitness.mean(axis=0)).tolist())
        self._cma.sigma = max(self._cma.sigma, self._config.controller.least_sigma)
        self.pool.tell(fitness)
        self.generation += 1

    def _controllers(self, solutions: ArrayLike) -> np.ndarray:
        with one_thread():
            by_control = np.reshape(solutions, (-1, *self._config.controller_shape)).swapaxes(0, 1)
            return np.asarray((by_control @ self._basis).swapaxes(0, 1))
