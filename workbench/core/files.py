"""Text files of a bounded size, as people and editors save them."""

import json
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError, explain_os_errors, retry_while_busy

_READ_PATIENCE_SECONDS = 0.5  # short, because the window reads on its own thread


def readable(text: str) -> str:
    r"""Spell out the bytes of a file's name that are not UTF-8, as in `\x8e`.

    Python holds each as a lone surrogate, which no font can draw and no text file can store.
    """
    return re.sub("[\ud800-\udfff]", lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)


def read_bytes(path: Path, mebibytes: int = 1) -> bytes:
    """Read a plain file of at most `mebibytes` MiB. Any failure raises `WorkbenchError`."""

    def read() -> bytes:
        if not stat.S_ISREG((metadata := path.stat()).st_mode):
            raise WorkbenchError(f"{path} is not a plain file")
        if metadata.st_size > mebibytes * 2**20:
            raise WorkbenchError(
                f"{path} is too large for such a file; the limit is {mebibytes} MiB"
            )
        return path.read_bytes()

    with explain_os_errors(f"read {path}"):
        # Waiting does not mend a file's permissions.
        return retry_while_busy(read, _READ_PATIENCE_SECONDS if os.access(path, os.R_OK) else 0)


def read_text(path: Path, mebibytes: int = 1) -> str:
    """Read at most `mebibytes` MiB of UTF-8. It may have a byte-order mark and any line ends."""
    try:
        text = read_bytes(path, mebibytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise WorkbenchError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file of at most 1 MiB."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WorkbenchError(f"{path} is not valid TOML: {error}") from error


def read_json(path: Path) -> Any:
    """Read a JSON file of at most 16 MiB."""
    try:
        return json.loads(read_text(path, 16))
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{path} is not valid JSON: {error}") from error


def full_name(folder: Path) -> str:
    """Return the name of a run's folder. A seed's has its arm in front, as in "cut/seed-0"."""
    is_seed = re.fullmatch(r"seed-\d+", folder.name)
    return readable(Path(folder.parent.name if is_seed else "", folder.name).as_posix())


def flatten_table(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of a nested table with its dotted key in lower case, such as "task.gap"."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten_table(value, f"{prefix}{key.lower()}.")
        else:
            yield f"{prefix}{key.lower()}", value


def as_json_values(value: Any) -> Any:
    """Turn arrays into lists, and NaN, which stands for no value, into None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: as_json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_values(item) for item in value]
    return None if value != value else value
