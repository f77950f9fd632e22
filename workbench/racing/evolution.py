"""CMA-ES, and the choice of each generation's tracks. Both follow from seed and fitness."""

import warnings

import numpy as np

from workbench.compute.blas import one_thread
from workbench.racing.config import RacingConfig
from workbench.racing.constants import search_track
from workbench.racing.stages.common import Stream, generator

_CRASHED = 880  # a lap that only missed a tile or two scores more
_LEAST_DIFFICULTY = 0.03  # so that an easy track still comes round again


class Evolution:
    def __init__(self, config: RacingConfig, seed: int) -> None:
        self._config, self._seed = config, seed
        self._difficulty = np.ones(config.controller.search_tracks)  # untried counts as hard
        self._rng = generator(seed, Stream.SOLUTIONS)
        self.generation = 0
        self.restart(np.zeros(config.controller_shape), config.controller.sigma)

    @property
    def mean(self) -> np.ndarray:
        return np.array(self._cma.mean).reshape(self._config.controller_shape)

    @property
    def sigma(self) -> float:
        return float(self._cma.sigma)

    def restart(self, mean: np.ndarray, sigma: float) -> None:
        with warnings.catch_warnings(action="ignore"):
            import cma

        options = {
            "popsize": self._config.controller.population,
            "seed": np.nan,  # any number would set numpy's global state
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "signals_filename": "",
            "verb_log": 0,
            "verbose": -9,
        }
        self._cma = cma.CMAEvolutionStrategy(mean.ravel(), sigma, options)

    def ask(self) -> tuple[np.ndarray, list[int]]:
        """The next generation's controllers, and the tracks that they all drive."""
        settings = self._config.controller
        with one_thread():
            self._asked = self._cma.ask()
        odds = self._difficulty**settings.hard_track_bias
        self._tracks = generator(self._seed, Stream.TRACKS, self.generation).choice(
            len(odds), settings.tracks_per_solution, replace=False, p=odds / odds.sum()
        )
        controllers = np.array(self._asked, np.float32).reshape(-1, *self._config.controller_shape)
        return controllers, [search_track(self._seed, int(track)) for track in self._tracks]

    def tell(self, fitness: np.ndarray) -> None:
        """`fitness` is [track, solution]."""
        with one_thread(), warnings.catch_warnings(action="ignore"):  # of ties, which are no fault
            self._cma.tell(self._asked, (-fitness.mean(axis=0)).tolist())
        self._difficulty[self._tracks] = (fitness < _CRASHED).mean(axis=1) + _LEAST_DIFFICULTY
        self.generation += 1
