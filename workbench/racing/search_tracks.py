"""The tracks from which the search draws each generation's.

Tracks run anticlockwise, so sharp right-hand bends are rare. `track_choice` makes them common.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench.compute.workers import in_order
from workbench.racing.constants import search_track
from workbench.racing.stages.common import Training
from workbench.racing.tracks import make_tracks

_BEND_TILES = 8  # about as far as the frame shows
_TRACKS_PER_JOB = 40


def search_tracks(training: Training) -> list[int]:
    """Return the tracks' seeds. Each has the sharpest right bend of `track_choice` tracks."""
    settings = training.config.controller
    count = settings.search_tracks * settings.track_choice
    seeds = [search_track(training.seed, index) for index in range(count)]
    if settings.track_choice == 1:
        return seeds
    jobs = (
        partial(sharpest_right_bends, seeds[first : first + _TRACKS_PER_JOB])
        for first in range(0, count, _TRACKS_PER_JOB)
    )
    bends = np.concatenate(list(in_order(training.executor, jobs, training.stop)))
    sharpest = bends.reshape(-1, settings.track_choice).argmax(axis=1)
    return [seeds[index * settings.track_choice + choice] for index, choice in enumerate(sharpest)]


def sharpest_right_bends(seeds: Sequence[int]) -> np.ndarray:
    """Return the most that each track turns to the right within a few tiles, in radians."""
    headings = np.unwrap(make_tracks(seeds).pose[:, :, 2])
    return np.asarray(np.nanmax(headings[:, :-_BEND_TILES] - headings[:, _BEND_TILES:], axis=1))
