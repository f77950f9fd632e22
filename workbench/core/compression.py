"""Compressing arrays in memory, where that pays."""

import math
import zlib

import numpy as np

_STRIPS, _STRIP_NUMBERS = 13, 1024  # of the sample
_WORTHWHILE = 0.5  # of the size
_SMALL_ROW = 512  # numbers


def compresses_well(array: np.ndarray) -> bool:
    """Whether a sample of an array shrinks by half, as a game's frames do and activity does not."""
    firsts = range(0, array.size, max(array.size // _STRIPS, _STRIP_NUMBERS))
    sample = b"".join(array.flat[first : first + _STRIP_NUMBERS].tobytes() for first in firsts)
    return len(zlib.compress(sample, 1)) < _WORTHWHILE * len(sample)


def is_worth_packing(rows: np.ndarray) -> bool:
    """Whether `rows` [row, ...] are each large and shrink well, as images often do."""
    return rows.dtype.kind in "biuf" and rows[0].size > _SMALL_ROW and compresses_well(rows)


class Packed:
    """A compressed array, which `np.asarray` unpacks. `nbytes` is its compressed size."""

    def __init__(self, rows: np.ndarray) -> None:
        self.shape, self._type = rows.shape, rows.dtype.str
        self._content = zlib.compress(np.ascontiguousarray(rows).data, 1)
        self.nbytes = len(self._content)

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        size = math.prod(self.shape) * np.dtype(self._type).itemsize
        content = zlib.decompress(self._content, bufsize=size)
        rows = np.frombuffer(content, self._type).reshape(self.shape)
        return rows.copy() if copy else rows
