"""Presets, and users' TOML files that change one."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.compute.workers import cores
from workbench.core import settings
from workbench.core.errors import WorkbenchError
from workbench.core.files import flatten_table, read_toml
from workbench.core.paths import packaged
from workbench.core.progress import expected_time_message
from workbench.runs.study import Study
from workbench.studies.registry import all_studies, load_faults, study_named


@dataclass(frozen=True)
class Preset:
    """A study and a full config for it, from which a run starts."""

    name: str
    description: str
    study: Study[Any]
    config: settings.Settings

    def changed(self, changes: Iterable[tuple[str, Any]]) -> "Preset":
        """Return a copy with these keys set to these values, as `--set KEY=VALUE` gives them."""
        return replace(self, config=settings.changed(self.config, changes))

    def expected_time(self, workers: int | None = None) -> str:
        """Say how long training would take, or return "" for a study that never takes long."""
        if not (expected_seconds := self.study.training_plan.expected_seconds):
            return ""
        count = min(workers or cores(), cores())
        return expected_time_message(expected_seconds(self.config, count), count)


def _preset_files() -> dict[str, Path]:
    """Return each preset's file by name. No other package's preset can replace one of ours."""
    folders = [*(study.presets for study in all_studies()), packaged("resources") / "presets"]
    return {path.stem: path for folder in filter(None, folders) for path in folder.glob("*.toml")}


def preset_names() -> list[str]:
    """Return the names of all installed studies' presets, in alphabetical order."""
    return sorted(_preset_files())


def load_preset(name_or_file: str) -> Preset:
    """Load a preset by its name, or a user's TOML file that names one and changes its settings."""
    if file := _preset_files().get(name_or_file):
        fields = read_toml(file)
        study = study_named(fields.pop("study"))
        description = fields.pop("description")
        return Preset(name_or_file, description, study, study.config_type.model_validate(fields))
    if not os.path.isfile(name_or_file):
        unknown = f"{name_or_file!r} is neither a file nor a preset ({', '.join(preset_names())})"
        raise WorkbenchError(". ".join([unknown, *load_faults()]))

    changes = list(flatten_table(read_toml(Path(name_or_file))))
    base = load_preset(preset_named_in(name_or_file, changes))
    try:
        return base.changed((key, value) for key, value in changes if key != "preset")
    except WorkbenchError as error:
        raise WorkbenchError(f"{name_or_file}: {error}") from error


def preset_named_in(file: str, fields: list[tuple[str, Any]]) -> str:
    """Return the preset that a user's file names, given the file's flattened keys and values."""
    names = [str(value).strip().lower() for key, value in fields if key == "preset"]
    if len(names) != 1 or names[0] not in preset_names():
        lines = " or ".join(f'preset = "{name}"' for name in preset_names())
        found = f", not {' and '.join(map(repr, names))}" if names else ""
        raise WorkbenchError(f"{file} must begin with {lines}{found}")
    return names[0]
