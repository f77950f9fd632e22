"""Choosing one of a network's signals by the name that a user typed."""

from collections.abc import Sequence

from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name


def signal_named(typed: str | None, signals: Sequence[str]) -> str:
    """Return the signal of that name, or the only one if no name is given."""
    if not signals:
        raise WorkbenchError(
            "These episodes have no signal. Give `signals` when you record or make them, or put "
            "numbers into the environment's info"
        )
    if typed is None and len(signals) == 1:
        return signals[0]
    if not isinstance(typed, str):
        raise WorkbenchError(f"Name one signal: {', '.join(signals)}")
    return match_name(typed, signals, "signal")
