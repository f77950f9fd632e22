"""The MDN-RNN's dream of what follows a step, and how good that is beside two baselines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compute.blas import one_thread
from workbench.compute.jobs import Job, analysis
from workbench.core.errors import WorkbenchError
from workbench.racing.config import RacingRun
from workbench.racing.constants import CONTROLS, ZOOM_STEPS
from workbench.racing.frames import BAR_ROW
from workbench.racing.lab import recording
from workbench.racing.runner import runner_of
from workbench.racing.world_model import LSTMState, WorldModel

DREAM, SAME_Z, MEAN_Z = "the dream", "next z = this z", "the mean z"
STEPS_AHEAD = 32  # at racing speed, the car passes all the road that it can see in about 25
_STEPS_BETWEEN_STARTS = 80


@dataclass(frozen=True, eq=False)
class DreamScores:
    """How well the dream and its baselines predict what follows.

    Each array is [track, horizon]: a mean over that track's starts.

    Attributes:
        steps: [horizon]: how far ahead each lies.
        error: By predictor: the root mean square error of the scaled z.
        overlap: By predictor: the intersection over the union of its road and the real frame's.
        starts: How many there were in all.
    """

    steps: np.ndarray
    error: dict[str, np.ndarray]
    overlap: dict[str, np.ndarray]
    starts: int


@dataclass(frozen=True)
class Past:
    """The MDN-RNN's memory of the real decisions so far."""

    lstm: LSTMState
    action: np.ndarray
    reward: float

    @classmethod
    def of_nothing(cls, model: WorldModel) -> "Past":
        """Return the past of an episode that has not begun."""
        return cls(model.initial_lstm_state(), np.zeros(len(CONTROLS)), 0.0)

    def after(
        self, model: WorldModel, z: np.ndarray, action: np.ndarray, reward: float | None = None
    ) -> "Past":
        """Return the past one decision later. An unknown reward is the network's own guess."""
        given_action = self.action if model.config.action_comes_late else action
        lstm = model.lstm_step(self.lstm, z, given_action, self.reward)
        guess = float(model.expected_reward(lstm.h))
        return Past(lstm, action, guess if reward is None else reward)


def dream_ahead(
    model: WorldModel,
    past: Past,
    z: np.ndarray,
    actions: Sequence[np.ndarray] | np.ndarray,
    temperature: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the real, scaled z and then one imagined after each action: [1 + action, latent]."""
    dream = [z]
    for action in actions:
        past = past.after(model, dream[-1], action)
        dream.append(model.imagine(past.lstm, action, temperature, rng))
    return np.array(dream)


def scores_job(run: RacingRun, checkpoint: int | None) -> Job[DreamScores]:
    """Make the background job that scores a checkpoint's dream on the lab's tracks."""
    return analysis("Testing the dream", _scores, run, checkpoint)


def _scores(run: RacingRun, checkpoint: int) -> DreamScores:
    runner = runner_of(run, checkpoint)
    return dream_scores(runner.model, runner.controller, recording.TRACKS)


def dream_scores(model: WorldModel, controller: np.ndarray, tracks: Sequence[int]) -> DreamScores:
    """Let the agent drive these tracks in the fast simulator, and dream ahead from many steps."""
    held_steps = model.config.training.held_steps
    horizon = math.ceil(STEPS_AHEAD / held_steps)
    driven = [drive.steps for drive in recording.drives(model, controller, tracks)]
    with one_thread():
        real = [model.scale_z(model.encode(steps["frames"])[0]) for steps in driven]
        mean_z = np.concatenate(real).mean(axis=0)
        by_track = [
            scores
            for steps, z in zip(driven, real, strict=True)
            if len(scores := _scores_on_track(model, steps, z, mean_z, horizon))
        ]
    if not by_track:
        raise WorkbenchError("These drives end too soon to test a dream.")
    error, overlap = np.stack([scores.mean(axis=0) for scores in by_track], axis=2)
    names = (DREAM, SAME_Z, MEAN_Z)
    return DreamScores(
        held_steps * np.arange(1, horizon + 1),
        dict(zip(names, error, strict=True)),
        dict(zip(names, overlap, strict=True)),
        sum(map(len, by_track)),
    )


def _scores_on_track(
    model: WorldModel,
    steps: Mapping[str, np.ndarray],
    z: np.ndarray,
    mean_z: np.ndarray,
    horizon: int,
) -> np.ndarray:
    """Score the dreams on one track, as [start, error or overlap, predictor, horizon]."""
    held_steps = model.config.training.held_steps
    between = math.ceil(_STEPS_BETWEEN_STARTS / held_steps)
    starts = range(math.ceil(ZOOM_STEPS / held_steps), len(z) - horizon, between)
    is_road = model.config.filter.build().is_road
    rows = slice(None) if model.config.rollouts.layout == "cropped" else slice(BAR_ROW)

    def road_in(frames: np.ndarray) -> np.ndarray:
        return np.asarray(is_road(*np.moveaxis(frames[:, rows], -1, 0)))

    def score(predicted: np.ndarray, ahead: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the error and the overlap by horizon. A single z is used at every horizon."""
        road, real_road = (
            road_in(model.decode(model.unscale_z(predicted))),
            road_in(steps["frames"][ahead]),
        )
        either = (road | real_road).sum(axis=(1, 2))
        overlap = np.where(either > 0, (road & real_road).sum(axis=(1, 2)) / either.clip(1), 1)
        return np.sqrt(((predicted - z[ahead]) ** 2).mean(axis=1)), overlap

    scores = []
    past = Past.of_nothing(model)
    rng = np.random.default_rng(0)
    for now, action in enumerate(steps["action"]):
        if now in starts:
            dream = dream_ahead(model, past, z[now], steps["action"][now : now + horizon], 0, rng)
            ahead = slice(now + 1, now + 1 + horizon)
            by_predictor = [
                score(predicted, ahead) for predicted in (dream[1:], dream[:1], mean_z[None])
            ]
            scores.append(np.swapaxes(by_predictor, 0, 1))
        past = past.after(model, z[now], action, steps["tiles"][now])
    return np.array(scores)
