"""The encoder's and the LSTM's layers, for six cars at once.

Six sums, each of a block of channels, fill the vector registers. Each car's results are the same
whichever cars share its batch, and whatever the size of a block.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import inline, kernel
from workbench.compute.vectors import Rows, aligned_copy, as_rows, clip, has_avx512, load, store

CARS = 6


class Layer(NamedTuple):
    """A square convolution. A dense layer is one on a single pixel."""

    weights: Rows  # for each block of outputs: the biases, then a row for each input
    size: int
    channels: int
    kernel: int
    stride: int
    floor: float  # 0 makes it a ReLU


class Signal(NamedTuple):
    """One array of [car, pixel and channel], as single values and as blocks of channels."""

    values: np.ndarray
    rows: Rows


def block_size(channels: Iterable[int]) -> int:
    """Return how many channels to compute together, for layers with these numbers of outputs."""
    return 32 if has_avx512() and all(count % 32 == 0 for count in channels) else 16


def new_signal(width: int, block: int) -> Signal:
    """Allocate a signal of at least `width` values for each car."""
    return in_blocks(aligned_copy(np.zeros((CARS, width + -width % block))), block)


def in_blocks(values: np.ndarray, block: int) -> Signal:
    """Return `values` as a `Signal`, whose blocks share their memory."""
    return Signal(values, as_rows(values.reshape(-1, block)))


def new_layer(
    weight: np.ndarray, bias: np.ndarray, size: int, stride: int, relu: bool, block: int
) -> Layer:
    """Pack a layer's `weight` [row, column, input, output] and its bias into blocks."""
    matrix = np.vstack([bias, weight.reshape(-1, len(bias))])
    matrix = np.pad(matrix, ((0, 0), (0, -len(bias) % block)))
    blocks = matrix.reshape(len(matrix), -1, block).swapaxes(0, 1).reshape(-1, block)
    floor = 0.0 if relu else -np.inf
    return Layer(as_rows(aligned_copy(blocks)), size, weight.shape[2], len(weight), stride, floor)


@kernel
def apply(layer: Layer, source: Signal, target: Signal) -> None:
    """Apply a layer to all six cars' `source`, and write the result to `target`."""
    weights, x, rows = layer.weights, source.values, target.rows
    span, rows_per_car = layer.kernel * layer.channels, len(rows) // CARS
    blocks = len(weights) // (1 + layer.kernel * span)
    written = 0
    for top in range(0, layer.size - layer.kernel + 1, layer.stride):
        for left in range(0, layer.size - layer.kernel + 1, layer.stride):
            row = np.uint64(0)  # unsigned, so that numba adds no test for a negative index
            for _ in range(blocks):
                a = b = c = d = e = f = load(weights, row)
                row += np.uint64(1)
                for down in range(layer.kernel):
                    first = np.uint64(((top + down) * layer.size + left) * layer.channels)
                    for at in range(first, first + np.uint64(span)):
                        w = load(weights, row)
                        row += np.uint64(1)
                        a, b, c = a + w * x[0, at], b + w * x[1, at], c + w * x[2, at]
                        d, e, f = d + w * x[3, at], e + w * x[4, at], f + w * x[5, at]
                store(rows, written, clip(a, layer.floor, np.inf))
                store(rows, written + rows_per_car, clip(b, layer.floor, np.inf))
                store(rows, written + 2 * rows_per_car, clip(c, layer.floor, np.inf))
                store(rows, written + 3 * rows_per_car, clip(d, layer.floor, np.inf))
                store(rows, written + 4 * rows_per_car, clip(e, layer.floor, np.inf))
                store(rows, written + 5 * rows_per_car, clip(f, layer.floor, np.inf))
                written += 1


@inline
def tanh(x: np.float32) -> np.float32:
    """Return tanh(x) within 2e-5 by Lambert's continued fraction, so that loops vectorise."""
    f = np.float32
    x = min(max(x, f(-6.2)), f(6.2))
    s = x * x
    above = (((s + f(990)) * s + f(135135)) * s + f(4729725)) * s + f(34459425)
    below = (((f(45) * s + f(13860)) * s + f(945945)) * s + f(16216200)) * s + f(34459425)
    return x * above / below


@inline
def sigmoid(x: np.float32) -> np.float32:
    """Return the logistic function of x, by `tanh`."""
    return np.float32(0.5) + np.float32(0.5) * tanh(np.float32(0.5) * x)
