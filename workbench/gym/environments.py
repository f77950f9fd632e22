"""Making the environment that a user names, and checking that we can use its spaces."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

import workbench.core.own_tasks  # noqa: F401 (it registers them)
from workbench.core.env_calls import USE_SHIMMY
from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, as_name
from workbench.core.user_errors import user_code
from workbench.gym.config import GymTaskConfig, names_in, split_source
from workbench.gym.user_files import named_in_file
from workbench.gym.wrappers import AttributesInInfo, Env, as_in_training

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def make_env(
    task: GymTaskConfig,
    factory: Callable[..., Env] | None = None,
    render: bool = False,
    arguments: Mapping[str, Any] | None = None,
) -> Env:
    """Make a new environment, with frozen statistics and the task's own rewards.

    Args:
        task: Names the environment, and gives its options and its step limit.
        factory: Makes the environment, in place of `task.env`.
        render: Whether to ask for frames, if it takes a `render_mode`.
        arguments: For the environment, unless the task's options give them.
    """
    arguments = {**(arguments or {}), **task.arguments}
    if factory is None and (split_source(task.env) or task.env.lower().endswith(".py")):
        factory = named_in_file(task.env)
    with user_code("Making the environment"), _naming_unknown(arguments, task, factory):
        if factory is None:
            env = _make_registered(task, render, arguments)
        elif render and "render_mode" in inspect.signature(factory).parameters:
            env = factory(**arguments | {"render_mode": "rgb_array"})
        else:
            env = factory(**arguments)
    require_single_env(env)
    _require_supported(env, _name_of(env))
    if factory is None:
        _hasten_contains(getattr(env.unwrapped, "action_space", None))
    if task.record:
        env = AttributesInInfo(env, names_in(task.record))
    return as_in_training(env, task)


def _hasten_contains(space: Any) -> None:
    """Make a discrete space's `contains` quicker. It can be a third of a simple task's step."""
    if type(space) is spaces.Discrete:
        vars(space)["contains"] = partial(_contains, space)


def _contains(space: Any, action: Any) -> bool:
    if type(action) is space.dtype.type:
        return 0 <= int(action) - int(space.start) < int(space.n)
    return spaces.Discrete.contains(space, action)


@contextmanager
def _naming_unknown(
    arguments: Mapping[str, Any], task: GymTaskConfig, factory: Callable[..., Env] | None
) -> Iterator[None]:
    """Turn the `TypeError` for an argument that the environment lacks into a plain message."""
    try:
        yield
    except TypeError as error:
        unknown = [name for name in arguments if f"keyword argument '{name}'" in str(error)]
        if not unknown:
            raise
        maker: Any = factory or gymnasium.spec(task.env.rpartition(":")[2]).entry_point
        maker = load_env_creator(maker) if isinstance(maker, str) else maker
        parameters = inspect.signature(maker).parameters.values() if maker else ()
        names = [
            own.name
            for own in parameters
            if own.name != "render_mode" and own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL)
        ]
        if unknown[0] in names:  # it does take it, and the fault is further in
            raise
        takes = f" It takes {', '.join(names)}" if names else ""
        raise WorkbenchError(f"The environment has no argument {unknown[0]}.{takes}") from error


def require_single_env(env: object) -> None:
    """Raise `WorkbenchError` unless `env` is one Gymnasium environment."""
    if isinstance(env, gymnasium.Env):
        return
    packages = {kind.__module__.partition(".")[0] for kind in type(env).__mro__}
    if "gym" in packages:
        cause = f"It is written for the old gym package. {USE_SHIMMY}"
    elif "pettingzoo" in packages or hasattr(env, "possible_agents"):
        cause = "Tasks with several agents are not supported. Wrap it so that it plays the others"
    elif hasattr(env, "num_envs"):
        cause = "Give one of its environments, such as envs.envs[0], or the function that makes one"
    else:
        cause = "Give a Gymnasium id, an environment, or a function that makes one"
    raise WorkbenchError(
        f"The environment is a {type(env).__name__}, and not a single gymnasium.Env. {cause}"
    )


def _name_of(env: Env) -> str:
    task = env.unwrapped
    return task.spec.id if task.spec else type(task).__name__


def _make_registered(task: GymTaskConfig, render: bool, arguments: dict[str, Any]) -> Env:
    try:
        with warnings.catch_warnings(action="ignore"):  # or they would come for every episode
            env = gymnasium.make(task.env, disable_env_checker=True, **arguments)
            if not render or "rgb_array" not in env.metadata.get("render_modes", ()):
                return env
            env.close()
            arguments = arguments | {"render_mode": "rgb_array"}
            return gymnasium.make(task.env, disable_env_checker=True, **arguments)
    except ModuleNotFoundError as error:
        package = error.name or task.env.partition(":")[0]
        raise WorkbenchError(
            f"{task.env} needs the package {package}, which is not installed"
        ) from error
    except gymnasium.error.UnregisteredEnv as error:
        hint = "" if ":" in task.env else f" If a package registers it, write PACKAGE:{task.env}"
        raise WorkbenchError(f"Gymnasium does not know {task.env}: {error}{hint}") from error
    except gymnasium.error.Error as error:  # such as a missing Box2D or MuJoCo
        raise WorkbenchError(f"Cannot make {task.env}: {error}") from error


def array_spaces(space: spaces.Space[Any], name: str = OBSERVATION) -> Iterator[tuple[str, Any]]:
    """Yield the name and space of each array in an observation, named as in `named_arrays`."""
    if isinstance(space, ARRAY_SPACES):
        yield name, space
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from array_spaces(part, f"{name}/{as_name(key)}")
    elif name == OBSERVATION or isinstance(space, spaces.Graph | spaces.Sequence | spaces.OneOf):
        raise WorkbenchError(
            f"The {name} space {type(space).__name__} is not supported. Use Box, Discrete, "
            "MultiDiscrete or MultiBinary, or a Dict or a Tuple of them"
        )


def _require_supported(env: Env, title: str) -> None:
    for name in ("observation_space", "action_space"):
        if not hasattr(env, name):
            raise WorkbenchError(f"{title} has no {name}")
        if type(getattr(env, name)).__module__.startswith("gym."):
            raise WorkbenchError(
                f"The {name} of {title} is from the old gym package. Use gymnasium.spaces. "
                f"If the whole environment is written for old gym: {USE_SHIMMY}"
            )
    if not list(array_spaces(env.observation_space)):
        raise WorkbenchError(
            f"The observation space of {title} is not supported: it has no numbers"
        )
    if not isinstance(env.action_space, ARRAY_SPACES):
        raise WorkbenchError(
            f"{title}'s action space {type(env.action_space).__name__} is not supported. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, as through an ActionWrapper"
        )
