"""Train small recurrent agents, look inside them and export figures.

The names here are imported on first use, so that `import workbench` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.core.version import __version__ as __version__

if TYPE_CHECKING:
    from workbench import lab as lab
    from workbench.core.episodes import Episodes as Episodes
    from workbench.core.errors import WorkbenchError as WorkbenchError
    from workbench.core.gym_runner import GymRunner as GymRunner
    from workbench.core.interventions import Clamp as Clamp
    from workbench.core.interventions import Cut as Cut
    from workbench.core.interventions import Force as Force
    from workbench.core.interventions import Forget as Forget
    from workbench.core.interventions import Patch as Patch
    from workbench.core.interventions import Steer as Steer
    from workbench.core.policy import Policy as Policy
    from workbench.export.notebook import figure as figure
    from workbench.export.reports.writing import report as report
    from workbench.gym.torch_policy import TorchPolicy as TorchPolicy
    from workbench.lab.comparing import compare as compare
    from workbench.racing.nine_point import NinePointFilter as NinePointFilter
    from workbench.runs.study import Study as Study
    from workbench.studies import Run as Run
    from workbench.studies import open_run as open_run
    from workbench.studies import open_runs as open_runs
    from workbench.studies.importing import import_runs as import_runs
    from workbench.studies.launching import resume as resume
    from workbench.studies.launching import sweep as sweep
    from workbench.studies.launching import train as train
    from workbench.studies.recording import give_source as give_source
    from workbench.studies.recording import record as record
    from workbench.studies.sources import probe as probe

_HOMES = {
    "Clamp": "core.interventions",
    "Cut": "core.interventions",
    "Episodes": "core.episodes",
    "Force": "core.interventions",
    "Forget": "core.interventions",
    "GymRunner": "core.gym_runner",
    "NinePointFilter": "racing.nine_point",
    "Patch": "core.interventions",
    "Policy": "core.policy",
    "Run": "studies",
    "Steer": "core.interventions",
    "Study": "runs.study",
    "TorchPolicy": "gym.torch_policy",
    "WorkbenchError": "core.errors",
    "compare": "lab.comparing",
    "figure": "export.notebook",
    "give_source": "studies.recording",
    "import_runs": "studies.importing",
    "open_run": "studies",
    "open_runs": "studies",
    "probe": "studies.sources",
    "record": "studies.recording",
    "report": "export.reports.writing",
    "resume": "studies.launching",
    "sweep": "studies.launching",
    "train": "studies.launching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "lab":
        return import_module("workbench.lab")
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "lab", "__version__"]
