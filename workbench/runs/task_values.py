"""The values that a setting of the task can be given: numbers, and words for categories."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from workbench.core.errors import WorkbenchError

Value = float | str  # a category is a word, such as "left", "true" or "None"

MOST_VALUES = 40
BOOLEANS = ("false", "true")
NONE = "None"  # Python's own, as an argument of an environment

_LONGEST = 40  # characters of one value
_LARGEST = 1e15


def value_text(value: object) -> str:
    """Write a value as a user would type it, with no needless decimals."""
    if isinstance(value, bool):
        return BOOLEANS[value]
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def values_text(values: Iterable[object]) -> str:
    """Write several values as `parse_values` reads them."""
    return ", ".join(map(value_text, values))


def parse_values(text: str) -> list[Value]:
    """Read numbers and words that have commas, semicolons or spaces between them.

    Raises:
        WorkbenchError: If a value comes twice or cannot be read, or there are too many or none.
    """
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    parts = re.findall(r"[^\s,;、\[\](){}\"']+", plain)
    if text.strip() and not parts:
        raise WorkbenchError(f"{text[:_LONGEST]!r} holds no value. Give some, such as 10, 40, 200")
    if len(parts) > MOST_VALUES:
        raise WorkbenchError(f"Give at most {MOST_VALUES} values, not {len(parts):,}")
    return require_distinct(list(map(_parse_value, parts)))


def require_distinct(values: list[Value]) -> list[Value]:
    """Return the values, or raise `WorkbenchError` if one of them comes twice."""
    for index, value in enumerate(values):
        if value in values[:index]:
            raise WorkbenchError(f"The value {value_text(value)} is given twice")
    return values


def _parse_value(text: str) -> Value:
    if len(text) > _LONGEST:
        raise WorkbenchError(f"A value has at most {_LONGEST} characters: {text[:_LONGEST]}…")
    if re.fullmatch(r"0\d\d", text):
        raise WorkbenchError("A comma separates values, so write 1000 and not 1,000")
    with suppress(ValueError):
        number = float(text)
        if not (math.isfinite(number) and abs(number) < _LARGEST):
            raise WorkbenchError(f"A number must be finite and below {_LARGEST:g}, not {text}")
        return int(number) if number.is_integer() else float(value_text(number))
    if not re.fullmatch(r"[\w-]+", text):
        raise WorkbenchError(f"{text!r} is neither a number nor a word")
    return text.lower() if text.lower() in BOOLEANS else text
