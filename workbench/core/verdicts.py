"""The three answers that a method of the lab can give."""

from typing import Final, Literal

Verdict = Literal["shown", "not shown", "cannot tell"]

SHOWN: Final = "shown"
NOT_SHOWN: Final = "not shown"  # the test was made, and the effect may be absent or too small
CANNOT_TELL: Final = "cannot tell"  # the test could not be made, or would not be fair

_ROUNDING = 1e-6  # most networks compute in float32


def shown_if(passes: object) -> Verdict:
    """Return the verdict of a test that could be made."""
    return SHOWN if passes else NOT_SHOWN


def is_above_rounding(difference: float, scale: float) -> bool:
    """Whether a difference between numbers of the size `scale` is above 0, and is not rounding."""
    return bool(difference > _ROUNDING * scale)
