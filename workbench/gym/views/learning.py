"""How well a gym run has learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.comparison import curves
from workbench.comparison.timelines import SharedAxis
from workbench.core.messages import sentences
from workbench.gym.config import GymRun
from workbench.gym.evaluation import saved_returns
from workbench.plots.plot import Axis, Cursor, Line, Mark, Plot, Points, padded_limits
from workbench.plots.selection import Selection

_TRAINING = "Training explores; its line is the mean return of the last 50 episodes."
_SAVED = "Points: the mean return of each checkpoint's saved episodes."


def learning_curve(runs: Sequence[GymRun], selection: Selection) -> Plot:
    """Plot a curve for each run. A single run also shows its checkpoints' saved episodes."""
    plot = curves.overlay(runs, selection)
    kinds = [_SAVED if run.config.origin else _TRAINING for run in runs]
    if len(runs) > 1:
        note = sentences(*dict.fromkeys(kinds), plot.note)
        return replace(plot, y=replace(plot.y, label="Mean return"), note=note)

    (run,) = runs
    timeline = run.timeline()
    assert timeline is not None
    x_axis = SharedAxis.choose([timeline], selection)
    returns = saved_returns(run)
    x = np.array(list(returns)) / x_axis.unit
    means = np.array([values.mean() for values in returns.values()])
    is_trained = run.config.origin is None
    label = "training" if is_trained else ""
    marks: list[Mark] = [
        *(
            replace(line, label=label, owner=None)
            for line in plot.marks
            if isinstance(line, Line | Points)
        ),
        Points(x, means, "red", label="held-out" if is_trained else ""),
    ]
    across = Axis(x_axis.label, padded_limits(np.r_[0, x, x_axis.points(timeline)[0]], share=0.02))
    if x_axis.name == "iterations":
        across = Axis(
            "Recording",
            (x[0] - 0.5, x[-1] + 0.5),
            [(n, f"{n:.0f}") for n in x[:: 1 + len(x) // 10]],
        )
    return Plot(
        across,
        Axis("Mean return", padded_limits(np.r_[timeline.values, means])),
        marks,
        cursor=Cursor("checkpoint", x) if len(x) else None,
        note=sentences(*dict.fromkeys([*kinds, _SAVED])),
    )
