"""The shapes of the networks. A dense layer of a VAE is a convolution that leaves one pixel."""

from typing import Literal, NamedTuple

Architecture = Literal["patches", "paper"]


class Convolution(NamedTuple):
    """A layer from `inputs` channels to `channels`. Its output is `size` pixels along each side."""

    kernel: int
    stride: int
    inputs: int
    channels: int
    size: int

    @property
    def weight_shape(self) -> tuple[int, int, int, int]:
        """The shape of the layer's weights, which are [row, column, input, output]."""
        return self.kernel, self.kernel, self.inputs, self.channels


def encoder_layers(architecture: Architecture, latent: int) -> list[Convolution]:
    """Return the encoder's layers. A ReLU follows all but the last, which gives μ and log σ²."""
    if architecture == "paper":
        return [
            Convolution(kernel=4, stride=2, inputs=3, channels=32, size=31),
            Convolution(kernel=4, stride=2, inputs=32, channels=64, size=14),
            Convolution(kernel=4, stride=2, inputs=64, channels=64, size=6),
            Convolution(kernel=4, stride=2, inputs=64, channels=128, size=2),
            Convolution(kernel=2, stride=2, inputs=128, channels=2 * latent, size=1),
        ]
    return [
        Convolution(kernel=4, stride=4, inputs=3, channels=16, size=16),
        Convolution(kernel=2, stride=2, inputs=16, channels=32, size=8),
        Convolution(kernel=2, stride=2, inputs=32, channels=32, size=4),
        Convolution(kernel=4, stride=4, inputs=32, channels=128, size=1),
        Convolution(kernel=1, stride=1, inputs=128, channels=2 * latent, size=1),
    ]


def decoder_layers(architecture: Architecture, latent: int) -> list[Convolution]:
    """Return the decoder's transposed convolutions. The last has a sigmoid, the others a ReLU."""
    if architecture == "paper":
        return [
            Convolution(kernel=1, stride=1, inputs=latent, channels=1024, size=1),
            Convolution(kernel=5, stride=2, inputs=1024, channels=64, size=5),
            Convolution(kernel=5, stride=2, inputs=64, channels=64, size=13),
            Convolution(kernel=6, stride=2, inputs=64, channels=32, size=30),
            Convolution(kernel=6, stride=2, inputs=32, channels=3, size=64),
        ]
    return [
        Convolution(kernel=1, stride=1, inputs=latent, channels=128, size=1),
        Convolution(kernel=4, stride=4, inputs=128, channels=32, size=4),
        Convolution(kernel=2, stride=2, inputs=32, channels=32, size=8),
        Convolution(kernel=2, stride=2, inputs=32, channels=16, size=16),
        Convolution(kernel=4, stride=4, inputs=16, channels=3, size=64),
    ]


def vae_shapes(architecture: Architecture, latent: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the VAE's arrays, by name."""
    shapes: dict[str, tuple[int, ...]] = {}
    for half, layers in (
        ("encoder", encoder_layers(architecture, latent)),
        ("decoder", decoder_layers(architecture, latent)),
    ):
        for index, layer in enumerate(layers):
            shapes[f"{half}/{index}/weight"] = layer.weight_shape
            shapes[f"{half}/{index}/bias"] = (layer.channels,)
    return shapes


def rnn_shapes(
    latent: int, hidden: int, gaussians: int, action_comes_late: bool = False
) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the MDN-RNN's arrays, by name.

    If `action_comes_late`, a dense layer on h and the action stands before the mixture.
    """
    features = 2 * hidden if action_comes_late else hidden
    transition = {"transition/weight": (features, hidden + 3), "transition/bias": (features,)}
    return {
        **(transition if action_comes_late else {}),
        "z/centre": (latent,),
        "z/scale": (latent,),
        "lstm/weight_ih_l0": (4 * hidden, latent + 4),
        "lstm/weight_hh_l0": (4 * hidden, hidden),
        "lstm/bias_ih_l0": (4 * hidden,),
        "lstm/bias_hh_l0": (4 * hidden,),
        "mixture/weight": (3 * gaussians * latent, features),
        "mixture/bias": (3 * gaussians * latent,),
        "reward/weight": (1, hidden),
        "reward/bias": (1,),
    }
