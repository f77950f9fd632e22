"""What changes in the course of training: rates, exploration, and when results are saved."""

import math
from typing import NamedTuple

import numpy as np

from workbench.capture.config import CaptureConfig, CaptureTrainingConfig, FastLearnerConfig


class Schedule(NamedTuple):
    """The learning rates and the exploration at one point of training."""

    input_rate: float
    feedback_rate: float
    output_rate: float
    epsilon: float
    noise: float


def schedule_at(config: CaptureConfig, trained: int) -> Schedule:
    """Return the learning rates and the exploration after `trained` episodes."""
    learner = config.learner
    progress = trained / config.training.episodes
    rate = 1 + progress * (learner.rate_end - 1)
    return Schedule(
        input_rate=rate * learner.input_rate,
        feedback_rate=rate * learner.feedback_rate,
        output_rate=rate * learner.output_rate,
        epsilon=_decay(learner.epsilon_start, learner.epsilon_end, progress),
        noise=_decay(learner.noise_start, learner.noise_end, progress),
    )


def _decay(start: float, end: float, progress: float) -> float:
    if start == 0 or end == 0:
        return start + progress * (end - start)
    return float(start * (end / start) ** progress)


def batch_size(config: CaptureConfig) -> int:
    """Return the episodes in each batch. The paper's learner takes them one at a time."""
    return config.learner.batch if isinstance(config.learner, FastLearnerConfig) else 1


def curve_points(config: CaptureConfig) -> list[int]:
    """Return the episodes trained at each point of the curve. Points fall between batches."""
    episodes = config.training.episodes
    points = config.training.curve_points
    batch = batch_size(config)
    batches = math.ceil(episodes / batch)
    ends = (batch * math.ceil(batches * point / points) for point in range(1, points + 1))
    return sorted({min(end, episodes) for end in ends})


def checkpoint_points(training: CaptureTrainingConfig, points: list[int]) -> set[int]:
    """Choose the points to save, spaced quadratically because most change comes early."""
    shares = np.linspace(0, 1, training.checkpoints + 1)[1:] ** 2
    return {points[max(round(share * len(points)), 1) - 1] for share in shares}
