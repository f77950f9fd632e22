"""Telling recorded tasks apart. A wrapper, an argument or a time limit makes another task."""

import dis
import hashlib
import inspect
from collections.abc import Mapping
from functools import partial
from types import CodeType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from workbench.gym.wrappers import Env, layers_of

# These change nothing that the policy sees, does or earns.
_NEUTRAL = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "LeftOpen", "OwnRewards"}
_NEUTRAL |= {"_RewardMeter"}
_ONLY_WATCHING = {"Monitor", "RecordEpisodeStatistics", "RecordVideo"}  # so arguments do not count
_LONGEST_VALUE = 40  # letters; a longer one is given as a hash


def label_of(env: Env) -> str:
    """Name a task, such as "CartPole-v1 with DelayObservation(delay=2), max_episode_steps=50"."""
    *wrappers, task = layers_of(env)
    usual = gymnasium.registry.get(task.spec.id) if task.spec else None
    changes = []
    for wrapper in wrappers:
        if (name := type(wrapper).__name__) not in _NEUTRAL:
            arguments = (
                [] if name in _ONLY_WATCHING else _changed_arguments(*_arguments_of(wrapper))
            )
            arguments += [f"n_stack={wrapper.n_stack}"] if name == "VecFrameStack" else []
            changes.append(f"{name}({', '.join(arguments)})" if arguments else name)
    changes += (
        _changed_arguments(task.spec.kwargs, usual.kwargs)
        if usual
        else _changed_arguments(*_arguments_of(task))
    )
    changes += _changed_arguments(*_attributes_set(task)) if usual else []
    limits = [layer._max_episode_steps for layer in wrappers if isinstance(layer, TimeLimit)]
    if (limit := min(limits, default=None)) != (usual.max_episode_steps if usual else None):
        changes.append(f"max_episode_steps={limit}")
    name = usual.id if usual else type(task).__name__
    return f"{name} with {', '.join(changes)}" if changes else name


def functions_of(env: Env) -> str:
    """Return a hash of the functions that a task or its wrappers were given, or "" if none was."""
    given = [value for layer in layers_of(env) for value in _arguments_of(layer)[0].values()]
    described = [_function_text(value) for value in given if _is_function(value)]
    return _short_hash(repr(described)) if described else ""


def _arguments_of(layer: Any) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Return the arguments that a task or a wrapper was made with, and their defaults."""
    parameters = inspect.signature(type(layer)).parameters
    # Most of Gymnasium's wrappers save theirs. Others usually keep them under their own names.
    attributes = vars(layer)
    kept = {name.removeprefix("_"): value for name, value in attributes.items()} | attributes
    kept |= attributes.get("_saved_kwargs") or {}
    given = {name: kept[name] for name in parameters if name in kept}
    return given, {name: parameter.default for name, parameter in parameters.items()}


def _attributes_set(task: Env) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Return a registered task's constants, such as `gravity`, and their values in a new one.

    A constant is a number that no method but `__init__` assigns, and that every new task shares.
    """
    variables = {
        instruction.argval
        for kind in type(task).__mro__
        for name, method in vars(kind).items()
        if inspect.isfunction(method) and name != "__init__"
        for instruction in dis.get_instructions(inspect.unwrap(method))
        if instruction.opname == "STORE_ATTR"
    }
    constants = {
        name: value
        for name, value in vars(task).items()
        if isinstance(value, int | float | np.number) and name not in variables
    }
    if not constants or task.spec is None:
        return {}, {}
    with gymnasium.make(task.spec) as one, gymnasium.make(task.spec) as other:
        new = {name: getattr(one.unwrapped, name, None) for name in constants}
        new = {
            n: v for n, v in new.items() if v is not None and v == getattr(other.unwrapped, n, None)
        }
    return {name: constants[name] for name in new}, new


def _changed_arguments(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[str]:
    listed = []
    for name, value in given.items():
        text, default = _as_text(value), defaults.get(name)
        is_number = isinstance(value, int | float) and isinstance(default, int | float)
        is_default = value == default if is_number else text == _as_text(default)
        if text is not None and not is_default and name != "render_mode":
            is_short = isinstance(value, str) or (len(text) <= _LONGEST_VALUE and ":" not in text)
            listed.append(
                f"{name}={text if is_short and text.isprintable() else _short_hash(text)}"
            )
    return listed


def _as_text(value: Any) -> str | None:
    """Write numbers, text, and lists, dicts and arrays of them. Anything else gives None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, int | float | str | bytes):
        return str(value)
    if isinstance(value, Mapping):
        value = sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return f"[{' '.join(_as_text(member) or '?' for member in value)}]"
    return None


def _is_function(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, partial | np.ufunc)


def _function_text(function: Any) -> object:
    """Describe what a function does, and not where it was written."""
    if isinstance(function, partial):
        return _function_text(function.func), _as_text([function.args, function.keywords])
    if isinstance(function, CodeType):
        constants = [
            _function_text(constant) if isinstance(constant, CodeType) else _as_text(constant)
            for constant in function.co_consts
        ]
        return function.co_code, function.co_names, constants
    if not inspect.isfunction(function):
        return function.__name__
    if function.__module__.startswith("gymnasium."):  # it follows from its wrapper's arguments
        return function.__qualname__
    captured = inspect.getclosurevars(function)
    # Numbers are settings. Arrays may be statistics, which differ from one seed to the next.
    values = [*captured.nonlocals.values(), *captured.globals.values()]
    settings = [value for value in values if isinstance(value, int | float | str | list | tuple)]
    return _function_text(function.__code__), _as_text([function.__defaults__, settings])


def _short_hash(text: str) -> str:
    return f"#{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"
