"""What the episode views share."""

from collections.abc import Sequence

import numpy as np

from workbench.capture.config import CaptureConfig, config_of
from workbench.capture.episodes import Episode, read_episode
from workbench.plot import Colour, Numbers, Polygon
from workbench.selection import Selection
from workbench.store import RunFolder

OBJECT: Colour = "red"
AGENT: Colour = "blue"


def selected_episode(
    runs: Sequence[RunFolder], selection: Selection
) -> tuple[CaptureConfig, Episode]:
    config = config_of(runs[0])
    return config, read_episode(runs[0].episodes(selection.checkpoint), config, selection.episode)


def shade(left: float, right: float, limits: Numbers, label: str) -> list[Polygon]:
    """The span in which the object is invisible; nothing if there is none."""
    if np.isnan(left):
        return []
    bottom, top = limits
    return [Polygon([left, right, right, left], [bottom, bottom, top, top], "grey", 0.2, label)]
