"""Signals: numbers that tell the truth behind an observation, such as a hidden velocity."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.observations import as_name, is_observation
from workbench.core.user_errors import user_code

Signals = Mapping[str, Callable[[Any], Any]]  # each reads its value from the environment

OWN_COLUMNS = ("observation", "hidden", "action", "reward", "frames")
MOST_NUMBERS = 32  # in one signal


def numbers_in(info: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
    """Return the numbers in `info`. A short array gives `name_0`, `name_1` and so on."""
    numbers: dict[str, float] = {}
    for key, value in info.items():
        name = prefix + as_name(key)
        if isinstance(value, int | float | np.integer | np.floating | np.bool_):
            numbers[name] = float(value)
        elif isinstance(value, Mapping):
            numbers |= numbers_in(value, f"{name}.")
        elif isinstance(value, np.ndarray) and _is_short(value):
            numbers |= _spread(name, value)
    return numbers


def read_signals(signals: Signals, env: Any) -> dict[str, float]:
    """Call each signal's function on the environment, and return the numbers by name."""
    numbers: dict[str, float] = {}
    for name, read in signals.items():
        with user_code(f"The signal {name!r}"):
            value = np.asarray(read(env))
        numbers |= _spread(as_name(name), as_signal(name, value))
    return numbers


def as_signal(name: str, value: Any) -> np.ndarray:
    """Return a copy of a signal's value, or raise `WorkbenchError` unless it is a few numbers."""
    if not _is_short(numbers := np.array(value)):
        raise WorkbenchError(
            f"The signal {name!r} must give a number, or up to {MOST_NUMBERS} of them, and "
            f"not {numbers.dtype} of shape {numbers.shape}"
        )
    return numbers


def require_signals(signals: object) -> None:
    """Raise `WorkbenchError` unless `signals` is a dict of functions with free names."""
    if not isinstance(signals, Mapping) or not all(map(callable, signals.values())):
        raise WorkbenchError("signals must be a dict of functions that each take the environment")
    require_free_names(signals, "A signal")


def require_free_names(names: Mapping[str, Any], what: str) -> None:
    """Refuse a name that every episode already has as a column. `what` is for the error."""
    for name in map(as_name, names):
        if name in OWN_COLUMNS or is_observation(name):
            raise WorkbenchError(f"{what} cannot be called {name!r}, which every episode has")


def _is_short(value: np.ndarray) -> bool:
    return value.dtype.kind in "biuf" and 0 < value.size <= MOST_NUMBERS


def _spread(name: str, value: np.ndarray) -> dict[str, float]:
    if value.size == 1:
        return {name: float(value.item())}
    return {f"{name}_{index}": float(number) for index, number in enumerate(value.flat)}
