"""Drives that were not saved, made when they are asked for."""

import numpy as np

from workbench.compute.jobs import Job, analysis
from workbench.core.interventions import Intervention, Steer
from workbench.core.policy import Weights
from workbench.core.runner import Override
from workbench.racing.config import RacingRun
from workbench.racing.constants import WHERE, Simulator
from workbench.racing.episodes import SavedEpisodes, episodes_in, record_drive
from workbench.racing.runner import runner_of
from workbench.store import Arrays


def simulator_for(run: RacingRun, track: int) -> Simulator:
    """The one that scored the run. The saved drives, on the first tracks, are always from stock."""
    training = run.config.training
    return "gymnasium" if track < training.saved_episodes else training.held_out_simulator


def logged_scores(run: RacingRun, checkpoint: int) -> dict[int, float]:
    """By held-out track. Only the last checkpoint was scored on them."""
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
) -> Job[SavedEpisodes]:
    """The agent's drive on one track, with all that a saved one has."""
    title = f"Driving track {track} in {WHERE[simulator]}"
    return analysis(title, _drive, run, checkpoint, track, simulator, intervention)


def _drive(
    run: RacingRun,
    checkpoint: int,
    track: int,
    simulator: Simulator,
    intervention: Intervention | None,
) -> SavedEpisodes:
    runner = runner_of(run, checkpoint)
    override: Override | None
    weights: Weights | None = None
    if isinstance(intervention, Steer):  # the two simulators reach different states
        steps = drive_job(run, checkpoint, track, simulator, None).result().steps
        activity = np.hstack([steps["z"], steps["h"]])[:: run.config.training.held_steps]
        _, step = runner.moment_of(intervention.event, intervention.step)
        override = runner.edit_for(runner.moments_of_drives([activity], step), intervention)
    else:
        override, weights = runner.resolve_intervention(np.array([track]), intervention)
    controller = runner.controller_with(weights)
    record = Arrays(run.path)
    record.update(
        record_drive(runner.model, controller, track, simulator, runner.for_one_agent(override))
    )
    return episodes_in(record, runner.units)[0]
