"""One job of gradient descent on each network."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor

from workbench.compute.workers import Threads
from workbench.racing.config import RacingConfig
from workbench.racing.frames import BAR_ROW, SCORE_COLUMNS, SIZE
from workbench.racing.networks.device import chosen_precision
from workbench.racing.networks.mdn_rnn import MdnRnn
from workbench.racing.networks.trainer import AdamTrainer, prepare
from workbench.racing.networks.vae import Vae
from workbench.racing.pieces import pieces_at_once, rollouts_in_a_piece
from workbench.racing.stages.learning import Losses, Rate, State
from workbench.racing.world_model import UNKNOWN_REWARD


def fit_vae(
    config: RacingConfig, state: State, frames: np.ndarray, order: np.ndarray, rate: Rate, seed: int
) -> tuple[State, Losses]:
    """Train the VAE on `frames` in this `order`. Return its new state and mean losses."""
    settings = config.vae
    device = prepare(config.training, seed)
    vae = Vae(settings.architecture, settings.latent).to(device)
    trainer = AdamTrainer(vae, state, "II (VAE)", "vae_rate")
    weights = np.ones((SIZE, SIZE, 3), np.float32)
    if config.rollouts.layout == "full":
        weights[BAR_ROW:] = settings.gauge_weight
        weights[BAR_ROW:, :SCORE_COLUMNS] = settings.score_weight
    pixel_weights = torch.tensor(vae.reorder_pixels(weights[None])[0], device=device)

    updates = math.ceil(len(order) / settings.vae_batch)
    sums = np.zeros(2)
    batches = np.array_split(order, updates) if updates else []
    for update, batch in enumerate(batches):
        pictures = (
            torch.from_numpy(vae.reorder_pixels(frames[batch])).to(device).float().mul_(1 / 255)
        )
        with chosen_precision(config.training):
            error, divergence = vae.losses(pictures, pixel_weights)
        sums += trainer.check_losses({"reconstruction": error, "KL": divergence})
        (error + settings.kl_weight * divergence).backward()
        trainer.step(rate.at(update / updates))
    return trainer.state(), _means(("error", "kl"), sums, updates)


def mdn_rnn_for(config: RacingConfig) -> MdnRnn:
    """Make an untrained MDN-RNN with the run's settings."""
    return MdnRnn(
        config.vae.latent,
        config.rnn.hidden,
        config.rnn.gaussians,
        config.action_comes_late,
        takes_reward=not config.learns_as_driven,
        has_memory=config.rnn.memory == "kept",
    )


def fit_rnn(
    config: RacingConfig,
    state: State,
    data: Mapping[str, np.ndarray],
    iterations: int,
    rate: Rate,
    rng: np.random.Generator,
) -> tuple[State, Losses]:
    """Make `iterations` updates of the MDN-RNN. Return its new state and mean losses."""
    device = prepare(config.training, int(rng.integers(2**63)))
    rnn = mdn_rnn_for(config).to(device)
    trainer = AdamTrainer(rnn, state, "IV (MDN-RNN)", "rnn_rate")
    mean, deviation, actions, rewards = (
        torch.tensor(array, device=device)
        for array in (
            (data["mean"] - state["weights/z/centre"]) / state["weights/z/scale"],
            np.exp(data["log_variance"] / 2) / state["weights/z/scale"],
            data["action"],
            np.nan_to_num(data["reward"], nan=UNKNOWN_REWARD),
        )
    )
    valid = torch.tensor(np.arange(1, config.decisions) < data["usable"][:, None], device=device)

    candidates = np.flatnonzero(data["usable"] > 1)
    at_once = pieces_at_once(config)
    torch.set_num_threads(config.training.threads // at_once)
    weights = list(rnn.parameters())

    def sampled_z(piece: Tensor) -> Tensor:
        return mean[piece] + deviation[piece] * torch.randn_like(mean[piece])

    def losses_and_gradients(
        batch: Tensor, piece: Tensor, z: Tensor
    ) -> tuple[np.ndarray, tuple[Tensor, ...]]:
        """Return this piece's share of the batch's losses and gradients."""
        share = (valid[piece].sum() / valid[batch].sum()).item()
        with chosen_precision(config.training):
            z_loss, reward_loss = rnn.losses(z, actions[piece], rewards[piece], valid[piece])
        checked = trainer.check_losses({"mixture": z_loss, "reward": reward_loss})
        gradients = torch.autograd.grad(share * (z_loss + reward_loss), weights)
        return share * np.array([*checked, _no_change_loss(z, valid[piece])]), gradients

    updates = 0
    sums = np.zeros(3)
    with Threads(at_once) as threads:
        for updates in range(1, iterations + 1 if len(candidates) else 0):
            batch = torch.tensor(rng.permutation(candidates)[: config.rnn_batch], device=device)
            # The noise is drawn, and the results are added, in this thread, so in a fixed order.
            jobs = (
                partial(losses_and_gradients, batch, piece, sampled_z(piece))
                for piece in batch.split(rollouts_in_a_piece(config))
            )
            for piece_losses, gradients in threads.results(jobs):
                sums += piece_losses
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.grad = gradient if weight.grad is None else weight.grad + gradient
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            trainer.step(rate.at((updates - 1) / iterations))
    losses = _means(("z_loss", "reward_loss", "baseline"), sums, updates)
    unrewarded = np.isnan(data["reward"][:, 0]).all()
    return trainer.state(), losses | {"reward_loss": None if unrewarded else losses["reward_loss"]}


def _no_change_loss(z: Tensor, valid: Tensor) -> float:
    """Return the loss of "next z = this z", with the best deviation for each dimension."""
    variances = (z.diff(dim=1)[valid] ** 2).mean(dim=0).clamp(min=1e-12)
    return float(torch.log(2 * math.pi * math.e * variances).mean() / 2)


def _means(names: tuple[str, ...], sums: np.ndarray, updates: int) -> Losses:
    means = (sums / updates).tolist() if updates else [None] * len(names)
    return dict(zip(names, means, strict=True)) | {"updates": updates}
