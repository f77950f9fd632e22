"""Collecting the rows of episodes that are played side by side, in bounded memory."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from workbench.core.compression import compresses_well
from workbench.core.episodes import MOST_EPISODE_BYTES, joined_columns, too_large_episode
from workbench.core.errors import explain_os_errors

_BYTES_IN_MEMORY = 8 * 2**20
_STEPS_IN_MEMORY = 2000


class Tape:
    """Takes the rows step by step, and gives them back episode by episode.

    What does not fit in a few megabytes waits in a temporary file of its own. It is compressed
    as it will be in a run, so the file is about as large as that run.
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

    def rows_of(self, episode: int) -> dict[str, np.ndarray]:
        """Return an episode's columns, each [step, ...]. Nothing may be added after this."""
        self._last_pieces.update(self._take_pieces())
        pieces = []
        for offset in self._offsets[episode]:
            self._file.seek(offset)
            pieces.append(pickle.loads(zlib.decompress(pickle.load(self._file))))
        if episode in self._last_pieces:
            pieces.append(self._last_pieces[episode])
        return pieces[0] if len(pieces) == 1 else joined_columns(pieces)

    def close(self) -> None:
        """Discard the rows and any temporary file."""
        with suppress(OSError):  # it would try again to write what did not fit
            self._file.close()

    def _put_aside(self) -> None:
        with explain_os_errors(f"write to the temporary folder {gettempdir()}, which TMPDIR sets"):
            for episode, piece in self._take_pieces():
                self._offsets[episode].append(self._file.tell())
                pickle.dump(_packed(piece), self._file)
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


def _packed(piece: dict[str, np.ndarray]) -> bytes:
    """Return columns in zlib's format. The largest decides whether they are compressed at all."""
    largest = max(piece.values(), key=lambda rows: rows.nbytes)
    return zlib.compress(pickle.dumps(piece, protocol=5), 1 if compresses_well(largest) else 0)
