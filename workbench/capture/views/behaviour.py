"""What the agent did in an episode, and what it expected."""

from collections.abc import Sequence

import numpy as np

from workbench.capture.config import FastLearnerConfig
from workbench.capture.terms import ACTIONS
from workbench.capture.views.selected import AGENT, OBJECT, selected_episode, shade
from workbench.plot import (
    Axis,
    Colour,
    Column,
    Cursor,
    Dash,
    Frames,
    Line,
    Mark,
    Plot,
    Points,
    Table,
    visible,
)
from workbench.selection import Selection
from workbench.store import RunFolder

_ACTION_STYLES: tuple[tuple[Colour, Dash], ...] = (
    ("red", "solid"),
    ("blue", "dashed"),
    ("green", "dash-dot"),
    ("purple", "dotted"),
)


def q_values(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = selected_episode(runs, selection)
    steps, limits = np.arange(len(episode)), (-0.03, 1.03)
    unseen = steps[episode.unseen]
    marks: list[Mark] = (
        [*shade(unseen[0] - 0.5, unseen[-1] + 0.5, limits, "unseen")] if len(unseen) else []
    )
    marks += [
        visible(Line(steps, episode.q[:, action], *_ACTION_STYLES[action], label=name))
        for action, name in enumerate(ACTIONS)
    ]
    frames = [
        [Points([step], [episode.q[step, action]], _ACTION_STYLES[action][0], size=8)]
        for step, action in enumerate(episode.action)
    ]
    widened = isinstance(config.learner, FastLearnerConfig) and config.learner.gap > 0
    tick_spacing = 1 if len(steps) <= 8 else 5 * (1 + len(steps) // 50)
    return Plot(
        x=Axis(
            "Step", (-0.5, len(steps) - 0.5), [(step, str(step)) for step in steps[::tick_spacing]]
        ),
        y=Axis("Q (gap-widened)" if widened else "Q value", limits),
        marks=marks,
        frames=Frames.of(frames),
        cursor=Cursor("step", steps),
        note="Not plain Q values: worse actions are trained lower." if widened else "",
    )


def agent_path(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = selected_episode(runs, selection)
    task, x = config.task, episode.object_x
    limits = (-0.05 * task.field_height, 1.05 * task.field_height)
    return Plot(
        x=Axis("Object x", (-0.02 * task.field_width, task.field_width)),
        y=Axis("y", limits),
        marks=[
            *shade(episode.invisible_from, episode.invisible_to, limits, "invisible region"),
            Line(x, episode.object_y, OBJECT, "dashed", label="object"),
            Line(x, episode.agent_y, AGENT, label="agent"),
        ],
        frames=Frames.of(
            [
                [Points([at], [agent_y], AGENT, "square"), Points([at], [object_y], OBJECT)]
                for at, object_y, agent_y in zip(x, episode.object_y, episode.agent_y, strict=True)
            ]
        ),
        cursor=Cursor("step", x),
    )


def episode_table(runs: Sequence[RunFolder], selection: Selection) -> Table:
    saved = runs[0].episodes(selection.checkpoint)
    shape = saved["episodes/length"].shape
    columns = {
        "condition": Column(
            "Cond.",
            numeric=False,
            help="The invisible region: random, none, or as large as it can be.",
        ),
        "speed": Column("Speed", ".2f", help="At launch, per step."),
        "angle": Column("Angle", "z.0f", help="At launch, in degrees."),
        "reward": Column("Reward", ".3f"),
        "outcome": Column("Outcome", numeric=False),
    }
    values = [saved.shaped(f"episodes/{name}", shape).tolist() for name in columns]
    number = Column(
        "#", help="0 to 3 are the paper's example at four speeds. The rest are held-out launches."
    )
    rows = [(index, *row) for index, row in enumerate(zip(*values, strict=True))]
    return Table([number, *columns.values()], rows, lists_episodes=True)
