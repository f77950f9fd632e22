"""Facts of CarRacing-v3, and which tracks serve which purpose."""

from typing import Literal

from workbench.core.messages import Message

Simulator = Literal["fast", "gymnasium"]
WHERE: dict[Simulator, str] = {
    "fast": Message("the fast simulator"),
    "gymnasium": Message("stock CarRacing-v3"),
}

STEP_SECONDS = 1 / 50
STEP_COST = 0.1  # the reward lost at every step
EPISODE_STEPS = 1000
ZOOM_STEPS = 50  # at the start of an episode, while the camera zooms in
SOLVED = 900  # the mean return at which the task counts as solved
ROAD_HALF_WIDTH = 40 / 6
CONTROLS = ("steer", "gas", "brake")

MOST_HELD_OUT = 10_000

# A track is named by its seed. These ranges never meet, and a seed that a person would type into
# Gymnasium is always a held-out track.
_APART = 10**16
TRACKS_PER_SEED = 10**6


def held_out_tracks(count: int, seed: int = 0) -> range:
    """Return the seeds of the held-out tracks in the set that `seed` chooses."""
    return range(seed * MOST_HELD_OUT, seed * MOST_HELD_OUT + count)


def validation_tracks(count: int) -> range:
    """Return the seeds of the tracks that choose among the search's candidates."""
    return range(_APART, _APART + count)


def rollout_track(seed: int, index: int) -> int:
    """Return the seed of track `index` among the rollouts' tracks of the run `seed`."""
    return 2 * _APART + seed * TRACKS_PER_SEED + index


def search_track(seed: int, index: int) -> int:
    """Return the seed of track `index` among the search's tracks of the run `seed`."""
    return 3 * _APART + seed * TRACKS_PER_SEED + index
