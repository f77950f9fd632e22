"""Helpers for all the stages of racing's training."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from enum import IntEnum
from threading import Event

import numpy as np

from workbench.racing.config import RacingConfig
from workbench.store import RunWriter, Stage

SAVE_EVERY = 5.0  # seconds; the most that a crash loses, unless one job takes longer
_SHARD_STEPS = 12_800  # bounds a job's memory: at most 160 MB as frames


class RacingStream(IntEnum):
    """The separate random streams of a racing run."""

    ROLLOUTS, VAE_ORDER, VAE, RNN_ORDER, RNN, SOLUTIONS, TRACKS = range(7)


def generator(seed: int, stream: RacingStream, index: int = 0) -> np.random.Generator:
    """Return one job's own generator, so that there is no random state to save."""
    return np.random.default_rng([seed, stream, index])


@dataclass(frozen=True)
class Training:
    """All that a stage needs in order to train a run."""

    run: RunWriter
    config: RacingConfig
    seed: int
    stop: Event
    executor: Executor


def shards(config: RacingConfig, count: int | None = None) -> Iterator[range]:
    """Yield each file's rollouts, among the first `count`. A file's number is its `stop`."""
    size = max(_SHARD_STEPS // config.rollouts.rollout_steps, 1)
    total = config.rollouts.rollouts
    for first in range(0, count or total, size):
        yield range(first, min(first + size, total))


def vae_passes(config: RacingConfig, seed: int) -> Iterator[tuple[int, int]]:
    """Yield stage II's jobs in order: a file's number, and how many of its rollouts are used."""
    files = list(shards(config, config.vae_rollouts))
    for epoch in range(config.vae.epochs):
        for index in generator(seed, RacingStream.VAE_ORDER, epoch).permutation(len(files)):
            shard = files[index]
            yield shard.stop, min(shard.stop, config.vae_rollouts) - shard.start


def stopwatch(already: np.ndarray) -> Callable[[], float]:
    """Return a function that counts seconds on from the last of `already`."""
    started = time.perf_counter() - (already[-1] if len(already) else 0.0)
    return lambda: round(float(time.perf_counter() - started), 3)


def stage_stopwatch(stage: Stage) -> Callable[[], float]:
    """Return a `stopwatch` that counts on from the stage's log."""
    return stopwatch(stage.log("seconds")["seconds"])
