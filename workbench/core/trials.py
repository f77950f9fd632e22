"""Checking a user's arrays of [episode, step, ...], and laying their steps end to end."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.observations import as_name

_RESERVED = (
    "observation",
    "hidden",
    "action",
    "reward",
    "frames",
    "value",
    "probabilities",
    "step",
)


def rows_of_trials(
    hidden: Any, signals: Mapping[str, Any], others: Mapping[str, Any], lengths: Any
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the lengths [episode] and the columns [row, ...] for `Episodes.from_trials`.

    `others` has the observations, the actions and the rewards by their columns' names, or None.
    """
    if isinstance(hidden, Mapping):
        raise WorkbenchError("hidden must be one array. Concatenate its groups along the last axis")
    states = _as_array("hidden", hidden)
    if states.ndim != 3 or not states.size:
        raise WorkbenchError(f"hidden must be [episode, step, neuron], and not {states.shape}")
    count, steps = states.shape[:2]
    if lengths is None:
        lengths = steps - np.isnan(states[:, ::-1]).all(axis=2).argmin(axis=1)
    lengths = _as_array("lengths", lengths)
    if lengths.shape != (count,) or not np.isin(lengths, range(1, steps + 1)).all():
        raise WorkbenchError(f"lengths must be {count} whole numbers from 1 to {steps}")
    is_real = np.arange(steps) < lengths[:, None]
    columns = {"hidden": states[is_real].astype(np.float32)}

    given = {name: values for name, values in others.items() if values is not None}
    for name, values in signals.items():
        if name in _RESERVED:
            raise WorkbenchError(f"A signal cannot be named {name!r}; choose another name")
        given[as_name(name)] = values
    for name, values in given.items():
        array = _as_array(name, values)
        is_one_number = name not in ("observation", "action")
        if name not in others and array.shape in ((count,), (count, 1)):
            array = np.broadcast_to(array.reshape(count, 1), is_real.shape)
        if array.shape[:2] != is_real.shape or (is_one_number and array[0, 0].size != 1):
            expected = "[episode, step]" if is_one_number else "[episode, step, ...]"
            raise WorkbenchError(
                f"{name} has the shape {array.shape}, but must be {expected} for {count} episodes "
                f"of {steps} steps, as hidden is. Check that hidden is [episode, step, neuron]"
            )
        columns[name] = array[is_real].astype(float).ravel() if is_one_number else array[is_real]
    for name in columns.keys() & {"hidden", *others}:
        if not np.isfinite(columns[name]).all():
            raise WorkbenchError(f"{name} has NaN or an infinite value within an episode")
    return lengths.astype(int), columns


def words_of_trials(signals: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Split a user's signals into those that hold words, as arrays, and all the others."""
    if not isinstance(signals, Mapping):
        raise WorkbenchError('signals must be a dict of arrays, such as {"cue": cues}')
    words, others = {}, {}
    for name, values in signals.items():
        if not _holds_words(values):
            others[name] = values
        elif name in (*_RESERVED, "seed", "length", "first_row", "terminated", "truncated"):
            raise WorkbenchError(f"A signal cannot be named {name!r}; choose another name")
        else:
            words[as_name(name)] = np.asarray(values, str)
    return words, others


def events_of_trials(
    events: Mapping[str, Any], lengths: np.ndarray, taken: Collection[str]
) -> dict[str, np.ndarray]:
    """Return each event's step [episode], with -1 where it was -1 or NaN. No name is `taken`."""
    if not isinstance(events, Mapping):
        raise WorkbenchError('events must be a dict of arrays, such as {"go": steps}')
    checked = {}
    for name, values in events.items():
        if not isinstance(name, str) or not name.strip() or name in taken:
            raise WorkbenchError(f"An event cannot be named {name!r}; choose another name")
        steps = _as_array(f"The event {name!r}", values).astype(float)
        steps[np.isnan(steps)] = -1
        if steps.shape != lengths.shape or not np.all(
            (steps == steps.round()) & (steps >= -1) & (steps < lengths)
        ):
            raise WorkbenchError(
                f"The event {name!r} must give a step within each of the {len(lengths)} episodes, "
                "counted from 0, or -1 where it does not happen"
            )
        checked[name] = steps.astype(int)
    return checked


def _holds_words(values: Any) -> bool:
    if hasattr(values, "detach"):
        return False
    array = values if isinstance(values, np.ndarray) else np.asarray(values, object)
    return array.size > 0 and all(isinstance(value, str) for value in array.flat)


def _as_array(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise WorkbenchError(
            f"{name} must be one array. Pad episodes of unequal length, and give their lengths"
        ) from error
    if array.dtype.kind not in "biuf":
        raise WorkbenchError(f"{name} must hold numbers, and not {array.dtype}")
    return array
