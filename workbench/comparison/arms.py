"""Runs grouped into arms. An arm's runs differ only in their seed, the unit of comparison."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.comparison import seeds
from workbench.comparison.leaving_out import require_kept
from workbench.comparison.measures import Score, measure_named, measure_runs, measure_titles
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Name
from workbench.core.settings import Settings, describe
from workbench.core.statistics import UNBOUNDED, Bounds, Estimate
from workbench.plots.view import distinct_names
from workbench.runs.study import AnyRun, StudyRun, series_of
from workbench.runs.timeline import no_such_series
from workbench.store.experiment import PLAN, Plan, holds_experiment, seed_in_name
from workbench.store.finding import broken_links, holds_run
from workbench.store.series import REWARD

ENOUGH_SEEDS = 5
BROKEN_LINK = "a broken link"
BY_CHOICE = "by choice"
ARM_KEY = "arm "  # and then the identity of its first run, to make the key of an arm's name


@dataclass(frozen=True)
class Arm:
    """The runs of one set of settings.

    Attributes:
        runs: Also those that the user has left out.
        scores: By seed, of the runs that finished.
        measure: Words for what the scores are.
        task: The settings that define the task.
        left_out: The other seeds, and why they have no score.
        environment: The task's name, if it can differ.
        has_real_seeds: Only then can the arm be paired with another.
        ends: Where each curve that was scored ends: an axis and a value.
        broken_links: The broken links beside the arm's runs. Each may have been a run.
        title: What the scores are called, unless they are the study's own.
        bounds: The lowest and the highest that a score can be.
        margins: Each score's own error, from episodes that all seeds share.
    """

    name: Name
    config: Settings
    runs: list[AnyRun]
    scores: dict[int, float]
    measure: str
    task: Mapping[str, object]
    left_out: dict[int, str]
    environment: str = ""
    has_real_seeds: bool = True
    ends: tuple[tuple[str, float], ...] = ()
    broken_links: tuple[Path, ...] = ()
    title: str = ""
    bounds: Bounds = UNBOUNDED
    margins: tuple[float, ...] = ()

    @property
    def kept(self) -> list[AnyRun]:
        """The runs that the user has not left out."""
        return [run for run in self.runs if not run.is_left_out]

    def estimate(self) -> Estimate:
        """The mean score over seeds."""
        return seeds.mean_on_shared_episodes(list(self.scores.values()), self.margins).within(
            self.bounds
        )

    @property
    def is_trimmed(self) -> bool:
        """Whether the arm has enough seeds for its interquartile mean to differ from its mean."""
        return len(self.scores) >= seeds.FEWEST_TO_TRIM

    def interquartile_mean(self) -> Estimate:
        trimmed = seeds.interquartile_mean(list(self.scores.values()))
        return seeds.widen_interval(trimmed, self.margins).within(self.bounds)


def arms_of(runs: Sequence[AnyRun], series: str = REWARD, measure: str = "") -> list[Arm]:
    """Decide which runs form an arm: those with equal settings in one folder.

    A run that is a symbolic link is in the folder that holds the link, wherever its files are.
    The first arm is the baseline. The scores are the values of `measure`, if one is named.
    Otherwise they are the study's, or for another series than the reward, its final value.
    """
    require_kept(runs)
    score_of: Callable[[AnyRun], Score | None] = partial(_score, series=series)
    title = "" if series == REWARD else Message("Final “{series}”", series=series)
    if measure := measure_named(runs, measure):
        series = REWARD
        score_of = measure_runs(runs, measure).get
        title = measure_titles(runs)[measure]
    if series != REWARD and not any(run.timeline(series) for run in runs):
        raise no_such_series(series, series_of(runs))
    groups: dict[tuple[Path, Settings, str], dict[str, AnyRun]] = {}
    for run in runs:
        key = (run.path.parent.resolve(), *run.scoring.arm_settings())
        members = groups.setdefault(key, {})
        members.setdefault(run.name, run)  # it may have been named twice

    arms_in_folder = Counter(folder for folder, _, _ in groups)
    places = []
    for (folder, _, _), members in groups.items():
        first = next(iter(members.values()))
        holds_seeds = len(members) > 1 or seed_in_name(first.path) is not None
        places.append(
            first.path.parent if holds_seeds and arms_in_folder[folder] == 1 else first.path
        )
    arms = []
    for text, place, ((folder, config, _), members) in zip(
        distinct_names(places), places, groups.items(), strict=True
    ):
        first = next(iter(members.values()))
        identity = first.manifest.identity
        name = Name(text, place, identity if place == first.path else ARM_KEY + identity)
        arm = replace(_arm(name, config, list(members.values()), series, score_of), title=title)
        arms.append(_with_broken_links(arm, place, shares_folder=arms_in_folder[folder] > 1))
    return arms


def _with_broken_links(arm: Arm, place: Path, shares_folder: bool) -> Arm:
    """Add the broken links in the arm's folder, unless the arm is one run that was picked out."""
    folder = arm.runs[0].path.parent
    if place != folder and not shares_folder:
        return arm
    seeds_given = {run.manifest.seed for run in arm.runs}
    left_out = dict(arm.left_out)
    links = broken_links(folder, depth=1)
    for link in links:
        seed = seed_in_name(link)
        if seed is not None and place == folder and seed not in seeds_given:
            left_out[seed] = BROKEN_LINK
    return replace(arm, left_out=left_out, broken_links=tuple(links))


def counted_name(arm: Arm, seed_count: int) -> str:
    """Return an arm's entry in a legend: its name, with its number of seeds."""
    return Message("{arm} (n = {count})", arm=arm.name, count=seed_count)


def differing_settings(arms: Sequence[Arm]) -> dict[str, list[Any]]:
    """Return each setting that differs, with each arm's value, or None where it has none."""
    by_arm = [{setting.key: setting.value for setting in describe(arm.config)} for arm in arms]
    by_key = {key: [settings.get(key) for settings in by_arm] for key in chain(*by_arm)}
    return {key: values for key, values in by_key.items() if len(set(values) - {None}) > 1}


def measures_of(arms: Sequence[Arm]) -> list[str]:
    """The different kinds of score that these arms have."""
    return list(dict.fromkeys(arm.measure for arm in arms if arm.scores))


def environments_differ(arms: Sequence[Arm]) -> bool:
    return len({arm.environment for arm in arms} - {""}) > 1


def _absent(runs: list[AnyRun]) -> dict[int, str]:
    """The seeds that an experiment plans for this arm and that could not be given, and why."""
    arm = runs[0].path.parent
    given = {run.path for run in runs}
    folder = next(filter(holds_experiment, (arm, arm.parent)), None)
    study = runs[0].study
    absent = {}
    for _, seed, place in Plan.read(folder / PLAN).places(folder) if folder else []:
        if place.parent == arm and place not in given:
            try:
                StudyRun(place, study).scoring.series_tables()
            except WorkbenchError:
                absent[seed] = "damaged" if holds_run(place) else "not begun"
    return absent


def _arm(
    name: Name,
    config: Settings,
    runs: list[AnyRun],
    series: str,
    score_of: Callable[[AnyRun], Score | None],
) -> Arm:
    by_seed: dict[int, AnyRun] = {}
    for run in runs:
        if run.is_left_out:
            continue
        if (twin := by_seed.setdefault(run.manifest.seed, run)) is not run:
            raise WorkbenchError(
                f"{twin.path} and {run.path} have the same seed and settings, "
                "so they are one result; leave one out"
            )
    scores: dict[int, float] = {}
    chosen = sorted({run.manifest.seed for run in runs if run.is_left_out} - by_seed.keys())
    left_out = dict.fromkeys(chosen, BY_CHOICE) | _absent(runs)
    arm_measure, bounds = "", UNBOUNDED
    ends, margins = [], []
    for seed, run in sorted(by_seed.items()):
        try:
            if (status := run.status) != "finished":
                left_out[seed] = status
            elif (scored := score_of(run)) is None or math.isnan(scored.value):
                left_out[seed] = "not logged"
            elif scores and scored.measure != arm_measure:
                left_out[seed] = "measured differently"
            else:
                scores[seed], arm_measure, bounds = scored.value, scored.measure, scored.bounds
                margins.append(scored.margin)
                ends += [scored.end] if scored.end else []
        except WorkbenchError:
            left_out[seed] = "damaged"
    return Arm(
        name,
        config,
        runs,
        scores,
        arm_measure,
        runs[0].scoring.task() if series == REWARD else runs[0].task_in_training(),
        left_out,
        runs[0].scoring.environment(),
        all(run.scoring.has_real_seed() for run in runs),
        tuple(ends),
        bounds=bounds,
        margins=tuple(margins),
    )


def _score(run: AnyRun, series: str) -> Score | None:
    """Return a run's score on a series, or None if the run lacks that series."""
    if series == REWARD and not run.scoring.scores_its_curve:
        return Score(*run.study.final_score(run))
    timeline = run.timeline(series)
    if timeline is None or not len(timeline.values):
        return None
    end = timeline.usual_axis, float(timeline.axes[timeline.usual_axis][-1])
    if series == REWARD:
        return Score(*run.study.final_score(run), end=end)
    measure = Message(
        "“{series}” {span} of {source}",
        series=series,
        span=timeline.final_span,
        source=run.curve_source,
    )
    return Score(timeline.final_value, measure, end=end)
