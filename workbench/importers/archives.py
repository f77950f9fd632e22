"""Logs in zip archives: workbooks, Stable-Baselines3's evaluations.npz, and other .npz files."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.importers import NotALog
from workbench.importers.logs import (
    MOST_NUMBERS,
    MOST_SERIES,
    MOST_TEXT_MEBIBYTES,
    Log,
    LogTable,
    require_size,
    too_large,
)
from workbench.importers.sheets import read_sheet_table

Headers = dict[str, tuple[tuple[int, ...], np.dtype]]  # each array's shape and type


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive. Any fault while it is being read is reported as damage to the file."""
    faults = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, SyntaxError)
    try:
        with explain_os_errors(f"read {path}"), zipfile.ZipFile(path) as archive:
            yield archive
    except faults as error:
        raise damage_error(path, "it is cut short, corrupt or encrypted") from error


def array_headers(path: Path, archive: zipfile.ZipFile) -> Headers:
    """Return the headers of an .npz file's arrays, without reading any array."""
    entries = archive.namelist()
    if not 0 < len(entries) <= MOST_SERIES or not all(name.endswith(".npy") for name in entries):
        listed = ", ".join(entries[:3])[:80] or "nothing"
        raise NotALog(path, f"a zip archive of {listed}, such as a saved model")
    headers = {}
    for entry in entries:
        with archive.open(entry) as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, _, dtype = read(file)
        name = entry.removesuffix(".npy")
        if dtype.hasobject:
            raise NotALog(path, f"an archive whose {name} is a pickled array, which could run code")
        headers[name] = shape, dtype
    return headers


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read one array of an .npz file, without unpickling."""
    with archive.open(f"{name}.npy") as file:
        return npy.read_array(file, allow_pickle=False)


def read_archive(path: Path) -> list[Log]:
    """Read an .npz file as one log, or a workbook as a log for each sheet."""
    with open_archive(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return [_read_arrays(path, archive)]
        unpacked = sum(entry.file_size for entry in archive.infolist()) // 2**20
        if unpacked > MOST_TEXT_MEBIBYTES:
            raise too_large(path, f"{unpacked:,} MiB once unpacked", MOST_TEXT_MEBIBYTES)
    return _read_workbook(path)


def _read_arrays(path: Path, archive: zipfile.ZipFile) -> Log:
    headers = array_headers(path, archive)
    shapes = {name: shape for name, (shape, dtype) in headers.items() if dtype.kind in "biuf"}
    is_evaluations = len(shapes.get("timesteps", ())) == 1 and "results" in shapes
    lengths = {shape[0] for shape in shapes.values() if shape}
    if len(lengths) != 1 or not (is_evaluations or max(map(len, shapes.values())) == 1):
        raise NotALog(path, f"an archive of the arrays {', '.join(headers)[:80]}")
    if (count := sum(map(prod, shapes.values()))) > MOST_NUMBERS:
        raise too_large(path, f"{count:,} numbers once unpacked", MOST_NUMBERS)

    arrays = {name: read_array(archive, name).astype(float) for name in shapes if shapes[name]}
    if not is_evaluations:
        return Log(path, "arrays", (LogTable(path, arrays),))
    # Each is [evaluation, episode]. These are the names under which its logger has the means.
    logged_as = {
        "results": "mean_reward",
        "ep_lengths": "mean_ep_length",
        "successes": "success_rate",
    }
    columns = {"timesteps": arrays.pop("timesteps")}
    for name, array in arrays.items():
        episodes = array.reshape(len(array), prod(array.shape[1:]))
        columns[f"eval/{logged_as.get(name, name)}"] = episodes.mean(axis=1)
        if name == "results":
            columns["eval/std_reward"] = episodes.std(axis=1)
    return Log(path, "evaluations", (LogTable(path, columns, from_trainer=True),))


def _read_workbook(path: Path) -> list[Log]:
    """Read a workbook as a log for each sheet that has a table."""
    sheets = _sheets_of(path)
    found = {}
    for title, rows in sheets.items():
        with suppress(NotALog):
            found[title] = read_sheet_table(path, rows)
    if not found:
        raise NotALog(path, "a workbook with no table of numbers")
    skipped = [f"The sheet {title!r} has no table." for title in sheets if title not in found]
    return [
        Log(
            path, "xlsx", (table,), (title,) if len(found) > 1 else (), remarks=(*remarks, *skipped)
        )
        for title, (table, remarks) in found.items()
    ]


def _sheets_of(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(workbook):
                return {sheet.title: _cells_of(path, sheet) for sheet in workbook.worksheets}
    except WorkbenchError:
        raise
    except Exception as error:  # openpyxl lets through whatever its XML parser raises
        raise damage_error(path, f"it cannot be read as a workbook ({error})") from error


def _cells_of(path: Path, sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    rows = []
    width = 0
    for values in sheet.iter_rows(values_only=True):
        rows.append(["" if value is None else str(value) for value in values] or [""])
        width = max(width, len(values))
        require_size(path, len(rows), width)
    return rows
