"""How long each stage should take, and how far a run has come."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.compute.workers import cores
from workbench.core.progress import Progress
from workbench.racing import pilot
from workbench.racing.architecture import encoder_layers
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.curve import read_curve
from workbench.racing.pieces import pieces_at_once
from workbench.racing.stages.search import checkpoint_generations
from workbench.racing.track_pool import SCREEN_EVERY

# Seconds on one Zen 5 core, as in docs/performance.md. A run's own pace soon replaces them.
_STEP = {"fast": 10e-6, "gymnasium": 5.2e-3}
_MULTIPLY = 8.5e-12  # seconds for one multiplication in a network
_VAE_MULTIPLY = {"float32": 7e-11, "mixed": 5e-11}
_RNN_MULTIPLY = {"float32": 6e-11, "mixed": 3.3e-11}
_VAE_FRAME, _RNN_UPDATE, _TRACK, _START = 6e-5, 5e-3, 0.0035, 5.0
_USUAL_EPISODE = 750  # steps


@dataclass(frozen=True)
class StagePlan:
    """One stage of training, with its size and its expected time."""

    folder: str
    title: str
    unit: str
    total: int
    expected: float  # seconds


@dataclass(frozen=True)
class StageState:
    """How much of a stage is done, with the seconds spent and the seconds left."""

    plan: StagePlan
    done: int
    seconds: float
    left: float


def plan(config: RacingConfig, workers: int) -> list[StagePlan]:
    """Return the run's stages in order, with the time each should take on this many workers."""
    stages = _own_stages(config, workers)
    if not config.has_pilot:
        return stages
    # A pilot saves no stock drives, and has no held-out score.
    pilot_stages = _own_stages(pilot.pilot_config(config), workers, saves_drives=False)[:-1]
    seconds = sum(stage.expected for stage in pilot_stages)
    return [StagePlan("pilot", "Pilot", "stages", pilot.STAGES, seconds), *stages]


def _own_stages(config: RacingConfig, workers: int, saves_drives: bool = True) -> list[StagePlan]:
    rollouts = config.rollouts
    search = config.controller
    action_repeat = config.training.held_steps
    step = _STEP[config.training.simulator]
    precision = config.training.precision
    # Multiplications for one frame.
    encoder = sum(
        layer.size**2 * math.prod(layer.weight_shape)
        for layer in encoder_layers(config.vae.architecture, config.vae.latent)
    )
    lstm = 4 * config.rnn.hidden * (config.vae.latent + config.rnn.hidden)
    mixture = 3 * config.rnn.gaussians * config.vae.latent * config.rnn.hidden
    threads = min(config.training.threads, workers) ** 0.4
    rnn_threads = max(min(pieces_at_once(config), workers) ** 0.9, threads)
    passes, frames = config.vae.epochs * config.vae_rollouts, rollouts.rollouts * config.decisions
    validations = search.generations // search.validate_every + len(checkpoint_generations(config))
    episodes = search.generations * search.population * search.tracks_per_solution
    episodes += validations * search.validation_tracks
    episodes += search.generations // SCREEN_EVERY * search.tracks_per_screening
    decision = step + (encoder + lstm) * _MULTIPLY
    stock_episode = _USUAL_EPISODE * _STEP["gymnasium"]
    drives = len(checkpoint_generations(config)) * math.ceil(
        config.training.saved_episodes / workers
    )

    collect = rollouts.rollouts * (
        2 * rollouts.rollout_steps * step + _TRACK / rollouts.rollouts_per_track
    )
    learn_vae = passes * config.decisions * (_VAE_FRAME + 2 * encoder * _VAE_MULTIPLY[precision])
    encode = frames * (3 * _STEP["fast"] + 2 * encoder * _MULTIPLY)
    rnn_step = (lstm + mixture) * _RNN_MULTIPLY[precision]
    update = _RNN_UPDATE + config.rnn_batch * config.decisions * rnn_step
    evolve = episodes * _USUAL_EPISODE / action_repeat * decision / workers
    evolve += drives * stock_episode / 2 if saves_drives else 0
    tracks = config.training.held_out_tracks
    in_stock = config.training.held_out_simulator == "gymnasium"
    scoring = stock_episode / action_repeat if in_stock else 2 * _TRACK
    updates = config.rnn.iterations
    return [
        StagePlan("rollouts", "I. Rollouts", "rollouts", rollouts.rollouts, collect / workers),
        StagePlan("vae", "II. VAE", "rollout passes", passes, _START + learn_vae / threads),
        StagePlan("encoding", "III. Encoding", "rollouts", rollouts.rollouts, encode / workers),
        StagePlan("rnn", "IV. MDN-RNN", "updates", updates, updates * update / rnn_threads),
        StagePlan("search", "V. Controller", "generations", search.generations, _START + evolve),
        StagePlan(
            "held_out", "Held-out score", "tracks", tracks, math.ceil(tracks / workers) * scoring
        ),
    ]


def expected_seconds(config: RacingConfig, workers: int) -> float:
    """Return how long all the stages should take with this many worker processes."""
    return sum(stage.expected for stage in plan(config, workers))


def stage_states(run: RacingRun) -> list[StageState]:
    """Return how far each stage has come, by the run's logs."""
    plans = plan(run.config, cores())
    logs = []
    for stage in plans:
        if stage.folder == "search":
            curve = read_curve(run)
            logs.append((curve["generation"], curve["seconds"]))
        else:
            log = run.stage(stage.folder).log("done", "seconds")
            logs.append((log["done"], log["seconds"]))
    shares = [
        done[-1] / stage.total if len(done) else 0
        for stage, (done, _) in zip(plans, logs, strict=True)
    ]
    spent = [float(seconds[-1]) if len(seconds) else 0.0 for _, seconds in logs]
    # How much slower this machine is. The first minute counts for little: it has the compiling.
    slowness = (60 + sum(spent)) / (60 + float(np.dot(shares, [stage.expected for stage in plans])))
    return [
        StageState(
            stage,
            int(done[-1]) if len(done) else 0,
            used,
            (1 - share) * _estimate_stage_seconds(stage, done, seconds, slowness),
        )
        for stage, (done, seconds), share, used in zip(plans, logs, shares, spent, strict=True)
    ]


def progress(run: RacingRun) -> Progress:
    """Return the stage that a run is in, and the time spent and left over all stages."""
    states = stage_states(run)
    now = next((state for state in states if state.done < state.plan.total), None)
    reported = now or states[-2]
    expected = np.array([state.plan.expected for state in states])
    share = np.dot([state.done / state.plan.total for state in states], expected) / expected.sum()
    return Progress(
        reported.done,
        reported.plan.total,
        reported.plan.unit,
        seconds=sum(state.seconds for state in states),
        seconds_left=float(sum(state.left for state in states)),
        percent=min(int(100 * share), 99) if now else 100,
        stage=now.plan.title if now else "",
    )


def _estimate_stage_seconds(
    stage: StagePlan, done: np.ndarray, seconds: np.ndarray, slowness: float
) -> float:
    """Estimate the whole stage's time, at the pace of the latter half of what is done."""
    if len(done) < 6 or (seconds[-1] < 60 and done[-1] < 0.15 * stage.total):
        return stage.expected * slowness
    half = len(done) // 2 - 1
    return float(stage.total * (seconds[-1] - seconds[half]) / (done[-1] - done[half]))
