"""The moment of each episode at which its state is pushed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workbench.core.edits import Edits, NeuronValues
from workbench.core.episodes import Episodes
from workbench.core.events import START as START
from workbench.core.events import event_steps
from workbench.core.messages import Message, translatable


@dataclass(frozen=True, eq=False)
class Moments:
    """Some episodes, each paused between the update and the action of one step.

    Attributes:
        steps: [episode], with -1 where it never gets there.
        activity: [episode, neuron], with NaN for episodes that never get there.
        action: From another activity to the actions [episode, ...] that would follow, if the
            runner can tell without playing.
    """

    steps: np.ndarray
    activity: np.ndarray
    action: Callable[[np.ndarray], np.ndarray] | None = None

    def edits_setting(self, activity: np.ndarray) -> Edits:
        """Return the edits that give each episode this activity [episode, neuron] at its moment."""
        neurons = range(activity.shape[1])
        return Edits(values=(NeuronValues(neurons, activity[:, None], only_at=self.steps),))


def moments_in(episodes: Episodes, event: str, step: int) -> Moments:
    """Return each recorded episode's step and activity, `step` steps after an event."""
    at_event = event_steps(episodes, event)
    steps = at_event + step
    reached = (at_event >= 0) & (steps >= 0) & (steps < episodes.lengths)
    activity = episodes.steps["hidden"][episodes.first_rows + np.where(reached, steps, 0)]
    return Moments(np.where(reached, steps, -1), np.where(reached[:, None], activity, np.nan))


def moment_name(event: str, step: int) -> str:
    """Return words such as "at step 20", "at vanishing" or "at vanishing +2"."""
    if event == START:
        return Message("at step {step}", step=step)
    template = "at {event} {step:+d}" if step else "at {event}"
    return Message(template, event=translatable(event), step=step)


def steps_from(event: str) -> str:
    """Return the label of steps that are counted from `event`, for an axis or a column."""
    return "Step" if event == START else Message("Steps from {event}", event=translatable(event))
