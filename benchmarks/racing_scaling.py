"""Stage V on one core and on two, and memory with ten times the rollouts."""

import tempfile
import time
from pathlib import Path
from threading import Event

import numpy as np

from benchmarks.report import finish, report
from benchmarks.watching import timed_with_peak_memory
from tests.racing.small import lines_in
from tests.support import set_options
from workbench import open_run, studies
from workbench.compute.workers import Workers
from workbench.racing.evolution import Evolution
from workbench.racing.scoring import scores
from workbench.racing.world_model import saved_world_model


def generation_seconds(executor, generations=5):
    """The preset's generations, from where the bundled search ended. Each call does the same."""
    run = open_run("racing")
    config = studies.load_preset("racing").config
    model = saved_world_model(run)
    evolution = Evolution(config, 0, range(10))
    evolution.restart(run.weights()["controller"], 0.005)
    started = time.perf_counter()
    for _ in range(generations):
        controllers, tracks = evolution.ask()
        results = scores(
            model, controllers, tracks, "fast", executor, Event(), config.controller.patience
        )
        evolution.tell(np.array(list(results))[:, 0].reshape(len(tracks), -1))
    return (time.perf_counter() - started) / generations


def peak_memory(folder, rollouts):
    """Through stages I to IV. The search never reads a rollout."""
    counts = {
        "rollouts": rollouts,
        "vae_rollouts": rollouts,
        "epochs": 1,
        "iterations": 200,
        "rollout_steps": 64,
    }
    arguments = ("train", "racing", "--out", folder, *set_options(counts))
    return timed_with_peak_memory(*arguments, until=lambda: lines_in(folder, "search"))[1]


if __name__ == "__main__":
    with Workers(1) as one, Workers(2) as two:
        pairs = np.array([[generation_seconds(one), generation_seconds(two)] for _ in range(6)])[1:]
    ratios = pairs[:, 0] / pairs[:, 1]
    report("a generation, one worker", f"{np.median(pairs[:, 0]):.2f} s")
    spread = f"{np.median(ratios):.2f}× as fast ({ratios.min():.2f} to {ratios.max():.2f})"
    report("two workers", spread, np.median(ratios) >= 1.7, "1.7×")
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (peak_memory(Path(scratch) / str(count), count) for count in (3000, 30_000))
    report("peak memory, 3,000 rollouts", f"{few / 1e9:.2f} GB")
    report("30,000 rollouts", f"{many / 1e9:.2f} GB, {many / few:.2f}×", many / few < 1.15, "1.15×")
    finish()
