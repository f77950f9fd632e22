"""Which of the search's tracks each generation drives.

A good agent crashes on about one track in a hundred, so a search on ordinary tracks seldom meets a
crash, and trades safety for speed. Screening finds those tracks, and keeps them in the search.
"""

from collections.abc import Sequence

import numpy as np

from workbench.racing.config import ControllerConfig
from workbench.racing.stages.common import RacingStream, generator

SCREEN_EVERY = 10  # generations

_UNFINISHED = 880  # a lap that only missed a tile or two scores more
_LEAST_DIFFICULTY = 0.03  # so that an easy track still comes round again
_CRASHED = 800
_LEAST_FAILURE_WEIGHT = 0.01
_STILL_LEARNING = 0.2  # if a greater share of screened tracks fail, none of them stands out


class TrackPool:
    """Chooses each generation's tracks, from the seed and the results that it is told.

    Args:
        settings: The search's settings.
        seed: The run's seed.
        tracks: The seeds of the search's tracks.
    """

    def __init__(self, settings: ControllerConfig, seed: int, tracks: Sequence[int]) -> None:
        self._settings = settings
        self._seed = seed
        self._tracks = tracks
        self._difficulty = np.ones(len(tracks))  # untried counts as hard
        self._failure_weights = np.zeros(len(tracks))  # 0 unless the mean has crashed there

    def draw(self, generation: int) -> list[int]:
        """Draw the tracks that all solutions of this generation drive."""
        count = self._settings.tracks_per_solution
        rng = generator(self._seed, RacingStream.TRACKS, generation)
        odds = self._difficulty**self._settings.hard_track_bias
        self._drawn = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
        weights = self._failure_weights
        half = (count + generation % 2) // 2  # an odd count is rounded up and down in turn
        if failures := min(half, int(np.count_nonzero(weights))):
            failed = rng.choice(len(odds), failures, replace=False, p=weights / weights.sum())
            others = self._drawn[~np.isin(self._drawn, failed)]
            self._drawn = np.concatenate([failed, others])[:count]
        return [self._tracks[index] for index in self._drawn]

    def tell(self, fitness: np.ndarray) -> None:
        """Note how hard the last drawn tracks were, from `fitness` [track, solution]."""
        self._difficulty[self._drawn] = (fitness < _UNFINISHED).mean(axis=1) + _LEAST_DIFFICULTY
        is_failure = self._failure_weights[self._drawn] > 0
        crashed = (fitness[is_failure] < _CRASHED).mean(axis=1)
        self._failure_weights[self._drawn[is_failure]] = crashed + _LEAST_FAILURE_WEIGHT

    def to_screen(self, generation: int) -> list[int]:
        """Return the tracks that the search's mean drives after this generation; often none."""
        return [self._tracks[index] for index in self._screened(generation)]

    def tell_screening(self, generation: int, scores: np.ndarray) -> None:
        """Note where the mean crashed, from its `scores` [track] on the tracks of `to_screen`."""
        screened = self._screened(generation)
        crashed = scores < _CRASHED
        if crashed.mean() <= _STILL_LEARNING:
            self._failure_weights[screened] /= 2
            self._failure_weights[screened[crashed]] = 1

    def _screened(self, generation: int) -> np.ndarray:
        screenings, since = divmod(generation, SCREEN_EVERY)
        count = 0 if since else self._settings.tracks_per_screening
        return ((screenings - 1) * count + np.arange(count)) % len(self._tracks)
