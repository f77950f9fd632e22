"""The training loop of the VAE (stage II) and the MDN-RNN (stage IV), as a series of jobs."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from workbench.compute.workers import result_of
from workbench.racing.contact import log_counts
from workbench.racing.stages.common import SAVE_EVERY, Training, stage_stopwatch
from workbench.store import StageWriter

State = Mapping[str, np.ndarray]  # weights/… and optimiser/…; empty before the first job
Losses = dict[str, float | None]
Job = Callable[[State], tuple[State, Losses]]


class Rate(NamedTuple):
    """The learning rate during one job: constant, and then falling linearly to 0.

    Attributes:
        peak: The constant rate.
        decay: The final fraction of training over which the rate falls. With 0 it never does.
        begun: The fraction of training that is done when the job begins.
        ended: The fraction that is done when the job ends.
    """

    peak: float
    decay: float
    begun: float
    ended: float

    def at(self, share_of_job: float) -> float:
        """Return the learning rate when this share of the job is done."""
        left = 1 - self.begun - share_of_job * (self.ended - self.begun)
        return self.peak * min(left / self.decay, 1) if self.decay else self.peak


def learn(
    training: Training,
    stage: StageWriter,
    jobs: Iterable[tuple[int, Job]],
    total: int,
    first: State,
) -> None:
    """Pass a network's state through `jobs`, and save the last good state however that ends.

    Each job comes with how much of `total` is done after it. `first` is the state to start from if
    the stage has saved none.
    """
    done = saved = max(stage.parts(), default=0)
    state = dict(stage.load(done)) if done else first
    seconds = stage_stopwatch(stage)
    saved_at = seconds()

    def save() -> None:
        kept = {
            name: array
            for name, array in state.items()
            if done < total or name.startswith("weights/")
        }
        stage.add_part(done, kept)
        stage.drop_earlier_parts()

    try:
        for reached, job in jobs:
            further, losses = result_of(training.executor.submit(job, state), training.stop)
            log_counts(stage, {"done": reached, **losses, "seconds": seconds()})
            state, done = further, reached
            if seconds() - saved_at > SAVE_EVERY:
                saved = done
                saved_at = seconds()
                save()
    finally:
        if done > saved:
            save()
