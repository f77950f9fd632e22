"""Saved episodes. Every checkpoint plays the same scenarios, so that stages can be compared."""

from dataclasses import replace

import numpy as np

from workbench.capture import scenarios
from workbench.capture.config import CaptureConfig
from workbench.capture.constants import ACTION_COUNT
from workbench.capture.runner import CaptureRunner, units_of
from workbench.core.episodes import Episodes, Event
from workbench.core.errors import damaged
from workbench.store import Arrays

_SAVED_SEED = 0  # one seed for all runs, so that episode n is the same launch in each
_FACTS = ("condition", "outcome", "reward", "distance", *scenarios.FIELDS)


def record(table: np.ndarray, config: CaptureConfig) -> dict[str, np.ndarray]:
    """Play the paper's four examples, then held-out launches in each condition."""
    examples = scenarios.examples(config.task)
    count = config.training.saved_episodes
    drawn = scenarios.draw_conditions(config.task, count, scenarios.Stream.HELD_OUT, _SAVED_SEED)
    starts = np.concatenate([examples, np.stack(list(drawn.values()), axis=1).ravel()])
    played = CaptureRunner(config.task, table).rollout(starts, record=True)
    conditions = np.array(["max"] * len(examples) + list(drawn) * count)
    return played.as_arrays() | {"episodes/condition": conditions}


def read_episodes(saved: Arrays, config: CaptureConfig) -> Episodes:
    """The episodes in a checkpoint's file, whose shapes are checked against the settings."""
    lengths = saved["episodes/length"]
    if lengths.min(initial=1) < 1:
        raise damaged(saved.path, "an episode has no steps")
    widths = {
        "observation": (config.task.inputs,),
        "hidden": (config.network.neurons,),
        "q": (ACTION_COUNT,),
    } | dict.fromkeys(("action", "reward", "object_x", "object_y", "agent_y"), ())
    rows = int(lengths.sum())
    return Episodes(
        lengths,
        {name: saved.shaped(f"steps/{name}", (rows, *width)) for name, width in widths.items()},
        {name: saved.shaped(f"episodes/{name}", lengths.shape) for name in _FACTS},
        units_of(config.network.neurons),
    )


def unseen(episodes: Episodes) -> np.ndarray:
    """[row]: whether the object is in the invisible region."""
    x, episode = episodes.steps["object_x"], episodes.episode_of_row
    left, right = episodes.episodes["invisible_from"], episodes.episodes["invisible_to"]
    return np.asarray((left[episode] <= x) & (x <= right[episode]))


def with_last_seen(episodes: Episodes) -> Episodes:
    """With the step before the object vanishes as an event."""
    is_unseen = episodes.by_episode(unseen(episodes)) == 1
    return replace(episodes, events=[Event("last seen", is_unseen.argmax(axis=1) - 1)])
