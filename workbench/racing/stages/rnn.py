"""Stage IV: the MDN-RNN. A job is about one pass over a few files of encoded rollouts."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.racing.config import RacingConfig
from workbench.racing.episodes import Record
from workbench.racing.stages.common import RacingStream, Training, generator, shards
from workbench.racing.stages.encoding import spread_of_z
from workbench.racing.stages.learning import Job, Losses, Rate, State, learn
from workbench.racing.world_model import ACTIVE_DEVIATION

_FILES_PER_JOB = 8
_LEAST_UPDATES = 4  # in a job whose batch is all the rollouts, which take a while to send


def run_stage(training: Training) -> None:
    """Train the MDN-RNN on the encoded rollouts, from where the stage left off."""
    config = training.config
    stage = training.run.stage("rnn")
    spread = spread_of_z(training.run, config.vae.latent)
    if spread is None or not training.run.stage("encoding").log("transitions")["transitions"].any():
        raise WorkbenchError(
            "Stage IV (MDN-RNN) has no data: the filter left no rollout with two frames. "
            "Check its points, colour limits and exempt_steps"
        )
    centre = spread[0]
    scale = np.maximum(spread[1], ACTIVE_DEVIATION)
    if config.rnn.z_scaling == "none":
        centre = np.zeros_like(centre)
        scale = np.ones_like(scale)
    scaling = {
        "weights/z/centre": centre.astype(np.float32),
        "weights/z/scale": scale.astype(np.float32),
    }
    learn(training, stage, _jobs(training, stage.rewind()), config.rnn.iterations, scaling)


def _jobs(training: Training, already: int) -> Iterator[tuple[int, Job]]:
    config = training.config
    source = training.run.stage("encoding")
    files = list(shards(config))
    total = config.rnn.iterations
    # One more, because the last file may be short.
    count = min(max(_FILES_PER_JOB, math.ceil(config.rnn_batch / len(files[0])) + 1), len(files))
    iterations = max(count * len(files[0]) // config.rnn_batch, 1)
    if config.rnn_batch == config.rollouts.rollouts and len(files) > 1:
        iterations = max(iterations, _LEAST_UPDATES)
    load = lru_cache(count)(source.load)  # with a large batch, every job takes the same files
    for begun in range(already, total, iterations):
        done = min(begun + iterations, total)
        chosen = generator(training.seed, RacingStream.RNN_ORDER, begun).choice(
            len(files), count, replace=False
        )
        parts = [load(files[index].stop) for index in chosen]
        data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        rate = Rate(config.rnn.rnn_rate, config.rnn.rnn_decay, begun / total, done / total)
        rng = generator(training.seed, RacingStream.RNN, begun)
        yield done, partial(_advance, config, data, done - begun, rate, rng)


def _advance(
    config: RacingConfig,
    data: Record,
    iterations: int,
    rate: Rate,
    rng: np.random.Generator,
    state: State,
) -> tuple[State, Losses]:
    from workbench.racing.networks.fitting import fit_rnn

    return fit_rnn(config, state, data, iterations, rate, rng)
