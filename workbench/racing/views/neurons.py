"""z and h as neurons: their activity, what can be read from them, and what clamping them does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import figures
from workbench.colours import Scale
from workbench.controls import Button, Control
from workbench.intervention import require_neuron
from workbench.jobs import Job
from workbench.plot import Line, Mark, Plot, Table, xy
from workbench.racing.browsing import read_episode
from workbench.racing.config import config_of
from workbench.racing.lab import analyses, report
from workbench.racing.lab.recording import TARGETS, neuron_name, watched
from workbench.racing.terms import EPISODE_STEPS
from workbench.racing.views.driving import road_map
from workbench.racing.views.selected import selected_episode
from workbench.racing.world_model import saved_world_model
from workbench.selection import Knob, Selection
from workbench.store import RunFolder

TARGET = Knob.choice("target", *TARGETS)


def neuron_table(runs: Sequence[RunFolder], selection: Selection) -> Table:
    return report.neuron_table(
        config_of(runs[0]), *analyses.survey_job(runs[0], selection.checkpoint).result()
    )


def activity(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = config_of(runs[0]), selected_episode(runs, selection)
    held, values = config.training.held_steps, episode.activity
    if values is None:
        seen = watched(saved_world_model(runs[0]), episode.frames[::held], episode.action[::held])
        values = np.repeat(seen, held, axis=0)[: len(episode)]
    note = "The saved episode, with no clamp. z may lie beyond the scale."
    return figures.activity_map(
        values, Scale("z and h", -1.5, 1.5), selection, partial(neuron_name, config), note
    )


def probes(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    readout = analyses.readout_job(runs[0], selection.checkpoint).result()
    note = f"From z and h in the fast simulator, {analyses.WINDOW} steps to a probe."
    return figures.probes_over_time(readout.over_time, TARGET, selection, note)


def paths_of(run: RunFolder, selection: Selection) -> Job[Any]:
    track = read_episode(run, selection.checkpoint, selection.episode).truth.track
    return analyses.paths_job(run, selection.checkpoint, track, selection.intervention)


def clamp(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, drives = config_of(runs[0]), paths_of(runs[0], selection).result()
    name = neuron_name(config, require_neuron(selection.neuron, analyses.neurons_of(config)))
    marks: list[Mark] = [
        Line(*xy(drives[0][0]), "ink", "dashed", 1, label=f"baseline: {drives[0][1]:.0f}")
    ]
    marks += [Line(*xy(path), "red", label=f"clamped: {score:.0f}") for path, score in drives[1:]]
    controls: list[list[Control]] = [
        [
            Button(f"Clamp {name}", figures.adding(selection, "clamp", [selection.neuron])),
            figures.level_choice(selection, (-1.0, 0.0, 1.0)),
        ],
        [*figures.step_controls(selection, EPISODE_STEPS - 1), figures.clear_button(selection)],
    ]
    note = "From the line, in the fast simulator."
    if selection.intervention:
        note += f" With {report.described(config, selection.intervention)}."
    plot = road_map(selected_episode(runs, selection).truth.centre_line, marks)
    return replace(plot, controls=controls, note=note)


def effects(runs: Sequence[RunFolder], selection: Selection) -> Table:
    clamps = analyses.effects_job(runs[0], selection.checkpoint, selection.intervention).result()
    return report.effects_table(config_of(runs[0]), selection.intervention, clamps)
