"""Whole episodes of the agent in the fast simulator. `racing/agent.py` is the readable version."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import inline, kernel
from workbench.compute.state_maps import apply_maps
from workbench.core.edits import EditTables
from workbench.racing.frames import BAR_ROW, SIZE
from workbench.racing.kernels import camera, car, layers
from workbench.racing.kernels.layers import CARS, Layer, Signal, sigmoid, tanh
from workbench.racing.tracks import Tracks

PIXELS = SIZE * SIZE * 3


class Parameters(NamedTuple):
    """The networks' weights, the settings and the edits, in the form that `drive` takes."""

    first_layer: Layer  # from a frame's bytes. It may have fewer channels to a block than the rest
    later_layers: tuple[Layer, ...]  # from there to the scaled μ, and the log variance
    gates: Layer  # from z, action, reward and h
    reward: np.ndarray  # from h; the bias is last
    latent: int
    action_repeat: int
    sees_this_frame: bool
    cropped: bool
    edits: EditTables  # by decision. Its neurons are z then h, and its variables h then cell
    action_noise: np.ndarray  # [episode, decision, control], added before the tanh. May be empty
    most_decisions: int


class DrivingBuffers(NamedTuple):
    """Working memory for `CARS` episodes at once, each in a slot of its own."""

    episode: np.ndarray  # which one each slot is driving; -1 if none
    decisions: np.ndarray  # how many it has made
    last_tile_step: np.ndarray  # the step at which it last reached a new tile
    frames: np.ndarray
    pixels: Signal
    first_output: Signal  # the same values as `signals[0]`, in the first layer's blocks
    signals: tuple[Signal, Signal]  # each later layer reads one, and writes the other
    lstm_input: Signal  # z, action, reward and h
    gates: Signal
    cell: np.ndarray
    carried: np.ndarray  # [2, h then cell]: one slot's state while it is mapped, and scratch
    action: np.ndarray
    reward: np.ndarray
    canvas: camera.Canvas
    score_pictures: np.ndarray


class Paused(NamedTuple):
    """Episodes between two decisions. The arrays are empty if they are driven to their ends."""

    decision: int  # the one that comes next
    lstm_input: np.ndarray  # [episode, z, action, reward and h], as wide as the buffer's
    cell: np.ndarray  # [episode, unit]
    frames: np.ndarray  # [episode, row, column, channel]: what the last decision saw


@inline
def _lstm_step(parameters: Parameters, buffers: DrivingBuffers) -> None:
    layers.apply(parameters.gates, buffers.lstm_input, buffers.gates)
    n = buffers.cell.shape[1]
    for slot in range(CARS):
        gates = buffers.gates.values[slot]
        cell = buffers.cell[slot]
        input_gate, forget_gate = gates[:n], gates[n : 2 * n]
        candidate, output_gate = gates[2 * n : 3 * n], gates[3 * n :]
        h = buffers.lstm_input.values[slot, parameters.latent + 4 :]
        for k in range(n):
            cell[k] = sigmoid(forget_gate[k]) * cell[k] + sigmoid(input_gate[k]) * tanh(
                candidate[k]
            )
        for k in range(n):
            h[k] = sigmoid(output_gate[k]) * tanh(cell[k])


@inline
def _impose(
    parameters: Parameters, episode: int, decision: int, values: np.ndarray, first: int
) -> None:
    if len(parameters.edits.imposed):
        imposed = parameters.edits.imposed[episode % len(parameters.edits.imposed)]
        for k in range(len(values)):
            value = imposed[decision, first + k]
            values[k] = values[k] if np.isnan(value) else value


@inline
def _dot(weights: np.ndarray, values: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += weights[k] * values[k]
    return total


@inline
def _act(
    parameters: Parameters,
    controller: np.ndarray,
    z: np.ndarray,
    lstm_input: np.ndarray,
    episode: int,
    decision: int,
) -> None:
    """Leave this step's z, action and expected reward in `lstm_input`."""
    latent, forced = parameters.latent, parameters.edits.forced
    h = lstm_input[parameters.latent + 4 :]
    n = len(parameters.reward) - 1
    for control in range(3):
        weights = controller[control]
        total = _dot(weights, z, latent) + _dot(weights[latent:], h, n) + weights[-1]
        if len(parameters.action_noise):
            total += parameters.action_noise[episode, decision, control]
        t = np.tanh(total)
        lstm_input[latent + control] = (
            t if control == 0 else (t + 1) / 2 if control == 1 else max(t, 0)
        )
        if len(forced) and not np.isnan(forced[decision, control]):
            lstm_input[latent + control] = forced[decision, control]
    lstm_input[latent + 3] = 1 / (
        1 + np.exp(-_dot(parameters.reward, h, n) - parameters.reward[-1])
    )
    for k in range(latent):
        lstm_input[k] = z[k]


@kernel
def drive(
    parameters: Parameters,
    controllers: np.ndarray,
    cars: np.ndarray,
    tracks: Tracks,
    visited: np.ndarray,
    noise: np.ndarray,
    patience: int,
    buffers: DrivingBuffers,
    log: np.ndarray,
    paused: Paused,
) -> None:
    """Drive car i with controller i until it ends, or goes `patience` steps with no new tile.

    `noise` is [track, decision, dimension], and empty if the controller is given μ.
    `log` is [episode, decision, z then h then the action], and is filled in unless it is empty.
    Unless `paused` is empty, each car that has not ended makes just one decision. Its state is
    read from there, and written back.
    """
    next_episode = 0
    pauses = len(paused.cell) > 0
    lstm_input = buffers.lstm_input.values
    buffers.episode[:] = -1
    while True:
        driving = 0
        for slot in range(CARS):
            while pauses and next_episode < len(cars) and _has_ended(cars, next_episode):
                next_episode += 1
            if buffers.episode[slot] < 0 and next_episode < len(cars):
                buffers.episode[slot] = next_episode
                buffers.decisions[slot] = paused.decision
                buffers.last_tile_step[slot] = cars[next_episode].steps
                lstm_input[slot], buffers.cell[slot] = 0, 0
                if pauses:
                    _copy(paused.lstm_input[next_episode], lstm_input[slot])
                    _copy(paused.cell[next_episode], buffers.cell[slot])
                next_episode += 1
            if buffers.episode[slot] >= 0:
                driving += 1
                if len(parameters.edits.mapped):
                    _map_state(parameters, buffers, slot)
                which = buffers.episode[slot : slot + 1]
                pixels = buffers.pixels.values[slot]
                camera.draw(
                    cars,
                    which,
                    tracks,
                    visited,
                    buffers.score_pictures,
                    buffers.canvas,
                    buffers.frames,
                )
                _as_numbers(buffers.frames, pixels)
                if pauses:
                    _copy(buffers.frames.reshape(-1), paused.frames[which[0]].reshape(-1))
                if parameters.cropped:
                    _crop(pixels)
        if not driving:
            return

        layers.apply(parameters.first_layer, buffers.pixels, buffers.first_output)
        for index in range(len(parameters.later_layers)):
            layers.apply(
                parameters.later_layers[index],
                buffers.signals[index % 2],
                buffers.signals[1 - index % 2],
            )
        z = buffers.signals[len(parameters.later_layers) % 2].values
        for slot in range(CARS):
            i = buffers.episode[slot]
            if i < 0:
                continue
            if len(noise):
                drawn = noise[cars[i].track, buffers.decisions[slot]]
                for k in range(parameters.latent):
                    z[slot, k] += np.exp(z[slot, parameters.latent + k] / 2) * drawn[k]
            _impose(parameters, i, buffers.decisions[slot], z[slot, : parameters.latent], 0)
        if parameters.sees_this_frame:
            for slot in range(CARS):
                for k in range(parameters.latent):
                    lstm_input[slot, k] = z[slot, k]
            _lstm_step(parameters, buffers)

        for slot in range(CARS):
            i = buffers.episode[slot]
            if i < 0:
                continue
            h = lstm_input[slot, parameters.latent + 4 :][: buffers.cell.shape[1]]
            decision = buffers.decisions[slot]
            _impose(parameters, i, decision, h, parameters.latent)
            _act(parameters, controllers[i], z[slot], lstm_input[slot], i, decision)
            if len(log):
                _note(log[i, decision], lstm_input[slot], parameters.latent)
            buffers.decisions[slot] += 1
            for control in range(3):
                buffers.action[0, control] = lstm_input[slot, parameters.latent + control]
            for _ in range(parameters.action_repeat):
                car.step(
                    cars[i : i + 1], tracks, visited[i : i + 1], buffers.action, buffers.reward
                )
                if buffers.reward[0] > 0:
                    buffers.last_tile_step[slot] = cars[i].steps
            stalled = cars[i].steps - buffers.last_tile_step[slot] >= patience
            is_over = stalled or _has_ended(cars, i) or decision + 1 == parameters.most_decisions
            if is_over and not pauses:
                buffers.episode[slot] = -1
        if not parameters.sees_this_frame:
            _lstm_step(parameters, buffers)
        for slot in range(CARS):
            if pauses and buffers.episode[slot] >= 0:
                _copy(lstm_input[slot], paused.lstm_input[buffers.episode[slot]])
                _copy(buffers.cell[slot], paused.cell[buffers.episode[slot]])
                buffers.episode[slot] = -1


@inline
def _has_ended(cars: np.ndarray, i: int) -> bool:
    return bool(cars[i].terminated or cars[i].truncated)


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@inline
def _map_state(parameters: Parameters, buffers: DrivingBuffers, slot: int) -> None:
    """Apply the maps to a slot's h and cell. The LSTM's other inputs stay as they are."""
    h, cell = buffers.lstm_input.values[slot, parameters.latent + 4 :], buffers.cell[slot]
    state, scratch, units = buffers.carried[0], buffers.carried[1], len(cell)
    for k in range(units):
        state[k], state[units + k] = h[k], cell[k]
    apply_maps(parameters.edits, buffers.episode[slot], buffers.decisions[slot], state, scratch)
    for k in range(units):
        h[k], cell[k] = state[k], state[units + k]


@inline
def _note(row: np.ndarray, lstm_input: np.ndarray, latent: int) -> None:
    """Copy z, h and the action from the LSTM's input into a row of the log."""
    units = len(row) - 3
    for k in range(units):
        row[k] = lstm_input[k if k < latent else k + 4]
    for control in range(3):
        row[units + control] = lstm_input[latent + control]


@inline
def _as_numbers(frames: np.ndarray, pixels: np.ndarray) -> None:
    flat = frames.reshape(-1)
    for k in range(PIXELS):
        pixels[k] = flat[k]


@inline
def _crop(pixels: np.ndarray) -> None:
    """Crop as `frames.without_status_bar` does, bottom up, since a row needs those above it."""
    width = 3 * SIZE
    for row in range(SIZE - 1, 0, -1):
        at = min((row + 0.5) * BAR_ROW / SIZE - 0.5, BAR_ROW - 1.0)
        upper, lower = int(at) * width, min(int(at) + 1, BAR_ROW - 1) * width
        for k in range(width):
            pixels[row * width + k] = np.rint(
                (1 - at % 1) * pixels[upper + k] + at % 1 * pixels[lower + k]
            )
