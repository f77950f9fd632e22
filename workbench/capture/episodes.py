"""Saved episodes. Every checkpoint plays the same scenarios, so that stages can be compared."""

from dataclasses import replace

import numpy as np

from workbench.capture import scenarios
from workbench.capture.config import CaptureConfig, CaptureRun, CaptureTaskConfig
from workbench.capture.constants import ACTION_COUNT
from workbench.capture.runner import CaptureRunner, units_of, unseen
from workbench.core.episodes import Episodes, Event
from workbench.core.errors import damage_error

_SAVED_SEED = 0  # one seed for all runs, so that episode n is the same launch in each
_FACTS = ("condition", "outcome", "reward", "distance", *scenarios.FIELDS)


def record(parameters: np.ndarray, config: CaptureConfig) -> dict[str, np.ndarray]:
    """Play the paper's four examples, then held-out launches in each condition.

    Returns:
        The arrays of a checkpoint's episodes file.
    """
    examples = scenarios.examples(config.task)
    count = config.training.saved_episodes
    held_out = scenarios.draw_conditions(
        config.task, count, scenarios.CaptureStream.HELD_OUT, _SAVED_SEED
    )
    starts = np.concatenate([examples, np.stack(list(held_out.values()), axis=1).ravel()])
    episodes = CaptureRunner(config.task, parameters).rollout(starts, record=True)
    conditions = np.array(["max"] * len(examples) + list(held_out) * count)
    return episodes.as_arrays() | {"episodes/condition": conditions}


def read_episodes(run: CaptureRun, checkpoint: int | None) -> Episodes:
    """Read a checkpoint's saved episodes, and check their shapes against the settings."""
    saved = run.episodes_without_frames(checkpoint)
    lengths = saved["episodes/length"]
    if lengths.min(initial=1) < 1:
        raise damage_error(saved.path, "an episode has no steps")
    widths = {
        "observation": (run.config.task.inputs,),
        "hidden": (run.config.network.neurons,),
        "q": (ACTION_COUNT,),
    } | dict.fromkeys(("action", "reward", "object_x", "object_y", "agent_y"), ())
    rows = int(lengths.sum())
    return Episodes(
        lengths,
        {
            name: saved.require_shape(f"steps/{name}", (rows, *width))
            for name, width in widths.items()
        },
        {name: saved.require_shape(f"episodes/{name}", lengths.shape) for name in _FACTS},
        units_of(run.config.network.neurons),
    )


def steps_before_region(episodes: Episodes, task: CaptureTaskConfig) -> np.ndarray:
    """Count the steps [episode] on which the object is short of where it can first vanish."""
    is_before = episodes.steps["object_x"] < task.invisible_from
    return np.asarray(np.add.reduceat(is_before, episodes.first_rows))


def with_last_seen(episodes: Episodes) -> Episodes:
    """Return the episodes with the step before the object vanishes as their event."""
    is_unseen = episodes.by_episode(unseen(episodes)) == 1
    return replace(episodes, events=[Event("last seen", is_unseen.argmax(axis=1) - 1)])
