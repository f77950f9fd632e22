"""What the agent did in an episode, and what it expected."""

from collections.abc import Sequence

import numpy as np

from workbench.capture.lab.replay import alteration, baseline_of
from workbench.capture.constants import ACTIONS, CATCH
from workbench.capture.views.selected import (
    AGENT,
    OBJECT,
    Q_LIMITS,
    is_widened,
    selected_episode,
    shade,
    shade_unseen,
    step_axis,
)
from workbench.plots.colours import Colour, Dash
from workbench.plots.plot import Axis, Column, Cursor, Frames, Line, Mark, Plot, Points, Table, visible
from workbench.plots.selection import Selection
from workbench.store import RunFolder

_ACTION_STYLES: tuple[tuple[Colour, Dash], ...] = (
    ("red", "solid"),
    ("blue", "dashed"),
    ("green", "dash-dot"),
    ("purple", "dotted"),
)


def q_values(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = selected_episode(runs, selection)
    steps, marks = np.arange(len(episode)), list[Mark](shade_unseen(episode, Q_LIMITS))
    marks += [
        visible(Line(steps, episode.q[:, action], *_ACTION_STYLES[action], label=name))
        for action, name in enumerate(ACTIONS)
    ]
    frames = [
        [Points([step], [episode.q[step, action]], _ACTION_STYLES[action][0], size=8)]
        for step, action in enumerate(episode.action)
    ]
    if baseline := baseline_of(runs[0], selection):
        catch = Line(np.arange(len(baseline)), baseline.q[:, CATCH], "grey", label="baseline catch")
        marks.append(visible(catch))
    widened = is_widened(config)
    note = "Not plain Q values: worse actions are trained lower. " if widened else ""
    return Plot(
        x=step_axis(max(len(episode), len(baseline or episode))),
        y=Axis("Q (gap-widened)" if widened else "Q value", Q_LIMITS),
        marks=marks,
        frames=Frames.of(frames),
        cursor=Cursor("step", steps),
        note=note + alteration(runs[0], selection),
    )


def agent_path(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = selected_episode(runs, selection)
    task, x, baseline = config.task, episode.object_x, baseline_of(runs[0], selection)
    limits = (-0.05 * task.field_height, 1.05 * task.field_height)
    return Plot(
        x=Axis("Object x", (-0.02 * task.field_width, task.field_width)),
        y=Axis("y", limits),
        marks=[
            *shade(episode.invisible_from, episode.invisible_to, limits, "invisible region"),
            Line(x, episode.object_y, OBJECT, "dashed", label="object"),
            Line(x, episode.agent_y, AGENT, label="agent"),
            *(
                [Line(baseline.object_x, baseline.agent_y, "grey", label="baseline")]
                if baseline
                else []
            ),
        ],
        frames=Frames.of(
            [
                [Points([at], [agent_y], AGENT, "square"), Points([at], [object_y], OBJECT)]
                for at, object_y, agent_y in zip(x, episode.object_y, episode.agent_y, strict=True)
            ]
        ),
        cursor=Cursor("step", x),
        note=alteration(runs[0], selection),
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
    return Table([number, *columns.values()], rows, selects="episode")
