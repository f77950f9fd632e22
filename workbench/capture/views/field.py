"""The field from above, animated."""

from functools import partial

import numpy as np

from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.constants import ACTIONS, DOWN, UP
from workbench.capture.flight import flight
from workbench.capture.lab.replay import alteration, baseline_of, episode_of, task_of
from workbench.capture.runner import unseen
from workbench.capture.views.common import AGENT, OBJECT, number_ticks, shade_region
from workbench.core.episodes import Episodes
from workbench.core.messages import Message, translatable
from workbench.plots.plot import (
    Axis,
    Caption,
    Frames,
    Line,
    Mark,
    Plot,
    Points,
    Polygon,
    outline,
    xy,
)
from workbench.plots.selection import Selection

_CIRCLE = np.linspace(0, 2 * np.pi, 65)


def field(run: CaptureRun, selection: Selection) -> Plot:
    """Draw the field from above: the object and its trail, and the agent's reach and move.

    The object is hollow while the network cannot see it.
    """
    task = task_of(run, selection)
    episode = episode_of(run, selection)
    baseline = baseline_of(run, selection)
    width, height = task.field_width, task.field_height
    margin = 0.025 * _size(task)
    return Plot(
        x=Axis("x", (-0.03 * width, 1.03 * width)),
        y=Axis("y", (-margin, height + margin), number_ticks(0, height / 2, height)),
        marks=[
            *shade_region(episode, (0, height)),
            outline(0, width, 0, height),
            Line([task.agent_x] * 2, [0, height], "grey", "dotted", width=1),
        ],
        frames=Frames(episode.total_steps, partial(_frame, task, episode, baseline)),
        equal_scales=True,
        height_ratio=0.5,
        path=np.column_stack([episode.steps["object_x"], episode.steps["object_y"]]),
        note=alteration(run, selection),
    )


def _size(task: CaptureTaskConfig) -> float:
    """Return the length that fills the panel's width, as a measure for margins."""
    return max(task.field_width, 2.5 * task.field_height)


def _frame(
    task: CaptureTaskConfig, episode: Episodes, baseline: Episodes | None, step: int
) -> list[Mark]:
    """Return one step's marks. A mark that does not apply has no points, so all frames match."""
    x, y, agent_y = (episode.steps[name] for name in ("object_x", "object_y", "agent_y"))
    now = slice(step, step + 1)
    seen_now, unseen_now = (slice(0), now) if unseen(episode)[step] else (now, slice(0))
    reach_x = np.clip(task.agent_x + task.catch_radius * np.cos(_CIRCLE), 0, task.field_width)
    reach_y = np.clip(agent_y[step] + task.catch_radius * np.sin(_CIRCLE), 0, task.field_height)
    arrow = 0.036 * _size(task)
    above = [agent_y[step] + arrow] if episode.steps["action"][step] == UP else []
    below = [agent_y[step] - arrow] if episode.steps["action"][step] == DOWN else []
    ghost = [baseline.steps["agent_y"][min(step, baseline.total_steps - 1)]] if baseline else []
    return [
        *(
            Points([task.agent_x], [ghost_y], "ink", "square", 15, filled=False, label="baseline")
            for ghost_y in ghost
        ),
        Polygon(reach_x, reach_y, AGENT, 0.16, "catch radius"),
        Line(*xy(flight(task, episode, step)), OBJECT, width=1, opacity=0.6),
        Points(x[:step], y[:step], OBJECT, size=3),
        Points([task.agent_x], agent_y[now], AGENT, "square", 11, label="agent"),
        Points([task.agent_x] * len(above), above, AGENT, "up", 8),
        Points([task.agent_x] * len(below), below, AGENT, "down", 8),
        Points(x[seen_now], y[seen_now], OBJECT, size=11, label="object"),
        Points(x[unseen_now], y[unseen_now], OBJECT, size=11, filled=False, label="unseen"),
        Caption(_caption(episode, step)),
    ]


def _caption(episode: Episodes, step: int) -> str:
    outcome = episode.fact("outcome")
    if step < episode.total_steps - 1:
        template = "step {step}: {action}"
    elif outcome in ("caught", "missed"):
        template = (
            "step {step}: {action}; {outcome} at distance {distance:.2f}, reward {reward:.3f}"
        )
    else:
        template = "step {step}: {action}; {outcome}, reward {reward:.3f}"
    return Message(
        template,
        step=step,
        action=translatable(ACTIONS[episode.steps["action"][step]]),
        outcome=translatable(outcome),
        distance=episode.fact("distance"),
        reward=episode.steps["reward"][step],
    )
