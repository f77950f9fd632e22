"""Which frames each network receives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from workbench.racing.config import FilterConfig, RacingConfig


class VaeFrames(NamedTuple):
    """The frames that the VAE is given from one file of rollouts."""

    frames: np.ndarray
    order: np.ndarray  # of one pass; a frame may come more than once
    off_road: np.ndarray  # for each of `frames`: whether no wheel was on the road
    blank: np.ndarray


def wheels_off(record: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return 1 for each row with no wheel on the road, else 0. Imported rollouts give NaN."""
    if "steps/on_road" not in record:
        return np.full(len(record["steps/off_road"]), np.nan)
    return np.asarray(1.0 - record["steps/on_road"])


def count(total: float) -> int | None:
    """Return a total as an int for a log, or None if it is NaN."""
    return None if np.isnan(total) else int(total)


def seen_rows(
    record: Mapping[str, np.ndarray], held_steps: int, first: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, rollout and step of each frame that the networks see.

    `first` is the number of rollouts to use, from the start.
    """
    lengths = record["episodes/length"][:first]
    rollout = np.repeat(np.arange(len(lengths)), lengths)
    step = np.arange(len(rollout)) - record["episodes/first_row"][rollout]
    rows = np.flatnonzero(step % held_steps == 0)
    return rows, rollout[rows], step[rows]


def select_vae_frames(
    settings: FilterConfig,
    record: Mapping[str, np.ndarray],
    frames: np.ndarray,
    seen: tuple[np.ndarray, np.ndarray, np.ndarray],
    rng: np.random.Generator,
) -> VaeFrames:
    """Choose and order the VAE's frames as the filter's settings say.

    `seen` comes from `seen_rows`, and `frames` has one frame for each of its rows.
    """
    rows, rollout, step = seen
    kept = step < record["episodes/kept"][rollout]
    was_cut = (record["episodes/kept"] < record["episodes/length"])[rollout]
    chosen = {
        "cut": kept,
        "on-road": ~record["steps/off_road"][rows],
        "subset": np.random.default_rng(
            record.get("episodes/track", record["episodes/kept"])[0]
        ).permutation(kept),  # the same in every epoch
    }.get(settings.vae_data, np.ones_like(kept))
    blank = (was_cut & (settings.vae_data == "blanked"))[chosen]
    given = frames[chosen]
    given[blank] = 0
    order = rng.permutation(len(given))
    while settings.equal == "updates" and 0 < len(order) < len(frames):
        order = np.r_[order, rng.permutation(len(given))][: len(frames)]
    return VaeFrames(given, order, wheels_off(record)[rows][chosen] * ~blank, blank)


def vae_off_road(config: RacingConfig, record: Mapping[str, np.ndarray], first: int) -> float:
    """Count the frames with no wheel on the road that the VAE gets from the `first` rollouts."""
    seen = seen_rows(record, config.training.held_steps, first)
    no_pixels = np.zeros(len(seen[0]))
    # The generator only orders the frames, which does not change the count.
    selected = select_vae_frames(config.filter, record, no_pixels, seen, np.random.default_rng(0))
    return float(selected.off_road.sum())


def rnn_steps(config: RacingConfig, record: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return how many steps of each rollout the MDN-RNN learns from."""
    return record["episodes/kept" if config.filter.rnn_data == "cut" else "episodes/length"]


def rnn_off_road(config: RacingConfig, record: Mapping[str, np.ndarray]) -> np.ndarray:
    """Count, for each rollout, the MDN-RNN's frames that have no wheel on the road."""
    row, rollout, step = seen_rows(record, config.training.held_steps)
    used = step < rnn_steps(config, record)[rollout]
    return np.bincount(rollout, wheels_off(record)[row] * used)
