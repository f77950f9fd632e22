"""The variational autoencoder (VAE) of the frames. Weights are [row, column, in, out]."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench.racing.architecture import (
    Architecture,
    Convolution,
    decoder_layers,
    encoder_layers,
)

_COLOURS = 3  # channels: red, green and blue


class _Layer(nn.Module):
    """A layer from and to [frame, row, column, channel], or the same values as a matrix."""

    def __init__(self, shape: Convolution, fan_in: int) -> None:
        super().__init__()
        self.kernel, self.stride = shape.kernel, shape.stride
        weight = torch.randn(shape.weight_shape) / fan_in**0.5
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(torch.zeros(shape.channels))


class _Convolution(_Layer):
    def __init__(self, shape: Convolution) -> None:
        super().__init__(shape, shape.inputs * shape.kernel**2)

    def forward(self, x: Tensor, relu: bool, offset: float = 0.0) -> Tensor:
        """Return the convolution of x + offset, without making that sum."""
        bias = self.bias + offset * self.weight.sum(dim=(0, 1, 2)) if offset else self.bias
        if self.kernel == self.stride:  # each patch's values lie together
            weight = self.weight.flatten(0, 2)
            return _activate(torch.addmm(bias, x.reshape(-1, len(weight)), weight), relu)
        weight = _channels_last(self.weight.permute(3, 2, 0, 1))
        y = functional.conv2d(x.permute(0, 3, 1, 2), weight, bias, self.stride)
        return _activate(y, relu).permute(0, 2, 3, 1)


class _TransposedConvolution(_Layer):
    def __init__(self, shape: Convolution) -> None:
        super().__init__(shape, shape.inputs * (shape.kernel // shape.stride) ** 2)

    def forward(self, x: Tensor, relu: bool) -> Tensor:
        _, _, inputs, channels = self.weight.shape
        if self.kernel == self.stride:
            weight = self.weight.permute(2, 0, 1, 3).flatten(1)
            y = torch.addmm(self.bias.repeat(self.kernel**2), x.reshape(-1, inputs), weight)
            return _activate(y, relu)
        if x.ndim == 2:  # from one pixel: a matrix product for each pixel of the kernel
            y = torch.baddbmm(
                self.bias, x.expand(self.kernel**2, -1, -1), self.weight.flatten(0, 1)
            )
            return _activate(y, relu).transpose(0, 1).reshape(len(x), self.kernel, -1, channels)
        if channels == _COLOURS:
            return _activate(self._by_phases(x), relu)
        weight = _channels_last(self.weight.permute(2, 3, 0, 1))
        y = functional.conv_transpose2d(x.permute(0, 3, 1, 2), weight, self.bias, self.stride)
        return _activate(y, relu).permute(0, 2, 3, 1)

    def _by_phases(self, x: Tensor) -> Tensor:
        """Compute `forward` by an ordinary convolution, which is faster for so few channels.

        Each pixel of that convolution holds a square of stride × stride pixels of the result.
        """
        _, _, inputs, channels = self.weight.shape
        stride = self.stride
        taps = self.kernel // stride
        weight = self.weight.view(taps, stride, taps, stride, inputs, channels).flip(0, 2)
        weight = _channels_last(weight.permute(1, 3, 5, 4, 0, 2).flatten(0, 2))
        padded = functional.pad(x.permute(0, 3, 1, 2), (taps - 1,) * 4)
        squares = functional.conv2d(padded, weight, self.bias.repeat(stride**2)).permute(0, 2, 3, 1)
        frames, rows, columns, _ = squares.shape
        by_row = squares.reshape(frames, rows, columns, stride, -1).transpose(2, 3)
        return by_row.reshape(frames, rows * stride, columns * stride, channels)


def _activate(y: Tensor, relu: bool) -> Tensor:
    """Apply any ReLU in place. Do this before taking a view, which autograd would copy."""
    return y.relu_() if relu else y


def _channels_last(weight: Tensor) -> Tensor:
    return weight.contiguous(memory_format=torch.channels_last)


class _SquaredError(torch.autograd.Function):
    """The sum of weights × (sigmoid(logits) - pictures)², with half of autograd's passes."""

    @staticmethod
    def forward(context: Any, logits: Tensor, pictures: Tensor, weights: Tensor) -> Tensor:
        decoded = torch.sigmoid(logits)
        errors = decoded - pictures
        weighted = errors * weights
        total = torch.dot(weighted.flatten(), errors.flatten())  # autocast would round `@`
        context.half_gradient = weighted.mul_(decoded.addcmul_(decoded, decoded, value=-1))
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.half_gradient.mul_(2 * gradient), None, None


def _pixel_order(layers: Sequence[Convolution]) -> np.ndarray:
    """Return the order in which the encoder takes a picture's equally long runs of pixels.

    Where patches do not overlap, each patch's pixels are put together, then the patches of each
    larger patch, and so on. Every layer is then one matrix product, which is much faster.
    """
    if any(layer.kernel != layer.stride for layer in layers):
        return np.arange(1)
    down = [layer.kernel for layer in reversed(layers)]
    across = [*down[:-1], 1]  # a row of the smallest patch is one run
    by_level = [axis for level in range(len(down)) for axis in (level, len(down) + level)]
    return np.arange(math.prod(down + across)).reshape(down + across).transpose(by_level).ravel()


class Vae(nn.Module):
    """The VAE, for pictures with values from 0 to 1 in the order that `reorder_pixels` gives."""

    def __init__(self, architecture: Architecture, latent: int) -> None:
        super().__init__()
        self._order = _pixel_order(encoder_layers(architecture, latent))
        self.encoder = nn.ModuleList(map(_Convolution, encoder_layers(architecture, latent)))
        self.decoder = nn.ModuleList(
            map(_TransposedConvolution, decoder_layers(architecture, latent))
        )

    def reorder_pixels(self, pictures: np.ndarray) -> np.ndarray:
        """Reorder the pixels of [frame, 64, 64, 3], and keep that shape."""
        runs = pictures.reshape(len(pictures), len(self._order), -1)
        return np.take(runs, self._order, axis=1).reshape(pictures.shape)

    def encode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Return μ and the log variance, each [frame, latent]."""
        x = self.encoder[0](pictures, relu=True, offset=-0.5)
        for layer in self.encoder[1:]:
            x = layer(x, relu=layer is not self.encoder[-1])
        mean, log_variance = x.float().chunk(2, dim=1)
        return mean, log_variance

    def logits(self, z: Tensor) -> Tensor:
        """Return the decoded pictures before the sigmoid, as [frame, value]."""
        x = z
        for layer in self.decoder:
            x = layer(x, relu=layer is not self.decoder[-1])
        return x.reshape(len(z), -1).float()

    def losses(self, pictures: Tensor, pixel_weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the summed squared error and the KL divergence, each as a mean over frames."""
        mean, log_variance = self.encode(pictures)
        z = mean + torch.exp(log_variance / 2) * torch.randn_like(mean)
        error = _SquaredError.apply(self.logits(z), pictures.flatten(1), pixel_weights.flatten())
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
        return error / len(pictures), divergence.mean()
