"""A run's learning curve, and its progress."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CONDITIONS
from workbench.core.errors import damage_error
from workbench.core.progress import Progress
from workbench.store import RunFolder
from workbench.store.events import EVENTS

_COLUMNS = ("episodes", "reward", *(f"validation_{name}" for name in CONDITIONS), "seconds")


def read_curve(run: RunFolder) -> dict[str, np.ndarray]:
    """Return all the curve's columns from one reading, since a trainer may be adding lines."""
    checkpoints = run.checkpoints()  # first, as each is written after its line
    events = run.events()
    if events and (absent := [name for name in _COLUMNS if name not in events[0]]):
        raise damage_error(run.path / EVENTS, f"it has no {absent[0]}")
    curve = {name: np.array([event[name] for event in events]) for name in _COLUMNS}
    if lost := set(checkpoints) - {0, *curve["episodes"].tolist()}:
        raise damage_error(run.path / EVENTS, f"it has lost the line for episode {min(lost)}")
    return curve


def progress(run: CaptureRun) -> Progress:
    """Return how far the run has trained, by the last point of its curve."""
    curve = read_curve(run)
    done = int(curve["episodes"].max(initial=0))
    seconds = float(curve["seconds"][-1]) if done else 0.0
    return Progress.steady(done, run.config.training.episodes, "episodes", seconds)
