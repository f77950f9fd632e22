"""The car's path on the track of the episode on show, with and without the intervention."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.interventions import Clamp
from workbench.core.messages import Message, sentences, translatable
from workbench.lab.controls import intervention_controls
from workbench.plots.colours import Colour
from workbench.plots.plot import Line, Mark, Plot, xy
from workbench.plots.selection import Selection
from workbench.racing.browsing import selected_on_a_track
from workbench.racing.config import RacingRun
from workbench.racing.constants import EPISODE_STEPS, Simulator
from workbench.racing.lab.routes import Route, routes_job
from workbench.racing.views.driving import road_map


def routes_of(run: RacingRun, selection: Selection) -> Job[Any] | None:
    """The drives that the map needs. A saved drive is from stock, so its altered one is too."""
    episode = selected_on_a_track(run, selection)
    simulator: Simulator = "fast" if episode.is_rollout else "gymnasium"
    job = routes_job(
        run, selection.checkpoint, episode.fact("track"), simulator, selection.intervention
    )
    return job if episode.is_rollout or selection.intervention else None


def _routes_and_note(run: RacingRun, selection: Selection) -> tuple[list[Mark], str]:
    """The episode on show is a baseline only if nothing but the intervention differs from it."""
    episode = selected_on_a_track(run, selection)
    job = routes_of(run, selection)
    saved = Route(episode.steps["position"], episode.score)
    free, *altered = job.result() if job else [saved]

    if episode.is_rollout:
        marks: list[Mark] = [_line(free, "agent, no clamp", "ink")]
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
            "Compare the altered drive with the drive made again, in stock CarRacing-v3."
        )
    name = "clamped" if isinstance(selection.intervention, Clamp) else "altered"
    marks += [replace(_line(route, name, "red"), dash="solid", width=1.5) for route in altered]
    return marks, note


def _line(route: Route, name: str, colour: Colour) -> Line:
    label = Message("{name}: {score:.0f}", name=translatable(name), score=route.score)
    return Line(*xy(route.position), colour, "dashed", 1, label=label)


def altered_drive(run: RacingRun, selection: Selection) -> Plot:
    marks, note = _routes_and_note(run, selection)
    if selection.intervention:
        note = sentences(
            note,
            Message("With {change}.", change=run.described(selection.intervention)),
            "One track cannot show an effect: any nudge may cause or prevent a crash.",
        )
    plot = road_map(selected_on_a_track(run, selection).centre_line, marks)
    return replace(
        plot, controls=intervention_controls(run, selection, EPISODE_STEPS - 1), note=note
    )
