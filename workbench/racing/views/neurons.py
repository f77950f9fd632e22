"""z and h as neurons: their activity, what can be read from them, and what clamping them does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.lab import plotting as figures
from workbench.plots.colours import Colour, Scale
from workbench.plots.controls import Button, Control
from workbench.core.interventions import require_neuron
from workbench.compute.jobs import Job
from workbench.plots.plot import Line, Mark, Plot, Table, xy
from workbench.racing.browsing import read_episode
from workbench.racing.config import config_of
from workbench.racing.lab import analyses, report
from workbench.racing.lab.analyses import Route
from workbench.racing.lab.recording import TARGETS, neuron_name, watched
from workbench.racing.constants import EPISODE_STEPS, Simulator
from workbench.racing.views.driving import road_map
from workbench.racing.views.selected import selected_episode
from workbench.racing.world_model import saved_world_model
from workbench.plots.selection import Knob, Selection
from workbench.store import RunFolder

TARGET = Knob.choice("target", *TARGETS)


def neuron_table(runs: Sequence[RunFolder], selection: Selection) -> Table:
    return report.neuron_table(
        config_of(runs[0]), *analyses.survey_job(runs[0], selection.checkpoint).result()
    )


def activity(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = config_of(runs[0]), selected_episode(runs, selection)
    held, values = config.training.held_steps, episode.activity
    note = "The saved episode, with no clamp."
    if values is None:
        note = "The agent watches this random rollout, with no clamp."
        seen = watched(saved_world_model(runs[0]), episode.frames[::held], episode.action[::held])
        values = np.repeat(seen, held, axis=0)[: len(episode)]
    note += " z may lie beyond the scale."
    return figures.activity_map(
        values, Scale("z and h", -1.5, 1.5), selection, partial(neuron_name, config), note
    )


def probes(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    readout = analyses.readout_job(runs[0], selection.checkpoint).result()
    note = (
        f"From z and h in the fast simulator, {analyses.WINDOW} steps to a probe. "
        "The episode on show is not among these drives."
    )
    return figures.probes_over_time(readout.over_time, TARGET, selection, note)


def routes_of(run: RunFolder, selection: Selection) -> Job[Any] | None:
    """The drives that the clamp's map needs. A saved drive is from stock, so its clamp is too."""
    episode = read_episode(run, selection.checkpoint, selection.episode)
    simulator: Simulator = "fast" if episode.is_rollout else "gymnasium"
    job = analyses.routes_job(
        run, selection.checkpoint, episode.truth.track, simulator, selection.intervention
    )
    return job if episode.is_rollout or selection.intervention else None


def _routes_and_note(run: RunFolder, selection: Selection) -> tuple[list[Mark], str]:
    """The episode on show is a baseline only if the clamp is all that sets the other apart."""
    episode = read_episode(run, selection.checkpoint, selection.episode)
    job = routes_of(run, selection)
    saved = Route(episode.truth.position, episode.score)
    free, *clamped = job.result() if job else [saved]

    if episode.is_rollout:
        marks = [_line(free, "agent, no clamp", "ink")]
        note = (
            "This is not the rollout on show. "
            "It is the agent on the same track, from the line, in the fast simulator."
        )
    elif np.array_equal(free.position, saved.position):
        marks = [_line(saved, "baseline", "ink")]
        note = "The baseline is the drive on show, in stock CarRacing-v3."
    else:
        marks = [_line(saved, "saved drive", "grey"), _line(free, "driven again, no clamp", "ink")]
        note = (
            "This machine does not repeat the saved drive exactly. "
            "Compare the clamp with the drive made again, in stock CarRacing-v3."
        )
    for route in clamped:
        marks.append(Line(*xy(route.position), "red", label=f"clamped: {route.score:.0f}"))
    return marks, note


def _line(route: Route, name: str, colour: Colour) -> Mark:
    return Line(*xy(route.position), colour, "dashed", 1, label=f"{name}: {route.score:.0f}")


def clamp(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config = config_of(runs[0])
    name = neuron_name(config, require_neuron(selection.neuron, analyses.neurons_of(config)))
    marks, note = _routes_and_note(runs[0], selection)
    controls: list[list[Control]] = [
        [
            Button(f"Clamp {name}", figures.adding(selection, "clamp", [selection.neuron])),
            figures.level_choice(selection, (-1.0, 0.0, 1.0)),
        ],
        [*figures.step_controls(selection, EPISODE_STEPS - 1), figures.clear_button(selection)],
    ]
    if selection.intervention:
        note += f" With {report.described(config, selection.intervention)}."
        note += " One track cannot show an effect: any nudge may cause or prevent a crash."
    plot = road_map(selected_episode(runs, selection).truth.centre_line, marks)
    return replace(plot, controls=controls, note=note)


def effects(runs: Sequence[RunFolder], selection: Selection) -> Table:
    clamps = analyses.effects_job(runs[0], selection.checkpoint, selection.intervention).result()
    return report.effects_table(config_of(runs[0]), selection.intervention, clamps)
