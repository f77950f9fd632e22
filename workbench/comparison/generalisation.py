"""The score on a changed task for each arm of a sweep, with every seed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from workbench.analysis.generalisation import Generalisation, limits_of
from workbench.analysis.plotting import level_mark, level_note
from workbench.analysis.views import generalisation as view
from workbench.analysis.views.generalisation import ValueAxis
from workbench.comparison import notes, spread
from workbench.comparison.arms import Arm, arms_of, counted_name
from workbench.comparison.lab_plots import for_any_seed, shared_points
from workbench.comparison.lab_report import finished_runs
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, caution, joined, sentences, translatable
from workbench.plots.colours import Colour, series_style
from workbench.plots.plot import Axis, Labelled, Line, Mark, Plot, Points, band, padded_limits
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun
from workbench.runs.task_values import Value, value_text

Seeds = Mapping[AnyRun, Generalisation]  # of one arm

_APART = 0.003  # of the axis, between the dots of two seeds
_WIDEST = 0.03  # of the axis, for all the dots of one number
_CATEGORY_WIDTH = 0.7  # of the room that a category has, for all its dots


def generalisation_over_seeds(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Plot each arm's mean return against one setting of the task, and a dot for each seed.

    A click on a dot opens that seed's run, at one of that value's episodes.
    """
    arms, chosen = arms_of(runs), for_any_seed(selection)
    by_arm = [{run: view.needs(run, chosen).result() for run in finished_runs(arm)} for arm in arms]
    results = [found for seeds in by_arm for found in seeds.values()]
    if not results:
        raise WorkbenchError("There are no finished runs to compare yet.")
    if len({found.setting.name for found in results}) > 1:
        raise WorkbenchError("These runs' tasks have different settings. Name one that all have")
    across = ValueAxis.of([found.setting for found in results], selection)

    # One failed seed makes a band as high as the plot, so several arms' would hide each other.
    has_bands = len(arms) == 1 and not across.categories
    width = min(_APART * len(results), _WIDEST)
    if across.categories:
        width = _CATEGORY_WIDTH / len(across.categories)
    shifts = iter(width * ((np.arange(len(results)) + 0.5) / len(results) - 0.5))
    marks: list[Mark] = []
    for index, (arm, seeds) in enumerate(zip(arms, by_arm, strict=True)):
        if seeds:
            own = [float(next(shifts)) for _ in seeds]
            made = _mean_marks(arm, seeds, across, index, float(np.mean(own)), has_bands)
            made += _seed_marks(arm, seeds, across, series_style(index)[0], own, chosen)
            marks += [replace(mark, owner=arm.name) for mark in made]
    heights = [mark.y for mark in marks if isinstance(mark, Labelled)]
    y = Axis("Mean return", padded_limits(np.concatenate(heights)))
    is_cut = any(found.cut_short.any() for found in results)
    marks += _keys(results, across, is_cut)
    if len({found.setting.trained for found in results}) == 1:
        marks.append(across.trained_mark(results[0].setting, y.limits))

    finding = _finding(arms, by_arm, across)
    first = next(run for seeds in by_arm for run in seeds)
    episodes = first.wording.lab_episodes_name(len(results[0].as_trained), each_condition=False)
    of_seeds = "Dots and thin lines: each seed's mean over {episodes}."
    if across.categories:
        of_seeds = "Dots: each seed's mean over {episodes}."
    method = sentences(
        Message(of_seeds, episodes=episodes),
        spread.explanation(has_bars=False) if has_bands else "Lines: the mean over seeds.",
        level_note(across.trained_level(results[0].setting, 0)),
    )
    return Plot(
        across.axis,
        y,
        marks,
        controls=view.controls(results[0], selection, is_cut),
        note=sentences(finding, method, across.note, notes.seeds_note(arms)),
        finding=finding,
        left_out=notes.left_out_by_choice(arms),
    )


def _mean_marks(
    arm: Arm, seeds: Seeds, across: ValueAxis, index: int, shift: float, has_band: bool
) -> list[Labelled]:
    """Draw an arm's mean where all its seeds were played, and its return as trained."""
    colour, dash = series_style(index)
    lines = [
        Line(across.places(found.setting.values), found.returns.mean(axis=1), colour)
        for found in seeds.values()
    ]
    x, rows = shared_points(lines)
    mean = Line(x, rows.mean(axis=0), colour, dash, 2, label=counted_name(arm, len(seeds)))
    marks: list[Labelled] = []
    if has_band and len(seeds) > 1:
        for part in np.split(np.arange(len(x)), np.flatnonzero(np.isnan(x))):
            if len(at := part[np.isfinite(x[part])]) > 1:
                marks.append(band(x[at], rows.min(axis=0)[at], rows.max(axis=0)[at], colour))
    if across.categories or len(x) == 1:  # a short level for each, since nothing lies between
        half = _CATEGORY_WIDTH / len(across.categories) / 8 if across.categories else _WIDEST / 2
        shift = shift if across.categories else 0
        ends = [across.moved(x, shift + side * half) for side in (-1, 1)]
        level = np.ravel([*ends, np.full(len(x), np.nan)], "F")
        mean = replace(mean, x=level, y=np.repeat(mean.y, 3), dash="solid")
    marks.append(mean)

    for trained in dict.fromkeys(found.setting.trained for found in seeds.values()):
        same = [found for found in seeds.values() if found.setting.trained == trained]
        height = float(np.mean([found.as_trained.mean() for found in same]))
        line = across.trained_level(same[0].setting, height)
        name = joined(": ", arm.name, line.label)
        mark = level_mark(replace(line, colour=colour, label="", name=name))
        if across.categories and isinstance(mark, Points):
            mark = replace(mark, x=across.moved(np.asarray(mark.x), shift), exact_x=mark.x)
        marks.append(mark)
    return marks


def _seed_marks(
    arm: Arm,
    seeds: Seeds,
    across: ValueAxis,
    colour: Colour,
    shifts: Sequence[float],
    selection: Selection,
) -> list[Labelled]:
    """Draw each seed's dots, moved a little along the axis so that none hides another."""
    marks: list[Labelled] = []
    for (run, found), shift in zip(seeds.items(), shifts, strict=True):
        played = np.flatnonzero(found.played)
        x = across.places(found.setting.values)[played]
        opening = replace(selection, opens_run=str(run.path))
        dots = view.episode_points(run, found, opening, across.moved(x, shift), played)
        name: str = Message("{arm} seed {seed}", arm=arm.name, seed=run.manifest.seed)
        if not across.categories:
            every_x, means = across.places(found.setting.values), found.returns.mean(axis=1)
            thin = Line(every_x, means, colour, width=0.8, opacity=0.35, name=name)
            marks.append(replace(thin, run=str(run.path)))
        marks.append(replace(dots, colour=colour, size=4, opacity=0.8, name=name, exact_x=x))
        if (cut := found.cut_short[played].any(axis=1)).any():
            squares = view.cut_short_mark(np.asarray(dots.x)[cut], np.asarray(dots.y)[cut])
            name = joined(": ", name, squares.label)
            marks.append(replace(squares, colour=colour, label="", name=name, exact_x=x[cut]))
    return marks


def _keys(results: Sequence[Generalisation], across: ValueAxis, is_cut: bool) -> list[Mark]:
    """Return the legend's entries for the symbols that each arm has in its own colour."""
    level = level_mark(replace(across.trained_level(results[0].setting, 0), colour="ink"))
    keys: list[Mark] = [Points([], [], "ink", size=4, label="a seed"), replace(level, x=[], y=[])]
    return [*keys, view.cut_short_mark(np.zeros(0), np.zeros(0))] if is_cut else keys


def _finding(arms: Sequence[Arm], by_arm: Sequence[Seeds], across: ValueAxis) -> str:
    """Give each arm's return at one value that all played: the farthest, or the worst category."""
    results = {run: found for seeds in by_arm for run, found in seeds.items()}
    means = {
        run: {
            found.setting.values[at]: found.returns[at].mean()
            for at in np.flatnonzero(found.played).tolist()
        }
        for run, found in results.items()
    }
    of_runners = dict.fromkeys(run.wording.runner_note(run.resolve(None)) for run in results)
    limits = [*limits_of(list(results.values())), *of_runners]
    run, first = next(iter(results.items()))
    shared = [
        value
        for value in means[run]
        if all(value in own for own in means.values())
        and not all(found.setting.is_trained_at(value) for found in results.values())
    ]
    if not shared:
        return sentences(caution("No value outside training was played by every seed."), *limits)

    def interest(value: Value) -> float:
        if across.categories:
            return -float(np.mean([own[value] for own in means.values()]))
        return float(np.abs(across.places([value]) - across.places(first.setting.trained)).min())

    value, style = max(shared, key=interest), run.runner().metrics[0].format
    parts, arm_means = [], []
    for arm, seeds in zip(arms, by_arm, strict=True):
        if scores := [means[seed][value] for seed in seeds]:
            trained = np.mean([found.as_trained.mean() for found in seeds.values()])
            numbers = {
                "mean": np.mean(scores),
                "low": min(scores),
                "high": max(scores),
                "trained": trained,
            }
            arm_means.append(float(np.mean(scores)))
            words = (
                "“{arm}” (n = {count}): {mean}, from {low} to {high}, against {trained} as trained."
            )
            texts = {name: format(number, f"z{style}") for name, number in numbers.items()}
            parts.append(Message(words, arm=arm.name, count=len(scores), **texts))
    what = Message(
        "return at {name} = {value}",
        name=translatable(first.setting.name),
        value=Verbatim(value_text(value)),
    )
    return sentences(notes.mean_over_arms(what, arm_means, style), *parts, *limits)
