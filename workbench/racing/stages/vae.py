"""Stage II: the VAE. A job is one pass over one file of rollouts."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.racing import data
from workbench.racing.config import RacingConfig
from workbench.racing.contact import read_rollouts
from workbench.racing.data import seen_rows, select_vae_frames
from workbench.racing.stages import rollouts
from workbench.racing.stages.common import RacingStream, Training, generator, shards, vae_passes
from workbench.racing.stages.learning import Job, Losses, Rate, State, learn


def run_stage(training: Training) -> None:
    """Train the VAE on the rollouts, from where the stage left off."""
    config = training.config
    stage = training.run.stage("vae")
    collected = training.run.stage("rollouts").log("done", "kept_frames")
    among = collected["done"] <= max(shard.stop for shard in shards(config, config.vae_rollouts))
    if config.filter.vae_data in ("cut", "subset") and not collected["kept_frames"][among].any():
        raise WorkbenchError(
            "Stage II (VAE) has no data: the filter cut every rollout at its first frame. "
            "Check its points, colour limits and exempt_steps"
        )
    total = config.vae.epochs * config.vae_rollouts
    learn(training, stage, _jobs(training, stage.rewind(), total), total, {})


def _jobs(training: Training, already: int, total: int) -> Iterator[tuple[int, Job]]:
    config = training.config
    done = 0
    for file, count in vae_passes(config, training.seed):
        begun = done
        done += count
        if done > already:
            rate = Rate(config.vae.vae_rate, config.vae.vae_decay, begun / total, done / total)
            rng = generator(training.seed, RacingStream.VAE, begun)
            record = dict(read_rollouts(training.run, file))
            yield done, partial(_advance, config, record, count, rate, rng)


def _advance(
    config: RacingConfig,
    record: Mapping[str, np.ndarray],
    count: int,
    rate: Rate,
    rng: np.random.Generator,
    state: State,
) -> tuple[State, Losses]:
    from workbench.racing.networks.fitting import fit_vae

    action_repeat = config.training.held_steps
    frames = np.concatenate(rollouts.seen_frames(record, action_repeat)[:count])
    torch_seed = int(rng.integers(2**63))
    selected = select_vae_frames(
        config.filter, record, frames, seen_rows(record, action_repeat, count), rng
    )
    state, losses = fit_vae(config, state, selected.frames, selected.order, rate, torch_seed)
    received = {
        "frames": len(selected.frames),
        "off_road": data.count(selected.off_road.sum()),
        "blank": int(selected.blank.sum()),
    }
    return state, losses | received
