"""What the episode views share."""

from collections.abc import Sequence

from workbench.plot import Axis
from workbench.racing.episodes import Episode, read_episode
from workbench.selection import Selection
from workbench.store import RunFolder


def selected_episode(runs: Sequence[RunFolder], selection: Selection) -> Episode:
    return read_episode(runs[0], selection.checkpoint, selection.episode)


def step_axis(episode: Episode) -> Axis:
    return Axis("Step", (-0.5, len(episode) - 0.5))
