"""The fast runner: a checkpoint's network, playing the task in a compiled kernel."""

from functools import cached_property

import numpy as np

from workbench.capture import network
from workbench.capture.config import CaptureRun, TaskConfig
from workbench.capture.constants import CATCH, CONDITIONS, OUTCOMES
from workbench.capture.scenarios import FIELDS, SCENARIO, Stream, draw, generator
from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.policy import Weights
from workbench.core.runner import Metric, Override, Runner, Starts, returns

EPISODES = 2000  # in each held-out condition
CAPTURE_RATE = 1  # its index in `CaptureRunner.metrics`


def units_of(neurons: int) -> list[UnitGroup]:
    return [UnitGroup("hidden", neurons, limit=0.5)]


def caught(episodes: Episodes) -> np.ndarray:
    """[episode]: whether the agent caught the object."""
    return np.asarray(episodes.episodes["outcome"] == "caught")


def _catch_distance(episodes: Episodes) -> np.ndarray:
    return np.where(caught(episodes), episodes.episodes["distance"], np.nan)


class CaptureRunner(Runner):
    """A start is a scenario, and a patch's donor is a speed: the same launch at that speed.

    Args:
        task: The rules.
        parameters: All the weights, as `network.py` lays them out.
    """

    metrics = (
        Metric("reward", "Reward", returns, ".3f"),
        Metric("capture_rate", "Caught, %", caught, scale=100),
        Metric("distance", "Distance", _catch_distance),
        Metric("last_step", "Last step", lambda episodes: episodes.lengths - 1),
    )

    def __init__(self, task: TaskConfig, parameters: np.ndarray) -> None:
        self.task = task
        self.parameters = parameters
        self.neurons = int(parameters.shape[1])
        self.units = units_of(self.neurons)
        self.weights = network.named_weights(parameters)
        self.connections = network.connections(self.neurons)
        # The first of the launches that `evaluate` plays. The lab uses `max`, which is last.
        self.held_out = {
            condition: draw(task, condition, EPISODES, generator(Stream.HELD_OUT, 0))
            for condition in CONDITIONS
        }

    def play(
        self,
        starts: Starts,
        override: Override | None,
        weights: Weights | None,
        record: bool,
        lingering: bool = False,
    ) -> Episodes:
        """See `Runner.play`. With `lingering`, the object waits unseen at the field's end."""
        from workbench.capture.kernels import greedy

        parameters = self.parameters.copy()
        for name, array in (weights or {}).items():
            network.named_weights(parameters)[name][:] = array
        every_step = np.arange(self.task.max_steps)
        imposed = override.at(every_step, self.neurons) if override else None
        resets = override.resets_at(every_step) if override else None
        first_bias = self.weights["hidden_bias"]
        endings, steps = greedy.play(
            parameters, self.task, starts, record, imposed, lingering, first_bias, resets
        )
        facts = {name: starts[name] for name in FIELDS} | {
            "reward": endings["reward"],
            "distance": endings["distance"],
            "outcome": np.array(OUTCOMES)[endings["outcome"]],
        }
        return Episodes(endings["length"], steps._asdict() if record else {}, facts, self.units)

    def start_of(self, episode: Episodes) -> Starts:
        return np.array([tuple(episode.fact(name) for name in FIELDS)], SCENARIO)

    def donor_starts(self, starts: Starts, donor: float | None) -> Starts:
        """The same launches at the speed `donor`; the slowest unless given."""
        speed = self.task.speed_min if donor is None else donor
        check_speed(self.task, speed)
        donors = starts.copy()
        donors["speed"] = speed
        return donors

    @cached_property
    def neuron_deviations(self) -> np.ndarray:
        """[neuron]: the standard deviation over all steps of the baseline."""
        return np.asarray(self.baseline.steps["hidden"].std(axis=0, dtype=float))

    def without_catch(self) -> "CaptureRunner":
        """The same network, but it takes its next best action where it would catch."""
        parameters = self.parameters.copy()
        network.named_weights(parameters)["output_bias"][CATCH] = -1e4
        return CaptureRunner(self.task, parameters)


def check_speed(task: TaskConfig, speed: float) -> None:
    if not 0 < speed <= task.field_height:  # or the object would cross both walls in one step
        raise WorkbenchError(
            f"A speed must be above 0 and at most {task.field_height:g}, not {speed:g}"
        )


def runner_of(run: CaptureRun, checkpoint: int | None) -> CaptureRunner:
    """`run.runner(checkpoint)`, with the type that it has in this study."""
    runner = run.runner(checkpoint)
    assert isinstance(runner, CaptureRunner)
    return runner


def compile_job(run: CaptureRun) -> Job[None]:
    """Done in a worker first, so that the window only has to load the machine code."""
    return job("Preparing", _compile, run, min(run.checkpoints(), default=None))


def _compile(run: CaptureRun, checkpoint: int) -> None:
    runner = run.runner(checkpoint)
    runner.rollout(runner.lab_starts[:1])
