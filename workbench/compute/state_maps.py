"""The part of a kernel that applies each `StateMap` to the state that is carried between steps."""

import numpy as np

from workbench.compute.jit import inline
from workbench.core.edits import EditTables


@inline
def apply_maps(
    edits: EditTables, episode: int, step: int, state: np.ndarray, scratch: np.ndarray
) -> None:
    """Change `state` [variable] in place, before `step`. `scratch` [variable] is working memory."""
    for index in range(len(edits.mapped)):
        mapped, offsets = edits.mapped[index], edits.offsets[index]
        if not mapped[episode % len(mapped), step]:
            continue
        offset = offsets[episode % len(offsets), step % offsets.shape[1]]
        for row in range(len(scratch)):
            total = np.float64(offset[row])
            if edits.has_matrix[index]:
                for column in range(len(scratch)):
                    total += np.float64(edits.matrices[index, row, column]) * state[column]
            scratch[row] = total
        for row in range(len(scratch)):
            state[row] = scratch[row]
