"""Sweeps: training several variants of the settings (arms), each with several seeds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from workbench import store
from workbench.comparison.arms import ENOUGH_SEEDS
from workbench.compute.workers import cores, slots_of
from workbench.core.errors import CannotStart, WorkbenchError
from workbench.core.files import flatten_table, read_toml
from workbench.core.paths import is_reserved_on_windows
from workbench.core.progress import Progress, expected_time_message
from workbench.core.settings import describe, saved_config
from workbench.runs.trust import Code, require_trust
from workbench.store.atomic import write_whole
from workbench.store.experiment import (
    MOST_ARMS,
    MOST_SEEDS,
    ONLY_ARM,
    PLAN,
    Plan,
    holds_experiment,
    is_arm_name,
)
from workbench.store.finding import holds_run
from workbench.store.lock import LOCK, LockedFolder, sole_trainer
from workbench.store.manifest import checked_seed
from workbench.store.safety import require_plain
from workbench.store.writer import new_folder
from workbench.studies.opening import Run
from workbench.studies.presets import Preset, load_preset, preset_named_in
from workbench.studies.registry import study_named
from workbench.studies.training import new_run, train

Changes = Iterable[tuple[str, Any]]


class RunState(NamedTuple):
    """A run's status, which in a sweep may also be "waiting" or "damaged", and its error if any."""

    status: str
    error: str


def new_plan(base: Preset, arms: Mapping[str, Changes], seeds: int, first_seed: int = 0) -> Plan:
    """Plan a sweep. Every arm's settings are checked now, before anything trains.

    Args:
        base: The settings that all arms share.
        arms: Each arm's changes to them, by the arm's name. `seeds` may be among them.
        seeds: How many seeds each of the other arms trains with.
        first_seed: The first of these consecutive seeds.
    """
    _checked_count(seeds)
    if not 1 <= len(arms) <= MOST_ARMS:
        raise WorkbenchError(f"A sweep needs from 1 to {MOST_ARMS} arms, not {len(arms)}")
    if len({name.casefold() for name in arms}) < len(arms):
        raise WorkbenchError("Two arms' names differ only in letter case")
    configs = {}
    counts = {}
    for name, changes in arms.items():
        if list(arms) != [ONLY_ARM] and not is_arm_name(name):
            raise WorkbenchError(
                f"{name!r} cannot name an arm; use up to 64 letters, digits, spaces and . , = + -"
            )
        if is_reserved_on_windows(name):
            raise WorkbenchError(f"{name!r} cannot name an arm, since Windows reserves that name")
        try:
            settings, own_count = split_off_seeds(changes)
            counts[name] = own_count or seeds
            configs[name] = base.changed(settings).config.model_dump()
        except WorkbenchError as error:
            raise WorkbenchError(f"arm {name}: {error}") from error
    most = max(counts.values())
    return Plan(
        study=base.study.name,
        preset=base.name,
        seeds=tuple(range(checked_seed(first_seed), checked_seed(first_seed + most - 1) + 1)),
        arms=configs,
        seed_counts={name: count for name, count in counts.items() if count < most},
    )


def split_off_seeds(changes: Changes) -> tuple[list[tuple[str, Any]], int | None]:
    """Return an arm's changes to the settings, and its own number of seeds if it gives one."""
    settings = []
    counts = set()
    for key, value in changes:
        if key.strip().lower() == "seeds":
            counts.add(_checked_count(value))
        else:
            settings.append((key, value))
    if len(counts) > 1:
        raise WorkbenchError("seeds is set twice")
    return settings, next(iter(counts), None)


def _checked_count(seeds: object) -> int:
    """Return a valid number of seeds. `seeds` may be text, as it was typed."""
    text = str(seeds).strip()
    if not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= MOST_SEEDS):
        raise WorkbenchError(f"seeds must be at least 1 and at most {MOST_SEEDS:,}, not {seeds}")
    return int(text)


def read_sweep_file(path: Path) -> tuple[Preset, dict[str, list[tuple[str, Any]]], int]:
    """Return a sweep file's shared settings, each arm's changes, and its number of seeds."""
    fields = read_toml(path)
    tables = [fields.pop(key) for key in list(fields) if key.lower() == "arms"]
    if (
        len(tables) != 1
        or not isinstance(tables[0], dict)
        or not all(isinstance(arm, dict) for arm in tables[0].values())
    ):
        raise WorkbenchError(f"{path} needs a table for each arm, such as [arms.baseline]")
    common = list(flatten_table(fields))
    counts = [value for key, value in common if key == "seeds"] or [ENOUGH_SEEDS]
    if len(counts) != 1 or type(counts[0]) is not int:
        raise WorkbenchError(f"{path} must give seeds once, as a count such as seeds = 5")
    base = load_preset(preset_named_in(str(path), common))
    try:
        base = base.changed((key, value) for key, value in common if key not in ("preset", "seeds"))
        arms = {name: list(flatten_table(arm)) for name, arm in tables[0].items()}
        new_plan(base, arms, counts[0])
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: {error}") from error
    return base, arms, counts[0]


def is_sweep_file(path: Path) -> bool:
    """Whether a path is a TOML file that has arms, and not a preset or a file of settings."""
    return path.is_file() and any(key.lower() == "arms" for key in read_toml(path))


def plan_from_file(path: Path, changes: Changes, seeds: int | None, first_seed: int) -> Plan:
    """Plan the sweep of a TOML file, with `changes` for all arms and any other number of seeds."""
    base, arms, count = read_sweep_file(path)
    if seeds is not None:
        arms = {name: split_off_seeds(arm_changes)[0] for name, arm_changes in arms.items()}
    return new_plan(base.changed(changes), arms, count if seeds is None else seeds, first_seed)


def expected_time(plan: Plan, arms: Sequence[str], workers: int | None = None) -> str:
    """Say how long one run for each entry of `arms` would take, with one CPU core for each run."""
    study = study_named(plan.study)
    count = min(workers or cores(), cores())
    if not (expected_seconds := study.training_plan.expected_seconds) or not arms:
        return ""
    seconds = {
        arm: expected_seconds(study.config_type.model_validate(plan.arms[arm]), 1)
        for arm in set(arms)
    }
    return expected_time_message(sum(seconds[arm] for arm in arms) / count, count)


class Experiment:
    """A sweep's folder. Every call gives what is on disk now.

    Attributes:
        plan: The contents of its sweep.json.
        places: The arm, the seed and the folder of each planned run.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan = Plan.read(path / PLAN)
        self.study = study_named(self.plan.study)
        self.places = self.plan.places(path)
        seed_folders = [place.name for _, _, place in self.places]
        require_plain(path, (PLAN, LOCK, *self.plan.arms, *seed_folders), depth=1)

    def preset(self, arm: str) -> Preset:
        """Return the settings with which an arm's runs start."""
        config = saved_config(self.study.config_type, self.plan.arms[arm], self.path)
        return Preset(self.plan.preset, "", self.study, config)

    def training_code(self) -> list[Code]:
        """Return the user's code that the arms name."""
        configs = (self.preset(arm).config for arm in self.plan.arms)
        return list(
            {item: None for config in configs for item in self.study.training_plan.code(config)}
        )

    def unplanned_runs(self) -> list[tuple[str, int | None, Path]]:
        """Return the arm, seed (None if damaged) and folder of each run outside the plan."""
        planned = {place for _, _, place in self.places}
        others = []
        for place in store.runs_inside(self.path):
            if place not in planned:
                arm = "/".join(place.parent.relative_to(self.path).parts)
                is_damaged = _state_of(place).status == "damaged"
                others.append((arm, None if is_damaged else Run(place).manifest.seed, place))
        return others

    def statuses(self, others: Iterable[Path] = ()) -> dict[Path, RunState]:
        """Return the status and any error of each planned run, and of the runs in `others`."""
        planned = [place for _, _, place in self.places]
        return {place: _state_of(place) for place in (*planned, *others)}

    def warnings(self) -> dict[Path, list[str]]:
        """Return the study's warnings about each readable run's training."""
        warnings = {}
        for _, _, place in self.places:
            with suppress(WorkbenchError):  # its status says why not
                warnings[place] = self.study.training_plan.warnings(Run(place))
        return warnings

    def unfinished_arms(self) -> list[str]:
        """Return the arm of each unfinished planned run. An arm may come several times."""
        return [arm for arm, _, place in self.places if _state_of(place).status != "finished"]

    @property
    def progress(self) -> Progress:
        """How far all the planned runs have trained."""
        begun = [Run(place).progress for _, _, place in self.places if _has_begun(place)]
        return Progress.of_runs(begun, len(self.places))


@contextmanager
def open_experiment(folder: Path, plan: Plan | None = None) -> Iterator[Experiment]:
    """Yield a sweep while holding its lock.

    Args:
        folder: The sweep's folder.
        plan: Starts a new sweep, or carries on one that it equals or adds to. None resumes.
    """
    is_new = plan and not holds_experiment(folder)
    with ExitStack() as stack:
        if is_new:
            stack.enter_context(new_folder(folder, (PLAN,)))
        require_plain(folder, (PLAN, LOCK), depth=0)
        stack.enter_context(sole_trainer(folder))
        if plan:
            if holds_experiment(folder) and (lost := _dropped_by(plan, Experiment(folder))):
                raise WorkbenchError(
                    f"{folder} holds a sweep with {lost}; keep that, or choose another folder"
                )
            write_whole(folder / PLAN, plan.as_bytes(folder / PLAN))
        experiment = Experiment(folder)
        if not plan:  # then its settings may be somebody else's
            require_trust(folder, experiment.training_code())
        yield experiment


def sweep(experiment: Experiment, stop: Event, executor: Executor) -> dict[Path, str]:
    """Train every unfinished run, as many at once as the executor has workers.

    Returns:
        The reason for each run that failed, by its folder. One failure does not stop the others.
    """
    locked_folder = LockedFolder(experiment.path)

    def attempt(arm: str, seed: int, place: Path) -> WorkbenchError | None:
        if stop.is_set():
            return None
        try:
            locked_folder.require_in_place()
            _train_one(experiment, arm, seed, place, stop, executor)
        except WorkbenchError as error:
            return error
        return None

    with ThreadPoolExecutor(min(slots_of(executor), 64)) as trainers:
        errors = list(trainers.map(attempt, *zip(*experiment.places, strict=True)))
    if errors[0] and all(isinstance(error, CannotStart) for error in errors):
        for arm in filter(None, experiment.plan.arms):
            with suppress(OSError):
                (experiment.path / arm).rmdir()
        raise errors[0]
    places = (place for _, _, place in experiment.places)
    return {place: str(error) for place, error in zip(places, errors, strict=True) if error}


def _train_one(
    experiment: Experiment, arm: str, seed: int, place: Path, stop: Event, executor: Executor
) -> None:
    preset = experiment.preset(arm)
    opening: AbstractContextManager[store.RunWriter]
    if holds_run(place):
        run = Run(place, trust=True)  # its settings are the plan's, or it is refused
        if (run.manifest.seed, run.config) != (seed, preset.config):
            raise WorkbenchError(
                f"{place} holds a run with another seed or other settings than the sweep's; "
                "move it away"
            )
        if run.status == "finished":
            return
        opening = store.reopen_run(run)
    else:
        opening = new_run(preset, place, seed)
    with opening as writer:
        if share_stages := experiment.study.training_plan.share_stages:
            same_seed = [
                Run(other)
                for _, other_seed, other in experiment.places
                if other_seed == seed and other != place and _has_begun(other)
            ]
            share_stages(writer, same_seed)
        train(writer, stop, executor)


def failure_summary(experiment: Experiment, failures: dict[Path, str]) -> str:
    """Say how many runs failed, and why the first three did. `sweep` gives `failures`."""
    reasons = [
        f"{place.relative_to(experiment.path).as_posix()}: {why}" for place, why in failures.items()
    ]
    if len(reasons) > 3:
        reasons[3:] = [f"and {len(reasons) - 3} more, which `workbench info` lists"]
    return f"{len(failures)} of {len(experiment.places)} runs failed. {'; '.join(reasons)}"


def _state_of(place: Path) -> RunState:
    if not holds_run(place):
        return RunState("waiting", "")
    try:
        run = Run(place)
        return RunState(run.status, run.manifest.error)
    except WorkbenchError as error:
        return RunState("damaged", str(error))


def _has_begun(place: Path) -> bool:
    """Whether the folder `place` holds a run that can be read."""
    return _state_of(place).status not in ("waiting", "damaged")


def _dropped_by(plan: Plan, before: Experiment) -> str:
    """Say what `plan` would drop or change in an existing sweep, or return "" if it only adds."""
    if lost := set(before.plan.seeds) - set(plan.seeds):
        return f"seed {min(lost)}"
    for arm in before.plan.arms:
        if arm not in plan.arms or plan.study != before.plan.study:
            return f"the arm {arm}" if arm else "other arms or another study"
        if lost := set(before.plan.seeds_of(arm)) - set(plan.seeds_of(arm)):
            return f"seed {min(lost)} in the arm {arm}"
        if changed := [
            f"{setting.key} = {setting.value}"
            for setting in describe(before.preset(arm).config)
            if plan.arms[arm][setting.section].get(setting.name) != setting.value
        ]:
            return ", ".join(changed) + (f" in the arm {arm}" if arm else "")
    return ""
