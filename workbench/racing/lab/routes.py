"""The car's path on one track, with and without an intervention."""

from dataclasses import dataclass

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.core.interventions import Intervention
from workbench.racing import stock
from workbench.racing.agent import Agent
from workbench.racing.config import RacingRun
from workbench.racing.constants import WHERE, Simulator
from workbench.racing.runner import runner_of


@dataclass(frozen=True, eq=False)
class Route:
    position: np.ndarray  # [step, x or y]
    score: float


def routes_job(
    run: RacingRun,
    checkpoint: int | None,
    track: int,
    simulator: Simulator,
    intervention: Intervention | None,
) -> Job[list[Route]]:
    """The agent's drive unaltered, then with the intervention if there is one."""
    title = f"Driving this track in {WHERE[simulator]}"
    return job(title, _routes, run, checkpoint, track, simulator, intervention)


def _routes(
    run: RacingRun,
    checkpoint: int,
    track: int,
    simulator: Simulator,
    intervention: Intervention | None,
) -> list[Route]:
    runner = runner_of(run, checkpoint)
    start = np.array([track])
    changes = runner.resolve_intervention(start, intervention)
    # As a job of its own, the unaltered drive is kept, and serves every intervention on this track.
    unaltered = routes_job(run, checkpoint, track, simulator, None).result() if intervention else []
    if simulator == "fast":
        drive = runner.play(start, *changes, record=True)
        return [*unaltered, Route(drive.steps["position"], drive.fact("reward"))]
    controller, imposed, resets = runner.for_agent(*changes)
    agent = Agent(runner.model, controller, track, None if imposed is None else imposed[0], resets)
    steps = stock.drive(track, agent.act).steps
    return [*unaltered, Route(steps["position"], float(steps["reward"].sum()))]
