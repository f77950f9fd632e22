"""Racing runs that train in seconds."""

from threading import Event
from unittest.mock import patch

import gymnasium
import numpy as np

SMALL = {
    "rollouts": 36,
    "rollout_steps": 900,  # 14 to a file
    "held_steps": 20,
    "rollouts_per_track": 7,
    "pilot_share": 0,
    "vae_rollouts": 20,
    "epochs": 2,
    "latent": 5,
    "hidden": 7,
    "iterations": 9,
    "rnn_batch": 14,
    "vae_data": "cut",
    "generations": 6,
    "population": 6,
    "tracks_per_solution": 2,
    "search_tracks": 4,
    "track_choice": 2,
    "validate_every": 2,
    "validation_tracks": 3,
    "checkpoints": 2,
    "saved_episodes": 1,
    "saved_rollouts": 2,
    "held_out_tracks": 2,
}
SHORT_EPISODE = 24


def short_stock_episodes():
    """Stock episodes take nearly all of a small run's time. Holds for this process alone."""
    return patch(
        "workbench.racing.stock.environment",
        lambda: gymnasium.make("CarRacing-v3", max_episode_steps=SHORT_EPISODE),
    )


def log_of(folder, stage):
    return folder / ("events.jsonl" if stage == "search" else f"stages/{stage}/log.jsonl")


def lines_in(folder, stage):
    log = log_of(folder, stage)
    return log.read_text().count("\n") if log.exists() else 0


class StopIn(Event):
    """A stop flag that sets itself once a stage has logged this many lines."""

    def __init__(self, folder, stage, lines=1):
        super().__init__()
        self.is_set = lambda: lines_in(folder, stage) >= lines


def assert_same_agent(one, other):
    for ours, theirs in (
        (one.weights(), other.weights()),
        (one.metrics, other.metrics),
        (one.episodes(), other.episodes()),
        (one.stage("held_out").log("score"), other.stage("held_out").log("score")),
    ):
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert np.asarray(ours[name]).tobytes() == np.asarray(theirs[name]).tobytes(), name
