"""How well a run has learnt."""

from collections.abc import Sequence

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CONDITIONS
from workbench.capture.curve import read_curve
from workbench.capture.evaluation import saved_scores, table_one
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Cursor, Line, Mark, Plot, Table, visible
from workbench.plots.selection import Selection
from workbench.plots.view import run_labels


def learning_curve(runs: Sequence[CaptureRun], selection: Selection) -> Plot:
    configs = [run.config for run in runs]
    axis, unit = episodes_axis(max(config.training.episodes for config in configs))
    lowest = min(min(config.task.miss_reward, config.task.escape_reward) for config in configs)
    highest = max(config.task.best_reward for config in configs)

    marks: list[Mark] = []
    cursor = None
    if len(runs) > 1:
        labels = run_labels(runs, [dict(config.task) for config in configs])
        for index, curve in enumerate(map(read_curve, runs)):
            marks.append(_line(curve["episodes"] / unit, curve["reward"], index, labels[index]))
        note = "Training episodes, with exploration; each point is the mean since the one before."
    else:
        run, curve = runs[0], read_curve(runs[0])
        columns = {"training": "reward"} | {name: f"validation_{name}" for name in CONDITIONS}
        for index, (label, column) in enumerate(columns.items()):
            marks.append(_line(curve["episodes"] / unit, curve[column], index, label))
        note = (
            "Training explores. The three conditions are greedy, on "
            f"{configs[0].training.validation_episodes:,} validation episodes each."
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
    checkpoint = run.resolve(selection.checkpoint)
    return table_one(saved_scores(run.checkpoint(checkpoint)), run.config.task, checkpoint)


def episodes_axis(longest: int) -> tuple[Axis, float]:
    """With the episodes in one of its units."""
    unit, name = (
        (1e6, " (millions)")
        if longest >= 1e6
        else (1e3, " (thousands)")
        if longest >= 1e4
        else (1, "")
    )
    return Axis(f"Episodes trained{name}", (-0.01 * longest / unit, 1.02 * longest / unit)), unit


def _line(x: np.ndarray, y: np.ndarray, index: int, label: str) -> Mark:
    return visible(Line(x, y, *series_style(index), width=1, label=label))
