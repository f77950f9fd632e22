"""What the hidden state as a whole knows."""

from collections.abc import Sequence

import numpy as np

from workbench.lab import plotting as figures
from workbench.core.statistics import principal_components
from workbench.capture.config import config_of
from workbench.capture.lab import replay
from workbench.capture.lab.probing import TARGETS, UNSEEN_STEPS, emergence_job, probes_job
from workbench.capture.views.learning import episodes_axis
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Cursor, Frames, Line, Mark, Plot, Points, padded, visible, xy
from workbench.plots.selection import Knob, Selection
from workbench.store import RunFolder

TARGET = Knob.choice("target", *TARGETS)

_ONE_AT_A_TIME = "Each control is fitted alone; together they can read more."


def probes(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    note = (
        "Condition max, with the catch withheld. Elapsed time knows when the object vanished. "
        f"{_ONE_AT_A_TIME}"
    )
    return figures.probes_over_time(
        probes_job(runs[0], selection.checkpoint).result(), TARGET, selection, note
    )


def emergence(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    found, name = emergence_job(runs[0]).result(), selection.chosen(TARGET)
    axis, unit = episodes_axis(config_of(runs[0]).training.episodes)
    trained = np.array(found.checkpoints) / unit
    return Plot(
        x=axis,
        y=figures.r2_axis(name, found.r2[name]),
        marks=figures.reader_lines(trained, found.r2[name]),
        cursor=Cursor("checkpoint", trained),
        note=f"Probed {UNSEEN_STEPS} steps after the object vanishes, at each checkpoint. "
        f"{_ONE_AT_A_TIME}",
    )


def trajectories(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    task, shown = config_of(runs[0]).task, replay.episode_of(runs[0], selection)
    speeds = np.linspace(task.speed_min, task.speed_max, 4)
    episodes = [*replay.varied(runs[0], selection, "speed", speeds), shown]
    points, shares = principal_components(np.vstack([each.hidden for each in episodes]))
    *paths, own = np.split(points, np.cumsum([len(each) for each in episodes])[:-1])
    marks: list[Mark] = [
        visible(Line(*xy(path), *series_style(index), label=f"{'speed ' * (not index)}{speed:.2f}"))
        for index, (speed, path) in enumerate(zip(speeds, paths, strict=True))
    ]
    vanishes = np.concatenate([np.diff(each.unseen.astype(int), append=0) > 0 for each in episodes])
    marks += [
        Line(*xy(own), "grey", width=1),
        Points(*xy(points[vanishes]), "ink", size=9, filled=False, label="last seen"),
        Points(*xy(points[:1]), "ink", "square", label="start"),
    ]
    x, y = (Axis(f"PC {k + 1} ({shares[k]:.0%} of variance)", padded(points[:, k])) for k in (0, 1))
    return Plot(
        x=x,
        y=y,
        marks=marks,
        frames=Frames(
            len(own),
            lambda step: [
                Points(*xy(own[step : step + 1]), "orange", size=10, label="this episode")
            ],
        ),
        height_ratio=0.8,
        note=f"The hidden state at four speeds. {replay.alteration(runs[0], selection)}",
    )
