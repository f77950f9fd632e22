"""The fast runner: a checkpoint's agent, driving in the fast simulator."""

from functools import cached_property

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.policy import Weights
from workbench.core.runner import Metric, Override, Runner, Starts, returns
from workbench.racing.agent import CONNECTIONS, as_controller, named_weights, units_of
from workbench.racing.config import RacingRun
from workbench.racing.constants import EPISODE_STEPS
from workbench.racing.lab import recording
from workbench.racing.world_model import WorldModel
from workbench.runs.lab_types import ProbeData


class RacingRunner(Runner):
    """A start is a track's seed, and so is a patch's donor.

    A clamp or a patch acts at the decisions within its steps.

    Args:
        model: The trained VAE and MDN-RNN.
        controller: [3, z + h + 1]: a row each for steer, gas and brake, with the bias last.
    """

    metrics = (Metric("score", "Score", returns, ".1f"),)
    connections = CONNECTIONS

    def __init__(self, model: WorldModel, controller: np.ndarray) -> None:
        self.model = model
        self.controller = controller
        self.units = units_of(model.config)
        self.weights = named_weights(controller)
        self.held_out = {"": np.array(recording.TRACKS)}

    def play(
        self, starts: Starts, override: Override | None, weights: Weights | None, record: bool
    ) -> Episodes:
        from workbench.racing import fast_driving

        controller, imposed, resets = self.for_agent(override, weights)
        if record:
            by_track: list[np.ndarray | None] = [None] * len(starts)
            if imposed is not None:
                by_track = list(np.broadcast_to(imposed, (len(starts), *imposed.shape[1:])))
            drives = [
                self._recorded_drive(int(track), controller, values, resets)
                for track, values in zip(starts, by_track, strict=True)
            ]
            return Episodes.concatenate(drives)
        controllers = np.array([controller] * len(starts))
        cars = fast_driving.drive(
            self.model, controllers, starts.tolist(), EPISODE_STEPS, imposed, resets
        )
        return Episodes(cars.steps, {}, {"seed": starts, "reward": cars.scores}, self.units)

    def for_agent(
        self, override: Override | None, weights: Weights | None
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The controller, the values [episode or 1, decision, neuron] to impose, and the resets.

        A reset between two decisions acts at the next, which is when the state is next read.
        """
        controller = as_controller(weights) if weights else self.controller
        if override is None:
            return controller, None, None
        decisions = np.arange(0, EPISODE_STEPS, self.model.config.training.held_steps)
        resets_so_far = np.cumsum(override.resets_at(np.arange(EPISODE_STEPS)))[decisions]
        resets = np.diff(resets_so_far, prepend=0) > 0
        return controller, override.at(decisions, len(self.neuron_names)), resets

    def start_of(self, episode: Episodes) -> Starts:
        if "seed" not in episode.episodes:
            raise WorkbenchError("An imported rollout has no track and no positions.")
        return episode.episodes["seed"]

    @cached_property
    def probe_data(self) -> ProbeData:
        return recording.record(self.model, self.controller)

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """[neuron], over all decisions on the lab's tracks."""
        return np.asarray(self.probe_data.activity.mean(axis=0))

    def _recorded_drive(
        self,
        track: int,
        controller: np.ndarray,
        imposed: np.ndarray | None,
        resets: np.ndarray | None,
    ) -> Episodes:
        """The kernel records nothing, so the plain agent drives. A decision's row is repeated."""
        drive = recording.drive(self.model, controller, track, imposed, resets)
        rows = np.arange(drive.fact("steps")) // self.model.config.training.held_steps
        return Episodes(
            drive.episodes["steps"],
            {name: drive.steps[name][rows] for name in ("hidden", "action", "position")},
            {name: drive.episodes[name] for name in ("seed", "reward")},
            self.units,
        )


def runner_of(run: RacingRun, checkpoint: int | None) -> RacingRunner:
    runner = run.runner(checkpoint)
    assert isinstance(runner, RacingRunner)
    return runner
