"""Followers: functions that watch episodes as they are played, and may supply the carried state.

A `StateMap` is fixed before an episode begins. A state that is computed at every step from what
then happens, such as the true velocity or another network's state, needs a follower.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from workbench.core.actor import Inputs
    from workbench.core.previous import Previous


class Witnessed(NamedTuple):
    """One step of a batch of episodes, once the network has updated its state and has chosen.

    Attributes:
        step: It is 0 whenever a new batch begins. Batches come in the order of their starts. It
            counts the task's steps, so it skips those at which an agent only holds its action.
        inputs: What the network was given.
        actions: [episode, ...]: what it chose.
        carried: [episode, variable]: the state that it would carry into the next step.
        playing: The indices of the episodes that have not ended. The other rows are stale.
        signals: Returns the true signals [episode] behind these inputs, by name. Some are words.
        previous: Returns the last action, the reward and `info`, if the runner has them.
    """

    step: int
    inputs: "Inputs"
    actions: np.ndarray
    carried: np.ndarray
    playing: np.ndarray
    signals: Callable[[], Mapping[str, np.ndarray]]
    previous: Callable[[], "Previous"] | None = None

    def whole_inputs(self) -> "Inputs":
        """Return the inputs with the step before, even if the playing policy does not take it."""
        if self.inputs.previous or not self.previous:
            return self.inputs
        return self.inputs._replace(previous=self.previous())


# Returns the state [episode, variable] to carry in place of `carried`, or None to leave that. A row
# with NaN is left too.
Follower = Callable[[Witnessed], np.ndarray | None]


def told_task_steps(follower: Follower, held_steps: int) -> Follower:
    """Return the follower for a loop that counts decisions, each of which lasts `held_steps`."""
    return lambda now: follower(now._replace(step=now.step * held_steps))
