"""The notable steps of any study's episode, and the step at which two episodes part."""

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.messages import Message
from workbench.runs.lab_types import Landmark

_MOST_REWARDS = 20  # that are marked


def landmarks_of(episode: Episodes) -> list[Landmark]:
    """Return the timeline's marks for an episode: its events, any rare rewards, and its ending.

    The episode goes wrong at its lowest reward if that stands out, and otherwise at its end.
    """
    last = episode.total_steps - 1
    marks = [Landmark(int(event.steps[0]), event.name) for event in episode.events]
    rewards = np.nan_to_num(episode.steps.get("reward", np.zeros(1)))
    (unusual,) = np.nonzero(rewards != np.median(rewards))
    failure = int(rewards.argmin()) if rewards.min() < np.median(rewards) else last
    stands_out = (rewards == rewards.min()).sum() <= _MOST_REWARDS
    if len(unusual) <= _MOST_REWARDS:
        marks += [
            Landmark(step, Message("reward {value:.3g}", value=rewards[step]), step == failure)
            for step in unusual.tolist()
        ]
    elif stands_out and failure != last:
        marks.append(Landmark(failure, "lowest reward", is_failure=True))
    endings = [
        name for name in ("terminated", "truncated") if np.any(episode.episodes.get(name, 0))
    ]
    has_failure = any(mark.is_failure for mark in marks)
    marks.append(Landmark(last, endings[0] if endings else "end", not has_failure))
    return [mark for mark in marks if mark.step >= 0]


def first_difference(one: Episodes, other: Episodes, column: str, tolerance: float) -> int | None:
    """Return the first step at which two episodes differ, or None if they never do.

    They differ where `column` is more than `tolerance` apart, or where only one has ended.
    """
    shared = min(one.total_steps, other.total_steps)
    if column in one.steps and column in other.steps:
        a, b = (episode.steps[column][:shared].reshape(shared, -1) for episode in (one, other))
        if a.shape != b.shape:
            return 0
        (steps,) = np.nonzero(np.linalg.norm(a.astype(float) - b, axis=1) > tolerance)
        if len(steps):
            return int(steps[0])
    return shared if one.total_steps != other.total_steps else None
