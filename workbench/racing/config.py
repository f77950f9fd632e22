"""Every setting of the CarRacing study. The defaults are the paper's."""

import math
import re
from typing import Literal

import numpy as np
from pydantic import field_validator, model_validator

from workbench.core.settings import Settings, saved_config, setting
from workbench.racing.architecture import Architecture, rnn_shapes
from workbench.racing.constants import EPISODE_STEPS, MOST_HELD_OUT, TRACKS_PER_SEED, Simulator
from workbench.racing.frames import SIZE, without_status_bar
from workbench.racing.nine_point import Layout, NinePointFilter
from workbench.runs.study import StudyRun
from workbench.store import RunFolder

MOST_LATENT, MOST_POINTS = 128, 64
_MOST_BATCH_STEPS = 10**6


class RacingTrainingConfig(Settings):
    """Where and how a run trains, and what it saves."""

    simulator: Simulator = setting(
        "fast",
        "Where the rollouts and the search run. gymnasium is stock, and hundreds of times slower.",
        "ours",
    )
    held_steps: int = setting(
        1,
        "Steps for which each action is repeated. The networks see one frame in this many.",
        "assumed",
        ge=1,
        le=20,
    )
    device: Literal["cpu", "cuda", "mps"] = setting(
        "cpu",
        "What trains the VAE and the MDN-RNN. cuda and mps are GPUs, which we have not tested.",
        "ours",
    )
    precision: Literal["mixed", "float32"] = setting(
        "mixed",
        "mixed trains the VAE and the MDN-RNN with bfloat16 products, on a CPU that has "
        "instructions for them. Weights and losses are always float32.",
        "ours",
    )
    threads: int = setting(
        2, "Threads that train the VAE and the MDN-RNN. Changes the rounding.", "ours", ge=1, le=256
    )
    checkpoints: int = setting(
        6,
        "Generations whose stock episodes are saved, closer together early on.",
        "ours",
        ge=1,
        le=100,
    )
    saved_episodes: int = setting(
        1, "Stock episodes saved at each checkpoint, on held-out tracks.", "ours", ge=1, le=20
    )
    saved_rollouts: int = setting(
        12, "Rollouts that are also saved with their frames, to look at.", "ours", ge=1, le=24
    )
    held_out_tracks: int = setting(
        10, "Tracks on which the finished agent is scored.", "ours", ge=1, le=MOST_HELD_OUT
    )
    held_out_simulator: Simulator = setting(
        "gymnasium", "Where those tracks are driven. Publish only scores from gymnasium.", "ours"
    )


class RolloutsConfig(Settings):
    """The settings of stage I, which collects the rollouts."""

    source: Literal["random", "imported"] = setting(
        "random", "imported is set by workbench import.", "ours"
    )
    layout: Layout = setting(
        "full", "cropped: the imported frames have no status bar, so the agent sees none.", "ours"
    )
    rollouts: int = setting(3000, "Episodes to collect.", "assumed", ge=1, le=10**6)
    rollout_steps: int = setting(300, "Steps in each rollout.", "assumed", ge=2, le=EPISODE_STEPS)
    policy: Literal["foster", "mixed"] = setting(
        "foster",
        "foster: one random control at a time, for 20 steps. mixed: all three, for 8 steps.",
        "assumed",
    )
    rollouts_per_track: int = setting(
        1, "Above 1, they start from random tiles and not from the line.", "assumed", ge=1, le=1000
    )
    flying_share: float = setting(
        0.0,
        "Share that start in mid-race, past the zoom and at a random speed.",
        "ours",
        ge=0,
        le=1,
    )
    flying_speed: float = setting(
        90.0, "The highest such speed. The car's limit is 100.", "ours", ge=0, le=100
    )
    pilot_share: float = setting(
        0.0,
        "Share that a pilot drives: a small agent that is trained first, on random rollouts.",
        "ours",
        ge=0,
        le=1,
    )


class FilterConfig(Settings):
    """The nine-point filter, and which networks' data it cuts."""

    vae_data: Literal["all", "cut", "on-road", "subset", "blanked"] = setting(
        "all",
        "cut, the paper's, drops a rollout's frames from the first that is off the road. on-road "
        "drops only those that are. subset keeps as many as cut, at random. blanked makes cut "
        "rollouts black, as a faulty loader would.",
        "paper",
        also=("cut",),
    )
    equal: Literal["epochs", "updates"] = setting(
        "epochs", "updates repeats the VAE's kept frames, for as many as all data gives.", "assumed"
    )
    rnn_data: Literal["all", "cut"] = setting("all", "The MDN-RNN's data, likewise.", "assumed")
    grace_steps: int = setting(
        0,
        "No cut if the car is back on the road within this many steps.",
        "ours",
        ge=0,
        le=EPISODE_STEPS,
    )
    points: str = setting(
        " ".join(f"{row},{column}" for row, column in NinePointFilter().positions),
        "Where the colour is read, in the 64×64 frame.",
        "assumed",
        form="1 to 64 row,column pairs from 0 to 63, with spaces between",
    )
    exempt_steps: int = setting(
        NinePointFilter.exempt_steps,
        "Steps of the opening zoom that are never cut.",
        "assumed",
        ge=0,
        le=EPISODE_STEPS,
    )
    grey_tolerance: int = setting(
        NinePointFilter.grey_tolerance,
        "Most that the road's channels may differ.",
        "assumed",
        ge=0,
        le=255,
    )
    darkest_grey: int = setting(
        NinePointFilter.darkest_grey, "Anything darker is not road.", "assumed", ge=0, le=255
    )

    @field_validator("points")
    @classmethod
    def _tidy(cls, text: str) -> str:
        numbers = re.findall(r"[^\s,;()\[\]]+", text)
        whole = all(re.fullmatch("[0-9]{1,2}", number) and int(number) < SIZE for number in numbers)
        if not whole or len(numbers) % 2 or not 2 <= len(numbers) <= 2 * MOST_POINTS:
            raise ValueError("not a list of row,column pairs")
        return " ".join(map(",".join, zip(numbers[::2], numbers[1::2], strict=True)))

    def build(self) -> NinePointFilter:
        """Make the filter that these settings describe."""
        pairs = (pair.split(",") for pair in self.points.split())
        return NinePointFilter(
            exempt_steps=self.exempt_steps,
            grace_steps=self.grace_steps,
            grey_tolerance=self.grey_tolerance,
            darkest_grey=self.darkest_grey,
            points=tuple((int(row), int(column)) for row, column in pairs),
        )


class VaeConfig(Settings):
    """The settings of stage II, which trains the VAE."""

    architecture: Architecture = setting(
        "paper",
        "paper: 4×4 convolutions of 32-64-64-128. patches: 16-32-32 that do not overlap.",
        "assumed",
    )
    latent: int = setting(32, "Dimensions of z.", "paper", ge=1, le=MOST_LATENT)
    vae_rollouts: int = setting(
        1000,
        "Rollouts that it learns from; all of them if there are fewer.",
        "paper",
        ge=1,
        le=10**6,
    )
    epochs: int = setting(20, "Passes of the VAE over its rollouts.", "paper", ge=1, le=1000)
    vae_batch: int = setting(100, "Frames in each update.", "assumed", ge=1, le=1000)
    vae_rate: float = setting(1e-4, "Adam's learning rate.", "assumed", gt=0, le=1000)
    vae_decay: float = setting(
        0.0, "Last share of training in which the rate falls to 0.", "ours", ge=0, le=1
    )
    kl_weight: float = setting(
        1.0, "Weight of the KL term, beside the summed squared error.", "assumed", ge=0, le=1000
    )
    gauge_weight: float = setting(
        1.0, "Weight of the gauges' pixels, which show speed and steering.", "ours", ge=0, le=1000
    )
    score_weight: float = setting(
        1.0, "Weight of the pixels that show the score.", "ours", ge=0, le=1000
    )


class RnnConfig(Settings):
    """The settings of stage IV, which trains the MDN-RNN."""

    hidden: int = setting(256, "Units of the LSTM.", "assumed", ge=1, le=512)
    gaussians: int = setting(5, "Gaussians in each mixture.", "assumed", ge=1, le=16)
    rnn_inputs: Literal["paper", "as-driven"] = setting(
        "paper",
        "paper: it learns from z, its action and the real reward. as-driven: from the action that "
        "the agent gives it with that z, and from no reward, since the agent is told none.",
        "ours",
    )
    memory: Literal["kept", "none"] = setting(
        "kept", "none is a control: the LSTM starts afresh at every decision.", "ours"
    )
    iterations: int = setting(1000, "Updates of the MDN-RNN.", "paper", ge=1, le=10**6)
    rnn_batch: int = setting(
        3000, "Rollouts in each update; all of them if there are fewer.", "paper", ge=1, le=10_000
    )
    rnn_rate: float = setting(
        1e-3, "Adam's learning rate. 0 is a control: it stays untrained.", "assumed", ge=0, le=1000
    )
    rnn_decay: float = setting(
        0.0, "Last share of training in which the rate falls to 0.", "ours", ge=0, le=1
    )
    z_scaling: Literal["none", "standard"] = setting(
        "none", "standard centres z and divides it by its deviation, or by 0.3 if more.", "ours"
    )


class ControllerConfig(Settings):
    """The settings of stage V, which searches for the controller by CMA-ES."""

    z_input: Literal["sample", "mean"] = setting(
        "sample", "Whether the agent drives on a sampled z or on μ.", "assumed"
    )
    h_after: Literal["last-frame", "this-frame"] = setting(
        "last-frame", "The newest frame that h has seen when the controller reads it.", "paper"
    )
    generations: int = setting(300, "Generations of CMA-ES.", "assumed", ge=1, le=100_000)
    population: int = setting(
        16,
        "Solutions in each generation. CMA-ES cannot adapt with fewer than 4.",
        "paper",
        ge=4,
        le=1024,
    )
    tracks_per_solution: int = setting(
        4, "Episodes that score a solution. A generation shares its tracks.", "paper", ge=1, le=64
    )
    sigma: float = setting(0.1, "The search's first step size.", "assumed", ge=1e-6, le=100)
    least_sigma: float = setting(
        0.0,
        "The step size never falls below this, so the agent must still drive well when disturbed.",
        "ours",
        ge=0,
        le=100,
    )
    search_space: Literal["weights", "whitened"] = setting(
        "weights",
        "whitened searches over decorrelated z and h, with larger steps for gas and brake.",
        "ours",
    )
    sampling: Literal["independent", "mirrored"] = setting(
        "independent", "mirrored pairs each solution with its opposite about the mean.", "ours"
    )
    grass_cost: float = setting(
        0.0,
        "Points that the search takes off for each wheel on the grass at each step. "
        "No reported score includes it.",
        "ours",
        ge=0,
        le=100,
    )
    patience: int = setting(
        EPISODE_STEPS,
        "In the search, a car ends after this many steps with no new tile, and pays for the rest.",
        "ours",
        ge=1,
        le=EPISODE_STEPS,
    )
    search_tracks: int = setting(
        2000, "Tracks from which each generation draws its own.", "ours", ge=1, le=10**6
    )
    track_choice: int = setting(
        1,
        "Each of those is the one with the sharpest right-hand bend among this many. "
        "Tracks run anticlockwise, so such bends are rare.",
        "ours",
        ge=1,
        le=20,
    )
    screened_tracks: int = setting(
        0,
        "Every tenth generation, the search's mean drives this many of its tracks, in turn. "
        "Half of each generation's tracks are then ones on which it has crashed.",
        "ours",
        ge=0,
        le=10_000,
    )
    hard_track_bias: float = setting(
        0.0,
        "Above 0, tracks on which solutions lately failed are drawn more often.",
        "ours",
        ge=0,
        le=4,
    )
    candidate: Literal["best", "mean"] = setting(
        "best",
        "What is validated: the generation's best solution, or the search's mean, "
        "averaged since the last validation.",
        "paper",
    )
    validate_every: int = setting(10, "Generations between validations.", "paper", ge=1, le=100_000)
    validation_tracks: int = setting(
        100, "Tracks that choose among the candidates.", "assumed", ge=1, le=10_000
    )

    @property
    def tracks_per_screening(self) -> int:
        """How many tracks each screening drives."""
        return min(self.screened_tracks, self.search_tracks)

    @property
    def favours_hard_tracks(self) -> bool:
        """Whether any setting makes the search's tracks harder than ordinary ones."""
        return self.hard_track_bias > 0 or self.track_choice > 1 or self.screened_tracks > 0

    @model_validator(mode="after")
    def _has_enough_tracks(self) -> "ControllerConfig":
        if self.search_tracks * self.track_choice > TRACKS_PER_SEED:
            raise ValueError(f"search_tracks × track_choice must not exceed {TRACKS_PER_SEED:,}")
        if self.tracks_per_solution > self.search_tracks:
            raise ValueError(
                f"tracks_per_solution ({self.tracks_per_solution}) must not exceed "
                f"search_tracks ({self.search_tracks})"
            )
        return self


class RacingConfig(Settings):
    """All the settings of a racing run."""

    ADDED = {  # noqa: RUF012
        "training": {"held_out_simulator": "gymnasium", "device": "cpu", "precision": "float32"},
        "rollouts": {"source": "random", "layout": "full", "pilot_share": 0.0},
        "filter": {"equal": "epochs", "grace_steps": 0},
        "rnn": {"rnn_inputs": "paper", "memory": "kept"},
        "controller": {
            "least_sigma": 0.0,
            "search_space": "weights",
            "sampling": "independent",
            "grass_cost": 0.0,
            "track_choice": 1,
            "screened_tracks": 0,
        },
    }

    training: RacingTrainingConfig = RacingTrainingConfig()
    rollouts: RolloutsConfig = RolloutsConfig()
    filter: FilterConfig = FilterConfig()
    vae: VaeConfig = VaeConfig()
    rnn: RnnConfig = RnnConfig()
    controller: ControllerConfig = ControllerConfig()

    @property
    def decisions(self) -> int:
        """How many frames of a whole rollout the networks see."""
        return math.ceil(self.rollouts.rollout_steps / self.training.held_steps)

    def as_seen(self, frames: np.ndarray) -> np.ndarray:
        """Return a simulator's frames in the layout that the networks know."""
        return without_status_bar(frames) if self.rollouts.layout == "cropped" else frames

    @property
    def vae_rollouts(self) -> int:
        """How many rollouts the VAE learns from, which is no more than there are."""
        return min(self.vae.vae_rollouts, self.rollouts.rollouts)

    @property
    def rnn_batch(self) -> int:
        """How many rollouts each update of the MDN-RNN has, which is no more than there are."""
        return min(self.rnn.rnn_batch, self.rollouts.rollouts)

    @property
    def has_pilot(self) -> bool:
        """Whether a pilot drives some of the rollouts."""
        return self.rollouts.source == "random" and self.rollouts.pilot_share > 0

    @property
    def learns_as_driven(self) -> bool:
        """Whether the MDN-RNN learns from the inputs that it gets when the agent drives."""
        return self.rnn.rnn_inputs == "as-driven"

    @property
    def action_comes_late(self) -> bool:
        """Whether the MDN-RNN learns that z(t) comes with action(t - 1).

        The agent needs h before it can choose action(t), so that one enters after the LSTM.
        """
        return self.learns_as_driven and self.controller.h_after == "this-frame"

    @property
    def rnn_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of the MDN-RNN's arrays, by name."""
        return rnn_shapes(
            self.vae.latent, self.rnn.hidden, self.rnn.gaussians, self.action_comes_late
        )

    @property
    def controller_shape(self) -> tuple[int, int]:
        """The controller's shape: for each control, a weight for each of z and h, then a bias."""
        return 3, self.vae.latent + self.rnn.hidden + 1

    @model_validator(mode="after")
    def _fits_together(self) -> "RacingConfig":
        if self.rollouts.layout == "cropped" and self.rollouts.source == "random":
            raise ValueError("layout = cropped is only for imported rollouts")
        if self.decisions < 2:
            raise ValueError(
                f"rollout_steps ({self.rollouts.rollout_steps}) must exceed held_steps "
                f"({self.training.held_steps}), or the MDN-RNN has no next frame to learn"
            )
        if self.rnn_batch * self.decisions > _MOST_BATCH_STEPS:
            raise ValueError(
                f"rnn_batch ({self.rnn_batch}) rollouts of {self.decisions} frames exceed "
                f"the limit of {_MOST_BATCH_STEPS:,} frames in one update"
            )
        return self


RacingRun = StudyRun[RacingConfig]


def config_of(run: RunFolder) -> RacingConfig:
    """Return a racing run's saved settings."""
    return saved_config(RacingConfig, run.manifest.config, run.path)
