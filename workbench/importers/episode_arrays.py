"""Making episodes of a file's named arrays."""

import re
from collections.abc import Iterator, Mapping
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
from workbench.core.observations import as_name, is_observation
from workbench.core.progress import format_count
from workbench.core.signals import MOST_NUMBERS, OWN_COLUMNS
from workbench.importers.episode_ends import EpisodeCuts, Span, cut_into_episodes
from workbench.importers.episode_layouts import TIME, streams_of
from workbench.importers.episode_questions import MEANINGS, Answers
from workbench.importers.episode_roles import (
    ENDINGS,
    NEXT_OBSERVATION,
    OF_STEPS,
    has_role,
    roles_of,
)
from workbench.importers.episode_streams import Streams, Table
from workbench.store.finding import in_natural_order

_MARKS = (*ENDINGS, "first", "id", "mask")
_OUTCOMES = ("reward", "terminated", "truncated")  # which an episode also has as a whole


class EpisodeReader:
    """Reads tables of arrays as episodes.

    Attributes:
        signals: The names of the further numbers that it has found for each step.
        seeds: The seed of each episode so far, or -1 where the file has none.
        remarks: Sentences on how the arrays were read, and on what was left out.
    """

    def __init__(self, answers: Answers) -> None:
        self.signals: dict[str, None] = {}
        self.seeds: list[int] = []
        self.remarks: dict[str, None] = {}
        self._answers = answers
        self._units: list[UnitGroup] | None = None

    def episodes(self, path: Path, table: Table, facts: Mapping[str, Any]) -> Iterator[Episodes]:
        """Yield a table's episodes. `facts` has an HDF5 group's single numbers, or is empty."""
        arrays = self._by_role(path, table)
        sizes = [prod(arrays[n].shape) for n in arrays for role in OF_STEPS if has_role(n, role)]
        if not sizes or not all(sizes):
            raise WorkbenchError(f"{path} has an episode with no steps")
        answers = self._answers
        streams = streams_of(path, arrays, answers.layout or ("flat" if facts else None))
        self._require_fit(path, streams)
        if facts.get("num_samples") == streams.steps and answers.dones is None:  # robomimic
            cut = EpisodeCuts([Span(0, 0, streams.steps)], [])
        else:
            cut = cut_into_episodes(path, streams, answers, bool(facts))
        if not cut.episodes:
            raise WorkbenchError(f"No episode in {path} is whole")
        self._describe(streams, cut, bool(facts))

        seeds = np.ravel(arrays["seed"] if "seed" in arrays else facts.get("seed", [])).tolist()
        fit = len(seeds) == len(cut.episodes) and all(seed % 1 == 0 for seed in seeds)
        self.seeds += map(int, seeds) if fit else [-1] * len(cut.episodes)
        conditions = {f"info/{n}": facts[n] for n in facts if n not in ("seed", "num_samples")}
        for columns in self._columns(path, streams, cut):
            length = len(columns[streams.main[0]])
            constants = {name: np.full(length, value) for name, value in conditions.items()}
            yield self._episode(path, columns | constants, length)

    def _by_role(self, path: Path, table: Table) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        names: dict[str, str] = {}
        roles = roles_of({name: table[name].shape for name in table}, self._answers.arrays)
        for name, array in table.items():
            role = roles[name]
            if array.dtype.kind not in "biuf" or not array.shape:
                self._leave_out(name, "it is no array of numbers")
            elif role in arrays:
                raise WorkbenchError(
                    f"{path} has both {names[role]} and {name}. Choose with --array {role}=NAME"
                )
            elif not role.startswith("episodes/"):
                arrays[role], names[role] = array, name
        return arrays

    def _require_fit(self, path: Path, streams: Streams) -> None:
        """Refuse rewards and marks that are not one number for each step, before any is read."""
        for name in streams.arrays.keys() & {"reward", *_MARKS}:
            is_of_streams = streams.axes == 2 and streams.arrays[name].shape == (streams.count,)
            is_single = streams.has_steps(name) and streams.width_of(name) == 1
            if not is_of_streams and not is_single:
                raise _misfit(path, name, streams)
        if not streams.has_steps(streams.main[0]) or not streams.steps:
            raise _misfit(path, streams.main[0], streams)

    def _describe(self, streams: Streams, cut: EpisodeCuts, is_group: bool) -> None:
        if streams.layout != "flat":
            layout = MEANINGS["layout"][streams.layout].partition(", as")[0]
            self.remarks[f"The arrays were read as {layout}."] = None
        elif len(cut.episodes) == 1 and not is_group and not streams.arrays.keys() & _MARKS:
            self.remarks["Nothing marks the ends of episodes, so a file is one episode."] = None
        if cut.dones == "starts":
            self.remarks["The dones mark each episode's first step."] = None
        if cut.dones == "autoreset":
            self.remarks["The row after each end is a reset and no step, and was left out."] = None
        if steps := sum(span.length for span in cut.unfinished):
            self.remarks[f"{steps:,} steps make no whole episode, and were left out."] = None

    def _columns(
        self, path: Path, streams: Streams, cut: EpisodeCuts
    ) -> Iterator[dict[str, np.ndarray]]:
        """Yield each episode's arrays as [step, ...]. A return is named "episodes/reward"."""
        arrays = dict(streams.arrays)
        arrays.pop("seed", None)
        if "length" in arrays and (not streams.has_steps("length") or streams.steps == 1):
            del arrays["length"]
        if cut.dones == "starts":  # they are then those of the episode before
            arrays = {name: arrays[name] for name in arrays if name not in ENDINGS}
        of_steps, of_streams, shared, with_last = [], {}, {}, []
        for name, array in arrays.items():
            count, steps = streams.size_of(name)
            is_longer = count == streams.count and steps > streams.steps
            if is_longer and name in ("hidden", "cell"):
                raise WorkbenchError(
                    f"The hidden states in {path} have one more row than an episode has steps. "
                    "Keep those that were computed from each step's observation"
                )
            is_list = streams.axes == 2 and len(array.shape) == 1 and name not in streams.main
            if streams.has_steps(name) and not (is_longer and has_role(name, "action")):
                of_steps.append(name)
            elif (
                streams.axes == 1
                and steps == streams.steps + len(cut.episodes)
                and name != "action"
            ):
                with_last.append(name)
            elif is_list and array.shape == (streams.count,) and not TIME.match(name):
                of_streams[name] = np.asarray(array)
            elif is_list and array.shape == (streams.steps,):
                shared[name] = np.asarray(array)
            elif TIME.match(name) or any(has_role(name, role) for role in (*OF_STEPS, "cell")):
                raise _misfit(path, name, streams)
            else:
                self._leave_out(name, "it has no row for each step")

        width = sum(map(streams.width_of, of_steps + with_last))
        for index, span in enumerate(cut.episodes):
            _require_size(path, span.length, width)
            rows = slice(span.first, span.end)
            columns = {name: streams.rows(name, span.stream, rows) for name in of_steps}
            for name in with_last:  # each episode's last observation moves the next ones a row on
                columns[name] = streams.rows(name, 0, slice(span.first + index, span.end + index))
            for name, values in of_streams.items():  # such as a trial's condition
                key = f"episodes/{name}" if name in _OUTCOMES else name
                columns[key] = np.full(span.length, values[span.stream])
            yield columns | {name: values[rows] for name, values in shared.items()}

    def _episode(self, path: Path, columns: dict[str, np.ndarray], length: int) -> Episodes:
        facts = {"reward": np.array([np.nan])}
        steps = {}
        groups = {}
        if parts := sorted((n for n in columns if n.startswith("action/")), key=in_natural_order):
            columns["action"] = np.hstack([columns.pop(n).reshape(length, -1) for n in parts])
            order = ", ".join(name.partition("/")[2] for name in parts)
            self.remarks[f"The action's numbers are those of its parts {order}, in order."] = None
        for name, rows in columns.items():
            flat = rows.reshape(length, -1)
            if name in ("reward", "action", "hidden", "cell") and not np.isfinite(rows).all():
                raise WorkbenchError(f"{path} has a {name} that is NaN or infinite")
            if name == "reward":
                steps[name] = flat[:, 0].astype(float)
                facts[name] = np.array([steps[name].sum()])
            elif name == "episodes/reward":
                facts["reward"] = rows[:1].astype(float)
            elif name in ("hidden", "cell"):
                groups["c" if name == "cell" else "h"] = flat
            elif name.removeprefix("episodes/") in _OUTCOMES:
                facts[name.removeprefix("episodes/")] = np.array([bool(flat[-1].any())])
            elif name in ("action", "value", "probabilities") or is_observation(name):
                steps[name] = rows
            elif name not in _MARKS:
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
        if NEXT_OBSERVATION.match(name):
            self._leave_out(name, "it repeats the observations")
            return {}
        if flat.shape[1] > MOST_NUMBERS:
            self._leave_out(name, f"a signal has at most {MOST_NUMBERS} numbers")
            return {}
        name = as_name(re.sub(r"^infos?/", "", name))
        name = f"env_{name}" if name in (*OWN_COLUMNS, "value", "probabilities") else name
        names = [name] if flat.shape[1] == 1 else [f"{name}_{n}" for n in range(flat.shape[1])]
        self.signals.update(dict.fromkeys(names))
        return dict(zip(names, flat.T.astype(float), strict=True))

    def _leave_out(self, name: str, why: str) -> None:
        self.remarks[f"{name} was left out, since {why}."] = None


def _require_size(path: Path, steps: int, width: int) -> None:
    if steps > MOST_STEPS:
        raise WorkbenchError(
            f"{path} has an episode of {steps:,} steps; the limit is {MOST_STEPS:,}. "
            "An array named dones or lengths says where episodes end"
        )
    if steps * width > MOST_EPISODE_BYTES:
        raise too_large_episode()


def _misfit(path: Path, name: str, streams: Streams) -> WorkbenchError:
    size = f"{streams.count:,} × " * (streams.axes - 1) + format_count(streams.steps, "steps")
    shape = streams.arrays[name].shape
    return WorkbenchError(f"In {path}, {name} has the shape {shape}, which does not fit {size}")
