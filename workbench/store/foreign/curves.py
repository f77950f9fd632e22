"""Other tools' learning curves, under our column names."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from workbench.errors import WorkbenchError
from workbench.store.experiment import MOST_SEEDS
from workbench.store.foreign import unsupported
from workbench.store.foreign.tabular import Sheet, tidy
from workbench.textfiles import read_text

Kind = Literal["history", "evaluations", "monitor", "progress", "csv"]

AXES = ("generations", "episodes", "steps", "seconds")
MOST_MEBIBYTES, MOST_POINTS = 64, 200_000

_SEVERAL = "If it holds several runs, number them in a column named seed"
_NAMES = {
    "reward": (
        "reward",
        "rewards",
        "mean reward",
        "reward mean",
        "average reward",
        "avg reward",
        "episode reward",
        "return",
        "mean return",
        "episode return",
        "score",
        "mean score",
        "mean",
        "報酬",
        "平均報酬",
    ),
    "seed": ("seed", "seeds", "シード"),
    "generations": ("generation", "generations", "gen", "世代", "世代数"),
    "episodes": ("episode", "episodes", "trial", "trials", "試行回数"),
    "steps": (
        "step",
        "steps",
        "timestep",
        "timesteps",
        "time steps",
        "total timesteps",
        "total steps",
        "global step",
        "ステップ数",
    ),
    "seconds": ("seconds", "time", "time (s)", "elapsed", "time elapsed", "elapsed seconds", "秒"),
}
_PROGRESS = {
    "reward": ("rollout/ep rew mean", "eval/mean reward"),
    "episodes": ("time/episodes",),
    "steps": ("time/total timesteps",),
    "seconds": ("time/time elapsed",),
}
_HISTORY = (
    "generations",
    "seconds",
    "reward",
    "worst",
    "best",
    "reward_std",
    "sigma",
    "mean_steps",
    "most_steps",
)


@dataclass(frozen=True, eq=False)
class Curve:
    kind: Kind
    columns: dict[str, np.ndarray]  # `reward`, at least one of AXES, and whatever else it had
    environment: str = ""
    seed: int | None = None  # if the file names it
    unrewarded: int = 0  # rows that were left out


def read_curves(path: Path) -> list[Curve]:
    """One, or else one for each value in a column of seeds."""
    text = read_text(path, MOST_MEBIBYTES)
    curve = (
        _from_json(path, text)
        if re.match(r'\s*(\[\s*[\[\]\d{"]|\{)', text)
        else _from_csv(path, text)
    )
    if (seeds := curve.columns.pop("seed", None)) is None or not len(seeds):
        return [_checked(path, curve)]
    if len(distinct := np.unique(seeds)) > MOST_SEEDS or (seeds % 1 != 0).any():
        raise WorkbenchError(
            f"{path} must have at most {MOST_SEEDS:,} seeds, and a whole number for each row's"
        )
    parts = (
        {name: each[seeds == seed] for name, each in curve.columns.items()} for seed in distinct
    )
    return [
        _checked(path, replace(curve, columns=columns, seed=int(seed)))
        for seed, columns in zip(distinct, parts, strict=True)
    ]


def _checked(path: Path, curve: Curve) -> Curve:
    rewarded = ~np.isnan(curve.columns["reward"])
    columns = {
        name: each[rewarded]
        for name, each in curve.columns.items()
        if not np.isnan(each[rewarded]).all()
    }
    if not 1 <= rewarded.sum() <= MOST_POINTS:
        raise WorkbenchError(
            f"{path} has {rewarded.sum():,} rewards; it must have from 1 to {MOST_POINTS:,}"
        )
    if not (axes := [name for name in AXES if name in columns]):
        raise _no_axis(path)
    if (np.diff(columns[axes[0]]) < 0).all():  # the newest first
        columns = {name: each[::-1] for name, each in columns.items()}
    repeats = np.flatnonzero((np.diff([columns[name] for name in axes]) == 0).all(axis=0))
    if curve.kind == "csv" and len(repeats):
        raise WorkbenchError(
            f"{path} has two rewards at {axes[0]} = {columns[axes[0]][repeats[0]]:,.10g}. "
            f"{_SEVERAL}"
        )
    for name in axes:
        known = columns[name][~np.isnan(columns[name])]
        if len(falls := np.flatnonzero(np.diff(known) < 0)):
            raise WorkbenchError(
                f"{path}: {name} fall from {known[falls[0]]:,.10g} to {known[falls[0] + 1]:,.10g}. "
                f"{_SEVERAL}"
            )
    return replace(curve, columns=columns, unrewarded=int((~rewarded).sum()))


def _no_axis(path: Path) -> WorkbenchError:
    return WorkbenchError(f"{path} needs a column of generations, episodes, steps or seconds")


def _from_json(path: Path, text: str) -> Curve:
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{path} is not valid JSON: {error}") from error
    if isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows):
        if all(len(row) == len(_HISTORY) for row in rows):
            for number, row in enumerate(rows, start=1):
                for each in (each for each in row if not _is_number(each)):
                    raise WorkbenchError(
                        f"{path}: row {number} has {str(each)[:40]!r} in place of a number"
                    )
            return Curve("history", dict(zip(_HISTORY, np.array(rows, float).T, strict=True)))
        scored = [[*row[:2], row[row.index("curr") + 1]] for row in rows if "curr" in row[2:-1]]
        if len(scored) == len(rows) and all(_is_number(each) for row in scored for each in row):
            return Curve(
                "evaluations", dict(zip(_HISTORY, np.array(scored, float).T, strict=False))
            )
    raise unsupported(path, "JSON, but not a list of a search's generations or evaluations")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _from_csv(path: Path, text: str) -> Curve:
    if sheet := Sheet.find(path, text, lambda header: {"r", "l", "t"} <= set(header)):
        reward, length, seconds = sheet.columns("rlt")
        columns = {
            "episodes": np.arange(1.0, len(reward) + 1),
            "steps": np.cumsum(length),
            "seconds": seconds,
            "reward": reward,
        }
        named = re.search(r'(?i)env_id"+: *"+([\w/.-]{1,80})', text[:2000])
        return Curve("monitor", columns, named[1] if named else "")
    if sheet := Sheet.find(path, text, lambda header: bool({*header} & {*_PROGRESS["reward"]})):
        found = {
            ours: next((name for name in theirs if name in sheet.header), "")
            for ours, theirs in _PROGRESS.items()
        }
        return Curve("progress", _read_columns(sheet, found))
    if sheet := Sheet.find(
        path, text, lambda header: len(header) > 1 and bool({*header} & {*_NAMES["reward"]})
    ):
        matches = {
            ours: [name for name in theirs if name in sheet.header]
            for ours, theirs in _NAMES.items()
        }
        for ours, names in matches.items():
            if len(names) > 1:
                raise WorkbenchError(
                    f"{path}: either {names[0]} or {names[1]} could be the {ours}; rename the other"
                )
        return Curve(
            "csv", _read_columns(sheet, {ours: "".join(names) for ours, names in matches.items()})
        )
    first = next((line.strip()[:60] for line in text.split("\n") if line.strip()), "")
    if tidy(first) in _NAMES["reward"]:
        raise _no_axis(path)
    raise unsupported(
        path, f"text that begins {first!r}, with no column named reward, return or score"
    )


def _read_columns(sheet: Sheet, names: dict[str, str]) -> dict[str, np.ndarray]:
    present = {ours: theirs for ours, theirs in names.items() if theirs}
    return dict(zip(present, sheet.columns(list(present.values())), strict=True))
