"""The agent's z and h over drives in the fast simulator, beside what the car really did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.probe_data import (
    CLOCK,
    PRESENT,
    STRONG_CONTROL,
    UNTRAINED,
    LeakyUnits,
    clock_of,
    nonlinear_features,
)
from workbench.compute.blas import one_thread
from workbench.compute.workers import in_threads
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.episodes import Episodes
from workbench.core.messages import Message
from workbench.plots.selection import key_of_seed
from workbench.racing.agent import units_of
from workbench.racing.architecture import rnn_shapes, vae_shapes
from workbench.racing.config import RacingConfig
from workbench.racing.constants import CONTROLS, EPISODE_STEPS, held_out_tracks
from workbench.racing.road import SIGNALS, road_at
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import WorldModel, reward_signal
from workbench.runs.lab_types import ProbeData, TrialSource

TARGETS = SIGNALS
TRACKS = held_out_tracks(24)

_AT_ONCE = 6  # tracks, whose frames are all in memory
_WINDOW = 100  # steps that share a probe


def drives(
    model: WorldModel,
    controller: np.ndarray,
    tracks: Sequence[int],
    edits: Edits = NO_EDITS,
    last_step: int = EPISODE_STEPS,
) -> Iterator[Episodes]:
    """Drive these tracks in the fast simulator, and record each decision.

    Args:
        model: The trained VAE and MDN-RNN.
        controller: [3, z + h + 1]: a row each for steer, gas and brake, with the bias last.
        tracks: The tracks' seeds.
        edits: What to change in the state and the actions. Its episodes are the tracks.
        last_step: No decision is made after it.

    Yields:
        For each track, an episode with a row for each decision: `frames`, `hidden`, `action`,
        `position`, `heading`, the `TARGETS` and `tiles`, which is the MDN-RNN's reward. Its fact
        `steps` says how many the simulator took, which is more than that.
    """
    from workbench.racing import fast_driving

    most = min(last_step, EPISODE_STEPS - 1) // model.config.training.held_steps + 1
    for first in range(0, len(tracks), _AT_ONCE):
        batch = slice(first, first + _AT_ONCE)
        log = fast_driving.decisions(
            model, controller, tracks[batch], edits.of_episodes(batch), most
        )
        yield from _replay_actions(
            model.config, tracks[batch], *np.split(log, [-len(controller)], axis=2)
        )


def _replay_actions(
    config: RacingConfig, tracks: Sequence[int], hidden: np.ndarray, actions: np.ndarray
) -> Iterator[Episodes]:
    """Take the agent's actions [car, decision, control] again, to see what the cars did."""
    from workbench.racing.simulator import FastSimulator, replay

    cars = FastSimulator.on(tracks)
    held_steps = config.training.held_steps
    driven = replay(cars, actions, held_steps=held_steps, as_saved=False)
    for car, (track, drive) in enumerate(zip(tracks, driven, strict=True)):
        steps = {name: drive.steps[name] for name in ("position", "heading", "speed", "action")}
        steps |= {
            "frames": config.as_seen(drive.steps["frames"]),
            "hidden": hidden[car, : drive.total_steps],
            "tiles": reward_signal(drive.steps["reward"].ravel(), held_steps),
        }
        steps["curvature ahead"], steps["distance from centre"] = road_at(
            make_tracks([track]).pose[0], steps["position"], steps["heading"]
        )
        facts = {
            "seed": np.array([track]),
            "reward": cars.scores[[car]],
            "steps": cars.steps[[car]],
        }
        yield Episodes(drive.lengths, steps, facts, units_of(config))


def replay_activity(model: WorldModel, frames: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Feed recorded frames [decision, 64, 64, 3] and actions [decision, 3] through the model.

    Returns:
        Its activity, [decision, z then h].
    """
    z = model.scale_z(model.encode(frames)[0])
    return np.asarray(model.activity(z[None], actions[None])[0])


def lab_drives(
    model: WorldModel, controller: np.ndarray, tracks: Sequence[int] = TRACKS
) -> Episodes:
    """Return drives with a row for each decision: `hidden`, `untrained` and the `TARGETS`."""
    untrained = untrained_model(model.config)
    jobs = (
        partial(_with_probe_columns, drive, untrained)
        for drive in drives(model, controller, tracks)
    )
    return Episodes.concatenate(list(in_threads(jobs)))


def probe_data_from(drives: Episodes, config: RacingConfig) -> ProbeData:
    """Return the rows to probe in `lab_drives`, with their controls.

    The leaky units are given the untrained network's z, which is a random view of the frame.
    """
    step = config.training.held_steps * drives.step_of_row
    clock = clock_of(step, 100.0)
    untrained = drives.steps["untrained"]
    seen = untrained[:, : config.vae.latent]
    leaky = LeakyUnits(seen, config.rnn.hidden, drives.lengths.max()).activity(
        seen, drives.step_of_row
    )
    z = drives.steps["hidden"][:, : config.vae.latent]
    controls = {
        UNTRAINED: untrained,
        CLOCK: clock,
        PRESENT: nonlinear_features(z, clock),
        STRONG_CONTROL: np.hstack([leaky, untrained, clock]),
    }
    note = Message(
        "From z and h in the fast simulator, {count} steps to a probe. "
        "The episode on show is not among these drives.",
        count=_WINDOW,
    )
    return ProbeData(
        drives.episode_of_row,
        step,
        drives.steps["hidden"],
        controls,
        {name: drives.steps[name] for name in TARGETS},
        _WINDOW,
        note,
        events={"start": np.zeros(len(drives), int), "end": drives.episodes["steps"] - 1},
        untrained_units=leaky,
        memoryless_activity=z,
    )


def trials_from(drives: Episodes, config: RacingConfig) -> TrialSource:
    """Return `lab_drives` for grouped views, with the three controls among their signals."""
    steps = {name: drives.steps[name] for name in (*TARGETS, "hidden")}
    steps |= dict(zip(CONTROLS, drives.steps["action"].T, strict=True))
    facts = {"reward": drives.episodes["reward"], "length": drives.episodes["steps"]}
    return TrialSource(
        replace(drives, steps=steps, episodes=facts),
        np.array([key_of_seed(track) for track in drives.episodes["seed"].tolist()]),
        Message("From {count} held-out tracks in the fast simulator.", count=len(drives)),
        config.training.held_steps,
    )


def _with_probe_columns(recorded: Episodes, untrained: WorldModel) -> Episodes:
    """Return a drive without its frames, but with an untrained network's activity."""
    steps = dict(recorded.steps)
    with one_thread():
        steps["untrained"] = replay_activity(untrained, steps.pop("frames"), steps["action"])
    return replace(recorded, steps=steps)


def untrained_model(config: RacingConfig, seed: int = 0) -> WorldModel:
    """Return a world model with random weights of the sizes that training starts from."""
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in vae_shapes(config.vae.architecture, config.vae.latent).items():
        weights[name] = rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape)
        if name.endswith("bias"):
            weights[name][:] = 0
    for name, shape in rnn_shapes(
        config.vae.latent, config.rnn.hidden, config.rnn.gaussians
    ).items():
        weights[name] = rng.uniform(-1, 1, shape) * config.rnn.hidden**-0.5
    weights |= {"z/centre": np.zeros(config.vae.latent), "z/scale": np.ones(config.vae.latent)}
    return WorldModel(config, {name: array.astype(np.float32) for name, array in weights.items()})
