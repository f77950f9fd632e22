"""Presets, and users' TOML files that change one."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.errors import WorkbenchError, explaining
from workbench.paths import packaged
from workbench.progress import roughly
from workbench.studies.registry import Study, study_named
from workbench.workers import cores

_LARGEST_FILE = 2**20


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    study: Study
    config: settings.Settings

    def changed(self, changes: Iterable[tuple[str, Any]]) -> "Preset":
        return replace(self, config=settings.changed(self.config, changes))

    def expected_time(self, workers: int | None = None) -> str:
        """Empty for a study that never takes long."""
        if self.study.expected_seconds is None:
            return ""
        count = min(workers or cores(), cores())
        seconds = self.study.expected_seconds(self.config, count)
        return f"Expected time: {roughly(seconds)} on {count} fast core{'s' * (count > 1)}."


def preset_names() -> list[str]:
    return sorted(path.stem for path in (packaged("resources") / "presets").glob("*.toml"))


def load_preset(name_or_file: str) -> Preset:
    if name_or_file in preset_names():
        fields = _read_toml(packaged("resources") / "presets" / f"{name_or_file}.toml")
        study, description = study_named(fields.pop("study")), fields.pop("description")
        return Preset(name_or_file, description, study, study.config_type.model_validate(fields))
    if not os.path.isfile(name_or_file):
        raise WorkbenchError(
            f"{name_or_file!r} is neither a file nor a preset ({', '.join(preset_names())})"
        )

    changes = list(_flattened(_read_toml(Path(name_or_file))))
    bases = [str(value).strip().lower() for key, value in changes if key == "preset"]
    if len(bases) != 1 or bases[0] not in preset_names():
        lines = " or ".join(f'preset = "{name}"' for name in preset_names())
        found = f", not {' and '.join(map(repr, bases))}" if bases else ""
        raise WorkbenchError(f"{name_or_file} must begin with {lines}{found}")
    try:
        return load_preset(bases[0]).changed(change for change in changes if change[0] != "preset")
    except WorkbenchError as error:
        raise WorkbenchError(f"{name_or_file}: {error}") from error


def _read_toml(path: Path) -> dict[str, Any]:
    with explaining(f"read {path}"):
        if path.stat().st_size > _LARGEST_FILE:
            raise WorkbenchError(f"{path} is too large for a settings file; the limit is 1 MiB")
        try:
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise WorkbenchError(f"{path} is not UTF-8 text; save it as UTF-8") from error
        except tomllib.TOMLDecodeError as error:
            raise WorkbenchError(f"{path} is not valid TOML: {error}") from error


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key.lower()}.")
        else:
            yield f"{prefix}{key.lower()}", value
