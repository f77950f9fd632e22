"""A checkpoint's network, playing the task under an intervention."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from workbench.lab import ablations as lesions
from workbench.capture import network
from workbench.capture.config import TaskConfig, config_of
from workbench.capture.scenarios import Stream, draw, generator
from workbench.capture.constants import ACTIONS, CATCH, Condition
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.compute.jobs import Job, job
from workbench.store import RunFolder

if TYPE_CHECKING:
    from workbench.capture.kernels.greedy import Steps

EPISODES = 2000
NONE = Intervention()


@dataclass(frozen=True, eq=False)
class Played:
    scenarios: np.ndarray
    endings: np.ndarray
    steps: "Steps"  # all episodes' rows, end to end; empty unless they were recorded

    @cached_property
    def first_rows(self) -> np.ndarray:
        return np.asarray(np.cumsum(self.endings["length"]) - self.endings["length"])

    @cached_property
    def episode_of_row(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.endings)), self.endings["length"])

    @cached_property
    def step_of_row(self) -> np.ndarray:
        return np.asarray(
            np.arange(len(self.episode_of_row)) - self.first_rows[self.episode_of_row]
        )

    def by_episode(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """As [episode, step, …], with NaN after an episode's end."""
        dense = np.full((len(self.endings), steps, *rows.shape[1:]), np.nan, np.float32)
        dense[self.episode_of_row, self.step_of_row] = rows
        return dense


@dataclass(frozen=True, eq=False)
class Subject:
    task: TaskConfig
    table: np.ndarray

    @property
    def neurons(self) -> int:
        return int(self.table.shape[1])

    @property
    def weights(self) -> network.Weights:
        return network.named(self.table)

    def held_out(self, condition: Condition = "max") -> np.ndarray:
        """The first of the launches that `evaluate` plays."""
        return draw(self.task, condition, EPISODES, generator(Stream.HELD_OUT, 0))

    @cached_property
    def mean_and_deviation(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each neuron, over all steps of the held-out `max` episodes."""
        hidden = self.play(self.held_out(), record=True).steps.hidden
        return hidden.mean(axis=0, dtype=float), hidden.std(axis=0, dtype=float)

    def play(
        self,
        scenarios: np.ndarray,
        intervention: Intervention = NONE,
        record: bool = False,
        lingering: bool = False,
    ) -> Played:
        from workbench.capture.kernels import greedy

        intervention.check(self.neurons)
        table, held, steps = self.table, None, np.arange(self.task.max_steps)
        if intervention and intervention.on_connections:
            table = self._cut(intervention)
        elif intervention and intervention.kind == "clamp":
            held = lesions.clamped(intervention, self.mean_and_deviation[0], steps)[None]
        elif intervention:
            donor = self.donor(scenarios, intervention.donor_speed)
            held = lesions.restricted(
                donor.by_episode(donor.steps.hidden, len(steps)), intervention, steps
            )
        # At step 0 every sender is still at 0, so a cut has no mean drive to put back yet.
        first_bias = self.weights["hidden_bias"]
        results = greedy.play(table, self.task, scenarios, record, held, lingering, first_bias)
        return Played(scenarios, *results)

    def without_catch(self) -> "Subject":
        """The same hidden neurons, but it takes its best other action."""
        table = self.table.copy()
        network.named(table)["output_bias"][CATCH] = -1e4
        return Subject(self.task, table)

    def donor(self, scenarios: np.ndarray, speed: float | None) -> Played:
        """The same launches at another speed."""
        others = scenarios.copy()
        others["speed"] = self.task.speed_min if speed is None else speed
        check_speed(self.task, others["speed"][0])
        return self.play(others, record=True)

    def _cut(self, intervention: Intervention) -> np.ndarray:
        """The table without these connections. A cut moves their mean drive into the bias."""
        receiver = intervention.receiver
        if isinstance(receiver, str) and receiver not in ACTIONS:
            raise WorkbenchError(f"There is no output {receiver!r}; they are {', '.join(ACTIONS)}")
        table = self.table.copy()
        weights = network.named(table)
        if isinstance(receiver, str):
            matrix, bias, row = weights["output"], weights["output_bias"], ACTIONS.index(receiver)
        else:
            matrix, bias, row = weights["recurrent"], weights["hidden_bias"], receiver
        senders = list(intervention.neurons)
        if intervention.kind == "cut":
            means, _ = self.mean_and_deviation
            bias[row] += matrix[row, senders] @ means[senders]
        matrix[row, senders] = 0
        return table


def check_speed(task: TaskConfig, speed: float) -> None:
    if not 0 < speed <= task.field_height:  # or the object would cross both walls in one step
        raise WorkbenchError(
            f"A speed must be above 0 and at most {task.field_height:g}, not {speed:g}"
        )


def subject_of(run: RunFolder, checkpoint: int | None) -> Subject:
    return job("Reading the network", _read, run, checkpoint).result()


def compiled(run: RunFolder) -> Job[None]:
    """Done in a worker first, so that the window only has to load the machine code."""
    return job("Preparing", _compile, run, min(run.checkpoints(), default=None))


def _read(run: RunFolder, checkpoint: int) -> Subject:
    config = config_of(run)
    return Subject(config.task, network.saved_table(config, run.checkpoint(checkpoint)))


def _compile(run: RunFolder, checkpoint: int) -> None:
    subject = _read(run, checkpoint)
    subject.play(subject.held_out()[:1])
