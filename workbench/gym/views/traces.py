"""What the agent saw, did and earned, over the episode on show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.plotting import (
    chosen_signal,
    heat_map_over_steps,
    message_plot,
    named_axis,
    step_axis,
    trace_line,
    value_axis,
    whole_ticks,
)
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences, translatable
from workbench.core.observations import OBSERVATION, is_observation
from workbench.gym.config import GymRun
from workbench.gym.names import action_names, entry_names
from workbench.gym.runner import saved_episodes
from workbench.gym.views import pictures
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, Cursor, Mark, Plot, boxes, visible
from workbench.plots.selection import Knob, Selection

PART = Knob("part", 0, 999, 0, step=1)  # of a Dict or a Tuple

_MOST_LINES = 7
_MOST_ROWS = 1000  # of a heat map
_LONG_EPISODE = 100  # steps; beyond it, dashes are a blur
_WITH_OWN_PANELS = ("hidden", "action", "reward", "value", "probabilities")


def observations(run: GymRun, selection: Selection) -> Plot:
    """Plot the selected part of the observation, as lines, a heat map or a film."""
    steps = run.study.episode(run, selection).steps
    parts = [name for name in steps if is_observation(name)]
    if not parts:
        raise WorkbenchError("These episodes have no observations.")
    index = int(selection.read(PART))
    if index >= len(parts):
        raise WorkbenchError(f"The observation has the parts 0 to {len(parts) - 1}")
    rows = steps[parts[index]]
    keys = [part.removeprefix(f"{OBSERVATION}/") for part in parts]
    title = (
        "Observation" if parts == [OBSERVATION] else Message("Observation {key}", key=keys[index])
    )
    if pictures.is_image(rows[0]):
        plot = pictures.of_images(rows)
    else:
        labels = _entry_labels(run, selection.checkpoint, parts[index], rows[0].size)
        plot = over_steps(rows, title, labels)
    choice = Choice("Part", keys, index, partial(selection.with_knob, PART))
    return replace(plot, controls=[[choice]] if len(parts) > 1 else [])


def _entry_labels(run: GymRun, checkpoint: int | None, part: str, count: int) -> list[str]:
    """Return a label for each of the `count` entries that the agent saw in one array."""
    hidden = run.config.task.hidden_entries
    # Hiding entries joins the observation's arrays into one.
    parts = run.checkpoint(checkpoint)["coding/parts"].tolist() if hidden else [part]
    names = entry_names(run.episodes_without_frames(checkpoint), run.config.task.env, parts)
    if len(names) != count + len(hidden):
        names = list(map(str, range(count + len(hidden))))
    return [translatable(name) for entry, name in enumerate(names) if entry not in hidden]


def signal_names(episode: Episodes, signals: Sequence[str]) -> list[str]:
    """Return the signals' names, and then the policy's outputs that have no panel of their own."""
    others = [name for name in episode.steps if not is_observation(name)]
    return list(dict.fromkeys([*signals, *(n for n in others if n not in _WITH_OWN_PANELS)]))


def signals(run: GymRun, selection: Selection) -> Plot:
    """Plot the selected signal over the selected episode."""
    saved = saved_episodes(run, selection.checkpoint)
    episode = run.study.episode(run, selection)
    if not (names := signal_names(episode, saved.signals)):
        raise WorkbenchError("These episodes have no signal to plot.")
    name, choice = chosen_signal("Show", names, selection)
    if name not in episode.steps:
        return not_recorded(name, choice)
    return replace(over_steps(episode.steps[name], translatable(name)), controls=[[choice]])


def not_recorded(signal: str, choice: Choice) -> Plot:
    """Make the empty plot for a signal that only the saved episodes have."""
    words = "Only the saved episodes have {name}, which your own code computed."
    return message_plot(Message(words, name=signal), [[choice]])


def actions(run: GymRun, selection: Selection) -> Plot:
    """Plot the actions, over their probabilities if they are discrete and have any."""
    steps = run.study.episode(run, selection).steps
    taken = _column(run, selection, "action")
    probabilities = steps.get("probabilities")
    names = action_names(run, selection.checkpoint)
    if probabilities is None or probabilities.ndim != 2 or taken.ndim != 1:
        if names and taken.ndim == 1 and taken.dtype.kind in "iu":
            axis = named_axis("Action", len(names), names.__getitem__)
            return replace(over_steps(taken, "Action"), y=axis)
        return over_steps(taken, "Action", names if len(names) == taken[0].size else ())
    count = probabilities.shape[1]
    names = names if len(names) == count else []
    heat_map, binning = heat_map_over_steps(probabilities, Scale("Probability", 0, 1))
    x = np.arange(len(taken))
    changes = np.flatnonzero(np.diff(taken)) + 1
    first, end = np.r_[0, changes], np.r_[changes, len(taken)]  # of each stretch of one action
    bars = boxes(
        first - 0.5, end - 0.5, taken[first] - 0.12, taken[first] + 0.12, "red", 1, "taken"
    )
    return Plot(
        step_axis(len(taken)),
        named_axis("Action", count, lambda action: names[action] if names else str(action)),
        [heat_map, bars],
        cursor=Cursor("step", x),
        note=binning,
    )


def value(run: GymRun, selection: Selection) -> Plot:
    """Plot the critic's value estimate over the selected episode."""
    return over_steps(_column(run, selection, "value"), "Value estimate")


def reward(run: GymRun, selection: Selection) -> Plot:
    """Plot the reward over the selected episode."""
    rewards = _column(run, selection, "reward")
    plot = over_steps(rewards, "Reward")
    return replace(plot, note=Message("The return is {total:.4g}.", total=rewards.sum()))


def over_steps(rows: np.ndarray, title: str, labels: Sequence[str] = ()) -> Plot:
    """Plot a line for each number of `rows` [step, ...], or a heat map if there are many."""
    rows = rows.reshape(len(rows), -1)
    x = np.arange(len(rows))
    count = rows.shape[1]
    note = ""
    marks: list[Mark] = []
    if count <= _MOST_LINES:
        y = value_axis(title, rows)
        for index, values in enumerate(rows.T):
            colour, dash = series_style(index)
            label = (labels[index] if labels else str(index)) if count > 1 else ""
            dash = dash if len(x) <= _LONG_EPISODE else "solid"
            marks.append(visible(replace(trace_line(values, colour, dash, label), name=title)))
    else:
        y = Axis("Entry", (-0.5, count - 0.5), whole_ticks(count, most=6))
        stride = 1 + (count - 1) // _MOST_ROWS
        low, high = float(np.nanmin(rows)), float(np.nanmax(rows))
        high += low == high
        scale = (
            Scale.symmetric(title, np.array([low, high]))
            if low < 0 < high
            else Scale(title, low, high)
        )
        heat_map, note = heat_map_over_steps(rows[:, ::stride], scale)
        y = replace(y, name_at=lambda at: str(int(at + 0.5) // stride * stride))
        if stride == 1 and not all(label.isdecimal() for label in labels):
            y = named_axis("Entry", count, labels.__getitem__)
        marks.append(replace(heat_map, y=(-0.5, len(heat_map.values) * stride - 0.5)))
        if stride > 1:
            note = sentences(note, Message("One entry in {stride} is shown.", stride=stride))
    return Plot(step_axis(len(x)), y, marks, cursor=Cursor("step", x), note=note)


def _column(run: GymRun, selection: Selection, name: str) -> np.ndarray:
    steps = run.study.episode(run, selection).steps
    if name not in steps:
        raise WorkbenchError(f"These episodes have no {name}.")
    return steps[name]
