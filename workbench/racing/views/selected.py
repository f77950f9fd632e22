"""Helpers for racing's views of the selected episode."""

import numpy as np

from workbench.core.messages import Message
from workbench.plots.plot import Axis
from workbench.racing.config import RacingRun
from workbench.racing.episodes import SavedEpisodes


def chosen_generation(run: RacingRun, checkpoint: int | None) -> int:
    """Return the generation whose controller a checkpoint holds: the best validated so far."""
    return int(run.checkpoint(checkpoint).require_shape("validation/generation", (1,))[0])


def step_axis(episode: SavedEpisodes) -> Axis:
    """Make the x axis for an episode's steps."""
    return Axis("Step", (-0.5, episode.total_steps - 0.5))


def action_and_reward(episode: SavedEpisodes, step: int) -> str:
    """Write one step's action and reward, for a caption."""
    values = [*episode.steps["action"][step], episode.steps["reward"][step]]
    steer, gas, brake, reward = ("–" if np.isnan(value) else f"{value:z.2f}" for value in values)
    return Message(
        "a = [{steer}, {gas}, {brake}], r = {reward}",
        steer=steer,
        gas=gas,
        brake=brake,
        reward=reward,
    )
