"""Many controllers' episodes in the fast simulator, in one call of a kernel."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench.core.actor import Inputs
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.followers import Witnessed
from workbench.racing.agent import edits_by_decision
from workbench.racing.architecture import encoder_layers
from workbench.racing.constants import CONTROLS, EPISODE_STEPS
from workbench.racing.frames import SIZE
from workbench.racing.kernels import camera, driving, status_bar
from workbench.racing.kernels.layers import CARS, block_size, in_blocks, new_layer, new_signal
from workbench.racing.road import Roads
from workbench.racing.simulator import FastSimulator
from workbench.racing.world_model import WorldModel

_EMPTY = np.zeros((0, 0, 0), np.float32)


def drive(
    model: WorldModel,
    controllers: np.ndarray,
    tracks: Sequence[int],
    patience: int,
    edits: Edits = NO_EDITS,
) -> FastSimulator:
    """Drive controller i on track i, and return the cars as they ended.

    Args:
        model: The trained VAE and MDN-RNN.
        controllers: [car, control, z then h then the bias]
        tracks: [car]: their seeds.
        patience: A car stops after this many steps with no new tile, unless it has followers.
        edits: What to change in the state and the actions. Its episodes are the cars.
    """
    simulator = FastSimulator.on(tracks)
    parameters = _parameters(model, edits)
    if edits.followers:
        _drive_followed(model, parameters, controllers, simulator, tracks, edits, _EMPTY)
    else:
        noise = _noise(model, np.unique(tracks))
        _drive(parameters, controllers, simulator, noise, patience, _EMPTY)
    return simulator


def decisions(
    model: WorldModel,
    controller: np.ndarray,
    tracks: Sequence[int],
    edits: Edits,
    most: int,
) -> np.ndarray:
    """Drive as `drive` does, with one controller for all, and log up to `most` decisions.

    Returns:
        [car, decision, z then h then the action], with zeros after a car's episode has ended.
    """
    parameters = _parameters(model, edits)._replace(most_decisions=most)
    simulator = FastSimulator.on(tracks)
    controllers, log = _for_each_car(controller, len(tracks), most)
    if edits.followers:
        _drive_followed(model, parameters, controllers, simulator, tracks, edits, log)
    else:
        noise = _noise(model, np.unique(tracks))
        _drive(parameters, controllers, simulator, noise, EPISODE_STEPS, log)
    return log


def noisy_actions(
    model: WorldModel, controller: np.ndarray, simulator: FastSimulator, action_noise: np.ndarray
) -> np.ndarray:
    """Drive these cars from where they are, on μ, and give the actions that they took.

    Args:
        model: The trained VAE and MDN-RNN.
        controller: [control, z then h then the bias]
        simulator: The cars.
        action_noise: [car, decision, control], added to the controller's sums.

    Returns:
        [car, decision, control], with zeros after a car's episode has ended.
    """
    parameters = _parameters(model, NO_EDITS)._replace(
        action_noise=np.ascontiguousarray(action_noise, np.float32),
        most_decisions=action_noise.shape[1],
    )
    controllers, log = _for_each_car(controller, *action_noise.shape[:2])
    _drive(parameters, controllers, simulator, _EMPTY, EPISODE_STEPS, log)
    return log[:, :, -len(controller) :]


def _for_each_car(controller: np.ndarray, cars: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a copy of the controller for each car, and an empty log of `most` decisions."""
    controls, inputs = controller.shape
    log = np.zeros((cars, most, inputs - 1 + controls), np.float32)
    return np.tile(controller, (cars, 1, 1)), log


def _drive(
    parameters: driving.Parameters,
    controllers: np.ndarray,
    simulator: FastSimulator,
    noise: np.ndarray,
    patience: int,
    log: np.ndarray,
    paused: driving.Paused | None = None,
    buffers: driving.DrivingBuffers | None = None,
) -> None:
    weights = np.ascontiguousarray(controllers, np.float32)
    buffers = buffers or _buffers(parameters)
    paused = paused or _at_start(buffers, 0)
    simulator.drive(
        lambda cars, made, visited: driving.drive(
            parameters, weights, cars, made, visited, noise, patience, buffers, log, paused
        )
    )


def _drive_followed(
    model: WorldModel,
    parameters: driving.Parameters,
    controllers: np.ndarray,
    simulator: FastSimulator,
    tracks: Sequence[int],
    edits: Edits,
    log: np.ndarray,
) -> None:
    """Drive all the cars one decision at a time, and let the followers replace h and the cell."""
    buffers = _buffers(parameters)
    paused = _at_start(buffers, len(tracks))
    noise, roads = _noise(model, np.unique(tracks)), Roads(tracks)
    told = paused.lstm_input[:, parameters.latent :]
    actions, h = told[:, : len(CONTROLS)], told[:, len(CONTROLS) + 1 :][:, : paused.cell.shape[1]]
    for decision in range(parameters.most_decisions):
        if not len(playing := np.flatnonzero(~(simulator.terminated | simulator.truncated))):
            break
        signals = partial(roads.signals, simulator.poses, simulator.speeds)
        paused = paused._replace(decision=decision)
        _drive(parameters, controllers, simulator, noise, EPISODE_STEPS, log, paused, buffers)
        inputs = Inputs(len(tracks), paused.frames.copy(), None, None)
        carried, step = np.hstack([h, paused.cell]), decision * parameters.action_repeat
        now = Witnessed(step, inputs, actions.copy(), carried, playing, signals)
        for follower in edits.followers:
            if (supplied := follower(now)) is not None:
                carried = np.where(np.isnan(supplied), carried, supplied).astype(np.float32)
                now = now._replace(carried=carried)
        h[:], paused.cell[:] = np.hsplit(carried, 2)


def _at_start(buffers: driving.DrivingBuffers, cars: int) -> driving.Paused:
    """Return this many episodes before their first decision."""
    like = (buffers.lstm_input.values, buffers.cell, buffers.frames)
    return driving.Paused(0, *(np.zeros((cars, *part.shape[1:]), part.dtype) for part in like))


def _parameters(model: WorldModel, edits: Edits) -> driving.Parameters:
    config, weights = model.config, model.weights
    shapes = encoder_layers(config.vae.architecture, config.vae.latent)
    block = block_size(layer.channels for layer in shapes[1:] if layer.size > 1)
    first_block = min(block_size([shapes[0].channels]), block)
    encoder = []
    for index, layer in enumerate(shapes):
        weight, bias = weights[f"encoder/{index}/weight"], weights[f"encoder/{index}/bias"]
        last = index == len(shapes) - 1
        if index == 0:  # takes bytes
            weight, bias = weight / 255, bias - weight.sum(axis=(0, 1, 2)) / 2
        if last:  # gives the scaled z
            mean, log_variance = np.split(bias, 2)
            weight = weight / np.concatenate([weights["z/scale"], np.ones_like(mean)])
            bias = np.concatenate(
                [model.scale_z(mean), log_variance - 2 * np.log(weights["z/scale"])]
            )
        input_size = shapes[index - 1].size if index else SIZE
        own_block = block if index else first_block
        encoder.append(new_layer(weight, bias, input_size, layer.stride, not last, own_block))
    gates = np.hstack([weights["lstm/weight_ih_l0"], weights["lstm/weight_hh_l0"]]).T[None, None]
    gate_biases = weights["lstm/bias_ih_l0"] + weights["lstm/bias_hh_l0"]
    tables = edits_by_decision(edits, config).as_tables(
        steps=math.ceil(EPISODE_STEPS / config.training.held_steps),
        neurons=config.vae.latent + config.rnn.hidden,
        variables=2 * config.rnn.hidden,
        numbers=len(CONTROLS),
    )
    return driving.Parameters(
        first_layer=encoder[0],
        later_layers=tuple(encoder[1:]),
        gates=new_layer(gates, gate_biases, size=1, stride=1, relu=False, block=block),
        reward=np.append(weights["reward/weight"], weights["reward/bias"]),
        latent=config.vae.latent,
        action_repeat=config.training.held_steps,
        sees_this_frame=config.controller.h_after == "this-frame",
        cropped=config.rollouts.layout == "cropped",
        edits=tables,
        action_noise=_EMPTY,
        most_decisions=EPISODE_STEPS,
    )


def _noise(model: WorldModel, seeds: np.ndarray) -> np.ndarray:
    """Return the noise in z that a `RacingAgent`, seeded with each track, would draw."""
    shape = (EPISODE_STEPS, model.config.vae.latent)
    if model.config.controller.z_input == "mean":
        return _EMPTY
    return np.stack(
        [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
    )


def _buffers(parameters: driving.Parameters) -> driving.DrivingBuffers:
    widest = max(layer.size**2 * layer.channels for layer in parameters.later_layers)
    hidden = len(parameters.reward) - 1
    (block,) = parameters.gates.weights.dtype["unit"].shape
    (first_block,) = parameters.first_layer.weights.dtype["unit"].shape
    # One block more, or all six cars' rows would compete for the same cache sets.
    signals = (new_signal(widest + block, block), new_signal(widest + block, block))
    return driving.DrivingBuffers(
        episode=np.zeros(CARS, np.int64),
        decisions=np.zeros(CARS, np.int64),
        last_tile_step=np.zeros(CARS, np.int64),
        frames=np.zeros((1, SIZE, SIZE, 3), np.uint8),
        pixels=new_signal(driving.PIXELS + block, block),
        first_output=in_blocks(signals[0].values, first_block),
        signals=signals,
        lstm_input=new_signal(parameters.gates.channels, block),
        gates=new_signal(4 * hidden, block),
        cell=np.zeros((CARS, hidden), np.float32),
        carried=np.zeros((2, 2 * hidden), np.float32),
        action=np.zeros((1, 3)),
        reward=np.zeros(1),
        canvas=camera.new_canvas(),
        score_pictures=status_bar.score_pictures(),
    )
