"""CMA-ES, and the choice of each generation's tracks. Both follow from seed and fitness."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.compute.blas import one_thread
from workbench.racing.config import RacingConfig
from workbench.racing.stages.common import Stream, generator

_CRASHED = 880  # a lap that only missed a tile or two scores more
_LEAST_DIFFICULTY = 0.03  # so that an easy track still comes round again


class Evolution:
    """The search over controllers.

    Args:
        config: The run's settings.
        seed: The run's seed.
        tracks: The seeds of those from which each generation draws its own.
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
        self._config, self._seed = config, seed
        controls, inputs = config.controller_shape
        self._basis = np.array([np.eye(inputs)] * controls) if basis is None else basis
        self._pool = tracks
        self._difficulty = np.ones(len(tracks))  # untried counts as hard
        self._rng = generator(seed, Stream.SOLUTIONS)
        self.generation = 0
        self.restart(np.zeros(config.controller_shape), config.controller.sigma)

    @property
    def mean(self) -> np.ndarray:
        """As a controller."""
        return np.asarray(self._controllers(self._cma.mean)[0])

    @property
    def sigma(self) -> float:
        return float(self._cma.sigma)

    def restart(self, mean: np.ndarray, sigma: float) -> None:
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
        """The next generation's controllers, and the tracks that they all drive."""
        settings = self._config.controller
        with one_thread():
            self._asked = self._cma.ask()
        odds = self._difficulty**settings.hard_track_bias
        self._tracks = generator(self._seed, Stream.TRACKS, self.generation).choice(
            len(odds), settings.tracks_per_solution, replace=False, p=odds / odds.sum()
        )
        controllers = self._controllers(self._asked).astype(np.float32)
        return controllers, [self._pool[track] for track in self._tracks]

    def tell(self, fitness: np.ndarray) -> None:
        """`fitness` is [track, solution]."""
        with one_thread(), warnings.catch_warnings(action="ignore"):  # of ties, which are no fault
            self._cma.tell(self._asked, (-fitness.mean(axis=0)).tolist())
        self._cma.sigma = max(self._cma.sigma, self._config.controller.least_sigma)
        self._difficulty[self._tracks] = (fitness < _CRASHED).mean(axis=1) + _LEAST_DIFFICULTY
        self.generation += 1

    def _controllers(self, solutions: ArrayLike) -> np.ndarray:
        with one_thread():
            by_control = np.reshape(solutions, (-1, *self._config.controller_shape)).swapaxes(0, 1)
            return np.asarray((by_control @ self._basis).swapaxes(0, 1))
