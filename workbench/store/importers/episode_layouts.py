"""Cutting arrays into episodes. The arrays are named by their roles, as `role_of` gives them."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.episodes import MOST_EPISODE_BYTES, MOST_STEPS, too_large_episode
from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, is_observation

Table = Mapping[str, Any]  # arrays that have a shape and a dtype, and can be sliced
Remarks = dict[str, None]  # sentences on what was assumed or left out, each once

ENDINGS = ("terminated", "truncated", "done")
OF_STEPS = ("reward", "action", "hidden", OBSERVATION)  # the first that is there counts the steps


def end_to_end(
    path: Path, remarks: Remarks, arrays: dict[str, Any], rows: int, lengths: Any, is_group: bool
) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
    """Each episode's columns, from arrays of [row, ...], with how many episodes there are."""
    if lengths is not None and len(lengths) == rows and lengths.sum() != rows:
        arrays["length"], lengths = lengths, None  # a signal, such as a pole's
    if "mask" in arrays and not np.all(arrays["mask"][:]):
        raise WorkbenchError(
            f"The mask in {path} could mark padding or the ends of episodes. Remove the padded "
            "rows, or save dones in its place"
        )
    edges = _edges(path, remarks, arrays, rows, lengths)
    count = len(edges) - 1
    if count == 1 and not is_group and not arrays.keys() & {"id", "first", *ENDINGS}:
        remarks["Nothing marks the ends of episodes, so a file is one episode."] = None
    for name, array in arrays.items():
        if is_observation(name) and array.shape[0] == rows + 1 and count > 1:
            arrays[name] = array[:rows]  # a buffer's very last observation
    _drop_misfits(path, remarks, arrays, (rows,), (rows + count,))
    for index, (first, end) in enumerate(pairwise(edges)):
        _require_size(path, end - first, [array.shape[1:] for array in arrays.values()])
        # An array with each episode's last observation is one row further on with each.
        plain, shifted = slice(first, end), slice(first + index, end + index)
        columns = {
            name: array[shifted if array.shape[0] > rows else plain]
            for name, array in arrays.items()
        }
        yield count, columns


def _edges(
    path: Path, remarks: Remarks, arrays: dict[str, Any], rows: int, lengths: Any
) -> list[int]:
    """The first row of each episode, and then the number of rows."""
    if lengths is not None:
        if lengths.sum() != rows or lengths.min() < 1 or (lengths % 1).any():
            raise WorkbenchError(
                f"The episodes' lengths in {path} add up to {lengths.sum():,.0f}, "
                f"but it has {rows:,} steps"
            )
        return [0, *np.cumsum(lengths).astype(int).tolist()]
    marks = {}
    for name in ("id", "first", *ENDINGS):
        if name in arrays:
            if prod(arrays[name].shape) != rows:
                raise misfit(path, name, arrays[name].shape, rows)
            marks[name] = np.asarray(arrays[name][:]).ravel()
    ends = np.zeros(rows, bool)
    for name in marks.keys() & ENDINGS:
        ends |= marks[name] != 0
    if "id" in marks:
        inner = np.flatnonzero(np.diff(marks["id"])) + 1
    elif "first" in marks:
        inner = np.flatnonzero(marks["first"][1:]) + 1
    else:
        inner = np.flatnonzero(ends[:-1]) + 1
    if "id" in marks and len(np.unique(marks["id"])) <= len(inner):
        raise WorkbenchError(
            f"The rows of an episode in {path} are not together, as when several environments "
            "take turns. Sort them by episode"
        )
    if "first" in marks and not ends.any():
        remarks["Nothing says whether the last episode ended; it is counted."] = None
    if len(inner) and ends[inner - 1].all() and not ends[-1]:  # its return would be too low
        unfinished = rows - inner[-1]
        remarks[f"The last {unfinished:,} steps end no episode, and were left out."] = None
        return [0, *inner.tolist()]
    return [0, *inner.tolist(), rows]


def padded(
    path: Path, remarks: Remarks, arrays: dict[str, Any], shape: tuple[int, ...], lengths: Any
) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
    """As `end_to_end`, from arrays of [episode, step, ...]."""
    count, steps = shape
    for name, array in arrays.items():
        if array.shape == (steps,) != (count,) and not re.match(r"(?i)t$|time|step", name):
            raise WorkbenchError(
                f"In {path}, {name} has a number for each of the {steps:,} columns, so time "
                "may be the first axis. Save the arrays as [episode, step]"
            )
    for name in [name for name, array in arrays.items() if array.shape == (count,)]:
        values = np.asarray(arrays[name][:])  # such as a trial's condition
        arrays[name] = np.broadcast_to(values[:, None], shape)
    _drop_misfits(path, remarks, arrays, (count, steps), (count, steps + 1))
    _require_size(path, steps, [array.shape[2:] for array in arrays.values()])
    if lengths is None:
        lengths = _padded_lengths(path, arrays, count, steps)
    if len(lengths) != count or lengths.min() < 1 or lengths.max() > steps:
        raise _unclear_axes(path, shape)
    remarks[
        f"The arrays were read as [episode, step]: {count:,} episodes of up to {steps:,} "
        "steps. If time is their first axis, transpose them."
    ] = None
    for index, length in enumerate(lengths.astype(int)):
        yield count, {name: array[index, :length] for name, array in arrays.items()}


def _drop_misfits(
    path: Path,
    remarks: Remarks,
    arrays: dict[str, Any],
    axes: tuple[int, ...],
    longer: tuple[int, ...],
) -> None:
    """An array must begin with `axes`, or with `longer` if it goes on after the last action."""
    for name, array in list(arrays.items()):
        found = array.shape[: len(axes)]
        if found == longer and name in ("hidden", "cell"):
            raise WorkbenchError(
                f"The hidden states in {path} have one more row than an episode has steps. "
                "Keep those that were computed from each step's observation"
            )
        if found == axes or (found == longer and name != "action"):
            continue
        if any(has_role(name, role) for role in (*OF_STEPS, "cell")):
            raise misfit(path, name, array.shape, " × ".join(map(str, axes)))
        leave_out(remarks, name, "it has no row for each step")
        del arrays[name]


def has_role(name: str, role: str) -> bool:
    """Such as "observation/image" for "observation"."""
    return name.partition("/")[0] == role


def is_padded(arrays: Table, lengths: Any) -> bool:
    """Whether the arrays have an axis for the episodes, as well as one for the steps."""
    for name in ("reward", *ENDINGS, "first", "mask"):
        if name in arrays:
            return bool(len(arrays[name].shape) > 1 and arrays[name].shape[1] > 1)
    shape: Any = arrays["hidden"].shape if "hidden" in arrays else ()
    if len(shape) < 3 or shape[1] == 1 or (lengths is not None and lengths.sum() == shape[0]):
        return False  # a second axis is then that of the layers
    return "id" not in arrays or len(np.unique(arrays["id"][:])) == shape[0]


def _padded_lengths(path: Path, arrays: Table, count: int, steps: int) -> np.ndarray:
    """From a mask, or from where each row ends. A row that goes on after an end is refused."""

    def marks(name: str) -> np.ndarray:
        return np.asarray(arrays[name][:, :steps], bool).reshape(count, steps)

    if "mask" in arrays:
        valid = marks("mask")
        if (valid[:, 1:] > valid[:, :-1]).any():
            raise _unclear_axes(path, (count, steps))
        return np.asarray(valid.sum(axis=1))
    if "first" in arrays and marks("first")[:, 1:].any():
        raise _unclear_axes(path, (count, steps))
    if not (endings := [marks(name) for name in ENDINGS if name in arrays]):
        values = next(arrays[name] for role in OF_STEPS for name in arrays if has_role(name, role))
        firsts = np.array([np.reshape(values[row], (steps, -1))[:, 0] for row in range(count)])
        return np.asarray(steps - np.isnan(firsts[:, ::-1]).argmin(axis=1))  # less any NaN padding
    ended = np.any(endings, axis=0)
    lengths = ended.argmax(axis=1) + 1
    after = np.arange(steps) >= lengths[:, None]
    rewards = np.asarray(arrays["reward"][:]).reshape(count, -1) if "reward" in arrays else 0
    earns_later = (after & (np.nan_to_num(rewards) != 0)).any()
    ends_again = len(np.unique(ended[after])) > 1  # padding is all true or all false
    if not ended.any(axis=1).all() or earns_later or ends_again:
        raise _unclear_axes(path, (count, steps))
    return np.asarray(lengths)


def _require_size(path: Path, steps: int, row_shapes: list[tuple[int, ...]]) -> None:
    if steps > MOST_STEPS:
        raise WorkbenchError(
            f"{path} has an episode of {steps:,} steps; the limit is {MOST_STEPS:,}. "
            "An array named dones or lengths says where episodes end"
        )
    if steps * sum(map(prod, row_shapes)) > MOST_EPISODE_BYTES:
        raise too_large_episode()


def misfit(path: Path, name: str, shape: tuple[int, ...], steps: object) -> WorkbenchError:
    return WorkbenchError(
        f"In {path}, {name} has the shape {shape}, which does not fit {steps} steps"
    )


def _unclear_axes(path: Path, shape: tuple[int, ...]) -> WorkbenchError:
    return WorkbenchError(
        f"The arrays in {path} begin with the axes {shape}, but each row is not one whole episode. "
        "They may be [step, environment]. Save them as [episode, step] with their lengths, or end "
        "to end with dones"
    )


def leave_out(remarks: Remarks, name: str, why: str) -> None:
    remarks[f"{name} was left out, since {why}."] = None
