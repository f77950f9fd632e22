"""Making the environment that a user names, and checking that we can use its spaces."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from gymnasium import spaces

import workbench.core.own_tasks  # noqa: F401 (it registers them)
from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, as_name
from workbench.core.user_errors import blaming
from workbench.gym.config import TaskConfig, split_source
from workbench.gym.user_files import named_in_file

Env = gymnasium.Env[Any, Any]
ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def make_env(
    task: TaskConfig, factory: Callable[..., Env] | None = None, render: bool = False
) -> Env:
    """A new environment.

    Args:
        task: Names it, and gives its options and its step limit.
        factory: Makes it, in place of `task.env`.
        render: Whether to ask for frames, if it takes a `render_mode`.
    """
    if factory is None and (split_source(task.env) or task.env.lower().endswith(".py")):
        factory = named_in_file(task.env)
    with blaming("Making the environment"):
        if factory is None:
            env = _registered(task, render)
        elif render and "render_mode" in inspect.signature(factory).parameters:
            env = factory(**task.arguments | {"render_mode": "rgb_array"})
        else:
            env = factory(**task.arguments)
    if not isinstance(env, gymnasium.Env):
        raise WorkbenchError(
            f"{task.title} gave a {type(env).__name__}, and not a single gymnasium.Env"
        )
    _require_supported(env, task.title)
    return gymnasium.wrappers.TimeLimit(env, task.max_steps) if task.max_steps else env


def _registered(task: TaskConfig, render: bool) -> Env:
    try:
        with warnings.catch_warnings(action="ignore"):  # or they would come for every episode
            env = gymnasium.make(task.env, disable_env_checker=True, **task.arguments)
            if not render or "rgb_array" not in env.metadata.get("render_modes", ()):
                return env
            env.close()
            arguments: dict[str, Any] = task.arguments | {"render_mode": "rgb_array"}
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
    """The parts of an observation space that are arrays, named as in `named_arrays`."""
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
    if not list(array_spaces(env.observation_space)):
        raise WorkbenchError(
            f"The observation space of {title} is not supported: it has no numbers"
        )
    if not isinstance(env.action_space, ARRAY_SPACES):
        raise WorkbenchError(
            f"The action space {type(env.action_space).__name__} is not supported. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary"
        )
