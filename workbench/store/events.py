"""events.jsonl: one line of numbers for each point of the learning curve."""

import json
import os
from pathlib import Path

from workbench.errors import damaged, explaining
from workbench.textfiles import read_bytes

EVENTS = "events.jsonl"
_MOST_MEBIBYTES = 64

Event = dict[str, float | None]  # None: not measured this time


def read_events(path: Path) -> list[Event]:
    lines = read_bytes(path, _MOST_MEBIBYTES).splitlines(keepends=True)
    events: list[Event] = []
    for number, line in enumerate(lines, start=1):
        event = _parsed(line)
        if event is None:
            # Without its line end, it was torn by a crash or is being written.
            if not line.strip() or not line.endswith((b"\n", b"\r")):
                continue
            raise damaged(path, f"line {number} is not a JSON object of numbers")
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


def _parsed(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) and all(map(_is_number, event.values())) else None


def _is_number(value: object) -> bool:
    return value is None or type(value) is float or (type(value) is int and abs(value) < 2**63)
