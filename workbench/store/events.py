"""events.jsonl: one line of numbers for each point of the learning curve."""

import io
import json
import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from workbench.core.errors import damage_error, explain_os_errors
from workbench.core.files import read_bytes
from workbench.store.hdf5 import Arrays

EVENTS = "events.jsonl"
_MOST_MEBIBYTES = 64

Event = dict[str, float | None]  # None: not measured this time
_LINE: TypeAdapter[Event] = TypeAdapter(
    dict[str, Annotated[int, Field(gt=-(2**63), lt=2**63)] | float | None]
)


def read_events(path: Path) -> list[Event]:
    """Read every line. An unfinished last line is left out, and any other bad one is an error."""
    lines = read_bytes(path, _MOST_MEBIBYTES).removeprefix(BOM_UTF8).splitlines(keepends=True)
    events: list[Event] = []
    for number, line in enumerate(lines, start=1):
        try:
            event = _LINE.validate_json(line, strict=True)
        except ValidationError as error:
            # Without its line end, it was torn by a crash or is being written.
            if not line.strip() or not line.endswith((b"\n", b"\r")):
                continue
            raise damage_error(path, f"line {number} is not a JSON object of numbers") from error
        if events and event.keys() != events[0].keys():
            raise damage_error(path, f"line {number} has other names than the first")
        events.append(event)
    return events


def read_columns(path: Path) -> Arrays:
    """Each name's values as floats [line], with NaN for None."""
    content = read_bytes(path, _MOST_MEBIBYTES)
    try:
        names, rows = _as_written(content)
    except ValueError:  # it was edited, or is damaged or unfinished
        events = read_events(path)
        names = list(events[0]) if events else []
        rows = np.array([[event[name] for name in names] for event in events], float)
    columns = Arrays(path)
    columns.update(zip(names, np.ascontiguousarray(rows.T), strict=False))
    return columns


def _as_written(content: bytes) -> tuple[list[str], np.ndarray]:
    """Parse lines that are just as `as_line` wrote them, into names and values [line, name].

    Without their names the lines are CSV, which numpy reads several times as fast as JSON is read.
    """
    names = list(_LINE.validate_json(content[: content.index(b"\n")]))
    count = content.count(b"\n")
    for place, name in enumerate(names):
        opening, separator = (", ", b",") if place else ("{", b"")
        key = f"{opening}{json.dumps(name)}: ".encode()
        shorter = content.replace(key, separator)
        if len(content) - len(shorter) != count * (len(key) - len(separator)):
            raise ValueError(f"a line lacks {name}")
        content = shorter
    numbers = io.BytesIO(content.replace(b"null", b"nan").replace(b"}\n", b"\n"))
    return names, np.loadtxt(numbers, delimiter=",", comments=None, ndmin=2)


def count_and_last(path: Path) -> tuple[int, Event]:
    """Return the number of lines, and the last line. The other lines are not parsed."""
    count = 0
    end = b""
    with explain_os_errors(f"read {path}"), path.open("rb") as file:
        while (block := file.read(2**20)) and file.tell() <= _MOST_MEBIBYTES * 2**20:
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("}")))
            end = end[-4096:] + block[-4096:]
    try:
        return count, _LINE.validate_json(end[end.rindex(b"{") :])
    except ValueError:
        events = read_events(path)  # or say what is wrong
        return len(events), events[-1] if events else {}


def append_event(path: Path, event: Event) -> None:
    """Add one line. It survives a crash of the machine only after `sync_events`."""
    with explain_os_errors(f"write {path}"), path.open("ab") as file:
        file.write(as_line(event))


def sync_events(path: Path) -> None:
    """Wait until the lines so far are on the disk."""
    with explain_os_errors(f"write {path}"), path.open("ab") as file:
        os.fsync(file.fileno())


def as_line(event: Event) -> bytes:
    """The bytes of one line, with its line end."""
    return f"{json.dumps(event)}\n".encode()
