"""Reading other tools' CarRacing rollouts. Row t holds a frame, then its action and reward."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.importers import NotALog, archives
from workbench.importers.episode_roles import has_episodes, role_of

Author = Literal["Foster", "Ha", "Tallec"]

MOST_STEPS = 1000

_KEYS: dict[Author, tuple[str, ...]] = {
    "Foster": ("obs", "action", "reward", "done"),
    "Tallec": ("observations", "actions", "rewards", "terminals"),
    "Ha": ("obs", "action"),
}


@dataclass(frozen=True)
class Outline:
    """The layout of a rollout's file, from its headers alone. No array has been read."""

    path: Path
    author: Author
    steps: int
    keys: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ImportedRollout:
    """One imported episode, with its rows aligned as ours are.

    Attributes:
        pixels: Bytes [step, 64, 64, 3]. In Tallec's layout the frames may also be 96×96.
        action: Steering, gas and brake [step, 3], with NaN where the file has none.
        reward: [step], with NaN where the file has none.
        first_step: The environment's step at the first frame.
    """

    pixels: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    first_step: int


def holds_rollout(path: Path) -> bool:
    """Whether a file is an .npz with frames, even of the wrong size, and of no other task."""
    with suppress(WorkbenchError), archives.open_archive(path) as archive:
        if not {"obs.npy", "observations.npy"} & set(archive.namelist()):
            return False
        try:
            shapes = {
                name: shape for name, (shape, _) in archives.array_headers(path, archive).items()
            }
        except NotALog:  # `outline` says why
            return True
        roles = {role_of(name): shape for name, shape in shapes.items()}
        is_driving = len(roles["observation"]) == 4 and roles.get("action", (0, 3))[1:] == (3,)
        return not has_episodes(shapes) or (is_driving and "hidden" not in roles)
    return False


def outline(path: Path) -> Outline:
    """Check an .npz file's headers, and find whose layout it has."""
    with archives.open_archive(path) as archive:
        headers = archives.array_headers(path, archive)
    author: Author = "Ha"
    if "observations" in headers:
        author = "Tallec"
    elif "reward" in headers:
        author = "Foster"
    keys = tuple(key for key in _KEYS[author] if key in headers)
    if _KEYS[author][0] not in keys:
        raise NotALog(path, f"an archive of the arrays {', '.join(headers)[:80]}")

    shape, dtype = headers[keys[0]]
    side = 96 if author == "Tallec" and shape[1:2] != (64,) else 64
    if shape[1:] != (side, side, 3) or (dtype != np.uint8 and dtype.kind != "f"):
        raise NotALog(
            path,
            f"an archive whose {keys[0]} is {dtype} of shape {shape}, and not T×{side}×{side}×3",
        )
    steps = shape[0] - 1 if author == "Tallec" else shape[0]
    if not 1 <= steps <= MOST_STEPS:
        raise WorkbenchError(
            f"{path} has {steps:,} steps; a rollout must have from 1 to {MOST_STEPS:,}"
        )
    for key in keys[1:]:
        own_shape, dtype = headers[key]
        rows = own_shape[0] if own_shape else 0
        row_shape = (3,) if key.startswith("action") else ()
        longest = MOST_STEPS + 1 if key == "actions" else shape[0]  # Tallec saves those never taken
        fits = shape[0] <= rows <= longest and own_shape[1:] == row_shape
        if not fits or dtype.kind not in "biuf":
            raise WorkbenchError(
                f"{path}: {key} is {dtype} of shape {own_shape}, "
                f"which does not fit {shape[0]} frames"
            )
    return Outline(path, author, steps, keys)


def read_rollout(found: Outline) -> ImportedRollout:
    """Read the arrays of a file that `outline` has checked."""
    with archives.open_archive(found.path) as archive:
        arrays = {key: archives.read_array(archive, key) for key in found.keys}
    pixels = arrays[found.keys[0]]
    actions, rewards = ("actions", "rewards") if found.author == "Tallec" else ("action", "reward")
    if pixels.dtype.kind == "f":
        if not 0 <= pixels.min() <= pixels.max() <= 1:
            raise WorkbenchError(
                f"{found.path}: its frames are floats, so they must be from 0 to 1"
            )
        pixels = np.rint(255 * pixels.astype(np.float32)).astype(np.uint8)
    if not all(np.isfinite(arrays[key]).all() for key in (actions, rewards) if key in arrays):
        raise WorkbenchError(f"{found.path}: an action or a reward is NaN or infinite")

    # Tallec's frame comes after its action. His reward and Foster's are for the action before.
    offset = int(found.author == "Tallec")
    action = arrays.get(actions, np.full((len(pixels), 3), np.nan))[offset : offset + found.steps]
    reward = np.r_[arrays.get(rewards, np.full(len(pixels), np.nan))[1:], np.nan][: found.steps]
    return ImportedRollout(
        pixels[: found.steps], action.astype(np.float32), reward.astype(float), offset
    )
