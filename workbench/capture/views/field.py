"""The field from above, animated."""

from functools import partial

import numpy as np

from workbench.capture.config import CaptureRun, TaskConfig
from workbench.capture.constants import ACTIONS, DOWN, UP
from workbench.capture.episodes import unseen
from workbench.capture.lab.replay import alteration, baseline_of, episode_of
from workbench.capture.views.selected import AGENT, OBJECT, shade
from workbench.core.episodes import Episodes
from workbench.plots.plot import Axis, Caption, Frames, Line, Mark, Plot, Points, Polygon
from workbench.plots.selection import Selection

_CIRCLE = np.linspace(0, 2 * np.pi, 65)


def field(run: CaptureRun, selection: Selection) -> Plot:
    config = run.config
    episode = episode_of(run, selection)
    width, height = config.task.field_width, config.task.field_height
    size = _size(config.task)
    return Plot(
        x=Axis("x", (-0.03 * width, 1.03 * width)),
        y=Axis(
            "y",
            (-0.025 * size, height + 0.025 * size),
            [(y, f"{y:g}") for y in (0, height / 2, height)],
        ),
        marks=[
            *shade(
                episode.fact("invisible_from"),
                episode.fact("invisible_to"),
                (0, height),
                "invisible region",
            ),
            Line([0, width, width, 0, 0], [0, 0, height, height, 0], "ink", width=1),
            Line([config.task.agent_x] * 2, [0, height], "grey", "dotted", width=1),
        ],
        frames=Frames(
            episode.total_steps, partial(_frame, config.task, episode, baseline_of(run, selection))
        ),
        equal_scales=True,
        height_ratio=0.5,
        note=alteration(run, selection),
    )


def _size(task: TaskConfig) -> float:
    """The length that fills the panel's width, as a measure for margins."""
    return max(task.field_width, 2.5 * task.field_height)


def _frame(task: TaskConfig, episode: Episodes, baseline: Episodes | None, step: int) -> list[Mark]:
    now, so_far = slice(step, step + 1), slice(0, step + 1)
    x, y, agent_y = episode.steps["object_x"], episode.steps["object_y"], episode.steps["agent_y"]
    seen_now, unseen_now = (slice(0), now) if unseen(episode)[step] else (now, slice(0))
    reach_x = np.clip(task.agent_x + task.catch_radius * np.cos(_CIRCLE), 0, task.field_width)
    reach_y = np.clip(agent_y[step] + task.catch_radius * np.sin(_CIRCLE), 0, task.field_height)
    arrow = 0.036 * _size(task)
    above = [agent_y[step] + arrow] if episode.steps["action"][step] == UP else []
    below = [agent_y[step] - arrow] if episode.steps["action"][step] == DOWN else []
    ghost = [baseline.steps["agent_y"][min(step, baseline.total_steps - 1)]] if baseline else []
    return [
        *(Points([task.agent_x], [at], "ink", "square", 15, False, "baseline") for at in ghost),
        Polygon(reach_x, reach_y, AGENT, 0.16, "catch radius"),
        Line(x[so_far], y[so_far], OBJECT, width=1, opacity=0.6),
        Points(x[:step], y[:step], OBJECT, size=3),
        Points([task.agent_x], agent_y[now], AGENT, "square", 11, label="agent"),
        Points([task.agent_x] * len(above), above, AGENT, "up", 8),
        Points([task.agent_x] * len(below), below, AGENT, "down", 8),
        Points(x[seen_now], y[seen_now], OBJECT, size=11, label="object"),
        Points(x[unseen_now], y[unseen_now], OBJECT, size=11, filled=False, label="unseen"),
        Caption(_caption(episode, step)),
    ]


def _caption(episode: Episodes, step: int) -> str:
    action = f"step {step}: {ACTIONS[episode.steps['action'][step]]}"
    if step < episode.total_steps - 1:
        return action
    at = (
        f" at distance {episode.fact('distance'):.2f}"
        if episode.fact("outcome") in ("caught", "missed")
        else ""
    )
    return f"{action}; {episode.fact('outcome')}{at}, reward {episode.steps['reward'][step]:.3f}"
