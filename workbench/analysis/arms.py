"""Runs grouped into arms. An arm's runs differ only in their seed, the unit of comparison."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.analysis import seeds
from workbench.analysis.statistics import Estimate
from workbench.analysis.timelines import Timeline
from workbench.errors import WorkbenchError
from workbench.settings import Settings, describe
from workbench.store import RunFolder
from workbench.store.experiment import PLAN, Plan, holds_experiment
from workbench.store.finding import holds_run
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
    # The settings that define its task, by name. Arms that differ in them are compared with a note.
    task: Callable[[RunFolder], Mapping[str, object]] = lambda run: {}


@dataclass(frozen=True)
class Arm:
    name: str
    config: Settings
    runs: list[RunFolder]
    scores: dict[int, float]  # by seed, of the runs that finished
    measure: str
    task: Mapping[str, object]
    left_out: dict[int, str]  # the other seeds, and why

    def estimate(self) -> Estimate:
        """The mean score over seeds."""
        return seeds.mean(list(self.scores.values()))

    def interquartile_mean(self) -> Estimate:
        return seeds.interquartile_mean(list(self.scores.values()))


def arms_of(runs: Sequence[RunFolder], measures: Measures) -> list[Arm]:
    """Decide which runs form an arm: those with equal settings in one folder.

    A run that is a symbolic link is in the folder that holds the link, wherever its files are.
    The first arm is the baseline.
    """
    groups: dict[tuple[Path, Settings], dict[str, RunFolder]] = {}
    for run in runs:
        members = groups.setdefault((run.path.parent.resolve(), measures.config_of(run)), {})
        members.setdefault(run.name, run)  # it may have been named twice

    arms_in_folder = Counter(folder for folder, _ in groups)
    places = []
    for (folder, _), members in groups.items():
        first = next(iter(members.values()))
        holds_seeds = len(members) > 1 or re.fullmatch(r"seed-\d+", first.name)
        places.append(
            first.path.parent if holds_seeds and arms_in_folder[folder] == 1 else first.path
        )
    return [
        _arm(name, config, list(members.values()), measures)
        for name, ((_, config), members) in zip(distinct_names(places), groups.items(), strict=True)
    ]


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
    return Arm(name, config, runs, scores, measure, measures.task(runs[0]), left_out)
