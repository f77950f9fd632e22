"""Drives that were not saved, made when they are asked for."""

import numpy as np

from workbench.compute.jobs import Job, analysis
from workbench.core.evaluation import Changes
from workbench.core.interventions import Intervention, Steer
from workbench.racing.config import RacingRun
from workbench.racing.constants import WHERE, Simulator
from workbench.racing.episodes import SavedEpisodes, as_file, episodes_in, record_drive
from workbench.racing.runner import runner_of
from workbench.store import Arrays


def simulator_for(run: RacingRun, track: int, changes: Changes = ()) -> Simulator:
    """Return the simulator that scored a track. The saved drives are always from stock."""
    if changes:  # as the lab scores a changed task
        return "fast"
    training = run.config.training
    return "gymnasium" if track < training.saved_episodes else training.held_out_simulator


def logged_scores(run: RacingRun, checkpoint: int) -> dict[int, float]:
    """Return the score on each held-out track. Only the last checkpoint was scored on them."""
    if checkpoint != run.config.controller.generations:
        return {}
    log = run.stage("held_out").log("track", "score")
    return dict(zip(map(int, log["track"]), log["score"].tolist(), strict=True))


def drive_job(
    run: RacingRun,
    checkpoint: int | None,
    track: int,
    simulator: Simulator,
    intervention: Intervention | None,
    changes: Changes = (),
) -> Job[SavedEpisodes]:
    """Make the job that drives one track, and keeps all that a saved drive has."""
    title = f"Driving track {track} in {WHERE[simulator]}"
    return analysis(title, _drive, run, checkpoint, track, simulator, intervention, changes)


def _drive(
    run: RacingRun,
    checkpoint: int,
    track: int,
    simulator: Simulator,
    intervention: Intervention | None,
    changes: Changes,
) -> SavedEpisodes:
    runner = runner_of(run, checkpoint, changes)
    if isinstance(intervention, Steer):  # the two simulators reach different states
        steps = drive_job(run, checkpoint, track, simulator, None, changes).result().steps
        activity = np.hstack([steps["z"], steps["h"]])[:: runner.model.config.training.held_steps]
        _, step = runner.moment_of(intervention.event, intervention.step)
        edits = intervention.edits_at(runner, runner.moments_of_drives([activity], step))
    else:
        edits = runner.edits_for(np.array([track]), intervention)
    drive = record_drive(runner.model, runner.controller_with(edits), track, simulator, edits)
    record = Arrays(run.path)
    record.update(as_file(drive))
    return episodes_in(record, runner.units)[0]
