"""The agent's parts, drawn from the run's settings."""

from dataclasses import replace

from workbench.core.messages import Message
from workbench.plots.diagrams import Block, Loop, flow
from workbench.plots.plot import Plot
from workbench.plots.selection import Selection
from workbench.racing.architecture import encoder_layers
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.frames import SIZE

_FRAME = Block(Message("Frame, {size}×{size}×3", size=SIZE), "grey")
SIZES_NOTE = "The sizes are this run's own."


def encoder_note(config: RacingConfig) -> str:
    """Say whether the encoder is the one that we assume for the paper, which gives no sizes."""
    if config.vae.architecture == "paper":
        return "The encoder that we assume for the paper."
    return (
        "Our smaller encoder, and not the paper's, for which we assume four overlapping "
        "convolutions of 32, 64, 64 and 128 channels."
    )


def rnn_note(config: RacingConfig) -> str:
    """Say whether the MDN-RNN is the one that we assume for the paper."""
    paper = RacingConfig().rnn
    design = {"hidden", "gaussians", "rnn_inputs", "memory"}
    if config.rnn.model_dump(include=design) == paper.model_dump(include=design):
        return "The MDN-RNN that we assume for the paper."
    return Message(
        "This run's MDN-RNN, and not the paper's, for which we assume {hidden} units and "
        "{gaussians} Gaussians.",
        hidden=paper.hidden,
        gaussians=paper.gaussians,
    )


def architecture(run: RacingRun, selection: Selection) -> Plot:
    """Draw a block diagram of the whole agent."""
    config = run.config
    rows, columns = config.controller_shape
    blocks = (
        _FRAME,
        Block(Message("VAE: z, {count} numbers", count=config.vae.latent)),
        Block(Message("MDN-RNN: h, {count} numbers", count=config.rnn.hidden)),
        Block(Message("Linear controller, {count} parameters", count=rows * columns)),
        Block("Steer, gas and brake", "orange"),
    )
    frame, vae, rnn, controller, action = range(len(blocks))
    loops = [
        Loop(vae, controller, "z"),
        Loop(action, rnn, "a", side=-1),
        Loop(action, frame, "", side=-1),
    ]
    return replace(flow(blocks, loops), note=SIZES_NOTE)


def encoder(run: RacingRun, selection: Selection) -> Plot:
    """Draw a block diagram of the VAE's encoder."""
    settings = run.config.vae
    blocks = [_FRAME]
    for layer in encoder_layers(settings.architecture, settings.latent)[:-1]:
        template = (
            "Conv {kernel}×{kernel}, stride {stride}, ReLU: {size}×{size}×{channels}"
            if layer.size > 1
            else "Dense, ReLU: {channels}"
        )
        blocks.append(Block(Message(template, **layer._asdict())))
    blocks += [
        Block(Message("Dense: μ ({latent}), log variance ({latent})", latent=settings.latent)),
        Block(Message("z ({latent})", latent=settings.latent), "orange"),
    ]
    return replace(flow(blocks), note=encoder_note(run.config))


def mdn_rnn(run: RacingRun, selection: Selection) -> Plot:
    """Draw a block diagram of the MDN-RNN."""
    config = run.config
    latent = config.vae.latent
    rnn = config.rnn
    inputs = "z ({latent}), action (3), reward (1)"
    between = []
    if config.action_comes_late:
        inputs = "z ({latent}), last action (3)"
        between = [
            Block(Message("Dense, ReLU, on h and this action: {count}", count=2 * rnn.hidden))
        ]
    elif config.learns_as_driven:
        inputs = "z ({latent}), action (3)"
    outputs = "Dense: {count} Gaussians × {latent}, reward"
    if between:
        outputs = "Dense: {count} Gaussians × {latent}; reward, from h"
    blocks = (
        Block(Message(inputs, latent=latent), "grey"),
        Block(Message("LSTM: h ({hidden})", hidden=rnn.hidden)),
        *between,
        Block(Message(outputs, count=rnn.gaussians, latent=latent)),
        Block(Message("Next z ({latent}), next reward (1)", latent=latent), "orange"),
    )
    return replace(flow(blocks, [Loop(1, 1, "t − 1")]), note=rnn_note(config))
