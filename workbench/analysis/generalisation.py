"""Generalisation: the return of a trained network as one setting of its task is changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.paired import mean_difference, with_interval
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, translatable
from workbench.core.names import match_name
from workbench.core.runner import Runner
from workbench.runs.lab_types import TaskSetting
from workbench.runs.study import AnyRun


@dataclass(frozen=True, eq=False)
class Generalisation:
    """The returns from the same starts at each value of one task setting.

    Attributes:
        names: The names of all the settings that can be changed.
        as_trained: [episode]: the returns on the unchanged task.
        returns: [value, episode], with NaN where the task was not played.
        ideal: [value]: the mean return of an ideal agent, or NaN if it is not known.
        refused: Why the task could not be played, for each such value.
    """

    setting: TaskSetting
    names: Sequence[str]
    as_trained: np.ndarray
    returns: np.ndarray
    ideal: np.ndarray
    refused: dict[float, str] = field(default_factory=dict)

    @property
    def played(self) -> np.ndarray:
        """Whether the task was played at each value, as [value]."""
        return np.asarray(~np.isnan(self.returns[:, 0]))

    @property
    def outside(self) -> np.ndarray:
        """The indices of the values that were played, and that lie outside the trained range."""
        values = np.array(self.setting.values)
        low, high = self.setting.trained
        return np.flatnonzero(self.played & ((values < low) | (values > high)))

    def finding(self, style: str) -> str:
        """Describe the worst value outside the trained range. `style` is a return's format."""
        values, outside = self.setting.values, self.outside
        if self.played.sum() + len(self.refused) < len(values):
            return ""
        if not len(outside):
            return "The task could not be played at any value outside training."
        # Where even an ideal agent fails, the network is not to blame.
        shortfall = np.nan_to_num(self.ideal) - self.returns.mean(axis=1)
        worst = outside[shortfall[outside].argmax()]
        return Message(
            "Outside training it does worst at {name} = {value:g}, with a return of {worst}, "
            "against {trained} on the task that it trained on.",
            name=translatable(self.setting.name),
            value=values[worst],
            worst=with_interval(
                mean_difference(self.returns[worst], len(outside)), style, len(outside)
            ),
            trained=format(self.as_trained.mean(), f"z{style}"),
        )


def generalisation_job(run: AnyRun, checkpoint: int | None, name: str = "") -> Job[Generalisation]:
    """Make the background job that varies the task setting `name`, by default the study's first."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Playing the changed tasks", _generalisation, run, checkpoint, name)


def _generalisation(run: AnyRun, checkpoint: int, name: str) -> Steps[Generalisation]:
    settings = {setting.name: setting for setting in run.study.task_settings(run, checkpoint)}
    if not settings:
        raise WorkbenchError("This task has no number to change.")
    names = list(settings)
    setting = settings[match_name(name or names[0], names, "setting")]
    as_trained = _returns(run.runner(checkpoint))
    returns = np.full((len(setting.values), len(as_trained)), np.nan)
    ideal = np.full(len(setting.values), np.nan)
    refused: dict[float, str] = {}
    so_far = partial(Generalisation, setting, names, as_trained, returns, ideal, refused)
    for index, value in enumerate(setting.values):
        yield Advance(index, len(setting.values), so_far)
        try:
            runner = run.study.changed_runner(run, checkpoint, [(setting.name, value)])
            if run.lab_episodes:
                runner.use_episodes(run.lab_episodes)
            returns[index] = _returns(runner)
        except WorkbenchError as error:
            refused[value] = str(error)
            continue
        if (best := runner.ideal_returns(runner.lab_starts)) is not None:
            ideal[index] = best.mean()
    return so_far()


def _returns(runner: Runner) -> np.ndarray:
    return runner.metrics[0].values(runner.rollout(runner.lab_starts))
