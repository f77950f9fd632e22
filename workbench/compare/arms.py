"""Runs grouped into arms. An arm's runs differ only in their seed, the unit of comparison."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from workbench.compare import seeds
from workbench.core.statistics import Estimate
from workbench.compare.timelines import Timeline, no_such_series, series_names, timeline_in
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, describe
from workbench.store import RunFolder
from workbench.store.experiment import PLAN, Plan, holds_experiment
from workbench.store.finding import broken_links, holds_run
from workbench.store.series import REWARD, SeriesTable
from workbench.plots.view import distinct_names

ENOUGH_SEEDS = 5
BROKEN_LINK = "a broken link"


@dataclass(frozen=True)
class Measures:
    """What comparing needs to know of a study. Each function takes a run.

    Attributes:
        config_of: The settings that the seeds of an arm have in common.
        tables: Its series through training. The first table has the reward.
        final_score: The score of a finished run, and words for what it is.
        decimals: The fewest to show of a score.
        origin: A sentence on where its curve was measured, for use beside another tool's.
        task: The settings that define its task. Arms that differ in them are compared with a note.
        curve_task: Further settings that change what its series measure, but not its score.
        curve_source: Words for what logged its series. Those of two sources are not subtracted.
        environment: The name of its task, if known. Arms that differ in it are not subtracted.
        reward_name: What its own log calls the reward.
        arm_key: Runs with different keys are never seeds of one arm.
        has_real_seed: Whether its seed is the one that it trained with, and not just a number.
        scores_its_curve: Whether its score is from the end of its curve, however long that is.
    """

    config_of: Callable[[RunFolder], Settings]
    tables: Callable[[RunFolder], Sequence[SeriesTable]]
    final_score: Callable[[RunFolder], tuple[float, str]]
    decimals: int
    origin: Callable[[RunFolder], str] = lambda run: ""
    task: Callable[[RunFolder], Mapping[str, object]] = lambda run: {}
    curve_task: Callable[[RunFolder], Mapping[str, object]] = lambda run: {}
    curve_source: Callable[[RunFolder], str] = lambda run: f"{run.manifest.study} training"
    environment: Callable[[RunFolder], str] = lambda run: ""
    reward_name: Callable[[RunFolder], str] = lambda run: REWARD
    arm_key: Callable[[RunFolder], str] = lambda run: ""
    has_real_seed: Callable[[RunFolder], bool] = lambda run: True
    scores_its_curve: Callable[[RunFolder], bool] = lambda run: False

    def timeline(self, run: RunFolder, series: str = REWARD) -> Timeline | None:
        return timeline_in(self.tables(run), series, self.reward_name(run))

    def task_in_training(self, run: RunFolder) -> dict[str, object]:
        """The settings that define the task of its curves and series."""
        return {**self.task(run), **self.curve_task(run)}

    def series_of(self, runs: Sequence[RunFolder]) -> list[str]:
        """The names of the series that any of these runs has."""
        return series_names([table for run in runs for table in self.tables(run)])


@dataclass(frozen=True)
class Arm:
    name: str
    config: Settings
    runs: list[RunFolder]
    scores: dict[int, float]  # by seed, of the runs that finished
    measure: str
    task: Mapping[str, object]
    left_out: dict[int, str]  # the other seeds, and why
    environment: str = ""
    has_real_seeds: bool = True  # only then can it be paired with another
    ends: tuple[tuple[str, float], ...] = ()  # of the curves that were scored: an axis and a value
    broken_links: tuple[Path, ...] = ()  # beside its runs; each may have been a run

    def estimate(self) -> Estimate:
        """The mean score over seeds."""
        return seeds.mean(list(self.scores.values()))

    def interquartile_mean(self) -> Estimate:
        return seeds.interquartile_mean(list(self.scores.values()))


def arms_of(runs: Sequence[RunFolder], measures: Measures, series: str = REWARD) -> list[Arm]:
    """Decide which runs form an arm: those with equal settings in one folder.

    A run that is a symbolic link is in the folder that holds the link, wherever its files are.
    The first arm is the baseline. The scores are the study's, or else the final value of `series`.
    """
    if series != REWARD and not any(measures.timeline(run, series) for run in runs):
        raise no_such_series(series, measures.series_of(runs))
    groups: dict[tuple[Path, Settings, str], dict[str, RunFolder]] = {}
    for run in runs:
        key = (run.path.parent.resolve(), measures.config_of(run), measures.arm_key(run))
        members = groups.setdefault(key, {})
        members.setdefault(run.name, run)  # it may have been named twice

    arms_in_folder = Counter(folder for folder, _, _ in groups)
    places = []
    for (folder, _, _), members in groups.items():
        first = next(iter(members.values()))
        holds_seeds = len(members) > 1 or re.fullmatch(r"seed-\d+", first.name)
        places.append(
            first.path.parent if holds_seeds and arms_in_folder[folder] == 1 else first.path
        )
    return [
        _with_broken_links(
            _arm(name, config, list(members.values()), measures, series),
            place,
            shares_folder=arms_in_folder[folder] > 1,
        )
        for name, place, ((folder, config, _), members) in zip(
            distinct_names(places), places, groups.items(), strict=True
        )
    ]


def _with_broken_links(arm: Arm, place: Path, shares_folder: bool) -> Arm:
    """Add the broken links in the arm's folder, unless the arm is one run that was picked out."""
    folder = arm.runs[0].path.parent
    if place != folder and not shares_folder:
        return arm
    seeds_given = {run.manifest.seed for run in arm.runs}
    left_out, links = dict(arm.left_out), broken_links(folder, depth=1)
    for link in links:
        named = re.fullmatch(r"seed-(\d+)", link.name)
        if named and place == folder and int(named[1]) not in seeds_given:
            left_out[int(named[1])] = BROKEN_LINK
    return replace(arm, left_out=left_out, broken_links=tuple(links))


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
                measures.tables(run)
            except WorkbenchError:
                absent[seed] = "damaged" if holds_run(place) else "not begun"
    return absent


def _arm(
    name: str, config: Settings, runs: list[RunFolder], measures: Measures, series: str
) -> Arm:
    by_seed: dict[int, RunFolder] = {}
    for run in runs:
        if (twin := by_seed.setdefault(run.manifest.seed, run)) is not run:
            raise WorkbenchError(
                f"{twin.path} and {run.path} have the same seed and settings, "
                "so they are one result; leave one out"
            )
    scores: dict[int, float] = {}
    left_out, arm_measure, ends = _absent(runs, measures), "", []
    for seed, run in sorted(by_seed.items()):
        try:
            if (status := run.status) != "finished":
                left_out[seed] = status
            elif (scored := _score(run, measures, series)) is None:
                left_out[seed] = "not logged"
            elif scores and scored.measure != arm_measure:
                left_out[seed] = "measured differently"
            else:
                scores[seed], arm_measure = scored.value, scored.measure
                ends += [scored.end] if scored.end else []
        except WorkbenchError:
            left_out[seed] = "damaged"
    return Arm(
        name,
        config,
        runs,
        scores,
        arm_measure,
        measures.task(runs[0]) if series == REWARD else measures.task_in_training(runs[0]),
        left_out,
        measures.environment(runs[0]),
        all(map(measures.has_real_seed, runs)),
        tuple(ends),
    )


class _Score(NamedTuple):
    value: float
    measure: str
    end: tuple[str, float] | None = None


def _score(run: RunFolder, measures: Measures, series: str) -> _Score | None:
    """None if the run lacks the series."""
    if series == REWARD and not measures.scores_its_curve(run):
        return _Score(*measures.final_score(run))
    timeline = measures.timeline(run, series)
    if timeline is None or not len(timeline.values):
        return None
    end = timeline.usual_axis, float(timeline.axes[timeline.usual_axis][-1])
    if series == REWARD:
        return _Score(*measures.final_score(run), end)
    measure = f"“{series}” {timeline.final_span} of {measures.curve_source(run)}"
    return _Score(timeline.final_value, measure, end)
