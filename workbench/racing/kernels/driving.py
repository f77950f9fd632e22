"""Whole episodes of the agent in the fast simulator. `racing/agent.py` is the readable version."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import inlined, kernel
from workbench.racing.frames import BAR_ROW, SIZE
from workbench.racing.kernels import camera, car, layers
from workbench.racing.kernels.layers import CARS, Layer, Signal, sigmoid, tanh
from workbench.racing.tracks import Tracks

PIXELS = SIZE * SIZE * 3


class Brain(NamedTuple):
    encoder: tuple[Layer, ...]  # from a frame's bytes to the scaled μ, and the log variance
    gates: Layer  # from z, action, reward and h
    reward: np.ndarray  # from h; the bias is last
    latent: int
    hold: int
    sees_this_frame: bool
    cropped: bool
    imposed: np.ndarray  # [episode or 1, decision, z then h], and NaN where free. May be empty


class Desk(NamedTuple):
    """Room to work on `CARS` episodes."""

    episode: np.ndarray  # which each place is driving; -1 if none
    last_tile: np.ndarray  # the step at which it last reached a new tile
    frames: np.ndarray
    signals: tuple[Signal, Signal]
    memory: Signal  # z, action, reward and h
    gates: Signal
    cell: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    canvas: camera.Canvas
    score_pictures: np.ndarray


@inlined
def _remember(brain: Brain, desk: Desk) -> None:
    layers.apply(brain.gates, desk.memory, desk.gates)
    n = desk.cell.shape[1]
    for place in range(CARS):
        gates, cell = desk.gates.numbers[place], desk.cell[place]
        admit, keep, new, show = gates[:n], gates[n : 2 * n], gates[2 * n : 3 * n], gates[3 * n :]
        h = desk.memory.numbers[place, brain.latent + 4 :]
        for k in range(n):
            cell[k] = sigmoid(keep[k]) * cell[k] + sigmoid(admit[k]) * tanh(new[k])
        for k in range(n):
            h[k] = sigmoid(show[k]) * tanh(cell[k])


@inlined
def _impose(brain: Brain, episode: int, step: int, values: np.ndarray, first: int) -> None:
    if len(brain.imposed):
        for k in range(len(values)):
            value = brain.imposed[episode % len(brain.imposed), step // brain.hold, first + k]
            values[k] = values[k] if np.isnan(value) else value


@inlined
def _dot(weights: np.ndarray, values: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += weights[k] * values[k]
    return total


@inlined
def _act(brain: Brain, controller: np.ndarray, z: np.ndarray, memory: np.ndarray) -> None:
    """Leave this step's z, action and expected reward in `memory`."""
    latent, h, n = brain.latent, memory[brain.latent + 4 :], len(brain.reward) - 1
    for control in range(3):
        weights = controller[control]
        t = np.tanh(_dot(weights, z, latent) + _dot(weights[latent:], h, n) + weights[-1])
        memory[latent + control] = t if control == 0 else (t + 1) / 2 if control == 1 else max(t, 0)
    memory[latent + 3] = 1 / (1 + np.exp(-_dot(brain.reward, h, n) - brain.reward[-1]))
    for k in range(latent):
        memory[k] = z[k]


@kernel
def drive(
    brain: Brain,
    controllers: np.ndarray,
    cars: np.ndarray,
    tracks: Tracks,
    visited: np.ndarray,
    noise: np.ndarray,
    patience: int,
    desk: Desk,
) -> None:
    """Drive car i with controller i until it ends, or goes `patience` steps with no new tile.

    `noise` is [track, decision, dimension], and empty if the controller is given μ.
    """
    waiting, memory = 0, desk.memory.numbers
    desk.episode[:] = -1
    while True:
        driving = 0
        for place in range(CARS):
            if desk.episode[place] < 0 and waiting < len(cars):
                desk.episode[place], desk.last_tile[place] = waiting, 0
                memory[place], desk.cell[place] = 0, 0
                waiting += 1
            if desk.episode[place] >= 0:
                driving += 1
                which, pixels = desk.episode[place : place + 1], desk.signals[0].numbers[place]
                camera.draw(
                    cars, which, tracks, visited, desk.score_pictures, desk.canvas, desk.frames
                )
                _as_numbers(desk.frames, pixels)
                if brain.cropped:
                    _crop(pixels)
        if not driving:
            return

        for index in range(len(brain.encoder)):
            layers.apply(brain.encoder[index], desk.signals[index % 2], desk.signals[1 - index % 2])
        z = desk.signals[len(brain.encoder) % 2].numbers
        for place in range(CARS):
            if len(noise) and desk.episode[place] >= 0:
                driver = cars[desk.episode[place]]
                drawn = noise[driver.track, driver.steps // brain.hold]
                for k in range(brain.latent):
                    z[place, k] += np.exp(z[place, brain.latent + k] / 2) * drawn[k]
            if (i := desk.episode[place]) >= 0:
                _impose(brain, i, cars[i].steps, z[place, : brain.latent], 0)
        if brain.sees_this_frame:
            for place in range(CARS):
                for k in range(brain.latent):
                    memory[place, k] = z[place, k]
            _remember(brain, desk)

        for place in range(CARS):
            i = desk.episode[place]
            if i < 0:
                continue
            h = memory[place, brain.latent + 4 :][: desk.cell.shape[1]]
            _impose(brain, i, cars[i].steps, h, brain.latent)
            _act(brain, controllers[i], z[place], memory[place])
            for control in range(3):
                desk.action[0, control] = memory[place, brain.latent + control]
            for _ in range(brain.hold):
                car.step(cars[i : i + 1], tracks, visited[i : i + 1], desk.action, desk.reward)
                if desk.reward[0] > 0:
                    desk.last_tile[place] = cars[i].steps
            stalled = cars[i].steps - desk.last_tile[place] >= patience
            if stalled or cars[i].terminated or cars[i].truncated:
                desk.episode[place] = -1
        if not brain.sees_this_frame:
            _remember(brain, desk)


@inlined
def _as_numbers(frames: np.ndarray, pixels: np.ndarray) -> None:
    flat = frames.flat
    for k in range(PIXELS):
        pixels[k] = flat[k]


@inlined
def _crop(pixels: np.ndarray) -> None:
    """As `frames.without_status_bar`. From the bottom up, as a row needs those above it."""
    width = 3 * SIZE
    for row in range(SIZE - 1, 0, -1):
        at = min((row + 0.5) * BAR_ROW / SIZE - 0.5, BAR_ROW - 1.0)
        upper, lower = int(at) * width, min(int(at) + 1, BAR_ROW - 1) * width
        for k in range(width):
            pixels[row * width + k] = np.rint(
                (1 - at % 1) * pixels[upper + k] + at % 1 * pixels[lower + k]
            )
