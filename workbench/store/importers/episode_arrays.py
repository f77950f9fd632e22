"""Telling what named arrays are, and making episodes of them."""

import re
from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.episodes import (
    Episodes,
    UnitGroup,
)
from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, as_name, is_observation
from workbench.core.signals import MOST_NUMBERS, OWN_COLUMNS
from workbench.store.importers.episode_layouts import (
    OF_STEPS,
    Table,
    end_to_end,
    has_role,
    is_padded,
    leave_out,
    misfit,
    padded,
)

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
        leading = next((name for role in OF_STEPS for name in arrays if has_role(name, role)), None)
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

        if not facts and is_padded(arrays, lengths):
            pieces = padded(path, self.remarks, arrays, arrays[leading].shape[:2], lengths)
        else:
            pieces = end_to_end(
                path, self.remarks, arrays, arrays[leading].shape[0], lengths, bool(facts)
            )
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
                leave_out(self.remarks, name, "it is no array of numbers")
            elif role in arrays:
                raise WorkbenchError(f"{path} has both {names[role]} and {name}; keep one of them")
            elif not role.startswith("episodes/"):
                arrays[role], names[role] = array, name
        return arrays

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
                    raise misfit(path, name, rows.shape, length)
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
            leave_out(self.remarks, name, "it repeats the observations")
            return {}
        if flat.shape[1] > MOST_NUMBERS:
            leave_out(self.remarks, name, f"a signal has at most {MOST_NUMBERS} numbers")
            return {}
        name = as_name(re.sub(r"^infos?/", "", name))
        name = f"env_{name}" if name in OWN_COLUMNS else name
        names = [name] if flat.shape[1] == 1 else [f"{name}_{n}" for n in range(flat.shape[1])]
        self.signals.update(dict.fromkeys(names))
        return dict(zip(names, flat.T.astype(float), strict=True))
