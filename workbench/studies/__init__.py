"""The registry of studies; with it, opening and training runs. The clients' only way to a study."""

from workbench.studies.opening import (
    Run,
    bundled_folders,
    find_runs,
    folder_named,
    open_run,
    open_runs,
    study_of,
)
from workbench.studies.presets import Preset, load_preset, preset_names
from workbench.studies.registry import all_studies, study_named
from workbench.studies.training import new_run, train

__all__ = [
    "Preset",
    "Run",
    "all_studies",
    "bundled_folders",
    "find_runs",
    "folder_named",
    "load_preset",
    "new_run",
    "open_run",
    "open_runs",
    "preset_names",
    "study_named",
    "study_of",
    "train",
]
