"""A trained agent that decides more or less often than it did in training."""

from dataclasses import replace
from typing import get_args

from workbench.core.evaluation import Changes
from workbench.core.settings import changed, require_only
from workbench.racing.config import RacingRun
from workbench.racing.runner import RacingRunner, runner_of
from workbench.racing.world_model import WorldModel, saved_world_model
from workbench.runs.lab_types import TaskSetting

_CHANGEABLE = ("training.held_steps", "controller.z_input")


def changed_model(run: RacingRun, changes: Changes) -> WorldModel:
    """Return the run's world model, with the settings that may change after training."""
    require_only(run.config, changes, _CHANGEABLE)
    return replace(saved_world_model(run), config=changed(run.config, changes))


def changed_runner(run: RacingRun, checkpoint: int, changes: Changes) -> RacingRunner:
    """Return a runner for a checkpoint's agent under the changed settings."""
    return RacingRunner(changed_model(run, changes), runner_of(run, checkpoint).controller)


def task_settings(run: RacingRun, checkpoint: int) -> list[TaskSetting]:
    """Return the settings that the generalisation plot varies, `held_steps` and `z_input`."""
    trained = run.config.training.held_steps
    controller = run.config.controller
    inputs = get_args(type(controller).model_fields["z_input"].annotation)
    return [
        TaskSetting("held_steps", (trained, trained), sorted({2, 3, 4, 5, 6, 8, trained})),
        TaskSetting.around("z_input", controller.z_input, inputs),
    ]
