"""The intervention's controls, and what it does to catch-Q in the episode on show."""

from dataclasses import replace

import numpy as np

from workbench.analysis.controls import intervention_controls
from workbench.analysis.plotting import step_axis
from workbench.analysis.views.intervening import NEVER_STEERED
from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.lab import replay
from workbench.capture.runner import with_vanishing
from workbench.capture.views.common import Q_LIMITS, catch_q_axis, shade_unseen
from workbench.core.episodes import Episodes
from workbench.core.interventions import Clamp, Patch, Steer
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.moments import moments_in
from workbench.plots.colours import Colour, Dash
from workbench.plots.plot import Cursor, Line, Mark, Plot, boxes, visible
from workbench.plots.selection import Selection


def intervention(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the catch's Q value under the intervention, with the controls that set it."""
    controls = intervention_controls(run, selection, replay.task_of(run, selection).max_steps - 1)
    return replace(altered_catch(run, selection), controls=controls)


def altered_catch(run: CaptureRun, selection: Selection) -> Plot:
    """Plot the catch's Q value with and without the intervention, and the steps it covers."""
    episode = replay.episode_of(run, selection)
    baseline = replay.baseline_of(run, selection) or episode
    longest = max(episode, baseline, key=lambda candidate: candidate.total_steps)
    marks: list[Mark] = [*shade_unseen(longest, Q_LIMITS)]
    if isinstance(change := selection.intervention, Clamp | Patch):
        last = min(
            episode.total_steps - 1, np.inf if change.last_step is None else change.last_step
        )
        marks.append(
            boxes(change.first_step - 0.5, last + 0.5, Q_LIMITS[0], 0.02, "purple", label="held")
        )
    missed = ""
    if isinstance(change, Steer):
        moment = run.runner(selection.checkpoint).moment_of(change.event, change.step)
        (step,) = moments_in(with_vanishing(baseline), *moment).steps
        if step < 0:
            missed = NEVER_STEERED
        else:
            marks.append(boxes(step - 0.5, step + 0.5, *Q_LIMITS, "purple", 0.3, "steered"))
    marks.append(_catch_q(baseline, "baseline", "ink", "dashed"))
    if change:
        marks.append(_catch_q(episode, "altered", "red", "solid"))
    return Plot(
        x=step_axis(longest.total_steps),
        y=catch_q_axis(run.config),
        marks=marks,
        cursor=Cursor("step", np.arange(episode.total_steps)),
        note=sentences(replay.alteration(run, selection), caution(missed)),
    )


def _catch_q(episode: Episodes, name: str, colour: Colour, dash: Dash) -> Mark:
    label = Message(
        "{name}: {outcome} at step {step}",
        name=translatable(name),
        outcome=translatable(episode.fact("outcome")),
        step=episode.total_steps - 1,
    )
    return visible(
        Line(episode.step_of_row, episode.steps["q"][:, CATCH], colour, dash, label=label)
    )
