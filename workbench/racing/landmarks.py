"""What happens in a drive, for the timeline."""

import numpy as np

from workbench.plots.selection import Selection
from workbench.racing.browsing import selected_episode
from workbench.racing.config import RacingRun
from workbench.racing.editing import edited_filter
from workbench.runs.lab_types import Landmark

_BRIEF = 10  # steps on the road that do not end a stretch off it


def landmarks(run: RacingRun, selection: Selection) -> list[Landmark]:
    """Mark where the car leaves the road, where the filter cuts, and how the episode ends.

    The failure is where the longest stretch off the road begins, or else the end.
    """
    episode = selected_episode(run, selection)
    off = np.flatnonzero(~episode.steps.get("on_road", np.ones(1, bool)))
    stretches = np.split(off, np.flatnonzero(np.diff(off) > _BRIEF) + 1) if len(off) else []
    longest = max(stretches, key=len, default=None)
    marks = [Landmark(int(steps[0]), "leaves the road", steps is longest) for steps in stretches]
    cut = edited_filter(run.config, selection).cut(episode.frames, episode.fact("first_step"))
    if cut is not None:
        marks.append(Landmark(int(cut), "filter cut"))
    ending = "end" if episode.is_imported else episode.ending
    return [*marks, Landmark(episode.total_steps - 1, ending, not stretches)]
