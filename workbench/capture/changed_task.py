"""A trained network on a task with other settings."""

import numpy as np

from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.runner import CaptureRunner, runner_of
from workbench.core.evaluation import Changes
from workbench.core.settings import changed, require_only
from workbench.runs.lab_types import TaskSetting

_OF_THE_INPUTS = ("x_units", "y_units")


def changed_task(run: CaptureRun, changes: Changes) -> CaptureTaskConfig:
    """Return the task's settings with these changes. `speed` sets `speed_min` and `speed_max`."""
    spelled_out = []
    for key, value in changes:
        is_speed = key.strip().lower() == "speed"
        spelled_out += [("speed_min", value), ("speed_max", value)] if is_speed else [(key, value)]
    allowed = [
        f"task.{name}" for name in CaptureTaskConfig.model_fields if name not in _OF_THE_INPUTS
    ]
    require_only(run.config, spelled_out, allowed)
    return changed(run.config, spelled_out).task


def changed_runner(run: CaptureRun, checkpoint: int, changes: Changes) -> CaptureRunner:
    """Return a runner for a checkpoint's network on the changed task."""
    return CaptureRunner(changed_task(run, changes), runner_of(run, checkpoint).parameters)


def task_settings(run: CaptureRun, checkpoint: int) -> list[TaskSetting]:
    """Return the settings that the generalisation plot varies, each with its values."""
    task = run.config.task

    def setting(name: str, low: float, high: float, count: int = 11) -> TaskSetting:
        if name == "speed":
            trained = task.speed_min, task.speed_max
        else:
            trained = (0 if name == "angle_max" else getattr(task, name)), getattr(task, name)
        return TaskSetting(
            name, trained, np.unique(np.linspace(low, high, count).round(4)).tolist()
        )

    fastest = min(task.speed_max + 1.25 * task.speed_min, task.field_height)
    chosen = [
        setting("speed", task.speed_min / 2, fastest),
        setting("angle_max", 0, 80, 9),
        setting("invisible_from", task.agent_x / 12, task.agent_x, 12),
        setting("bounce", 0.5, 1),
        setting("agent_x", task.field_width * 0.6, task.field_width, 7),
    ]
    taken = {*_OF_THE_INPUTS, *(one.name for one in chosen)}
    return chosen + [TaskSetting.around(name, value) for name, value in task if name not in taken]
