"""Correlations, probes and clamps on z and h. All are measured in the fast simulator."""

from dataclasses import dataclass

import numpy as np

from workbench.lab import ablations as lesions
from workbench.lab import probes
from workbench.lab.probes import Fit, Probes
from workbench.core.statistics import correlations
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.compute.jobs import Job, job
from workbench.racing import stock
from workbench.racing.agent import Agent, saved_weights
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.lab import recording
from workbench.racing.lab.recording import TRACKS
from workbench.racing.constants import EPISODE_STEPS, WHERE, Simulator
from workbench.racing.world_model import saved_world_model
from workbench.store import RunFolder

WINDOW = 100  # steps that share a probe


@dataclass(frozen=True, eq=False)
class Readout:
    means: np.ndarray
    r: dict[str, np.ndarray]  # of each neuron, by target
    over_time: Probes
    whole: Fit


@dataclass(frozen=True, eq=False)
class Clamps:
    """Scores, with a last axis for the tracks."""

    baseline: np.ndarray
    clamped: np.ndarray


@dataclass(frozen=True, eq=False)
class Route:
    position: np.ndarray  # (rows, 2)
    score: float


def readout_job(run: RunFolder, checkpoint: int | None) -> Job[Readout]:
    return job("Driving and fitting the probes", _readout, run, checkpoint)


def survey_job(run: RunFolder, checkpoint: int | None) -> Job[tuple[Readout, Clamps]]:
    return job("Clamping each neuron", _survey, run, checkpoint)


def effects_job(run: RunFolder, checkpoint: int | None, intervention: Intervention) -> Job[Clamps]:
    """The intervention first, then the same one on random neurons of the same kind."""
    return job("Driving with the clamp", _effects, run, checkpoint, intervention or Intervention())


def routes_job(
    run: RunFolder,
    checkpoint: int | None,
    track: int,
    simulator: Simulator,
    intervention: Intervention,
) -> Job[list[Route]]:
    """The agent's drive on one track with no clamp, then with the intervention if there is one."""
    clamp = intervention or Intervention()
    return job(
        f"Driving this track in {WHERE[simulator]}",
        _routes,
        run,
        checkpoint,
        track,
        simulator,
        clamp,
    )


def neurons_of(config: RacingConfig) -> int:
    return config.vae.latent + config.rnn.hidden


def check(config: RacingConfig, intervention: Intervention) -> None:
    if intervention and intervention.kind != "clamp":
        raise WorkbenchError(
            "A racing run's neurons can be clamped; patches and cuts are for capture"
        )
    intervention.check(neurons_of(config))


def _held(run: RunFolder, checkpoint: int, intervention: Intervention) -> np.ndarray | None:
    config = config_of(run)
    check(config, intervention)
    if not intervention:
        return None
    steps = np.arange(0, EPISODE_STEPS, config.training.held_steps)
    return lesions.clamped(intervention, readout_job(run, checkpoint).result().means, steps)


def _clamps(run: RunFolder, checkpoint: int, interventions: list[Intervention]) -> Clamps:
    from workbench.racing import fast_driving

    model = saved_world_model(run)
    controllers = np.array([saved_weights(run, checkpoint)["controller"]] * len(TRACKS))
    helds = (_held(run, checkpoint, each) for each in (Intervention(), *interventions))
    scores = np.array(
        [
            fast_driving.drive(model, controllers, TRACKS, EPISODE_STEPS, held).scores
            for held in helds
        ]
    )
    return Clamps(scores[0], scores[1:])


def _readout(run: RunFolder, checkpoint: int) -> Readout:
    rows = recording.record(saved_world_model(run), saved_weights(run, checkpoint)["controller"])
    return Readout(
        means=rows.activity.mean(axis=0),
        r={name: correlations(rows.activity, target) for name, target in rows.targets.items()},
        over_time=probes.over_time(rows, WINDOW),
        whole=probes.probe(rows, rows.step >= 0),
    )


def _survey(run: RunFolder, checkpoint: int) -> tuple[Readout, Clamps]:
    each = [Intervention("clamp", (k,)) for k in range(neurons_of(config_of(run)))]
    return readout_job(run, checkpoint).result(), _clamps(run, checkpoint, each)


def _effects(run: RunFolder, checkpoint: int, intervention: Intervention) -> Clamps:
    if not intervention:
        return _clamps(run, checkpoint, [intervention])
    config = config_of(run)
    first = 0 if min(intervention.neurons) < config.vae.latent else config.vae.latent
    end = config.vae.latent if max(intervention.neurons) < config.vae.latent else neurons_of(config)
    return _clamps(
        run, checkpoint, [intervention, *lesions.on_random_neurons(intervention, range(first, end))]
    )


def _routes(
    run: RunFolder, checkpoint: int, track: int, simulator: Simulator, intervention: Intervention
) -> list[Route]:
    held = _held(run, checkpoint, intervention)
    # As a job of its own, the free drive is kept, and serves every clamp on this track.
    earlier = []
    if intervention:
        earlier = routes_job(run, checkpoint, track, simulator, Intervention()).result()

    model, controller = saved_world_model(run), saved_weights(run, checkpoint)["controller"]
    if simulator == "fast":
        drive = recording.drive(model, controller, track, held)
        return [*earlier, Route(drive.position, drive.score)]
    steps = stock.drive(track, Agent(model, controller, track, held).act).steps
    return [*earlier, Route(steps["position"], float(steps["reward"].sum()))]
