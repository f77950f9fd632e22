"""Every setting of the capture study."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from workbench.capture.constants import INPUT_GROUPS
from workbench.core.settings import Settings, setting
from workbench.runs.study import StudyRun


class CaptureTaskConfig(Settings):
    """The rules of the task. The defaults are the paper's, where it gives them."""

    blank: Literal["all", "object"] = setting(
        "all",
        "Inputs set to 0 while the object is invisible. The paper says all; with object, "
        "the agent still sees its own y.",
        "paper",
    )
    field_width: float = setting(7.5, "Length of the field along x.", "paper", gt=0, le=100)
    field_height: float = setting(3.0, "Distance between the two walls.", "paper", gt=0, le=100)
    speed_min: float = setting(0.4, "Slowest launch, per step.", "paper", gt=0, le=100)
    speed_max: float = setting(0.7, "Fastest launch, per step.", "paper", gt=0, le=100)
    angle_max: float = setting(
        45.0, "Steepest launch, in degrees either way.", "paper", ge=0, lt=90
    )
    bounce: float = setting(
        0.9, "Share of its speed the object keeps at a wall.", "paper", gt=0, le=1
    )
    invisible_from: float = setting(
        3.0, "Smallest x at which the object can vanish.", "paper", ge=0, le=100
    )
    agent_x: float = setting(6.0, "Where the agent stands along x.", "paper", gt=0, le=100)
    agent_margin: float = setting(
        0.25, "The agent starts at least this far from a wall.", "paper", ge=0, le=50
    )
    agent_step: float = setting(
        0.2, "How far up and down move the agent.", "paper", ge=0.001, le=100
    )
    catch_radius: float = setting(1.0, "A catch succeeds closer than this.", "paper", gt=0, le=100)
    best_reward: float = setting(0.9, "Reward for a catch at distance 0.", "paper", gt=0, le=1)
    edge_reward: float = setting(
        0.45, "Reward for a catch at the edge of the radius.", "paper", gt=0, le=1
    )
    miss_reward: float = setting(-0.1, "Reward for a catch out of reach.", "paper", ge=-1, le=0)
    escape_reward: float = setting(
        0.0, "Reward when the object leaves the field or time runs out.", "assumed", ge=-1, le=0
    )
    max_steps: int = setting(30, "Most steps in an episode.", "assumed", ge=2, le=200)
    x_units: int = setting(36, "Inputs that code the object's x.", "paper", ge=4, le=128)
    y_units: int = setting(
        24, "Inputs that code the object's y, and again the agent's y.", "paper", ge=4, le=128
    )

    @property
    def inputs(self) -> int:
        """The number of inputs to the network."""
        return self.x_units + 2 * self.y_units

    @property
    def input_groups(self) -> dict[str, slice]:
        """The inputs that code the object's x, the object's y and the agent's y, by those names."""
        edges = (0, self.x_units, self.x_units + self.y_units, self.inputs)
        return dict(zip(INPUT_GROUPS, map(slice, edges, edges[1:]), strict=True))

    def catch_reward(self, distance: np.ndarray | float) -> np.ndarray | float:
        """Return the reward for a catch within the radius, by the paper's equation 2."""
        return self.edge_reward + (1 - distance / self.catch_radius) * (
            self.best_reward - self.edge_reward
        )

    @model_validator(mode="after")
    def _fits_together(self) -> "CaptureTaskConfig":
        for smaller, larger in (
            ("speed_min", "speed_max"),
            ("speed_max", "field_height"),  # or the object would cross both walls in one step
            ("invisible_from", "field_width"),
            ("agent_x", "field_width"),
            ("edge_reward", "best_reward"),
        ):
            low, high = getattr(self, smaller), getattr(self, larger)
            if low > high:
                raise ValueError(f"{smaller} ({low}) must not exceed {larger} ({high})")
        if 2 * self.agent_margin > self.field_height:
            raise ValueError(
                f"agent_margin ({self.agent_margin}) must not exceed half of field_height"
            )
        return self


class CaptureNetworkConfig(Settings):
    """The size of the Elman network, and its first weights."""

    neurons: int = setting(40, "Hidden neurons.", "paper", ge=4, le=256)
    self_weight: float = setting(
        4.0, "First weight from each hidden neuron to itself.", "paper", ge=-20, le=20
    )
    input_spread: float = setting(
        0.5, "First input weights are uniform within ± this.", "assumed", ge=0, le=10
    )
    output_spread: float = setting(
        0.5, "First output weights are uniform within ± this.", "assumed", ge=0, le=10
    )


class LearnerConfig(Settings):
    """The settings that both learners have, with the defaults that we assume for the paper's."""

    method: str
    input_rate: float = setting(
        0.2, "First learning rate of the input weights and hidden bias.", "assumed", ge=0, le=10
    )
    feedback_rate: float = setting(
        0.4, "First learning rate of the recurrent weights.", "assumed", ge=0, le=10
    )
    output_rate: float = setting(
        0.2, "First learning rate of the output weights and bias.", "assumed", ge=0, le=10
    )
    rate_end: float = setting(
        0.01, "The rates fall linearly to this share of their first values.", "assumed", ge=0, le=1
    )
    discount: float = setting(
        0.96, "γ: the worth of a reward that comes one step later.", "assumed", gt=0, le=1
    )
    epsilon_start: float = setting(
        0.1, "ε: the chance of a random action, at first.", "assumed", ge=0, le=1
    )
    epsilon_end: float = setting(
        0.002,
        "ε at the end. It falls geometrically, or linearly if either end is 0.",
        "assumed",
        ge=0,
        le=1,
    )
    noise_start: float = setting(
        0.1,
        "Noise within ± this is added to each Q before choosing, at first.",
        "assumed",
        ge=0,
        le=1,
    )
    noise_end: float = setting(
        0.005, "The noise at the end. It falls as ε does.", "assumed", ge=0, le=1
    )
    max_share: float = setting(
        0.0,
        "Share of training episodes in the max condition; the rest are random.",
        "assumed",
        ge=0,
        le=1,
    )


class PaperLearnerConfig(LearnerConfig):
    """The settings of the paper's online Q-learning."""

    method: Literal["paper"] = setting(
        ..., "Q-learning with an SGD step after every action. Set by the preset.", "paper"
    )
    target_floor: float = setting(
        0.1, "Targets are raised to this, as a sigmoid cannot reach 0.", "assumed", ge=0, le=0.4
    )


class FastLearnerConfig(LearnerConfig):
    """The settings of our batched Q(λ) learner and its SOAP optimiser."""

    method: Literal["fast"] = setting(
        ..., "Q-learning on batches of whole episodes. Set by the preset.", "ours"
    )
    batch: int = setting(..., "Episodes in each update.", "ours", ge=1, le=4096)
    trace_decay: float = setting(
        ..., "λ: 0 learns from the next Q value, 1 from the episode's reward.", "ours", ge=0, le=1
    )
    gap: float = setting(
        ...,
        "Lowers an action's target by this share of its gap to the best. 0 gives plain Q values.",
        "ours",
        ge=0,
        lt=1,
    )
    input_decay: float = setting(
        ..., "Each update shrinks the input weights by this times their rate.", "ours", ge=0, le=1
    )
    feedback_decay: float = setting(
        ...,
        "Likewise for the recurrent weights. Decay keeps neurons from saturating.",
        "ours",
        ge=0,
        le=1,
    )
    gradient_limit: float = setting(
        ..., "A longer gradient is shortened to this norm.", "ours", gt=0, le=1000
    )
    momentum: float = setting(..., "Adam's β₁.", "ours", ge=0, lt=1)
    memory: float = setting(
        ..., "Adam's β₂, also used for the gradients' covariances.", "ours", gt=0, lt=1
    )
    rotate_every: int = setting(
        ...,
        "Updates between new eigenbases for SOAP. 0 gives plain Adam.",
        "ours",
        ge=0,
        le=100_000,
    )
    warm_up: int = setting(
        ..., "Updates over which the rates first rise from 0.", "ours", ge=0, le=100_000
    )


class CaptureTrainingConfig(Settings):
    """How long to train, and what to save."""

    episodes: int = setting(2_000_000, "Episodes to train for.", "assumed", ge=1, le=10**9)
    curve_points: int = setting(200, "Points on the learning curve.", "ours", ge=1, le=10_000)
    checkpoints: int = setting(
        12, "Checkpoints after the untrained one, closer together early on.", "ours", ge=1, le=100
    )
    saved_episodes: int = setting(
        20, "Launches saved at each checkpoint, each in all three conditions.", "ours", ge=1, le=500
    )
    validation_episodes: int = setting(
        500, "Greedy episodes per condition at each point of the curve.", "ours", ge=1, le=100_000
    )


class CaptureConfig(Settings):
    """All the settings of a capture run."""

    training: CaptureTrainingConfig = CaptureTrainingConfig()
    task: CaptureTaskConfig = CaptureTaskConfig()
    network: CaptureNetworkConfig = CaptureNetworkConfig()
    learner: PaperLearnerConfig | FastLearnerConfig = Field(discriminator="method")


CaptureRun = StudyRun[CaptureConfig]
