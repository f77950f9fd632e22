"""Runs grouped into arms. An arm's runs differ only in their seed, the unit of comparison."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.analysis import seeds
from workbench.analysis.statistics import Estimate
from workbench.analysis.timelines import Timeline
from workbench.errors import WorkbenchError
from workbench.settings import Settings, describe
from workbench.store import RunFolder
from workbench.store.experiment import PLAN, Plan, holds_experiment
from workbench.store.folder import holds_run
from workbench.view import distinct_names

ENOUGH_SEEDS = 5


@dataclass(frozen=True)
class Measures:
    """What comparing needs to know of a study."""

    config_of: Callable[[RunFolder], Settings]
    timeline: Callable[[RunFolder], Timeline]
    final_score: Callable[[RunFolder], tuple[float, str]]  # of a finished run, and what it is
    decimals: int
    origin: Callable[[RunFolder], str] = lambda run: ""  # of its curve, beside another tool's


@dataclass(frozen=True)
class Arm:
    name: str
    config: Settings
    runs: list[RunFolder]
    scores: dict[int, float]  # by seed, of the runs that finished
    measure: str
    left_out: dict[int, str]  # the other seeds, and why

    def estimate(self, statistic: seeds.Statistic = seeds.mean) -> Estimate:
        return seeds.estimate(tuple(self.scores.values()), statistic)


@dataclass(frozen=True)
class Difference:
    """An arm's score less the baseline's, for each seed that both have."""

    arm: Arm
    baseline: Arm
    by_seed: dict[int, float]

    @property
    def estimate(self) -> Estimate:
        return seeds.estimate(tuple(self.by_seed.values()))

    @property
    def verdict(self) -> str:
        if self.arm.measure != self.baseline.measure and self.arm.scores and self.baseline.scores:
            return "measured differently"
        if not self.by_seed:
            return "no seed in common"
        if len(self.by_seed) < ENOUGH_SEEDS:
            return "too few seeds"
        return (
            "higher"
            if self.estimate.low > 0
            else "lower"
            if self.estimate.high < 0
            else "not told apart"
        )


def arms_of(runs: Sequence[RunFolder], measures: Measures) -> list[Arm]:
    """Runs in one folder with equal settings are one arm. The first arm is the baseline."""
    groups: dict[tuple[Any, Settings], list[RunFolder]] = {}
    for run in {run.path: run for run in runs}.values():
        groups.setdefault((run.path.parent, measures.config_of(run)), []).append(run)
    folders = [folder for folder, _ in groups]
    places = [
        folder
        if folders.count(folder) == 1
        and (len(members) > 1 or re.fullmatch(r"seed-\d+", members[0].name))
        else members[0].path
        for (folder, _), members in groups.items()
    ]
    return [
        _arm(name, config, members, measures)
        for name, ((_, config), members) in zip(distinct_names(places), groups.items(), strict=True)
    ]


def difference(arm: Arm, baseline: Arm) -> Difference:
    shared = [
        seed for seed in arm.scores if seed in baseline.scores and arm.measure == baseline.measure
    ]
    return Difference(
        arm, baseline, {seed: arm.scores[seed] - baseline.scores[seed] for seed in shared}
    )


def differing_settings(arms: Sequence[Arm]) -> dict[str, list[Any]]:
    """Each arm's value, or None where its method has no such setting."""
    values = [{each.key: each.value for each in describe(arm.config)} for arm in arms]
    table = {key: [each.get(key) for each in values] for own in values for key in own}
    return {
        key: row
        for key, row in table.items()
        if len({each for each in row if each is not None}) > 1
    }


def _absent(runs: list[RunFolder], measures: Measures) -> dict[int, str]:
    """The seeds that an experiment plans for this arm and that could not be given, and why."""
    arm, given = runs[0].path.parent, {run.path for run in runs}
    folder = next((each for each in (arm, arm.parent) if holds_experiment(each)), None)
    absent = {}
    for _, seed, place in Plan.read(folder / PLAN).places(folder) if folder else []:
        if place.parent == arm and place not in given:
            try:
                measures.config_of(run := RunFolder(place))
                measures.timeline(run)
            except WorkbenchError:
                absent[seed] = "damaged" if holds_run(place) else "not begun"
    return absent


def _arm(name: str, config: Settings, runs: list[RunFolder], measures: Measures) -> Arm:
    by_seed: dict[int, RunFolder] = {}
    for run in runs:
        if (twin := by_seed.setdefault(run.manifest.seed, run)) is not run:
            raise WorkbenchError(
                f"{twin.path} and {run.path} have the same seed and settings, "
                "so they are one result; leave one out"
            )
    scores, left_out, measure = {}, _absent(runs, measures), ""
    for seed, run in sorted(by_seed.items()):
        try:
            if (status := run.status) == "finished":
                scores[seed], measure = measures.final_score(run)
            else:
                left_out[seed] = status
        except WorkbenchError:
            left_out[seed] = "damaged"
    return Arm(name, config, runs, scores, measure, left_out)
