"""Setting an intervention, and what it does."""

from collections.abc import Sequence

import numpy as np

from workbench.lab import plotting as figures
from workbench.capture.episodes import Episode
from workbench.capture.lab import replay
from workbench.capture.lab.effects import effects_job, effects_table
from workbench.capture.constants import ACTIONS, CATCH
from workbench.capture.views.selected import (
    Q_LIMITS,
    catch_q_axis,
    selected_episode,
    shade_unseen,
    step_axis,
)
from workbench.plots.colours import Colour, Dash
from workbench.plots.controls import Button, Choice, Control, Number
from workbench.plots.plot import Cursor, Line, Mark, Plot, Table, boxes, visible
from workbench.plots.selection import Selection
from workbench.store import RunFolder

_CUT_LEAVES = {"cut": "the mean", "zero": "zero"}


def intervention(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    (config, episode), now = selected_episode(runs, selection), selection.intervention
    baseline = replay.baseline_of(runs[0], selection)
    longest = max(episode, baseline or episode, key=len)
    marks: list[Mark] = [*shade_unseen(longest, Q_LIMITS)]
    if now and not now.on_connections:
        marks.append(
            boxes(
                now.first_step - 0.5,
                min(now.last_step + 1, len(episode)) - 0.5,
                Q_LIMITS[0],
                0.02,
                "purple",
                label="held",
            )
        )
    marks.append(_catch_q(baseline or episode, "baseline", "ink", "dashed"))
    if baseline:
        marks.append(_catch_q(episode, "altered", "red", "solid"))

    task, neuron, count = config.task, selection.neuron, config.network.neurons
    receivers: list[int | str] = [*ACTIONS, *range(count)]
    donor_speed = task.speed_min if now.donor_speed is None else now.donor_speed
    cut_kind = now.kind if now.on_connections else "cut"
    controls: list[list[Control]] = [
        [
            Button(f"Clamp {neuron}", figures.adding(selection, "clamp", [neuron])),
            figures.level_choice(selection, (-0.5, 0.0, 0.5)),
            *figures.step_controls(selection, task.max_steps - 1),
        ],
        [
            Button(f"Patch {neuron}", figures.adding(selection, "patch", [neuron])),
            Button("Patch all", figures.adding(selection, "patch", range(count))),
            Number(
                "from speed",
                donor_speed,
                0.01,
                task.field_height,
                0.01,
                lambda speed: figures.changing(selection, donor_speed=speed),
            ),
        ],
        [
            Button(f"Cut {neuron}", figures.adding(selection, cut_kind, [neuron])),
            Choice(
                "to",
                list(map(str, receivers)),
                receivers.index(now.receiver),
                lambda index: figures.changing(selection, receiver=receivers[index]),
            ),
            Choice(
                "Cut leaves",
                list(_CUT_LEAVES.values()),
                list(_CUT_LEAVES).index(cut_kind),
                (lambda index: figures.changing(selection, kind=list(_CUT_LEAVES)[index]))
                if now.on_connections or not now
                else None,
            ),
            figures.clear_button(selection),
        ],
    ]
    return Plot(
        x=step_axis(len(longest)),
        y=catch_q_axis(config),
        marks=marks,
        cursor=Cursor("step", np.arange(len(episode))),
        controls=controls,
        note=replay.alteration(runs[0], selection),
    )


def effects(runs: Sequence[RunFolder], selection: Selection) -> Table:
    return effects_table(
        effects_job(runs[0], selection.checkpoint, selection.intervention).result()
    )


def _catch_q(episode: Episode, name: str, colour: Colour, dash: Dash) -> Mark:
    label = f"{name}: {episode.outcome} at step {len(episode) - 1}"
    return visible(Line(np.arange(len(episode)), episode.q[:, CATCH], colour, dash, label=label))
