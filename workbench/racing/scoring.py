"""Scoring controllers on tracks, in either simulator, on all workers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from threading import Event

import numpy as np

from workbench.compute.blas import one_thread
from workbench.compute.workers import in_order
from workbench.racing import stock
from workbench.racing.agent import RacingAgent
from workbench.racing.constants import EPISODE_STEPS, Simulator
from workbench.racing.outcome import DriveOutcome
from workbench.racing.world_model import WorldModel

_EPISODES_PER_JOB = {"fast": 24, "gymnasium": 1}


def scores(
    model: WorldModel,
    controllers: np.ndarray,
    tracks: Sequence[int],
    simulator: Simulator,
    executor: Executor,
    stop: Event,
    patience: int = EPISODE_STEPS,
) -> Iterator[DriveOutcome]:
    """Yield every controller's outcome on the first track, then on the next, and so on."""
    model = model.for_driving()
    size = _EPISODES_PER_JOB[simulator]
    play = _in_fast_simulator if simulator == "fast" else _in_stock
    drivers = np.tile(np.arange(len(controllers)), len(tracks))
    courses = np.repeat(tracks, len(controllers)).tolist()
    jobs = (
        partial(
            play, model, controllers[drivers[at : at + size]], courses[at : at + size], patience
        )
        for at in range(0, len(courses), size)
    )
    for result in in_order(executor, jobs, stop):
        yield from result


def _in_fast_simulator(
    model: WorldModel, controllers: np.ndarray, tracks: list[int], patience: int
) -> list[DriveOutcome]:
    from workbench.racing import fast_driving

    cars = fast_driving.drive(model, controllers, tracks, patience)
    return list(
        map(DriveOutcome.of, cars.scores, cars.steps, cars.terminated, cars.wheels_on_grass)
    )


def _in_stock(
    model: WorldModel, controllers: np.ndarray, tracks: list[int], patience: int
) -> list[DriveOutcome]:
    agent = RacingAgent(model, controllers[0], tracks[0])
    with one_thread():
        return [stock.score(tracks[0], agent.act, model.config.training.held_steps, patience)]
