"""The shapes of the networks. A dense layer of a VAE is a convolution that leaves one pixel."""

from typing import Literal, NamedTuple

Architecture = Literal["patches", "paper"]


class Convolution(NamedTuple):
    kernel: int
    stride: int
    channels: int


def encoder_layers(architecture: Architecture, latent: int) -> list[Convolution]:
    """The last layer gives μ, then the log variance. The others are followed by a ReLU."""
    if architecture == "paper":
        shapes = [(4, 2, 32), (4, 2, 64), (4, 2, 64), (4, 2, 128), (2, 2, 2 * latent)]
    else:
        shapes = [(4, 4, 16), (2, 2, 32), (2, 2, 32), (4, 4, 128), (1, 1, 2 * latent)]
    return [Convolution(*shape) for shape in shapes]


def decoder_layers(architecture: Architecture) -> list[Convolution]:
    """Transposed convolutions. The last is followed by a sigmoid, and the others by a ReLU."""
    if architecture == "paper":
        shapes = [(1, 1, 1024), (5, 2, 64), (5, 2, 64), (6, 2, 32), (6, 2, 3)]
    else:
        shapes = [(1, 1, 128), (4, 4, 32), (2, 2, 32), (2, 2, 16), (4, 4, 3)]
    return [Convolution(*shape) for shape in shapes]


def vae_shapes(architecture: Architecture, latent: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for half, inputs, layers in (
        ("encoder", 3, encoder_layers(architecture, latent)),
        ("decoder", latent, decoder_layers(architecture)),
    ):
        for index, (kernel, _, channels) in enumerate(layers):
            shapes[f"{half}/{index}/weight"] = (kernel, kernel, inputs, channels)
            shapes[f"{half}/{index}/bias"] = (channels,)
            inputs = channels
    return shapes


def rnn_shapes(latent: int, hidden: int, gaussians: int) -> dict[str, tuple[int, ...]]:
    return {
        "z/centre": (latent,),
        "z/scale": (latent,),
        "lstm/weight_ih_l0": (4 * hidden, latent + 4),
        "lstm/weight_hh_l0": (4 * hidden, hidden),
        "lstm/bias_ih_l0": (4 * hidden,),
        "lstm/bias_hh_l0": (4 * hidden,),
        "mixture/weight": (3 * gaussians * latent, hidden),
        "mixture/bias": (3 * gaussians * latent,),
        "reward/weight": (1, hidden),
        "reward/bias": (1,),
    }
