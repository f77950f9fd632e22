"""The ideal agent, which knows the object's whole path and catches it as closely as it can."""

import numpy as np

from workbench.capture.config import CaptureTaskConfig


def ideal_distances(task: CaptureTaskConfig, scenarios: np.ndarray) -> np.ndarray:
    """Return the closest [scenario] that any sequence of actions comes to the object."""
    angle = np.radians(scenarios["angle"])
    velocity_x = scenarios["speed"] * np.cos(angle)
    velocity_y = scenarios["speed"] * np.sin(angle)
    x = np.zeros(len(scenarios))
    y = np.full(len(scenarios), task.field_height / 2)
    best = np.full(len(scenarios), np.inf)
    for moves in range(task.max_steps):
        distance = np.hypot(x - task.agent_x, _smallest_gap(task, scenarios["agent_y"], y, moves))
        best = np.where(x <= task.field_width, np.minimum(best, distance), best)

        x, y = x + velocity_x, y + velocity_y
        wall = np.clip(y, 0, task.field_height)
        bounced = wall != y
        y = 2 * wall - y
        velocity_x = np.where(bounced, task.bounce * velocity_x, velocity_x)
        velocity_y = np.where(bounced, -task.bounce * velocity_y, velocity_y)
    return best


def best_rewards(task: CaptureTaskConfig, distances: np.ndarray) -> np.ndarray:
    """Return the reward for a catch at each distance, or for the cheaper way to fail."""
    failure = max(task.escape_reward, task.miss_reward)
    return np.where(distances < task.catch_radius, task.catch_reward(distances), failure)


def _smallest_gap(
    task: CaptureTaskConfig, start: np.ndarray, target: np.ndarray, moves: int
) -> np.ndarray:
    """Return how near to `target` the agent can be after `moves` moves.

    It stands a whole number of strides from its start, or from a wall that it has run into.
    """
    stride = task.agent_step
    top = task.field_height
    gap = np.full(len(start), np.inf)
    for anchor in (start, 0.0, top):
        spare = moves - np.ceil(np.abs(anchor - start) / stride)
        strides_away = (target - anchor) / stride
        for strides in (np.floor(strides_away), np.ceil(strides_away)):
            position = np.clip(anchor + stride * np.clip(strides, -spare, spare), 0, top)
            gap = np.where(spare >= 0, np.minimum(gap, np.abs(position - target)), gap)
    return gap
