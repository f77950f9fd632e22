"""What to score a run on, and with what."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from threading import Event
from typing import Literal


@dataclass(frozen=True)
class EvaluationOptions:
    checkpoint: int | None
    episodes: int | None  # None leaves the count to the study
    seed: int
    simulator: Literal["fast", "gymnasium"] | None
    executor: Executor
    stop: Event
    report: Callable[[int, int], None]  # episodes played, and how many there are
