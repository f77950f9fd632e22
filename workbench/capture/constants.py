"""The names and numbers of the capture task's actions, conditions and outcomes."""

from typing import Literal, get_args

ACTIONS = ("catch", "up", "down", "wait")
CATCH, UP, DOWN, WAIT = range(4)
ACTION_COUNT = len(ACTIONS)

VANISHING = "vanishing"  # the event at the first step on which the object is not seen

INPUT_GROUPS = ("object x", "object y", "agent y")

# Where the object is invisible: in a random region, nowhere, or in the largest region.
Condition = Literal["random", "none", "max"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)

OUTCOMES = ("caught", "missed", "escaped", "timed out")
CAUGHT, MISSED, ESCAPED, TIMED_OUT = range(4)
