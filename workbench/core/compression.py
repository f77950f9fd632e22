"""Whether an array is worth compressing."""

import zlib

import numpy as np

_SAMPLE_NUMBERS = 2**14
_WORTHWHILE = 0.5  # of the size


def compresses_well(array: np.ndarray) -> bool:
    """Whether to compress an array. Floats hardly shrink, unless they are such as an image's."""
    if array.dtype.kind != "f":
        return True
    middle = max(array.size - _SAMPLE_NUMBERS, 0) // 2
    sample = array.flat[middle : middle + _SAMPLE_NUMBERS].tobytes()
    return len(zlib.compress(sample, 1)) < _WORTHWHILE * len(sample)
