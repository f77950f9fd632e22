"""The object's path between its steps."""

import numpy as np

from workbench.capture.config import CaptureTaskConfig
from workbench.core.episodes import Episodes


def bounces(task: CaptureTaskConfig, episode: Episodes) -> dict[int, tuple[float, float]]:
    """Return the x and y at which the object met a wall, by the first step after each bounce."""
    x, y = episode.steps["object_x"], episode.steps["object_y"]
    velocity = episode.fact("speed") * np.sin(np.radians(episode.fact("angle")))
    places = {}
    for step in range(1, len(y)):
        if not 0 <= y[step - 1] + velocity <= task.field_height:
            wall = 0.0 if velocity < 0 else task.field_height
            share = (wall - y[step - 1]) / velocity  # of the move, that lay before the wall
            places[step] = float(x[step - 1] + share * (x[step] - x[step - 1])), wall
            velocity *= -task.bounce
    return places


def flight(task: CaptureTaskConfig, episode: Episodes, last_step: int | None = None) -> np.ndarray:
    """Return the object's path [point, x or y] up to `last_step`, with its bounces added."""
    end = episode.total_steps if last_step is None else last_step + 1
    places = np.column_stack([episode.steps["object_x"], episode.steps["object_y"]])[:end]
    met = {step: place for step, place in bounces(task, episode).items() if step < end}
    return np.insert(
        places.astype(float), list(met), np.reshape(list(met.values()), (-1, 2)), axis=0
    )
