"""Turning what a user names into a policy and an environment. This runs their code."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.global_generators import keeping_global_generators
from workbench.core.policy import Policy
from workbench.core.settings import saved_config
from workbench.core.user_errors import user_code
from workbench.gym import sb3_files, sb3_setup, vec_envs
from workbench.gym.config import GYM, GymConfig, GymTaskConfig, TrainedConfig, split_source
from workbench.gym.environments import require_single_env
from workbench.gym.loan import Loan
from workbench.gym.player import Player, working_directory
from workbench.gym.sources import Source
from workbench.gym.user_files import UserFiles, named_in_file
from workbench.gym.zoo import ZooSettings
from workbench.store import RunFolder
from workbench.store.manifest import MANIFEST


def load_player(
    source: Source, task: GymTaskConfig, policy: object = None, env: object = None
) -> Player:
    """Load a policy and its task from the files as they are on disk now.

    Args:
        source: Names them. Where it is empty, the live object `policy` or `env` is taken.
        task: Gives the options and the step limit. Its `env` is not used.
    """
    # Only trusted files may choose the folder, since Python can import modules from it.
    folder = source.folder if source.names_files else ""
    files = UserFiles(folder) if source.code else None
    task = task.model_copy(update={"env": source.env or "the task"})
    with files.running() if files else nullcontext(), keeping_global_generators():
        with working_directory(folder):
            loaded: Any = _policy_from(source.policy) if source.policy else policy
            if isinstance(loaded, RunFolder):
                task = _with_settings_of(loaded, task)
                loaded = trained_policy(loaded, None)
            player = Player(loaded, task, files=files, folder=folder)
            player, vec_env = _with_environment(player, source.env or env)
        if sb3_files.is_model(loaded):
            return _with_sb3_model(player, source, vec_env)
    if source.normalisation:
        raise WorkbenchError("Only a Stable-Baselines3 model takes a normalisation")
    return player


def trained_policy(run: RunFolder, checkpoint: int | None) -> Policy:
    """Return the network of a gym run that was trained here."""
    require_torch()
    from workbench.gym.trained_policy import TrainedPolicy

    with keeping_global_generators():  # torch draws first weights for each layer that it makes
        return TrainedPolicy(_trained_config(run), run.checkpoint(checkpoint))


def require_torch() -> None:
    """Raise `WorkbenchError` unless PyTorch is installed."""
    if not find_spec("torch"):
        raise WorkbenchError("This needs PyTorch, which is not installed")


def _trained_config(run: RunFolder) -> TrainedConfig:
    if run.manifest.study != GYM or run.manifest.config.get("origin"):
        raise WorkbenchError(
            f"{run.full_name} is no policy, since it was not trained by the preset gym"
        )
    return TrainedConfig.of(saved_config(GymConfig, run.manifest.config, run.path))


def _with_settings_of(run: RunFolder, task: GymTaskConfig) -> GymTaskConfig:
    """Return `task` with a trained run's `hide`, and in the same task its other settings."""
    trained = _trained_config(run).task
    kept = {"hide"}
    if trained.env == task.env:
        kept |= {"options", "record"} | (set() if task.max_steps else {"max_steps", "own_limit"})
    return task.model_copy(update=trained.model_dump(include=kept))


def _policy_from(source: str) -> object:
    if not split_source(source):
        path = Path(source).expanduser()
        return RunFolder(path.parent) if path.name == MANIFEST else sb3_files.load_model(path)
    named = named_in_file(source)
    if hasattr(named, "initial_state") and not isinstance(named, type):
        return named
    with user_code(source.rpartition("/")[2]):
        return named if sb3_files.is_model(named) else named()


def _with_environment(player: Player, env: Any) -> tuple[Player, Any]:
    """Give the player the user's environment. Any `VecEnv` that it lay in is returned too."""
    if isinstance(env, str):
        if not (split_source(env) or env.lower().endswith(".py")):
            return player, None
        env = named_in_file(env)
    factory: Callable[..., Any] = env if callable(env) else lambda **_: env

    def build_env() -> Any:
        with user_code("Making the environment"):
            return factory(**player.task.arguments)

    first, vec_env = build_env(), None
    if vec_envs.is_vec_env(first) and sb3_files.is_model(player.policy):
        vec_envs.require_understood(vec_env := first)
        factory = vec_envs.first_env_of(factory)
        first = build_env()
    require_single_env(first)
    if first.unwrapped is (second := build_env()).unwrapped:
        return replace(player, loan=Loan(first)), vec_env
    first.close()
    second.close()
    return replace(player, factory=factory), vec_env


def _with_sb3_model(player: Player, source: Source, vec_env: Any) -> Player:
    model: Any = player.policy
    zoo = ZooSettings()
    if player.files and source.policy and not split_source(source.policy):
        zoo = ZooSettings.beside(Path(source.policy).expanduser(), source.env)
        for file in zoo.files:
            player.files.stamp(file.resolve())
    if not (player.factory or player.loan):  # a bare id has none of the wrappers of training
        vec_envs.require_understood(model.get_env())
        player = replace(player, arguments=zoo.arguments_for(source.env))
    with player.running(), player.make_env() as env:
        setup = sb3_setup.set_up(model, env, source.normalisation, vec_env, zoo)
    return replace(
        player,
        policy=setup.policy,
        stacking=setup.stacking,
        remarks=setup.remarks,
        doubt=setup.doubt,
    )
