"""Scoring controllers on tracks, in either simulator, on all workers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from threading import Event

import numpy as np

from workbench.compute.blas import one_thread
from workbench.compute.workers import in_order
from workbench.racing import stock
from workbench.racing.agent import Agent
from workbench.racing.constants import EPISODE_STEPS, STEP_COST, Simulator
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
) -> Iterator[tuple[float, int]]:
    """Every controller's score and steps on the first track, then on the next."""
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
) -> list[tuple[float, int]]:
    from workbench.racing import fast_driving

    cars = fast_driving.drive(model, controllers, tracks, patience)
    return list(map(_charged, cars.scores, cars.steps, cars.terminated))


def _in_stock(
    model: WorldModel, controllers: np.ndarray, tracks: list[int], patience: int
) -> list[tuple[float, int]]:
    with one_thread():
        drive = stock.drive(
            tracks[0], Agent(model, controllers[0], tracks[0]).act, patience=patience
        )
    return [_charged(drive.steps["reward"].sum(), drive.total_steps, drive.fact("terminated"))]


def _charged(score: float, steps: int, terminated: bool) -> tuple[float, int]:
    """A car that was ended early pays for the steps that it did not drive."""
    return float(score if terminated else score - STEP_COST * (EPISODE_STEPS - steps)), int(steps)
