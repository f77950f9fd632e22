"""What the agent did in an episode, and what it expected."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import ACTIONS, CATCH
from workbench.capture.lab.replay import alteration, baseline_of, episode_of
from workbench.capture.views.selected import (
    AGENT,
    OBJECT,
    Q_LIMITS,
    is_widened,
    shade,
    shade_unseen,
)
from workbench.lab.plotting import step_axis
from workbench.plots.colours import Colour, Dash
from workbench.plots.plot import (
    Axis,
    Column,
    Cursor,
    Frames,
    Line,
    Mark,
    Plot,
    Points,
    Table,
    visible,
)
from workbench.plots.selection import Selection

_ACTION_STYLES: tuple[tuple[Colour, Dash], ...] = (
    ("red", "solid"),
    ("blue", "dashed"),
    ("green", "dash-dot"),
    ("purple", "dotted"),
)


def q_values(run: CaptureRun, selection: Selection) -> Plot:
    config = run.config
    episode = episode_of(run, selection)
    steps, marks = np.arange(episode.total_steps), list[Mark](shade_unseen(episode, Q_LIMITS))
    marks += [
        visible(Line(steps, episode.steps["q"][:, action], *_ACTION_STYLES[action], label=name))
        for action, name in enumerate(ACTIONS)
    ]
    frames = [
        [Points([step], [episode.steps["q"][step, action]], _ACTION_STYLES[action][0], size=8)]
        for step, action in enumerate(episode.steps["action"])
    ]
    if baseline := baseline_of(run, selection):
        catch = Line(
            np.arange(baseline.total_steps),
            baseline.steps["q"][:, CATCH],
            "grey",
            label="baseline catch",
        )
        marks.append(visible(catch))
    widened = is_widened(config)
    note = "Not plain Q values: worse actions are trained lower. " if widened else ""
    return Plot(
        x=step_axis(max(episode.total_steps, (baseline or episode).total_steps)),
        y=Axis("Q (gap-widened)" if widened else "Q value", Q_LIMITS),
        marks=marks,
        frames=Frames.of(frames),
        cursor=Cursor("step", steps),
        note=note + alteration(run, selection),
    )


def agent_path(run: CaptureRun, selection: Selection) -> Plot:
    config = run.config
    episode = episode_of(run, selection)
    task, x, baseline = config.task, episode.steps["object_x"], baseline_of(run, selection)
    limits = (-0.05 * task.field_height, 1.05 * task.field_height)
    return Plot(
        x=Axis("Object x", (-0.02 * task.field_width, task.field_width)),
        y=Axis("y", limits),
        marks=[
            *shade(
                episode.fact("invisible_from"),
                episode.fact("invisible_to"),
                limits,
                "invisible region",
            ),
            Line(x, episode.steps["object_y"], OBJECT, "dashed", label="object"),
            Line(x, episode.steps["agent_y"], AGENT, label="agent"),
            *(
                [
                    Line(
                        baseline.steps["object_x"],
                        baseline.steps["agent_y"],
                        "grey",
                        label="baseline",
                    )
                ]
                if baseline
                else []
            ),
        ],
        frames=Frames.of(
            [
                [Points([at], [agent_y], AGENT, "square"), Points([at], [object_y], OBJECT)]
                for at, object_y, agent_y in zip(
                    x, episode.steps["object_y"], episode.steps["agent_y"], strict=True
                )
            ]
        ),
        cursor=Cursor("step", x),
        note=alteration(run, selection),
    )


def episode_table(run: CaptureRun, selection: Selection) -> Table:
    saved = run.episodes(selection.checkpoint)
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
