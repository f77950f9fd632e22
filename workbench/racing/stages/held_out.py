"""After the five stages: the chosen controller's score on tracks that nothing has seen."""

import numpy as np

from workbench.racing.agent import saved_weights
from workbench.racing.constants import held_out_tracks
from workbench.racing.scoring import scores
from workbench.racing.stages.common import Training, stage_stopwatch
from workbench.racing.world_model import saved_world_model


def run_stage(training: Training) -> None:
    """Score the final controller on each held-out track that is not yet logged."""
    run = training.run
    stage = training.run.stage("held_out")
    stage.keep_whole_lines()
    seconds = stage_stopwatch(stage)
    done = len(stage.log("done")["done"])
    tracks = held_out_tracks(training.config.training.held_out_tracks)[done:]
    controllers = np.array([saved_weights(run, None)["controller"]])
    results = scores(
        saved_world_model(run),
        controllers,
        tracks,
        training.config.training.held_out_simulator,
        training.executor,
        training.stop,
    )
    for count, (track, outcome) in enumerate(zip(tracks, results, strict=True), start=done + 1):
        stage.add_line(
            {"done": count, "track": track, "score": outcome.score, "seconds": seconds()}
        )
    stage.sync()
