"""What the agent did in an episode, and what it expected."""

from dataclasses import replace

import numpy as np

from workbench.analysis.plotting import step_axis
from workbench.analysis.views.episodes import LISTED
from workbench.capture.config import CaptureRun
from workbench.capture.constants import ACTIONS, CATCH
from workbench.capture.episodes import read_episodes
from workbench.capture.flight import flight
from workbench.capture.lab.replay import alteration, baseline_of, episode_of, task_of
from workbench.capture.scored import EXAMPLES, scored_job
from workbench.capture.views.common import (
    AGENT,
    OBJECT,
    Q_LIMITS,
    shade_region,
    shade_unseen,
    widens_gaps,
)
from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes
from workbench.core.messages import caution, sentences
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
    RowsOfColumns,
    Table,
    visible,
    xy,
)
from workbench.plots.selection import Selection

_ACTION_STYLES: tuple[tuple[Colour, Dash], ...] = (
    ("red", "solid"),
    ("blue", "dashed"),
    ("green", "dash-dot"),
    ("purple", "dotted"),
)
_EPISODE_COLUMNS = {
    "condition": Column(
        "Occlusion",
        numeric=False,
        help="The invisible region: random, none, or the longest, which the paper calls max.",
    ),
    "speed": Column("Speed", ".2f", help="At launch, per step."),
    "angle": Column("Angle", "z.0f", help="At launch, in degrees."),
    "reward": Column("Reward", ".3f"),
    "outcome": Column("Ending", numeric=False),
}


def q_values(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the four Q values at each step of the episode, with a dot on the chosen action.

    Under an intervention, the unaltered Q value of the catch is drawn too.
    """
    episode = episode_of(run, selection)
    steps = episode.step_of_row
    q = episode.steps["q"]
    marks: list[Mark] = [*shade_unseen(episode, Q_LIMITS)]
    marks += [
        visible(Line(steps, q[:, action], *_ACTION_STYLES[action], label=name))
        for action, name in enumerate(ACTIONS)
    ]
    frames = [
        [Points([step], [q[step, action]], _ACTION_STYLES[action][0], size=8)]
        for step, action in enumerate(episode.steps["action"])
    ]
    if baseline := baseline_of(run, selection):
        catch_q = baseline.steps["q"][:, CATCH]
        marks.append(visible(Line(baseline.step_of_row, catch_q, "grey", label="baseline catch")))
    widened = widens_gaps(run.config)
    caveat = "Not plain Q values: worse actions are trained lower." if widened else ""
    return Plot(
        x=step_axis(max(episode.total_steps, (baseline or episode).total_steps)),
        y=Axis("Network output" if widened else "Q value", Q_LIMITS),
        marks=marks,
        frames=Frames.of(frames),
        cursor=Cursor("step", steps),
        note=sentences(caution(caveat), alteration(run, selection)),
    )


def agent_path(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the object's y and the agent's y, each against the object's x."""
    task = task_of(run, selection)
    episode = episode_of(run, selection)
    x, object_y, agent_y = (episode.steps[name] for name in ("object_x", "object_y", "agent_y"))
    limits = (-0.05 * task.field_height, 1.05 * task.field_height)
    marks: list[Mark] = [
        *shade_region(episode, limits),
        Line(*xy(flight(task, episode)), OBJECT, "dashed", label="object"),
        Line(x, agent_y, AGENT, label="agent"),
        Line(
            [0, task.field_width, np.nan] * 2,
            np.repeat([0, task.field_height], 3),
            "ink",
            width=1,
            label="walls",
        ),
    ]
    if baseline := baseline_of(run, selection):
        marks.append(
            Line(baseline.steps["object_x"], baseline.steps["agent_y"], "grey", label="baseline")
        )
    frames = [
        [
            Points(x[[step]], agent_y[[step]], AGENT, "square"),
            Points(x[[step]], object_y[[step]], OBJECT),
        ]
        for step in episode.step_of_row
    ]
    return Plot(
        x=Axis("Object x", (-0.02 * task.field_width, task.field_width)),
        y=Axis("y", limits),
        marks=marks,
        frames=Frames.of(frames),
        cursor=Cursor("step", x),
        note=alteration(run, selection),
    )


def needs_episodes(run: CaptureRun, selection: Selection) -> Job[Episodes] | None:
    """Return the job that plays all scored episodes, if the table is to list them all."""
    return scored_job(run, selection.checkpoint) if selection.option_of(LISTED) == "all" else None


def episode_table(run: CaptureRun, selection: Selection) -> Table:
    """Tabulate each episode's launch, and how it ended."""
    if needs_episodes(run, selection):
        return job("Listing the episodes", _all_episodes, run, selection.checkpoint).result()
    return saved_episode_table(run, selection)


def saved_episode_table(run: CaptureRun, selection: Selection) -> Table:
    """Tabulate only the saved episodes, which needs no playing."""
    return _table_of(read_episodes(run, selection.checkpoint))


def _all_episodes(run: CaptureRun, checkpoint: int) -> Table:
    table = _table_of(scored_job(run, checkpoint).result())
    note = "All the episodes that Table 1 is scored on. One that was not saved is played again."
    return replace(table, note=note)


def _table_of(episodes: Episodes) -> Table:
    facts = dict(episodes.episodes)
    facts["condition"] = np.where(facts["condition"] == "max", "longest", facts["condition"])
    number = Column(
        "#", help="0 to 3 are the paper's example at four speeds. The rest are held-out launches."
    )
    numbers = np.arange(len(episodes))
    return Table(
        [number, *_EPISODE_COLUMNS.values()],
        RowsOfColumns([numbers, *(facts[name] for name in _EPISODE_COLUMNS)]),
        selects="episode",
        scores=np.where(numbers >= EXAMPLES, facts["reward"], np.nan),
        score_column=1 + list(_EPISODE_COLUMNS).index("reward"),
    )
