"""Saved episodes. Every checkpoint plays the same scenarios, so that stages can be compared."""

from dataclasses import dataclass

import numpy as np

from workbench.capture import scenarios
from workbench.capture.config import CaptureConfig
from workbench.capture.constants import ACTION_COUNT, OUTCOMES
from workbench.core.errors import WorkbenchError, damaged
from workbench.store import Arrays

_SAVED_SEED = 0  # one seed for all runs, so that episode n is the same launch in each


@dataclass(frozen=True)
class Episode:
    """Row t: what was seen, the activity it caused, the action, and the reward that followed."""

    condition: str
    outcome: str
    speed: float
    angle: float
    invisible_from: float
    invisible_to: float
    distance: float
    observation: np.ndarray
    hidden: np.ndarray
    q: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    object_x: np.ndarray
    object_y: np.ndarray
    agent_y: np.ndarray

    def __len__(self) -> int:
        return len(self.action)

    @property
    def unseen(self) -> np.ndarray:
        return (self.invisible_from <= self.object_x) & (self.object_x <= self.invisible_to)


def record(table: np.ndarray, config: CaptureConfig) -> dict[str, np.ndarray]:
    """Play the paper's four examples, then held-out launches in each condition."""
    from workbench.capture.kernels import greedy

    examples = scenarios.examples(config.task)
    count = config.training.saved_episodes
    drawn = scenarios.draw_conditions(config.task, count, scenarios.Stream.HELD_OUT, _SAVED_SEED)
    played = np.concatenate([examples, np.stack(list(drawn.values()), axis=1).ravel()])
    endings, steps = greedy.play(table, config.task, played, record=True)
    per_episode = {
        "condition": np.array(["max"] * len(examples) + list(drawn) * count),
        **{name: played[name] for name in scenarios.FIELDS},
        **{name: endings[name] for name in ("reward", "distance", "length")},
        "first_row": np.cumsum(endings["length"]) - endings["length"],
        "outcome": np.array(OUTCOMES)[endings["outcome"]],
    }
    return {f"episodes/{name}": values for name, values in per_episode.items()} | {
        f"steps/{name}": values for name, values in steps._asdict().items()
    }


def read_episode(saved: Arrays, config: CaptureConfig, index: int) -> Episode:
    lengths = saved["episodes/length"]
    if not 0 <= index < len(lengths):
        raise WorkbenchError(
            f"There is no episode {index}; the saved ones are 0 to {len(lengths) - 1}"
        )
    if lengths.min() < 1:
        raise damaged(saved.path, "an episode has no steps")
    first, all_rows = lengths[:index].sum(), int(lengths.sum())
    facts = ("condition", "outcome", "speed", "angle", "invisible_from", "invisible_to", "distance")
    widths = {
        "observation": (config.task.inputs,),
        "hidden": (config.network.neurons,),
        "q": (ACTION_COUNT,),
    } | dict.fromkeys(("action", "reward", "object_x", "object_y", "agent_y"), ())
    fields = {name: saved.shaped(f"episodes/{name}", lengths.shape)[index].item() for name in facts}
    for name, width in widths.items():
        fields[name] = saved.shaped(f"steps/{name}", (all_rows, *width))[
            first : first + lengths[index]
        ]
    return Episode(**fields)
