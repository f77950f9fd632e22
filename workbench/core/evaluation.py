"""What to score a run on, and with what."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

Simulator = Literal["fast", "gymnasium"]
Changes = Sequence[tuple[str, object]]


@dataclass(frozen=True)
class EvaluationOptions:
    """What `workbench evaluate` hands to a study.

    Attributes:
        checkpoint: None stands for the latest.
        episodes: None leaves the count to the study.
        seed: Chooses the held-out episodes.
        simulator: Which simulator to use, in a study that has a fast one beside Gymnasium's.
        executor: Where to play the episodes.
        stop: Set if the user gives up.
        report: Takes the episodes played so far, and how many there are.
        changes: To the task, as keys and values. A study gets any only if it has `changed_runner`.
    """

    checkpoint: int | None
    episodes: int | None
    seed: int
    simulator: Simulator | None
    executor: Executor
    stop: Event = field(default_factory=Event)
    report: Callable[[int, int], None] = lambda done, total: None
    changes: Changes = ()
