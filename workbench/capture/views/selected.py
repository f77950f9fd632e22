"""What the episode views share."""

import numpy as np

from workbench.capture.config import CaptureConfig, FastLearnerConfig
from workbench.capture.episodes import unseen
from workbench.core.episodes import Episodes
from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Numbers, Polygon

OBJECT: Colour = "red"
AGENT: Colour = "blue"
Q_LIMITS, OUTPUT_LIMITS = (-0.03, 1.03), (-0.56, 0.56)


def shade(left: float, right: float, limits: Numbers, label: str) -> list[Polygon]:
    """The span in which the object is invisible; nothing if there is none."""
    if np.isnan(left):
        return []
    bottom, top = limits
    return [Polygon([left, right, right, left], [bottom, bottom, top, top], "grey", 0.2, label)]


def shade_unseen(episode: Episodes, limits: Numbers) -> list[Polygon]:
    steps = np.flatnonzero(unseen(episode))
    return shade(steps[0] - 0.5, steps[-1] + 0.5, limits, "unseen") if len(steps) else []


def is_widened(config: CaptureConfig) -> bool:
    return isinstance(config.learner, FastLearnerConfig) and config.learner.gap > 0


def catch_q_axis(config: CaptureConfig) -> Axis:
    return Axis("Catch-Q (gap-widened)" if is_widened(config) else "Catch-Q", Q_LIMITS)
