"""Observations of any Gymnasium space, as batches and as named arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

OBSERVATION = "observation"

Observations = Any  # an array [episode, ...], or a dict or a tuple of them as in the space


def stack_observations(observations: Sequence[Any]) -> Observations:
    """Stack one observation from each episode, so that every array has an episode axis."""
    first = observations[0]
    if isinstance(first, Mapping):
        return {key: stack_observations([seen[key] for seen in observations]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stack_observations, zip(*observations, strict=True)))
    return np.array(observations)


def named_arrays(observations: Observations, name: str = OBSERVATION) -> dict[str, np.ndarray]:
    """Return a batch's numeric arrays, named "observation" or such as "observation/image".

    Text, such as MiniGrid's mission, is left out.
    """
    if isinstance(observations, np.ndarray):
        return {name: observations} if observations.dtype.kind in "biuf" else {}
    parts = observations.items() if isinstance(observations, Mapping) else enumerate(observations)
    arrays: dict[str, np.ndarray] = {}
    for key, part in parts:
        arrays |= named_arrays(part, f"{name}/{as_name(key)}")
    return arrays


def as_name(key: object) -> str:
    """Turn a user's key into a name for HDF5, in which a slash would begin a group."""
    name = str(key).replace("/", ".").replace("\0", "")
    return name if name.strip(". ") else f"({name})"


def is_observation(name: str) -> bool:
    """Whether this is the name of the observation, or of a part of it."""
    return name.partition("/")[0] == OBSERVATION
