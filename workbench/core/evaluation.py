"""What to score a run on, and with what."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

Simulator = Literal["fast", "gymnasium"]


@dataclass(frozen=True)
class EvaluationOptions:
    """What `workbench evaluate` hands to a study.

    Attributes:
        checkpoint: None stands for the latest.
        episodes: None leaves the count to the study.
        seed: Chooses the held-out episodes.
        simulator: For a study that has a fast one beside Gymnasium's.
        executor: Where to play the episodes.
        stop: Set if the user gives up.
        report: Takes the episodes played so far, and how many there are.
    """

    checkpoint: int | None
    episodes: int | None
    seed: int
    simulator: Simulator | None
    executor: Executor
    stop: Event = field(default_factory=Event)
    report: Callable[[int, int], None] = lambda done, total: None
