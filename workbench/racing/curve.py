"""The search's curve: one line for each generation."""

import numpy as np

from workbench.core.errors import damage_error
from workbench.store import RunFolder
from workbench.store.events import EVENTS

_COLUMNS = (
    "generation",
    "reward",
    "best",
    "worst",
    "sigma",
    "validation",
    "validation_std",
    "seconds",
)


def read_curve(run: RunFolder) -> dict[str, np.ndarray]:
    """Return the columns of the search's log, each [generation].

    A generation without a validation has NaN there. Older runs have no `steps`.
    """
    checkpoints = run.checkpoints()  # first, as each is written after its line
    events = run.events()
    if events and (absent := [name for name in _COLUMNS if name not in events[0]]):
        raise damage_error(run.path / EVENTS, f"it has no {absent[0]}")
    names = [*_COLUMNS, "steps"] if events and "steps" in events[0] else _COLUMNS
    curve = {name: np.array([event[name] for event in events], float) for name in names}
    generations = np.arange(1, len(events) + 1)
    if (curve["generation"] != generations).any() or len(events) < max(checkpoints, default=0):
        raise damage_error(run.path / EVENTS, "it has lost or repeated a generation")
    return curve | {"generation": generations}
