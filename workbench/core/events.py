"""The events to which episodes can be aligned."""

import numpy as np

from workbench.core.episodes import END as END
from workbench.core.episodes import START as START
from workbench.core.episodes import Episodes


def events_of(episodes: Episodes) -> dict[str, np.ndarray]:
    """Return each event's step [episode] by its name, with -1 where it does not happen."""
    named = {event.name: event.steps for event in episodes.events}
    return {START: np.zeros(len(episodes), int), **named, END: episodes.lengths - 1}
