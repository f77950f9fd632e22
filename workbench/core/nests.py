"""Nests of arrays, and how a nested recurrent state becomes named groups of neurons.

A nest is an array, or a tuple, list, dict or dataclass of nests. None is a nest with no arrays.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.observations import as_name

Nest = Any


def map_arrays(change: Callable[..., Any], nest: Nest, *others: Nest) -> Nest:
    """Return a nest of the same structure, with `change(array, *other_arrays)` for each array."""
    children = _children(nest)
    if children is None:
        return change(nest, *others)
    siblings = [_children(other) or {} for other in others]
    changed = {
        key: map_arrays(change, child, *(sibling[key] for sibling in siblings))
        for key, child in children.items()
    }
    if isinstance(nest, Mapping):
        return changed if type(nest) is dict else _with_items(nest, changed)
    if isinstance(nest, tuple | list):
        return getattr(nest, "_make", type(nest))(changed.values())  # `_make` is a named tuple's
    return None if nest is None else dataclasses.replace(nest, **changed)


def leaves(nest: Nest, path: tuple[Any, ...] = ()) -> dict[tuple[Any, ...], Any]:
    """Return the arrays of a nest, each under the keys and indices that lead to it."""
    children = _children(nest)
    if children is None:
        return {path: nest}
    arrays: dict[tuple[Any, ...], Any] = {}
    for key, child in children.items():
        arrays |= leaves(child, (*path, key))
    return arrays


def as_array(values: Any) -> np.ndarray:
    """Convert a numpy, JAX or PyTorch array. Half-precision tensors become float32."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    try:
        array = values.numpy()
    except (TypeError, RuntimeError):  # it is bfloat16, on a GPU, or part of a graph
        array = (values.float() if values.element_size() == 2 else values).numpy(force=True)
    return np.asarray(array, np.float32 if array.dtype == np.float16 else None)


def group_names(letter: str, layers: int) -> list[str]:
    """Name the groups of a stack: ["h"] for one layer, and ["h1", "h2"] for two."""
    return [letter] if layers == 1 else [f"{letter}{layer + 1}" for layer in range(layers)]


@dataclasses.dataclass(frozen=True)
class _Part:
    """One array of a state, which has one group for each layer, or two if it is complex."""

    groups: Sequence[str]
    before: tuple[int, ...]  # the sizes of the axes before the episodes' axis, which count layers
    after: tuple[int, ...]
    is_complex: bool


class StateLayout:
    """Converts between a nested state and named groups of neurons, each [episode, unit].

    The axes before the episodes' axis count layers, and those after it are flattened. A complex
    number is two neurons.

    Args:
        one: The state of one episode.
        two: The state of two episodes. Its shapes show which axis of each array is the episodes'.
    """

    def __init__(self, one: Nest, two: Nest) -> None:
        self._template = one
        self._parts: dict[tuple[Any, ...], _Part] = {}
        doubled = leaves(two)
        for (path, leaf), name in zip(leaves(one).items(), _names(one), strict=True):
            array = as_array(leaf)
            shape, other = array.shape, np.shape(doubled.get(path, ()))
            axes = [k for k in range(len(shape)) if other == (*shape[:k], 2, *shape[k + 1 :])]
            if not axes or shape[axes[0]] != 1 or not array.size or array.dtype.kind not in "biufc":
                raise WorkbenchError(
                    f"The first state's {name} is {array.dtype} of shape {shape} for one episode, "
                    f"and has the shape {other} for two. It must be numbers, with one axis for "
                    "the episodes, such as [episode, unit]"
                )
            before, after = shape[: axes[0]], shape[axes[0] + 1 :]
            groups = group_names(name, math.prod(before))
            if is_complex := array.dtype.kind == "c":
                groups = [f"{group}_{part}" for group in groups for part in ("real", "imag")]
            self._parts[path] = _Part(groups, before, after, is_complex)
        names = [group for part in self._parts.values() for group in part.groups]
        if len(set(names)) < len(names):
            raise WorkbenchError(f"Two parts of the state have one name, among {', '.join(names)}")

    def to_groups(self, state: Nest, episodes: int) -> dict[str, np.ndarray]:
        """Flatten a batch's nested state, which must have the form of the initial state."""
        arrays = {path: as_array(leaf) for path, leaf in leaves(state).items()}
        shapes = {path: array.shape for path, array in arrays.items()}
        wanted = {path: (*part.before, episodes, *part.after) for path, part in self._parts.items()}
        if shapes != wanted:
            raise WorkbenchError(
                f"The policy was given a state of shape {_describe_shapes(wanted)}, and returned "
                f"{_describe_shapes(shapes)}. A state must keep the form of the first state, "
                "and a step function must return the new state alone"
            )
        groups: dict[str, np.ndarray] = {}
        for path, part in self._parts.items():
            layers = arrays[path].reshape(-1, episodes, math.prod(part.after))
            if part.is_complex:
                layers = np.stack([layers.real, layers.imag], 1).reshape(-1, *layers.shape[1:])
            groups.update(zip(part.groups, layers, strict=True))
        return groups

    def to_nest(
        self,
        groups: Mapping[str, np.ndarray],
        convert: Callable[[np.ndarray], Any] = np.asarray,
    ) -> Nest:
        """Undo `to_groups`. `convert` is applied to each new array, in the order of `leaves`."""
        parts = iter(self._parts.values())

        def rebuilt(_: Any) -> Any:
            part = next(parts)
            layers = np.array([groups[name] for name in part.groups])
            if part.is_complex:
                layers = layers[::2] + 1j * layers[1::2]
            return convert(layers.reshape(*part.before, layers.shape[1], *part.after))

        return map_arrays(rebuilt, self._template)


def _children(nest: Nest) -> Mapping[Any, Nest] | None:
    """Return the members of a container by key or by index, or None for an array."""
    if isinstance(nest, np.ndarray) or hasattr(nest, "__dlpack__"):  # the usual case, and quick
        return None
    if isinstance(nest, tuple | list):
        return dict(enumerate(nest))
    if isinstance(nest, Mapping):
        return nest
    if dataclasses.is_dataclass(nest) and not isinstance(nest, type):
        return {field.name: getattr(nest, field.name) for field in dataclasses.fields(nest)}
    return {} if nest is None else None


def _with_items(mapping: Any, items: dict[Any, Nest]) -> Any:
    """Keep the class of a user's own dict, which may give its items as attributes."""
    if not isinstance(mapping, dict):
        return items
    changed = copy(mapping)
    changed.update(items)
    return changed


def _names(nest: Nest) -> list[str]:
    """Name each array: h alone, h and c in a pair, h1, c1, h2, c2 in a list of pairs, or by key."""
    children = _children(nest)
    if children is None:
        return ["h"]
    is_array = [_children(child) is None for child in children.values()]
    keys = getattr(nest, "_fields", None if isinstance(nest, tuple | list) else children)
    if keys is None and all(is_array):
        count = len(children)
        return ["h", "c"][:count] if count <= 2 else [f"s{index}" for index in range(count)]
    if keys is None:
        return [f"{name}{n + 1}" for n, child in children.items() for name in _names(child)]
    return [
        as_name(key) if alone else f"{as_name(key)}_{name}"
        for key, child, alone in zip(keys, children.values(), is_array, strict=True)
        for name in _names(child)
    ]


def _describe_shapes(shapes: Mapping[tuple[Any, ...], tuple[int, ...]]) -> str:
    return ", ".join(
        f"{'.'.join(map(str, path))}: {list(shape)}".removeprefix(": ")
        for path, shape in shapes.items()
    )
