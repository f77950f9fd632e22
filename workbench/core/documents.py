"""JSON files with a kind and a format version: recipes, sessions and sweeps' plans."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.core.files import read_json
from workbench.core.older_documents import lower_keys, migrate


class Part(BaseModel):
    """A frozen part of a document, whose keys may be in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_letter_case(cls, fields: Any) -> Any:
        return lower_keys(fields)


class Document(Part):
    """A JSON file with a kind and a format version.

    Its parts find the file's folder in pydantic's context, to keep paths relative to it.
    """

    KIND: ClassVar[str]
    FORMAT: ClassVar[int] = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate a file, upgrading it from any older format."""
        fields = lower_keys(read_json(path))
        kind, version = (
            fields.pop(key, None) if isinstance(fields, dict) else None
            for key in ("workbench", "format")
        )
        if str(kind).strip().lower() != cls.KIND:
            found = f", but a {kind}" if kind and isinstance(kind, str) else ""
            raise WorkbenchError(f"{path} is not a workbench {cls.KIND}{found}")
        if not isinstance(version, int | float) or version % 1:
            raise damage_error(path, f"its format is {str(version)[:20]!r}, and not a whole number")
        if version > cls.FORMAT:
            raise WorkbenchError(
                f"{path} is in {cls.KIND} format {version}; upgrade workbench to open it"
            )
        try:
            return cls.model_validate(migrate(fields, version), context=path.resolve().parent)
        except ValidationError as error:
            raise damage_error(path, first_fault(error)) from error

    def as_bytes(self, path: Path) -> bytes:
        """Return the file's contents, with paths relative to the folder of `path`."""
        body = self.model_dump(mode="json", context=path.resolve().parent)
        fields = {"workbench": self.KIND, "format": self.FORMAT, **body}
        text = json.dumps(fields, indent=2, ensure_ascii=False)
        # The bytes of a path that is not UTF-8 become JSON's escapes, which read back the same.
        return f"{text}\n".encode(errors="backslashreplace")


def first_fault(error: ValidationError) -> str:
    """Say which field of a document is wrong, and how."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"


def is_document(path: Path) -> bool:
    """Whether a file is one of our documents, even a damaged one, and not another tool's."""
    if not path.is_file():
        return False
    with explain_os_errors(f"read {path}"), path.open("rb") as file:
        return (
            path.name.lower().endswith(".session.json")
            or b'"workbench"' in file.read(2**24).lower()
        )
