"""Train small recurrent agents, look inside them and export figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.core.errors import WorkbenchError
    from workbench.racing.nine_point import NinePointFilter
    from workbench.studies import Run, open_run

__version__ = "0.3.0"
__all__ = ["NinePointFilter", "Run", "WorkbenchError", "open_run"]

_HOMES = {
    "NinePointFilter": "racing.nine_point",
    "Run": "studies",
    "open_run": "studies",
    "WorkbenchError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_HOMES[name]}"), name)
