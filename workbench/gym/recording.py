"""Recording a user's policy into a new run, or as a further checkpoint of one."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np

from workbench.core.episodes import MOST_STEPS, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.policy_checks import units_of
from workbench.core.settings import saved_config
from workbench.core.signals import Signals, require_signals
from workbench.core.user_errors import blaming
from workbench.gym.config import GYM, GymConfig, OriginConfig, TaskConfig
from workbench.gym.loading import Player, load_player
from workbench.gym.saving import connections_as_arrays, play_and_save, weights_as_arrays
from workbench.gym.sources import Source, read_sources, write_sources
from workbench.gym.user_files import named_in_file
from workbench.store import RunFolder, RunWriter, creating, reopening
from workbench.store.finding import holds_run
from workbench.store.manifest import LARGEST_SEED, checked_seed
from workbench.store.parts import EpisodesInParts
from workbench.store.staging import appearing

MOST_EPISODES = 100_000
Counts = Literal["steps", "recordings"]

_LAST_CHECKPOINT = 10**10 - 1
_ADDED_BY_MAKE = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "_Borrowed")


@dataclass(frozen=True)
class Request:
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

    def __post_init__(self) -> None:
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


def record(request: Request, report: Callable[[int, int], object]) -> tuple[int, Player]:
    """Run the user's code in this process. Nothing is left of a recording that fails.

    Args:
        request: What to record.
        report: Takes the episodes played so far, and how many there are.

    Returns:
        The number of the new checkpoint, and what played it.
    """
    source = Source.given(
        as_source(request.policy), as_source(request.env), request.normalisation, request.out
    )
    source = source.stamped()  # before the files run, or can change
    signals = request.signals or {}
    signals = named_in_file(signals) if isinstance(signals, str) else signals
    require_signals(signals)
    task = TaskConfig(max_steps=int(request.max_steps))
    player = load_player(source, task, request.policy, request.env)
    units = units_of(player.policy)
    with blaming("Reading the policy's connections"):
        network = weights_as_arrays(player.policy) | connections_as_arrays(player.policy)
    with player.make_env() as env:
        task = task.model_copy(update={"env": _label_of(env)})
    steps = request.checkpoint
    if steps is None:
        steps = getattr(player.policy, "steps_trained", None)

    counts: Counts = "recordings" if steps is None else "steps"
    with _writing(request.out, task, counts, request.seed) as run:
        number = _next_checkpoint(run, steps, request.checkpoint is not None, units)
        seeds = request.seed + np.arange(request.episodes)
        with run.adding_parts(number):
            put = partial(run.add_part, number)
            remark = _normalisation_remark(player, source)
            index = play_and_save(player, seeds, request.rendered, put, signals, report, remark)
            checkpoint = network | {"returns": index["episodes/reward"]}
            write_sources(run, read_sources(run) | {number: source})
            run.add_checkpoint(number, checkpoint, index)
        run.set_status("finished")
    return number, player


def _normalisation_remark(player: Player, source: Source) -> str:
    if not hasattr(player.policy, "is_normalised"):
        return ""
    if not player.policy.is_normalised:
        return "The model was played without VecNormalize."
    whose = f"those in {source.normalisation}" if source.normalisation else "its own"
    return f"The model's VecNormalize statistics were {whose}."


def as_source(given: object) -> str:
    """The text that names it, or "" if it is a live object."""
    if not isinstance(given, str | PathLike):
        return ""
    if not (text := str(fspath(given)).strip()):
        raise WorkbenchError("Name both the policy and the environment")
    return text


@contextmanager
def new_run(out: Path, config: GymConfig, seed: int) -> Iterator[RunWriter]:
    """A run that appears in `out` only once it is whole. In a folder seed-N, its seed is N."""
    named = re.fullmatch(r"seed-(\d{1,9})", out.name)
    own_seed = int(named[1]) if named else checked_seed(int(seed))
    with appearing(out) as folder, creating(folder, GYM, "", own_seed, config.model_dump()) as run:
        yield run


@contextmanager
def _writing(out: Path, task: TaskConfig, counts: Counts, seed: int) -> Iterator[RunWriter]:
    if not holds_run(out):
        origin = OriginConfig(kind="recorded", counts=counts)
        with new_run(out, GymConfig(task=task, origin=origin), seed) as run:
            yield run
        return
    existing = RunFolder(out)
    config = _config_of(existing) if existing.manifest.study == GYM else None
    if not config or not config.origin or config.origin.kind != "recorded":
        raise WorkbenchError(f"{out} holds a run that was not recorded; choose another folder")
    if config.task != task:
        ours, theirs = (
            f"{known.env} with max_steps = {known.max_steps}" for known in (task, config.task)
        )
        raise WorkbenchError(f"{out} was recorded in {theirs}, not {ours}; choose another folder")
    with reopening(existing) as run:
        yield run


def _next_checkpoint(
    run: RunFolder, steps: int | None, was_given: bool, units: list[UnitGroup]
) -> int:
    saved = run.checkpoints()
    if saved:
        before = EpisodesInParts.of(run.episodes_without_frames()).units
        if [(group.name, group.size) for group in before] != [(g.name, g.size) for g in units]:
            raise WorkbenchError(
                f"{run.name} holds a network with other units than this one; choose another folder"
            )
    origin = _config_of(run).origin
    if origin and origin.counts == "recordings":
        if was_given:
            raise WorkbenchError(
                f"The first recording in {run.name} gave no checkpoint, so they are numbered. "
                "Give none, or choose another folder"
            )
        return max(saved, default=0) + 1
    if steps is None:
        raise WorkbenchError(f"The checkpoints of {run.name} count steps; say this one's")
    if steps in saved:
        raise WorkbenchError(
            f"{run.name} already has a checkpoint after {steps:,} steps; choose another folder"
        )
    return int(steps)


def _config_of(run: RunFolder) -> GymConfig:
    return saved_config(GymConfig, run.manifest.config, run.path)


def _label_of(env: Any) -> str:
    """Such as "CartPole-v1 with MaskVelocity", since a wrapper or an option makes another task."""
    base = env.unwrapped
    usual = gymnasium.registry.get(base.spec.id) if base.spec else None
    changes = []
    while isinstance(env, gymnasium.Wrapper):
        if type(env).__name__ not in _ADDED_BY_MAKE:
            changes.append(type(env).__name__)
        env = env.env
    if usual:
        given, defaults = base.spec.kwargs, usual.kwargs
    else:  # its arguments are usually kept under their own names
        parameters = inspect.signature(type(base)).parameters
        given = {name: vars(base)[name] for name in parameters if name in vars(base)}
        defaults = {name: parameter.default for name, parameter in parameters.items()}
    changes += [
        f"{name}={value}"
        for name, value in given.items()
        if name != "render_mode"
        and isinstance(value, int | float | str)
        and defaults.get(name) != value
    ]
    name = usual.id if usual else type(base).__name__
    return f"{name} with {', '.join(changes)}" if changes else name
