"""Many controllers' episodes in the fast simulator, in one call of a kernel."""

from collections.abc import Sequence

import numpy as np

from workbench.racing.architecture import encoder_layers
from workbench.racing.constants import EPISODE_STEPS
from workbench.racing.frames import SIZE
from workbench.racing.kernels import camera, driving, status_bar
from workbench.racing.kernels.layers import CARS, new_layer, new_signal
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import WorldModel


def drive(
    model: WorldModel,
    controllers: np.ndarray,
    tracks: Sequence[int],
    patience: int,
    imposed: np.ndarray | None = None,
) -> FastSimulator:
    """Drive controller i on track i, and return the cars as they ended.

    Args:
        model: The trained VAE and MDN-RNN.
        controllers: [car, control, z then h then the bias]
        tracks: [car]: their seeds.
        patience: A car stops after this many steps with no new tile.
        imposed: [car or 1, decision, z then h]: values for a clamp or a patch, and NaN elsewhere.
    """
    seeds, track_of_car = np.unique(tracks, return_inverse=True)
    simulator = FastSimulator(make_tracks(seeds), track_of_car)
    brain, noise = _brain(model, imposed), _noise(model, seeds)
    weights, desk = np.ascontiguousarray(controllers, np.float32), _desk(brain)
    simulator.drive(
        lambda cars, made, visited: driving.drive(
            brain, weights, cars, made, visited, noise, patience, desk
        )
    )
    return simulator


def _brain(model: WorldModel, imposed: np.ndarray | None) -> driving.Brain:
    config, w = model.config, model.weights
    shapes, encoder, size = encoder_layers(config.vae.architecture, config.vae.latent), [], SIZE
    for index, (kernel, stride, _) in enumerate(shapes):
        weight, bias = w[f"encoder/{index}/weight"], w[f"encoder/{index}/bias"]
        last = index == len(shapes) - 1
        if index == 0:  # takes bytes
            weight, bias = weight / 255, bias - weight.sum(axis=(0, 1, 2)) / 2
        if last:  # gives the scaled z
            mean, log_variance = np.split(bias, 2)
            weight = weight / np.concatenate([w["z/scale"], np.ones_like(mean)])
            bias = np.concatenate([model.scaled(mean), log_variance - 2 * np.log(w["z/scale"])])
        encoder.append(new_layer(weight, bias, size, stride, relu=not last))
        size = (size - kernel) // stride + 1
    gates = np.hstack([w["lstm/weight_ih_l0"], w["lstm/weight_hh_l0"]]).T[None, None]
    return driving.Brain(
        encoder=tuple(encoder),
        gates=new_layer(gates, w["lstm/bias_ih_l0"] + w["lstm/bias_hh_l0"], 1, 1, relu=False),
        reward=np.append(w["reward/weight"], w["reward/bias"]),
        latent=config.vae.latent,
        hold=config.training.held_steps,
        sees_this_frame=config.controller.h_after == "this-frame",
        cropped=config.rollouts.layout == "cropped",
        imposed=np.ascontiguousarray(
            np.zeros((0, 0, 0)) if imposed is None else imposed, np.float32
        ),
    )


def _noise(model: WorldModel, seeds: np.ndarray) -> np.ndarray:
    """What an `Agent` seeded with the track would draw."""
    shape = (EPISODE_STEPS, model.config.vae.latent)
    if model.config.controller.z_input == "mean":
        return np.zeros((0, *shape), np.float32)
    return np.stack(
        [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
    )


def _desk(brain: driving.Brain) -> driving.Desk:
    widest, hidden = (
        max(layer.size**2 * layer.channels for layer in brain.encoder),
        len(brain.reward) - 1,
    )
    return driving.Desk(
        episode=np.zeros(CARS, np.int64),
        last_tile=np.zeros(CARS, np.int64),
        frames=np.zeros((1, SIZE, SIZE, 3), np.uint8),
        # One cache line more, or all six cars' rows would compete for the same cache sets.
        signals=(new_signal(widest + 16), new_signal(widest + 16)),
        memory=new_signal(brain.gates.channels),
        gates=new_signal(4 * hidden),
        cell=np.zeros((CARS, hidden), np.float32),
        action=np.zeros((1, 3)),
        reward=np.zeros(1),
        canvas=camera.new_canvas(),
        score_pictures=status_bar.score_pictures(),
    )
