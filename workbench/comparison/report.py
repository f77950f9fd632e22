"""What `workbench compare` gives: a comparison of arms as JSON values and as tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.comparison.arms import Arm, arms_of, differing_settings
from workbench.comparison.differences import Difference, differences
from workbench.comparison.notes import broken_links_of
from workbench.comparison.tables import settings_table, summary_table, verdict_table
from workbench.core.errors import WorkbenchError
from workbench.plots.plot import Table
from workbench.runs.study import AnyRun
from workbench.store.series import REWARD


def comparison_report(
    runs: Sequence[AnyRun],
    series: str = REWARD,
    broken_links: Sequence[Path] = (),
    measure: str = "",
) -> tuple[dict[str, Any], list[Table]]:
    """Group runs into arms, and compare each arm with the first.

    Args:
        runs: Of one study, or imported.
        series: Whose final value to compare. For the reward it is the study's own score.
        broken_links: The broken links that were met in the search for the runs.
        measure: The name of what to compare in place of a series or the score.

    Returns:
        The values that `workbench compare --json` prints, and the tables that it prints otherwise.
    """
    if not runs:
        raise WorkbenchError("There are no runs to compare")
    if measure and series != REWARD:
        raise WorkbenchError("Give only one of --series and --measure")
    arms = arms_of(runs, series, measure)
    arms[0] = replace(arms[0], broken_links=(*arms[0].broken_links, *broken_links))
    values = {
        "baseline": arms[0].name,
        "arms": list(map(_arm_as_json, arms, [None, *differences(arms)])),
        "settings": differing_settings(arms),
        "broken_links": list(map(str, broken_links_of(arms))),
    }
    tables = [summary_table(arms)]
    if len(arms) > 1:
        tables += [verdict_table(arms), settings_table(arms)]
    return values, tables


def _arm_as_json(arm: Arm, difference: Difference | None) -> dict[str, Any]:
    mean = arm.estimate()
    interquartile_mean = arm.interquartile_mean()
    return {
        "name": arm.name,
        "measure": arm.measure,
        "seeds": list(arm.scores),
        "scores": list(arm.scores.values()),
        "mean": mean.value,
        "interval": (mean.low, mean.high),
        "interquartile_mean": interquartile_mean.value,
        "interquartile_interval": (interquartile_mean.low, interquartile_mean.high),
        "difference": _difference_as_json(difference) if difference else None,
        "left_out": [{"seed": seed, "status": why} for seed, why in arm.left_out.items()],
    }


def _difference_as_json(difference: Difference) -> dict[str, Any]:
    return {
        "baseline": difference.baseline.name,
        "mean": difference.estimate.value,
        "interval": (difference.estimate.low, difference.estimate.high),
        "paired": difference.paired,
        "seeds": list(difference.by_seed),
        "p_value": difference.p_value,
        "verdict": difference.verdict,
        "changed_task": difference.changed_task,
    }
