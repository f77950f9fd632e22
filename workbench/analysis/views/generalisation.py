"""The return as one setting of the task is changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workbench.analysis.generalisation import (
    TIME_LIMIT,
    Generalisation,
    generalisation_job,
    parse_time_limit,
)
from workbench.analysis.paired import mean_estimates
from workbench.analysis.plotting import level_mark, level_note
from workbench.compute.jobs import Job, NotReady
from workbench.core.messages import Message, Verbatim, caution, sentences, translatable
from workbench.plots.controls import Choice, Control, TextBox
from workbench.plots.plot import Axis, Line, Mark, Plot, Points, boxes, error_bars, padded_limits
from workbench.plots.selection import Knob, Selection
from workbench.runs.lab_types import TaskSetting
from workbench.runs.study import AnyRun
from workbench.runs.task_values import Value, parse_values, value_text, values_text

CHOICES = ("setting", "values", TIME_LIMIT)
AXIS = Knob.choice("axis", "automatic", "linear", "logarithmic")

_TICK_ROOM = 0.06  # of a logarithmic axis, between any two values, for each to have its own tick
_SAME_SCORE = 0.01  # as a share of the score, or of 1 if that is more
_RANGES = {  # as multiples of the trained value
    "up to 10×": (0.5, 1, 2, 3, 5, 7, 10),
    "up to 40×": (0.5, 1, 2, 3, 5, 10, 20, 40),
    "up to 100×": (0.5, 1, 2, 5, 10, 20, 50, 100),
}


@dataclass(frozen=True)
class ValueAxis:
    """The axis of a setting's values.

    Attributes:
        categories: Their names, which stand at 0, 1, 2 and so on. It is empty for numbers.
        note: A caution, if the axis is not as the user asked.
    """

    axis: Axis
    categories: Sequence[str] = ()
    note: str = ""

    @classmethod
    def of(cls, settings: Sequence[TaskSetting], selection: Selection) -> "ValueAxis":
        """Make the axis that holds one setting's tried and trained values, in several runs."""
        label = translatable(settings[0].name)
        values = [value for one in settings for value in one.values]
        trained = [end for one in settings for end in one.trained]
        if any(setting.is_categorical for setting in settings):
            lacking = [value for value in trained if value not in values]
            names = list(dict.fromkeys(map(value_text, [*lacking, *values])))
            named = [(float(at), Verbatim(name)) for at, name in enumerate(names)]
            return cls(Axis(label, (-0.5, len(names) - 0.5), named), names)
        numbers = np.unique(np.array([*values, *trained], float))
        wanted = selection.option_of(AXIS)
        if wanted == "automatic" and selection.choice("values") and _spans_decades(numbers):
            wanted = "logarithmic"
        if wanted != "logarithmic":
            return cls(Axis(label, padded_limits(numbers)))
        if numbers[0] <= 0:
            note = caution("The axis is linear, since not all values are above 0.")
            return cls(Axis(label, padded_limits(numbers)), note=note)
        low, high = np.exp(padded_limits(np.log(numbers))).tolist()
        has_room = np.diff(np.log(numbers)).min(initial=np.inf) >= _TICK_ROOM * np.log(high / low)
        ticks = [(at, value_text(at)) for at in numbers.tolist()] if has_room else []
        return cls(Axis(label, (low, high), ticks, is_logarithmic=True))

    def places(self, values: Sequence[Value]) -> np.ndarray:
        """Return where each of these values lies on the axis."""
        if self.categories:
            return np.array([self.categories.index(value_text(value)) for value in values], float)
        return np.array(values, float)

    def moved(self, places: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        """Return places that are moved to the right by a share of the axis."""
        low, high = self.axis.limits
        if self.axis.is_logarithmic:
            return np.asarray(places * (high / low) ** share)
        return np.asarray(places + share * (high - low))

    def trained_mark(self, setting: TaskSetting, heights: tuple[float, float]) -> Mark:
        """Mark the values that training had."""
        low, high = self.places(setting.trained)
        if self.categories:
            low, high = low - 0.5, high + 0.5
        if low < high:
            return boxes(low, high, *heights, "grey", 0.18, "trained on")
        return Line([low] * 2, heights, "grey", "dotted", 1, label="trained on")

    def trained_level(self, setting: TaskSetting, mean: float) -> Line:
        """Return the mean return on the unchanged task, only where training was."""
        at = np.unique(self.places(setting.trained))
        return Line(at, np.full(len(at), mean), "grey", label="as trained")


def _spans_decades(numbers: np.ndarray) -> bool:
    """Whether ascending numbers span over a decade, and their logarithms lie no less evenly."""
    if numbers[0] <= 0 or numbers[-1] <= 10 * numbers[0]:
        return False
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (numbers, np.log(numbers)))
    return bool(logarithmic <= linear)


def needs(run: AnyRun, selection: Selection) -> Job[Generalisation]:
    """Return the job that varies the selected task setting."""
    return generalisation_job(run, selection.checkpoint, *map(selection.choice, CHOICES))


def generalisation(run: AnyRun, selection: Selection) -> Plot:
    """Plot the return against one setting of the task. A click opens an episode of that value."""
    found = needs(run, selection).as_far_as_known()
    checkpoint, setting = run.resolve(selection.checkpoint), found.setting
    across = ValueAxis.of([setting], selection)
    played = np.flatnonzero(found.played)
    x = np.where(found.played, across.places(setting.values), np.nan)  # lines break at the others
    mean, low, high = mean_estimates(found.returns)
    as_trained = across.trained_level(setting, found.as_trained.mean())
    y = Axis("Mean return", padded_limits(np.r_[low, high, found.ideal, as_trained.y]))

    points = episode_points(run, found, selection, x[played], played)
    marks = [
        across.trained_mark(setting, y.limits),
        level_mark(as_trained),
        error_bars(x, low, high, "blue", "95% interval"),
    ]
    if across.categories:
        marks.append(replace(points, size=7, label="changed task"))
    else:
        marks += [Line(x, mean, "blue", width=2, label="changed task"), points]
    if np.isfinite(found.ideal).any():
        marks.append(Line(x, found.ideal, "green", "dotted", label="ideal agent"))
    if (cut := found.cut_short.any(axis=1)).any():
        marks.append(cut_short_mark(x[cut], mean[cut]))
    differs = ""
    for index in played.tolist():
        if tuple(found.changes_at(index)) == selection.task_changes:
            differs = _other_ending(run, selection, found, index)
            ring = Points(x[[index]], mean[[index]], "red", size=12, filled=False, label="on show")
            marks.append(replace(ring, extra="selection"))

    finding = run.with_caveat(found.finding(run.runner(checkpoint).metrics[0].format), checkpoint)
    method = Message(
        "Each value has {episodes}. Bars: 95% intervals, uncorrected.",
        episodes=run.wording.lab_episodes_name(len(found.as_trained), each_condition=False),
    )
    return Plot(
        across.axis,
        y,
        marks,
        controls=controls(found, selection, bool(cut.any())),
        note=sentences(finding, method, level_note(as_trained), across.note, differs),
        finding=finding,
    )


def _other_ending(run: AnyRun, selection: Selection, found: Generalisation, index: int) -> str:
    """Say if the episode on show does not score what the plot counts, as rounding can cause."""
    if found.seeds is None or selection.intervention or selection.seed not in found.seeds:
        return ""
    counted = found.returns[index, found.seeds == selection.seed][0]
    try:
        score = (
            run.runner(selection.checkpoint).metrics[0].values(run.study.episode(run, selection))[0]
        )
    except NotReady:  # the plot is drawn again once it has been played
        return ""
    if abs(score - counted) <= _SAME_SCORE * max(abs(counted), 1):
        return ""
    words = "Played again, the episode on show scores {score:.4g}. This plot counts {counted:.4g}."
    return caution(Message(words, score=score, counted=counted))


def cut_short_mark(x: np.ndarray, y: np.ndarray) -> Points:
    """Mark the points at which a time limit ended episodes."""
    return Points(x, y, "ink", "square", 10, filled=False, label="cut short by a time limit")


def episode_points(
    run: AnyRun, found: Generalisation, selection: Selection, x: np.ndarray, indices: np.ndarray
) -> Points:
    """Make the points of some values' mean returns, each of which opens an episode when clicked."""

    def open_episode(point: int) -> Selection:
        episode = found.lower_quartile(indices[point])
        # A study whose starts are not seeds numbers them itself, as capture does its launches.
        seed = episode if found.seeds is None else int(found.seeds[episode])
        start = run.browser.opening_seed(replace(selection, intervention=None), seed)
        return run.browser.on_changed_task(start, found.changes_at(indices[point]))

    can_open = found.seeds is not None or run.browser.replays_episode
    means = found.returns[indices].mean(axis=1)
    return Points(x, means, "blue", size=5, clicked=open_episode if can_open else None)


def controls(found: Generalisation, selection: Selection, is_cut: bool) -> list[list[Control]]:
    """Return the controls of the setting and its values, and of the time limit if it matters."""
    setting, names = found.setting, found.names
    typed = selection.choice("values")
    ranges = {"near training": ""}
    if setting.scale:
        ranges |= {name: values_text(setting.multiples(at)) for name, at in _RANGES.items()}
    if typed not in ranges.values():
        ranges["your own"] = typed
    texts = list(ranges.values())

    def with_values(text: str) -> Selection:
        if values := parse_values(text):
            setting.with_values(values)  # a mistake is reported at once, and the plot stays
        return selection.with_choices(values=text)

    def with_time_limit(text: str) -> Selection:
        return selection.with_choices(**{TIME_LIMIT: str(parse_time_limit(text) or "")})

    def with_setting(index: int) -> Selection:
        return selection.with_choices(setting=names[index], values="")

    first: list[Control] = [
        Choice("Change", names, names.index(setting.name), with_setting),
        Choice("Range", list(ranges), texts.index(typed), lambda index: with_values(texts[index])),
    ]
    second: list[Control] = [
        TextBox("Values", typed, with_values, values_text(setting.values)),
        replace(
            Choice.of("Axis", AXIS, selection),
            gives=None if setting.is_categorical else partial(selection.with_knob, AXIS),
        ),
    ]
    if is_cut or found.time_limit:
        first.append(TextBox("Time limit", selection.choice(TIME_LIMIT), with_time_limit, "steps"))
    return [first, second]
