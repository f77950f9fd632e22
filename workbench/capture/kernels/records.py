"""Settings in a form that compiled code can read."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from workbench.capture.config import CaptureTaskConfig


def as_record(settings: BaseModel, **extra: float) -> Any:
    """Return the numeric settings as one numpy record with the same names."""
    numbers = {name: value for name, value in settings if not isinstance(value, str)} | extra
    kind = np.dtype([(name, type(value)) for name, value in numbers.items()])
    return np.array([tuple(numbers.values())], kind)[0]


def task_record(task: CaptureTaskConfig) -> Any:
    """Return the task's settings as a record, with `blank` as the number `blank_all`."""
    return as_record(task, blank_all=int(task.blank == "all"))
