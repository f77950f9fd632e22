"""Recording a user's policy into a new run, or as a further checkpoint of one."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.core.episodes import MOST_STEPS, Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.global_generators import keeping_global_generators
from workbench.core.settings import saved_config
from workbench.core.signals import Signals, require_signals
from workbench.core.user_errors import user_code
from workbench.gym.config import GYM, GymConfig, GymTaskConfig, OriginConfig
from workbench.gym.loading import load_player
from workbench.gym.player import Player
from workbench.gym.replay_check import require_independent_episodes, require_sound_policy
from workbench.gym.sampling_advice import sampling_advice
from workbench.gym.saving import connections_as_arrays, play_and_save, weights_as_arrays
from workbench.gym.sources import Source, read_sources, write_sources
from workbench.gym.task_label import functions_of, label_of
from workbench.gym.user_files import UserFiles
from workbench.store import RunFolder, RunWriter, create_run, reopen_run
from workbench.store.finding import holds_run
from workbench.store.manifest import LARGEST_SEED, checked_seed
from workbench.store.parts import EpisodesInParts
from workbench.store.staging import staged_folder

MOST_EPISODES = 100_000

_LAST_CHECKPOINT = 10**10 - 1


@dataclass(frozen=True)
class RecordingRequest:
    """What to record. `workbench.record` explains each field."""

    policy: Any
    env: Any
    out: Path
    episodes: int = 100
    seed: int = 0
    signals: Signals | str | None = None
    checkpoint: int | None = None
    max_steps: int = 0
    rendered: int = 3
    normalisation: str = ""
    sample: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.sample, bool | np.bool_):
            raise WorkbenchError(f"sample must be True or False, not {self.sample!r}")
        for name, value, least, most in (
            ("episodes", self.episodes, 1, MOST_EPISODES),
            ("seed", self.seed, 0, LARGEST_SEED),
            ("checkpoint", self.checkpoint or 0, 0, _LAST_CHECKPOINT),
            ("max_steps", self.max_steps, 0, MOST_STEPS),
            ("rendered", self.rendered, 0, MOST_EPISODES),
        ):
            if not isinstance(value, int | np.integer) or not least <= value <= most:
                raise WorkbenchError(
                    f"{name} must be a whole number from {least} to {most:,}, not {value!r}"
                )


class Recording(NamedTuple):
    """A new checkpoint's number, what played it, and any advice to give the user at once."""

    checkpoint: int
    player: Player
    advice: str


def record(request: RecordingRequest, report: Callable[[int, int], object]) -> Recording:
    """Record a policy, by running the user's code in this process. A failure leaves nothing.

    Args:
        request: What to record.
        report: Takes the episodes played so far, and how many there are.
    """
    source = Source.given(
        as_source(request.policy), as_source(request.env), request.normalisation, request.out
    )
    source = source.with_file_hashes()  # before the files run, or can change
    earlier = _earlier_config(request.out)
    task = GymTaskConfig(
        max_steps=int(request.max_steps),
        own_limit=earlier.task.own_limit if earlier else "replaced",
        sample="true" if request.sample else "false",
    )
    player = load_player(source, task, request.policy, request.env)
    player, signals = _with_signals(player, request.signals or {})
    if player.doubt:
        raise WorkbenchError(player.doubt)
    with player.running(), user_code("Reading the policy's connections"):
        units = list(player.runner().units)
        network = weights_as_arrays(player.policy) | connections_as_arrays(player.policy)
    steps = request.checkpoint
    if steps is None:
        steps = getattr(player.policy, "steps_trained", None)

    config = _config_for(player, counts_steps=steps is not None)
    with _open_for_writing(request.out, config, earlier, request.seed) as run:
        number = _next_checkpoint(run, steps, request.checkpoint is not None, units)
        require_sound_policy(player, request.seed)
        if not player.loan:
            require_independent_episodes(player, request.seed)
        seeds = request.seed + np.arange(request.episodes)
        with run.adding_parts():
            put = partial(run.add_part, number)
            index = play_and_save(player, seeds, request.rendered, put, signals, report)
            advice = "" if request.sample else sampling_advice(player, Episodes.from_arrays(index))
            if advice:
                index["names/remarks"] = np.array([*index.get("names/remarks", ()), advice])
            if player.files and source.code:
                source = source.with_files(player.files.digests)
            write_sources(run, read_sources(run) | {number: source})
            run.add_checkpoint(number, network | {"returns": index["episodes/reward"]}, index)
        run.set_status("finished")
    return Recording(number, replace(player, signals=dict(signals)), advice)


def _with_signals(player: Player, signals: Signals | str) -> tuple[Player, Signals]:
    """Load signals from a file among the player's own files, whose classes they may name."""
    if isinstance(signals, str):
        files = player.files or UserFiles()
        read_for_player = set(files.digests)
        with keeping_global_generators():
            player, signals = replace(player, files=files), files.named(signals)
        # The lab never runs them again, so an edit to them changes none of its results.
        files.digests = {
            path: files.digests[path] for path in files.digests if path in read_for_player
        }
    require_signals(signals)
    return player, signals


def _config_for(player: Player, counts_steps: bool) -> GymConfig:
    """Return the run's settings, with a label in place of the task's name."""
    unlimited = replace(player, task=player.task.model_copy(update={"max_steps": 0}))
    with unlimited.running(), unlimited.make_env() as env:
        label, functions = label_of(env), functions_of(env)
    origin = OriginConfig(
        kind="recorded", counts="steps" if counts_steps else "recordings", functions=functions
    )
    return GymConfig(task=player.task.model_copy(update={"env": label}), origin=origin)


def as_source(given: object) -> str:
    """Return the text that names a policy or an environment, or "" for a live object."""
    if isinstance(given, RunFolder):
        return str(given.path)
    if not isinstance(given, str | PathLike):
        return ""
    if not (text := str(fspath(given)).strip()):
        raise WorkbenchError("Name both the policy and the environment")
    return text


@contextmanager
def new_run(out: Path, config: GymConfig, seed: int) -> Iterator[RunWriter]:
    """Yield a new run, which appears in `out` only once it is whole.

    In a folder named seed-N, its seed is N.
    """
    named = re.fullmatch(r"seed-(\d{1,9})", out.name)
    own_seed = int(named[1]) if named else checked_seed(int(seed))
    with (
        staged_folder(out) as folder,
        create_run(folder, GYM, "", own_seed, config.model_dump()) as run,
    ):
        yield run


def _earlier_config(out: Path) -> GymConfig | None:
    """Return the settings of the recording that `out` holds, or None if it holds no run."""
    if not holds_run(out):
        return None
    existing = RunFolder(out)
    config = _config_of(existing) if existing.manifest.study == GYM else None
    if not config or not config.origin or config.origin.kind != "recorded":
        raise WorkbenchError(f"{out} holds a run that was not recorded; choose another folder")
    return config


@contextmanager
def _open_for_writing(
    out: Path, config: GymConfig, earlier: GymConfig | None, seed: int
) -> Iterator[RunWriter]:
    if earlier is None:
        with new_run(out, config, seed) as run:
            yield run
        return
    if earlier.task != config.task:
        ours, theirs = (
            f"{task.env} (max_steps = {task.max_steps}, sample = {task.sample})"
            for task in (config.task, earlier.task)
        )
        raise WorkbenchError(f"{out} was recorded in {theirs}, not {ours}; choose another folder")
    assert earlier.origin and config.origin
    if earlier.origin.functions not in ("", config.origin.functions):
        raise WorkbenchError(
            f"{out} was recorded in a task whose wrappers had other functions, or with another "
            "version of Python; choose another folder"
        )
    with reopen_run(RunFolder(out)) as run:
        yield run


def _next_checkpoint(
    run: RunFolder, steps: int | None, was_given: bool, units: list[UnitGroup]
) -> int:
    saved = run.checkpoints()
    if saved:
        before = EpisodesInParts.of(run.episodes_without_frames()).units
        if [(group.name, group.size) for group in before] != [(g.name, g.size) for g in units]:
            raise WorkbenchError(
                f"{run.full_name} holds a network with other units than this one; "
                "choose another folder"
            )
    origin = _config_of(run).origin
    if origin and origin.counts == "recordings":
        if was_given:
            raise WorkbenchError(
                f"The first recording in {run.full_name} gave no checkpoint, so they are numbered. "
                "Give none, or choose another folder"
            )
        return max(saved, default=0) + 1
    if steps is None:
        raise WorkbenchError(f"The checkpoints of {run.full_name} count steps; say this one's")
    if steps in saved:
        raise WorkbenchError(
            f"{run.full_name} already has a checkpoint after {steps:,} steps; choose another folder"
        )
    return int(steps)


def _config_of(run: RunFolder) -> GymConfig:
    return saved_config(GymConfig, run.manifest.config, run.path)
