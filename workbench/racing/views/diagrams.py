"""The agent's parts, drawn from the run's settings."""

from workbench.plots.diagrams import Block, Loop, flow
from workbench.plots.plot import Plot
from workbench.plots.selection import Selection
from workbench.racing.architecture import encoder_layers
from workbench.racing.config import RacingRun
from workbench.racing.frames import SIZE

_FRAME = Block(f"Frame, {SIZE}×{SIZE}×3", "grey")


def architecture(run: RacingRun, selection: Selection) -> Plot:
    config = run.config
    rows, columns = config.controller_shape
    blocks = (
        _FRAME,
        Block(f"VAE: z, {config.vae.latent} numbers"),
        Block(f"MDN-RNN: h, {config.rnn.hidden} numbers"),
        Block(f"Linear controller, {rows * columns} parameters"),
        Block("Steer, gas and brake", "orange"),
    )
    return flow(blocks, [Loop(1, 3, "z"), Loop(4, 2, "a", -1), Loop(4, 0, "", -1)])


def encoder(run: RacingRun, selection: Selection) -> Plot:
    settings, size, blocks = run.config.vae, SIZE, [_FRAME]
    for kernel, stride, channels in encoder_layers(settings.architecture, settings.latent)[:-1]:
        size = (size - kernel) // stride + 1
        convolution = f"Conv {kernel}×{kernel}, stride {stride}, ReLU: {size}×{size}×{channels}"
        blocks.append(Block(convolution if size > 1 else f"Dense, ReLU: {channels}"))
    blocks += [
        Block(f"Dense: μ ({settings.latent}), log variance ({settings.latent})"),
        Block(f"z ({settings.latent})", "orange"),
    ]
    return flow(blocks)


def mdn_rnn(run: RacingRun, selection: Selection) -> Plot:
    config = run.config
    latent, rnn = config.vae.latent, config.rnn
    blocks = (
        Block(f"z ({latent}), action (3), reward (1)", "grey"),
        Block(f"LSTM: h ({rnn.hidden})"),
        Block(f"Dense: {rnn.gaussians} Gaussians × {latent}, reward"),
        Block(f"Next z ({latent}), next reward (1)", "orange"),
    )
    return flow(blocks, [Loop(1, 1, "t − 1")])
