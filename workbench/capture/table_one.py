"""The paper's Table 1, and our scores beside it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from workbench.capture import network
from workbench.capture.changed_task import changed_task
from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.constants import CONDITIONS
from workbench.capture.evaluation import HELD_OUT_EPISODES, ConditionScore, Scores, held_out_scores
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import EvaluationOptions
from workbench.core.messages import Message, Verbatim, sentences
from workbench.plots.plot import Cell, Column, Table

MOST_EPISODES = 1_000_000

# Goto, Matsumoto and Shibata, Table 1.
PUBLISHED = {
    "random": {"reward": 0.760, "capture_rate": 0.991, "distance": 0.30},
    "none": {"reward": 0.770, "capture_rate": 0.995, "distance": 0.28},
    "max": {"reward": 0.760, "capture_rate": 0.991, "distance": 0.30},
    "ideal": {"reward": 0.841, "capture_rate": 1.0, "distance": 0.13},
}
PAPERS_TASK = CaptureTaskConfig()
MEASURE_TITLES = {"reward": "Reward", "capture_rate": "Caught, %", "distance": "Distance"}

_COLUMNS = (
    Column(
        "Measure",
        numeric=False,
        role="heading",
        help="Distance is the mean over the episodes that were caught.",
    ),
    Column(
        "Occlusion",
        numeric=False,
        help="The invisible region: random, none, or as large as it can be.",
    ),
    Column("Ours"),
    Column("Paper", help="Goto, Matsumoto and Shibata, Table 1."),
    Column("Ideal", help="An exact planner that knows the object's path, on the same launches."),
)


def changed_settings(task: CaptureTaskConfig) -> dict[str, object]:
    """Return the settings in which a task is not the paper's. Any one rules out a comparison."""
    return {name: value for name, value in task if value != getattr(PAPERS_TASK, name)}


def why_not_comparable(task: CaptureTaskConfig) -> str:
    """Name the task's changed settings in a sentence, or return "" for the paper's task."""
    changes = ", ".join(f"{name} = {value}" for name, value in changed_settings(task).items())
    if not changes:
        return ""
    return Message("The task differs from the paper's: {changes}.", changes=changes)


def as_printed(condition: str, measure: str) -> str:
    """Return a cell of the paper's Table 1 as printed. The capture rate is in per cent."""
    value = PUBLISHED[condition][measure]
    if measure == "capture_rate":
        return f"{100 * value:.1f}"
    return f"{value:.3f}" if measure == "reward" else f"{value:.2f}"


def evaluate(run: CaptureRun, options: EvaluationOptions) -> tuple[dict[str, Any], Table]:
    """Play held-out episodes now, in each condition, with the greedy agent.

    Returns:
        The values that `workbench evaluate --json` prints, and the same as a table.
    """
    if options.simulator:
        raise WorkbenchError("Only a racing run has a choice of simulator")
    episodes = HELD_OUT_EPISODES if options.episodes is None else options.episodes
    if not 1 <= episodes <= MOST_EPISODES:
        raise WorkbenchError(
            f"episodes must be at least 1 and at most {MOST_EPISODES:,}, not {episodes}"
        )
    task = changed_task(run, options.changes)
    checkpoint = run.resolve(options.checkpoint)
    parameters = network.saved_parameters(run.config, run.checkpoint(checkpoint))
    scores = held_out_scores(parameters, task, episodes, options.seed)
    values = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "episodes": episodes,
        "seed": options.seed,
        **{name: asdict(score) for name, score in scores.items()},
        "paper": PUBLISHED,
        "not_comparable": why_not_comparable(task) or None,
    }
    return values, table_one(scores, task, checkpoint)


def table_one(scores: Scores, task: CaptureTaskConfig, checkpoint: int) -> Table:
    """Tabulate our scores beside the paper's and the ideal agent's.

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

    notes: list[str] = [
        Message(
            "Mean ± SD of {episodes:,} held-out episodes per condition, "
            "after {trained:,} in training; blank = {blank}.",
            episodes=scores["max"].episodes,
            trained=checkpoint,
            blank=task.blank,
        )
    ]
    if changed:
        notes.append("This task differs from the paper's, so its column does not compare.")
    if scores["ideal"].capture_rate < 1:
        notes.append("Some launches cannot be caught at all; see max_steps and agent_step.")
    return Table(_COLUMNS, rows, note=sentences(*notes))


def _cell(score: ConditionScore, measure: str, spread: bool = True) -> str:
    if measure == "capture_rate":
        # One failure in many must not round to 100.00.
        return f"{100 if score.capture_rate == 1 else min(100 * score.capture_rate, 99.99):.2f}"
    mean = getattr(score, measure)
    if np.isnan(mean):
        return "–"
    return f"{mean:.3f} ± {getattr(score, f'{measure}_std'):.3f}" if spread else f"{mean:.3f}"
