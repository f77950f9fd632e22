"""The options --set and --leave-out."""

from typing import Annotated

from cyclopts import Parameter

from workbench.core.errors import WorkbenchError

Changes = Annotated[list[str] | None, Parameter(name="--set")]
LeaveOut = Annotated[list[str] | None, Parameter(negative="")]


def key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise WorkbenchError(f"--set takes KEY=VALUE, not {change!r}")
    return key, value
