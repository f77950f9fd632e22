"""A policy in its environment with other arguments."""

import inspect
import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.settings import changed, require_only
from workbench.gym.config import GymConfig, GymTaskConfig
from workbench.gym.names import known_names
from workbench.gym.player import Player
from workbench.runs.lab_types import TaskSetting
from workbench.runs.task_values import NONE, value_text

_CHANGEABLE = ("task.options", "task.max_steps", "task.sample")


def changed_player(player: Player, config: GymConfig, changes: Changes) -> Player:
    """Return the player with its task changed.

    Each key is `max_steps`, `sample`, `options`, or an argument or attribute of the environment.
    """
    if not changes:
        return player
    task_changes, arguments, attributes = [], {}, {}
    for typed, value in changes:
        key = typed.strip()
        if key.lower().removeprefix("task.") in GymTaskConfig.model_fields or "." in key:
            task_changes.append((key, value))
        elif key in known_names(config.task.env, "attributes"):
            attributes[key] = _number(key, value)
        else:
            arguments[key] = value
    require_only(config, task_changes, _CHANGEABLE)
    if any(key.lower().endswith("max_steps") for key, _ in task_changes):
        task_changes.append(("own_limit", "replaced"))
    config = changed(config, task_changes)
    nones = {name: None for name, value in arguments.items() if str(value).strip() == NONE}
    if arguments:
        texts = {name: json.dumps(value) for name, value in config.task.arguments.items()}
        texts |= {name: _as_option(value) for name, value in arguments.items()}
        options = [f"{name}={text}" for name, text in texts.items() if name not in nones]
        config = changed(config, [("options", ", ".join(options))])
    task = config.task.model_copy(update={"env": player.task.env})
    if player.loan and (attributes or nones or task.options != player.task.options):
        raise WorkbenchError(
            "To change the task, record with a function that makes the environment"
        )
    return replace(
        player, task=task, attributes=attributes, arguments={**player.arguments, **nones}
    )


def task_settings(player: Player, longest: int) -> list[TaskSetting]:
    """Return the settings to vary: the environment's arguments and attributes, and the step limit.

    Args:
        player: The player of the unchanged task.
        longest: The steps of the longest saved episode.
    """
    limits = sorted({max(round(longest * share), 1) for share in (0.1, 0.25, 0.5, 0.75, 1)})
    step_limit = TaskSetting("max_steps", (longest, longest), limits)
    if player.loan:
        return [step_limit]
    with player.running(), player.make_env() as env:
        names = known_names(player.task.env, "attributes")
        usual: dict[str, Any] = {name: getattr(env.unwrapped, name) for name in names}
        parameters = inspect.signature(player.factory or type(env.unwrapped)).parameters
        usual |= {name: parameter.default for name, parameter in parameters.items()}
        if not player.factory and env.spec:
            usual |= env.spec.kwargs
    usual |= {**player.arguments, **player.task.arguments}
    settings = [
        TaskSetting.around(name, value, _choices_of(parameters.get(name)))
        for name, value in usual.items()
        if name != "render_mode" and _can_be_typed(value)
    ]
    # The first is the default, so it is one whose values need no guess.
    scaled = [setting for setting in settings if setting.scale]
    return [*scaled, step_limit, *(setting for setting in settings if not setting.scale)]


def _can_be_typed(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"[\w-]+", value))
    return value is None or (isinstance(value, int | float) and math.isfinite(value))


def _choices_of(parameter: inspect.Parameter | None) -> list[str]:
    """Return the words that an argument can take, if it is annotated as a `Literal`."""
    annotation = parameter.annotation if parameter else None
    if isinstance(annotation, str):  # under `from __future__ import annotations`
        return re.findall(r"[\"']([\w-]+)[\"']", annotation) if "Literal[" in annotation else []
    return list(map(value_text, get_args(annotation))) if get_origin(annotation) is Literal else []


def _as_option(value: object) -> str:
    """Write a value as the setting `options` does: a number, true or false, or a quoted word."""
    text = str(value).strip().strip("\"'")
    for kind in (int, float):
        with suppress(ValueError):
            return repr(kind(text))
    return text.lower() if text.lower() in ("true", "false") else json.dumps(text)


def _number(name: str, value: Any) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(value)):
            return number
    raise WorkbenchError(f"{name} must be a number, not {value!r}")
