"""Reading and writing run.json, which holds a run's study, seed, settings and status."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.files import read_bytes
from workbench.store.atomic import write_whole

FORMAT = 2  # the version of the run folder's format that we write
MANIFEST = "run.json"
LARGEST_SEED = 2**32 - 1

SavedStatus = Literal["training", "stopped", "finished", "failed"]


class Manifest(BaseModel):
    """The contents of run.json. docs/run-format.md explains each key."""

    model_config = ConfigDict(frozen=True, strict=True)

    format: int = Field(ge=1)
    id: str = Field(default="", pattern="^[0-9a-f]{0,64}$")  # random; format 1 has none
    study: str
    preset: str
    seed: int = Field(ge=0, le=LARGEST_SEED)
    status: SavedStatus
    error: str = ""
    last_checkpoint: int | None = None  # set when the run finishes
    pruned: bool = False  # its HDF5 files were removed on purpose
    created: str
    versions: dict[str, str]
    config: dict[str, Any]

    @property
    def identity(self) -> str:
        """A key that is the same for a run wherever it is, and however far it has trained."""
        if self.id:
            return self.id
        fields = json.dumps([self.created, self.study, self.seed, self.config], sort_keys=True)
        return hashlib.sha256(fields.encode()).hexdigest()[:16]


def checked_seed(seed: int) -> int:
    """Return the seed, or raise `WorkbenchError` if it is out of range."""
    if not 0 <= seed <= LARGEST_SEED:
        raise WorkbenchError(f"seed must be at least 0 and at most {LARGEST_SEED}, not {seed}")
    return seed


def read_manifest(folder: Path) -> Manifest:
    """Read the run.json in `folder`. A newer format is refused with a request to upgrade."""
    path = folder / MANIFEST
    content = read_bytes(path)
    try:
        fields = json.loads(content)
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise WorkbenchError(
                f"{folder} is in run format {version}; upgrade workbench to open it"
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise damage_error(
            path, f"{'.'.join(map(str, first['loc']))} {first['msg'].lower()}"
        ) from error
    except (ValueError, RecursionError) as error:
        raise damage_error(path, error) from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Replace the run.json in `folder`, whole or not at all."""
    write_whole(folder / MANIFEST, f"{manifest.model_dump_json(indent=2)}\n".encode())
