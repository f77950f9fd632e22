"""What the views share."""

from workbench.plots.plot import Axis
from workbench.plots.selection import Selection
from workbench.racing.browsing import read_episode
from workbench.racing.config import RacingRun
from workbench.racing.episodes import Episode


def selected_episode(run: RacingRun, selection: Selection) -> Episode:
    return read_episode(run, selection.checkpoint, selection.episode)


def chosen_generation(run: RacingRun, checkpoint: int | None) -> int:
    """A checkpoint holds the best controller so far, which may be an earlier generation's."""
    return int(run.checkpoint(checkpoint).shaped("validation/generation", (1,))[0])


def step_axis(episode: Episode) -> Axis:
    return Axis("Step", (-0.5, len(episode) - 0.5))


def action_and_reward(episode: Episode, step: int) -> str:
    steer, gas, brake = episode.action[step]
    return f"a = [{steer:z.2f}, {gas:.2f}, {brake:.2f}], r = {episode.reward[step]:.2f}".replace(
        "nan", "–"
    )
