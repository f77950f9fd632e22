"""How well a run has learnt."""

from collections.abc import Sequence

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CONDITIONS
from workbench.capture.curve import read_curve
from workbench.capture.evaluation import saved_scores
from workbench.capture.table_one import table_one
from workbench.core.messages import Message
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Cursor, Line, Mark, Plot, Table, visible
from workbench.plots.selection import Selection
from workbench.plots.view import run_curve, run_labels, run_names


def learning_curve(runs: Sequence[CaptureRun], selection: Selection) -> Plot:
    """Plot the mean reward through training.

    One run also shows its validation reward in each condition. Several show a line each.
    """
    configs = [run.config for run in runs]
    axis, unit = episodes_axis(max(config.training.episodes for config in configs))
    lowest = min(min(config.task.miss_reward, config.task.escape_reward) for config in configs)
    highest = max(config.task.best_reward for config in configs)

    marks: list[Mark] = []
    cursor = None
    if len(runs) > 1:
        names = run_names(runs)
        labels = run_labels(names, [dict(config.task) for config in configs])
        for index, (run, name, label) in enumerate(zip(runs, names, labels, strict=True)):
            curve = read_curve(run)
            x = curve["episodes"] / unit
            marks.append(visible(run_curve(name, index, x, curve["reward"], label)))
        note = "Training episodes, with exploration; each point is the mean since the one before."
    else:
        (run,) = runs
        curve = read_curve(run)
        columns = {"training": "reward"} | {name: f"validation_{name}" for name in CONDITIONS}
        for index, (label, column) in enumerate(columns.items()):
            marks.append(_line(curve["episodes"] / unit, curve[column], index, label))
        note = Message(
            "Training explores. The three conditions are greedy, on {count:,} validation "
            "episodes each.",
            count=run.config.training.validation_episodes,
        )
        if run.checkpoints():
            cursor = Cursor("checkpoint", np.array(run.checkpoints()) / unit)
    return Plot(
        x=axis,
        y=Axis("Mean reward", (lowest - 0.02, highest)),
        marks=marks,
        cursor=cursor,
        note=note,
    )


def results(run: CaptureRun, selection: Selection) -> Table:
    """Tabulate the checkpoint's held-out scores, beside the paper's and the ideal agent's."""
    checkpoint = run.resolve(selection.checkpoint)
    return table_one(saved_scores(run.checkpoint(checkpoint)), run.config.task, checkpoint)


def episodes_axis(longest: int) -> tuple[Axis, float]:
    """Return an axis from 0 to `longest` episodes, and how many episodes are one unit on it."""
    if longest >= 1e6:
        label, unit = "Episodes trained (millions)", 1e6
    elif longest >= 1e4:
        label, unit = "Episodes trained (thousands)", 1e3
    else:
        label, unit = "Episodes trained", 1
    return Axis(label, (-0.01 * longest / unit, 1.02 * longest / unit)), unit


def _line(x: np.ndarray, y: np.ndarray, index: int, label: str) -> Mark:
    return visible(Line(x, y, *series_style(index), width=1, label=label))
