"""TensorBoard's event files. Each scalar tag is a table of its own."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.importers import NotALog
from workbench.importers.logs import MOST_NUMBERS, MOST_SERIES, Log, LogTable, too_large

# A record is its length and that length's checksum, then an Event, then the Event's checksum.
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
_MOST_SCALARS = MOST_NUMBERS // 3  # each has its step and its time beside it
_MOST_RECORD_BYTES = 2**30
_POINTS_OF_A_RESUME = 3  # after each fall. Workers that are out of order catch up sooner.
_RESTARTS = "\0"  # stands for a tag, whose points are the steps at which training began anew
_NUMERIC_TYPES = {1, 2, 3, 4, 5, 6, 9, 10, 19}  # TensorFlow's codes for floats, integers and bool


def is_event_file(start: bytes) -> bool:
    """Whether these first bytes of a file are the header of a record."""
    if len(start) < _HEADER.size or start[4:8] != bytes(4):
        return False
    if find_spec("tensorboard") is None:
        return True  # it may be one, and reading it says what is missing
    from google_crc32c import value as crc32c

    return bool(_HEADER.unpack_from(start)[1] == _mask_checksum(crc32c(start[:8])))


def read_events(paths: Sequence[Path]) -> Log:
    """Read the event files of one run, which has a new one each time that it is continued."""
    if find_spec("tensorboard") is None:
        raise WorkbenchError(
            f"Reading {paths[0]} needs TensorBoard, which is not installed; PyPI does not have "
            "all its parts for Windows on ARM. Import TensorBoard's CSV download instead"
        )
    remarks: list[str] = []
    files = sorted(filter(None, (_scalars(path, remarks) for path in paths)), key=_first_time)
    for index, scalars in enumerate(files):
        if (restarts := scalars.pop(_RESTARTS, None)) is not None:
            files[:index] = [
                _purge_scalars(old, restarts[:, 0].min(), remarks) for old in files[:index]
            ]
    if not any(files):
        raise NotALog(paths[0], "a TensorBoard file with no scalars")
    tables = scalar_tables(paths[0], list(filter(None, files)))
    return Log(paths[0], "tensorboard", tables, remarks=tuple(remarks))


def scalar_tables(path: Path, files: list[dict[str, np.ndarray]]) -> tuple[LogTable, ...]:
    """Make a table for each tag. Each of `files` has its tags' [point, (step, time, value)]."""
    start = _first_time(files[0])
    tables = []
    for tag in dict.fromkeys(tag for scalars in files for tag in scalars):
        rows = np.concatenate([_in_order(scalars[tag]) for scalars in files if tag in scalars])
        step, time, value = rows.T
        # No tag has a null character, so these two cannot take a tag's place.
        columns = {"step\0": step, "time\0": time - start, tag: value}
        axes = {"steps": "step\0", "seconds": "time\0"}
        tables.append(LogTable(path, columns, axes=axes, from_trainer=True))
    return tuple(tables)


def _purge_scalars(
    scalars: Mapping[str, Any], step: float, remarks: list[str]
) -> dict[str, np.ndarray]:
    """Keep each tag's points before `step`, as TensorBoard does at a writer's `purge_step`."""
    points = {tag: np.reshape(values, (-1, 3)) for tag, values in scalars.items()}
    if any((rows[:, 0] >= step).any() for tag, rows in points.items() if tag != _RESTARTS):
        remarks.append(f"Training restarts at step {step:,.0f}, which replaces any later points.")
    return {tag: kept for tag, rows in points.items() if len(kept := rows[rows[:, 0] < step])}


def _first_time(scalars: dict[str, np.ndarray]) -> float:
    return min(float(rows[0, 1]) for rows in scalars.values())


def _in_order(rows: np.ndarray) -> np.ndarray:
    """Sort a tag's rows by step, where they are only slightly out of order.

    Parallel workers log a little out of order. Steps that go back for long are left so.
    """
    steps = rows[:, 0]
    after_falls = steps[1:][np.diff(steps) < 0]
    if not len(after_falls) or (after_falls <= steps[0]).any():
        return rows
    behind = np.count_nonzero(steps < np.maximum.accumulate(steps))
    if behind >= _POINTS_OF_A_RESUME * len(after_falls):
        return rows
    return rows[np.argsort(steps, kind="stable")]


def _scalars(path: Path, remarks: list[str]) -> dict[str, np.ndarray]:
    """Read an event file's scalars: for each tag, [point, (step, wall time, value)]."""
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog

    points: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    other_tags = set()
    count = 0
    event = Event()
    for record in _records(path, remarks):
        try:
            event.ParseFromString(record)
        except DecodeError:
            raise NotALog(path, "a file of TensorFlow records that are not events") from None
        if event.session_log.status == SessionLog.START:
            kept = _purge_scalars(points, event.step, remarks)
            points.clear()
            points.update({tag: array("d", rows.tobytes()) for tag, rows in kept.items()})
            points[_RESTARTS].extend((event.step, event.wall_time, 0))
        for value in event.summary.value:
            number = value.simple_value if value.HasField("simple_value") else _scalar_tensor(value)
            if number is None:
                other_tags.add(value.tag)
            else:
                points[value.tag].extend((event.step, event.wall_time, number))
                count += 1
        if count > _MOST_SCALARS:
            raise too_large(path, f"over {_MOST_SCALARS:,} scalars", _MOST_SCALARS)
        if len(points) > MOST_SERIES:
            raise too_large(path, f"over {MOST_SERIES:,} tags", MOST_SERIES)
    if other_tags:
        remarks.append(f"Tags that are not scalars were left out, such as {min(other_tags)}.")
    return {tag: np.array(values).reshape(-1, 3) for tag, values in points.items()}


def _scalar_tensor(value: Any) -> float | None:
    """Return the value of a scalar that TensorFlow 2 wrote as a tensor, or else None."""
    tensor = value.tensor
    is_scalar = tensor.dtype in _NUMERIC_TYPES and not tensor.tensor_shape.dim
    if not is_scalar or value.tag.startswith("_hparams_"):
        return None
    if tensor.float_val:
        return float(tensor.float_val[0])
    from tensorboard.util.tensor_util import make_ndarray

    return float(make_ndarray(tensor))


def _records(path: Path, remarks: list[str]) -> Iterator[bytes]:
    """Yield the records of an event file, and check their checksums.

    TensorBoard's own reader computes checksums in Python, and ends in silence at a bad one.
    """
    from google_crc32c import value as crc32c

    with explain_os_errors(f"read {path}"), path.open("rb") as file:
        while header := file.read(_HEADER.size):
            if len(header) < _HEADER.size:
                break
            length, checksum = _HEADER.unpack(header)
            if checksum != _mask_checksum(crc32c(header[:8])) or length > _MOST_RECORD_BYTES:
                if not any(header) and not file.read(2**20).strip(b"\0"):
                    break  # a crash of the machine can leave zeros at the end
                raise damage_error(path, "the length of a record is corrupt")
            record, footer = file.read(length), file.read(_FOOTER.size)
            if len(footer) < _FOOTER.size:
                break
            if _FOOTER.unpack(footer)[0] != _mask_checksum(crc32c(record)):
                raise damage_error(path, f"the record before byte {file.tell():,} is corrupt")
            yield record
        else:
            return
    remarks.append(f"The last record of {path.name} is unfinished, and was left out.")


def _mask_checksum(checksum: int) -> int:
    return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF
