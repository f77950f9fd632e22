"""Other tools' CarRacing rollouts, with row t as ours: seen, then done, then rewarded."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.lib import format as npy

from workbench.errors import WorkbenchError, damaged, explaining
from workbench.store.foreign import unsupported

Author = Literal["Foster", "Ha", "Tallec"]

MOST_STEPS = 1000

_KEYS: dict[Author, tuple[str, ...]] = {
    "Foster": ("obs", "action", "reward", "done"),
    "Tallec": ("observations", "actions", "rewards", "terminals"),
    "Ha": ("obs", "action"),
}
_MOST_ENTRIES = 64


@dataclass(frozen=True)
class Outline:
    """What the file's headers say. No array has been read."""

    path: Path
    author: Author
    steps: int
    keys: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Rollout:
    pixels: np.ndarray  # bytes; 64×64, or Tallec's 96×96
    action: np.ndarray  # NaN where the file has none, and likewise the reward
    reward: np.ndarray
    first_step: int


def outline(path: Path) -> Outline:
    with _archive(path) as archive:
        names = archive.namelist()
        if (
            len(names) > _MOST_ENTRIES
            or not names
            or not all(name.endswith(".npy") for name in names)
        ):
            raise unsupported(
                path,
                f"a zip archive of {', '.join(names[:3])[:80] or 'nothing'}, such as a saved model",
            )
        headers = {name.removesuffix(".npy"): _header(archive, name) for name in names}
    if pickled := [name for name, (_, kind) in headers.items() if kind.hasobject]:
        raise unsupported(
            path, f"an archive whose {pickled[0]} is a pickled array, which could run code"
        )
    author: Author = (
        "Tallec" if "observations" in headers else "Foster" if "reward" in headers else "Ha"
    )
    keys = tuple(key for key in _KEYS[author] if key in headers)
    if _KEYS[author][0] not in keys:
        raise unsupported(path, f"an archive of the arrays {', '.join(headers)[:80]}")

    (shape, kind), side = headers[keys[0]], 96 if author == "Tallec" else 64
    steps = shape[0] - (author == "Tallec") if shape else 0
    if shape[1:] != (side, side, 3) or (kind != np.uint8 and kind.kind != "f"):
        raise unsupported(
            path,
            f"an archive whose {keys[0]} is {kind} of shape {shape}, and not T×{side}×{side}×3",
        )
    if not 1 <= steps <= MOST_STEPS:
        raise WorkbenchError(
            f"{path} has {steps:,} steps; a rollout must have from 1 to {MOST_STEPS:,}"
        )
    for key in keys[1:]:
        (rows, *rest), kind = headers[key][0] or (0,), headers[key][1]
        longest = MOST_STEPS + 1 if key == "actions" else shape[0]  # Tallec saves those never taken
        if (
            not shape[0] <= rows <= longest
            or rest != [3] * key.startswith("action")
            or kind.kind not in "biuf"
        ):
            raise WorkbenchError(
                f"{path}: {key} is {kind} of shape {headers[key][0]}, "
                f"which does not fit {shape[0]} frames"
            )
    return Outline(path, author, steps, keys)


def read_rollout(found: Outline) -> Rollout:
    with _archive(found.path) as archive:
        arrays = {
            key: npy.read_array(archive.open(f"{key}.npy"), allow_pickle=False)
            for key in found.keys
        }
    pixels, (_, actions, rewards, *_) = arrays[found.keys[0]], (*_KEYS[found.author], "")
    if pixels.dtype.kind == "f":
        if not 0 <= pixels.min() <= pixels.max() <= 1:
            raise WorkbenchError(
                f"{found.path}: its frames are floats, so they must be from 0 to 1"
            )
        pixels = np.rint(255 * pixels.astype(np.float32)).astype(np.uint8)
    if any(
        not np.isfinite(each).all() for key, each in arrays.items() if key in (actions, rewards)
    ):
        raise WorkbenchError(f"{found.path}: an action or a reward is NaN or infinite")

    # Tallec's frame comes after its action. His reward and Foster's are for the action before.
    later = int(found.author == "Tallec")
    action = arrays.get(actions, np.full((len(pixels), 3), np.nan))[later : later + found.steps]
    reward = np.r_[arrays.get(rewards, np.full(len(pixels), np.nan))[1:], np.nan][: found.steps]
    return Rollout(pixels[: found.steps], action.astype(np.float32), reward.astype(float), later)


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with explaining(f"read {path}"), zipfile.ZipFile(path) as archive:
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        RuntimeError,
        SyntaxError,
    ) as error:
        raise damaged(path, "it is cut short, corrupt or encrypted") from error


def _header(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype]:
    with archive.open(name) as file:
        read = (
            npy.read_array_header_1_0
            if npy.read_magic(file) == (1, 0)
            else npy.read_array_header_2_0
        )
        shape, _, kind = read(file)
    return shape, kind
