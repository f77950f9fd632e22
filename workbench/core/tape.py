"""Collecting the rows of episodes that are played side by side, in bounded memory."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import cast

import numpy as np

from workbench.core.compression import Packed, compresses_well, is_worth_packing
from workbench.core.episodes import MOST_EPISODE_BYTES, joined_columns, too_large_episode
from workbench.core.errors import explain_os_errors
from workbench.core.lazy_columns import LazyColumns

_BYTES_IN_MEMORY = 8 * 2**20
_STEPS_IN_MEMORY = 2000
_FEW_BYTES = 4096  # beside which a pickle's own bytes count


_Piece = Mapping[str, np.ndarray | Packed]  # some successive rows of one episode


class Tape:
    """Takes the rows step by step, and gives them back episode by episode.

    What does not fit in a few megabytes waits in a temporary file of its own. Whatever shrinks
    well is compressed, so the file is at most about twice as large as a run of the same episodes.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (see `close`)
        self._offsets: defaultdict[int, list[int]] = defaultdict(list)  # by episode
        self._episode_bytes: defaultdict[int, int] = defaultdict(int)
        self._owners: list[np.ndarray] = []
        self._steps: list[dict[str, np.ndarray]] = []
        self._bytes = 0
        self._last_pieces: dict[int, dict[str, np.ndarray]] = {}  # by episode

    def add(self, episodes: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        """Copy the rows `episodes` of each of `columns` [episode, ...]."""
        rows = {name: values[episodes] for name, values in columns.items()}
        self._owners.append(episodes)
        self._steps.append(rows)
        self._bytes += sum(values.nbytes for values in rows.values())
        if self._bytes > _BYTES_IN_MEMORY or len(self._steps) > _STEPS_IN_MEMORY:
            self._put_aside()

    def rows_of(self, episode: int) -> Mapping[str, np.ndarray]:
        """Return an episode's columns, each [step, ...]. Nothing may be added after this.

        Images that were compressed stay so until they are read, which may be after `close`.
        """
        self._last_pieces.update(self._take_pieces())
        pieces: list[_Piece] = []
        for offset in self._offsets[episode]:
            self._file.seek(offset)
            rest, images = pickle.load(self._file)
            pieces.append(pickle.loads(zlib.decompress(rest)) | images)
        if episode in self._last_pieces:
            pieces.append(self._last_pieces[episode])
        if not any(isinstance(rows, Packed) for piece in pieces for rows in piece.values()):
            whole = cast(list[dict[str, np.ndarray]], pieces)
            return whole[0] if len(whole) == 1 else joined_columns(whole)
        examples = {name: rows for piece in pieces for name, rows in piece.items()}

        def read_blocks(name: str) -> Iterator[np.ndarray]:
            for piece in pieces:
                absent = (next(iter(piece.values())).shape[0], *examples[name].shape[1:])
                yield np.asarray(piece[name]) if name in piece else np.full(absent, np.nan)

        return LazyColumns(
            list(examples),
            lambda name: np.concatenate(list(read_blocks(name))),
            read_blocks,
            lambda name: examples[name].shape[1:],
        )

    def close(self) -> None:
        """Discard the rows and any temporary file."""
        with suppress(OSError):  # it would try again to write what did not fit
            self._file.close()

    def _put_aside(self) -> None:
        with explain_os_errors(f"write to the temporary folder {gettempdir()}, which TMPDIR sets"):
            for episode, piece in self._take_pieces():
                self._offsets[episode].append(self._file.tell())
                pickle.dump(_as_saved(piece), self._file)
            self._file.flush()

    def _take_pieces(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Yield each episode's part of the rows that wait in memory, and forget those."""
        if not self._steps:
            return
        owners, columns = np.concatenate(self._owners), joined_columns(self._steps)
        for episode in np.unique(owners).tolist():
            rows = np.flatnonzero(owners == episode)
            piece = {name: values[rows] for name, values in columns.items()}
            self._episode_bytes[episode] += sum(values.nbytes for values in piece.values())
            if self._episode_bytes[episode] > MOST_EPISODE_BYTES:
                raise too_large_episode()
            yield episode, piece
        self._owners = []
        self._steps = []
        self._bytes = 0


def _as_saved(piece: dict[str, np.ndarray]) -> tuple[bytes, dict[str, Packed]]:
    """Return a piece's other columns in zlib's format, and those of its images that shrink."""
    images = {name: Packed(rows) for name, rows in piece.items() if is_worth_packing(rows)}
    rest = {name: rows for name, rows in piece.items() if name not in images}
    largest = max(rest.values(), key=lambda rows: rows.nbytes, default=np.zeros(0))
    is_worthwhile = largest.nbytes < _FEW_BYTES or compresses_well(largest)
    return zlib.compress(pickle.dumps(rest), int(is_worthwhile)), images
