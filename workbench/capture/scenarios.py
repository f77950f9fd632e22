"""Scenarios, which fix everything random about an episode, and the seeds they are drawn from."""

from enum import IntEnum

import numpy as np

from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import CONDITIONS, Condition

FIELDS = ("speed", "angle", "agent_y", "invisible_from", "invisible_to")
SCENARIO = np.dtype([(name, np.float64) for name in FIELDS])
NEVER = np.nan  # both ends of the invisible region where there is none; no x compares as inside it

EXAMPLE_ANGLE = -30.0


class CaptureStream(IntEnum):
    """Separate random streams, so that no seed of one can repeat the episodes of another."""

    FIRST_WEIGHTS = 0
    TRAINING = 1
    VALIDATION = 2
    HELD_OUT = 3


def generator(stream: CaptureStream, seed: int, position: int = 0) -> np.random.Generator:
    """Return the random generator for one stream, seed and position in that stream."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, position)))


def draw(
    task: CaptureTaskConfig, condition: Condition, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `count` records of `SCENARIO`.

    Equal generators give the same launches in every condition, whatever the count.
    """
    speed, angle, agent_y, one_end, other_end = rng.random((count, 5)).T
    scenarios = np.empty(count, SCENARIO)
    scenarios["speed"] = task.speed_min + speed * (task.speed_max - task.speed_min)
    scenarios["angle"] = (2 * angle - 1) * task.angle_max
    scenarios["agent_y"] = task.agent_margin + agent_y * (task.field_height - 2 * task.agent_margin)
    span = task.field_width - task.invisible_from
    scenarios["invisible_from"] = task.invisible_from + span * np.minimum(one_end, other_end)
    scenarios["invisible_to"] = task.invisible_from + span * np.maximum(one_end, other_end)
    if condition == "none":
        scenarios["invisible_from"] = scenarios["invisible_to"] = NEVER
    elif condition == "max":
        _hide_fully(task, scenarios, slice(None))
    return scenarios


def draw_conditions(
    task: CaptureTaskConfig, count: int, stream: CaptureStream, seed: int
) -> dict[Condition, np.ndarray]:
    """Draw the same launches under each of the three conditions."""
    return {name: draw(task, name, count, generator(stream, seed)) for name in CONDITIONS}


def draw_for_training(
    task: CaptureTaskConfig, max_share: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw scenarios in the `random` condition, but for a share `max_share` in `max`."""
    scenarios = draw(task, "random", count, rng)
    _hide_fully(task, scenarios, rng.random(count) < max_share)
    return scenarios


def four_speeds(task: CaptureTaskConfig) -> np.ndarray:
    """Return the four speeds at which the paper shows its example, slowest first."""
    return np.linspace(task.speed_min, task.speed_max, 4)


def examples(task: CaptureTaskConfig) -> np.ndarray:
    """Return the paper's example scenario at its four speeds, slowest first."""
    scenarios = np.empty(4, SCENARIO)
    scenarios["speed"] = four_speeds(task)
    scenarios["angle"] = max(EXAMPLE_ANGLE, -task.angle_max)
    scenarios["agent_y"] = task.agent_margin
    _hide_fully(task, scenarios, slice(None))
    return scenarios


def arrivals(task: CaptureTaskConfig, scenarios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the step and the y at which each object crosses the agent's line, each [scenario].

    An object that never gets there has the values of its last step.
    """
    angle = np.radians(scenarios["angle"])
    velocity = scenarios["speed"] * np.array([np.cos(angle), np.sin(angle)])
    x = np.zeros(len(scenarios))
    y = np.full(len(scenarios), task.field_height / 2)
    time = np.zeros(len(scenarios))
    for _ in range(task.max_steps):
        share = np.clip((task.agent_x - x) / velocity[0], 0, 1)
        x, y = x + share * velocity[0], y + share * velocity[1]
        time += share
        bounced = (y < 0) | (y > task.field_height)
        y = task.field_height - np.abs(task.field_height - np.abs(y))
        velocity = np.where(bounced, task.bounce * velocity * [[1], [-1]], velocity)
    return time, y


def _hide_fully(task: CaptureTaskConfig, scenarios: np.ndarray, which: slice | np.ndarray) -> None:
    scenarios["invisible_from"][which] = task.invisible_from
    scenarios["invisible_to"][which] = task.field_width
