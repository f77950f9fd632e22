"""Stage III: μ and the log variance of every frame that the MDN-RNN will see."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from workbench.compute.blas import one_thread
from workbench.compute.workers import in_order
from workbench.core.errors import WorkbenchError
from workbench.racing import episodes
from workbench.racing.contact import log_counts, read_rollouts
from workbench.racing.data import count, rnn_off_road, rnn_steps
from workbench.racing.episodes import Record
from workbench.racing.stages import rollouts
from workbench.racing.stages.common import Training, shards, stage_stopwatch
from workbench.racing.world_model import NumpyVae, reward_signal, saved_vae
from workbench.store import RunFolder
from workbench.store.events import Event

_AT_ONCE = 16  # frames; the patches of more would not fit in the cache


def run_stage(training: Training) -> None:
    """Encode each file of rollouts that is not yet encoded."""
    config = training.config
    stage = training.run.stage("encoding")
    done = stage.rewind()
    seconds = stage_stopwatch(stage)
    vae = saved_vae(training.run)
    waiting = [shard.stop for shard in shards(config) if shard.stop > done]
    jobs = (partial(encode, vae, dict(read_rollouts(training.run, number))) for number in waiting)
    for number, encoded in zip(
        waiting, in_order(training.executor, jobs, training.stop), strict=True
    ):
        log_counts(stage, {"done": number, **_moments(encoded), "seconds": seconds()})
        stage.add_part(number, encoded)


def encode(vae: NumpyVae, record: Mapping[str, np.ndarray]) -> Record:
    """Encode one file's rollouts as arrays [rollout, decision, ...], padded with 0."""
    config = vae.config
    action_repeat = vae.config.training.held_steps
    if np.isnan(record["steps/action"]).any():
        raise WorkbenchError(
            "These rollouts have no actions, which the MDN-RNN needs; only the VAE could be trained"
        )
    seen = rollouts.seen_frames(record, action_repeat)
    frames = np.concatenate(seen)
    with one_thread():
        encoded = [vae.encode(frames[at : at + _AT_ONCE]) for at in range(0, len(frames), _AT_ONCE)]
    mean, log_variance = map(np.concatenate, zip(*encoded, strict=True))
    rows = {
        "mean": mean,
        "log_variance": log_variance,
        "action": np.concatenate(
            [values[::action_repeat] for values in episodes.split(record, "action")]
        ),
        "reward": np.concatenate(
            [reward_signal(values, action_repeat) for values in episodes.split(record, "reward")]
        ),
    }
    present = np.arange(config.decisions) < np.array([len(values) for values in seen])[:, None]
    padded = {
        name: np.zeros((*present.shape, *values.shape[1:]), np.float32)
        for name, values in rows.items()
    }
    for name, values in rows.items():
        padded[name][present] = values
    usable = np.ceil(rnn_steps(config, record) / action_repeat).astype(int)
    return padded | {"usable": usable, "off_road": rnn_off_road(config, record)}


def _moments(encoded: Record) -> Event:
    """Return sums over the usable frames for the log, which is quick to read."""
    usable = encoded["usable"]
    z = encoded["mean"][np.arange(encoded["mean"].shape[1]) < usable[:, None]].astype(float)
    sums = {f"sum_{k}": float(total) for k, total in enumerate(z.sum(axis=0))}
    squares = {f"squares_{k}": float(total) for k, total in enumerate((z**2).sum(axis=0))}
    counts = {
        "frames": len(z),
        "off_road": encoded["off_road"].sum(),
        "transitions": np.maximum(usable - 1, 0).sum(),
    }
    return {name: count(total) for name, total in counts.items()} | sums | squares


def spread_of_z(run: RunFolder, latent: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the mean and deviation of μ over the frames encoded so far, or None if none is."""
    stage = run.stage("encoding")
    if not (frames := stage.log("frames")["frames"].sum()):
        return None
    mean, square = (
        np.sum([*stage.log(*(f"{name}_{k}" for k in range(latent))).values()], axis=1) / frames
        for name in ("sum", "squares")
    )
    return mean, np.sqrt(np.maximum(square - mean**2, 0))
