"""The car's path on the track of the episode on show, with and without the intervention."""

from dataclasses import replace

import numpy as np

from workbench.analysis.controls import intervention_controls
from workbench.core.interventions import Clamp
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.plots.colours import Colour
from workbench.plots.plot import Line, Mark, Plot, xy
from workbench.plots.selection import Selection
from workbench.racing.browsing import selected_on_a_track
from workbench.racing.config import RacingRun
from workbench.racing.constants import EPISODE_STEPS, WHERE, Simulator
from workbench.racing.episodes import SavedEpisodes
from workbench.racing.replaying import drive_job, simulator_for
from workbench.racing.views.driving import road_map


def _drives(run: RacingRun, selection: Selection) -> list[SavedEpisodes]:
    """Return the agent's drive unaltered, then with the intervention if there is one.

    They are in the simulator of the drive on show, and for a rollout in the fast one.
    """
    episode = selected_on_a_track(run, selection.bare_episode)
    if not episode.is_rollout and not selection.intervention:
        return [episode]
    track = episode.fact("track")
    task = selection.task_changes
    simulator: Simulator = "fast" if episode.is_rollout else simulator_for(run, track, task)
    changes = dict.fromkeys([None, selection.intervention])
    return [
        drive_job(run, selection.checkpoint, track, simulator, change, task).awaited()
        for change in changes
    ]


def _routes_and_note(run: RacingRun, selection: Selection) -> tuple[list[Mark], str]:
    """Return the drives' paths and a note on them.

    The selected episode is a baseline only if nothing but the intervention differs from it.
    """
    saved = selected_on_a_track(run, selection.bare_episode)
    free, *altered = _drives(run, selection)

    if saved.is_rollout:
        marks: list[Mark] = [_line(free, "agent, no clamp", "ink")]
        note = caution(
            "This is not the rollout on show. "
            "It is the agent on the same track, from the line, in the fast simulator."
        )
    elif np.array_equal(free.steps["position"], saved.steps["position"]):
        marks = [_line(saved, "baseline", "ink")]
        where = WHERE[simulator_for(run, saved.fact("track"), selection.task_changes)]
        note = Message("The baseline is the drive on show, in {simulator}.", simulator=where)
    else:
        marks = [_line(saved, "saved drive", "grey"), _line(free, "driven again, no clamp", "ink")]
        note = caution(
            "This machine does not repeat the saved drive exactly. "
            "Compare the altered drive with the drive made again, in stock CarRacing-v3."
        )
    name = "clamped" if isinstance(selection.intervention, Clamp) else "altered"
    marks += [replace(_line(route, name, "red"), dash="solid", width=1.5) for route in altered]
    return marks, note


def _line(route: SavedEpisodes, name: str, colour: Colour) -> Line:
    label = Message("{name}: {score:.0f}", name=translatable(name), score=route.score)
    return Line(*xy(route.steps["position"]), colour, "dashed", 1, label=label)


def altered_drive(run: RacingRun, selection: Selection) -> Plot:
    """Draw the car's path with and without the intervention, with the controls that set it."""
    marks, note = _routes_and_note(run, selection)
    if selection.intervention:
        note = sentences(
            note,
            Message("With {change}.", change=run.wording.intervention_name(selection.intervention)),
            "One track cannot show an effect: any nudge may cause or prevent a crash.",
        )
    plot = road_map(selected_on_a_track(run, selection.bare_episode).centre_line, marks)
    return replace(
        plot, controls=intervention_controls(run, selection, EPISODE_STEPS - 1), note=note
    )
