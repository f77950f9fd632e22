"""How far an agent with a rebuilt state acts as it did.

Two episodes part at their first different action, after which their actions cannot be compared. So
the altered network is shown the unaltered episodes, and is asked at each step what it would do.
"""

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.rebuilt_state import Rebuild, remembered, unaltered
from workbench.core.runner import Runner, Starts

_SAME_ACTION = 0.25  # standard deviations, within which a continuous action counts as the same
_ROUNDING = 1e-5
_STEPS = 4000  # in the episodes that are compared
_FEWEST_EPISODES = 4


def compared_starts(runner: Runner, starts: Starts) -> Starts:
    """Return the first of the scored starts, as many as make about 4,000 steps."""
    return starts[: max(int(_STEPS / runner.steering_episodes.lengths.mean()), _FEWEST_EPISODES)]


def agreement(runner: Runner, starts: Starts, change: Rebuild) -> float:
    """Return the share of steps, from the first edit on, at which the action is the original one.

    A continuous action is the same within a quarter of its standard deviation, and each number of
    an action counts on its own. Only the `compared_starts` are used. The
    share is NaN if the runner cannot show its episodes, or their observations are too large.
    """
    starts = compared_starts(runner, starts)
    original = unaltered(runner, starts, change.signals, change.saved)
    supplied = original.by_episode(change.states_along(runner, starts))
    try:
        shown, watcher = remembered(runner, starts.tobytes(), lambda: runner.show_itself(starts))
    except WorkbenchError:
        return np.nan
    if not np.array_equal(shown.lengths, original.lengths):
        return np.nan
    before, after = (
        actions.reshape(original.total_steps, -1)
        for actions in (original.steps["action"], watcher.actions_along(shown, supplied))
    )
    is_edited = np.isfinite(supplied[:, :, 0])
    edits_before = np.cumsum(is_edited, axis=1) - is_edited
    counted = edits_before[original.episode_of_row, original.step_of_row] > 0
    tolerance = _SAME_ACTION * before.std(axis=0) if before.dtype.kind == "f" else 0
    is_same = np.abs(before.astype(float) - after) <= tolerance + _ROUNDING
    return float(is_same[counted].mean()) if counted.any() else np.nan
