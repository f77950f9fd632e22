"""Helpers for capture's views of an episode."""

import numpy as np

from workbench.capture.config import CaptureConfig, FastLearnerConfig
from workbench.capture.runner import unseen
from workbench.core.episodes import Episodes
from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Numbers, Polygon

OBJECT: Colour = "red"
AGENT: Colour = "blue"
Q_LIMITS = (-0.03, 1.03)


def shade(left: float, right: float, limits: Numbers, label: str) -> list[Polygon]:
    """Shade the span in which the object is invisible, if there is one."""
    if np.isnan(left):
        return []
    bottom, top = limits
    return [Polygon([left, right, right, left], [bottom, bottom, top, top], "grey", 0.2, label)]


def shade_region(episode: Episodes, limits: Numbers) -> list[Polygon]:
    """Shade the episode's invisible region, for a plot against x."""
    left, right = episode.fact("invisible_from"), episode.fact("invisible_to")
    return shade(left, right, limits, "invisible region")


def shade_unseen(episode: Episodes, limits: Numbers) -> list[Polygon]:
    """Shade the steps on which the object is invisible, for a plot against the step."""
    steps = np.flatnonzero(unseen(episode))
    return shade(steps[0] - 0.5, steps[-1] + 0.5, limits, "unseen") if len(steps) else []


def number_ticks(*positions: float) -> list[tuple[float, str]]:
    """Return ticks that are labelled with their own positions."""
    return [(position, f"{position:g}") for position in positions]


def input_colour(group: str) -> Colour:
    """Return the colour for a group of inputs: the agent's or the object's."""
    return AGENT if group == "agent y" else OBJECT


def widens_gaps(config: CaptureConfig) -> bool:
    """Whether the learner widens the action gap, by lowering the targets of non-greedy actions.

    Its outputs are then not plain Q values.
    """
    return isinstance(config.learner, FastLearnerConfig) and config.learner.gap > 0


def catch_q_axis(config: CaptureConfig) -> Axis:
    """Make the axis for the catch's output, which is called a Q value only if it is one."""
    return Axis("Output for catch" if widens_gaps(config) else "Q value of catch", Q_LIMITS)
