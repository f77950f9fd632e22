"""How fast arms learn and where they end, in the paper's measure: a generation's mean score."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from workbench.comparison.arms import Arm
from workbench.comparison.differences import differences
from workbench.comparison.tables import format_estimate
from workbench.plots.plot import Cell, Column, Table
from workbench.racing.config import RacingRun
from workbench.racing.curve import read_curve

Period = Literal["first third", "last tenth", "tenth before"]

FLAT = 0.03  # the most that a converged arm's last tenth differs from the tenth before it


def mean_over(run: RacingRun, period: Period) -> float:
    """Return a generation's mean score, averaged over this part of the generations."""
    rewards = read_curve(run)["reward"]
    tenth = math.ceil(len(rewards) / 10)
    chosen = {
        "first third": rewards[: math.ceil(len(rewards) / 3)],
        "last tenth": rewards[-tenth:],
        "tenth before": rewards[-2 * tenth : -tenth],
    }[period]
    return float(chosen.mean()) if len(chosen) else math.nan


def finished_runs(arm: Arm) -> list[RacingRun]:
    """Return the runs of an arm that have a score."""
    return [run for run in arm.runs if run.manifest.seed in arm.scores]


def in_training(arm: Arm, period: Period = "last tenth") -> Arm:
    """Return the arm, scored in the paper's measure: a generation's mean in training."""
    scores = {run.manifest.seed: mean_over(run, period) for run in finished_runs(arm)}
    return replace(arm, scores=scores, measure="fitness", task=arm.runs[0].scoring.curve_task())


def last_change(arm: Arm) -> float:
    """Return the relative change between the last two tenths of training; NaN if too short."""
    before = in_training(arm, "tenth before").estimate().value
    after = in_training(arm, "last tenth").estimate().value
    return (after - before) / abs(before) if before else math.nan


def has_converged(arm: Arm) -> bool:
    """Whether the arm's last tenth of training is within `FLAT` of the tenth before it."""
    return abs(last_change(arm)) <= FLAT


def period_table(arms: Sequence[Arm], period: Period) -> Table:
    """Tabulate each arm's mean over this period, and its difference from the first arm's."""
    scored = [in_training(arm, period) for arm in arms]
    columns = [
        Column("Arm", numeric=False, role="arm"),
        Column("Seeds"),
        Column("Mean"),
        Column("Difference"),
        Column("Corrected p", ".2g", role="p"),
        Column("Verdict", numeric=False),
    ]
    tests: list[tuple[Cell, ...]] = [("–", math.nan, "")]
    tests += [
        (format_estimate(difference.estimate, 1), difference.p_value, difference.verdict_text)
        for difference in differences(scored)
    ]
    rows: list[tuple[Cell, ...]] = [
        (arm.name, len(arm.scores), format_estimate(arm.estimate(), 1), *test)
        for arm, test in zip(scored, tests, strict=True)
    ]
    if period == "last tenth":
        columns += [Column("Last change, %", "z.1f"), Column("Converged", numeric=False)]
        rows = [
            (*row, 100 * last_change(arm), "yes" if has_converged(arm) else "no")
            for row, arm in zip(rows, arms, strict=True)
        ]
    return Table(columns, rows)
