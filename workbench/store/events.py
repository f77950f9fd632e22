"""events.jsonl: one line of numbers for each point of the learning curve."""

import json
import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from workbench.errors import damaged, explaining
from workbench.textfiles import read_bytes

EVENTS = "events.jsonl"
_MOST_MEBIBYTES = 64

Event = dict[str, float | None]  # None: not measured this time
_LINE: TypeAdapter[Event] = TypeAdapter(
    dict[str, Annotated[int, Field(gt=-(2**63), lt=2**63)] | float | None]
)


def read_events(path: Path) -> list[Event]:
    lines = read_bytes(path, _MOST_MEBIBYTES).removeprefix(BOM_UTF8).splitlines(keepends=True)
    events: list[Event] = []
    for number, line in enumerate(lines, start=1):
        try:
            event = _LINE.validate_json(line, strict=True)
        except ValidationError as error:
            # Without its line end, it was torn by a crash or is being written.
            if not line.strip() or not line.endswith((b"\n", b"\r")):
                continue
            raise damaged(path, f"line {number} is not a JSON object of numbers") from error
        if events and event.keys() != events[0].keys():
            raise damaged(path, f"line {number} has other names than the first")
        events.append(event)
    return events


def append_event(path: Path, event: Event) -> None:
    with explaining(f"write {path}"), path.open("ab") as file:
        file.write(as_line(event))


def sync_events(path: Path) -> None:
    with explaining(f"write {path}"), path.open("ab") as file:
        os.fsync(file.fileno())


def as_line(event: Event) -> bytes:
    return f"{json.dumps(event)}\n".encode()
