"""Steering by condition: each group's behaviour against the push."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.dose_response import DOSES, control_pushes
from workbench.analysis.episode_means import SHARE, episode_means, interval_note
from workbench.analysis.grouping import CONDITION, Group, grouping_of, typical_member
from workbench.analysis.steered_trials import groups_of_steered, steered_trials_job
from workbench.analysis.steering import Steering
from workbench.analysis.views import steering
from workbench.core.conditions import NO_GROUP
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.core.statistics import Bounds
from workbench.plots.plot import Axis, Line, Plot, Points, error_bars, padded_limits
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

_CONTROLS = "lowest and highest shuffled fit"
_UNPUSHED = len(DOSES) // 2  # its place among the points
_IN_ORDER = np.insert(1 + np.arange(len(DOSES)), _UNPUSHED, 0)  # the pushes, from the lowest
_METHOD = (
    "The finding is for all episodes. Groups are by the unaltered episodes. A push is shortened "
    "where it would leave the range, and a point stands at its group's mean push."
)


def steering_by_group(run: AnyRun, selection: Selection) -> Plot:
    """Plot the response against the push for each group, or with no condition as `steering`."""
    plot = steering.steering(run, selection)
    if not selection.choice(CONDITION) or plot.comparable is None:
        return plot
    grouping = grouping_of(run, selection)
    assert grouping.groups
    steered = steered_trials_job(run, selection.checkpoint).awaited()
    if (index := groups_of_steered(steered, grouping.groups)) is None:
        words = "Not grouped, since only the saved episodes have {name}, and others are steered."
        return replace(
            plot, note=sentences(caution(Message(words, name=grouping.title)), plot.note)
        )

    result = steering.needs(run, selection).as_far_as_known()
    name = steering.chosen_response(selection, result)
    is_reached = result.moment_steps >= 0
    index, steps = index[is_reached], result.moment_steps[is_reached]
    shown = [own._replace(members=np.flatnonzero(index == own.number)) for own in grouping.shown]
    grouping = replace(grouping, shown=shown)
    values = result.measures[name]
    either = SHARE if np.isin(values, SHARE).all() else None
    given = np.vstack([np.zeros(len(index)), result.given])[_IN_ORDER]

    def opening(members: np.ndarray, point: int) -> Selection:
        episode = typical_member(values[_IN_ORDER[point], members], members)
        amount = np.insert(result.asked, _UNPUSHED, 0)[point]
        return replace(
            selection.with_episode(int(steered.keys[is_reached][episode])),
            intervention=result.by(float(amount)) if amount else None,
            opens_at=int(steps[episode]),
        )

    marks: list[Line | Points] = []
    for group in (group for group in shown if group.has_mean):
        *behind, points = _group_marks(result, values, given, group, either)
        assert isinstance(points, Points)
        if len(steered.keys):
            points = replace(points, clicked=partial(opening, group.members))
        marks += [*behind, points]
    marks.append(Points([], [], "ink", "cross", 5, label=_CONTROLS))
    x, y = np.concatenate([[mark.x, mark.y] for mark in marks], axis=1)

    cautions = [grouping.too_small()]
    if outside := int((index == NO_GROUP).sum()):
        words = "{count:,} steered episodes are in no group, and are left out."
        cautions.append(caution(Message(words, count=outside)))
    if np.isnan(values[_IN_ORDER]).any():
        cautions.append("A point leaves out the episodes that lack this measure.")
    quantity = translatable(result.quantity)
    return replace(
        plot,
        x=Axis(Message("Mean change given in {quantity}", quantity=quantity), padded_limits(x)),
        y=Axis(translatable(name), padded_limits(either or y)),
        marks=marks,
        note=sentences(plot.finding, _METHOD, interval_note(either), *cautions),
        comparable=None,
    )


def _group_marks(
    result: Steering, values: np.ndarray, given: np.ndarray, group: Group, either: Bounds | None
) -> list[Line | Points]:
    """Return a group's controls, intervals, curve and, last, its points.

    Args:
        values: [push, episode]: the measure, in the order of `pushes_for`.
        given: [point, episode]: the amounts, from the lowest.
    """
    own = values[:, group.members]
    push = np.repeat(np.arange(len(own)), own.shape[1])
    means = episode_means(own.ravel(), push, len(own), either)
    mean, low, high, _ = (column[_IN_ORDER] for column in means)
    has_value = np.isfinite(own[_IN_ORDER])
    x = (given[:, group.members] * has_value).sum(axis=1) / np.maximum(has_value.sum(axis=1), 1)
    marks: list[Line | Points] = []
    doses, controls = control_pushes(means.mean)
    if len(controls):
        at = result.given[doses][:, group.members].mean(axis=1)
        ends = np.fmin.reduce(controls), np.fmax.reduce(controls)
        name = joined(": ", group.name, _CONTROLS)
        marks.append(Points(np.tile(at, 2), np.ravel(ends), group.colour, "cross", 5, name=name))
    return [
        *marks,
        error_bars(x, low, high, group.colour, joined(": ", group.name, "95% interval")),
        Line(x, mean, group.colour, group.dash, 1.8, label=group.label),
        Points(x, mean, group.colour, size=6, name=group.label),
    ]
