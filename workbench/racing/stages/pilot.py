"""Before stage I: the pilot's own five stages, in a temporary folder. Only its weights are kept."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from workbench import store
from workbench.racing.pilot import STAGES, pilot_config
from workbench.racing.stages import encoding, rnn, rollouts, vae
from workbench.racing.stages.common import Training, stage_stopwatch
from workbench.racing.stages.search import fitness_of, new_evolution, outcomes
from workbench.racing.world_model import WorldModel, saved_world_model


def run_stage(training: Training) -> None:
    """Train the pilot, if the run has one. It takes seconds, so after a stop it starts again."""
    if not training.config.has_pilot:
        return
    stage = training.run.stage("pilot")
    if stage.rewind():
        return
    seconds = stage_stopwatch(stage)
    config = pilot_config(training.config)
    with (
        TemporaryDirectory(prefix="workbench-pilot-") as folder,
        store.create_run(
            Path(folder), "racing", "pilot", training.seed, config.model_dump()
        ) as run,
    ):
        pilot_training = replace(training, run=run, config=config)
        for done, step in enumerate((rollouts, vae, encoding, rnn), start=1):
            step.run_stage(pilot_training)
            stage.add_line({"done": done, "score": None, "seconds": seconds()})
        model = saved_world_model(run).for_driving()
        controller, score = _search(pilot_training, model)
    stage.add_line({"done": STAGES, "score": score, "seconds": seconds()})
    weights = {**model.weights, "controller": controller}
    stage.add_part(STAGES, {f"weights/{name}": array for name, array in weights.items()})


def _search(training: Training, model: WorldModel) -> tuple[np.ndarray, float]:
    """Return the search's mean and the solutions' score, both averaged over its last quarter."""
    config = training.config
    evolution = new_evolution(training, model)
    means, scores = [], []
    for _ in range(config.controller.generations):
        driven = outcomes(training, model, *evolution.ask(), config.controller.patience)
        evolution.tell(fitness_of(driven, config))
        means.append(evolution.mean)
        scores.append(driven["score"].mean())
    late = slice(len(means) * 3 // 4, None)
    return np.mean(means[late], axis=0).astype(np.float32), float(np.mean(scores[late]))
