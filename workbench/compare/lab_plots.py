"""Any of the lab's plots over seeds: each seed's line, their mean and its interval."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compare import notes, seeds, spread
from workbench.compare.arms import Arm, arms_of, counted_name
from workbench.compare.lab_report import SHARED_EPISODES, finished_runs
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.lab.paired import with_interval
from workbench.plots.colours import series_style
from workbench.plots.controls import Slider
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Numbers,
    Plot,
    Points,
    Polygon,
    band,
    padded,
    visible,
)
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.runs.study import AnyRun

_CONTROL_SIZE = 5.5
_CONTROL_SHIFT = 0.008  # of the x axis, so that two arms' crosses do not hide each other


def for_any_seed(selection: Selection) -> Selection:
    """Without what belongs to one network. Each seed is shown at its latest checkpoint."""
    return Selection(signal=selection.signal, knobs=selection.knobs, choices=selection.choices)


def over_seeds(view: View, runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Draw `view` for each finished seed, and put together what its plots have in common."""
    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    if not finished:
        raise WorkbenchError("There are no finished runs to compare yet.")

    def draw(run: AnyRun, chosen: Selection) -> Plot:
        plot = view.function(run, chosen)
        assert isinstance(plot, Plot)
        return plot

    chosen = for_any_seed(selection)
    first = next(
        (plot for run in finished if (plot := draw(run, chosen)).comparable),
        draw(finished[0], chosen),
    )
    controls = [row for row in first.controls if not isinstance(row[0], Slider)]
    if first.comparable is None:
        return replace(first, controls=controls)
    chosen = first.comparable.selection or chosen

    marks: list[Line | Points | Polygon] = []
    findings: list[str] = []
    remarks: list[str] = []
    limits: dict[str, None] = {}
    for index, arm in enumerate(arms):
        by_seed = {}
        for run in finished_runs(arm):
            plot = draw(run, chosen)
            if plot.comparable and _same_quantities(plot, first):
                by_seed[run.manifest.seed] = plot.comparable
                limits[plot.comparable.limits] = None
            else:
                why = plot.finding if plot.comparable is None else "It is measured differently."
                template = "Left out: “{arm}” seed {seed}. {why}"
                remarks.append(
                    Message(template, arm=arm.name, seed=run.manifest.seed, why=translatable(why))
                )
        if by_seed:
            marks += _arm_marks(arm, by_seed, index, len(arms), remarks)
            findings.append(_arm_finding(arm, list(by_seed.values())))

    if len(first.comparable.lines) > 1:
        label = first.comparable.lines[1].label
        marks.append(Points([], [], "ink", "cross", _CONTROL_SIZE, label=label))
    drawn = [mark for mark in marks if not isinstance(mark, Polygon)]
    finding = ""
    if first.comparable.what and any(findings):
        what = translatable(first.comparable.what)
        finding = Message("The {what} is {arms}.", what=what, arms=joined("; ", *findings))
        finding = sentences(finding, *limits)
    method = "Thin lines: each seed. Heavy lines: their mean. Bands: its 95% interval over seeds."
    if len(arms) > spread.MOST_BANDS:
        method = "Lines: the mean over seeds. Bars: its 95% interval over seeds."
    if first.comparable.margins is not None:
        method = sentences(method, SHARED_EPISODES)
    if len(first.comparable.lines) > 1:
        method = sentences(method, "Crosses: the control's mean.")
    return Plot(
        x=Axis(first.x.label, padded(np.concatenate([mark.x for mark in drawn]), 0.03)),
        y=Axis(first.y.label, padded(np.concatenate([mark.y for mark in marks]))),
        marks=marks,
        controls=controls,
        note=sentences(
            finding, method, *map(caution, dict.fromkeys(remarks)), notes.seeds_note(arms)
        ),
        finding=finding,
    )


def _same_quantities(plot: Plot, first: Plot) -> bool:
    assert plot.comparable and first.comparable
    same_axes = (plot.x.label, plot.y.label) == (first.x.label, first.y.label)
    return same_axes and plot.comparable.what == first.comparable.what


def _arm_marks(
    arm: Arm, by_seed: dict[int, Comparable], index: int, arm_count: int, remarks: list[str]
) -> list[Line | Points | Polygon]:
    """Adds to `remarks`."""
    colour, dash = series_style(index)
    effects = [found.lines[0] for found in by_seed.values()]
    x, (mean, low, high) = _mean_line(effects, [found.margins for found in by_seed.values()])
    if len(x) < min(len(line.x) for line in effects):
        remarks.append("The mean is only where every seed has a point.")
    mean_line = Line(x, mean, colour, dash, 1.7, label=counted_name(arm, len(effects)))

    marks: list[Line | Points | Polygon] = []
    if arm_count <= spread.MOST_BANDS:
        folders = {run.manifest.seed: str(run.path) for run in arm.runs}
        for seed, line in zip(by_seed, effects, strict=True):
            name = Message("{arm} seed {seed}", arm=arm.name, seed=seed)
            thin = Line(line.x, line.y, colour, width=0.8, opacity=0.35, name=name)
            marks.append(replace(thin, run=folders[seed]))
        if (known := np.isfinite(low)).any():
            marks.append(band(x[known], low[known], high[known], colour))
    elif len(x):
        at = spread.places_of_bars(x, index, arm_count)
        marks.append(spread.bars(x[at], low[at], high[at], mean_line))
    marks.append(visible(mean_line))

    if controls := [found.lines[1] for found in by_seed.values() if len(found.lines) > 1]:
        x, (mean, _, _) = _mean_line(controls, [None] * len(controls))
        of_control = joined(": ", arm.name, controls[0].label)
        apart = _CONTROL_SHIFT * np.ptp(effects[0].x) * (index - (arm_count - 1) / 2)
        marks.append(
            Points(x + apart, mean, colour, "cross", _CONTROL_SIZE, name=of_control, exact_x=x)
        )
    return [replace(mark, owner=arm.name) for mark in marks]


def _mean_line(
    lines: Sequence[Line], margins: Sequence[Numbers | None]
) -> tuple[np.ndarray, np.ndarray]:
    """x [point], and [mean or low or high, point], where all the lines have a value."""
    values = []
    for line, own in zip(lines, margins, strict=True):
        points = np.column_stack([line.x, line.y, np.zeros(len(line.x)) if own is None else own])
        values.append({x: (y, margin) for x, y, margin in points.tolist() if y == y})
    shared = sorted(set.intersection(*map(set, values)))
    means = [
        seeds.mean_on_shared_episodes(*zip(*(own[x] for own in values), strict=True))
        for x in shared
    ]
    return np.array(shared), np.reshape(means, (-1, 3)).T


def _arm_finding(arm: Arm, found: Sequence[Comparable]) -> str:
    known = [seed for seed in found if not np.isnan(seed.value)]
    if not known:
        return ""
    values, margins = zip(*((seed.value, seed.margin) for seed in known), strict=True)
    return Message(
        "{value} in “{arm}” with n = {count}, against {control:.3g} for the control",
        value=with_interval(seeds.mean_on_shared_episodes(values, margins), ".3g"),
        arm=arm.name,
        count=len(known),
        control=np.mean([seed.control for seed in known]),
    )
