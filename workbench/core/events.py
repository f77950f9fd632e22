"""The events to which episodes can be aligned: those that a task names, and derived ones.

A derived event's step depends on its own episode alone, so it is the same in every view.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.core.episodes import END as END
from workbench.core.episodes import START as START
from workbench.core.episodes import Episodes
from workbench.core.lazy_columns import number_columns
from workbench.core.observations import is_observation

REWARD = "reward"

_NO_SIGNALS = ("hidden", "action", "reward", "value", "step")
_RARE = 0.25  # the largest share of an episode's steps on which a rare reward comes


class _Derived(NamedTuple):
    """An event's name and steps [episode], and whether any episode shows it to be a real one."""

    name: str
    steps: np.ndarray
    is_offered: bool


def events_of(episodes: Episodes) -> dict[str, np.ndarray]:
    """Return each event's step [episode] by its name, with -1 where it does not happen.

    The events are the start, those that the task names, "NAME on" and "NAME off" for each signal
    that switches between zero (or NaN) and other values, "reward" if rewards are rare, and the end.
    """
    events = named_events(episodes)
    end = events.pop(END)
    for name, steps, is_offered in _derived(episodes):
        if is_offered:
            events.setdefault(name, steps)
    return events | {END: end}


def named_events(episodes: Episodes) -> dict[str, np.ndarray]:
    """Return `events_of` without the derived events. No step is read."""
    named = {event.name: event.steps for event in episodes.events}
    return {START: np.zeros(len(episodes), int), **named, END: episodes.lengths - 1}


def event_steps(episodes: Episodes, event: str) -> np.ndarray:
    """Return an event's step [episode], with -1 where it does not happen.

    The event may be one that `events_of` finds only in other episodes of the task.
    """
    events = named_events(episodes)
    if event not in events:
        events = {found.name: found.steps for found in _derived(episodes)} | events
    return events.get(event, np.full(len(episodes), -1))


def event_columns(episodes: Episodes) -> dict[str, np.ndarray]:
    """Return the columns [row] from which events are derived: the signals and the reward."""
    return {
        name: rows
        for name, rows in number_columns(episodes.steps).items()
        if (name == REWARD or name not in _NO_SIGNALS) and not is_observation(name)
    }


def _derived(episodes: Episodes) -> Iterator[_Derived]:
    columns = event_columns(episodes)
    rewards = columns.pop(REWARD, None)
    for name, rows in columns.items():
        yield from _switches(episodes, name, np.nan_to_num(rows.astype(float)))
    if rewards is not None:
        yield _first_reward(episodes, np.nan_to_num(rewards.astype(float)))


def _switches(episodes: Episodes, name: str, rows: np.ndarray) -> Iterator[_Derived]:
    """Yield the first step on which a signal is on, and the first on which it is off again."""
    firsts, is_on = episodes.first_rows, rows != 0
    has_before, was_on = episodes.step_of_row > 0, np.roll(is_on, 1)
    on, off = _first(episodes, is_on), _first(episodes, has_before & was_on & ~is_on)
    # A number that only starts from zero, or passes through it, is no switch.
    rests = np.logical_or.reduceat(has_before & ~was_on & ~is_on, firsts)
    sizes = np.where(is_on, np.abs(rows), np.nan)
    is_switch = rests | (np.fmin.reduceat(sizes, firsts) == np.fmax.reduceat(sizes, firsts))
    # Many a signal is missing from the first `info` alone, and so comes on at step 1.
    yield _Derived(f"{name} on", on, bool(np.any((on > 1) | (rests & (on == 1)))))
    yield _Derived(f"{name} off", off, bool(np.any(is_switch & (off > 0))))


def _first_reward(episodes: Episodes, rewards: np.ndarray) -> _Derived:
    """Find the first reward that is not the episode's usual one, which is 0 or a cost of living."""
    firsts, lengths = episodes.first_rows, episodes.lengths
    first, second = rewards[firsts], rewards[firsts + (lengths > 1)]
    zeros = np.add.reduceat(rewards == 0, firsts, dtype=int)
    is_mostly_zero = (2 * zeros >= lengths) | (lengths == 1)
    usual = np.where(is_mostly_zero, 0, np.where(np.abs(first) <= np.abs(second), first, second))
    stands_out = rewards != usual[episodes.episode_of_row]
    counts = np.add.reduceat(stands_out, firsts, dtype=int)
    is_rare = (counts > 0) & (counts <= np.maximum(_RARE * lengths, 1))
    return _Derived(REWARD, _first(episodes, stands_out), bool(is_rare.any()))


def _first(episodes: Episodes, is_true: np.ndarray) -> np.ndarray:
    """Return the first step [episode] on which `is_true` [row] holds, or -1."""
    never = episodes.total_steps
    steps = np.minimum.reduceat(np.where(is_true, episodes.step_of_row, never), episodes.first_rows)
    return np.where(steps == never, -1, steps)
