"""The pilot: a small agent that is trained first, and then drives some of stage I's rollouts.

Random driving seldom takes a corner at speed. With a pilot, the run's own VAE and MDN-RNN learn
from frames like those that its agent will see.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.racing.config import (
    ControllerConfig,
    RacingConfig,
    RacingTrainingConfig,
    RnnConfig,
    RolloutsConfig,
    VaeConfig,
    config_of,
)
from workbench.racing.world_model import WorldModel
from workbench.store import RunFolder

STAGES = 5
NOISE = 0.15  # the deviation of what is added to its controller's sums, at each decision

_ROLLOUT_STEPS = 64
_MOST_ROLLOUTS = 4000


class Pilot(NamedTuple):
    """A trained pilot's world model and controller."""

    model: WorldModel
    controller: np.ndarray  # [control, z then h then the bias]


def pilot_config(config: RacingConfig) -> RacingConfig:
    """Return the settings of a run's pilot, which learns from a third as many steps as the run.

    They do not follow the run's filter, networks or search. Arms that differ in those therefore
    have the same rollouts.
    """
    steps = config.rollouts.rollouts * config.rollouts.rollout_steps
    rollouts = min(math.ceil(steps / 3 / _ROLLOUT_STEPS), _MOST_ROLLOUTS)
    generations = math.ceil(rollouts / 25)
    training = config.training
    return RacingConfig(
        training=RacingTrainingConfig(
            simulator=training.simulator,
            held_steps=training.held_steps,
            device=training.device,
            precision=training.precision,
            threads=training.threads,
            saved_rollouts=1,
        ),
        rollouts=RolloutsConfig(
            rollouts=rollouts,
            rollout_steps=_ROLLOUT_STEPS,
            policy="mixed",
            rollouts_per_track=50,
            flying_share=0.9,
        ),
        vae=VaeConfig(
            architecture="patches",
            vae_rollouts=rollouts,
            epochs=2,
            vae_batch=32,
            vae_rate=3e-3,
            vae_decay=0.5,
            kl_weight=0.2,
            gauge_weight=10.0,
            score_weight=0.1,
        ),
        rnn=RnnConfig(
            hidden=32,
            rnn_inputs="as-driven",
            iterations=math.ceil(rollouts / 10),
            rnn_batch=32,
            rnn_rate=1e-2,
            z_scaling="standard",
        ),
        controller=ControllerConfig(
            z_input="mean",
            h_after="this-frame",
            generations=generations,
            population=24,
            tracks_per_solution=2,
            sigma=0.1,
            search_space="whitened",
            sampling="mirrored",
            grass_cost=0.1,
            patience=50,
            search_tracks=max(generations, 2),
            track_choice=2,
        ),
    )


def saved_pilot(run: RunFolder) -> Pilot | None:
    """Return a run's trained pilot, or None if the run's settings ask for none."""
    config = config_of(run)
    if not config.has_pilot:
        return None
    part = run.stage("pilot").load(STAGES)
    weights = {name.removeprefix("weights/"): array for name, array in part.items()}
    controller = weights.pop("controller")
    return Pilot(WorldModel(pilot_config(config), weights), controller)
