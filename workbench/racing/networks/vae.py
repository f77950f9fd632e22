"""The VAE. Pictures are [frame, row, column, channel]; weights are [row, column, in, out]."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench.racing.architecture import (
    Architecture,
    Convolution,
    decoder_layers,
    encoder_layers,
)


class _Layer(nn.Module):
    def __init__(self, shape: Convolution, fan_in: int) -> None:
        super().__init__()
        self.kernel, self.stride = shape.kernel, shape.stride
        weight = torch.randn(shape.weight_shape) / fan_in**0.5
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(torch.zeros(shape.channels))


class _Convolution(_Layer):
    def __init__(self, shape: Convolution) -> None:
        super().__init__(shape, shape.inputs * shape.kernel**2)

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel != self.stride:
            weight = self.weight.permute(3, 2, 0, 1)
            y = functional.conv2d(x.permute(0, 3, 1, 2), weight, self.bias, self.stride)
            return y.permute(0, 2, 3, 1)
        # Patches that do not overlap are one matrix product, which is several times faster.
        count = len(x)
        side = x.shape[1] // self.kernel
        patches = x.reshape(count * side, self.kernel, side, -1).transpose(1, 2)
        y = torch.addmm(self.bias, patches.reshape(count * side**2, -1), self.weight.flatten(0, 2))
        return y.view(count, side, side, -1)


class _TransposedConvolution(_Layer):
    def __init__(self, shape: Convolution) -> None:
        super().__init__(shape, shape.inputs * (shape.kernel // shape.stride) ** 2)

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel != self.stride:
            weight = self.weight.permute(2, 3, 0, 1)
            y = functional.conv_transpose2d(x.permute(0, 3, 1, 2), weight, self.bias, self.stride)
            return y.permute(0, 2, 3, 1)
        count = len(x)
        side = x.shape[1]
        k = self.kernel
        weight = self.weight.permute(2, 0, 1, 3).flatten(1)
        patches = torch.addmm(self.bias.repeat(k * k), x.flatten(0, 2), weight)
        y = patches.view(count * side, side, k, -1).transpose(1, 2)
        return y.reshape(count, side * k, side * k, -1)


class Vae(nn.Module):
    def __init__(self, architecture: Architecture, latent: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(map(_Convolution, encoder_layers(architecture, latent)))
        self.decoder = nn.ModuleList(
            map(_TransposedConvolution, decoder_layers(architecture, latent))
        )

    def encode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """μ and the log variance, from values between 0 and 1."""
        mean, log_variance = _forward(self.encoder, pictures - 0.5).flatten(1).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, z: Tensor) -> Tensor:
        return torch.sigmoid(_forward(self.decoder, z[:, None, None]))

    def losses(self, pictures: Tensor, pixel_weights: Tensor) -> tuple[Tensor, Tensor]:
        """The summed squared error and the KL divergence, each as a mean over the frames."""
        mean, log_variance = self.encode(pictures)
        z = mean + torch.exp(log_variance / 2) * torch.randn_like(mean)
        squares = functional.mse_loss(self.decode(z), pictures, reduction="none")
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
        return (squares.flatten(1) @ pixel_weights.flatten()).mean(), divergence.mean()


def _forward(layers: nn.ModuleList, x: Tensor) -> Tensor:
    for layer in layers[:-1]:
        x = torch.relu(layer(x))
    return layers[-1](x)  # type: ignore[no-any-return]
