"""Other tools' CarRacing rollouts, with row t as ours: seen, then done, then rewarded."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.store.importers import NotALog, archives

Author = Literal["Foster", "Ha", "Tallec"]

MOST_STEPS = 1000

_KEYS: dict[Author, tuple[str, ...]] = {
    "Foster": ("obs", "action", "reward", "done"),
    "Tallec": ("observations", "actions", "rewards", "terminals"),
    "Ha": ("obs", "action"),
}


@dataclass(frozen=True)
class Outline:
    """What the file's headers say. No array has been read."""

    path: Path
    author: Author
    steps: int
    keys: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Rollout:
    pixels: np.ndarray  # bytes; 64×64, or in Tallec's layout also 96×96
    action: np.ndarray  # NaN where the file has none, and likewise the reward
    reward: np.ndarray
    first_step: int


def holds_rollout(path: Path) -> bool:
    """Whether it is an .npz file with frames, even if they are of the wrong size."""
    with suppress(WorkbenchError), archives.opened(path) as archive:
        return bool({"obs.npy", "observations.npy"} & set(archive.namelist()))
    return False


def outline(path: Path) -> Outline:
    with archives.opened(path) as archive:
        headers = archives.array_headers(path, archive)
    author: Author = (
        "Tallec" if "observations" in headers else "Foster" if "reward" in headers else "Ha"
    )
    keys = tuple(key for key in _KEYS[author] if key in headers)
    if _KEYS[author][0] not in keys:
        raise NotALog(path, f"an archive of the arrays {', '.join(headers)[:80]}")

    shape, kind = headers[keys[0]]
    side = 96 if author == "Tallec" and shape[1:2] != (64,) else 64
    steps = shape[0] - (author == "Tallec") if shape else 0
    if shape[1:] != (side, side, 3) or (kind != np.uint8 and kind.kind != "f"):
        raise NotALog(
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
    with archives.opened(found.path) as archive:
        arrays = {key: archives.read_array(archive, key) for key in found.keys}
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
