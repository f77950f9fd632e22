"""Editing the filter, and seeing at once what it would do to the run's rollouts."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.plotting import nearest
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences
from workbench.plots.controls import Button, Choice, Control, Launch, Number
from workbench.plots.plot import (
    Axis,
    Caption,
    Column,
    Frames,
    Image,
    Mark,
    Plot,
    Points,
    Table,
    Text,
    outline,
)
from workbench.plots.selection import Knob, Selection
from workbench.racing import audit, editing
from workbench.racing.browsing import selected_episode
from workbench.racing.config import RacingRun
from workbench.racing.editing import FILTER_KNOBS, LIMITS, POINTS, edited_filter, pool_job
from workbench.racing.views.nine_points import FilterReading, edited_note

KIND = Knob.choice("gallery", "wrong cuts", "came back", "missed cuts")  # as in audit.mistakes
_KIND_TITLES = (Message("Wrong cuts"), Message("Came back"), Message("Missed cuts"))
SHEET = Knob("sheet", 1, 10_000, default=1, step=1)

_ACROSS, _DOWN, _PITCH = 4, 2, (1.08, 1.3)


def editor(run: RacingRun, selection: Selection) -> Plot:
    """Show the pixels round the car, with draggable points and the filter's limits."""
    config = run.config
    episode = selected_episode(run, selection)
    reading = FilterReading(config, episode, selection)
    ((top, left), side) = editing.window(config)
    rows, columns = reading.filter.positions.T
    x, y = columns - left + 0.5, side - (rows - top + 0.5)

    def move(point: int, across: float, up: float) -> Selection:
        row, column = top + nearest(side - up - 0.5, side), left + nearest(across - 0.5, side)
        return selection.with_knob(POINTS[point][0], row).with_knob(POINTS[point][1], column)

    def at(step: int) -> list[Mark]:
        return [
            Image(episode.frames[step, top : top + side, left : left + side], (0, side), (0, side)),
            *reading.points(step, x, y, 10, labelled=True),
            Points(x, y, "ink", size=16, filled=False, dragged=move),
            Caption(reading.verdict(step)),
        ]

    labels = ("Grey tolerance", "Darkest grey", "Exempt steps", "Grace steps")
    boxes: list[Control] = [
        Number(
            label,
            getattr(reading.filter, knob.name),
            knob.low,
            knob.high,
            1,
            partial(selection.with_knob, knob),
        )
        for label, knob in zip(labels, LIMITS, strict=True)
    ]
    unedited = editing.as_settings(config.filter.build())
    changes = {
        name: value
        for name, value in editing.as_settings(reading.filter).items()
        if value != unedited[name]
    }
    undone = selection.reset(*FILTER_KNOBS) if changes else None
    changes |= {"vae_data": "cut"} if config.filter.vae_data == "all" else {}
    launch = Launch(
        "Train with this filter…",
        {"baseline": {}, "edited": changes}
        if changes and config.rollouts.source == "random"
        else None,
    )
    return Plot(
        x=Axis("", (-0.5, side + 0.5)),
        y=Axis("", (-0.5, side + 0.5)),
        marks=[],
        frames=Frames(episode.total_steps, at, reading.poster),
        controls=[boxes[:2], boxes[2:], [Button("Undo the edits", undone), launch]],
        equal_scales=True,
        has_axes=False,
        note=edited_note(config, selection) or "The run's own filter.",
    )


def scores(run: RacingRun, selection: Selection) -> Table:
    """Tabulate the audit of the run's own filter beside that of the edited one."""
    config = run.config
    pool = pool_job(run).result()
    unedited, edited = (
        audit.tally(pool.apply_filter(nine_points))
        for nine_points in (config.filter.build(), edited_filter(config, selection))
    )
    rows = [
        (title, *(audit.percent(counts[part], counts[whole]) for counts in (unedited, edited)))
        for title, part, whole in audit.SHARES.values()
    ]
    note = sentences(
        Message("The first {count:,} frames.", count=unedited["frames"]), audit.truth_note(config)
    )
    return Table((audit.MEASURE, Column("Unedited, %"), Column("Edited, %")), rows, note=note)


def gallery(run: RacingRun, selection: Selection) -> Plot:
    """Show the frames at which the edited filter errs. A click opens the rollout there."""
    config = run.config
    pool = pool_job(run).result()
    size = _ACROSS * _DOWN
    if not pool.truth:
        raise WorkbenchError(audit.truth_note(config))
    kind = int(selection.read(KIND))
    steps = list(audit.mistakes(pool.apply_filter(edited_filter(config, selection))).values())[kind]
    mistaken = np.flatnonzero(steps >= 0)
    sheets = max(math.ceil(len(mistaken) / size), 1)
    sheet = min(int(selection.read(SHEET)), sheets)
    on_sheet = mistaken[(sheet - 1) * size : sheet * size].tolist()
    first_rows = np.cumsum(pool.lengths) - pool.lengths
    marks: list[Mark] = [] if on_sheet else [Text(_ACROSS * _PITCH[0] / 2, -_PITCH[1], "None.")]
    for place, rollout in enumerate(on_sheet):
        left = place % _ACROSS * _PITCH[0]
        top = -(place // _ACROSS) * _PITCH[1]
        episode = rollout + config.training.saved_episodes
        marks += [
            Image(
                pool.pixels[..., first_rows[rollout] + steps[rollout]],
                (left, left + 1),
                (top - 1, top),
            ),
            Text(left + 0.5, top - 1.02, Message("#{episode}", episode=episode), stands="below"),
        ]
        if episode == selection.episode_key:
            marks.append(replace(outline(left, left + 1, top - 1, top), width=3))

    def open_it(x: float, y: float) -> Selection:
        place = nearest(-y / _PITCH[1] - 0.5, _DOWN) * _ACROSS + nearest(
            x / _PITCH[0] - 0.5, _ACROSS
        )
        if place >= len(on_sheet):
            return selection
        return replace(
            selection.with_episode(on_sheet[place] + config.training.saved_episodes),
            opens_at=int(steps[on_sheet[place]]),
        )

    return Plot(
        x=Axis("", (-0.05, _ACROSS * _PITCH[0])),
        y=Axis("", (-_DOWN * _PITCH[1], 0.05)),
        marks=marks,
        clicked=open_it,
        controls=[
            [
                Choice.of("Show", KIND, selection),
                Number("Sheet", sheet, 1, sheets, 1, partial(selection.with_knob, SHEET)),
            ]
        ],
        equal_scales=True,
        has_axes=False,
        note=sentences(
            Message(
                "{kind}: {found:,} of {total:,} rollouts.",
                kind=_KIND_TITLES[kind],
                found=len(mistaken),
                total=len(steps),
            ),
            edited_note(config, selection),
        ),
    )


def received(run: RacingRun, selection: Selection) -> Table:
    """Tabulate the frames and the updates that each network received."""
    return audit.received_table(run)
