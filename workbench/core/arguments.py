"""Turning what a user types in Python into plain numbers and tuples, or naming what is wrong."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from workbench.core.errors import WorkbenchError


def as_number(given: Any, name: str) -> float:
    """Return a Python, numpy or torch number as a Python one. `name` is for the error."""
    number = _plain(given)
    if isinstance(number, bool) or not isinstance(number, Real):
        raise WorkbenchError(f"{name} must be a number, not {given!r}")
    return number if isinstance(number, int) else float(number)


def as_whole_number(given: Any, name: str) -> int:
    """Return a whole number of any numeric type as an `int`. `name` is for the error."""
    number = _plain(given)
    if isinstance(number, bool) or not isinstance(number, int | float) or number % 1 != 0:
        raise WorkbenchError(f"{name} must be a whole number, not {given!r}")
    return int(number)


def as_items(given: Any) -> list[Any]:
    """Return the items of a list, a range, an array or a set. Anything else is a single item."""
    given = _plain(given)
    if isinstance(given, str | bytes | dict) or not isinstance(given, Iterable):
        return [given]
    return list(given)


def _plain(given: Any) -> Any:
    """Return an array or a tensor as a list, or as a number if it has no axes."""
    return given.tolist() if hasattr(given, "tolist") else given
