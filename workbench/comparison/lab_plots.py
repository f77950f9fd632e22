"""Any of the lab's plots over seeds: each seed's line, their mean and their range."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.analysis.paired import with_interval
from workbench.analysis.plotting import message_plot
from workbench.comparison import notes, seeds, spread
from workbench.comparison.arms import Arm, arms_of, counted_name
from workbench.comparison.lab_report import finished_runs
from workbench.core.conditions import ConstantCondition
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, caution, joined, sentences, translatable
from workbench.plots.colours import series_style
from workbench.plots.controls import Slider
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Plot,
    Points,
    Polygon,
    band,
    padded_limits,
    visible,
)
from workbench.plots.selection import Selection
from workbench.plots.view import View
from workbench.runs.study import AnyRun

_CONTROL_SIZE = 5.5  # of the cross that marks a control
_CONTROL_SHIFT = 0.008  # of the x axis, so that two arms' crosses do not hide each other
_ARMS_WIDTH = 0.6  # of the distance between two words, which the arms share
_WHERE_SHARED = "The mean is only where every seed has a point."


def for_any_seed(selection: Selection) -> Selection:
    """Without what belongs to one network. Each seed is shown at its latest checkpoint."""
    return Selection(signal=selection.signal, knobs=selection.knobs, choices=selection.choices)


def over_seeds(view: View, runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Draw `view` for each finished seed, and put together what its plots have in common."""
    arms = arms_of(runs)
    finished = [run for arm in arms for run in finished_runs(arm)]
    if not finished:
        raise WorkbenchError("There are no finished runs to compare yet.")

    constant: dict[AnyRun, ConstantCondition] = {}

    def draw(run: AnyRun, chosen: Selection) -> Plot:
        try:
            plot = (view.of_seed or view.function)(run, chosen)
        except ConstantCondition as error:
            constant[run] = error
            return message_plot(f"{error}.", [])
        assert isinstance(plot, Plot)
        return plot

    chosen = for_any_seed(selection)
    left_out = notes.left_out_by_choice(arms)
    first = next(
        (plot for run in finished if (plot := draw(run, chosen)).comparable),
        draw(finished[0], chosen),
    )
    if len(constant) == len(finished):
        raise constant[finished[0]]
    controls = [row for row in first.controls if not isinstance(row[0], Slider)]
    if first.comparable is None:
        note = sentences(first.note, notes.left_out_note(arms))
        return replace(first, controls=controls, note=note, left_out=left_out)
    chosen = first.comparable.selection or chosen

    marks: list[Line | Points | Polygon] = []
    findings: list[str] = []
    means: list[float] = []
    remarks: list[str] = []
    limits: dict[str, None] = {}
    obstacles: set[str] = set()
    for index, arm in enumerate(arms):
        by_seed = {}
        for run in finished_runs(arm):
            plot = draw(run, chosen)
            if plot.comparable and _same_quantities(plot, first):
                by_seed[run.manifest.seed] = plot.comparable
                limits[plot.comparable.limits] = None
                obstacles.add(plot.comparable.obstacle)
            else:
                why = plot.finding if plot.comparable is None else "It is measured differently."
                template = "Left out: “{arm}” seed {seed}. {why}"
                remarks.append(
                    Message(template, arm=arm.name, seed=run.manifest.seed, why=translatable(why))
                )
        if by_seed:
            if first.comparable.has_words:
                marks += _arm_dots(arm, by_seed, index, len(arms), remarks)
            else:
                marks += _arm_marks(arm, by_seed, index, len(arms), remarks)
            if known := [seed for seed in by_seed.values() if not np.isnan(seed.value)]:
                means.append(float(np.mean([seed.value for seed in known])))
                findings.append(_arm_finding(arm, known))
                if remark := first.comparable.remark:
                    findings.append(remark([seed.result for seed in known]))

    if len(first.comparable.lines) > 1:
        label = first.comparable.lines[1].label
        marks.append(Points([], [], "ink", "cross", _CONTROL_SIZE, label=label))
    drawn = [mark for mark in marks if not isinstance(mark, Polygon)]
    finding = ""
    if first.comparable.what and findings:
        answer = notes.mean_over_arms(first.comparable.what, means)
        obstacle = first.comparable.obstacle if len(obstacles) == 1 else ""
        finding = sentences(obstacle, answer, *findings, *limits)
    elif first.comparable.what:
        remarks += limits
    warnings = sentences(*map(caution, dict.fromkeys(remarks)), notes.seeds_note(arms))
    if not first.has_axes and not any(np.isfinite(mark.y).any() for mark in drawn):
        note = sentences(finding, warnings)  # the first seed's plot says why there is no line
        return replace(
            first, controls=controls, note=note, finding=finding, left_out=left_out, comparable=None
        )
    has_bars = len(arms) > spread.MOST_BANDS
    method = sentences(spread.explanation(has_bars), "" if has_bars else "Thin lines: each seed.")
    if first.comparable.has_words:
        method = "Large dots: the mean over seeds. Small dots: each seed."
    if len(first.comparable.lines) > 1:
        method = sentences(method, "Crosses: the control's mean.")
    x = Axis(first.x.label, padded_limits(np.concatenate([mark.x for mark in drawn]), 0.03))
    return Plot(
        x=first.x if _categories(first) else x,
        y=Axis(first.y.label, padded_limits(np.concatenate([mark.y for mark in marks]))),
        marks=marks,
        controls=controls,
        note=sentences(finding, method, warnings),
        finding=finding,
        left_out=left_out,
    )


def _categories(plot: Plot) -> list[str]:
    """Return the words along the x axis, if it has words in place of numbers."""
    return [name for _, name in plot.x.ticks if isinstance(name, Message | Verbatim)]


def _same_quantities(plot: Plot, first: Plot) -> bool:
    assert plot.comparable and first.comparable
    same_axes = (plot.x.label, plot.y.label) == (first.x.label, first.y.label)
    same_axes &= _categories(plot) == _categories(first)
    return same_axes and plot.comparable.what == first.comparable.what


def _arm_marks(
    arm: Arm, by_seed: dict[int, Comparable], index: int, arm_count: int, remarks: list[str]
) -> list[Line | Points | Polygon]:
    """Adds to `remarks`."""
    colour, dash = series_style(index)
    effects = [found.lines[0] for found in by_seed.values()]
    is_sampled = all(found.is_sampled for found in by_seed.values())
    x, rows = shared_points(effects, is_sampled)
    mean, low, high = rows.mean(axis=0), rows.min(axis=0), rows.max(axis=0)
    known = np.isfinite(x)
    if known.sum() < max(np.isfinite(line.y).sum() for line in effects):
        remarks.append(_WHERE_SHARED)
    mean_line = Line(x, mean, colour, dash, 1.7, label=counted_name(arm, len(effects)))
    stretches = [part[known[part]] for part in np.split(np.arange(len(x)), np.flatnonzero(~known))]
    alone = [int(part[0]) for part in stretches if len(part) == 1]

    marks: list[Line | Points | Polygon] = []
    if arm_count <= spread.MOST_BANDS:
        folders = {run.manifest.seed: str(run.path) for run in arm.kept}
        for seed, line in zip(by_seed, effects, strict=True):
            name = Message("{arm} seed {seed}", arm=arm.name, seed=seed)
            thin = Line(line.x, line.y, colour, width=0.8, opacity=0.35, name=name)
            marks.append(replace(thin, run=folders[seed]))
        if len(effects) > 1:
            marks += [band(x[at], low[at], high[at], colour) for at in stretches if len(at) > 1]
            marks += [spread.bars(x[alone], low[alone], high[alone], mean_line)] if alone else []
    elif known.any():
        at = np.flatnonzero(known)[spread.places_of_bars(x[known], index, arm_count)]
        marks.append(spread.bars(x[at], low[at], high[at], mean_line))
    marks.append(visible(mean_line))
    if alone and len(x) > 1:  # a line shows no point that has a gap on each side
        marks.append(Points(x[alone], mean[alone], colour, size=4, name=mean_line.label))

    if controls := [found.lines[1] for found in by_seed.values() if len(found.lines) > 1]:
        x, rows = shared_points(controls, is_sampled)
        x, mean = x[np.isfinite(x)], rows.mean(axis=0)[np.isfinite(x)]
        of_control = joined(": ", arm.name, controls[0].label)
        apart = _CONTROL_SHIFT * np.ptp(effects[0].x) * (index - (arm_count - 1) / 2)
        marks.append(
            Points(x + apart, mean, colour, "cross", _CONTROL_SIZE, name=of_control, exact_x=x)
        )
    return [replace(mark, owner=arm.name) for mark in marks]


def _arm_dots(
    arm: Arm, by_seed: dict[int, Comparable], index: int, arm_count: int, remarks: list[str]
) -> list[Points]:
    """Return an arm's marks where x has words, which no line may join. Adds to `remarks`."""
    colour, lines = series_style(index)[0], [found.lines[0] for found in by_seed.values()]
    x, rows = np.asarray(lines[0].x, float), np.array([line.y for line in lines], float)
    mean = rows.mean(axis=0)
    if (np.isnan(mean) & np.isfinite(rows).any(axis=0)).any():
        remarks.append(_WHERE_SHARED)
    at = x + _ARMS_WIDTH * (index - (arm_count - 1) / 2) / arm_count

    def dots(y: np.ndarray, shift: float, size: float) -> Points:
        own = np.isfinite(y)
        return Points(at[own] + shift, y[own], colour, size=size, exact_x=x[own], owner=arm.name)

    beside = 0.25 * _ARMS_WIDTH / arm_count
    marks = [
        replace(dots(row, beside, 3.5), name=Message("{arm} seed {seed}", arm=arm.name, seed=seed))
        for seed, row in zip(by_seed, rows, strict=True)
    ]
    return [*marks, replace(dots(mean, 0, 8), label=counted_name(arm, len(lines)))]


def shared_points(lines: Sequence[Line], is_sampled: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return x [point] and y [line, point], where all the lines have a value.

    Where some line has a point or a gap between two of these, both have a NaN. A straight line
    across that stretch would follow no seed. With `is_sampled`, as in `Comparable`, it is joined.
    """
    values = []
    for line in lines:
        x = np.asarray(line.x, float)
        known = np.flatnonzero(np.isfinite(x))
        points = dict(zip(x[known].tolist(), np.asarray(line.y)[known].tolist(), strict=True))
        for before in np.flatnonzero(np.diff(known) > 1):  # a gap lies between its neighbours
            points[float(x[known[before : before + 2]].mean())] = np.nan
        values.append(points)
    x = np.array(sorted({at for own in values for at in own}))
    rows = np.array([[own.get(at, np.nan) for at in x.tolist()] for own in values])
    shared = np.isfinite(rows).all(axis=0)
    begins_gap = np.r_[False, shared][:-1] & np.logical_or.accumulate(shared[::-1])[::-1]
    kept = shared if is_sampled else shared | begins_gap
    return np.where(shared, x, np.nan)[kept], np.where(shared, rows, np.nan)[:, kept]


def _arm_finding(arm: Arm, known: Sequence[Comparable]) -> str:
    values, margins = zip(*((seed.value, seed.margin) for seed in known), strict=True)
    mean = seeds.mean_on_shared_episodes(values, margins)
    control = np.mean([seed.control for seed in known])
    return Message(
        "“{arm}” (n = {count}): {value}."
        if np.isnan(control)
        else "“{arm}” (n = {count}): {value}, against {control:.3g} for the control.",
        value=with_interval(mean.within(known[0].bounds), ".3g"),
        arm=arm.name,
        count=len(known),
        control=control,
    )
