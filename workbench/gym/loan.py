"""Playing in a user's own instance of an environment, and giving it back as it was.

A copy would not do. Copies of Box2D and MuJoCo tasks forget what was set after they were made,
and a wrapper's or a signal's function may refer to the original.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from enum import Enum
from functools import partial
from inspect import isclass, ismodule, isroutine
from pathlib import PurePath
from typing import Any

import numpy as np

from workbench.gym.wrappers import STATISTICS, Env, layers_of

_CONSTANTS = (type(None), int, float, complex, str, bytes, range, slice, partial, Enum, PurePath)
_MOST_OBJECTS = 100_000
_MOST_ARRAY_BYTES = 16 * 2**20  # a larger array is taken for data that the task only reads


class Loan:
    """The user's environment, with a copy of its running statistics as they are now."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self._statistics = [
            (layer, name, deepcopy(getattr(layer, name)))
            for layer in layers_of(env)
            for kind, name in STATISTICS.items()
            if isinstance(layer, kind)
        ]

    @contextmanager
    def borrow(self) -> Iterator[None]:
        """Lend the environment, then restore its wrappers, its generator and its current episode.

        A simulator that keeps its state outside Python needs a `reset` before its next step.
        """
        *wrappers, task = layers = layers_of(self.env)
        saved = _Snapshot(layers)
        if not saved.add(vars(task)):  # half of its state put back would not fit the other half
            saved = _Snapshot(layers)
            generator = {
                name: getattr(task, name, None) for name in ("_np_random", "_np_random_seed")
            }
            saved.add(generator)
            saved.undo.append(partial(vars(task).update, generator))
        for wrapper in wrappers:
            saved.add(vars(wrapper))
        for layer, name, statistics in self._statistics:
            setattr(layer, name, statistics)
        try:
            yield
        finally:
            for undo in saved.undo:
                undo()


class _Snapshot:
    """The contents of mutable Python objects, which `undo` puts back in place."""

    def __init__(self, left_out: list[Any]) -> None:
        self.undo: list[Callable[[], object]] = []
        self._seen = set(map(id, left_out))

    def add(self, top: object) -> bool:
        """Save an object and all that it holds. False means that some of it could not be saved."""
        waiting, is_whole = [top], True
        while waiting and len(self._seen) < _MOST_OBJECTS:
            value = waiting.pop()
            if isinstance(value, (*_CONSTANTS, np.generic, np.dtype)) or id(value) in self._seen:
                continue
            self._seen.add(id(value))
            if (members := self._save(value)) is None:
                is_whole = False
            waiting += members or ()
        return is_whole and not waiting

    def _save(self, value: Any) -> list[Any] | None:
        """Save one object, and return those that it holds; None if its state is out of reach."""
        if isinstance(value, dict):
            self.undo += [value.clear, partial(value.update, dict(value))]
            return list(value.values())
        if isinstance(value, list | deque | set):
            refill = value.update if isinstance(value, set) else value.extend
            self.undo += [value.clear, partial(refill, list(value))]
            return list(value)
        if isinstance(value, tuple | frozenset):
            return list(value)
        if isinstance(value, np.ndarray):
            if value.flags.writeable and value.nbytes <= _MOST_ARRAY_BYTES:
                self.undo.append(partial(np.copyto, value, value.copy()))
            return list(value.flat) if value.dtype == object else []
        if isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self.undo.append(partial(setattr, bits, "state", bits.state))
        elif isinstance(value, np.random.RandomState):
            self.undo.append(partial(value.set_state, value.get_state(legacy=False)))
        elif isinstance(value, random.Random):
            self.undo.append(partial(value.setstate, value.getstate()))
        elif not (isroutine(value) or isclass(value) or ismodule(value)):
            constructor: object = type(value).__new__  # a compiled class has one of its own
            is_python = constructor is object.__new__ and hasattr(value, "__dict__")
            return [vars(value)] if is_python else None
        return []
