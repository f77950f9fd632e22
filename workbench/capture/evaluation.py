"""Scoring a network: the paper's Table 1."""

from dataclasses import asdict, astuple, dataclass, fields
from typing import Any

import numpy as np

from workbench.capture import network
from workbench.capture.config import TaskConfig, config_of
from workbench.capture.constants import CAUGHT, CONDITIONS
from workbench.capture.planner import ideal_distances
from workbench.capture.scenarios import Stream, draw_conditions
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import EvaluationOptions
from workbench.core.messages import Verbatim
from workbench.plots.plot import Cell, Column, Table
from workbench.store import Arrays, RunFolder

HELD_OUT_EPISODES, HELD_OUT_SEED = 10_000, 0
MOST_EPISODES = 1_000_000

# Goto, Matsumoto and Shibata, Table 1.
PUBLISHED = {
    "random": {"reward": 0.760, "capture_rate": 0.991, "distance": 0.30},
    "none": {"reward": 0.770, "capture_rate": 0.995, "distance": 0.28},
    "max": {"reward": 0.760, "capture_rate": 0.991, "distance": 0.30},
    "ideal": {"reward": 0.841, "capture_rate": 1.0, "distance": 0.13},
}
PAPERS_TASK = TaskConfig()
MEASURE_TITLES = {"reward": "Reward", "capture_rate": "Caught, %", "distance": "Distance"}


def changed_settings(task: TaskConfig) -> dict[str, object]:
    """The settings in which a task is not the paper's. Any one of them rules out a comparison."""
    return {name: value for name, value in task if value != getattr(PAPERS_TASK, name)}


def why_not_comparable(task: TaskConfig) -> str:
    """A sentence that names the changed settings; empty on the paper's task."""
    changes = [f"{name} = {value}" for name, value in changed_settings(task).items()]
    return f"The task differs from the paper's: {', '.join(changes)}." if changes else ""


def as_printed(condition: str, measure: str) -> str:
    """A cell of the paper's Table 1, with its digits. The capture rate is in per cent."""
    value = PUBLISHED[condition][measure]
    if measure == "capture_rate":
        return f"{100 * value:.1f}"
    return f"{value:.3f}" if measure == "reward" else f"{value:.2f}"


@dataclass(frozen=True)
class Score:
    episodes: int
    reward: float
    reward_std: float
    capture_rate: float
    distance: float  # over the caught episodes; NaN if there were none
    distance_std: float

    @classmethod
    def of(cls, rewards: np.ndarray, caught_distances: np.ndarray) -> "Score":
        distances = caught_distances if len(caught_distances) else np.array([np.nan])
        return cls(
            episodes=len(rewards),
            reward=float(rewards.mean()),
            reward_std=float(rewards.std()),
            capture_rate=len(caught_distances) / len(rewards),
            distance=float(distances.mean()),
            distance_std=float(distances.std()),
        )


Scores = dict[str, Score]  # the three conditions, and "ideal"


def score_network(table: np.ndarray, task: TaskConfig, scenarios: np.ndarray) -> Score:
    from workbench.capture.kernels import greedy

    endings, _ = greedy.play(table, task, scenarios)
    return Score.of(endings["reward"], endings["distance"][endings["outcome"] == CAUGHT])


def score_ideal(task: TaskConfig, scenarios: np.ndarray) -> Score:
    distances = ideal_distances(task, scenarios)
    in_reach = distances < task.catch_radius
    failure = max(task.escape_reward, task.miss_reward)
    return Score.of(np.where(in_reach, task.catch_reward(distances), failure), distances[in_reach])


def held_out_scores(
    table: np.ndarray,
    task: TaskConfig,
    episodes: int = HELD_OUT_EPISODES,
    seed: int = HELD_OUT_SEED,
) -> Scores:
    drawn = draw_conditions(task, episodes, Stream.HELD_OUT, seed)
    scores: Scores = {
        name: score_network(table, task, scenarios) for name, scenarios in drawn.items()
    }
    return scores | {"ideal": score_ideal(task, drawn["none"])}


def evaluate(run: RunFolder, options: EvaluationOptions) -> tuple[dict[str, Any], Table]:
    """Play held-out episodes now. Gives the results as JSON values and as a table."""
    if options.simulator:
        raise WorkbenchError("Only a racing run has a choice of simulator")
    episodes, seed = (
        HELD_OUT_EPISODES if options.episodes is None else options.episodes,
        options.seed,
    )
    if not 1 <= episodes <= MOST_EPISODES:
        raise WorkbenchError(
            f"episodes must be at least 1 and at most {MOST_EPISODES:_}, not {episodes}"
        )
    config, checkpoint = config_of(run), run.resolve(options.checkpoint)
    scores = held_out_scores(
        network.saved_table(config, run.checkpoint(checkpoint)), config.task, episodes, seed
    )
    report = {
        name: {key: None if np.isnan(value) else value for key, value in asdict(score).items()}
        for name, score in scores.items()
    }
    context = {"run": str(run.path), "checkpoint": checkpoint, "episodes": episodes, "seed": seed}
    paper = {"paper": PUBLISHED, "not_comparable": why_not_comparable(config.task) or None}
    return context | report | paper, table_one(scores, config.task, checkpoint)


def final_score(run: RunFolder) -> tuple[float, str]:
    scores = saved_scores(run.checkpoint())
    measure = f"reward on {scores['max'].episodes:,} held-out episodes in each condition"
    return float(np.mean([scores[name].reward for name in CONDITIONS])), measure


def scores_as_arrays(scores: Scores) -> dict[str, np.ndarray]:
    columns = zip(fields(Score), zip(*map(astuple, scores.values()), strict=True), strict=True)
    return {"scores/condition": np.array(list(scores))} | {
        f"scores/{field.name}": np.array(values) for field, values in columns
    }


def saved_scores(checkpoint: Arrays) -> Scores:
    columns = [
        checkpoint.shaped(f"scores/{field.name}", (len(PUBLISHED),)).tolist()
        for field in fields(Score)
    ]
    return {
        name: Score(*row)
        for name, *row in zip(checkpoint["scores/condition"].tolist(), *columns, strict=True)
    }


def table_one(scores: Scores, task: TaskConfig, checkpoint: int) -> Table:
    """Our scores beside the paper's and the ideal.

    On a changed task the paper's cells read "not comparable", and the changed settings follow as
    rows, since a CSV file has no note.
    """
    changed = changed_settings(task)
    rows: list[tuple[Cell, ...]] = []
    for measure, title in MEASURE_TITLES.items():
        for condition in CONDITIONS:
            heading = title if condition == CONDITIONS[0] else ""
            ours = _cell(scores[condition], measure)
            published = "not comparable" if changed else as_printed(condition, measure)
            ideal = _cell(scores["ideal"], measure, spread=False)
            rows.append((heading, condition, ours, published, ideal))
    for name, value in changed.items():
        papers_value = getattr(PAPERS_TASK, name)
        rows.append(("Task", Verbatim(name), Verbatim(value), Verbatim(papers_value), ""))

    note = (
        f"Mean ± SD of {scores['max'].episodes:,} held-out episodes per condition, "
        f"after {checkpoint:,} in training; blank = {task.blank}."
    )
    if changed:
        note += " This task differs from the paper's, so its column does not compare."
    if scores["ideal"].capture_rate < 1:
        note += " Some launches cannot be caught at all; see max_steps and agent_step."
    columns = (
        Column(
            "Measure",
            numeric=False,
            help="Distance is the mean over the episodes that were caught.",
        ),
        Column(
            "Condition",
            numeric=False,
            help="The invisible region: random, none, or as large as it can be.",
        ),
        Column("Ours"),
        Column("Paper", help="Goto, Matsumoto and Shibata, Table 1."),
        Column(
            "Ideal", help="An exact planner that knows the object's path, on the same launches."
        ),
    )
    return Table(columns, rows, note=note)


def _cell(score: Score, measure: str, spread: bool = True) -> str:
    if measure == "capture_rate":
        # One failure in many must not round to 100.00.
        return f"{100 if score.capture_rate == 1 else min(100 * score.capture_rate, 99.99):.2f}"
    mean, deviation = getattr(score, measure), getattr(score, f"{measure}_std")
    if np.isnan(mean):
        return "–"
    return f"{mean:.3f} ± {deviation:.3f}" if spread else f"{mean:.3f}"
