"""Observations of any kind and size as rows of numbers, for a regression to use."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from workbench.core.lazy_columns import row_blocks
from workbench.core.observations import is_observation

MOST_NUMBERS = 512  # in one part of an observation

_MOST_CATEGORIES = 1024
_BLOCK_NUMBERS = 2**16  # that are projected at once, so that they stay in the processor's cache

Columns = Mapping[str, np.ndarray]


def reduced_observations(steps: Columns) -> dict[str, np.ndarray]:
    """Return each part of the observation among these columns as [row, at most 512 numbers].

    A larger part, such as an image, is replaced by a fixed random projection.
    """
    return {
        name: np.concatenate([reduced_rows(block) for block in row_blocks(steps, name)])
        for name in filter(is_observation, steps)
    }


def observations_at(steps: Columns, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return the `reduced_observations` of some rows."""
    return reduced_observations({name: steps[name][rows] for name in filter(is_observation, steps)})


def small_observations(steps: Columns) -> dict[str, np.ndarray]:
    """Return the parts of the observation among these columns that have at most 512 numbers."""
    names = filter(is_observation, steps)
    return {name: steps[name] for name in names if steps[name][0].size <= MOST_NUMBERS}


def reduced_rows(rows: np.ndarray) -> np.ndarray:
    """Return one part of the observation [row, ...] as `reduced_observations` does."""
    flat = np.reshape(rows, (len(rows), -1))
    if flat.shape[1] <= MOST_NUMBERS:
        return flat
    projection = _projection(flat.shape[1])
    blocks = np.array_split(flat, min(1 + flat.size // _BLOCK_NUMBERS, len(flat)))
    return np.vstack([(projection @ block.T.astype(np.float32)).T for block in blocks])


class ObservationCoder:
    """Codes observations as features. Whole numbers may be categories, and are coded one-hot.

    Args:
        sample: From `reduced_observations`. The categories are those that occur in it.
    """

    def __init__(self, sample: Columns) -> None:
        self._categories = {}
        for name, rows in sample.items():
            if rows.dtype.kind != "f":
                values = [np.unique(column) for column in rows.T]
                if sum(map(len, values)) <= _MOST_CATEGORIES:
                    self._categories[name] = values

    def features(self, parts: Columns) -> np.ndarray:
        """Return [row, feature] for what `reduced_observations` gave. NaN and infinity become 0."""
        coded = []
        for name, rows in parts.items():
            if name in self._categories:
                columns = zip(rows.T, self._categories[name], strict=True)
                coded += [column[:, None] == values for column, values in columns]
            else:
                coded.append(rows)
        return np.nan_to_num(np.hstack(coded, dtype=np.float32), posinf=0, neginf=0)


@lru_cache(4)
def _projection(size: int) -> Any:
    """Return a sparse matrix [512, size] that adds each number, with a random sign, to one sum."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    signs = rng.choice(np.array([-1, 1], np.float32), size)
    places = np.arange(size), rng.permutation(size) % MOST_NUMBERS
    return csr_array((signs, places), shape=(size, MOST_NUMBERS)).T
