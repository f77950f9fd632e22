"""Arms side by side as plots: their curves, their final scores and their differences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.analysis.plotting import named_choice
from workbench.comparison import curves, notes, spread
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.differences import (
    differences_in_words,
    differences_to_show,
    share_one_baseline,
)
from workbench.comparison.measures import SCORE, SCORE_TITLE, measure_named, measure_titles
from workbench.comparison.swept import against_setting, swept_settings
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.plots.colours import series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, Extra, Line, Mark, Plot, Points, Symbol, Text, padded_limits
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun
from workbench.store.series import REWARD

_ARMS = "arms"
_DOTS = 0.24  # the height of the seeds' dots in a lane, which is 1 high
_TIE_STEP = 0.13  # between two tied seeds
_TIES = 0.13, 0.45  # the lowest and the highest of them
_FEW_TIED = 3  # more need higher lanes
_VERDICT_SYMBOLS: dict[str, Symbol] = {
    "higher": "right",
    "lower": "left",
    "not told apart": "diamond",
    "too few seeds": "square",
}


def curves_over_seeds(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Each arm's mean curve, in a band from its lowest seed to its highest."""
    arms = arms_of(runs, selection.series)
    plot = curves.over_seeds(arms, selection)
    arms = [
        replace(arm, task=arm.runs[0].task_in_training(), left_out=_without_curves(arm, selection))
        for arm in arms
    ]
    note = sentences(
        plot.note,
        notes.origin_note(runs),
        notes.curve_note(runs) if selection.series == REWARD else "",
        notes.arms_task_note(arms),
        notes.left_out_note(arms),
    )
    return replace(plot, note=note, left_out=notes.left_out_by_choice(arms))


def _without_curves(arm: Arm, selection: Selection) -> dict[int, str]:
    """Return the seeds that have no curve, and why. An unfinished seed does have one."""
    drawn = {run.manifest.seed for run in arm.kept if run.timeline(selection.series)}
    return {seed: why for seed, why in arm.left_out.items() if seed not in drawn}


def scores(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """The chosen measure in each arm, or against a setting that the arms sweep."""
    measure = measure_named(runs, selection.choice("measure"))
    arms = arms_of(runs, selection.series, measure)
    if not any(arm.scores for arm in arms):
        raise WorkbenchError("There are no finished runs to compare yet.")
    titles = measure_titles(runs)
    names = list(titles)
    swept = swept_settings(arms)
    against, against_choice = named_choice("Against", "swept", [_ARMS, *swept], selection)
    title = arms[0].title or SCORE_TITLE
    plot = (
        final_scores(arms, title)
        if against == _ARMS
        else against_setting(arms, swept[against], title)
    )
    measure_choice = Choice(
        "Measure",
        list(titles.values()),
        names.index(measure or SCORE),
        lambda index: selection.with_choices(measure=names[index] if index else ""),
    )
    row = [choice for choice in (measure_choice, against_choice) if len(choice.options) > 1]
    return replace(plot, controls=[[choice] for choice in row], title=arms[0].title)


def final_scores(arms: list[Arm], title: str = SCORE_TITLE) -> Plot:
    """Each seed's score, with its arm's mean and interquartile mean."""
    marks: list[Mark] = _seed_dots(arms, [list(arm.scores.values()) for arm in arms])
    extra: Extra = "" if any(arm.is_trimmed for arm in arms) else "repeat"
    for key, shift, estimate_of in (
        (Points([], [], "ink", label="mean"), 0.0, Arm.estimate),
        (
            Points([], [], "ink", "square", label="interquartile mean", extra=extra),
            -0.26,
            Arm.interquartile_mean,
        ),
    ):
        for lane, arm in enumerate(arms):
            marks += _interval(estimate_of(arm), shift - lane, key, arm, lane)
        marks.append(key)
    plot = _lanes([arm.name for arm in arms], marks, title, notes.scores_note(arms))
    return replace(plot, left_out=notes.left_out_by_choice(arms))


def seeds_and_means(
    arms: Sequence[Arm],
    means: Sequence[Estimate],
    title: str,
    controls: Sequence[float] = (),
    control: str = "",
) -> Plot | None:
    """Plot each arm's seeds, with its mean and any control [arm]. With no scores there is none."""
    scores = [[score for score in arm.scores.values() if np.isfinite(score)] for arm in arms]
    if not any(scores):
        return None
    key = Points([], [], "ink", label="mean")
    marks: list[Mark] = [*_seed_dots(arms, scores), key]
    for lane, (arm, mean) in enumerate(zip(arms, means, strict=True)):
        marks += _interval(mean, -lane, key, arm, lane)
    if len(lanes := np.flatnonzero(np.isfinite(controls))):
        marks.append(Points(np.take(controls, lanes), -lanes, "grey", "cross", label=control))
    return _lanes([arm.name for arm in arms], marks, title, "")


def differences_plot(arms: list[Arm]) -> Plot:
    """Plot each arm's difference from the first, with the verdict in the legend."""
    found = differences_to_show(arms)
    if all(np.isnan(difference.estimate.value) for difference in found):
        raise WorkbenchError(f"There is nothing to subtract: {found[0].verdict}.")
    marks: list[Mark] = [Line([0, 0], [0.5, 0.5 - len(found)], "grey", "dashed", 1)]
    if any(difference.paired for difference in found):
        by_seed = [list(difference.by_seed.values()) for difference in found]
        marks += _seed_dots(arms, by_seed, [difference.arm for difference in found])
    keys: dict[str, Points] = {}
    for lane, difference in enumerate(found):
        if symbol := _VERDICT_SYMBOLS.get(difference.verdict):
            label = difference.verdict_text
            filled = not difference.changed_task
            key = keys.setdefault(label, Points([], [], "ink", symbol, 8, filled, label))
            index = next(index for index, arm in enumerate(arms) if arm is difference.arm)
            marks += _interval(difference.estimate, -lane, key, difference.arm, index)
        else:
            marks.append(Text(0, -lane, difference.verdict, "grey"))
    marks += keys.values()
    names = [difference.arm.name for difference in found]
    x_label = _difference_label(arms[0], share_one_baseline(found))
    plot = _lanes(names, marks, x_label, notes.differences_note(found))
    return replace(
        plot, finding=differences_in_words(found), left_out=notes.left_out_by_choice(arms)
    )


def _difference_label(first: Arm, is_only_baseline: bool) -> str:
    if not first.title:
        template = "Difference in score from “{baseline}”"
        other = "Difference in score from its baseline"
    else:
        template = "{measure}: difference from “{baseline}”"
        other = "{measure}: difference from its baseline"
    measure = translatable(first.title)
    return Message(template if is_only_baseline else other, measure=measure, baseline=first.name)


def _seed_dots(
    arms: Sequence[Arm], lanes: list[list[float]], owners: Sequence[Arm] = ()
) -> list[Mark]:
    """Return the legend's key, and each lane's seeds in the colour of its arm or of its owner."""
    key = Points([], [], "ink", size=5, filled=False, label="a seed")
    colours = {arm.name: series_style(index)[0] for index, arm in enumerate(arms)}
    marks: list[Mark] = [key]
    for lane, (arm, scores) in enumerate(zip(owners or arms, lanes, strict=True)):
        y = np.full(len(scores), _DOTS - lane)
        dots = replace(key, x=np.array(scores), y=y, exact_y=y, label="", name=key.label)
        on_key = [key.label] * len(scores)  # so that a recipe that hides the key hides these
        marks += (
            [replace(dots, colour=colours[arm.name], owner=arm.name, lie_on=on_key)]
            if scores
            else []
        )
    return marks


def _apart(dots: Points, axis_length: float) -> tuple[Points, int]:
    """Stack the seeds that are tied. Returns their dots, and how many the highest stack has."""
    places, counts = spread.ties(dots.x, dots.y, axis_length)
    lowest, highest = _TIES
    step = np.minimum(_TIE_STEP, (highest - lowest) / np.maximum(counts - 1, 1))
    rise = np.where(counts > 1, lowest - _DOTS + step * places, 0)
    return replace(dots, y=dots.y + rise), int(counts.max(initial=1))


def _interval(estimate: Estimate, y: float, key: Points, arm: Arm, index: int) -> list[Mark]:
    """An estimate with its interval: in the symbol of a legend's `key`, and in its arm's colour."""
    if np.isnan(estimate.value):
        return []
    colour = series_style(index)[0]
    point = replace(key, x=[estimate.value], y=[float(y)], label="", name=key.label)
    return [
        Line(
            [estimate.low, estimate.high], [float(y)] * 2, colour, owner=arm.name, extra=key.extra
        ),
        replace(point, colour=colour, owner=arm.name),
    ]


def _lanes(names: Sequence[str], marks: list[Mark], x_label: str, note: str) -> Plot:
    """A plot with one horizontal lane for each name, the first at the top."""
    x = np.concatenate([mark.x for mark in marks if isinstance(mark, Line | Points)])
    ticks = [(-lane, name) for lane, name in enumerate(names)]
    most_tied = 1
    for index, mark in enumerate(marks):
        if isinstance(mark, Points) and mark.exact_y is not None:
            marks[index], tied = _apart(mark, np.ptp(padded_limits(x)))
            most_tied = max(most_tied, tied)
    return Plot(
        x=Axis(x_label, padded_limits(x)),
        y=Axis("", (0.4 - len(names), 0.6), ticks),
        marks=marks,
        lines=(2 if most_tied <= _FEW_TIED else 5) * len(names),
        height_ratio=0.3,
        note=note,
    )
