"""The names that a task gives to its actions and observations, in its `metadata`."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, as_name

_LONGEST_NAME = 80  # characters


def action_names_of(env: Any) -> list[str]:
    """Return a name for each discrete action, or each number of another action, or else none."""
    names = _checked_names(env, "action_names", _action_count, "actions")
    # A name is looked up by the action's value.
    return [] if names and np.any(getattr(env.action_space, "start", 0)) else names


def observation_names_of(env: Any) -> dict[str, list[str]]:
    """Return the names of the entries in each array of the observation, or else none.

    The arrays are named as in `named_arrays`, and the entries are counted through them in order.
    """
    names = _checked_names(env, "observation_names", _entry_count, "numbers in its observation")
    if not names:
        return {}
    remaining = iter(names)
    return {
        part: [next(remaining) for _ in range(size)]
        for part, size in _array_sizes(env.observation_space)
    }


def _checked_names(env: Any, key: str, count: Callable[[Any], int], what: str) -> list[str]:
    """Return `env.metadata[key]`, or no names if they are of a space that a wrapper has changed."""
    given = (getattr(env, "metadata", None) or {}).get(key)
    if given is None:
        return []
    where = f'The environment\'s metadata["{key}"]'
    names = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(names, list | tuple):
        raise WorkbenchError(f"{where} must be a list of words, and not a {type(given).__name__}")
    seen = set()
    for name in names:
        is_word = isinstance(name, str) and name.strip() and name.isprintable()
        if not is_word or len(name) > _LONGEST_NAME:
            raise WorkbenchError(
                f"{where} must hold words of up to {_LONGEST_NAME} characters, "
                f"and not {repr(name)[:_LONGEST_NAME]}"
            )
        if name in seen:
            raise WorkbenchError(f"{where} has {name!r} twice")
        seen.add(name)
    if len(names) == count(env):
        return [name[:] for name in names]  # plain strings, also of an Enum's members
    inner = env
    while inner is not inner.unwrapped:
        inner = getattr(inner, "env", inner.unwrapped)
        if len(names) == count(inner):
            return []
    raise WorkbenchError(f"{where} has {len(names)} names, but the task has {count(env)} {what}")


def _action_count(env: Any) -> int:
    space = env.action_space
    return int(space.n) if space.shape == () and hasattr(space, "n") else prod(space.shape or ())


def _entry_count(env: Any) -> int:
    return sum(size for _, size in _array_sizes(env.observation_space))


def _array_sizes(space: Any, name: str = OBSERVATION) -> Iterator[tuple[str, int]]:
    parts = getattr(space, "spaces", None)
    if parts is not None:
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            yield from _array_sizes(part, f"{name}/{as_name(key)}")
    elif space.shape is not None:
        yield name, prod(space.shape)
