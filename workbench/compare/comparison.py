"""Arms side by side: the views that every study has, and the same as JSON values."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compare import curves
from workbench.compare.arms import BROKEN_LINK, Arm, arms_of, differing_settings
from workbench.compare.differences import Difference, differences
from workbench.compare.seeds import FEWEST_TO_TRIM
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Verbatim
from workbench.core.statistics import Estimate
from workbench.plots.colours import Colour
from workbench.plots.plot import (
    Axis,
    Cell,
    Column,
    Line,
    Mark,
    Plot,
    Points,
    Symbol,
    Table,
    Text,
    padded,
)
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun
from workbench.store.series import REWARD

_VERDICT_STYLES: dict[str, tuple[Colour, Symbol]] = {
    "higher": ("blue", "right"),
    "lower": ("red", "left"),
    "not told apart": ("grey", "circle"),
    "too few seeds": ("grey", "square"),
}
_MANY_SEEDS = 14  # fewer miss an outcome that befalls one run in five over 5% of the time


def report(
    runs: Sequence[AnyRun],
    series: str = REWARD,
    broken_links: Sequence[Path] = (),
) -> tuple[dict[str, Any], list[Table]]:
    """The JSON values and the tables. `broken_links` are those met in the search for the runs."""
    arms = arms_of(runs, series)
    arms[0] = replace(arms[0], broken_links=(*arms[0].broken_links, *broken_links))
    against_baseline = [None, *map(_as_json, differences(arms))]

    def of_arm(arm: Arm, difference: dict[str, Any] | None) -> dict[str, Any]:
        mean, middle = arm.estimate(), arm.interquartile_mean()
        return {
            "name": arm.name,
            "measure": arm.measure,
            "seeds": list(arm.scores),
            "scores": list(arm.scores.values()),
            "mean": mean.value,
            "interval": (mean.low, mean.high),
            "interquartile_mean": middle.value,
            "interquartile_interval": (middle.low, middle.high),
            "difference": difference,
            "left_out": [{"seed": seed, "status": why} for seed, why in arm.left_out.items()],
        }

    values = {
        "baseline": arms[0].name,
        "arms": list(map(of_arm, arms, against_baseline)),
        "settings": differing_settings(arms),
        "broken_links": list(map(str, _broken_links(arms))),
    }
    tables = [summary_table, verdict_table, settings_table] if len(arms) > 1 else [summary_table]
    return values, [table(arms) for table in tables]


def _as_json(difference: Difference) -> dict[str, Any]:
    return {
        "baseline": difference.baseline.name,
        "mean": difference.estimate.value,
        "interval": (difference.estimate.low, difference.estimate.high),
        "paired": difference.paired,
        "seeds": list(difference.by_seed),
        "p_value": difference.p_value,
        "verdict": difference.verdict,
        "changed_task": difference.changed_task,
    }


def curves_over_seeds(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    arms = arms_of(runs, selection.series)
    plot = curves.over_seeds(arms, selection)
    arms = [replace(arm, task=arm.runs[0].task_in_training()) for arm in arms]
    notes = [plot.note, *origin_notes(runs), *_task_notes(arms)]
    return replace(plot, note=" ".join([*notes, *_broken_link_notes(arms)]))


def final_scores(arms: list[Arm]) -> Plot:
    if not any(arm.scores for arm in arms):
        raise WorkbenchError("There are no finished runs to compare yet.")
    means = dict(enumerate(arm.estimate() for arm in arms))
    middles = dict(enumerate(arm.interquartile_mean() for arm in arms))
    marks = [
        _seed_dots([list(arm.scores.values()) for arm in arms]),
        *_intervals(means, "mean", "blue", "circle"),
        *_intervals(middles, "interquartile mean", "green", "square", shift=-0.26),
    ]
    return _lanes([arm.name for arm in arms], marks, "Final score", _scores_note(arms))


def differences_plot(arms: list[Arm]) -> Plot:
    """Each arm less the first. The verdict is in the legend, so it stays with the figure."""
    found = _differences_to_show(arms)
    if all(np.isnan(difference.estimate.value) for difference in found):
        raise WorkbenchError(f"There is nothing to subtract: {found[0].verdict}.")
    marks: list[Mark] = [Line([0, 0], [0.5, 0.5 - len(found)], "grey", "dashed", 1)]
    if any(difference.paired for difference in found):
        marks.append(_seed_dots([list(difference.by_seed.values()) for difference in found]))
    by_verdict: dict[str, dict[int, Estimate]] = {}
    for lane, difference in enumerate(found):
        by_verdict.setdefault(_verdict_text(difference), {})[lane] = difference.estimate
    for verdict, estimates in by_verdict.items():
        first = found[next(iter(estimates))]
        if first.verdict in _VERDICT_STYLES:
            colour, symbol = _VERDICT_STYLES[first.verdict]
            marks += _intervals(estimates, verdict, colour, symbol, filled=not first.changed_task)
    marks += [
        Text(0, -lane, difference.verdict, "grey")
        for lane, difference in enumerate(found)
        if difference.verdict not in _VERDICT_STYLES
    ]
    names = [difference.arm.name for difference in found]
    baseline = "its baseline" if _other_baselines(found) else f"“{arms[0].name}”"
    return _lanes(names, marks, f"Score less that of {baseline}", _differences_note(found))


def summary_table(arms: list[Arm]) -> Table:
    columns = (
        Column("Arm", numeric=False),
        Column("n"),
        Column("Mean"),
        Column("Interquartile mean"),
    )
    caveats = _caveat_columns(arms)
    rows: list[tuple[Cell, ...]] = [
        (
            Verbatim(arm.name),
            len(arm.scores),
            stated(arm.estimate(), _decimals(arms)),
            stated(arm.interquartile_mean(), _decimals(arms)),
            *(cells[index] for cells in caveats.values()),
        )
        for index, arm in enumerate(arms)
    ]
    further = (Column(title, numeric=False) for title in caveats)
    return Table((*columns, *further), rows, note=_scores_note(arms))


def _caveat_columns(arms: list[Arm]) -> dict[str, list[str]]:
    """What sets the arms' scores apart, by column title. A CSV file has no note to say it in."""
    columns: dict[str, list[str]] = {}
    if len({arm.measure for arm in arms if arm.scores}) > 1:
        columns["Measure"] = [arm.measure for arm in arms]
    if len({arm.environment for arm in arms} - {""}) > 1:
        columns["Environment"] = [Verbatim(arm.environment) for arm in arms]
    changed = {name for _, name, _ in _task_changes([(arm.name, arm.task) for arm in arms])}
    if changed:
        columns["Task"] = [
            Verbatim(
                ", ".join(f"{name} = {arm.task[name]}" for name in arm.task if name in changed)
            )
            for arm in arms
        ]
    if _length_note(arms):
        columns["Length"] = [_length_range(arm) for arm in arms]
    if any(arm.left_out for arm in arms):
        columns["Seeds left out"] = [", ".join(map(str, sorted(arm.left_out))) for arm in arms]
    return columns


def _length_range(arm: Arm) -> str:
    lengths = sorted(length for _, length in arm.ends)
    return "–".join(dict.fromkeys(f"{length:,.10g}" for length in lengths[:1] + lengths[-1:]))


def verdict_table(arms: list[Arm]) -> Table:
    columns = (
        Column("Arm", numeric=False),
        Column("n"),
        Column("Difference"),
        Column("Corrected p", ".2g"),
        Column("Verdict", numeric=False),
    )
    found = _differences_to_show(arms)
    rows: list[tuple[Cell, ...]] = [
        (
            Verbatim(difference.arm.name),
            _seed_count(difference),
            stated(difference.estimate, _decimals(arms)),
            difference.p_value,
            _verdict_text(difference),
        )
        for difference in found
    ]
    against = "" if _other_baselines(found) else f"Against “{arms[0].name}”. "
    return Table(columns, rows, note=against + _differences_note(found))


def settings_table(arms: list[Arm]) -> Table:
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


def _differences_to_show(arms: list[Arm]) -> list[Difference]:
    if len(arms) < 2:
        raise WorkbenchError("Only one arm has runs so far. Tick others in the list to compare.")
    return differences(arms)


def _verdict_text(difference: Difference) -> str:
    if difference.changed_task:
        return f"{difference.verdict}, on another task"
    return difference.verdict


def _seed_count(difference: Difference) -> Cell:
    if difference.paired:
        return len(difference.by_seed)
    return f"{len(difference.arm.scores)}, {len(difference.baseline.scores)}"


def _scores_note(arms: list[Arm]) -> str:
    sentences = [_measured(arms), *_task_notes(arms), *_length_note(arms)]
    if any(len(arm.scores) >= FEWEST_TO_TRIM for arm in arms):
        sentences.append(
            "95% intervals over seeds, by Student's t for the mean, and by Yuen's standard error "
            "with a simulated critical value for the interquartile mean."
        )
        if any(1 < len(arm.scores) < FEWEST_TO_TRIM for arm in arms):
            sentences.append(f"With fewer than {FEWEST_TO_TRIM} seeds, both are the mean's.")
    elif any(len(arm.scores) > 1 for arm in arms):
        sentences.append("95% intervals over seeds, by Student's t.")
    sentences += _few_seeds_note([len(arm.scores) for arm in arms])
    return " ".join([*sentences, *_left_out_notes(arms)])


def _differences_note(found: list[Difference]) -> str:
    arms = [found[0].baseline, *(difference.arm for difference in found)]
    subtracted = [difference for difference in found if not np.isnan(difference.estimate.value)]
    sentences = [*_task_notes(arms), *_length_note(arms)]
    if _other_baselines(found):
        sentences.append("Each arm's baseline is the first arm on its own environment.")
    if any(difference.verdict == "measured differently" for difference in found):
        sentences.append(_measured(arms))
    if any(difference.paired for difference in subtracted):
        sentences.append("95% intervals by Student's t, paired by seed.")
    sentences += [
        f"“{difference.arm.name}” is unpaired, with Welch's 95% interval."
        for difference in subtracted
        if not difference.paired and not np.isnan(difference.estimate.low)
    ]
    if (tested := sum(difference.obstacle is None for difference in found)) > 1:
        sentences.append(f"Verdicts allow for {tested} comparisons (Holm); the intervals do not.")
    counts = [
        len(difference.by_seed) or min(len(difference.arm.scores), len(difference.baseline.scores))
        for difference in subtracted
    ]
    return " ".join([*sentences, *_few_seeds_note(counts), *_left_out_notes(arms)])


def _few_seeds_note(counts: list[int]) -> list[str]:
    """An interval knows only of the outcomes that its seeds happened to meet."""
    fewest = min((count for count in counts if count > 1), default=_MANY_SEEDS)
    if fewest >= _MANY_SEEDS:
        return []
    return [
        f"An interval cannot show rare failures: {fewest} seeds have a {0.8**fewest:.0%} chance "
        "of missing one that befalls a fifth of runs."
    ]


def _task_notes(arms: list[Arm]) -> list[str]:
    notes = []
    if len({arm.environment for arm in arms} - {""}) > 1:
        notes.append("The environments differ, and scores compare only within one.")
    return notes + task_notes([(arm.name, arm.task) for arm in arms])


def task_notes(tasks: Sequence[tuple[str, Mapping[str, object]]]) -> list[str]:
    """A sentence for each setting in which an arm's or a run's task differs. Each has its label."""
    return [
        f"The tasks differ: “{label}” has {name} = {value}."
        for label, name, value in _task_changes(tasks)
    ]


def _task_changes(
    tasks: Sequence[tuple[str, Mapping[str, object]]],
) -> list[tuple[str, str, object]]:
    """The label, setting and value wherever that differs from the first task that has one."""
    first: dict[str, object] = {}
    return [
        (label, name, value)
        for label, task in tasks
        for name, value in task.items()
        if first.setdefault(name, value) != value
    ]


def origin_notes(runs: Sequence[AnyRun]) -> list[str]:
    """Where these runs' curves were measured, with no sentence twice."""
    notes = []
    if len({run.curve_source for run in runs}) > 1:
        notes.append("The curves are from different tools, and may not measure the same thing.")
    for origin in filter(None, (run.study.curve_origin(run) for run in runs)):
        notes += re.split(r"(?<=\.) ", origin)
    return list(dict.fromkeys(notes))


def _length_note(arms: list[Arm]) -> list[str]:
    """A log that ends early is scored early, and nothing in it says that it was cut short."""
    ends = [end for arm in arms for end in arm.ends]
    lengths = [length for _, length in ends]
    if len({axis for axis, _ in ends}) != 1 or min(lengths) >= 0.8 * max(lengths):
        return []
    return [f"The runs differ in length: from {min(lengths):,.10g} to {max(lengths):,.10g}."]


def _other_baselines(found: list[Difference]) -> bool:
    return any(difference.baseline is not found[0].baseline for difference in found)


def _decimals(arms: list[Arm]) -> int:
    """Enough for three digits of the largest score."""
    largest = max((abs(score) for arm in arms for score in arm.scores.values()), default=0)
    fewest = max(arm.runs[0].study.decimals for arm in arms)
    return max(fewest, 2 - math.floor(math.log10(largest or 1)))


def _left_out_notes(arms: list[Arm]) -> list[str]:
    seeds = [
        f"Left out: “{arm.name}” seed {seed}, {why}."
        for arm in arms
        for seed, why in arm.left_out.items()
        if why != BROKEN_LINK
    ]
    return seeds + _broken_link_notes(arms)


def _broken_link_notes(arms: list[Arm]) -> list[str]:
    return [
        f"Left out: “{link.parent.name}/{link.name}”, {BROKEN_LINK}."
        for link in _broken_links(arms)
    ]


def _broken_links(arms: list[Arm]) -> list[Path]:
    return list(dict.fromkeys(link for arm in arms for link in arm.broken_links))


def _measured(arms: list[Arm]) -> str:
    measures = list(dict.fromkeys(arm.measure for arm in arms if arm.scores))
    if len(measures) > 1:
        each = (f"“{arm.name}”: {arm.measure}." for arm in arms if arm.scores)
        return f"These scores do not compare. {' '.join(each)}"
    return f"Each seed's mean {measures[0]}." if measures else "No run has finished."


def _seed_dots(lanes: list[list[float]]) -> Points:
    x = np.array([score for scores in lanes for score in scores])
    y = 0.24 - np.array([lane for lane, scores in enumerate(lanes) for _ in scores])
    return Points(x, y, "ink", size=5, filled=False, label="a seed")


def _intervals(
    by_lane: dict[int, Estimate],
    label: str,
    colour: Colour,
    symbol: Symbol,
    shift: float = 0,
    filled: bool = True,
) -> list[Mark]:
    value, low, high = np.transpose(list(by_lane.values()))
    y = shift - np.array(list(by_lane))
    ends = np.ravel([low, high, np.full_like(low, np.nan)], "F")
    known = np.isfinite(value)
    return [
        Line(ends, np.repeat(y, 3), colour),
        Points(value[known], y[known], colour, symbol, 7, filled, label),
    ]


def _lanes(names: list[str], marks: list[Mark], x_label: str, note: str) -> Plot:
    """A plot with one horizontal lane for each name, the first at the top."""
    x = np.concatenate([mark.x for mark in marks if isinstance(mark, Line | Points)])
    ticks = [(-lane, Verbatim(name)) for lane, name in enumerate(names)]
    return Plot(
        x=Axis(x_label, padded(x)),
        y=Axis("", (0.4 - len(names), 0.6), ticks),
        marks=marks,
        lines=2 * len(names),
        height_ratio=0.3,
        note=note,
    )
