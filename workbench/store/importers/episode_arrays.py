"""Telling what named arrays are, and cutting them into episodes."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.episodes import (
    MOST_EPISODE_BYTES,
    MOST_STEPS,
    Episodes,
    UnitGroup,
    too_large_episode,
)
from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, as_name, is_observation
from workbench.core.signals import MOST_NUMBERS, OWN_COLUMNS

Table = Mapping[str, Any]  # arrays that have a shape and a dtype, and can be sliced

# What an array is, by its name in lower case without a plural s, underscores or spaces.
_ROLES = {
    OBSERVATION: "observation obs ob",
    "action": "action act ac",
    "reward": "reward rew",
    "hidden": "hidden hiddenstate rnnstate recurrentstate lstmstate activation activity h hx",
    "cell": "cell cellstate c cx",
    "terminated": "termination terminated terminal isterminal",
    "truncated": "truncation truncated timeout",
    "done": "done islast",
    "first": "episodestart isfirst",
    "id": "episode episodeid episodeindex",
    "length": "length episodelength eplength eplen seqlen",
    "mask": "mask valid",
    "seed": "seed episodeseed",
    "value": "value",
    "probabilities": "probabilitie prob actionprob actionprobabilitie",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_ENDINGS = ("terminated", "truncated", "done")
_OF_STEPS = ("reward", "action", "hidden", OBSERVATION)  # the first that is there counts the steps


def role_of(name: str) -> str:
    """Such as "action" for "Actions" and "observation/image" for "obs/image"; else the name."""
    if name.startswith("episodes/"):  # as in our own files
        return {"episodes/length": "length", "episodes/seed": "seed"}.get(name, name)
    first, slash, rest = name.removeprefix("steps/").partition("/")
    word = re.sub(r"[ _-]", "", first.lower())
    role = _ROLE_OF.get(word) or _ROLE_OF.get(word.removesuffix("s"))
    if role == OBSERVATION and slash:
        return f"{role}/{rest.replace('_index_', '')}"
    return role if role and not slash else name.removeprefix("steps/")


def has_episodes(shapes: Mapping[str, tuple[int, ...]]) -> bool:
    """Whether arrays of these names and shapes are episodes, and not a log or a model's weights."""
    roles = {role_of(name).partition("/")[0]: shape for name, shape in shapes.items() if shape}
    return (
        len(roles.get("hidden", ())) > 1
        or {"action", "reward"} <= roles.keys()
        or (OBSERVATION in roles and bool({"action", "reward"} & roles.keys()))
    )


class EpisodeReader:
    """Reads tables of arrays as episodes.

    Attributes:
        signals: The names of the further numbers that it has found for each step.
        remarks: Sentences on what it has assumed or left out.
    """

    def __init__(self) -> None:
        self.signals: dict[str, None] = {}
        self.remarks: dict[str, None] = {}
        self._units: list[UnitGroup] | None = None

    def episodes(self, path: Path, table: Table, facts: Mapping[str, Any]) -> Iterator[Episodes]:
        """`facts` is empty unless the table is a group, whose single numbers it then has."""
        arrays = self._by_role(path, table)
        leading = next((name for role in _OF_STEPS for name in arrays if _is(name, role)), None)
        if leading is None or not prod(arrays[leading].shape):
            raise WorkbenchError(f"{path} has an episode with no steps")
        lengths = arrays.pop("length", None)
        lengths = None if lengths is None else np.asarray(lengths[:]).ravel()
        seeds: Any = np.asarray(arrays.pop("seed")[:]).ravel() if "seed" in arrays else []
        if isinstance(facts.get("seed"), int | np.integer):
            seeds = [facts["seed"]]

        for name, value in facts.items():
            if name != "seed":
                arrays[f"info/{name}"] = np.full(arrays[leading].shape[0], value)

        if not facts and _is_padded(arrays, lengths):
            pieces = self._padded(path, arrays, arrays[leading].shape[:2], lengths)
        else:
            pieces = self._end_to_end(path, arrays, arrays[leading].shape[0], lengths, bool(facts))
        for index, (count, columns) in enumerate(pieces):
            episode = self._episode(path, columns)
            seed = {"seed": np.array([seeds[index]])} if len(seeds) == count else {}
            yield Episodes(
                episode.lengths, episode.steps, seed | {**episode.episodes}, episode.units
            )

    def _by_role(self, path: Path, table: Table) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        names: dict[str, str] = {}
        for name, array in table.items():
            role = role_of(name)
            if array.dtype.kind not in "biuf" or not array.shape:
                self._leave_out(name, "it is no array of numbers")
            elif role in arrays:
                raise WorkbenchError(f"{path} has both {names[role]} and {name}; keep one of them")
            elif not role.startswith("episodes/"):
                arrays[role], names[role] = array, name
        return arrays

    def _end_to_end(
        self, path: Path, arrays: dict[str, Any], rows: int, lengths: Any, is_group: bool
    ) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Each episode's columns, from arrays of [row, ...], with how many episodes there are."""
        if lengths is not None and len(lengths) == rows and lengths.sum() != rows:
            arrays["length"], lengths = lengths, None  # a signal, such as a pole's
        if "mask" in arrays and not np.all(arrays["mask"][:]):
            raise WorkbenchError(
                f"The mask in {path} could mark padding or the ends of episodes. Remove the padded "
                "rows, or save dones in its place"
            )
        edges = self._edges(path, arrays, rows, lengths)
        count = len(edges) - 1
        if count == 1 and not is_group and not arrays.keys() & {"id", "first", *_ENDINGS}:
            self.remarks["Nothing marks the ends of episodes, so a file is one episode."] = None
        for name, array in arrays.items():
            if is_observation(name) and array.shape[0] == rows + 1 and count > 1:
                arrays[name] = array[:rows]  # a buffer's very last observation
        self._drop_misfits(path, arrays, (rows,), (rows + count,))
        for index, (first, end) in enumerate(pairwise(edges)):
            _require_size(path, end - first, [array.shape[1:] for array in arrays.values()])
            # An array with each episode's last observation is one row further on with each.
            rows_of = {True: slice(first + index, end + index), False: slice(first, end)}
            yield count, {name: a[rows_of[a.shape[0] > rows]] for name, a in arrays.items()}

    def _edges(self, path: Path, arrays: dict[str, Any], rows: int, lengths: Any) -> list[int]:
        """The first row of each episode, and then the number of rows."""
        if lengths is not None:
            if lengths.sum() != rows or lengths.min() < 1 or (lengths % 1).any():
                raise WorkbenchError(
                    f"The episodes' lengths in {path} add up to {lengths.sum():,.0f}, "
                    f"but it has {rows:,} steps"
                )
            return [0, *np.cumsum(lengths).astype(int).tolist()]
        marks = {}
        for name in ("id", "first", *_ENDINGS):
            if name in arrays:
                if prod(arrays[name].shape) != rows:
                    raise _misfit(path, name, arrays[name].shape, rows)
                marks[name] = np.asarray(arrays[name][:]).ravel()
        ends = np.zeros(rows, bool)
        for name in marks.keys() & _ENDINGS:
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
            self.remarks["Nothing says whether the last episode ended; it is counted."] = None
        if len(inner) and ends[inner - 1].all() and not ends[-1]:  # its return would be too low
            unfinished = rows - inner[-1]
            self.remarks[f"The last {unfinished:,} steps end no episode, and were left out."] = None
            return [0, *inner.tolist()]
        return [0, *inner.tolist(), rows]

    def _padded(
        self, path: Path, arrays: dict[str, Any], shape: tuple[int, ...], lengths: Any
    ) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Likewise, from arrays of [episode, step, ...]."""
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
        self._drop_misfits(path, arrays, (count, steps), (count, steps + 1))
        _require_size(path, steps, [array.shape[2:] for array in arrays.values()])
        if lengths is None:
            lengths = _padded_lengths(path, arrays, count, steps)
        if len(lengths) != count or lengths.min() < 1 or lengths.max() > steps:
            raise _unclear_axes(path, shape)
        self.remarks[
            f"The arrays were read as [episode, step]: {count:,} episodes of up to {steps:,} "
            "steps. If time is their first axis, transpose them."
        ] = None
        for index, length in enumerate(lengths.astype(int)):
            yield count, {name: array[index, :length] for name, array in arrays.items()}

    def _drop_misfits(
        self, path: Path, arrays: dict[str, Any], axes: tuple[int, ...], longer: tuple[int, ...]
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
            if any(_is(name, role) for role in (*_OF_STEPS, "cell")):
                raise _misfit(path, name, array.shape, " × ".join(map(str, axes)))
            self._leave_out(name, "it has no row for each step")
            del arrays[name]

    def _episode(self, path: Path, columns: dict[str, np.ndarray]) -> Episodes:
        length = len(next(iter(columns.values())))
        facts = {"reward": np.array([np.nan])}
        steps = {}
        groups = {}
        for name, rows in columns.items():
            flat = rows.reshape(length, -1)
            if name in ("reward", "action", "hidden", "cell") and not np.isfinite(rows).all():
                raise WorkbenchError(f"{path} has a {name} that is NaN or infinite")
            if name == "reward":
                if flat.shape[1] != 1:
                    raise _misfit(path, name, rows.shape, length)
                steps[name] = flat[:, 0].astype(float)
                facts[name] = np.array([steps[name].sum()])
            elif name in ("hidden", "cell"):
                groups["c" if name == "cell" else "h"] = flat
            elif name in ("terminated", "truncated"):
                facts[name] = np.array([bool(flat[-1].any())])
            elif name in ("action", "value", "probabilities") or is_observation(name):
                steps[name] = rows
            elif name not in ("done", "first", "id", "mask"):
                steps |= self._as_signals(name, flat)

        units = [UnitGroup(name, groups[name].shape[1]) for name in ("h", "c") if name in groups]
        if "h" not in groups:  # then c was a signal
            steps |= self._as_signals("c", groups["c"]) if groups else {}
            units = []
        if self._units not in (None, units):
            raise WorkbenchError(f"The episodes in {path} have hidden states of different sizes")
        self._units = units
        if units:
            steps["hidden"] = np.hstack([groups[group.name] for group in units])
        return Episodes(np.array([length]), steps, facts, units)

    def _as_signals(self, name: str, flat: np.ndarray) -> dict[str, np.ndarray]:
        if re.match(r"(?i)next[ _]?(obs|state)", name):
            self._leave_out(name, "it repeats the observations")
            return {}
        if flat.shape[1] > MOST_NUMBERS:
            self._leave_out(name, f"a signal has at most {MOST_NUMBERS} numbers")
            return {}
        name = as_name(re.sub(r"^infos?/", "", name))
        name = f"env_{name}" if name in OWN_COLUMNS else name
        names = [name] if flat.shape[1] == 1 else [f"{name}_{n}" for n in range(flat.shape[1])]
        self.signals.update(dict.fromkeys(names))
        return dict(zip(names, flat.T.astype(float), strict=True))

    def _leave_out(self, name: str, why: str) -> None:
        self.remarks[f"{name} was left out, since {why}."] = None


def _is(name: str, role: str) -> bool:
    return name.partition("/")[0] == role


def _is_padded(arrays: Table, lengths: Any) -> bool:
    """Whether the arrays have an axis for the episodes, as well as one for the steps."""
    for name in ("reward", *_ENDINGS, "first", "mask"):
        if name in arrays:
            return len(shape := arrays[name].shape) > 1 and shape[1] > 1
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
    if not (endings := [marks(name) for name in _ENDINGS if name in arrays]):
        values = next(arrays[name] for role in _OF_STEPS for name in arrays if _is(name, role))
        firsts = np.array([np.reshape(values[row], (steps, -1))[:, 0] for row in range(count)])
        return np.asarray(steps - np.isnan(firsts[:, ::-1]).argmin(axis=1))  # less any NaN padding
    ended = np.any(endings, axis=0)
    lengths = ended.argmax(axis=1) + 1
    after = np.arange(steps) >= lengths[:, None]
    rewards = np.asarray(arrays["reward"][:]).reshape(count, -1) if "reward" in arrays else 0
    goes_on = (after & (np.nan_to_num(rewards) != 0)).any() or (after & ended).any() != (
        after.any() and ended[after].all()
    )
    if not ended.any(axis=1).all() or goes_on:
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


def _misfit(path: Path, name: str, shape: tuple[int, ...], steps: object) -> WorkbenchError:
    return WorkbenchError(
        f"In {path}, {name} has the shape {shape}, which does not fit {steps} steps"
    )


def _unclear_axes(path: Path, shape: tuple[int, ...]) -> WorkbenchError:
    return WorkbenchError(
        f"The arrays in {path} begin with the axes {shape}, but each row is not one whole episode. "
        "They may be [step, environment]. Save them as [episode, step] with their lengths, or end "
        "to end with dones"
    )
