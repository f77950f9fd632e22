"""Scoring a network on held-out episodes, and the scores that a checkpoint keeps."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import CAUGHT, CONDITIONS
from workbench.capture.planner import best_rewards, ideal_distances
from workbench.capture.scenarios import CaptureStream, draw_conditions
from workbench.compute.workers import in_threads
from workbench.core.messages import Message, translatable
from workbench.store import Arrays, RunFolder

HELD_OUT_EPISODES = 10_000

_MEASURES = {
    "reward": "reward",
    "capture_rate": "capture rate",
    "distance": "distance at the catch",
}
FURTHER_SCORES = {
    f"{measure}.{condition}": Message(
        "{measure} in {condition}", measure=translatable(words), condition=translatable(condition)
    )
    for measure, words in _MEASURES.items()
    for condition in CONDITIONS
}
FURTHER_BOUNDS = {
    f"{measure}.{condition}": bounds
    for measure, bounds in (("capture_rate", (0.0, 1.0)), ("distance", (0.0, np.inf)))
    for condition in CONDITIONS
}


@dataclass(frozen=True)
class ConditionScore:
    """Means and standard deviations over the episodes of one condition."""

    episodes: int
    reward: float
    reward_std: float
    capture_rate: float
    distance: float  # over the caught episodes; NaN if there were none
    distance_std: float

    @classmethod
    def of(cls, rewards: np.ndarray, caught_distances: np.ndarray) -> "ConditionScore":
        """Summarise the episodes' rewards, and the distances of those that were caught."""
        distances = caught_distances if len(caught_distances) else np.array([np.nan])
        return cls(
            episodes=len(rewards),
            reward=float(rewards.mean()),
            reward_std=float(rewards.std()),
            capture_rate=len(caught_distances) / len(rewards),
            distance=float(distances.mean()),
            distance_std=float(distances.std()),
        )


Scores = dict[str, ConditionScore]  # the three conditions, and "ideal"


def score_network(
    parameters: np.ndarray, task: CaptureTaskConfig, scenarios: np.ndarray
) -> ConditionScore:
    """Play the greedy agent once in each of `scenarios` [episode]."""
    from workbench.capture.kernels import greedy

    endings, _ = greedy.play(parameters, task, scenarios)
    return ConditionScore.of(endings["reward"], endings["distance"][endings["outcome"] == CAUGHT])


def score_ideal(task: CaptureTaskConfig, scenarios: np.ndarray) -> ConditionScore:
    """Score an agent that knows the object's path in `scenarios` [episode]."""
    distances = ideal_distances(task, scenarios)
    return ConditionScore.of(
        best_rewards(task, distances), distances[distances < task.catch_radius]
    )


def held_out_scores(
    parameters: np.ndarray,
    task: CaptureTaskConfig,
    episodes: int = HELD_OUT_EPISODES,
    seed: int = 0,
) -> Scores:
    """Score a network and the ideal agent on the same `episodes` launches, which `seed` chooses."""
    held_out = draw_conditions(task, episodes, CaptureStream.HELD_OUT, seed)
    jobs: dict[str, partial[ConditionScore]] = {
        name: partial(score_network, parameters, task, held_out[name]) for name in held_out
    }
    jobs["ideal"] = partial(score_ideal, task, held_out["none"])
    return dict(zip(jobs, in_threads(jobs.values()), strict=True))


def final_score(run: RunFolder) -> tuple[float, str]:
    """Return the last checkpoint's mean reward over the three conditions, and words for it."""
    scores = saved_scores(run.checkpoint())
    measure = Message(
        "reward on {count:,} held-out episodes in each condition", count=scores["max"].episodes
    )
    return float(np.mean([scores[name].reward for name in CONDITIONS])), measure


def further_score(run: RunFolder, name: str) -> tuple[float, str]:
    """Return the cell of Table 1 that `FURTHER_SCORES` calls `name`, and words for it."""
    measure, _, condition = name.partition(".")
    score = saved_scores(run.checkpoint())[condition]
    words = Message(
        "{measure}, on {count:,} held-out episodes",
        measure=FURTHER_SCORES[name],
        count=score.episodes,
    )
    return getattr(score, measure), words


def scores_as_arrays(scores: Scores) -> dict[str, np.ndarray]:
    """Return scores as a checkpoint's file holds them: an array [condition] for each field."""
    return {"scores/condition": np.array(list(scores))} | {
        f"scores/{field.name}": np.array([getattr(score, field.name) for score in scores.values()])
        for field in fields(ConditionScore)
    }


def saved_scores(checkpoint: Arrays) -> Scores:
    """Return the scores that training saved with a checkpoint."""
    shape = (len(CONDITIONS) + 1,)  # the ideal agent is last
    columns = [
        checkpoint.require_shape(f"scores/{field.name}", shape).tolist()
        for field in fields(ConditionScore)
    ]
    return {
        name: ConditionScore(*row)
        for name, *row in zip(checkpoint["scores/condition"].tolist(), *columns, strict=True)
    }
