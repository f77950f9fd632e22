"""Many episodes' hidden states, coloured by group, and the variance of each principal component."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.grouping import (
    THIS_EPISODE,
    Group,
    aligned_event,
    grouping_of,
    needs_trials,
    opening,
)
from workbench.analysis.plotting import component_axis, hidden_of, whole_ticks
from workbench.analysis.trials import Trials
from workbench.core.errors import WorkbenchError
from workbench.core.events import START
from workbench.core.group_means import AlignedRows
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Components
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, Frames, Line, Mark, Plot, Points, Symbol, boxes, visible, xy
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

PLANE = Knob.choice("plane", "1 and 2", "1 and 3", "2 and 3")
PATHS = Knob.choice("paths", "episodes and means", "means", "episodes")
PATH_KNOBS = (PLANE, PATHS, THIS_EPISODE)

_PLANES = ([0, 1], [0, 2], [1, 2])
_MOST_PATHS = 60  # of single episodes, in all groups together
_MOST_POINTS = 3000  # on those paths
_MOST_BARS = 20
_ENOUGH = 0.9  # of the variance


def _components_of(trials: Trials) -> Components:
    hidden_of(trials.episodes)
    if trials.components is None or not trials.components.shares.any():
        raise WorkbenchError("The hidden state never changes, so it has no principal components.")
    return trials.components


def plane_of(run: AnyRun, selection: Selection) -> Components:
    """Return the two principal components, of all the trials, that the grouped plot shows."""
    mean, axes, shares = _components_of(needs_trials(run, selection).awaited())
    plane = _PLANES[int(selection.read(PLANE))]
    return Components(mean, axes[:, plane], shares[plane])


def grouped_trajectories(run: AnyRun, selection: Selection) -> Plot:
    """Plot some episodes of each group, and each group's mean path aligned to an event."""
    grouping = grouping_of(run, selection)
    trials, plane = grouping.trials, _PLANES[int(selection.read(PLANE))]
    components, points = plane_of(run, selection), trials.projections[:, plane]
    event, paths = aligned_event(trials, selection), selection.option_of(PATHS)
    grouping = grouping.having(event)
    groups = [group for group in grouping.shown if len(group.members)]
    mean_length = trials.episodes.lengths.mean()
    each = max(int(min(_MOST_PATHS, _MOST_POINTS / mean_length)) // max(len(groups), 1), 1)
    examples = [
        AlignedRows(trials.episodes, group.members[:each], trials.events[event]) for group in groups
    ]

    marks: list[Mark] = []
    notes: list[str] = []
    if paths != "means":
        marks += [_paths_of(*pair, points, paths) for pair in zip(groups, examples, strict=True)]
        notes.append(Message("Thin lines are up to {count} episodes of each group.", count=each))
    if paths != "episodes":
        marks += _mean_paths(trials, groups, points, event)
        means = (
            "Thick lines are means, aligned to “{event}”, over the steps that a quarter of the "
            "group reaches."
        )
        notes += [Message(means, event=translatable(event)), grouping.too_small()]
    frames = None
    if selection.option_of(THIS_EPISODE) == "shown":
        own = components.project(hidden_of(run.study.episode(run, selection)))
        marks.append(visible(Line(*xy(own), "ink", width=1, label="this episode")))
        frames = Frames(len(own), partial(_step_on, own))
        notes.append(run.wording.episode_note(selection))
    drawn = [mark for mark in marks if isinstance(mark, Line | Points)]
    x = component_axis(plane[0], components.shares[0], np.concatenate([[], *(m.x for m in drawn)]))
    y = component_axis(plane[1], components.shares[1], np.concatenate([[], *(m.y for m in drawn)]))
    controls = [
        Choice.of("PCs", PLANE, selection),
        Choice.of("Draw", PATHS, selection),
        Choice.of("Selected episode", THIS_EPISODE, selection),
    ]
    scale = np.array([np.ptp(x.limits), np.ptp(y.limits)])
    return Plot(
        x,
        y,
        marks,
        frames,
        clicked=partial(_open_nearest, trials, examples, points, scale, selection)
        if groups
        else None,
        controls=[controls],
        height_ratio=0.8,
        note=sentences(*notes, grouping.note),
    )


def _step_on(path: np.ndarray, step: int) -> list[Mark]:
    return [Points(*xy(path[step : step + 1]), "ink", size=9, part_of="this episode")]


def _paths_of(group: Group, examples: AlignedRows, points: np.ndarray, paths: str) -> Mark:
    """Draw some episodes as one line with gaps. It has the legend's entry if no mean will."""
    gaps = np.flatnonzero(np.diff(examples.member)) + 1
    path = np.insert(points[examples.rows].astype(float), gaps, np.nan, axis=0)
    is_alone = paths == "episodes" or not group.has_mean
    label, part_of = (group.label, "") if is_alone else ("", group.label)
    if len(examples.rows) == len(examples.members):  # episodes of one step
        dots = Points(*xy(points[examples.rows]), group.colour, size=4, opacity=0.5)
        return replace(dots, label=label, part_of=part_of)
    line = Line(
        *xy(path), group.colour, "solid", 1, 0.6 if is_alone else 0.25, label, part_of=part_of
    )
    return replace(line, name=Message("{group}, single episodes", group=group.name))


def _mean_paths(trials: Trials, groups: list[Group], points: np.ndarray, event: str) -> list[Mark]:
    """Draw each group's mean path, with a symbol where it passes the event."""
    lines: list[Mark] = []
    at_event, labels = [], []
    for group in groups:
        if group.has_mean:
            rows = AlignedRows(trials.episodes, group.members, trials.events[event])
            across, up = (rows.mean(column) for column in points.T)
            known = np.isfinite(across.mean)
            line = Line(across.mean[known], up.mean[known], group.colour, group.dash, 2.5)
            lines.append(visible(replace(line, label=group.label)))
            at_event.append([mean.mean[mean.offsets == 0][0] for mean in (across, up)])
            labels.append(group.label)
    if not lines:
        return []
    symbols = Points(*xy(np.array(at_event)), "ink", size=9, filled=False, lie_on=labels)
    symbol: Symbol = "square" if event == START else "circle"
    return [*lines, replace(symbols, symbol=symbol, label=translatable(event))]


def _open_nearest(
    trials: Trials,
    examples: list[AlignedRows],
    points: np.ndarray,
    scale: np.ndarray,
    selection: Selection,
    x: float,
    y: float,
) -> Selection:
    rows = np.concatenate([group.rows for group in examples])
    row = rows[np.linalg.norm((points[rows] - [x, y]) / scale, axis=1).argmin()]
    episodes = trials.episodes
    return opening(trials, selection, episodes.episode_of_row[row], episodes.step_of_row[row])


def scree(run: AnyRun, selection: Selection) -> Plot:
    """Plot the share of the hidden state's variance along each principal component."""
    trials = needs_trials(run, selection).awaited()
    neurons = hidden_of(trials.episodes).shape[1]
    shares = _components_of(trials).shares[:neurons]
    total = np.cumsum(shares)
    enough = int(np.searchsorted(total, _ENOUGH - 1e-9)) + 1
    count = min(max(_MOST_BARS, enough + 2), neurons)
    number = np.arange(1, count + 1)
    finding = Message(
        "Activity varies mostly in {count} of its {total} dimensions ({share:.0%} of variance).",
        share=total[enough - 1],
        count=enough,
        total=neurons,
    )
    ticks = [tick for tick in whole_ticks(count + 1) if tick[0]]
    return Plot(
        Axis("Principal component", (0.4, count + 0.6), ticks),
        Axis("Variance, %", (0, 103)),
        [
            boxes(number - 0.35, number + 0.35, 0, 100 * shares[:count], "grey", 0.6, "each"),
            visible(Line(number, 100 * total[:count], "ink", label="cumulative")),
        ],
        note=sentences(finding, "Variance does not say which of them the agent uses.", trials.note),
        finding=finding,
    )
