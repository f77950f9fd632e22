"""Playing the episodes of one checkpoint, and turning them into a run's files."""

import math
import os
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.core.edits import Edits
from workbench.core.episodes import Episodes
from workbench.core.info_words import Vocabulary
from workbench.core.observations import as_name
from workbench.core.playing import Recorder
from workbench.core.policy import Connection, Policy
from workbench.core.previous_inputs import previous_inputs_of
from workbench.core.signals import Signals
from workbench.gym.names import names_as_arrays
from workbench.gym.player import Player
from workbench.store.parts import MOST_FRAMES, PREVIOUS_INPUTS, PartWriter

Arrays = dict[str, np.ndarray]

_LARGEST_FRAME = 400  # pixels, on the longer side


class Film:
    """The frames of one episode that is not saved, each packed on its own."""

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._shape: tuple[int, ...] = ()

    @property
    def frame_count(self) -> int:
        """The number of frames so far."""
        return len(self._packed)

    def add_frame(self, frame: np.ndarray) -> None:
        """Compress and append a frame [row, column, RGB]."""
        self._shape = frame.shape
        self._packed.append(zlib.compress(frame.tobytes(), 1))

    def frame(self, step: int) -> np.ndarray:
        """Return the frame of a step, as [row, column, RGB]."""
        return np.frombuffer(zlib.decompress(self._packed[step]), np.uint8).reshape(self._shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class FilmedEpisode(Episodes):
    """An episode that was played on demand, with its frames.

    Attributes:
        remark: Why its film is short, if it is.
        reach_note: How far a change to its neurons reached, if that needs saying.
    """

    film: Film
    remark: str
    reach_note: str = ""


@dataclass
class _Camera:
    """Renders each step until it has enough frames, or fails, which need not end the recording."""

    writer: "PartWriter | Film"
    remark: str = ""
    shape: tuple[int, ...] = ()

    def __call__(self, env: Any) -> None:
        if self.remark or env.render_mode != "rgb_array":
            return
        if self.writer.frame_count == MOST_FRAMES:
            self.remark = f"Only the first {MOST_FRAMES:,} steps have frames."
            return
        try:
            frame = self._frame_of(env)
        except Exception as error:
            self.remark = f"Rendering failed: {type(error).__name__}: {error}"
        else:
            self.writer.add_frame(frame)

    def _frame_of(self, env: Any) -> np.ndarray:
        from PIL import Image

        with warnings.catch_warnings(action="ignore"), _without_screen():
            pixels = np.asarray(env.render())
        self.shape = self.shape or pixels.shape
        if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or pixels.shape != self.shape:
            raise ValueError(f"a frame is {pixels.dtype} of shape {pixels.shape}")
        image = Image.fromarray(np.ascontiguousarray(pixels)).convert("RGB")
        return np.array(image.reduce(math.ceil(max(image.size) / _LARGEST_FRAME)))


@contextmanager
def _without_screen() -> Iterator[None]:
    """Give SDL dummy drivers, or pygame would look for a screen and complain."""
    added = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "dummy"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def play_and_save(
    player: Player,
    seeds: np.ndarray,
    rendered: int,
    put: Callable[[str, bytes], object],
    signals: Signals | None = None,
    report: Callable[[int, int], object] = lambda done, total: None,
) -> Arrays:
    """Play an episode from each seed, and return the index of their files.

    Args:
        player: The policy and its task.
        seeds: [episode]
        rendered: How many of the first episodes get frames, if the environment can render.
        put: Takes the name and the bytes of each file.
        signals: To record besides the numbers in `info`.
        report: Takes the episodes played so far, and how many there are.
    """
    writer = PartWriter(put)
    camera = _Camera(writer)
    names = dict.fromkeys(getattr(player.policy, "hidden_entries", ()))
    # Frames are saved in order, so their episodes are played one by one. The first always is,
    # which finds an episode that never ends soon, and lets the replay check repeat its rounding.
    alone = min(max(rendered, 1), len(seeds))
    batches = [(seeds[[index]], index < rendered) for index in range(alone)]
    done, vocabulary = 0, Vocabulary()
    with player.running():
        with player.make_env() as env:
            task_names = names_as_arrays(env)
        if previous := previous_inputs_of(player.runner(), seeds[:1]):
            task_names[PREVIOUS_INPUTS] = np.array(previous)
        for starts, renders in (*batches, (seeds[alone:], False)):
            recorder = Recorder(signals or {}, camera if renders else None, names, None, vocabulary)
            for episode in player.runner(renders).one_by_one(starts, recorder=recorder):
                writer.add(player.as_saved(episode))
                done += 1
                report(done, len(seeds))
    remarks = filter(None, (*player.remarks, camera.remark, *vocabulary.remarks))
    return writer.index(list(names), list(remarks)) | task_names


def play_and_film(player: Player, seed: int, edits: Edits, renders: bool) -> FilmedEpisode:
    """Play and film one episode. It has a saved episode's columns, except the user's signals."""
    film = Film()
    camera = _Camera(film)
    recorder = Recorder(watch=camera if renders else None)
    with player.running():
        runner = player.runner(renders)
        (played,) = runner.one_by_one(np.array([seed]), edits, recorder)
    seen = player.as_saved(played)
    return FilmedEpisode(
        seen.lengths,
        seen.steps,
        seen.episodes,
        seen.units,
        seen.events,
        film=film,
        remark=camera.remark,
    )


def weights_as_arrays(policy: Policy) -> Arrays:
    """Return a policy's `weights` for a checkpoint, if they are a dict of arrays."""
    weights = getattr(policy, "weights", None)
    return {
        f"weights/{as_name(name)}": np.atleast_1d(array)
        for name, array in (weights.items() if isinstance(weights, Mapping) else ())
        if isinstance(array, np.ndarray) and array.size and array.dtype.kind in "biuf"
    }


def connections_as_arrays(policy: Policy) -> Arrays:
    """Return a policy's connections for a checkpoint, so that drawing them runs no user code."""
    arrays: Arrays = {}
    for index, connection in enumerate(getattr(policy, "connections", ())):
        weights = policy.weights  # type: ignore[attr-defined]
        arrays |= {
            f"connections/{index}/names": np.array([connection.weight, connection.bias]),
            f"connections/{index}/weight": np.asarray(weights[connection.weight]),
            f"connections/{index}/bias": np.asarray(weights[connection.bias]),
            f"connections/{index}/receivers": np.array(list(map(str, connection.receivers))),
        }
    return arrays


def saved_connections(checkpoint: Mapping[str, np.ndarray]) -> tuple[list[Connection], Arrays]:
    """Return the connections that `connections_as_arrays` saved, and the weights that they name."""
    connections: list[Connection] = []
    weights: Arrays = {}
    while f"{(prefix := f'connections/{len(connections)}')}/names" in checkpoint:
        weight, bias = checkpoint[f"{prefix}/names"].tolist()
        receivers = checkpoint[f"{prefix}/receivers"].tolist()
        connections.append(
            Connection(
                weight, bias, [int(name) if name.isdecimal() else name for name in receivers]
            )
        )
        weights |= {weight: checkpoint[f"{prefix}/weight"], bias: checkpoint[f"{prefix}/bias"]}
    return connections, weights
