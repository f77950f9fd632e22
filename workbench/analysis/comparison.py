"""Arms side by side: the views that every study has, and the same as JSON values."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from workbench.analysis import seeds
from workbench.analysis.arms import (
    ENOUGH_SEEDS,
    Arm,
    Measures,
    arms_of,
    difference,
    differing_settings,
)
from workbench.analysis.statistics import Estimate
from workbench.analysis.timelines import AGAINST, Ruler
from workbench.colours import series_style
from workbench.controls import Choice
from workbench.errors import WorkbenchError
from workbench.plot import (
    Axis,
    Cell,
    Column,
    Line,
    Mark,
    Plot,
    Points,
    Table,
    Verbatim,
    band,
    padded,
    visible,
)
from workbench.selection import Selection
from workbench.store import RunFolder
from workbench.view import Page, View

PAGE = Page(
    "Compare",
    left={"compare-settings": 400},
    centre={"compare-curves": 370, "compare-table": 270},
    right={"compare-scores": 335, "compare-differences": 305},
    compares=True,
)


def views(measures: Measures) -> tuple[View, ...]:
    def view(
        name: str, title: str, draw: Callable[[list[Arm], Measures], Any], **options: Any
    ) -> View:
        return View(
            name,
            title,
            lambda runs, _: draw(arms_of(runs, measures), measures),
            takes="experiment",
            **options,
        )

    return (
        View(
            "compare-curves",
            "Curves over seeds",
            lambda runs, selection: curves(arms_of(runs, measures), measures, selection),
            takes="experiment",
            knobs=(AGAINST,),
        ),
        view("compare-scores", "Final scores", final_scores),
        view("compare-differences", "Paired differences", differences),
        view("compare-table", "Arms", summary_table, kind="table"),
        view("compare-settings", "Settings that differ", settings_table, kind="table"),
    )


def report(runs: Sequence[RunFolder], measures: Measures) -> tuple[dict[str, Any], list[Table]]:
    arms = arms_of(runs, measures)

    def of_arm(arm: Arm) -> dict[str, Any]:
        middle, paired = arm.estimate(seeds.interquartile_mean), difference(arm, arms[0])
        versus = {
            "mean": paired.estimate.value,
            "interval": paired.estimate[1:],
            "seeds": list(paired.by_seed),
            "verdict": paired.verdict,
        }
        return {
            "name": arm.name,
            "measure": arm.measure,
            "seeds": list(arm.scores),
            "scores": list(arm.scores.values()),
            "mean": arm.estimate().value,
            "interval": arm.estimate()[1:],
            "interquartile_mean": middle.value,
            "interquartile_interval": middle[1:],
            "difference": None if arm is arms[0] else versus,
            "left_out": [{"seed": seed, "status": why} for seed, why in arm.left_out.items()],
        }

    values = {
        "baseline": arms[0].name,
        "arms": list(map(of_arm, arms)),
        "settings": differing_settings(arms),
    }
    return values, [
        summary_table(arms, measures),
        verdict_table(arms, measures),
        settings_table(arms, measures),
    ]


def curves(arms: list[Arm], measures: Measures, selection: Selection) -> Plot:
    """Where some seeds have ended, the line goes on with the others, and the note says so."""
    timelines = [list(map(measures.timeline, arm.runs)) for arm in arms]
    if not any(len(each["reward"]) for own in timelines for each in own):
        raise WorkbenchError("No run has a learning curve yet.")
    ruler = Ruler.chosen([each for own in timelines for each in own], selection)
    bands: list[Mark] = []
    lines: list[Mark] = []
    notes, ends, values = (
        ["Lines: the mean over seeds. Bands: the lowest to the highest seed."],
        [0.0],
        [np.zeros(1)],
    )
    for index, (arm, own) in enumerate(zip(arms, timelines, strict=True)):
        each = sorted(
            (curve for curve in map(ruler.points, own) if len(curve[0])),
            key=lambda curve: curve[0][-1],
        )
        if not each:
            notes += [ruler.lacks(arm.name)] * (ruler.name not in own[0])
            continue
        x, (colour, dash) = each[-1][0], series_style(index)
        if not all(np.array_equal(at, x[: len(at)]) for at, _ in each):
            notes.append(f"“{arm.name}” is interpolated, as its seeds' points differ.")
        y = np.array([np.interp(x, *curve, left=np.nan, right=np.nan) for curve in each])
        bands.append(
            band(
                x,
                np.nanmin(y, axis=0),
                np.nanmax(y, axis=0),
                colour,
                opacity=0.3 / np.sqrt(len(arms) + 1),
            )
        )
        label = Verbatim(f"{arm.name} (n = {len(each)})")
        lines.append(visible(Line(x, np.nanmean(y, axis=0), colour, dash, 1.3, label=label)))
        if each[0][0][-1] < x[-1]:
            notes.append(f"“{arm.name}” has fewer seeds after {each[0][0][-1]:,.6g}.")
        ends.append(float(x[-1]))
        values.append(y.ravel())
    return Plot(
        x=Axis(ruler.label, (0, 1.02 * max(ends) or 1)),
        y=Axis("Mean reward", padded(np.concatenate(values))),
        marks=[*bands, *lines],
        controls=[[Choice.of("Against", AGAINST, selection)]],
        note=" ".join(notes),
    )


def final_scores(arms: list[Arm], measures: Measures) -> Plot:
    rows = [(arm.name, list(arm.scores.values()), arm.estimate()) for arm in arms]
    middles = [arm.estimate(seeds.interquartile_mean) for arm in arms]
    marks = _intervals(middles, -0.26, "green", "square", "interquartile mean")
    return _dots(
        rows,
        marks,
        "Final score",
        f"{_measured(arms)} {_intervals_note(len(arm.scores) for arm in arms)}",
    )


def differences(arms: list[Arm], measures: Measures) -> Plot:
    if len(arms) < 2:
        raise WorkbenchError("Only one arm has runs so far. Tick others in the list to compare.")
    paired = [difference(arm, arms[0]) for arm in arms[1:]]
    rows = [(each.arm.name, list(each.by_seed.values()), each.estimate) for each in paired]
    if not any(each.by_seed for each in paired) and all(arm.scores for arm in arms):
        raise WorkbenchError(f"There is nothing to pair: {paired[0].verdict}.")
    zero = Line([0, 0], [0.5, 0.5 - len(rows)], "grey", "dashed", 1)
    return _dots(
        rows,
        [zero],
        f"Score less that of “{arms[0].name}”",
        f"Seed by seed. {_intervals_note(len(each.by_seed) for each in paired)}",
    )


def summary_table(arms: list[Arm], measures: Measures) -> Table:
    columns = (
        Column("Arm", numeric=False),
        Column("n"),
        Column("Mean"),
        Column("Interquartile mean"),
    )
    rows: list[tuple[Cell, ...]] = [
        (
            Verbatim(arm.name),
            len(arm.scores),
            *(
                stated(arm.estimate(each), measures.decimals)
                for each in (seeds.mean, seeds.interquartile_mean)
            ),
        )
        for arm in arms
    ]
    notes = [_measured(arms), _intervals_note(len(arm.scores) for arm in arms)]
    notes += [
        f"Left out: “{arm.name}” seed {seed}, {why}."
        for arm in arms
        for seed, why in arm.left_out.items()
    ]
    return Table(columns, rows, note=" ".join(notes))


def verdict_table(arms: list[Arm], measures: Measures) -> Table:
    columns = (
        Column("Arm", numeric=False),
        Column("n"),
        Column("Difference"),
        Column("Verdict", numeric=False),
    )
    paired = [difference(arm, arms[0]) for arm in arms[1:]]
    rows: list[tuple[Cell, ...]] = [
        (
            Verbatim(each.arm.name),
            len(each.by_seed),
            stated(each.estimate, measures.decimals),
            each.verdict,
        )
        for each in paired
    ]
    note = (
        f"Seed by seed, against “{arms[0].name}”. "
        "The intervals are not widened for the number of arms."
    )
    return Table(columns, rows, note=note)


def settings_table(arms: list[Arm], measures: Measures) -> Table:
    differing = differing_settings(arms)
    rows = [
        (
            Verbatim(arm.name),
            Verbatim(key.partition(".")[2]),
            Verbatim(values[index]),
        )
        for index, arm in enumerate(arms)
        for key, values in differing.items()
        if values[index] is not None and (index == 0 or values[index] != values[0])
    ]
    columns = [Column(title, numeric=False) for title in ("Arm", "Setting", "Value")]
    return Table(
        columns,
        rows,
        note="Each arm lists what differs from the first."
        if rows
        else "No setting that they share differs.",
    )


def stated(estimate: Estimate, decimals: int) -> str:
    value, low, high = (f"{each:z.{decimals}f}" for each in estimate)
    return (
        "–"
        if np.isnan(estimate.value)
        else value
        if np.isnan(estimate.low)
        else f"{value} [{low}, {high}]"
    )


def _intervals_note(counts: Iterable[int]) -> str:
    few = any(count < ENOUGH_SEEDS for count in counts)
    return (
        "95% bootstrap intervals over seeds."
        + f" With fewer than {ENOUGH_SEEDS} seeds they are too narrow." * few
    )


def _measured(arms: list[Arm]) -> str:
    measures = list(dict.fromkeys(arm.measure for arm in arms if arm.scores))
    if len(measures) > 1:
        each = (f"“{arm.name}”: {arm.measure}." for arm in arms if arm.scores)
        return f"These scores do not compare. {' '.join(each)}"
    return f"Each seed's mean {measures[0]}." if measures else "No run has finished."


def _intervals(
    estimates: Sequence[Estimate], shift: float, colour: Any, symbol: Any, label: str
) -> list[Mark]:
    value, low, high = np.transpose(estimates)
    y = shift - np.arange(len(value))
    ends = np.ravel([low, high, np.full_like(low, np.nan)], "F")
    known = np.isfinite(value)
    return [
        Line(ends, np.repeat(y, 3), colour),
        Points(value[known], y[known], colour, symbol, 6, label=label),
    ]


def _dots(
    rows: list[tuple[str, list[float], Estimate]], marks: list[Mark], axis: str, note: str
) -> Plot:
    x = np.array([score for _, scores, _ in rows for score in scores])
    if not len(x):
        raise WorkbenchError("There are no finished runs to compare yet.")
    y = 0.24 - np.array([lane for lane, (_, scores, _) in enumerate(rows) for _ in scores])
    marks = [
        Points(x, y, "ink", size=5, filled=False, label="a seed"),
        *_intervals([each for *_, each in rows], 0, "blue", "circle", "mean"),
        *marks,
    ]
    return Plot(
        x=Axis(
            axis,
            padded(np.concatenate([mark.x for mark in marks if isinstance(mark, Line | Points)])),
        ),
        y=Axis(
            "",
            (0.4 - len(rows), 0.6),
            [(-lane, Verbatim(name)) for lane, (name, *_) in enumerate(rows)],
        ),
        marks=marks,
        lines=2 * len(rows),
        height_ratio=0.3,
        note=note,
    )
